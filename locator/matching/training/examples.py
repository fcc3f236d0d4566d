"""Simulated views with their true poses, made once and kept in a folder."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.lib.format import open_memmap
from numpy.random import normal, uniform
from numpy.typing import NDArray
from torch import Tensor
from tqdm import trange

from gisdata.readers import read_city_map
from locator.compiled import compiled
from locator.evaluation.clutter import chance, roadside
from locator.evaluation.simulation import CAMERA_HEIGHTS_M
from locator.evaluation.streetscape import TRAINING_HARSHNESS, invent_view
from locator.matching import map_features as mapped
from locator.matching.map_features import describe_poses
from locator.matching.rays import cast, fan
from locator.matching.scenes import KIND_LOG_PRIOR, place_scenes, scene_kinds
from locator.matching.training.lens import frame_panorama, frame_photo
from locator.matching.view_features import (
    FEATURES,
    GROUND_KINDS,
    GROUND_START,
    PER_RAY,
    RAYS,
    SECTORS,
    describe_view,
)
from locator.matching.world import GROUND_MASK, Ground, World, ground_at, load_world, save_world
from locator.matching.world_building import build_world

GROUP = 16  # consecutive examples are from one neighbourhood, which makes them hard to tell apart
PHOTO_SHARE = 0.4
RECORD = np.dtype(
    [
        ("world", "i4"),
        ("is_photo", "?"),
        ("scene_xy_m", "f8", 2),
        ("pose", "f8", 3),  # x, y and grid heading in radians
        ("errors", "f8", 3),  # as lens.py has them
        ("camera_height_m", "f8"),
    ]
)


@dataclass(frozen=True)
class Examples:
    worlds: list[World]
    records: NDArray
    views: NDArray[np.float16]
    scenes: NDArray[np.float16]  # the map from the scene's position, at the true heading

    @classmethod
    def open(cls, folder: Path) -> "Examples":
        return cls(
            [load_world(path) for path in sorted((folder / "worlds").iterdir())],
            np.load(folder / "records.npy"),
            np.load(folder / "views.npy"),
            np.load(folder / "scenes.npy"),
        )

    def describe(self, world_numbers: NDArray, poses: NDArray) -> NDArray[np.float32]:
        features = np.empty((len(poses), SECTORS, FEATURES), np.float32)
        for number in np.unique(world_numbers):
            here = world_numbers == number
            features[here] = describe_poses(self.worlds[number], poses[here])
        return features


def prepare_worlds(map_paths: list[Path], folder: Path) -> None:
    for number, path in enumerate(map_paths):
        target = folder / "worlds" / f"{number:02}"
        if not (target / "scene_xy_m.npy").exists():
            target.mkdir(parents=True, exist_ok=True)
            world = build_world(read_city_map([path]))
            save_world(world, target)
            tiles = np.ndindex(world.ground_tile.shape)
            xy_m = [place_scenes(world, row, column, True) for row, column in tiles]
            np.save(target / "scene_xy_m.npy", np.concatenate(xy_m))


def write_examples(folder: Path, count: int, seed: int) -> None:
    rng = np.random.default_rng(seed)
    paths = sorted((folder / "worlds").iterdir())
    worlds = [load_world(path) for path in paths]
    scene_xy_m = [np.load(path / "scene_xy_m.npy") for path in paths]
    weights = [_popularity(*pair) for pair in zip(worlds, scene_xy_m, strict=True)]
    cumulative = [np.cumsum(weight, dtype=float) for weight in weights]
    shares = np.array([total[-1] for total in cumulative]) ** 0.7
    count -= count % GROUP
    records = np.zeros(count, RECORD)
    shape = (count, SECTORS, FEATURES)
    views = open_memmap(folder / "views.npy", "w+", np.float16, shape)
    scenes = open_memmap(folder / "scenes.npy", "w+", np.float16, shape)
    for start in trange(0, count, GROUP, mininterval=20):
        number = rng.choice(len(worlds), p=shares / shares.sum())
        total = cumulative[number]
        # Scenes are in order of tile, so those with close numbers are close.
        draws = (rng.uniform(0, total[-1]) + rng.uniform(0, 600, GROUP)) % total[-1]
        group = records[start : start + GROUP]
        group["world"], group["is_photo"] = number, rng.random(GROUP) < PHOTO_SHARE
        group["scene_xy_m"] = scene_xy_m[number][np.searchsorted(total, draws)]
        seen = _simulate(worlds[number], group, int(rng.integers(2**31)))
        poses = np.column_stack([group["scene_xy_m"], group["pose"][:, 2]])
        views[start : start + GROUP] = torch.from_numpy(seen).half()
        scenes[start : start + GROUP] = torch.from_numpy(
            describe_poses(worlds[number], poses)
        ).half()
    np.save(folder / "records.npy", records)


def _popularity(world: World, xy_m: NDArray) -> NDArray:
    return np.exp(KIND_LOG_PRIOR[scene_kinds(world, xy_m)]) * _has_landmarks(world, xy_m)


@compiled
def _has_landmarks(world: World, xy_m: NDArray) -> NDArray:
    """Open country teaches little, so it is drawn less often."""
    weights, directions = np.empty(len(xy_m)), fan(0.3, np.pi / 4, 8)
    for scene in range(len(xy_m)):
        distance_m = cast(world, float(xy_m[scene, 0]), float(xy_m[scene, 1]), directions, 1)[0]
        weights[scene] = 1.0 if distance_m.min() < 70 else 0.3
    return weights


@compiled
def _simulate(world: World, records: NDArray, seed: int) -> NDArray[np.float32]:
    np.random.seed(seed)
    features = np.empty((len(records), SECTORS, FEATURES), np.float32)
    for number, record in enumerate(records):
        pose, errors, is_photo = record["pose"], record["errors"], record["is_photo"]
        pose[:2] = record["scene_xy_m"]
        for _ in range(5):
            x_m, y_m = record["scene_xy_m"] + normal(0, 1.7 if chance(0.8) else 3.2, 2)
            ground = ground_at(world, x_m, y_m) & GROUND_MASK
            if ground != Ground.BUILDING and ground != Ground.WATER:
                pose[0], pose[1] = x_m, y_m
                break
        pose[2] = uniform(0, 2 * np.pi)
        if is_photo and chance(0.4):
            ahead_rad = roadside(world, pose[0], pose[1]).bearing_rad + np.pi * chance(0.5)
            pose[2] = ahead_rad + normal(0, 0.15)
        errors[:2] = normal(
            0, 3.0 if chance(0.35 if is_photo else 0.15) else 1.0 if is_photo else 0.8, 2
        )
        errors[2] = normal(0, 0.15 if chance(0.5) else 0.05) * is_photo
        record["camera_height_m"] = uniform(*CAMERA_HEIGHTS_M)
        view = invent_view(
            world,
            pose.copy(),
            record["camera_height_m"],
            2 * RAYS if is_photo else RAYS,
            uniform(*TRAINING_HARSHNESS),
            np.random.randint(2**31),
        )
        framed = frame_photo(view, errors) if is_photo else frame_panorama(view, errors)
        features[number] = describe_view(framed)
    return features


def kept_layers(count: int, rng: np.random.Generator) -> Tensor:
    """[example, 1, feature] masks that take whole classes off the map, as many maps lack them."""
    kept = np.ones((count, FEATURES), np.float32)
    per_ray = kept[:, :GROUND_START].reshape(count, -1, PER_RAY)
    per_ring = kept[:, GROUND_START:].reshape(count, -1, GROUND_KINDS)
    for part, features, share in [
        (per_ray, [mapped.CROWN, mapped.HIDDEN_CROWN, mapped.TRUNK], 0.1),
        (per_ray, [mapped.HAS_HEIGHT, mapped.KNOWN_ROOF], 0.1),
        (per_ring, [*range(1, GROUND_KINDS)], 0.06),  # all but roads
        (per_ring, [*range(GROUND_KINDS)], 0.02),
    ]:
        part[:, :, features] *= rng.random((count, 1, 1)) >= share
    return torch.from_numpy(kept[:, None])
