"""A truth table: which photo was taken where, and what is known of its camera."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

from gisdata.classes import words_of
from gisdata.errors import GisError
from gisdata.readers import tables
from gisdata.readers.position_columns import named_positions
from gisdata.readers.values import coordinate, text_of

MOST_QUERIES = 50_000
MOST_TABLE_MB = 20
# Headings without their spaces, the most telling first.
_COLUMNS = {
    "file": "file filename filepath path photo image img picture panorama name",
    "heading": "heading headingdeg headingdegrees bearing azimuth compass compassangle direction",
    "projection": "projection",
    "hfov": "hfov hfovdeg hfovdegrees fov fieldofview",
}
_PROJECTIONS = {
    **{name: name for name in ("perspective", "equirectangular", "cylindrical")},
    "spherical": "equirectangular",
}
_NOT_KNOWN = re.compile(r"|[-–—?]+|#?n/?a|n\.a\.|nan|null|none|unknown", re.IGNORECASE)
_EXAMPLE = "A truth table starts like this: file,lat,lon,heading"


@dataclass(frozen=True)
class Truth:
    name: str  # the photo's path, with forward slashes
    lat: float
    lon: float
    heading_deg: float | None
    projection: str
    hfov_deg: float | None


def read_truth(path: Path) -> list[Truth]:
    if path.stat().st_size > MOST_TABLE_MB * 1e6:
        raise GisError(f"A truth table may be {MOST_TABLE_MB} MB at most. Split it.")
    columns = tables.read(path).columns
    named = _name_columns(list(columns))
    count = len(columns[named["file"]])
    if not 1 <= count <= MOST_QUERIES:
        raise GisError(f"It lists {count:,} photos, and a run takes 1 to {MOST_QUERIES:,}.")
    rows = ({part: columns[name][at] for part, name in named.items()} for at in range(count))
    return [_truth(number, row) for number, row in enumerate(rows, 1)]


def _name_columns(names: list[str]) -> dict[str, str]:
    keys = {"".join(words_of(name)): name for name in reversed(names)}
    named = {
        part: found
        for part, known in _COLUMNS.items()
        if (found := next((keys[key] for key in known.split() if key in keys), None))
    }
    pairs = [pair for pair in named_positions(names) if len(pair) == 2]
    if "file" not in named or not pairs:
        missing = "column for the photos' files" if pairs else "latitude and longitude"
        raise GisError(f"It has no {missing}, only: {', '.join(names)[:200]}. {_EXAMPLE}")
    if len(pairs) > 1:
        choices = " and ".join("/".join(pair) for pair in pairs)
        raise GisError(f"It has several positions: {choices}. Keep only the true one.")
    return named | dict(zip(("lon", "lat"), pairs[0], strict=True))


def _truth(number: int, row: dict[str, str]) -> Truth:
    name = row["file"].replace("\\", "/").replace("\0", "")
    if not name:
        raise GisError(f"Row {number} under the headings names no file. Fill it in or remove it.")

    def given(part: str) -> str:
        text = text_of(row.get(part))
        return "" if _NOT_KNOWN.fullmatch(text) else text

    def refusal(part: str, wanted: str) -> GisError:
        return GisError(f'The {part} of {name[:200]} is "{row[part][:40]}", and must be {wanted}.')

    def degrees(part: str, low: float, high: float) -> float:
        value = coordinate(given(part))
        if math.isnan(value) or not low <= value <= high:
            raise refusal(part, f"in degrees, from {low} to {high}")
        return value

    projection = given("projection").lower()
    if projection and projection not in _PROJECTIONS:
        raise refusal("projection", "perspective, equirectangular or cylindrical")
    return Truth(
        name,
        degrees("lat", -90, 90),
        degrees("lon", -180, 180),
        degrees("heading", -360, 360) if given("heading") else None,
        _PROJECTIONS.get(projection, ""),
        degrees("hfov", 1, 360) if given("hfov") else None,
    )
