"""Holding a search's candidates against the true position."""

import math

import numpy as np
from numpy.typing import NDArray

from locator.matching.results import HIT_RADIUS_M


def first_hit_rank(errors_m: NDArray) -> float:
    """From 1, of the first candidate that is within HIT_RADIUS_M. Infinite if none is."""
    hits = np.flatnonzero(errors_m <= HIT_RADIUS_M)
    return float(hits[0] + 1) if len(hits) else math.inf


def scene_order(scenes_xy_m: NDArray, places_xy_m: NDArray) -> list[int]:
    """Ranked places as ranked scenes. Each brings those within HIT_RADIUS_M, nearest first."""
    order: list[int] = []
    for place_xy_m in places_xy_m:
        apart_m = np.hypot(*(scenes_xy_m - place_xy_m).T)
        near = np.flatnonzero(apart_m <= max(HIT_RADIUS_M, apart_m.min()))
        order += near[np.argsort(apart_m[near], kind="stable")].tolist()
    return list(dict.fromkeys(order))
