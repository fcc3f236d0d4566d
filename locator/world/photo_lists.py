"""Tables of photos and positions: a plain CSV, and those of MP-16, Im2GPS3k and YFCC.

Rows are read one at a time into compact arrays, as MP-16 has 4.7 million.
"""

import csv
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np
from numpy.typing import NDArray

from gisdata.errors import GisError, about
from gisdata.readers.position_columns import named_positions
from gisdata.readers.tables import find_header
from gisdata.readers.values import coordinate
from locator.world.configurations import SCENES

NO_SCENE = -1
_HEADINGS = {
    "file": ("file", "img_id", "photo_id", "image", "filename", "path", "name"),
    "scene": ("scene", "s16_label"),
    "precision": ("precision",),
    "group": ("group",),
}
# yfcc4k.txt holds rows of YFCC100M, with tabs and no headings.
_YFCC_WIDTH = 25
_YFCC_COLUMNS = {"file": 1, "lon": 12, "lat": 13}
_SAMPLE_CHARACTERS = 2**16


@dataclass(frozen=True, eq=False)
class PhotoList:
    folder: Path
    files: NDArray  # of text, relative to the folder
    lonlat: NDArray[np.float64]
    is_precise: NDArray[np.bool_]  # false where the position is only a town's
    groups: NDArray[np.int64]  # photos of one group must not be on both sides of a split
    scenes: NDArray[np.int64]  # into scene_names, or NO_SCENE
    scene_names: list[str]
    left_out: int  # rows without a position, or whose file is missing

    def __len__(self) -> int:
        return len(self.files)

    def path(self, row: int) -> Path:
        return self.folder / self.files[row]


def read_photo_list(table: Path, folder: Path | None = None) -> PhotoList:
    """The photos' names start from `folder`, or else from the table's own."""
    folder = folder or table.parent
    files, lonlat, is_precise, left_out = [], array("d"), array("b"), 0
    numbers = {"scene": array("q"), "group": array("q")}
    names: dict[str, dict[str, int]] = {"scene": {"": NO_SCENE}, "group": {}}
    with about(table.name), table.open(encoding="utf-8-sig", errors="replace", newline="") as text:
        for line, row in _rows(text):
            file = row["file"].replace("\\", "/")
            file += ".jpg" if file.isdigit() else ""  # YFCC gives only Flickr's number
            if not (row["lon"] or row["lat"]) or not (folder / file).is_file():
                left_out += 1
                continue
            files.append(file)
            lonlat.extend(_position(row["lon"], row["lat"], line))
            is_precise.append(row.get("precision", "").casefold() in ("", "gps"))
            for role, known in names.items():
                name = row.get(role, "").casefold()
                numbers[role].append(known.setdefault(name, len(known) - (role == "scene")))
        if not files:
            raise GisError(
                f"None of its {left_out} rows has a position and a photo in {folder}. "
                "Name the photos' folder with --images."
            )
        scene_names = list(names["scene"])[1:]
        if len(scene_names) > SCENES:
            raise GisError(f"It has {len(scene_names)} kinds of scene. Group them into {SCENES}.")
    return PhotoList(
        folder,
        np.array(files, np.dtypes.StringDType()),
        np.array(lonlat).reshape(-1, 2),
        np.array(is_precise, bool),
        np.array(numbers["group"]),
        np.array(numbers["scene"]),
        scene_names,
        left_out,
    )


def _rows(text: TextIO) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's line number, and its cells by their role."""
    sample = text.read(_SAMPLE_CHARACTERS)
    text.seek(0)
    first = sample.partition("\n")[0].split("\t")
    if len(first) == _YFCC_WIDTH and first[_YFCC_COLUMNS["file"]].isdigit():
        reader = csv.reader(text, delimiter="\t", quoting=csv.QUOTE_NONE)
        header, columns = [""] * _YFCC_WIDTH, _YFCC_COLUMNS
    else:
        delimiter, title_rows = find_header(sample)
        reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True, strict=True)
        header = [name.strip() for name in next(islice(reader, title_rows, None))]
        columns = _columns(header)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row] + [""] * (len(header) - len(row))
            if any(cells[len(header) :]):
                raise GisError(f"Line {reader.line_num} has too many cells. Is a quote missing?")
            if any(cells) and cells != header:
                yield reader.line_num, {role: cells[at] for role, at in columns.items()}
    except csv.Error as error:
        raise GisError(f"A quote near line {reader.line_num} is not closed. Mend it.") from error


def _columns(header: list[str]) -> dict[str, int]:
    folded = [name.casefold() for name in header]
    columns = {
        role: found[0]
        for role, names in _HEADINGS.items()
        if (found := [folded.index(name) for name in names if name in folded])
    }
    pairs = [names for names in named_positions(header) if len(names) == 2]
    if "file" not in columns or len(pairs) != 1:
        raise GisError(
            "It must be a CSV in UTF-8 with a column named file (or IMG_ID), "
            "and one pair of columns such as lat and lon."
        )
    return columns | {"lon": header.index(pairs[0][0]), "lat": header.index(pairs[0][1])}


def _position(lon_text: str, lat_text: str, line: int) -> tuple[float, float]:
    lon, lat = coordinate(lon_text), coordinate(lat_text)
    if abs(lon) <= 180 and abs(lat) <= 90:
        return lon, lat
    is_swapped = abs(lat) <= 180 and abs(lon) <= 90
    advice = "Are the two headings swapped?" if is_swapped else "Give both in degrees."
    raise GisError(f"Line {line} has latitude {lat_text!r} and longitude {lon_text!r}. {advice}")
