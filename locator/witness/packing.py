"""A sketch's items as arrays, for compiled code."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gisdata.classes import CLASSES
from locator.matching.world import POINT_CLASS_NAMES, SIGHT_RANGE_M
from locator.witness.relations import RELATIONS
from locator.witness.sketch import SketchItem
from locator.witness.surroundings import Floats, class_code, is_surface

MOST_COUNTED = 6  # beyond this, nobody's count is exact
NO_ANCHOR = -1
_VAGUE_SPREAD = 0.45
_MOST_CONTRAST = 0.85
_LANDMARKS = ("water", "bridge")  # seldom imagined, and seldom missing from a map


class Items(NamedTuple):
    code: NDArray[np.int64]
    count: NDArray[np.int64]  # type: ignore[assignment]  # hides tuple.count
    is_surface: NDArray[np.bool_]
    bearing_deg: Floats
    spread_deg: Floats  # 0 where no direction was given
    from_north: NDArray[np.bool_]
    distance_m: Floats  # 0 where none was given
    distance_spread: Floats
    side: Floats  # -1 where the distance only says "close by", 1 for "far off", or else 0
    largeness: Floats  # -1, 0 or 1
    distance_contrast: Floats  # how surely no distance means a middling one, from 0 to 1
    size_contrast: Floats
    noticed_m: Floats
    chance_fit: Floats  # how well the words would fit if they were a mistake
    relation: NDArray[np.int64]
    anchor: NDArray[np.int64]  # a position in these arrays
    reach_m: Floats  # by class code: how far to look


def pack_items(items: list[SketchItem]) -> Items:
    """A relation to an item that is absent, or not among `items`, is left out."""
    position = {item.id: at for at, item in enumerate(items) if item.count}
    codes = np.array([class_code(item.class_name) for item in items])
    surfaces = np.array([is_surface(code) for code in codes])
    counts = np.minimum([item.count for item in items], np.where(surfaces, 1, MOST_COUNTED))
    anchors = [NO_ANCHOR if i.anchor is None else position.get(i.anchor, NO_ANCHOR) for i in items]
    noticed_m = _floats([_noticed_m(item) for item in items])
    reach_m = np.zeros(len(POINT_CLASS_NAMES), np.float32)
    np.maximum.at(reach_m, codes, np.minimum(1.7 * noticed_m, SIGHT_RANGE_M))
    # From someone who also says "ahead to the left", "on the left" is a narrower direction.
    narrowing = 0.8 if any((item.bearing_deg or 0) % 90 for item in items) else 1.0
    spreads_deg = _floats([i.bearing_deg is not None and i.bearing_spread_deg for i in items])
    spreads_deg *= narrowing * (0.92 + 0.08 * counts.clip(1))  # a group spreads out
    sides = _floats([_side(item) for item in items])
    largeness = _floats([(item.size == "large") - (item.size == "small") for item in items])
    is_single = np.array([item.count == 1 and not item.or_more for item in items])
    size_contrasts = [_contrast(largeness[codes == code]) for code in codes]
    return Items(
        codes,
        counts,
        surfaces,
        _floats([item.bearing_deg for item in items]),
        spreads_deg,
        np.array([item.from_north for item in items], bool),
        _floats([item.distance_m for item in items]),
        _floats([item.distance_spread for item in items]),
        sides,
        largeness,
        _floats([_contrast(sides)] * len(items)) * is_single,
        _floats(size_contrasts) * is_single,
        noticed_m,
        _floats([_chance_fit(item) for item in items]),
        np.array([RELATIONS.index(item.relation or "near") for item in items]),
        np.array(anchors),
        reach_m,
    )


def _floats(values: list) -> Floats:
    return np.array([value or 0 for value in values], np.float32)


def _side(item: SketchItem) -> int:
    if item.distance_m is None or item.distance_spread < _VAGUE_SPREAD:
        return 0
    return (50 <= item.distance_m <= 80) - (item.distance_m <= 10)


def _contrast(remarks: Floats) -> float:
    """Someone who calls many things near or far, or large or small, would have said so of more."""
    return min(2.5 * np.count_nonzero(remarks) / len(remarks), _MOST_CONTRAST)


def _noticed_m(item: SketchItem) -> float:
    """How far off such a thing is still remarked on."""
    known = CLASSES[item.class_name]
    size_m = (known.height_m + (known.width_m or known.height_m)) / 2
    if is_surface(class_code(item.class_name)):
        size_m = max(known.height_m, known.width_m, 2)
    return max(22 * size_m**0.5, 0 if _side(item) else 1.3 * (item.distance_m or 0))


def _chance_fit(item: SketchItem) -> float:
    """Each further detail is one more that a mistake is unlikely to get right."""
    if not item.count:
        return 1.0
    is_landmark = item.class_name in _LANDMARKS
    details = ((item.distance_m, 0.4), (item.size, 0.2), (item.relation, 0.4), (is_landmark, 0.4))
    return 0.25 * float(np.prod([share for said, share in details if said]))
