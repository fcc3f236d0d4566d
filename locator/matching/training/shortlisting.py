"""Training the shortlister: each view must pick its scene and heading out of a batch."""

import math
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from locator.matching.networks import Shortlister
from locator.matching.results import HIT_RADIUS_M
from locator.matching.scan import DESCRIPTOR_BYTES, HARMONICS
from locator.matching.training.examples import GROUP, Examples, kept_layers
from locator.matching.training.fitting import fit
from locator.matching.training.hardware import DEVICE, precision, upload

_HEADINGS = 24


def turned(series: Tensor, headings_rad: Tensor) -> Tensor:
    """[view, heading, value]: the views' series, to be multiplied with `flattened` scenes."""
    angles = (headings_rad[..., None] * torch.arange(1, HARMONICS + 1, device=DEVICE))[..., None]
    constant, cosines, sines = series[:, None].split([1, HARMONICS, HARMONICS], 2)
    parts = [
        constant.expand(-1, headings_rad.shape[-1], -1, -1),
        cosines * angles.cos() - sines * angles.sin(),
        sines * angles.cos() + cosines * angles.sin(),
    ]
    return flattened(torch.cat(parts, 2))


def flattened(series: Tensor) -> Tensor:
    """Padded to a length that a GPU multiplies quickly."""
    return functional.pad(series.flatten(-2), (0, -DESCRIPTOR_BYTES % 8))


def ring_rad(count: int) -> Tensor:
    return torch.arange(count, device=DEVICE) * (2 * torch.pi / count)


def train_shortlister(
    examples: Examples, batch: int, minutes: float, checkpoint: Path
) -> Shortlister:
    network = Shortlister()

    @torch.compile(disable=DEVICE == "cpu")
    def losses_of(views: Tensor, scenes: Tensor, truth: Tensor) -> dict[str, Tensor]:
        world, x_m, y_m, heading_rad, is_photo = truth.T
        series, usual = network.embed_view(views.float())
        queries = turned(series, heading_rad[:, None] + ring_rad(_HEADINGS))
        keys = flattened(network.embed_map(scenes.float()))
        is_near = torch.hypot(x_m - x_m[:, None], y_m - y_m[:, None]) < HIT_RADIUS_M
        is_same_place = is_near & (world == world[:, None])
        right = (queries[:, 0] * keys).sum(-1)
        scores = (queries @ keys.T).float() - 1e4 * is_same_place[:, None]
        wrong = scores.logsumexp(2).logsumexp(1)
        losses = functional.softplus(wrong + 2 - right)  # a city has far more rivals than a batch
        # It pulls both ways: left free, a view's scores drift up together and lose their precision.
        level = functional.smooth_l1_loss(usual, wrong - math.log(len(keys) * _HEADINGS))
        return {
            "loss": losses.mean() + 0.2 * level + 1e-3 * usual.square().mean(),
            "panoramas": (losses * (1 - is_photo)).sum() / (1 - is_photo).sum(),
            "photos": (losses * is_photo).sum() / is_photo.sum(),
            "level": level,
        }

    def next_losses() -> dict[str, Tensor]:
        renew(batch)
        groups = examples.rng.choice(len(examples) // GROUP, batch // GROUP, replace=False)
        picks = (groups[:, None] * GROUP + np.arange(GROUP)).ravel()
        records, slots = examples.records[picks], upload(picks)
        columns = [records["world"], records["scene_xy_m"], records["pose"][:, 2]]
        truth = upload(np.column_stack([*columns, records["is_photo"]]), torch.float)
        scenes = examples.scenes[slots] * kept_layers(len(picks))
        with precision():
            return losses_of(examples.views[slots], scenes, truth)

    with examples.renewing() as renew:
        renew(batch)
        fit(network, next_losses, minutes, checkpoint)
    return network
