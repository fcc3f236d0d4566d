"""The default method: a shortlist over all scenes and headings, then verification."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from locator.matching.facades import facade_scores
from locator.matching.index import CityIndex, join_answers
from locator.matching.index_files import Arrays
from locator.matching.lenses import Lenses
from locator.matching.networks import SCORE, ZOOM
from locator.matching.places import best_first, distinct_places, likeliest_places
from locator.matching.results import EmptyArea, Hints
from locator.matching.shortlist import RING_RAD, make_shortlist
from locator.matching.together import new_shares, overlap_agreement
from locator.matching.verification import Poses, corrected, corrected_camera, judge
from locator.matching.view_features import RAYS, seen_rays
from locator.vision.camera import Camera

SHORTLIST_SIZE = 700
ROUND_SIZES = (240, 100, 60)  # one for each other way to group the rays
_FIT_WEIGHT, _SHORTLIST_WEIGHT = 0.7, 0.7  # simulated hits change little around these
_LEAST_HEADING_SHARE = 0.1  # a wrong place fits over about so much of the circle
LEAST_PLACES = 30  # share the probability, however few the user asks for


@dataclass(frozen=True)
class Search:
    places: Poses  # distinct, likeliest first
    log_masses: NDArray  # of the poses within a hit of each place
    cameras: list[list[Camera]]  # per place and view
    considered: Poses
    coverage: float  # the views' widths together, in turns
    scene_count: float  # those searched, times the share of the headings that was
    shortlist_log_total: float


def total_scores(poses: Poses) -> NDArray[np.float64]:
    return poses.new_shares * (
        _FIT_WEIGHT * poses.fit_scores + _SHORTLIST_WEIGHT * poses.shortlist_scores
    )


def search(
    index: CityIndex,
    labels: Sequence[NDArray[np.uint8]],
    cameras: Sequence[Camera],
    hints: Hints,
    count: int,
    edges: Sequence[NDArray | None] = (),
) -> Search:
    count = max(count, LEAST_PLACES)
    lenses = Lenses(labels, cameras)
    size = max(SHORTLIST_SIZE // len(labels), 15 * count)
    poses, limits_rad, log_total, searched = _first_poses(index, lenses, labels, hints, size)

    def refined(poses: Poses, limits_rad: NDArray, shift: int) -> Poses:
        xy_m, headings_rad = corrected(index.world, poses.xy_m, poses.headings_rad, poses.verdicts)
        if hints.within is not None:
            xy_m = np.where(index.is_within(xy_m, hints.within)[:, None], xy_m, poses.xy_m)
        if hints.heading_deg is not None:
            headings_rad[:, 0] = headings_rad[:, 0].clip(*limits_rad.T)
        lens = lenses.zoomed(poses.lens, poses.verdicts[..., ZOOM].mean(axis=1))
        # Where the sectors happen to fall can alone make a place seem certain. So each round
        # groups the rays anew, and averages its score with the last.
        features, turned_rad = lenses.shifted[:, :, shift], headings_rad - RING_RAD[shift]
        verdicts = judge(index.world, features, lens, xy_m, turned_rad)
        verdicts[..., SCORE] = (verdicts[..., SCORE] + poses.verdicts[..., SCORE]) / 2
        return replace(poses, xy_m=xy_m, headings_rad=headings_rad, lens=lens, verdicts=verdicts)

    for shift, size in zip((2, 1, 3), ROUND_SIZES, strict=True):
        scores = total_scores(poses)
        # Many poses gather at the best place. Others must improve too, for the rest of the list.
        rows = np.union1d(
            best_first(scores, size // 2), distinct_places(poses.xy_m, scores, size // 2)
        )
        poses[rows] = refined(poses[rows], limits_rad[rows], shift)
    walls = facade_scores(index.world, poses, edges, labels, lenses.cameras)
    rows, log_masses = likeliest_places(poses.xy_m, total_scores(poses) + walls, count)
    fitted = [
        list(map(corrected_camera, lenses.cameras[lens], verdicts))
        for lens, verdicts in zip(poses.lens[rows], poses.verdicts[rows], strict=True)
    ]
    coverage = seen_rays(lenses.features[lenses.log_priors.argmax()]).sum() / RAYS
    return Search(poses[rows], log_masses, fitted, poses, coverage, searched, log_total)


def _first_poses(
    index: CityIndex, lenses: Lenses, labels: Sequence[NDArray[np.uint8]], hints: Hints, size: int
) -> tuple[Poses, NDArray, float, float]:
    """The best poses of all parts, their limits of heading, and the totals that Search keeps."""
    tried = lenses.to_shortlist
    asked = {
        "shifted": lenses.shifted[tried],
        "agreements": np.array([overlap_agreement(labels, lenses.cameras[n]) for n in tried]),
        "log_priors": lenses.log_priors[tried],
        "size": np.array(size),
    }
    if not (answers := index.ask(shortlist_part, hints, asked)):
        raise EmptyArea
    found = join_answers(answers)
    kept = best_first(found["scores"], size)
    xy_m, headings_rad, scores, limits_rad = (
        found[name][kept] for name in ("xy_m", "headings_rad", "scores", "limits_rad")
    )
    chosen, shares = tried[found["lens"][kept]], np.empty(len(kept))
    for lens in np.unique(chosen):
        shares[chosen == lens] = new_shares(lenses.features[lens], headings_rad[chosen == lens])
    verdicts = judge(index.world, lenses.features, chosen, xy_m, headings_rad)
    poses = Poses(xy_m, headings_rad, scores, chosen, shares, verdicts)
    log_total = float(np.logaddexp.reduce(found["log_totals"]))
    return poses, limits_rad, log_total, float(found["searched"].sum())


def shortlist_part(
    index: CityIndex, scenes: NDArray[np.int64], hints: Hints, asked: Arrays
) -> Arrays:
    """The only step whose work grows with the map. It needs no world."""
    allowed_rad = allowed_headings_rad(index, scenes, hints, RING_RAD[1])
    lists = [
        make_shortlist(index, scenes, shifted, allowed_rad, agreement, int(asked["size"]))
        for shifted, agreement in zip(asked["shifted"], asked["agreements"], strict=True)
    ]
    lens = np.repeat(np.arange(len(lists)), [len(found.scores) for found in lists])
    return {
        "xy_m": np.concatenate([found.xy_m for found in lists]),
        "headings_rad": np.concatenate([found.headings_rad for found in lists]),
        "scores": np.concatenate([found.scores for found in lists]) + asked["log_priors"][lens],
        "lens": lens,
        "limits_rad": np.tile(allowed_rad[[0, -1]], (len(lens), 1)),
        "log_totals": np.array([found.log_total for found in lists]) + asked["log_priors"],
        "searched": np.array([len(scenes) * max(len(allowed_rad) / RAYS, _LEAST_HEADING_SHARE)]),
    }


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
