"""Training the shortlister: each view must pick its scene and heading out of a batch."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from locator.matching.networks import Shortlister
from locator.matching.results import HIT_RADIUS_M
from locator.matching.scan import HARMONICS
from locator.matching.training.examples import GROUP, Examples, kept_layers
from locator.matching.training.fitting import fit
from locator.precision import fast_precision

_BATCH = 384
_HEADINGS = 24


def turned(series: Tensor, headings: int) -> Tensor:
    """[view, heading, value]: the views' series, to be multiplied with scenes' at each heading."""
    angles = torch.outer(torch.arange(headings), torch.arange(1, HARMONICS + 1))
    angles = (angles * (2 * torch.pi / headings))[..., None]
    constant, cosines, sines = series[:, None].split([1, HARMONICS, HARMONICS], 2)
    parts = [
        constant.expand(-1, headings, -1, -1),
        cosines * angles.cos() - sines * angles.sin(),
        sines * angles.cos() + cosines * angles.sin(),
    ]
    return torch.cat(parts, 2).flatten(2)


def train_shortlister(examples: Examples, steps: int, checkpoint: Path, rate: float) -> None:
    torch.manual_seed(0)
    rng = np.random.default_rng(steps)
    network = Shortlister()

    @torch.compile
    def log_chances(views: Tensor, scenes: Tensor, ignored: Tensor) -> Tensor:
        queries = turned(network.embed_view(views.float()), _HEADINGS)
        keys = network.embed_map(scenes.float()).flatten(1)
        scores = (queries @ keys.T).float()
        right = (queries[:, 0] * keys).sum(-1)
        wrong = (scores - 1e4 * ignored[:, None]).flatten(1).logsumexp(1)
        return functional.logsigmoid(right - wrong - 2)  # a city has far more rivals than a batch

    def next_losses() -> dict[str, Tensor]:
        groups = rng.choice(len(examples.records) // GROUP, _BATCH // GROUP, replace=False)
        picks = (groups[:, None] * GROUP + np.arange(GROUP)).ravel()
        records = examples.records[picks]
        where_m = torch.from_numpy(records["scene_xy_m"] + 1e5 * records["world"][:, None])
        is_same_place = torch.cdist(where_m, where_m) < HIT_RADIUS_M
        scenes = torch.from_numpy(examples.scenes[picks]) * kept_layers(_BATCH, rng).half()
        with fast_precision():
            losses = -log_chances(
                torch.from_numpy(examples.views[picks]), scenes, is_same_place.float()
            )
        is_photo = torch.from_numpy(records["is_photo"].copy())
        return {
            "loss": losses.mean(),
            "panoramas": losses[~is_photo].mean(),
            "photos": losses[is_photo].mean(),
        }

    fit(network, next_losses, steps, checkpoint, rate)
