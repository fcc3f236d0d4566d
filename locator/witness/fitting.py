"""How likely a witness of one habit is to give a sketch, at a position and at each heading."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from locator.compiled import inlined
from locator.witness.attention import Attention, attend, make_attention
from locator.witness.habits import Habit
from locator.witness.likeness import Likeness
from locator.witness.options import HEADINGS, Options, aim, find_options, make_options, relate
from locator.witness.packing import NO_ANCHOR, Items
from locator.witness.surroundings import MOST_THINGS, Floats, Surroundings

_MISCOUNTED_GROUP = 0.25  # for each thing that a group lacks
_OVERLOOKED = 0.1  # for a thing that was denied
_FAINT = 0.05  # against an invention
_ONE = np.float32(1)


class Pairing(NamedTuple):
    """Which item means which of its class's things, at one position."""

    shares: Floats  # [item, thing, heading]: the chance that it does
    agreement: Floats  # [item, thing]: from 0 to 1, at the first heading
    free: Floats  # [class, thing, heading]: the chance that no item so far means it


class _Tally(NamedTuple):
    """The last axis is the heading."""

    right: Floats  # the odds of one item's words, as the truth
    wrong: Floats  # and as a mistake
    odds: NDArray[np.float64]  # of the items so far, with no mistake, with one and with more
    scratch: Floats


def fit_items(
    around: Surroundings,
    items: Items,
    habit: Habit,
    likeness: Likeness,
    headings_deg: Floats,
    blur_m: float,
) -> tuple[NDArray[np.float64], Pairing]:
    """The odds as [position, heading], and the last position's pairing.

    The witness may have stood about `blur_m` from the position.
    """
    item_count, class_count = len(items.code), len(likeness.reach_m)
    odds = np.zeros((len(around.spans), HEADINGS))
    pairing = Pairing(
        np.zeros((item_count, MOST_THINGS, HEADINGS), np.float32),
        np.zeros((item_count, MOST_THINGS), np.float32),
        np.empty((class_count, MOST_THINGS, HEADINGS), np.float32),
    )
    rows = np.zeros((4, HEADINGS), np.float32)
    tally = _Tally(rows[0], rows[1], np.zeros((3, HEADINGS)), rows[2:])
    attention, options = make_attention(items, class_count), make_options()
    _fit_positions(
        around,
        items,
        habit,
        likeness,
        headings_deg,
        blur_m,
        attention,
        options,
        tally,
        pairing,
        odds,
    )
    return odds, pairing


@inlined
def _fit_positions(
    around: Surroundings,
    items: Items,
    habit: Habit,
    likeness: Likeness,
    headings_deg: Floats,
    blur_m: float,
    attention: Attention,
    options: Options,
    tally: _Tally,
    pairing: Pairing,
    odds: NDArray[np.float64],
) -> None:
    for position in range(len(around.spans)):
        spans = around.spans[position]
        usual_pull, left_over = attend(around.things, spans, items, habit, likeness, attention)
        for heading in range(HEADINGS):
            tally.odds[0, heading], tally.odds[1, heading], tally.odds[2, heading] = 1, 0, 0
        _clear(pairing, items, spans)
        for item in range(len(items.code)):
            code, anchor = items.code[item], items.anchor[item]
            things = around.things[spans[code, 0] : spans[code, 1]]
            by_chance = items.chance_fit[item] * left_over
            faint = _FAINT * habit.invented * by_chance
            found = find_options(
                items, item, things, likeness, attention, usual_pull, faint, options
            )
            aim(items, item, things, habit, headings_deg, blur_m, options, found)
            if anchor != NO_ANCHOR:
                hosts = around.things[spans[items.code[anchor], 0] : spans[items.code[anchor], 1]]
                relate(
                    items,
                    item,
                    things,
                    hosts,
                    pairing.shares[anchor],
                    options,
                    found,
                    tally.scratch,
                )
            for option in range(found):
                agreement = options.fit[option] * options.suits[option, 0]
                pairing.agreement[item, options.thing[option]] = agreement
            if items.count[item]:
                _take(items, item, habit, by_chance, options, found, pairing, tally)
            else:
                _deny(options, found, pairing.free[code], tally)
            _count_mistakes(tally)
        for heading in range(HEADINGS):
            none, one, more = tally.odds[0, heading], tally.odds[1, heading], tally.odds[2, heading]
            odds[position, heading] = habit.flawless * none + one + habit.sloppy * more


