"""From many scored positions to a few distinct places."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from gisdata.geometry import CityFrame
from locator.compiled import compiled
from locator.matching.results import HIT_RADIUS_M, PLACE_SEPARATION_M

HEAT_POINTS = 400
_MARGIN = 1.01  # keeps places apart when their positions are rounded, or measured on a sphere
_BLUR_M = 8.0  # a pose is only known to a few metres
_OWN_FIT_SHARE = 0.1  # where poses hold about the same weight, the one that fits best is shown


def best_first(scores: NDArray, count: int) -> NDArray[np.intp]:
    """Positions of the `count` highest scores."""
    count = min(count, len(scores))
    best = np.argpartition(scores, len(scores) - count)[len(scores) - count :]
    return best[np.argsort(-scores[best], kind="stable")]


def distinct_places(
    xy_m: NDArray, scores: NDArray, count: int, separation_m: float = PLACE_SEPARATION_M
) -> NDArray[np.intp]:
    """Positions of up to `count` rows, best first, with no better one of them nearby."""
    order = best_first(scores, 100 * count)  # more than fit around one place
    return order[_thin(xy_m[order].astype(np.float64), count, separation_m * _MARGIN)]


def likeliest_places(
    xy_m: NDArray,
    log_weights: NDArray,
    count: int,
    radius_m: float = HIT_RADIUS_M,
    own_fit_share: float = _OWN_FIT_SHARE,
) -> tuple[NDArray[np.intp], NDArray]:
    """Up to `count` distinct rows, and the log of the weight within `radius_m` of each.

    A vague view fits a whole stretch of street, whose middle is a better answer than its best
    pose. Each place takes the most weight that the places before it left.
    """
    tree = KDTree(xy_m)
    pairs = tree.sparse_distance_matrix(tree, radius_m + _BLUR_M / 2, output_type="ndarray")
    chances = (0.5 + (radius_m - pairs["v"]) / _BLUR_M).clip(0, 1)
    hit_chance = csr_array((chances, (pairs["i"], pairs["j"])))
    left, merit = np.exp(log_weights - log_weights.max()), own_fit_share * log_weights
    rows: list[np.intp] = []
    log_masses = []
    while len(rows) < count and np.isfinite(merit).any():
        around = np.log(hit_chance @ left + 1e-300) + log_weights.max()
        rows.append(row := np.argmax(around + merit))
        log_masses.append(around[row])
        hits = slice(*hit_chance.indptr[row : row + 2])
        left[hit_chance.indices[hits]] *= 1 - hit_chance.data[hits]
        merit[np.hypot(*(tree.data - tree.data[row]).T) < _MARGIN * PLACE_SEPARATION_M] = -np.inf
    return np.array(rows), np.array(log_masses)


@compiled
def _thin(xy_m: NDArray, count: int, separation_m: float) -> NDArray[np.int64]:
    kept, size = np.empty(count, np.int64), 0
    for row in range(len(xy_m)):
        for other in kept[:size]:
            east_m, north_m = xy_m[row, 0] - xy_m[other, 0], xy_m[row, 1] - xy_m[other, 1]
            if east_m**2 + north_m**2 < separation_m**2:
                break
        else:
            kept[size] = row
            size += 1
            if size == count:
                break
    return kept[:size]


def heat_points(
    frame: CityFrame, xy_m: NDArray, scores: NDArray
) -> tuple[tuple[float, float, float], ...]:
    """Latitude, longitude and weight of the best positions, the last of them faint."""
    kept = distinct_places(xy_m, scores, HEAT_POINTS, PLACE_SEPARATION_M / 2)
    below = scores[kept[0]] - scores[kept]
    weights = np.exp(-3.5 * below / max(below[-1], 1e-9))
    lon, lat = frame.to_lonlat(xy_m[kept]).T
    return tuple(zip(lat.tolist(), lon.tolist(), weights.tolist(), strict=True))
