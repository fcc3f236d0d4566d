"""How well a sketch fits the things around a position, at each heading.

An item's fit is the chance that a witness who picks a thing of its class there, most likely a
near and plain one, would use its words. A class that the sketch does not name has no effect.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from locator.compiled import compiled, inlined
from locator.matching.world import SIGHT_RANGE_M
from locator.witness.likeness import (
    aim_spread_deg,
    distance_fit,
    middling_fit,
    noticeability,
    size_fit,
)
from locator.witness.packing import NO_ANCHOR, Items
from locator.witness.relations import bell, related, turn_deg
from locator.witness.surroundings import (
    ASIDE_DEG,
    BEARING_DEG,
    LARGENESS,
    MOST_THINGS,
    NEAREST_M,
    PLAINNESS,
    Floats,
    Surroundings,
)

HEADINGS = 24  # fixed, so that the loops over them compile to vector instructions
_BELL_TURN_DEG = 150  # a bell of this over its spread averages 1 around the circle
_UNMAPPED_PULL = 0.12  # of things that the map lacks; a plain one 10 m away pulls 1
_MISCOUNT_CHANCE = 0.15
_UNANCHORED_FIT = 0.4  # of a relation whose anchor was not found
_FAINT = 0.002


class Pairing(NamedTuple):
    """Which item means which of its class's things, at one position."""

    shares: Floats  # [item, thing, heading]: the chance that it does
    agreement: Floats  # [item, thing]: from 0 to 1, at the first heading


class _Options(NamedTuple):
    """The things that one item could mean."""

    thing: NDArray[np.int64]
    pull: Floats  # how likely the witness is to pick it, against the others of its class
    suits: Floats  # [option, heading]


@compiled
def fit_items(
    around: Surroundings, items: Items, headings_deg: Floats, blur_m: float
) -> tuple[Floats, Pairing]:
    """Fits as [position, item, heading], where 1 is chance, and the last position's pairing.

    The viewer may be `blur_m` farther off than usual.
    """
    item_count = len(items.code)
    fits = np.zeros((len(around.spans), item_count, HEADINGS), np.float32)
    pairing = Pairing(
        np.zeros((item_count, MOST_THINGS, HEADINGS), np.float32),
        np.zeros((item_count, MOST_THINGS), np.float32),
    )
    options = _Options(
        np.zeros(MOST_THINGS, np.int64),
        np.zeros(MOST_THINGS, np.float32),
        np.zeros((MOST_THINGS, HEADINGS), np.float32),
    )
    free = np.ones((len(items.reach_m), MOST_THINGS, HEADINGS), np.float32)
    scratch = np.zeros((2, HEADINGS), np.float32)
    for position in range(len(around.spans)):
        spans = around.spans[position]
        for code in items.code:
            free[code, : spans[code, 1] - spans[code, 0]] = 1
        for item in range(item_count):
            things = around.things[spans[items.code[item], 0] : spans[items.code[item], 1]]
            found, pull = _find_options(items, item, things, headings_deg, blur_m, options, pairing)
            anchor = items.anchor[item]
            if anchor != NO_ANCHOR:
                hosts = around.things[spans[items.code[anchor], 0] : spans[items.code[anchor], 1]]
                _relate(items, item, things, hosts, options, found, pairing)
            fit, left = fits[position, item], free[items.code[item]]
            if items.count[item]:
                _take(items, item, options, found, pull, left, pairing.shares[item], scratch, fit)
            else:
                _deny(options, found, left, fit)
    return fits, pairing


