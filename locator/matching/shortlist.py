"""The first stage of a search: the scenes and headings that are worth a closer look."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from locator.matching.index import CityIndex
from locator.matching.networks import load_shortlister
from locator.matching.places import best_first
from locator.matching.scan import (
    BLOCK,
    HARMONICS,
    best_scores,
    from_blocks,
    heading_scores,
    heading_waves,
)
from locator.matching.scenes import KIND_LOG_PRIOR
from locator.matching.view_features import RAYS
from locator.threads import map_on_cores

RING_RAD = np.arange(RAYS) * (2 * np.pi / RAYS)
SCAN_STRIDE = 3  # the scan tries every third heading
_RESCORED = 6  # times the shortlist's size: the scan underrates a scene between its headings
_BLOCKS_PER_TASK = 2048


class Shortlist(NamedTuple):
    xy_m: NDArray[np.float64]
    headings_rad: NDArray[np.float64]  # [entry, view], from grid north
    scores: NDArray[np.float64]
    log_total: float  # of exp(score) over all the scenes searched


def embed_view(shifted: NDArray[np.float32]) -> tuple[NDArray[np.float32], float]:
    """Its series and usual score. One shift alone depends on where the sectors happen to fall."""
    with torch.inference_mode():
        series, usual = load_shortlister().embed_view(torch.from_numpy(shifted))
    constant, cosines, sines = np.split(series.numpy(), [1, 1 + HARMONICS], axis=1)
    angles = np.outer(RING_RAD[: len(shifted)], np.arange(1, HARMONICS + 1))[..., None]
    back = (cosines + 1j * sines) * np.exp(-1j * angles)
    aligned = np.concatenate([constant, back.real, back.imag], axis=1)
    return aligned.mean(axis=0, dtype=np.float32), float(usual.mean())


def scan_scenes(
    index: CityIndex, scenes: NDArray[np.int64], series: NDArray, headings_rad: NDArray
) -> NDArray[np.float32]:
    """Each scene's score at its best heading. The scenes' numbers must be in order."""
    waves = heading_waves(headings_rad)
    places: slice | NDArray
    if len(scenes) == index.scene_count:
        blocks, places = np.arange(len(index.descriptors)), slice(len(scenes))
    else:
        blocks, block = np.unique(scenes // BLOCK, return_inverse=True)
        places = block * BLOCK + scenes % BLOCK
    parts = np.array_split(blocks, len(blocks) // _BLOCKS_PER_TASK + 1)
    scores = map_on_cores(lambda part: best_scores(index.descriptors, part, series, waves), parts)
    return np.concatenate(list(scores)).ravel()[places]


def make_shortlist(
    index: CityIndex,
    scenes: NDArray[np.int64],
    shifted: NDArray[np.float32],
    first_headings_rad: NDArray,
    agreement: NDArray,
    size: int,
) -> Shortlist:
    """`agreement[a, b, turn]` scores view b standing that many rays clockwise of view a."""
    series, usuals = zip(*map(embed_view, shifted), strict=True)
    usual = sum(usuals)
    headings_rad = [first_headings_rad] + [RING_RAD] * (len(series) - 1)
    priors = KIND_LOG_PRIOR[index.scene_kind[scenes]]
    totals = priors.copy()
    for view, allowed_rad in zip(series, headings_rad, strict=True):
        stride = SCAN_STRIDE if len(allowed_rad) > 3 * SCAN_STRIDE else 1
        totals += scan_scenes(index, scenes, view, allowed_rad[::stride])

    log_total = float(torch.from_numpy(totals).logsumexp(0)) - usual
    best = best_first(totals, _RESCORED * size)
    descriptors = from_blocks(index.descriptors, scenes[best])
    curves = [
        heading_scores(descriptors, view, heading_waves(allowed_rad))
        for view, allowed_rad in zip(series, headings_rad, strict=True)
    ]
    entry, first = _peaks(curves[0], first_headings_rad)
    scores = priors[best[entry]] + curves[0][entry, first]
    chosen_rad = first_headings_rad[first, None]
    if len(series) > 1:
        others = np.stack(curves[1:], axis=1)[entry]
        chosen_rad, gains = _arrange(chosen_rad[:, 0], others, agreement)
        scores = scores + gains
    kept = best_first(scores, size)
    xy_m = index.scene_xy_m[scenes[best[entry[kept]]]]
    return Shortlist(
        xy_m.astype(float), chosen_rad[kept], scores[kept].astype(float) - usual, log_total
    )


def _peaks(curves: NDArray, headings_rad: NDArray) -> tuple[NDArray, NDArray]:
    """Each scene's two best headings: a street often fits in both directions."""
    first = curves.argmax(axis=1)
    is_apart = np.cos(headings_rad - headings_rad[:, None]) < np.cos(np.radians(30))
    second = np.where(is_apart[first], curves, -np.inf).argmax(axis=1)
    has_second = np.flatnonzero(is_apart[first, second])
    return np.append(np.arange(len(curves)), has_second), np.append(first, second[has_second])


def _arrange(first_rad: NDArray, curves: NDArray, agreement: NDArray) -> tuple[NDArray, NDArray]:
    """Headings for the other views, each placed in turn where it fits the map and the rest."""
    count, views = len(curves), curves.shape[1] + 1
    rays = np.zeros((count, views), int)
    rays[:, 0] = np.rint(first_rad / RING_RAD[1]) % RAYS
    turns = (np.arange(RAYS) - np.arange(RAYS)[:, None]) % RAYS
    tables = agreement[:, :, turns].astype(np.float32)  # [a, b, ray of a, ray of b]
    for sweep in range(3):
        for view in range(1, views):
            placed = [other for other in range(views if sweep else view) if other != view]
            beside = sum(tables[other, view, rays[:, other]] for other in placed)
            rays[:, view] = (curves[:, view - 1] + beside).argmax(axis=1)
    gains = np.take_along_axis(curves, rays[:, 1:, None], 2).sum(axis=(1, 2))
    for a, b in zip(*np.triu_indices(views, 1), strict=True):
        gains += tables[a, b, rays[:, a], rays[:, b]]
    return np.column_stack([first_rad, RING_RAD[rays[:, 1:]]]), gains
