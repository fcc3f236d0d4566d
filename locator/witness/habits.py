"""How witnesses choose things and word them. `python -m benchmarks.witness_fitting` fits this."""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from locator.matching.world import POINT_CLASS_NAMES

HABITS_PATH = Path(__file__).with_name("habits.json")
COMMON = "common"
MIDDLING = "in between"  # this habit stands in for all of them, to sift a city at a glance


class Habit(NamedTuple):
    share: float  # its weight among the habits

    # Choosing things. One in plain view, 10 m away, has a pull of 1.
    range_m: float  # where half of the things 6 m in size go unnoticed
    size_power: float  # how that range grows with their size
    salience: NDArray[np.float64]  # by class code: a further factor on it
    range_power: float  # how sharply it ends
    falloff_power: float  # of the pull with distance
    partly_hidden_pull: float
    hidden_pull: float
    crowding: float  # how much the others of its class draw attention from a thing
    standing_out: float  # the part of its own pull that does not crowd it
    other_pull: float  # of all that is unmapped or unnamed, which is the same everywhere
    surface_pull: float

    # Directions. The flat top and the edges of a word's sector are in units of its spread.
    aside_share: float  # how far from a building's nearest part towards its middle they point
    aside_spread: float
    flat_of_four: float
    edge_of_four: float
    flat_of_eight: float
    edge_of_eight: float

    # Distances and sizes.
    close_ratio: float  # of the farthest "close by" to the distance that the sketch gives it
    far_ratio: float
    vague_power: float
    metres_spread: float
    large: float  # the largeness that half of all witnesses remark on
    small: float
    size_power_said: float
    distance_contrast: float  # how surely no distance means a middling one, at most
    size_contrast: float

    # Mistakes, as odds against a thing that fits.
    astray: float  # a real thing in the wrong direction
    invented: float
    miscounted: float
    flawless: float  # scales the odds of no mistake at all
    sloppy: float  # and those of two or more


def habits_from(table: dict[str, dict[str, float]]) -> dict[str, Habit]:
    """Each entry gives what differs from the one named "common". A class's key is its salience."""
    habits = {}
    for name in (name for name in table if name != COMMON):
        values = {key: float(value) for key, value in (table[COMMON] | table[name]).items()}
        salience = np.array([values.pop(class_name, 1.0) for class_name in POINT_CLASS_NAMES])
        habits[name] = Habit(salience=salience, **values)
    return habits


@cache
def fitted_habits() -> dict[str, Habit]:
    return habits_from(json.loads(HABITS_PATH.read_text()))
