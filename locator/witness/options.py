"""The things that one item could mean, and how well its words suit each at each heading."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from locator.compiled import inlined
from locator.witness.attention import Attention
from locator.witness.habits import Habit
from locator.witness.likeness import Likeness, distance_step, largeness_step
from locator.witness.packing import Items
from locator.witness.relations import BELL_AREA, bell, related, turn_deg
from locator.witness.surroundings import (
    ASIDE_DEG,
    BEARING_DEG,
    LARGENESS,
    MOST_THINGS,
    NEAREST_M,
    Floats,
)

HEADINGS = 24  # fixed, so that the loops over them compile to vector instructions
_UNANCHORED_FIT = 0.4  # of a relation whose anchor was not found
_LEAST_FIT = 0.01
_LEAST_SHARE = 0.2  # of an anchor's, summed over the headings
_ZERO, _ONE = np.float32(0), np.float32(1)


class Options(NamedTuple):
    """Scratch space that `find_options` fills for one item."""

    thing: NDArray[np.int64]
    fit: Floats  # from 0 to 1: it can be noticed, and has the distance and size that were said
    likely: Floats  # that it is picked and given the item's words, but for the direction
    peak: Floats  # how much likelier than by chance the direction is, at best
    suits: Floats  # [option, heading]: from 0 to 1, by its direction and relation


def make_options() -> Options:
    rows = np.zeros((3, MOST_THINGS), np.float32)
    suits = np.zeros((MOST_THINGS, HEADINGS), np.float32)
    return Options(np.zeros(MOST_THINGS, np.int64), rows[0], rows[1], rows[2], suits)


@inlined
def find_options(
    items: Items,
    item: int,
    things: Floats,
    likeness: Likeness,
    attention: Attention,
    usual_pull: float,
    least_likely: float,
    options: Options,
) -> int:
    """How many there are."""
    code, found, per_pull = items.code[item], 0, np.float32(1 / usual_pull)
    is_picked = items.count[item] == items.picks[item] > 0
    for thing in range(len(things)):
        step = distance_step(things[thing, NEAREST_M])
        size = largeness_step(things[thing, LARGENESS])
        said = likeness.distance_fit[item, step] * likeness.size_fit[item, size]
        unsaid = likeness.middling_distance[item, step] * likeness.middling_size[item, size]
        fit = attention.noticed[code, thing] * said
        likely = attention.pull[code, thing] * per_pull * said * unsaid
        options.thing[found], options.fit[found], options.likely[found] = thing, fit, likely
        found += likely > least_likely if is_picked else fit > _LEAST_FIT
    return found


@inlined
def aim(
    items: Items,
    item: int,
    things: Floats,
    habit: Habit,
    headings_deg: Floats,
    blur_m: float,
    options: Options,
    found: int,
) -> None:
    """A direction is a sector with soft edges. A near thing swings with every step."""
    spread_deg, turns = items.spread_deg[item], np.float32(not items.from_north[item])
    flat = habit.flat_of_eight if items.has_diagonals else habit.flat_of_four
    edge = habit.edge_of_eight if items.has_diagonals else habit.edge_of_four
    flat_deg = np.float32(flat * spread_deg if spread_deg else 180)
    for option in range(found):
        thing = things[options.thing[option]]
        swing_deg = np.float32(57 * blur_m) / (thing[NEAREST_M] + np.float32(blur_m))
        aside_deg = np.float32(habit.aside_spread) * thing[ASIDE_DEG]
        edge_deg = np.sqrt(np.float32(edge * spread_deg) ** 2 + swing_deg**2 + aside_deg**2)
        width_deg = np.float32(2) * flat_deg + np.float32(BELL_AREA) * edge_deg
        options.peak[option], per_deg = max(np.float32(360) / width_deg, _ONE), _ONE / edge_deg
        bearing_deg = thing[BEARING_DEG] + np.float32(habit.aside_share) * thing[ASIDE_DEG]
        exact_deg = bearing_deg - items.bearing_deg[item]
        for heading in range(HEADINGS):
            off_deg = abs(turn_deg(exact_deg, turns * headings_deg[heading]))
            options.suits[option, heading] = bell(max(off_deg - flat_deg, _ZERO) * per_deg)


@inlined
def relate(
    items: Items,
    item: int,
    guests: Floats,
    hosts: Floats,
    host_shares: Floats,
    options: Options,
    found: int,
    scratch: Floats,
) -> None:
    """Weigh each option by how it stands to the things that the item's anchor may mean."""
    fits, lost, is_surface = scratch[0], scratch[1], items.is_surface[items.anchor[item]]
    meant_bits = 0
    for heading in range(HEADINGS):
        lost[heading] = _UNANCHORED_FIT
    for host in range(len(hosts)):
        share = _ZERO
        for heading in range(HEADINGS):
            lost[heading] -= np.float32(_UNANCHORED_FIT) * host_shares[host, heading]
            share += host_shares[host, heading]
        meant_bits |= int(share > _LEAST_SHARE or is_surface) << host
    for option in range(found):
        guest, any_part = options.thing[option], _ZERO
        for heading in range(HEADINGS):
            fits[heading] = max(lost[heading], _ZERO)
        for host in range(len(hosts)):
            if meant_bits >> host & 1:
                fit = np.float32(related(items.relation[item], guests[guest], hosts[host]))
                any_part = max(any_part, fit * is_surface)  # of a surface will do
                for heading in range(HEADINGS):
                    fits[heading] += fit * host_shares[host, heading]
        for heading in range(HEADINGS):
            options.suits[option, heading] *= min(max(fits[heading], any_part), _ONE)
