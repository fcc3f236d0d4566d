"""The table that says where each of PanorAMS' panoramas was taken."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from gisdata.classes import words_of
from gisdata.errors import GisError, about
from gisdata.readers import tables
from gisdata.readers.position_columns import named_positions
from gisdata.readers.values import coordinate


class Position(NamedTuple):
    lonlat: tuple[float, float]
    heading_deg: float  # of the centre column, from true north


def read_positions(
    path: Path, pano_ids: Collection[str], *, north_centred: bool = False
) -> dict[str, Position]:
    """Of those of these panoramas that it lists. Without a column of headings, all face north."""
    with about(str(path)):
        columns = tables.read(path).columns
        by_spelling = {"".join(words_of(name)): values for name, values in columns.items()}
        pairs = [pair for pair in named_positions(columns) if len(pair) == 2]
        if "panoid" not in by_spelling or len(pairs) != 1:
            raise GisError(
                "It needs a column pano_id, and one pair of columns lat and lon. "
                f"It has: {', '.join(columns)[:200]}."
            )
        names, (lons, lats) = by_spelling["panoid"], (columns[axis] for axis in pairs[0])
        positions: dict[str, Position] = {}
        is_turned = not north_centred and any(by_spelling.get("heading", ()))
        headings = by_spelling["heading"] if is_turned else ["0"] * len(names)
        for name, *cells in zip(names, lons, lats, headings, strict=True):
            if name in pano_ids:
                position = _position(name, *cells)
                if positions.setdefault(name, position) != position:
                    raise GisError(f"{name} has two rows that differ. Keep one.")
        if not positions:
            raise GisError(f"It has no pano_id of the boxes, such as {next(iter(pano_ids))}.")
    return positions


def _position(name: str, lon: str, lat: str, heading: str) -> Position:
    position = Position((coordinate(lon), coordinate(lat)), coordinate(heading))
    if not (abs(position.lonlat[0]) <= 180 and abs(position.lonlat[1]) <= 90):
        raise GisError(f"{name} is at {lat!r}, {lon!r}. Give latitude and longitude in degrees.")
    if not abs(position.heading_deg) <= 360:
        raise GisError(f"{name} has the heading {heading!r}. Give degrees from north, up to 360.")
    return position
