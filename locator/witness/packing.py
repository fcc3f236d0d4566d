"""A sketch's items as arrays, for compiled code."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gisdata.classes import CLASSES
from locator.witness.relations import RELATIONS
from locator.witness.sketch import SketchItem
from locator.witness.surroundings import Floats, class_code, is_surface

MOST_COUNTED = 6  # beyond this, nobody's count is exact
MOST_PICKED = 3  # a larger group, or a vague one, is noticed as a whole
NO_ANCHOR = -1
_VAGUE_SPREAD = 0.45
_BUILDING_WIDTH_M = 30.0
_LANDMARKS = ("water", "bridge")  # seldom imagined, and seldom missing from a map


class Items(NamedTuple):
    code: NDArray[np.int64]
    count: NDArray[np.int64]  # type: ignore[assignment]  # hides tuple.count
    picks: NDArray[np.int64]  # how many of them the witness noticed one by one
    is_surface: NDArray[np.bool_]
    bearing_deg: Floats
    spread_deg: Floats  # 0 where no direction was given
    from_north: NDArray[np.bool_]
    has_diagonals: bool  # then "on the left" is a narrower direction
    distance_m: Floats  # 0 where none was given
    distance_spread: Floats
    side: Floats  # -1 where the distance only says "close by", 1 for "far off", or else 0
    largeness: Floats  # -1, 0 or 1
    distance_contrast: Floats  # how surely no distance means a middling one, from 0 to 1
    size_contrast: Floats
    size_m: Floats  # of the class
    chance_fit: Floats  # how well the words would fit if they were a mistake
    relation: NDArray[np.int64]
    anchor: NDArray[np.int64]  # a position in these arrays
    first_of_class: NDArray[np.int64]  # such positions, of a denial only if the class has no other


def pack_items(items: list[SketchItem]) -> Items:
    """A relation to an item that is absent, or not among `items`, is left out."""
    position = {item.id: at for at, item in enumerate(items) if item.count}
    codes = np.array([class_code(item.class_name) for item in items])
    surfaces = np.array([is_surface(code) for code in codes])
    counts = np.minimum([item.count for item in items], np.where(surfaces, 1, MOST_COUNTED))
    is_whole = np.array([item.or_more or item.count > MOST_PICKED for item in items])
    picks = np.where(is_whole, np.minimum(counts, 1), counts)
    anchors = [NO_ANCHOR if i.anchor is None else position.get(i.anchor, NO_ANCHOR) for i in items]
    spreads_deg = _floats([i.bearing_deg is not None and i.bearing_spread_deg for i in items])
    spreads_deg *= 1 + 0.08 * (counts - picks)  # a group spreads out
    sides = _floats([_side(item) for item in items])
    largeness = _floats([(item.size == "large") - (item.size == "small") for item in items])
    is_single = np.array([item.count == 1 and not item.or_more for item in items])
    size_contrasts = [_contrast(largeness[codes == code]) for code in codes]
    denials_last = np.argsort(counts == 0, kind="stable")
    return Items(
        codes,
        counts,
        picks,
        surfaces,
        _floats([item.bearing_deg for item in items]),
        spreads_deg,
        np.array([item.from_north for item in items], bool),
        any((item.bearing_deg or 0) % 90 for item in items if item.anchor is None),
        _floats([item.distance_m for item in items]),
        _floats([item.distance_spread for item in items]),
        sides,
        largeness,
        _floats([_contrast(sides)] * len(items)) * is_single,
        _floats(size_contrasts) * is_single,
        _floats([_size_m(item.class_name) for item in items]),
        _floats([_chance_fit(item) for item in items]),
        np.array([RELATIONS.index(item.relation or "near") for item in items]),
        np.array(anchors),
        denials_last[np.unique(codes[denials_last], return_index=True)[1]],
    )


def _floats(values: list) -> Floats:
    return np.array([value or 0 for value in values], np.float32)


def _side(item: SketchItem) -> int:
    if item.distance_m is None or item.distance_spread < _VAGUE_SPREAD:
        return 0
    return (50 <= item.distance_m <= 80) - (item.distance_m <= 10)


def _contrast(remarks: Floats) -> float:
    """Someone who calls many things near or far, or large or small, would have said so of more."""
    return min(2.5 * np.count_nonzero(remarks) / len(remarks), 1)


def _size_m(class_name: str) -> float:
    known = CLASSES[class_name]
    if is_surface(class_code(class_name)):
        return max(known.height_m, 2 * known.width_m, 2.5)
    return (known.height_m + (_BUILDING_WIDTH_M if class_name == "building" else known.width_m)) / 2


def _chance_fit(item: SketchItem) -> float:
    """Each further detail is one more that a mistake is unlikely to get right."""
    is_landmark = item.class_name in _LANDMARKS
    details = ((item.distance_m, 0.5), (item.size, 0.25), (item.relation, 0.4), (is_landmark, 0.7))
    return float(np.prod([share for said, share in details if said]))
