"""Training the verifier: a view's true pose against the shortlister's mistakes."""

from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from locator.evaluation.clutter import roadside
from locator.matching.networks import OUTPUT_UNITS, SCORE, Verifier
from locator.matching.results import HIT_RADIUS_M
from locator.matching.training.examples import Examples, kept_layers
from locator.matching.training.fitting import fit
from locator.matching.training.rivals import RIVALS
from locator.matching.verification import corrected, run_verifier
from locator.matching.view_features import USUAL_CAMERA_HEIGHT_M
from locator.precision import fast_precision

_BATCH = 48
_RIVALS_PER_STEP = 4


def train_verifier(
    examples: Examples, rivals: NDArray, steps: int, checkpoint: Path, rate: float
) -> None:
    """Rivals move as the verifier says, as in a search, so they get harder over time."""
    torch.manual_seed(0)
    rng = np.random.default_rng(steps)
    network = Verifier()
    fast_network = torch.compile(network, dynamic=False)
    kinds = [np.flatnonzero(examples.records["is_photo"] == is_photo) for is_photo in (False, True)]

    def losses_of(members: NDArray) -> tuple[Tensor, Tensor, Tensor]:
        picks = members[rng.integers(len(members), size=_BATCH)]
        records = examples.records[picks]
        slots = (picks[:, None], rng.permutation(RIVALS)[:_RIVALS_PER_STEP])
        near = _near(records, rng)
        poses = np.concatenate(
            [near[:, None], _near_miss(examples, records, rng)[:, None], rivals[slots]], 1
        )
        each = poses.shape[1]
        scenes = examples.describe(records["world"].repeat(each), poses.reshape(-1, 3))
        kept = kept_layers(_BATCH, rng).repeat_interleave(each, 0)
        views = torch.from_numpy(examples.views[picks]).float().repeat_interleave(each, 0)
        with fast_precision():
            outputs = run_verifier(fast_network, views, torch.from_numpy(scenes).mul_(kept))
        outputs = outputs.unflatten(0, (_BATCH, each))
        verdicts = outputs[:, 2:].detach().numpy() * OUTPUT_UNITS
        rivals[slots] = _moved(examples, records["world"], poses[:, 2:], verdicts)

        scores = outputs[..., SCORE]
        ranking = -scores.log_softmax(1)[:, 0].mean()
        # This part makes a score mean the same in every search.
        level = (
            functional.softplus(-scores[:, 0]) + functional.softplus(scores[:, 1:]).sum(1)
        ).mean()
        errors = outputs[:, 0, 1:] - torch.from_numpy(_corrections(records, near))
        return ranking, level, (errors**2 + 0.04).sqrt().mean()

    def next_losses() -> dict[str, Tensor]:
        (ranking, level, pose), (photo_ranking, photo_level, photo_pose) = map(losses_of, kinds)
        loss = ranking + photo_ranking + 0.4 * (level + photo_level) + 3 * (pose + photo_pose)
        return {
            "loss": loss,
            "panoramas": ranking,
            "photos": photo_ranking,
            "panorama_pose": pose,
            "photo_pose": photo_pose,
        }

    fit(network, next_losses, steps, checkpoint, rate)


def _near(records: NDArray, rng: np.random.Generator) -> NDArray:
    """The true pose as a search meets it: at its scene, or partly refined."""
    scene_m = records["scene_xy_m"] - records["pose"][:, :2]
    left = np.where(rng.random((len(records), 1)) < 0.45, 1.0, 0.3)
    spread_deg = np.where(records["is_photo"], 4.0, 2.5)[:, None]
    offsets = np.hstack(
        [scene_m + rng.normal(0, 0.8, scene_m.shape), np.radians(rng.normal(0, spread_deg))]
    )
    return records["pose"] + left * offsets


def _near_miss(examples: Examples, records: NDArray, rng: np.random.Generator) -> NDArray:
    """Just too far along the same street."""
    along_rad = np.array(
        [roadside(examples.worlds[r["world"]], *r["pose"][:2]).bearing_rad for r in records]
    )
    away_m = HIT_RADIUS_M * rng.uniform(1, 3, len(records)) * rng.choice([-1, 1], len(records))
    turn_rad = np.radians(rng.normal(0, 1, len(records)))
    steps = np.column_stack([away_m * np.sin(along_rad), away_m * np.cos(along_rad), turn_rad])
    return records["pose"] + steps


def _corrections(records: NDArray, poses: NDArray) -> NDArray:
    east_m, north_m, turn_rad = (records["pose"] - poses).T
    sine, cosine = np.sin(poses[:, 2]), np.cos(poses[:, 2])
    columns = [
        east_m * cosine - north_m * sine,
        east_m * sine + north_m * cosine,
        np.degrees(turn_rad),
        *records["errors"].T,
        np.log(records["camera_height_m"] / USUAL_CAMERA_HEIGHT_M),
    ]
    return (np.column_stack(columns) / OUTPUT_UNITS[1:]).astype(np.float32)


def _moved(examples: Examples, worlds: NDArray, poses: NDArray, verdicts: NDArray) -> NDArray:
    moved = np.empty_like(poses)
    for number in np.unique(worlds):
        here = worlds == number
        flat, steps = poses[here].reshape(-1, 3), verdicts[here].reshape(-1, 1, len(OUTPUT_UNITS))
        pose = corrected(examples.worlds[number], flat[:, :2], flat[:, 2:], steps)
        moved[here] = np.hstack(pose).reshape(-1, *poses.shape[1:])
    return moved
