"""A feature's class, name, height and width, from its layer's name and columns."""

import math
import re
from collections import Counter
from functools import partial

import numpy as np
from numpy.typing import NDArray

from gisdata.classes import CLASSES, NEIGHBOURHOOD, class_mentioned, class_named, words_of
from gisdata.errors import GisError
from gisdata.readers.records import NO_COLUMN, LayerOptions
from gisdata.readers.values import HEIGHT_UNITS_M, column_named, length_m, parsed, text_of

Columns = dict[str, NDArray]

_ROAD_WIDTHS_M = {
    "motorway": 11, "trunk": 10, "primary": 10, "secondary": 9, "tertiary": 8,
    "motorway_link": 6, "trunk_link": 6, "primary_link": 6, "secondary_link": 6,
    "tertiary_link": 6, "busway": 6, "minor": 6, "residential": 6, "unclassified": 6,
    "living_street": 5, "pedestrian": 5, "service": 4, "track": 3,
}  # fmt: skip
_HEIGHT = re.compile("height|hgt|hoogte|hohe|hoehe|hauteur|altura|altezza|korkeus")
_NOT_ITS_HEIGHT = re.compile("ground|elev|sea|abs|nap|maaiveld|gelande|min|base|breast|stam")
_STOREYS = re.compile("(building|num|no)?(levels|storeys|stories|floors|bouwlagen|etages)")
_WIDTH = re.compile("(road)?(width|breedte|breite|largeur)m?")
_ROAD_KIND = re.compile("f?class|highway|type")
_NAME = re.compile(
    "(street|st|full|road|straat|buurt|wijk|district|neighbou?rhood)?(name|naam|nom|nombre|nimi)"
)
_HIDDEN = re.compile("tunnel|brunnel|underground")
_YES = {"yes", "true", "t", "y", "1", "tunnel", "culvert", "building_passage"}
_NAMED_CLASSES = [NEIGHBOURHOOD, "road", "path", "cycle_route", "square"]  # others are never shown
_SAMPLE_ROWS = 2000


def guess_class(names: list[str], columns: Columns, only_points: bool) -> LayerOptions:
    """By the first of `names` that mentions a class, or by a column whose values name classes."""
    mentioned = filter(None, map(class_mentioned, names))
    # "street_furniture" does not hold streets.
    fitting = (name for name in mentioned if not only_points or CLASSES[name].shape != "line")
    by_name = next(fitting, "")
    best, column = (0.0, 0), ""
    for name, values in columns.items() if only_points or not by_name else ():
        if values.dtype == object:
            sample = parsed(values[:: max(len(values) // _SAMPLE_ROWS, 1)], class_named)
            if (merit := (sample.astype(bool).mean(), len(set(sample) - {None}))) > best:
                best, column = merit, name
    share, variety = best
    if (share > 0.9 and variety > 1) or (share >= 0.5 and not by_name):
        return LayerOptions(class_column=column)
    return LayerOptions(object_class=by_name)


def guess_height(columns: Columns, crs_in_feet: bool) -> LayerOptions:
    for name, values in columns.items():
        letters = _letters(name)
        is_height = _HEIGHT.search(letters) and not _NOT_ITS_HEIGHT.search(letters)
        if is_height and np.isfinite(parsed(values[:_SAMPLE_ROWS], length_m, float)).any():
            return LayerOptions(height_column=name, height_unit=guess_unit(name, crs_in_feet))
    name = _column_like(columns, _STOREYS)
    return LayerOptions(height_column=name, height_unit="storeys" if name else "")


def guess_unit(column: str, crs_in_feet: bool) -> str:
    words = {"ft" if word == "feet" else word for word in words_of(column)}
    if _STOREYS.fullmatch(_letters(column)):
        return "storeys"
    return min(words & set(HEIGHT_UNITS_M), default="ft" if crs_in_feet else "m")


def known_class(text: str) -> str:
    if name := class_named(text):
        return name
    raise GisError(f"There is no class {text}. The classes are: {', '.join(sorted(CLASSES))}.")


def class_of_value(value: str, options: LayerOptions) -> str:
    for known, name in options.class_by_value.items():
        if known.casefold() == value.casefold():
            return name and known_class(name)
    return class_named(value) or ""


def value_counts(values: NDArray) -> Counter[str]:
    return Counter(map(text_of, values.tolist()))


def classes_of(columns: Columns, count: int, options: LayerOptions) -> NDArray[np.object_]:
    """An empty name where a value maps to no class."""
    if options.class_column:
        values = column_named(columns, options.class_column)
        return parsed(values, partial(class_of_value, options=options))
    if not options.object_class:
        raise GisError(
            "Neither its name nor a column says what it holds. "
            "Choose a class (--class) or the column that has the classes (--class-column)."
        )
    return np.full(count, known_class(options.object_class), object)


def heights_of(columns: Columns, count: int, options: LayerOptions) -> NDArray[np.float32]:
    if options.height_column in ("", NO_COLUMN):
        return np.full(count, np.nan, np.float32)
    parse = partial(length_m, bare_unit_m=HEIGHT_UNITS_M[options.height_unit or "m"])
    return parsed(column_named(columns, options.height_column), parse, np.float32)


def widths_of(columns: Columns, classes: NDArray, crs_in_feet: bool) -> NDArray[np.float32]:
    widths_m = np.full(len(classes), np.nan, np.float32)
    if name := _column_like(columns, _WIDTH):
        unit_m = HEIGHT_UNITS_M[guess_unit(name, crs_in_feet)]
        widths_m = parsed(columns[name], partial(length_m, bare_unit_m=unit_m), np.float32)
    for name in columns:
        if _ROAD_KIND.fullmatch(_letters(name)):
            rows = np.isnan(widths_m) & (classes == "road")
            kinds = columns[name][rows]
            widths_m[rows] = parsed(kinds, lambda kind: _ROAD_WIDTHS_M.get(kind.lower(), math.nan))
    return widths_m


def names_of(columns: Columns, classes: NDArray) -> NDArray[np.object_]:
    names = np.full(len(classes), "", object)
    if column := _column_like(columns, _NAME):
        rows = np.isin(classes, _NAMED_CLASSES)
        names[rows] = parsed(columns[column][rows], str)
    return names


def underground(columns: Columns, count: int) -> NDArray[np.bool_]:
    if column := _column_like(columns, _HIDDEN):
        return parsed(columns[column], lambda value: value.lower() in _YES, bool)
    return np.zeros(count, bool)


def _letters(name: str) -> str:
    return "".join(words_of(name))


def _column_like(columns: Columns, pattern: re.Pattern[str]) -> str:
    return next((name for name in columns if pattern.fullmatch(_letters(name))), "")
