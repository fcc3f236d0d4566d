"""How well an item's words suit a thing at each distance and of each size, as tables."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from locator.compiled import inlined
from locator.matching.world import POINT_CLASS_NAMES, SIGHT_RANGE_M
from locator.witness.habits import Habit
from locator.witness.packing import Items
from locator.witness.surroundings import BUILDING, TREE, Floats

_STEPS_PER_ROOT_M, _STEPS_PER_LARGENESS, _MOST_LARGENESS = 6, 8, 3
_DISTANCES_M = (np.arange(int(SIGHT_RANGE_M**0.5 * _STEPS_PER_ROOT_M) + 1) + 0.5) ** 2
_DISTANCES_M /= _STEPS_PER_ROOT_M**2
_LARGENESS = np.linspace(-1, 1, 2 * _MOST_LARGENESS * _STEPS_PER_LARGENESS + 1) * _MOST_LARGENESS
_CLOSE_M, _FAR_M = 8.0, 60.0  # what a sketch makes of "close by" and "far off"
_DISTANCE_FLOOR_M = 4.0  # short distances are misjudged by metres, not in proportion
_UNNOTICED = 0.05


class Likeness(NamedTuple):
    """The tables are [item, step]."""

    noticed: Floats  # by distance, from 1 to 0
    pull: Floats  # [step]: of a thing that is noticed
    distance_fit: Floats  # to the distance that was said, from 0 to 1
    middling_distance: Floats  # to its not being said, where the witness gave it to others
    size_fit: Floats  # by largeness
    middling_size: Floats
    reach_m: Floats  # by class code: how far to look


@inlined
def distance_step(distance_m: float) -> int:
    return np.uint32(np.sqrt(distance_m) * np.float32(_STEPS_PER_ROOT_M))  # type: ignore[return-value]


@inlined
def largeness_step(largeness: float) -> int:
    within = min(max(largeness + _MOST_LARGENESS, 0), 2 * _MOST_LARGENESS)
    return np.uint32(within * _STEPS_PER_LARGENESS + 0.5)  # type: ignore[return-value]


def tabulate_likeness(items: Items, habit: Habit, blur_m: float) -> Likeness:
    """For a witness who stood about `blur_m` from the position that is scored."""
    noticed_m = np.zeros(len(POINT_CLASS_NAMES))
    usual_m = habit.range_m * (items.size_m / 6) ** habit.size_power * habit.salience[items.code]
    said_m = items.distance_m * np.where(items.side, 0, 1.2)
    np.maximum.at(noticed_m, items.code, np.maximum(usual_m, said_m))
    range_power = _softened(habit.range_power, noticed_m[items.code, None], blur_m)
    reach_m = noticed_m * _UNNOTICED ** (-1 / habit.range_power)
    tables = (
        _below(noticed_m[items.code, None], range_power),
        ((15 + blur_m) / (5 + blur_m + _DISTANCES_M)) ** habit.falloff_power,
        *_distance_fits(items, habit, blur_m),
        *_size_fits(items, habit),
        np.minimum(reach_m, SIGHT_RANGE_M),
    )
    return Likeness(*(table.astype(np.float32) for table in tables))


def _below(limit_m: NDArray | float, power: NDArray | float) -> NDArray:
    return 1 / (1 + (_DISTANCES_M / limit_m) ** power)


def _softened(power: float, limit_m: NDArray | float, blur_m: float) -> NDArray:
    return 1 / np.hypot(1 / power, 0.6 * blur_m / limit_m)


def _distance_fits(items: Items, habit: Habit, blur_m: float) -> tuple[NDArray, NDArray]:
    def below(limit_m: NDArray | float) -> NDArray:
        return _below(limit_m, _softened(habit.vague_power, limit_m, blur_m))

    is_said, side = items.distance_m[:, None] > 0, items.side[:, None]
    said_m = np.maximum(items.distance_m[:, None], 1)
    nearer = below(said_m * np.where(side < 0, habit.close_ratio, habit.far_ratio))
    off_m = np.log((_DISTANCES_M + _DISTANCE_FLOOR_M) / (said_m + _DISTANCE_FLOOR_M))
    off_m *= said_m + _DISTANCE_FLOOR_M
    spread_m = np.hypot(habit.metres_spread * items.distance_spread[:, None] * said_m, blur_m + 1)
    measured = np.exp(-0.5 * (off_m / spread_m) ** 2)
    fit = 0.005 + np.where(side < 0, nearer, np.where(side > 0, 1 - nearer, measured))
    middling = below(_FAR_M * habit.far_ratio) - below(_CLOSE_M * habit.close_ratio)
    contrast = habit.distance_contrast * items.distance_contrast[:, None] * ~is_said
    return np.where(is_said, fit, 1), (1 - contrast * (1 - middling)) / (1 - contrast / 2)


def _size_fits(items: Items, habit: Habit) -> tuple[NDArray, NDArray]:
    large = 1 / (1 + np.exp(habit.size_power_said * (habit.large - _LARGENESS)))
    small = 1 / (1 + np.exp(habit.size_power_said * (habit.small + _LARGENESS)))
    said = items.largeness[:, None]
    fit = np.where(said > 0, 0.01 + large, np.where(said < 0, 0.01 + small, 1))
    # The map gives most trees no height, and other small things no size at all.
    is_unsized = (_LARGENESS == 0) & (said != 0) & (items.code[:, None] != BUILDING)
    fit = np.where(is_unsized, np.where(items.code[:, None] == TREE, 0.5, 1), fit)
    contrast = habit.size_contrast * items.size_contrast[:, None] * (said == 0)
    return fit, 1 - contrast * (large + small)
