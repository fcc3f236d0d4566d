"""How well a sketch fits the things around a position, at each heading.

Each item takes the things that suit it best, and no thing is taken twice. Things that no item takes
cost nothing, since a witness leaves most things out.
"""

from typing import NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from gisdata.classes import CLASSES
from locator.compiled import compiled, inlined
from locator.matching.rays import fan
from locator.matching.world import POINT_CLASS_NAMES, SIGHT_RANGE_M, World
from locator.witness.sketch import Relation, SketchItem
from locator.witness.surroundings import (
    BEARING_DEG,
    FARTHEST_M,
    HALF_WIDTH_DEG,
    LARGENESS,
    MOST_THINGS,
    NEAREST_M,
    RAYS,
    class_code,
    is_surface,
    look_around,
)

MOST_COUNTED = 6  # beyond this, nobody's count is exact
_NEAR, _LEFT_OF, _RIGHT_OF, _IN_FRONT_OF, _BEHIND, _OPPOSITE = range(len(get_args(Relation)))
_NONE = -1
_FAINT = 0.02

Floats = NDArray[np.float32]


class Items(NamedTuple):
    """A sketch's items, as arrays."""

    code: NDArray[np.int64]
    count: NDArray[np.int64]
    is_surface: NDArray[np.bool_]
    bearing_deg: Floats
    bearing_spread_deg: Floats  # 0 where no direction was given
    from_north: NDArray[np.bool_]
    distance_m: Floats  # 0 where none was given
    distance_spread: Floats
    noticed_m: Floats  # a thing of this class is plain to see up to here
    largeness: Floats
    relation: NDArray[np.int64]
    anchor: NDArray[np.int64]
    reach_m: Floats  # by class code: how far to look


def pack_items(items: list[SketchItem]) -> Items:
    """A relation to an item that is not among `items` is left out."""
    position = {item.id: at for at, item in enumerate(items) if item.count}
    codes = [class_code(item.class_name) for item in items]
    noticed_m = [_noticed_m(item) for item in items]
    reach_m = np.zeros(len(POINT_CLASS_NAMES), np.float32)
    for item, code, plain_m in zip(items, codes, noticed_m, strict=True):
        far_m = item.distance_m * np.exp(2 * item.distance_spread) if item.distance_m else 0
        reach_m[code] = min(
            max(reach_m[code], far_m + 5 if far_m else 2.5 * plain_m), SIGHT_RANGE_M
        )

    def floats(values: list) -> Floats:
        return np.array([value or 0 for value in values], np.float32)

    return Items(
        np.array(codes),
        np.minimum(
            [item.count for item in items], [1 if is_surface(c) else MOST_COUNTED for c in codes]
        ),
        np.array([is_surface(code) for code in codes]),
        floats([item.bearing_deg for item in items]),
        floats([item.bearing_spread_deg * (item.bearing_deg is not None) for item in items]),
        np.array([item.from_north for item in items], bool),
        floats([item.distance_m for item in items]),
        floats([item.distance_spread for item in items]),
        floats(noticed_m),
        floats([(item.size == "large") - (item.size == "small") for item in items]),
        np.array([(None, *get_args(Relation)).index(item.relation) - 1 for item in items]),
        np.array(
            [
                position.get(item.anchor, _NONE) if item.anchor is not None else _NONE
                for item in items
            ]
        ),
        reach_m,
    )


def _noticed_m(item: SketchItem) -> float:
    known = CLASSES[item.class_name]
    if item.class_name == "bridge":
        return 40.0
    return min(12 + 2 * max(known.height_m, known.width_m, 4 * (known.height_m == 0)), 120)


