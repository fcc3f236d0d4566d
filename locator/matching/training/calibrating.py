"""Fitting the probability's weights on simulated searches."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax
from tqdm import tqdm

from locator.evaluation.simulation import simulate_observation
from locator.evaluation.towns import draw_style, invent_town
from locator.matching.build import build_index
from locator.matching.index import CityIndex
from locator.matching.probability import REST_ROWS, TERMS, evidence_terms
from locator.matching.results import HIT_RADIUS_M, Hints
from locator.matching.scenes import KIND_LOG_PRIOR
from locator.matching.sightline import Search, search
from locator.vision.camera import FULL_PANORAMA, Camera

OUTSIDE_SHARE = 0.4
_SEARCHES_PER_STYLE = 25
_SHRINK = 2e-4
# A confident wrong answer is the worst outcome, so the fit takes the wrong area to be as likely
# as the right one.
_OUTSIDE_WEIGHT = (1 - OUTSIDE_SHARE) / OUTSIDE_SHARE
# Also harsher than training: real photos surprise the networks more than simulated ones do.
_HARSHNESS = (0.4, 1.4)


class Trial(NamedTuple):
    found: Search
    errors_m: NDArray  # from each place to the truth; infinite where that is outside the area


def simulate_searches(indexes: Sequence[CityIndex], count: int, seed: int) -> list[Trial]:
    shares = np.array([index.scene_count for index in indexes]) ** 0.4
    trials = []
    for rng in tqdm(np.random.default_rng(seed).spawn(count), mininterval=30):
        town, other = rng.choice(len(indexes), 2, replace=False, p=shares / shares.sum())
        trials.append(_try_search(indexes[town], indexes[other], rng))
    return trials


def simulate_look_alikes(count: int, seed: int) -> list[Trial]:
    """In a style that training never met, every place fits far better than a usual one does."""
    trials: list[Trial] = []
    rng = np.random.default_rng(seed)
    while len(trials) < count:
        style = draw_style(rng)
        with TemporaryDirectory() as first, TemporaryDirectory() as second:
            for folder in (first, second):
                build_index(invent_town(style, int(rng.integers(3, 8)), rng), Path(folder))
            index, other = CityIndex.open(Path(first)), CityIndex.open(Path(second))
            trials += [_try_search(index, other, rng) for _ in range(_SEARCHES_PER_STYLE)]
    return trials


def _try_search(index: CityIndex, other: CityIndex, rng: np.random.Generator) -> Trial:
    cameras, xy_m, hints, source = _cameras(rng), _stand(index, rng), Hints(), index
    if rng.random() < (0.5 if cameras[0].is_full_circle else 0.8):
        side_m = rng.lognormal(np.log(450), 0.8) + 30
        corner_m = xy_m - rng.uniform(10, side_m - 10, 2)
        (west, south), (east, north) = index.frame.to_lonlat([corner_m, corner_m + side_m])
        hints = Hints(within=(west, south, east, north))
    is_outside = rng.random() < OUTSIDE_SHARE
    if is_outside:
        # Another part of the same town is the closest look-alike.
        xy_m = _stand(index, rng)
        if hints.within is None or index.is_within(xy_m, hints.within):
            source, xy_m = other, _stand(other, rng)
    harshness = rng.uniform(*_HARSHNESS, 3 if rng.random() < 0.5 else 1)
    headings_deg = rng.uniform(0, 360, len(cameras))
    if rng.random() < 0.25:  # grid north will do
        hints = replace(hints, heading_deg=headings_deg[0] + rng.normal(0, 2))
    seen = [
        simulate_observation(source.world, xy_m, heading_deg, camera, rng, harshness)
        for camera, heading_deg in zip(cameras, headings_deg, strict=True)
    ]
    labels = [view.labels for view in seen if view.labels is not None]
    found = search(index, labels, cameras, hints, 10)
    errors_m = np.hypot(*(found.places.xy_m - xy_m).T)
    return Trial(found, errors_m + np.inf if is_outside else errors_m)


def _stand(index: CityIndex, rng: np.random.Generator) -> NDArray:
    while True:
        scene = rng.integers(index.scene_count)
        if rng.random() < np.exp(KIND_LOG_PRIOR[index.scene_kind[scene]]):
            return index.scene_xy_m[scene] + rng.normal(0, 1.5, 2)


def _cameras(rng: np.random.Generator) -> list[Camera]:
    if rng.random() < 0.5:
        return [FULL_PANORAMA]
    return [
        Camera("perspective", rng.uniform(50, 100), rng.choice([1, 1.33, 1.78]), focal_spread=0.25)
        for _ in range(1 if rng.random() < 0.75 else rng.integers(2, 5))
    ]


def fit_probability(searches: Sequence[Trial], path: Path) -> None:
    rows = max(len(errors_m) for _, errors_m in searches) + len(REST_ROWS)
    terms = np.zeros((len(searches), rows, len(TERMS)))
    is_row, is_right = np.zeros((2, len(searches), rows), bool)
    for case, (found, errors_m) in enumerate(searches):
        used, hits = slice(len(errors_m) + len(REST_ROWS)), errors_m <= HIT_RADIUS_M
        terms[case, used], is_row[case, used] = evidence_terms(found), True
        is_outside = np.isinf(errors_m[0])
        is_right[case, used] = [*hits, not (hits.any() or is_outside), is_outside, is_outside]
    counts = np.array([_OUTSIDE_WEIGHT if np.isinf(e[0]) else 1.0 for _, e in searches])
    counts /= counts.sum()

    def surprise(weights: NDArray) -> tuple[float, NDArray]:
        every, right = (np.where(kept, terms @ weights, -np.inf) for kept in (is_row, is_right))
        loss = counts @ (logsumexp(every, axis=1) - logsumexp(right, axis=1))
        slope = np.tensordot(counts[:, None] * (softmax(every, 1) - softmax(right, 1)), terms)
        return loss + _SHRINK * weights @ weights, slope + 2 * _SHRINK * weights

    # Only their start tells the two rows for outside apart.
    start = [
        name.endswith(("_mass", "outside_by_log_scenes", "alike_by_runners_up")) for name in TERMS
    ]
    weights = minimize(surprise, np.array(start, float), jac=True).x
    named = dict(zip(TERMS, weights.round(4).tolist(), strict=True))
    path.write_text(json.dumps(named, indent=2) + "\n")
