"""Finds the columns of a table that hold positions, and turns them into geometries."""

import re
from collections.abc import Iterable

import numpy as np
import shapely
from numpy.typing import NDArray

from gisdata.classes import words_of
from gisdata.errors import GisError
from gisdata.readers.values import column_named, coordinate, parsed

_X = "longitude|longitud|long|lon|lng|lambda|easting|east|rechtswert|langengrad|lengtegraad|x"
_Y = "latitude|latitud|lat|phi|northing|north|hochwert|breitengrad|breedtegraad|y"
_AXIS = re.compile(
    rf"(?P<kind>gps|coord|point|pos|geo|wgs|)(?:(?P<x>{_X})|{_Y})(?:[kc]oord[a-z]*)?"
)
_WKT_WORDS = {"wkt", "geom", "geometry", "geometrie", "shape"}
_WKT = re.compile(r"(srid=\d+;)?(multi|geom|point|line|polygon|curve|compound)[a-z ]*\(", re.I)
_SAMPLE_ROWS = 2000


def named_positions(names: Iterable[str]) -> list[list[str]]:
    """Pairs such as rd_x and rd_y, which differ only in their axis, and WKT columns."""
    xs: list[tuple[str, object]] = []
    ys: list[tuple[str, object]] = []
    singles = []
    for name in names:
        words = words_of(name)
        for at, word in enumerate(words):
            if axis := _AXIS.fullmatch(word):
                rest = (axis["kind"], words[:at] + words[at + 1 :], re.findall(r"\d+", name))
                (xs if axis["x"] else ys).append((name, rest))
                break
        else:
            if len(words) < 4 and _WKT_WORDS.intersection(words):
                singles.append([name])
    return [[x, y] for x, x_rest in xs for y, y_rest in ys if x_rest == y_rest] + singles


def plausible_positions(columns: dict[str, NDArray], *, projected: bool) -> list[list[str]]:
    """The candidates that remain once the values have spoken. One means that it is clear."""
    step = max(len(next(iter(columns.values()))) // _SAMPLE_ROWS, 1)
    sample = {name: values[::step] for name, values in columns.items()}
    wkt = [[name] for name, values in sample.items() if any(map(_WKT.match, values))]
    pairs = [names for names in named_positions(columns) if len(names) == 2]
    found = []
    seen: list[NDArray] = []
    for names in wkt + pairs:
        shapes = geometries_from(sample, names)
        corners = shapely.bounds(shapes)[:, :2]
        corners = corners[np.isfinite(corners).all(axis=1)]
        is_repeat = any(
            other.shape == corners.shape and np.allclose(other, corners, rtol=0, atol=1e-5)
            for other in seen
        )
        seen.append(corners)
        if len(corners) and not is_repeat:
            is_projected = np.median(np.abs(corners).max(axis=1)) > 360
            variety = len(np.unique(corners, axis=0))
            outlines = shapely.get_dimensions(shapes).max() > 0
            found.append((names, variety, (outlines, is_projected == projected)))
    # A district's centre repeats down the table, and an object's position does not.
    found = [row for row in found if row[1] * 4 > max(variety for _, variety, _ in found)]
    return [names for names, _, fit in found if fit == max(row[2] for row in found)]


def geometries_from(columns: dict[str, NDArray], names: list[str]) -> NDArray[np.object_]:
    values = [column_named(columns, name) for name in names]
    if len(values) == 1:
        texts = np.array([text.rpartition(";")[2] for text in values[0]], object)
        try:
            return shapely.from_wkt(texts, on_invalid="fix")
        except NotImplementedError as error:
            raise GisError("Its WKT has curves. Export it as a GeoPackage instead.") from error
    if len(values) != 2:
        raise GisError("Name two position columns, x then y, or one column of WKT.")
    xy = np.column_stack([parsed(column, coordinate, float) for column in values])
    points = shapely.points(xy)
    points[~np.isfinite(xy).all(axis=1)] = None
    return points
