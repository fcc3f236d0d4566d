"""Choosing a few places that between them are likeliest to hold the witness."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from locator.matching.results import HIT_RADIUS_M, PLACE_SEPARATION_M

COVERED_M = 25.0  # words place a witness less exactly than a photo does
_CENTRES_PER_PLACE = 200
_CENTRING = 0.2  # a place is worth a little more for what lies right at it


def covering_places(
    xy_m: NDArray, chances: NDArray, count: int
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Up to `count` of the rows, and the chance within HIT_RADIUS_M of each, the highest first.

    The rows come likeliest first. Each place in turn adds the most to what the others cover.
    """
    centres_m = xy_m[: _CENTRES_PER_PLACE * count]
    pairs = KDTree(centres_m).sparse_distance_matrix(KDTree(xy_m), COVERED_M, output_type="ndarray")
    centre, row, distance_m = pairs["i"], pairs["j"], pairs["v"]
    covers = csr_array((np.ones(len(pairs)), (centre, row)), (len(centres_m), len(xy_m)))
    close = distance_m <= HIT_RADIUS_M
    close_chances = np.bincount(centre[close], chances[row[close]])
    best_close = np.zeros(len(centres_m))
    np.maximum.at(best_close, centre[close], chances[row[close]])
    # The evidence is shown from the place itself, so it must fit nearly as well as any beside it.
    is_open = chances[: len(centres_m)] >= best_close / 2
    uncovered, kept = chances.copy(), list[int]()
    while len(kept) < count and is_open.any():
        gains = covers @ uncovered + _CENTRING * (close_chances + chances[: len(centres_m)])
        kept.append(int(np.where(is_open, gains, -1).argmax()))
        uncovered[covers.indices[covers.indptr[kept[-1]] : covers.indptr[kept[-1] + 1]]] = 0
        # The margin keeps places apart when their positions are rounded, or measured on a sphere.
        is_open &= np.hypot(*(centres_m - centres_m[kept[-1]]).T) >= 1.01 * PLACE_SEPARATION_M
    places = np.array(kept)[np.argsort(-close_chances[kept], kind="stable")]
    return places, close_chances[places]
