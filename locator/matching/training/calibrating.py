"""Fitting the probability's weights on simulated searches."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax
from tqdm import trange

from locator.evaluation.simulation import simulate_observation
from locator.matching.index import CityIndex
from locator.matching.probability import TERMS, evidence_terms
from locator.matching.results import HIT_RADIUS_M, Hints
from locator.matching.scenes import KIND_LOG_PRIOR
from locator.matching.sightline import Search, search
from locator.vision.camera import FULL_PANORAMA, Camera

WRONG_TOWN_SHARE = 0.25
_SHRINK = 1e-3
# A confident wrong answer is the worst outcome, so the fit takes the wrong town to be as likely
# as the right one.
_WRONG_TOWN_WEIGHT = (1 - WRONG_TOWN_SHARE) / WRONG_TOWN_SHARE
# Harsher than training: real photos surprise the networks more than simulated ones do.
_HARSHNESS = (0.6, 1.4)


def simulate_searches(
    indexes: Sequence[CityIndex], count: int, seed: int
) -> list[tuple[Search, NDArray]]:
    """Each search, with the distance from each of its places to the truth."""
    rng = np.random.default_rng(seed)
    shares = np.array([index.scene_count for index in indexes]) ** 0.4
    searches = []
    for _ in trange(count, mininterval=30):
        town, other = rng.choice(len(indexes), 2, replace=False, p=shares / shares.sum())
        index = indexes[town]
        source = indexes[other] if rng.random() < WRONG_TOWN_SHARE else index
        xy_m = _stand(source, rng)
        seen = [
            simulate_observation(
                source.world, xy_m, rng.uniform(0, 360), camera, rng, rng.uniform(*_HARSHNESS)
            )
            for camera in _cameras(rng)
        ]
        hints = Hints()
        if rng.random() < (0.35 if seen[0].camera.is_full_circle else 0.75):
            side_m = rng.lognormal(np.log(450), 0.8) + 30
            inside_m = xy_m if source is index else _stand(index, rng)
            corner_m = inside_m - rng.uniform(10, side_m - 10, 2)
            bounds = index.frame.to_lonlat([corner_m, corner_m + side_m]).ravel()
            hints = Hints(within=tuple(bounds))
        labels = [view.labels for view in seen if view.labels is not None]
        scenes = index.scenes_within(hints.within)
        found = search(index, scenes, labels, [view.camera for view in seen], hints, 10)
        errors_m = np.hypot(*(found.places.xy_m - xy_m).T)
        searches.append((found, errors_m if source is index else errors_m + np.inf))
    return searches


def _stand(index: CityIndex, rng: np.random.Generator) -> NDArray:
    while True:
        scene = rng.integers(index.scene_count)
        if rng.random() < np.exp(KIND_LOG_PRIOR[index.scene_kind[scene]]):
            return index.scene_xy_m[scene] + rng.normal(0, 1.5, 2)


def _cameras(rng: np.random.Generator) -> list[Camera]:
    if rng.random() < 0.4:
        return [FULL_PANORAMA]
    return [
        Camera("perspective", rng.uniform(50, 100), rng.choice([1, 1.33, 1.78]), focal_spread=0.15)
        for _ in range(1 if rng.random() < 0.75 else rng.integers(2, 5))
    ]


def fit_probability(searches: Sequence[tuple[Search, NDArray]], path: Path) -> None:
    rows = max(len(errors_m) for _, errors_m in searches) + 1
    terms = np.zeros((len(searches), rows, len(TERMS)))
    is_row, is_right = np.zeros((2, len(searches), rows), bool)
    for case, (found, errors_m) in enumerate(searches):
        used, hits = slice(len(errors_m) + 1), errors_m <= HIT_RADIUS_M
        terms[case, used], is_row[case, used] = evidence_terms(found), True
        is_right[case, used] = np.append(hits, not hits.any())
    counts = np.array([_WRONG_TOWN_WEIGHT if np.isinf(e[0]) else 1.0 for _, e in searches])
    counts /= counts.sum()

    def surprise(weights: NDArray) -> tuple[float, NDArray]:
        every, right = (np.where(kept, terms @ weights, -np.inf) for kept in (is_row, is_right))
        loss = counts @ (logsumexp(every, axis=1) - logsumexp(right, axis=1))
        slope = np.tensordot(counts[:, None] * (softmax(every, 1) - softmax(right, 1)), terms)
        return loss + _SHRINK * weights @ weights, slope + 2 * _SHRINK * weights

    weights = minimize(surprise, np.zeros(len(TERMS)), jac=True).x
    named = dict(zip(TERMS, weights.round(4).tolist(), strict=True))
    path.write_text(json.dumps(named, indent=2) + "\n")