@compiled
def fit_items(
    world: World, xy_m: Floats, items: Items, headings_deg: Floats, slack_m: float
) -> Floats:
    """Fits from 0 to 1, as [position, heading, item]. The viewer may be `slack_m` off."""
    item_count = len(items.code)
    fits = np.empty((len(xy_m), len(headings_deg), item_count), np.float32)
    directions = fan(0.0, 2 * np.pi / RAYS, RAYS)
    things = np.zeros((len(items.reach_m), MOST_THINGS, 5), np.float32)
    counts = np.zeros(len(items.reach_m), np.int64)
    suited = _Suited(
        np.zeros(item_count, np.int64),
        np.zeros((item_count, MOST_THINGS), np.int64),
        np.zeros((item_count, MOST_THINGS), np.float32),
        np.zeros((item_count, MOST_THINGS), np.float32),
        np.zeros((item_count, MOST_THINGS), np.float32),
    )
    for position in range(len(xy_m)):
        x_m, y_m = xy_m[position]
        look_around(world, x_m, y_m, directions, items.reach_m, things, counts)
        _find_suited(items, things, counts, slack_m, suited)
        _assign(items, things, suited, headings_deg, fits[position])
    return fits


class _Suited(NamedTuple):
    """For each item, the things that it could be at some heading."""

    count: NDArray[np.int64]
    thing: NDArray[np.int64]
    fit: Floats  # of the distance and the size
    leeway_deg: Floats  # a bearing within this of the thing's own is exact
    appeal: Floats  # how well the thing would serve the items that lean on it


@inlined
def _bell(spreads: float) -> float:
    """Close to a normal curve of height 1, with a cheaper and slightly longer tail."""
    root = np.float32(1) / (np.float32(1) + np.float32(1 / 16) * spreads * spreads)
    root *= root
    root *= root
    return root * root


@inlined
def _turn_deg(from_deg: float, to_deg: float) -> float:
    turn_deg = to_deg - from_deg
    return turn_deg - np.float32(360) * np.rint(turn_deg * np.float32(1 / 360))


@compiled
def _find_suited(
    items: Items, things: Floats, counts: NDArray[np.int64], slack_m: float, suited: _Suited
) -> None:
    for item in range(len(items.code)):
        code, found = items.code[item], 0
        for thing in range(counts[code]):
            nearest_m, farthest_m = things[code, thing, NEAREST_M], things[code, thing, FARTHEST_M]
            said_m = items.distance_m[item]
            if said_m:
                closest_m = min(max(said_m, nearest_m - slack_m), farthest_m + slack_m)
                fit = _bell(np.log(closest_m / said_m) / items.distance_spread[item])
            else:
                fit = min(1.0, (items.noticed_m[item] / max(nearest_m - slack_m, 1)) ** 2)
            if items.largeness[item] and things[code, thing, LARGENESS]:
                fit *= min(1.0, 0.65 + 0.5 * items.largeness[item] * things[code, thing, LARGENESS])
            if fit > _FAINT:
                suited.thing[item, found], suited.fit[item, found] = thing, fit
                # A witness points near the middle of a wide thing, seldom at its edge.
                suited.leeway_deg[item, found] = things[code, thing, HALF_WIDTH_DEG] / 2 + (
                    30 * slack_m / max(nearest_m, slack_m) * (not items.is_surface[item])
                )
                suited.appeal[item, found] = 1
                found += 1
        suited.count[item] = found
    for item in range(len(items.code) - 1, -1, -1):
        anchor = items.anchor[item]
        if anchor == _NONE or items.is_surface[anchor] or not items.count[item]:
            continue
        for option in range(suited.count[anchor]):
            host, best = things[items.code[anchor], suited.thing[anchor, option]], 0.1
            for at in range(suited.count[item]):
                guest = things[items.code[item], suited.thing[item, at]]
                related = _related(items.relation[item], guest, host)
                best = max(best, suited.fit[item, at] * suited.appeal[item, at] * related)
            suited.appeal[anchor, option] *= best


