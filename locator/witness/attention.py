"""Which of the things around a position a witness would pick.

A set of things is picked in proportion to the product of their pulls. Only the classes that the
sketch names compete, so the others have no effect.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from locator.compiled import inlined
from locator.witness.habits import Habit
from locator.witness.likeness import Likeness, distance_step
from locator.witness.packing import Items
from locator.witness.surroundings import (
    COVER,
    HIDDEN,
    IN_VIEW,
    MOST_THINGS,
    NEAREST_M,
    PORTION,
    Floats,
)

_MOST_PICKS = 12  # further ones are taken to compete as these do


class Attention(NamedTuple):
    """Scratch space that `attend` fills for one position."""

    noticed: Floats  # [class, thing]: from 0 to 1
    pull: Floats
    set_pulls: NDArray[np.float64]  # [n]: summed over all sets of n things


def make_attention(items: Items, class_count: int) -> Attention:
    return Attention(
        np.zeros((class_count, MOST_THINGS), np.float32),
        np.zeros((class_count, MOST_THINGS), np.float32),
        np.zeros(min(items.picks.sum(), _MOST_PICKS) + 1),
    )


@inlined
def attend(
    all_things: Floats,
    spans: NDArray[np.int32],
    items: Items,
    habit: Habit,
    likeness: Likeness,
    attention: Attention,
) -> tuple[float, float]:
    """What divides a pull to give the chance of a pick, and that chance for all that is left."""
    sums, picks = attention.set_pulls, len(attention.set_pulls) - 1
    sums[0], orders = 1, 1.0
    for size in range(1, picks + 1):
        sums[size], orders = sums[size - 1] * habit.other_pull / size, orders * size
    for item in items.first_of_class:
        code, class_pull = items.code[item], np.float32(0)
        things = all_things[spans[code, 0] : spans[code, 1]]
        scale = np.float32(habit.surface_pull if items.is_surface[item] else 1)
        # A surface is named as one thing, however much of it there is.
        crowding = np.float32(max(habit.crowding, items.is_surface[item]))
        for thing in range(len(things)):
            step, cover = distance_step(things[thing, NEAREST_M]), things[thing, COVER]
            shown = habit.hidden_pull if cover == HIDDEN else habit.partly_hidden_pull
            noticed = likeness.noticed[item, step] * np.float32(1 if cover == IN_VIEW else shown)
            pull = noticed * likeness.pull[step] * things[thing, PORTION] * scale
            attention.noticed[code, thing], attention.pull[code, thing] = noticed, pull
            class_pull += pull
        for thing in range(len(things) if items.count[item] else 0):
            pull = attention.pull[code, thing]
            rivals = class_pull - np.float32(habit.standing_out) * pull
            pull /= np.float32(1) + crowding * rivals
            attention.pull[code, thing] = pull
            for size in range(picks, 0, -1):
                sums[np.uint32(size)] += pull * sums[np.uint32(size - 1)]
    usual_pull = (orders * sums[picks]) ** (1 / picks)
    return usual_pull, picks * sums[picks] / sums[picks - 1] / usual_pull
