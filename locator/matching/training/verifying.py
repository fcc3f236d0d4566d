"""Training the verifier: a view's true pose against the shortlister's mistakes.

As in a search, each line-up is judged several times, and its poses move as the verifier says.
No round is judged twice, even if the GPU must wait: the network would learn its answers by heart.
"""

from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from locator.matching.map_features import describe_poses
from locator.matching.networks import OUTPUT_UNITS, SCORE, Verifier
from locator.matching.results import HIT_RADIUS_M
from locator.matching.training.examples import Examples, kept_layers
from locator.matching.training.fitting import fit
from locator.matching.training.hardware import DEVICE, WORKERS, precision, upload
from locator.matching.training.rivals import Lineup, Rivals
from locator.matching.verification import corrected, run_verifier
from locator.matching.view_features import USUAL_CAMERA_HEIGHT_M

_ROUNDS = 3


class Round(NamedTuple):
    lineup: Lineup
    number: int
    slots: Tensor
    scenes: Tensor  # [view, entry, sector, feature]
    is_rival: Tensor  # false too for one that has moved onto the truth
    corrections: Tensor  # what the first entry's verdict should be


def train_verifier(rivals: Rivals, batch: int, minutes: float, checkpoint: Path) -> Verifier:
    examples, network = rivals.examples, Verifier()
    pending: dict[bool, deque[Future[Round]]] = {False: deque(), True: deque()}
    pool = ThreadPoolExecutor(WORKERS)

    @torch.compile(dynamic=False, disable=DEVICE == "cpu")
    def judge(views: Tensor, scenes: Tensor, kept: Tensor, is_photo: bool) -> Tensor:
        pair = views[:, None].expand_as(scenes), scenes * kept[:, None]
        view, scene = (side.flatten(0, 1).float() for side in pair)
        return run_verifier(network, view, scene, is_photo).unflatten(0, scenes.shape[:2])

    def losses_of(is_photo: bool) -> Tensor:
        queue = pending[is_photo]
        while len(queue) < WORKERS:
            queue.append(pool.submit(_set_up, examples, rivals.line_up(batch, is_photo)))
        now = queue.popleft().result()
        with precision():
            outputs = judge(examples.views[now.slots], now.scenes, kept_layers(batch), is_photo)
        if now.number < _ROUNDS:
            queue.append(pool.submit(_move_on, examples, now, outputs.detach()))
        return _losses(outputs, now)

    def next_losses() -> dict[str, Tensor]:
        panoramas, photos = losses_of(False), losses_of(True)
        ranking, level, pose = panoramas + photos
        return {
            "loss": ranking + 0.5 * level + 2 * pose,
            "panoramas": panoramas[0],
            "photos": photos[0],
            "level": level,
            "panorama_pose": panoramas[2],
            "photo_pose": photos[2],
        }

    try:
        fit(network, next_losses, minutes, checkpoint)
    finally:
        pool.shutdown(cancel_futures=True)
    return network


def _losses(outputs: Tensor, now: Round) -> Tensor:
    logits = outputs[..., SCORE] + now.lineup.log_odds
    right, wrong = logits[:, 0], logits[:, 1:].masked_fill(~now.is_rival, -1e4)
    ranking = functional.softplus(wrong.logsumexp(1) - right)
    # This part makes a score mean the same in every search.
    level = functional.softplus(-right) + functional.softplus(wrong).sum(1)
    errors = outputs[:, 0, 1:] - now.corrections
    return torch.stack([ranking.mean(), level.mean(), (errors**2 + 0.04).sqrt().mean()])


def _set_up(examples: Examples, lineup: Lineup, number: int = 1) -> Round:
    records, poses = examples.records[lineup.picks], lineup.poses.cpu().double().numpy()
    scenes = describe_poses(examples.worlds[records["world"][0]], poses.reshape(-1, 3))
    off_m = np.linalg.norm(poses[:, 1:, :2] - records["pose"][:, None, :2], axis=-1)
    return Round(
        lineup,
        number,
        upload(lineup.picks),
        upload(scenes, torch.half).unflatten(0, poses.shape[:2]),
        upload(off_m > HIT_RADIUS_M),
        upload(_corrections(records, poses[:, 0]), torch.float),
    )


def _move_on(examples: Examples, last: Round, outputs: Tensor) -> Round:
    world = examples.worlds[examples.records["world"][last.lineup.picks[0]]]
    poses = last.lineup.poses.cpu().double().numpy().reshape(-1, 3)
    verdicts = outputs.cpu().numpy().reshape(len(poses), 1, -1) * OUTPUT_UNITS
    moved = torch.from_numpy(np.hstack(corrected(world, poses[:, :2], poses[:, 2:], verdicts)))
    lineup = last.lineup._replace(poses=moved.view(last.lineup.poses.shape))
    return _set_up(examples, lineup, last.number + 1)


def _corrections(records: NDArray, poses: NDArray) -> NDArray:
    east_m, north_m, turn_rad = (records["pose"] - poses).T
    sine, cosine = np.sin(poses[:, 2]), np.cos(poses[:, 2])
    columns = [
        east_m * cosine - north_m * sine,
        east_m * sine + north_m * cosine,
        (np.degrees(turn_rad) + 180) % 360 - 180,
        *records["errors"].T,
        np.log(records["camera_height_m"] / USUAL_CAMERA_HEIGHT_M),
    ]
    return np.column_stack(columns) / OUTPUT_UNITS[1:]