@inlined
def _count_mistakes(tally: _Tally) -> None:
    for heading in range(HEADINGS):
        right, wrong = tally.right[heading], tally.wrong[heading]
        none, one, more = tally.odds[0, heading], tally.odds[1, heading], tally.odds[2, heading]
        tally.odds[0, heading] = none * right
        tally.odds[1, heading] = one * right + none * wrong
        tally.odds[2, heading] = more * (right + wrong) + one * wrong


@inlined
def _clear(pairing: Pairing, items: Items, spans: NDArray[np.int32]) -> None:
    for item, code in enumerate(items.code):
        for thing in range(spans[code, 1] - spans[code, 0]):
            pairing.agreement[item, thing] = 0
            for heading in range(HEADINGS):
                pairing.shares[item, thing, heading], pairing.free[code, thing, heading] = 0, 1


@inlined
def _take(
    items: Items,
    item: int,
    habit: Habit,
    by_chance: float,
    options: Options,
    found: int,
    pairing: Pairing,
    tally: _Tally,
) -> None:
    """Once for each thing that it counts, the item takes a share of those that suit it."""
    free, shares = pairing.free[items.code[item]], pairing.shares[item]
    right, wrong = tally.scratch[0], tally.scratch[1]
    uses_up = np.float32(not items.is_surface[item])
    for turn in range(items.count[item]):
        is_pick = turn < items.picks[item]  # the rest of a group only has to be there
        astray = np.float32(habit.astray * (is_pick and items.spread_deg[item] > 0))
        lacking = by_chance * (habit.miscounted if turn else habit.invented)
        for heading in range(HEADINGS):
            right[heading], wrong[heading] = 0, lacking if is_pick else _MISCOUNTED_GROUP
        for option in range(found):
            thing, likely = options.thing[option], options.likely[option]
            weight = likely * options.peak[option] if is_pick else options.fit[option]
            for heading in range(HEADINGS):
                right[heading] += weight * options.suits[option, heading] * free[thing, heading]
                wrong[heading] += astray * likely * free[thing, heading]
        for heading in range(HEADINGS):
            either = right[heading] + wrong[heading]
            if turn:
                tally.right[heading] *= either if is_pick else min(either, _ONE)
                tally.wrong[heading] *= either if is_pick else min(either, _ONE)
            else:
                tally.right[heading], tally.wrong[heading] = right[heading], wrong[heading]
            right[heading] = _ONE / either
        for option in range(found):
            thing, likely = options.thing[option], options.likely[option]
            weight = likely * options.peak[option] if is_pick else options.fit[option]
            for heading in range(HEADINGS):
                claim = weight * options.suits[option, heading] + astray * likely
                share = min(claim * right[heading], _ONE) * free[thing, heading]
                shares[thing, heading] += share
                free[thing, heading] -= share * uses_up


@inlined
def _deny(options: Options, found: int, free: Floats, tally: _Tally) -> None:
    there = tally.scratch[0]
    for heading in range(HEADINGS):
        there[heading] = 0
    for option in range(found):
        thing, fit = options.thing[option], options.fit[option]
        for heading in range(HEADINGS):
            suits = fit * options.suits[option, heading] * free[thing, heading]
            there[heading] = min(max(there[heading], suits), _ONE)
    for heading in range(HEADINGS):
        tally.right[heading] = _ONE - there[heading]
        tally.wrong[heading] = there[heading] * np.float32(_OVERLOOKED)
