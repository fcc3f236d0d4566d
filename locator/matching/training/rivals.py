"""Small searches by the shortlister, whose mistakes the verifier learns from."""

import math
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from locator.matching.networks import Shortlister
from locator.matching.results import HIT_RADIUS_M
from locator.matching.training.examples import Examples
from locator.matching.training.hardware import DEVICE, precision, upload
from locator.matching.training.shortlisting import flattened, ring_rad, turned
from locator.matching.view_features import RAYS

# How many rivals to draw in proportion to exp(sharpness * score): the likeliest mistakes, and
# some from further down the shortlist.
_DRAWS = ((4, 1.0), (3, 0.55))
_SHORTLIST_WEIGHT = 0.5  # under 1, so that the verifier also learns to judge on its own
_POOL_SIZES = {True: (4_000, 130_000), False: (16_000, 700_000)}  # for photos, and panoramas
_SCENES_AT_ONCE = 16_384


class Lineup(NamedTuple):
    """Views from one map, each with its own scene and then its rivals."""

    picks: NDArray[np.int64]
    poses: Tensor  # [view, entry, pose]
    # The log odds of each entry before the verifier speaks. They undo the way that rivals were
    # drawn, so that what it learns holds for a whole search.
    log_odds: Tensor


class Rivals:
    def __init__(self, examples: Examples, shortlister: Shortlister) -> None:
        self.examples, self.shortlister = examples, shortlister
        records = examples.records[: len(examples)]
        self.order = np.lexsort([records["scene"], records["world"]])
        self.worlds, self.is_photo = records["world"][self.order], records["is_photo"][self.order]
        self.xy_m = upload(records["scene_xy_m"][self.order], torch.float)
        with torch.no_grad(), precision():
            self.keys = torch.cat(
                [
                    flattened(shortlister.embed_map(examples.scenes[part].float())).bfloat16()
                    for part in upload(self.order).split(_SCENES_AT_ONCE)
                ]
            )

    @torch.no_grad()
    def line_up(self, count: int, is_photo: bool) -> Lineup:
        pool = self._draw_pool(is_photo)
        own = self.examples.rng.choice(np.flatnonzero(self.is_photo[pool] == is_photo), count)
        picks, keys, xy_m = self.order[pool][own], self.keys[pool], self.xy_m[pool]
        truth = upload(self.examples.records["pose"][picks], torch.float)
        with precision():
            series, usual = self.shortlister.embed_view(self.examples.views[upload(picks)].float())
            queries = turned(series, ring_rad(RAYS))
            coarse = queries[:, ::4].contiguous()
            parts = [(coarse @ part.float().T).amax(1) for part in keys.split(_SCENES_AT_ONCE)]
        scores = torch.cat(parts, 1).float()
        is_near = torch.hypot(xy_m[:, 0] - truth[:, :1], xy_m[:, 1] - truth[:, 1:2]) < HIT_RADIUS_M
        entries, expected_draws = _draw_entries(scores, is_near, upload(own))

        curves = keys[entries].float() @ queries.mT
        curves[:, 0] -= 1e4 * ((ring_rad(RAYS) - truth[:, 2:]).cos() < math.cos(math.radians(20)))
        best, ray = curves.max(2)
        log_odds = _SHORTLIST_WEIGHT * (best - usual[:, None]) - (expected_draws * len(keys)).log()
        return Lineup(picks, torch.cat([xy_m[entries], ring_rad(RAYS)[ray, None]], 2), log_odds)

    def _draw_pool(self, is_photo: bool) -> slice:
        """A stretch of one map."""
        rng = self.examples.rng
        world = self.worlds[rng.integers(len(self.worlds))]
        first, last = np.searchsorted(self.worlds, np.array([world, world + 1], np.int32))
        size = min(int(np.exp(rng.uniform(*np.log(_POOL_SIZES[is_photo])))) // 8 * 8, last - first)
        start = rng.integers(first, last - size + 1)
        return slice(start, start + size)


def _draw_entries(scores: Tensor, is_near: Tensor, own: Tensor) -> tuple[Tensor, Tensor]:
    """[view, entry]: scenes, and how often each would be drawn as a rival."""
    entries, thresholds = [own[:, None]], []
    away = scores.masked_fill(is_near, -1e4)
    for count, sharpness in _DRAWS:
        gumbel = -torch.empty(scores.shape, device=DEVICE).exponential_().log_()
        best, scenes = gumbel.add_(away, alpha=sharpness).topk(count + 1)
        entries.append(scenes[:, :count])
        thresholds.append(best[:, count:])
    chosen = torch.cat(entries, 1)
    chances = [
        -torch.expm1(-(sharpness * scores.gather(1, chosen) - threshold).exp())
        for (_, sharpness), threshold in zip(_DRAWS, thresholds, strict=True)
    ]
    return chosen, torch.stack(chances).sum(0).clamp(min=1e-9)
