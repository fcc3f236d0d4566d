"""How well a sketch fits the things around a position, at each heading.

Each item takes the things that suit it best, and no thing is taken twice. A witness leaves
most things out, so a class that the sketch does not name has no effect at all.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from locator.compiled import compiled, inlined
from locator.matching.rays import fan
from locator.matching.world import World
from locator.witness.packing import NO_ANCHOR, Floats, Items
from locator.witness.relations import bell, related, turn_deg
from locator.witness.surroundings import (
    BEARING_DEG,
    COLUMNS,
    HALF_WIDTH_DEG,
    LARGENESS,
    MOST_THINGS,
    NEAREST_M,
    RAYS,
    look_around,
)

HEADINGS = 24  # fixed, so that the loops over them compile to vector instructions
_NOTHING = -1
_FAINT = 0.02


class _Options(NamedTuple):
    """For each item, the things that it could be at some heading: [item, option]."""

    found: NDArray[np.int64]  # how many, by item
    thing: NDArray[np.int32]
    fit: Floats  # of the distance and the size
    leeway_deg: Floats  # a bearing within this of the thing's own is exact
    appeal: Floats  # how well the thing would serve the items that lean on this one


def fit_items(
    world: World, xy_m: Floats, items: Items, headings_deg: Floats, slack_m: float
) -> Floats:
    """Fits from 0 to 1, as [position, item, heading]. The viewer may be `slack_m` off."""
    return fit_among_crowds(world, xy_m, items, headings_deg, slack_m)[0]


@compiled
def fit_among_crowds(
    world: World, xy_m: Floats, items: Items, headings_deg: Floats, slack_m: float
) -> tuple[Floats, Floats]:
    """The fits, and how crowded each position is with things of the named classes."""
    crowds = np.zeros(len(xy_m), np.float32)
    item_count, class_count = len(items.code), len(items.reach_m)
    fits = np.zeros((len(xy_m), item_count, HEADINGS), np.float32)
    directions = fan(0.0, 2 * np.pi / RAYS, RAYS)
    things = np.zeros((class_count, MOST_THINGS, COLUMNS), np.float32)
    counts = np.zeros(class_count, np.int64)
    shape = (item_count, MOST_THINGS)
    options = _Options(
        np.zeros(item_count, np.int64),
        np.zeros(shape, np.int32),
        np.zeros(shape, np.float32),
        np.zeros(shape, np.float32),
        np.zeros(shape, np.float32),
    )
    free = np.ones((class_count, MOST_THINGS, HEADINGS), np.float32)
    suits = np.zeros((MOST_THINGS, HEADINGS), np.float32)
    chosen = np.zeros((item_count, HEADINGS), np.int32)
    for position in range(len(xy_m)):
        x_m, y_m = xy_m[position, 0], xy_m[position, 1]
        look_around(world, x_m, y_m, directions, items.reach_m, things, counts)
        for item in range(item_count):
            _find_options(items, item, things, counts, slack_m, options)
            free[items.code[item], : counts[items.code[item]]] = 1
        for item in range(item_count - 1, -1, -1):
            if items.anchor[item] != NO_ANCHOR and not items.is_surface[items.anchor[item]]:
                _appeal_to_anchor(items, item, things, options)
        for item in range(item_count):
            _suit_directions(items, item, things, options, headings_deg, free, suits)
            if items.anchor[item] != NO_ANCHOR:
                _suit_relation(items, item, things, options, chosen, suits)
            _take(items, item, options, suits, free, chosen, fits[position])
        crowds[position] = _crowd(items, things, counts)
    return fits, crowds


@inlined
def _crowd(items: Items, things: Floats, counts: NDArray) -> float:
    """Near things count for more: one at 10 m adds a half."""
    crowd = 0.0
    for code in range(len(counts)):
        for thing in range(counts[code] if items.crowding[code] else 0):
            crowd += items.crowding[code] * 7.5 / (5 + max(things[code, thing, NEAREST_M], 4))
    return crowd


@inlined
def _find_options(
    items: Items, item: int, things: Floats, counts: NDArray, slack_m: float, options: _Options
) -> None:
    code, said_m, found = items.code[item], items.distance_m[item], 0
    for thing in range(counts[code]):
        nearest_m = things[code, thing, NEAREST_M]
        if said_m:
            closest_m = min(max(said_m, nearest_m - slack_m), nearest_m + slack_m)
            fit = bell(np.log(np.float32(closest_m / said_m)) / items.distance_spread[item])
        else:
            fit = min(1.0, (items.noticed_m[item] / max(nearest_m - slack_m, 1)) ** 2)
        agreement = items.largeness[item] * things[code, thing, LARGENESS]
        if agreement:
            fit *= min(max(0.35 + 0.7 * agreement, 0.08), 1.0)
        if fit > _FAINT:
            # A witness points near the middle of a wide thing, seldom at its edge.
            leeway_deg = things[code, thing, HALF_WIDTH_DEG] / 8
            if not items.is_surface[item]:
                leeway_deg += 30 * slack_m / max(nearest_m, slack_m)
            options.thing[item, found], options.fit[item, found] = thing, fit
            options.leeway_deg[item, found], options.appeal[item, found] = leeway_deg, 1
            found += 1
    options.found[item] = found


@compiled
def _appeal_to_anchor(items: Items, item: int, things: Floats, options: _Options) -> None:
    """For "a bin by a tree", lead the tree to choose one that has a bin by it."""
    anchor = items.anchor[item]
    for host in range(options.found[anchor] if items.count[item] else 0):
        best = 0.1
        for guest in range(options.found[item]):
            fit = options.fit[item, guest] * options.appeal[item, guest]
            if fit > best:
                best = max(best, fit * _related(items, item, things, options, guest, host))
        options.appeal[anchor, host] *= best


@inlined
def _related(
    items: Items, item: int, things: Floats, options: _Options, guest: int, host: int
) -> float:
    anchor = items.anchor[item]
    return related(
        items.relation[item],
        things[items.code[item], options.thing[item, guest]],
        things[items.code[anchor], options.thing[anchor, host]],
    )


@inlined
def _suit_directions(
    items: Items,
    item: int,
    things: Floats,
    options: _Options,
    headings_deg: Floats,
    free: Floats,
    suits: Floats,
) -> None:
    """Fill `suits` [option, heading]."""
    code, per_deg = items.code[item], items.spreads_per_deg[item]
    turns = np.float32(not items.from_north[item])
    for option in range(options.found[item]):
        thing, fit = options.thing[item, option], options.fit[item, option]
        exact_deg = things[code, thing, BEARING_DEG] - items.bearing_deg[item]
        leeway_deg = options.leeway_deg[item, option]
        for heading in range(HEADINGS):
            off_deg = abs(turn_deg(exact_deg, turns * headings_deg[heading])) - leeway_deg
            aimed = bell(max(off_deg, np.float32(0)) * per_deg)
            suits[option, heading] = fit * aimed * free[code, thing, heading]


@compiled
def _suit_relation(
    items: Items, item: int, things: Floats, options: _Options, chosen: NDArray, suits: Floats
) -> None:
    """Where the anchor itself was not found, the item stands on its own."""
    anchor = items.anchor[item]
    for guest in range(options.found[item]):
        host, fit = _NOTHING, 1.0
        if items.is_surface[anchor] and options.found[anchor]:
            fit = 0.0  # any part of a surface will do
            for part in range(options.found[anchor]):
                fit = max(fit, _related(items, item, things, options, guest, part))
                if fit > 1 - _FAINT:
                    break
        for heading in range(HEADINGS):
            if suits[guest, heading] > 0 and chosen[anchor, heading] != _NOTHING:
                if chosen[anchor, heading] != host and not items.is_surface[anchor]:
                    host = chosen[anchor, heading]
                    fit = _related(items, item, things, options, guest, host)
                suits[guest, heading] *= fit


@inlined
def _take(
    items: Items,
    item: int,
    options: _Options,
    suits: Floats,
    free: Floats,
    chosen: NDArray[np.int32],
    fits: Floats,
) -> None:
    """At each heading, the item takes as many things as it counts. `chosen` keeps the best."""
    wanted, code = items.count[item], items.code[item]
    for turn in range(max(wanted, 1)):
        for heading in range(HEADINGS):
            best, best_appeal = np.int32(_NOTHING), np.float32(_FAINT / 10)
            for option in range(options.found[item]):
                appeal = suits[option, heading] * options.appeal[item, option]
                best = np.int32(option) if appeal > best_appeal else best
                best_appeal = max(appeal, best_appeal)
            if turn == 0:
                chosen[item, heading] = best
            if best != _NOTHING:
                fits[item, heading] += suits[best, heading]
                suits[best, heading] = 0
                if wanted and not items.is_surface[item]:
                    free[code, options.thing[item, best], heading] = 0
    for heading in range(HEADINGS if wanted != 1 else 0):
        found = fits[item, heading]
        # Half of a group is a poorer fit than half of the score.
        fits[item, heading] = (found / wanted) ** 2 if wanted else 1 - found