@inlined
def _find_options(
    items: Items,
    item: int,
    things: Floats,
    headings_deg: Floats,
    blur_m: float,
    options: _Options,
    pairing: Pairing,
) -> tuple[int, float]:
    """How many options there are, and the pull of the whole class."""
    found, class_pull, closest_m = 0, _UNMAPPED_PULL, SIGHT_RANGE_M
    for thing in range(len(things) if items.is_surface[item] else 0):
        closest_m = min(closest_m, things[thing, NEAREST_M])
    turns = np.float32(not items.from_north[item])
    for thing in range(len(things)):
        distance_m, largeness = things[thing, NEAREST_M], things[thing, LARGENESS]
        seen = things[thing, PLAINNESS] * noticeability(items, item, distance_m)
        nearness = 20 / (10 + distance_m)
        if items.is_surface[item]:  # a witness points at its near part
            nearness *= 0.6 * ((closest_m + 10) / (distance_m + 10)) ** 4
        class_pull += seen * nearness
        fit = (
            seen * distance_fit(items, item, distance_m, blur_m) * size_fit(items, item, largeness)
        )
        pairing.agreement[item, thing] = 0
        for heading in range(HEADINGS):
            pairing.shares[item, thing, heading] = 0
        if fit < _FAINT:
            continue
        height, per_deg = fit, np.float32(0)
        if items.spread_deg[item]:
            per_deg = np.float32(1 / aim_spread_deg(items, item, things[thing], blur_m))
        if items.count[item]:
            height *= nearness * middling_fit(items, item, distance_m, largeness)
            height *= _BELL_TURN_DEG * per_deg if per_deg else 1
        bearing_deg = things[thing, BEARING_DEG] + things[thing, ASIDE_DEG] / 6
        exact_deg = np.float32(bearing_deg - items.bearing_deg[item])
        for heading in range(HEADINGS):
            aimed = bell(turn_deg(exact_deg, turns * headings_deg[heading]) * per_deg)
            options.suits[found, heading] = np.float32(height) * aimed
        pairing.agreement[item, thing] = fit * options.suits[found, 0] / height
        options.thing[found], options.pull[found] = thing, seen * nearness
        found += 1
    return found, class_pull


@compiled
def _relate(
    items: Items,
    item: int,
    guests: Floats,
    hosts: Floats,
    options: _Options,
    found: int,
    pairing: Pairing,
) -> None:
    """Weigh each option by how it stands to the things that the item's anchor may mean."""
    anchor, shares = items.anchor[item], pairing.shares[items.anchor[item]]
    fits = np.empty(HEADINGS, np.float32)
    lost = np.full(HEADINGS, _UNANCHORED_FIT, np.float32)
    for host in range(len(hosts)):
        for heading in range(HEADINGS):
            lost[heading] = max(lost[heading] - _UNANCHORED_FIT * shares[host, heading], 0)
    for option in range(found):
        guest, any_part = options.thing[option], np.float32(0)
        fits[:] = 0
        for host in range(len(hosts)):
            fit = np.float32(related(items.relation[item], guests[guest], hosts[host]))
            any_part = max(any_part, fit * items.is_surface[anchor])  # of a surface will do
            for heading in range(HEADINGS):
                fits[heading] += fit * shares[host, heading]
        for heading in range(HEADINGS):
            fits[heading] = min(max(fits[heading] + lost[heading], any_part), 1)
            options.suits[option, heading] *= fits[heading]
        pairing.agreement[item, guest] *= fits[0]


@inlined
def _take(
    items: Items,
    item: int,
    options: _Options,
    found: int,
    class_pull: float,
    free: Floats,
    shares: Floats,
    scratch: Floats,
    fits: Floats,
) -> None:
    """Once for each thing that it counts, the item takes a share of those that suit it."""
    total, pull = scratch[0], scratch[1]
    chance_fit, miscount = items.chance_fit[item], np.float32(_MISCOUNT_CHANCE)
    unclaimed = np.float32(0.03 * chance_fit * class_pull)
    uses_up = np.float32(not items.is_surface[item])
    for heading in range(HEADINGS):
        pull[heading] = class_pull
    for turn in range(items.count[item]):
        for heading in range(HEADINGS):
            total[heading] = 0
        for option in range(found):
            thing = options.thing[option]
            for heading in range(HEADINGS):
                total[heading] += options.suits[option, heading] * free[thing, heading]
        for heading in range(HEADINGS):
            fit = total[heading] / (pull[heading] * chance_fit)
            # Each further thing of a group tells less than one that is placed on its own.
            fits[heading] = fits[heading] * np.sqrt(miscount + fit) if turn else fit
            total[heading] = np.float32(1) / (total[heading] + unclaimed)
        for option in range(found):
            thing, own_pull = options.thing[option], np.float32(0.9) * options.pull[option]
            for heading in range(HEADINGS):
                share = min(options.suits[option, heading] * total[heading], np.float32(1))
                share *= free[thing, heading]
                shares[thing, heading] += share
                free[thing, heading] -= share * uses_up
                pull[heading] -= share * own_pull


@inlined
def _deny(options: _Options, found: int, free: Floats, fits: Floats) -> None:
    for heading in range(HEADINGS):
        fits[heading] = 1
        for option in range(found):
            there = options.suits[option, heading] * free[options.thing[option], heading]
            fits[heading] = max(min(fits[heading], 1 - there), 0)
