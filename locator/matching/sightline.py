"""The default method: a shortlist over all scenes and headings, then verification."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from locator.matching.index import CityIndex
from locator.matching.lenses import Lenses
from locator.matching.networks import SCORE, ZOOM
from locator.matching.places import best_first, distinct_places
from locator.matching.results import Hints
from locator.matching.shortlist import RING_RAD, make_shortlist
from locator.matching.together import new_shares, overlap_agreement
from locator.matching.verification import Poses, corrected, corrected_camera, judge
from locator.matching.view_features import RAYS, RAYS_PER_SECTOR, seen_rays
from locator.vision.camera import Camera

SHORTLIST_SIZE = 2000
ROUND_SIZES = (400, 120, 80)
SHORTLIST_WEIGHT = 0.5  # while poses are being dropped; the final weights are fitted
LEAST_PLACES = 40  # share the probability, however few the user asks for


@dataclass(frozen=True)
class Search:
    places: Poses  # distinct, by total score
    cameras: list[list[Camera]]  # per place and view
    considered: Poses  # for the heatmap
    coverage: float  # the views' widths together, in turns
    scene_count: int
    shortlist_log_total: float


def total_scores(poses: Poses) -> NDArray[np.float64]:
    return poses.new_shares * (poses.fit_scores + SHORTLIST_WEIGHT * poses.shortlist_scores)


def search(
    index: CityIndex,
    scenes: NDArray[np.int64],
    labels: Sequence[NDArray[np.uint8]],
    cameras: Sequence[Camera],
    hints: Hints,
    count: int,
) -> Search:
    count = max(count, LEAST_PLACES)
    lenses = Lenses(labels, cameras)
    allowed_rad = allowed_headings_rad(index, scenes, hints, RING_RAD[1])
    size = max(min(SHORTLIST_SIZE // len(labels), len(scenes) // 5), 15 * count)
    considered, log_total = _first_poses(index, scenes, lenses, labels, allowed_rad, size)

    def refined(poses: Poses) -> Poses:
        xy_m, headings_rad = corrected(index.world, poses.xy_m, poses.headings_rad, poses.verdicts)
        if hints.within is not None:
            xy_m = np.where(index.is_within(xy_m, hints.within)[:, None], xy_m, poses.xy_m)
        if hints.heading_deg is not None:
            headings_rad[:, 0] = headings_rad[:, 0].clip(allowed_rad[0], allowed_rad[-1])
        lens = lenses.zoomed(poses.lens, poses.verdicts[..., ZOOM].mean(axis=1))
        verdicts = judge(index.world, lenses.features, lens, xy_m, headings_rad)
        return replace(poses, xy_m=xy_m, headings_rad=headings_rad, lens=lens, verdicts=verdicts)

    poses = considered
    for size in ROUND_SIZES:
        scores = total_scores(poses)
        # Many poses gather at the best place. Others must stay, for the rest of the list.
        others = distinct_places(poses.xy_m, scores, max(size // 2, count * 3 // 2))
        poses = refined(poses[np.union1d(best_first(scores, size // 2), others)])
    poses = _steadied(index, lenses, poses)
    poses = poses[distinct_places(poses.xy_m, total_scores(poses), count)]
    fitted = [
        list(map(corrected_camera, lenses.cameras[lens], verdicts))
        for lens, verdicts in zip(poses.lens, poses.verdicts, strict=True)
    ]
    coverage = seen_rays(lenses.features[lenses.log_priors.argmax()]).sum() / RAYS
    return Search(poses, fitted, considered, coverage, len(scenes), log_total)


def _steadied(index: CityIndex, lenses: Lenses, poses: Poses) -> Poses:
    """Scores averaged over where the sectors fall, which alone can make a place seem certain."""
    verdicts = poses.verdicts.copy()
    for shift in range(1, RAYS_PER_SECTOR):
        features, headings_rad = lenses.shifted[:, :, shift], poses.headings_rad - RING_RAD[shift]
        again = judge(index.world, features, poses.lens, poses.xy_m, headings_rad)
        verdicts[..., SCORE] += again[..., SCORE]
    verdicts[..., SCORE] /= RAYS_PER_SECTOR
    return replace(poses, verdicts=verdicts)


def _first_poses(
    index: CityIndex,
    scenes: NDArray[np.int64],
    lenses: Lenses,
    labels: Sequence[NDArray[np.uint8]],
    allowed_rad: NDArray,
    size: int,
) -> tuple[Poses, float]:
    parts, log_totals = [], []
    for lens in lenses.to_shortlist:
        features, log_prior = lenses.features[lens], lenses.log_priors[lens]
        agreement = overlap_agreement(labels, lenses.cameras[lens])
        xy_m, headings_rad, scores, log_total = make_shortlist(
            index, scenes, lenses.shifted[lens], allowed_rad, agreement, size
        )
        shares = new_shares(features, headings_rad)
        parts.append((xy_m, headings_rad, scores + log_prior, np.full(len(xy_m), lens), shares))
        log_totals.append(log_total + log_prior)
    columns = [np.concatenate(column) for column in zip(*parts, strict=True)]
    kept = best_first(columns[2], size)
    xy_m, headings_rad, scores, chosen, shares = (column[kept] for column in columns)
    verdicts = judge(index.world, lenses.features, chosen, xy_m, headings_rad)
    poses = Poses(xy_m, headings_rad, scores, chosen, shares, verdicts)
    return poses, float(np.logaddexp.reduce(log_totals))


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
