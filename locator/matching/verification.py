"""The second stage of a search: moving each pose to where it fits best, and scoring it there."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from locator.compiled import compiled
from locator.matching.map_features import describe_poses
from locator.matching.networks import (
    FORWARD,
    OUTPUT_UNITS,
    PITCH,
    RIGHT,
    ROLL,
    SCORE,
    TURN,
    ZOOM,
    load_verifier,
    visible_sectors,
)
from locator.matching.view_features import RAYS, RAYS_PER_SECTOR, SECTORS
from locator.matching.world import GROUND_MASK, Ground, World, ground_at
from locator.precision import fast_precision
from locator.threads import map_on_cores
from locator.vision.camera import Camera

_BATCH = 64
_FRONT_SECTORS = 12  # all that most photos cover


@dataclass(frozen=True)
class Poses:
    xy_m: NDArray[np.float64]
    headings_rad: NDArray[np.float64]  # [pose, view], from grid north
    shortlist_scores: NDArray[np.float64]
    lens: NDArray[np.int64]
    new_shares: NDArray[np.float64]  # of all that the views show, what is not shown twice
    verdicts: NDArray[np.float64]  # [pose, view, output of the verifier]

    def __getitem__(self, rows: NDArray) -> "Poses":
        return Poses(*(getattr(self, field.name)[rows] for field in fields(self)))

    def __setitem__(self, rows: NDArray, poses: "Poses") -> None:
        for field in fields(self):
            getattr(self, field.name)[rows] = getattr(poses, field.name)

    @property
    def fit_scores(self) -> NDArray[np.float64]:
        return self.verdicts[..., SCORE].sum(axis=1)


def run_verifier(
    network: Callable[..., Tensor], view: Tensor, scene: Tensor, is_narrow: bool
) -> Tensor:
    """For narrow views, it leaves out the sectors behind the camera."""
    sectors = torch.arange(SECTORS, device=view.device)
    if is_narrow:
        sectors = sectors.roll(_FRONT_SECTORS // 2)[:_FRONT_SECTORS]
        view, scene = view[:, sectors], scene[:, sectors]
    return network(view, scene, (sectors * RAYS_PER_SECTOR + 1.5) * (2 * torch.pi / RAYS))


def judge(
    world: World, features: NDArray, lens: NDArray, xy_m: NDArray, headings_rad: NDArray
) -> NDArray:
    """[pose, view, output], from features as [lens, view, sector, feature]."""
    network = load_verifier()
    behind = torch.from_numpy(features)[:, :, _FRONT_SECTORS // 2 : -_FRONT_SECTORS // 2]
    is_narrow = (visible_sectors(behind).amax((0, 2, 3)) == 0).tolist()

    def judge_batch(start: int) -> NDArray:
        part, verdicts = slice(start, start + _BATCH), []
        for view, heading_rad in enumerate(headings_rad[part].T):
            scene = describe_poses(world, np.column_stack([xy_m[part], heading_rad]))
            seen = torch.from_numpy(features[lens[part], view])
            with torch.inference_mode(), fast_precision():
                verdicts.append(
                    run_verifier(network, seen, torch.from_numpy(scene), is_narrow[view])
                )
        return np.stack(verdicts, axis=1)

    return (
        np.concatenate(list(map_on_cores(judge_batch, range(0, len(xy_m), _BATCH)))) * OUTPUT_UNITS
    )


def corrected(
    world: World, xy_m: NDArray, headings_rad: NDArray, verdicts: NDArray
) -> tuple[NDArray, NDArray]:
    """The positions and headings that the verdicts point to."""
    sine, cosine = np.sin(headings_rad), np.cos(headings_rad)
    right_m, forward_m = verdicts[..., RIGHT], verdicts[..., FORWARD]
    steps_m = np.stack(
        [forward_m * sine + right_m * cosine, forward_m * cosine - right_m * sine], -1
    )
    moved_m = xy_m + steps_m.mean(axis=1)
    moved_m = np.where(_is_indoors(world, moved_m)[:, None], xy_m, moved_m)
    return moved_m, headings_rad + np.radians(verdicts[..., TURN])


@compiled
def _is_indoors(world: World, xy_m: NDArray) -> NDArray[np.bool_]:
    indoors = np.empty(len(xy_m), np.bool_)
    for pose in range(len(xy_m)):
        indoors[pose] = (
            ground_at(world, xy_m[pose, 0], xy_m[pose, 1]) & GROUND_MASK == Ground.BUILDING
        )
    return indoors


def corrected_camera(camera: Camera, verdict: NDArray) -> Camera:
    """A field of view that the user gave stays as it is."""
    if camera.focal_spread > 0:
        camera = camera.zoomed(float(verdict[ZOOM]))
    return replace(
        camera,
        pitch_deg=camera.pitch_deg + float(verdict[PITCH]),
        roll_deg=camera.roll_deg + float(verdict[ROLL]),
    )
