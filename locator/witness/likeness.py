"""How well one item's words suit one thing, whichever way the witness faced."""

import numpy as np

from locator.compiled import inlined
from locator.witness.packing import Items
from locator.witness.relations import bell
from locator.witness.surroundings import ASIDE_DEG, BUILDING, NEAREST_M, TREE, Floats

_CLOSE_M, _FAR_M = 14.0, 40.0  # where half of all witnesses start to say so
_DISTANCE_FLOOR_M = 6.0  # short distances are misjudged by metres, not in proportion
_REMARKABLE_LARGENESS = 0.9
_SCENE_SLACK_M = 1.5  # between a witness and the nearest scene


@inlined
def noticeability(items: Items, item: int, distance_m: float) -> float:
    """From 1 nearby to 0 where such a thing is too small to remark on."""
    return 1 / (1 + (distance_m / items.noticed_m[item]) ** 6)


@inlined
def distance_fit(items: Items, item: int, distance_m: float, blur_m: float) -> float:
    said_m = items.distance_m[item]
    if not said_m:
        return 1.0
    distance_m = min(max(said_m, distance_m - blur_m), distance_m + blur_m)
    if items.side[item]:
        ratio = distance_m / (1.75 * said_m) if items.side[item] < 0 else said_m / 1.5 / distance_m
        return 0.01 + 1 / (1 + ratio**6)
    off = np.log((distance_m + _DISTANCE_FLOOR_M) / (said_m + _DISTANCE_FLOOR_M))
    spreads = abs(off) * (1 + _DISTANCE_FLOOR_M / said_m) / items.distance_spread[item]
    return 0.01 + bell(np.float32(max(spreads - 0.5, 0) / 0.7))


@inlined
def size_fit(items: Items, item: int, largeness: float) -> float:
    """The map gives most trees no height, and other small things no size at all."""
    if not items.largeness[item] or not largeness:
        return 0.5 if items.largeness[item] and items.code[item] == TREE else 1.0
    return 0.02 + _remarkable(items.largeness[item] * largeness)


@inlined
def middling_fit(items: Items, item: int, distance_m: float, largeness: float) -> float:
    """For the distance and size that an item lacks, where the witness gave them to others."""
    fit = 1.0
    if not items.distance_m[item]:
        extreme = max(_CLOSE_M / distance_m, distance_m / _FAR_M) ** 6
        fit *= 1 - items.distance_contrast[item] * extreme / (1 + extreme)
    if items.size_contrast[item] and not items.largeness[item]:
        fit *= 1 - items.size_contrast[item] * _remarkable(abs(largeness))
    return fit


@inlined
def _remarkable(largeness: float) -> float:
    return 1 / (1 + np.exp(4 * (_REMARKABLE_LARGENESS - largeness)))


@inlined
def aim_spread_deg(items: Items, item: int, thing: Floats, blur_m: float) -> float:
    """A near post swings with every step, and some witnesses point at a building's middle."""
    is_point = items.code[item] != BUILDING and not items.is_surface[item]
    swing_deg = np.degrees((blur_m + _SCENE_SLACK_M * is_point) / max(thing[NEAREST_M], 2))
    return np.sqrt(items.spread_deg[item] ** 2 + swing_deg**2 + (0.3 * thing[ASIDE_DEG]) ** 2)
