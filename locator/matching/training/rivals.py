"""The shortlister's mistakes on the training views, for the verifier to learn from."""

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.cluster.vq import kmeans2
from tqdm import tqdm

from locator.matching.build import embed_scenes
from locator.matching.places import best_first
from locator.matching.results import HIT_RADIUS_M
from locator.matching.scan import (
    CHANNELS,
    HARMONICS,
    best_scores,
    heading_scores,
    heading_waves,
    to_blocks,
)
from locator.matching.shortlist import RING_RAD, embed_views
from locator.matching.training.examples import Examples
from locator.precision import fast_precision

RIVALS = 8
_POOL = 9000  # scenes that one view is searched among


def find_rivals(examples: Examples) -> NDArray:
    """[example, rival, pose], from among the other examples' scenes."""
    records = examples.records
    rivals = np.empty((len(records), RIVALS, 3))
    coarse, fine = heading_waves(RING_RAD[::4]), heading_waves(RING_RAD)
    descriptors = np.concatenate(
        [embed_scenes(_floats(examples.scenes[part])) for part in _batches(np.arange(len(records)))]
    )
    poses = np.column_stack([records["scene_xy_m"], records["pose"][:, 2]])
    for pool in tqdm(_pools(records["world"], descriptors), mininterval=30):
        blocks = to_blocks(descriptors[pool])
        for part in _batches(pool):
            with fast_precision():
                views = embed_views(_floats(examples.views[part]))
            for example, view in zip(part, views, strict=True):
                scores = best_scores(blocks, np.arange(len(blocks)), view, coarse)
                best = pool[best_first(scores.ravel()[: len(pool)], 6 * RIVALS)]
                off_m = np.hypot(*(poses[best, :2] - records["pose"][example, :2]).T)
                best = best[np.argsort(off_m < 1.5 * HIT_RADIUS_M, kind="stable")[:RIVALS]]
                turns_rad = RING_RAD[heading_scores(descriptors[best], view, fine).argmax(axis=1)]
                rivals[example] = poses[best]
                rivals[example, :, 2] += turns_rad
    return rivals


def _pools(worlds: NDArray, descriptors: NDArray[np.int8]) -> list[NDArray]:
    """A large map is split into groups of similar scenes, where a short search finds the worst."""
    pools = []
    for world in np.unique(worlds):
        members = np.flatnonzero(worlds == world)
        series = descriptors[members].reshape(len(members), -1, CHANNELS).astype(np.float32)
        strengths = np.hypot(series[:, 1 : 1 + HARMONICS], series[:, 1 + HARMONICS :])
        outline = np.hstack([series[:, 0], strengths[:, :4].reshape(len(members), -1)])
        _, group = kmeans2(outline, max(len(members) // _POOL, 1), minit="points", rng=0)
        pools += np.array_split(members[np.argsort(group)], group.max() + 1)
    return pools


def _batches(numbers: NDArray) -> list[NDArray]:
    return np.array_split(numbers, len(numbers) // 128 + 1)


def _floats(features: NDArray[np.float16]) -> NDArray[np.float32]:
    return torch.from_numpy(features).float().numpy()
