"""A store of simulated views with their scenes, which new ones keep replacing."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from locator.matching import map_features as mapped
from locator.matching.map_features import describe_poses
from locator.matching.scenes import has_ways, place_scenes
from locator.matching.training.hardware import DEVICE, WORKERS, upload
from locator.matching.training.views import RECORD, popularity, simulate
from locator.matching.view_features import FEATURES, GROUND_KINDS, GROUND_START, PER_RAY, SECTORS
from locator.matching.world import World, load_world

GROUP = 16  # consecutive examples are from one neighbourhood, which makes them hard to tell apart
CHUNK = 16 * GROUP
PHOTO_SHARE = 0.5


class Examples:
    def __init__(self, folder: Path, capacity: int, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.worlds = [load_world(path) for path in sorted(folder.iterdir())]
        with ThreadPoolExecutor(WORKERS) as pool:
            self._places = [_scenes_by_popularity(world, pool) for world in self.worlds]
        capacity = max(capacity // CHUNK, 1) * CHUNK
        self.records = np.zeros(capacity, RECORD)
        self.views = torch.empty(capacity, SECTORS, FEATURES, dtype=torch.half, device=DEVICE)
        self.scenes = torch.empty_like(self.views)  # facing north, as in an index
        self.made = 0

    def __len__(self) -> int:
        return min(self.made, len(self.records))

    @contextmanager
    def renewing(self) -> Iterator[Callable[[int], None]]:
        """Gives a function that stores the finished examples, and waits if too few are stored."""
        pool = ThreadPoolExecutor(WORKERS)
        pending: deque[Future] = deque()

        def renew(least: int) -> None:
            while len(self) < min(least, len(self.records)) or not pending or pending[0].done():
                while len(pending) < 40 * WORKERS:
                    pending.append(pool.submit(self._make, self.rng.spawn(1)[0]))
                slots = slice(start := self.made % len(self.records), start + CHUNK)
                made = pending.popleft().result()
                self.records[slots], self.views[slots], self.scenes[slots] = made
                self.made += CHUNK

        try:
            yield renew
        finally:
            pool.shutdown(cancel_futures=True)

    def _make(self, rng: np.random.Generator) -> tuple[NDArray, Tensor, Tensor]:
        shares = np.array([cumulative[-1] for _, cumulative in self._places]) ** 0.8
        number = rng.choice(len(shares), p=shares / shares.sum())
        world, (xy_m, cumulative) = self.worlds[number], self._places[number]
        # Scenes are in order of tile, so those with close numbers are close.
        starts = rng.uniform(0, cumulative[-1], CHUNK // GROUP).repeat(GROUP)
        draws = (starts + rng.uniform(0, 600, CHUNK)) % cumulative[-1]
        records = np.zeros(CHUNK, RECORD)
        records["world"], records["scene"] = number, np.searchsorted(cumulative, draws)
        records["is_photo"] = rng.random(CHUNK) < PHOTO_SHARE
        records["scene_xy_m"] = xy_m[records["scene"]]
        views = simulate(world, records, int(rng.integers(2**31)))
        scenes = describe_poses(world, np.column_stack([records["scene_xy_m"], np.zeros(CHUNK)]))
        return records, upload(views, torch.half), upload(scenes, torch.half)


def _scenes_by_popularity(world: World, pool: ThreadPoolExecutor) -> tuple[NDArray, NDArray]:
    rows, columns = np.nonzero(world.ground_tile)
    place = partial(place_scenes, world, follow_ways=has_ways(world))
    tiles = list(pool.map(place, rows, columns))
    weights = np.concatenate(list(pool.map(partial(popularity, world), tiles)))
    return np.concatenate(tiles), weights.cumsum()


def kept_layers(count: int) -> Tensor:
    """[example, 1, feature] masks that take whole classes off the map, as many maps lack them."""
    features, shares = _layers()
    is_dropped = torch.rand(count, 1, len(shares), 1, device=DEVICE) < shares[:, None]
    return ~(is_dropped & features).any(2)


@cache
def _layers() -> tuple[Tensor, Tensor]:
    features = np.zeros((5, FEATURES), bool)
    per_ray = features[:, :GROUND_START].reshape(len(features), -1, PER_RAY)
    per_ring = features[:, GROUND_START:].reshape(len(features), -1, GROUND_KINDS)
    per_ray[0][:, [mapped.CROWN, mapped.HIDDEN_CROWN, mapped.TRUNK]] = True
    per_ray[1][:, [mapped.HAS_HEIGHT, mapped.KNOWN_ROOF]] = True
    per_ray[2][:, [mapped.POLE, mapped.SIGN]] = True
    per_ring[3][:, 1:] = True  # all but roads
    per_ring[4] = True
    return upload(features), upload(np.array([0.1, 0.1, 0.1, 0.06, 0.02], np.float32))
