"""A sketch's items as arrays, for compiled code."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gisdata.classes import CLASSES
from locator.matching.world import POINT_CLASS_NAMES, SIGHT_RANGE_M
from locator.witness.relations import RELATIONS
from locator.witness.sketch import SketchItem
from locator.witness.surroundings import class_code, is_surface

MOST_COUNTED = 6  # beyond this, nobody's count is exact
NO_ANCHOR = -1

Floats = NDArray[np.float32]


class Items(NamedTuple):
    code: NDArray[np.int64]
    count: NDArray[np.int64]  # type: ignore[assignment]  # hides tuple.count
    is_surface: NDArray[np.bool_]
    bearing_deg: Floats
    spreads_per_deg: Floats  # 0 where no direction was given
    from_north: NDArray[np.bool_]
    distance_m: Floats  # 0 where none was given
    distance_spread: Floats
    noticed_m: Floats
    largeness: Floats  # -1, 0 or 1
    relation: NDArray[np.int64]
    anchor: NDArray[np.int64]  # a position in these arrays
    reach_m: Floats  # by class code: how far to look
    crowding: Floats  # by class code: how much each thing adds to the chance of a false fit


def pack_items(items: list[SketchItem]) -> Items:
    """A relation to an item that is absent, or not among `items`, is left out."""
    position = {item.id: at for at, item in enumerate(items) if item.count}
    codes = np.array([class_code(item.class_name) for item in items])
    surfaces = np.array([is_surface(code) for code in codes])
    counts = np.minimum([item.count for item in items], np.where(surfaces, 1, MOST_COUNTED))
    reach_m = np.zeros(len(POINT_CLASS_NAMES), np.float32)
    np.maximum.at(reach_m, codes, [_reach_m(item) for item in items])
    named = np.zeros(len(POINT_CLASS_NAMES))  # the most that one item counts, of each class
    many = np.where(surfaces | [item.or_more for item in items], np.inf, counts)
    np.maximum.at(named, codes, many)
    # A group spreads out around the direction that it is given.
    spreads_deg = [item.bearing_spread_deg for item in items] * (0.88 + 0.12 * counts.clip(1))

    def floats(values: list) -> Floats:
        return np.array([value or 0 for value in values], np.float32)

    return Items(
        codes,
        counts,
        surfaces,
        floats([item.bearing_deg for item in items]),
        floats(list([item.bearing_deg is not None for item in items] / spreads_deg)),
        np.array([item.from_north for item in items], bool),
        floats([item.distance_m for item in items]),
        floats([item.distance_spread for item in items]),
        floats([_noticed_m(item) for item in items]),
        floats([(item.size == "large") - (item.size == "small") for item in items]),
        np.array([RELATIONS.index(item.relation or "near") for item in items]),
        np.array(
            [NO_ANCHOR if i.anchor is None else position.get(i.anchor, NO_ANCHOR) for i in items]
        ),
        reach_m,
        floats([count and 1 / count for count in named]),
    )


def _noticed_m(item: SketchItem) -> float:
    """How far off a thing of this class is still plain to see."""
    known = CLASSES[item.class_name]
    size_m = max(known.height_m, known.width_m) if known.height_m else max(known.width_m, 4)
    return min(12 + 2 * size_m, 120)


def _reach_m(item: SketchItem) -> float:
    said_m = (item.distance_m or 0) * np.exp(2 * item.distance_spread)
    return min(max(said_m, 2.5 * _noticed_m(item)), SIGHT_RANGE_M)
