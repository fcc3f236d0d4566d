"""CSV as spreadsheets save it: any delimiter, encoding and title rows."""

import csv
import io
from itertools import islice
from pathlib import Path

import charset_normalizer
import numpy as np

from gisdata.errors import GisError
from gisdata.readers.position_columns import named_positions
from gisdata.readers.records import Features

_DELIMITERS = "\t;,|"
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]
_HEADER_WITHIN_ROWS = 40

csv.field_size_limit(2**30)  # one WKT cell can hold a whole coastline


def read(path: Path) -> Features:
    text = str(charset_normalizer.from_path(path, threshold=1e9, cp_isolation=_ENCODINGS).best())
    delimiter, title_rows = find_header(text)
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    rows = []
    try:
        header = [name.strip() for name in next(islice(reader, title_rows, None))]
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells[len(header) :]):
                raise GisError(
                    f"Line {reader.line_num} has {len(cells)} cells under {len(header)} headings. "
                    f"Put quotes around any value that contains {delimiter!r}."
                )
            if any(cells) and cells != header:
                rows.append(cells[: len(header)] + [""] * (len(header) - len(cells)))
    except csv.Error as error:
        raise GisError(f"A quote near line {reader.line_num} is not closed. Mend it.") from error
    table = np.array(rows, object).reshape(len(rows), len(header))
    names = (
        f"{name} ({at + 1})" if name in header[:at] else name for at, name in enumerate(header)
    )
    return Features(None, {name: table[:, at] for at, name in enumerate(names) if name})


def find_header(text: str) -> tuple[str, int]:
    """The delimiter and the number of rows above the header."""
    best, found = (False, 1), None
    for delimiter in _DELIMITERS:
        sample = io.StringIO(text[: 2**20], newline="")
        reader = csv.reader(sample, delimiter=delimiter, skipinitialspace=True)
        for at, row in enumerate(islice(reader, _HEADER_WITHIN_ROWS)):
            names = [cell.strip() for cell in row if any(map(str.isalpha, cell))]
            merit = (bool(named_positions(names)), len(names))
            if merit > best:
                best, found = merit, (delimiter, at)
    if found is None:
        raise GisError("There is no row of headings. Add one, such as: lon,lat")
    return found