@compiled
def _assign(
    items: Items, things: Floats, suited: _Suited, headings_deg: Floats, fits: Floats
) -> None:
    options = np.empty(MOST_THINGS, np.float32)
    chosen = np.empty(len(items.code), np.int64)
    taken = np.zeros(len(things), np.int64)  # a bit for each thing
    for heading in range(len(headings_deg)):
        for code in items.code:
            taken[code] = 0
        for item in range(len(items.code)):
            code, anchor, wanted = items.code[item], items.anchor[item], items.count[item]
            said_deg = items.bearing_deg[item] + headings_deg[heading] * (
                not items.from_north[item]
            )
            # A group spreads out around the direction that it is given.
            spread_deg = items.bearing_spread_deg[item] * np.float32(1 + 0.12 * max(wanted - 1, 0))
            per_deg = np.float32(1) / spread_deg if spread_deg else np.float32(0)
            for at in range(suited.count[item]):
                thing = suited.thing[item, at]
                off_deg = abs(_turn_deg(said_deg, things[code, thing, BEARING_DEG]))
                off_deg = max(off_deg - suited.leeway_deg[item, at], np.float32(0))
                is_free = not (taken[code] >> thing) & 1
                options[at] = suited.fit[item, at] * _bell(off_deg * per_deg) * is_free
            if anchor != _NONE and chosen[anchor] != _NONE:
                for at in range(suited.count[item]):
                    if options[at] > _FAINT:
                        guest = things[code, suited.thing[item, at]]
                        host = chosen[anchor]
                        if items.is_surface[anchor]:
                            host = _surface_towards(
                                things[items.code[anchor]], suited, anchor, guest
                            )
                        host_row = things[items.code[anchor], host]
                        options[at] *= _related(items.relation[item], guest, host_row)
            chosen[item], total = _NONE, np.float32(0)
            for _ in range(max(wanted, 1)):
                best, best_appeal = _NONE, np.float32(1e-3)
                for at in range(suited.count[item]):
                    if options[at] * suited.appeal[item, at] > best_appeal:
                        best, best_appeal = at, options[at] * suited.appeal[item, at]
                if best == _NONE:
                    break
                total, options[best] = total + options[best], 0
                if chosen[item] == _NONE:
                    chosen[item] = suited.thing[item, best]
                if wanted and not items.is_surface[item]:
                    taken[code] |= 1 << suited.thing[item, best]
            if wanted > 1:
                total = (total / wanted) ** np.sqrt(np.float32(wanted))
            fits[heading, item] = total if wanted else 1 - total


@inlined
def _surface_towards(rows: Floats, suited: _Suited, item: int, guest: Floats) -> int:
    """The part of a surface that lies most nearly in the guest's direction."""
    best, least_deg = 0, np.float32(360)
    for at in range(suited.count[item]):
        thing = suited.thing[item, at]
        off_deg = abs(_turn_deg(guest[BEARING_DEG], rows[thing, BEARING_DEG]))
        if off_deg < least_deg:
            best, least_deg = thing, off_deg
    return best


@inlined
def _related(relation: int, guest: Floats, host: Floats) -> float:
    """How well the guest stands in the relation to the host, from 0 to 1."""
    turn_deg = _turn_deg(host[BEARING_DEG], guest[BEARING_DEG])
    gap_deg = max(abs(turn_deg) - host[HALF_WIDTH_DEG] - guest[HALF_WIDTH_DEG], 0)
    farther_m = guest[NEAREST_M] - host[NEAREST_M]
    if relation == _OPPOSITE:
        return _bell(max(60 - abs(turn_deg), 0) / 25)
    if relation == _NEAR:
        across_m = np.radians(gap_deg) * min(guest[NEAREST_M], host[NEAREST_M])
        along_m = max(guest[NEAREST_M] - host[FARTHEST_M], host[NEAREST_M] - guest[FARTHEST_M], 0)
        return _bell(np.hypot(across_m, along_m) / 10)
    if relation in (_LEFT_OF, _RIGHT_OF):
        wrong_deg = turn_deg if relation == _LEFT_OF else -turn_deg
        return _bell(max(wrong_deg, 0) / 8) * _bell(gap_deg / 45)
    wrong_m = farther_m if relation == _IN_FRONT_OF else -farther_m
    return _bell(max(wrong_m, 0) / 2) * _bell(gap_deg / 20)
