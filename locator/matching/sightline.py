"""The default method: a shortlist over all scenes and headings, then verification."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from locator.matching.index import CityIndex
from locator.matching.places import best_first, distinct_places
from locator.matching.results import Hints
from locator.matching.shortlist import RING_RAD, make_shortlist
from locator.matching.together import overlap_agreement
from locator.matching.verification import Poses, corrected, corrected_camera, judge
from locator.matching.view_features import describe_labels
from locator.vision.camera import Camera

SHORTLIST_SIZE = 2500
ROUND_SIZES = (500, 150, 150)
SHORTLIST_WEIGHT = 0.5


@dataclass(frozen=True)
class Search:
    places: Poses  # distinct, best first
    cameras: list[list[Camera]]  # per place and view
    considered: Poses  # for the heatmap


def total_scores(poses: Poses) -> NDArray[np.float64]:
    return poses.fit_scores + SHORTLIST_WEIGHT * poses.shortlist_scores


def search(
    index: CityIndex,
    scenes: NDArray[np.int64],
    labels: Sequence[NDArray[np.uint8]],
    cameras: Sequence[Camera],
    hints: Hints,
    count: int,
) -> Search:
    features = np.stack([describe_labels(*pair) for pair in zip(labels, cameras, strict=True)])
    allowed_rad = allowed_headings_rad(index, scenes, hints, RING_RAD[1])
    size = max(SHORTLIST_SIZE // len(labels), 20 * count)
    xy_m, headings_rad, scores = make_shortlist(
        index, scenes, features, allowed_rad, overlap_agreement(labels, cameras), size
    )
    considered = Poses(xy_m, headings_rad, scores, judge(index.world, features, xy_m, headings_rad))

    def refined(poses: Poses, features: NDArray) -> Poses:
        xy_m, headings_rad = corrected(index.world, poses.xy_m, poses.headings_rad, poses.verdicts)
        if hints.within is not None:
            xy_m = np.where(index.is_within(xy_m, hints.within)[:, None], xy_m, poses.xy_m)
        if hints.heading_deg is not None:
            headings_rad[:, 0] = headings_rad[:, 0].clip(allowed_rad[0], allowed_rad[-1])
        verdicts = judge(index.world, features, xy_m, headings_rad)
        return Poses(xy_m, headings_rad, poses.shortlist_scores, verdicts)

    poses = considered
    for size in ROUND_SIZES:
        scores = total_scores(poses)
        # Many poses gather at the best place. Others must stay, for the rest of the list.
        kept = np.union1d(
            best_first(scores, size // 2),
            distinct_places(poses.xy_m, scores, max(size // 2, 2 * count)),
        )
        poses = refined(poses[kept], features)
    poses = poses[distinct_places(poses.xy_m, total_scores(poses), max(count, 30))]
    fitted = [
        [corrected_camera(*pair) for pair in zip(cameras, verdicts, strict=True)]
        for verdicts in poses.verdicts
    ]
    return Search(poses, fitted, considered)


def allowed_headings_rad(
    index: CityIndex, scenes: NDArray[np.int64], hints: Hints, step_rad: float
) -> NDArray:
    """Grid headings to try for the first photo, in order."""
    if hints.heading_deg is None or hints.heading_tolerance_deg >= 180:
        return np.arange(0, 2 * np.pi - 1e-9, step_rad)
    north_deg = index.frame.grid_north_deg(index.scene_xy_m[scenes[len(scenes) // 2]])
    half_rad = np.radians(hints.heading_tolerance_deg)
    offsets_rad = np.linspace(-half_rad, half_rad, 2 * round(half_rad / step_rad) + 1)
    return np.radians(hints.heading_deg - north_deg) + offsets_rad * (len(offsets_rad) > 1)
