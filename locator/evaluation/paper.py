"""The protocol of Glistrup, Rudinac and Jónsson (CBMI 2022).

Each query is one of the scenes, its heading is known, and Top-k counts that very scene's rank.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from locator.evaluation.metrics import (
    ERROR_DIGITS,
    MEDIAN,
    RADII_M,
    SHARES,
    TOPS,
    figure,
    rank_steps,
)
from locator.matching.index import CityIndex
from locator.matching.pyramid import Boxes, PyramidIndex, class_of
from locator.matching.scan import from_blocks, to_blocks

PAPER_SCENES = 7436
ABLATION_LEVEL = 4
ABLATION_QUERIES = 500
# Their Amsterdam, their detector and PanorAMS's boxes. In the order of SHARES.
PUBLISHED: dict[str, tuple[float, ...]] = {
    "Random": (0.05, 1.83, 11.47, 16.12),
    "L = 0": (1.47, 10.45, 25.79, 30.12, 0.28, 2.78),
    "L = 1": (6.23, 20.28, 36.14, 40.77, 1.79, 8.57),
    "L = 2": (9.49, 25.24, 39.30, 43.75, 4.71, 16.98),
    "L = 3": (14.21, 30.82, 43.91, 47.88, 8.20, 24.58),
    "L = 4": (19.92, 36.71, 48.94, 53.00, 12.82, 32.61),
    "L = 5": (20.19, 36.22, 49.93, 53.13, 13.13, 32.72),
}
_MEDIAN_SAMPLE = 1000


class SceneRanks(NamedTuple):
    firsts: NDArray[np.int64]  # each query's best scene
    ranks: NDArray[np.float64]  # of its own scene


def only_scenes(index: CityIndex, scenes: NDArray[np.int64]) -> CityIndex:
    """The same map, in which a search has these scenes, in their order, to choose from."""
    descriptors, own = [], []
    for part, numbers in index.parts_with(scenes):
        starts, codes = part.boxes
        own += [codes[starts[scene] : starts[scene + 1]].copy() for scene in numbers]
        descriptors.append(from_blocks(part.descriptors, numbers))
    return CityIndex(
        index.frame,
        index.world,
        index.tile_records[:0],
        index.scene_xy_m[scenes],
        index.scene_kind[scenes],
        to_blocks(np.concatenate(descriptors)),
        Boxes(np.cumsum([0, *map(len, own)]), np.concatenate(own)),
    )


def with_all_boxes(index: CityIndex) -> CityIndex:
    """The analyses rank all scenes at once, so those of a map in shares must fit in memory."""
    if index.has_looks:
        return index
    parts = [part.boxes for part, _ in index.parts_with(np.arange(index.scene_count))]
    counts = np.concatenate([[0], *(np.diff(boxes.starts) for boxes in parts)])
    return replace(index, boxes=Boxes(counts.cumsum(), np.concatenate([b.codes for b in parts])))


def rank_scenes(
    boxes: Boxes, queries: Sequence[NDArray], own_scenes: NDArray, levels: int, seed: int
) -> SceneRanks:
    """Ties are common on the coarse levels, and fall at random."""
    shuffled = np.random.default_rng(seed).permutation(len(boxes.starts) - 1)
    pyramid, places = PyramidIndex(boxes, shuffled, levels), np.argsort(shuffled)[own_scenes]
    firsts, ranks = np.empty(len(queries), np.int64), np.empty(len(queries))
    for query, (codes, place) in enumerate(zip(queries, places, strict=True)):
        distances = pyramid.distances(codes).round(10)
        firsts[query] = shuffled[distances.argmin()]
        ahead = np.count_nonzero(distances < distances[place])
        ranks[query] = 1 + ahead + np.count_nonzero(distances[:place] == distances[place])
    return SceneRanks(firsts, ranks)


def without_class(boxes: Boxes, queries: Sequence[NDArray], kind: int) -> tuple[Boxes, list]:
    """A class taken from the scenes and the queries alike."""
    is_kept = class_of(boxes.codes) != kind
    starts = boxes.starts - np.searchsorted(np.flatnonzero(~is_kept), boxes.starts)
    return Boxes(starts, boxes.codes[is_kept]), [own[class_of(own) != kind] for own in queries]


def random_guess(scenes_xy_m: NDArray, truths_xy_m: NDArray) -> dict[str, Any]:
    """What a scene drawn at random scores on average. It is counted, not drawn."""
    count = len(scenes_xy_m)
    radii_m = np.add(RADII_M, 0.5 * 10**-ERROR_DIGITS)
    near = KDTree(truths_xy_m).count_neighbors(KDTree(scenes_xy_m), radii_m)
    shares = [*(near / len(truths_xy_m) / count), *(min(top / count, 1) for top in TOPS)]
    scenes, truths = (xy[:: len(xy) // _MEDIAN_SAMPLE + 1] for xy in (scenes_xy_m, truths_xy_m))
    return {
        "queries": len(truths_xy_m),
        **{name: figure(100 * share) for name, share in zip(SHARES, shares, strict=True)},
        MEDIAN: figure(np.median(np.hypot(*(scenes[:, None] - truths).T))),
        "curve": [[top, round(100 * top / count, 2)] for top in rank_steps(count).tolist()],
    }
