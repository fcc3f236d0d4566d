"""Simulating training views: where their cameras stand, and what they see."""

import numpy as np
from numpy.random import normal, uniform
from numpy.typing import NDArray

from locator.compiled import compiled
from locator.evaluation.clutter import chance, roadside
from locator.evaluation.simulation import CAMERA_HEIGHTS_M
from locator.evaluation.streetscape import TRAINING_HARSHNESS, invent_view
from locator.matching.rays import cast, fan
from locator.matching.scenes import KIND_LOG_PRIOR, scene_kinds
from locator.matching.training.lens import frame_panorama, frame_photo
from locator.matching.view_features import FEATURES, RAYS, SECTORS, describe_view
from locator.matching.world import GROUND_MASK, Ground, World, ground_at
from locator.vision.observation import Label

RECORD = np.dtype(
    [
        ("world", "i4"),
        ("scene", "i4"),
        ("is_photo", "?"),
        ("scene_xy_m", "f8", 2),
        ("pose", "f8", 3),  # x, y and grid heading in radians
        ("errors", "f8", 3),  # as lens.py has them
        ("camera_height_m", "f8"),
    ]
)
_IS_ABOVE_GROUND = np.array([not Label.ROAD <= label <= Label.RAIL for label in Label])


def popularity(world: World, xy_m: NDArray) -> NDArray:
    """How often to draw each scene."""
    return np.exp(KIND_LOG_PRIOR[scene_kinds(world, xy_m)]) * _has_landmarks(world, xy_m)


@compiled
def _has_landmarks(world: World, xy_m: NDArray) -> NDArray:
    """Open country teaches little, so it is drawn less often."""
    weights, directions = np.empty(len(xy_m)), fan(0.3, np.pi / 4, 8)
    for scene in range(len(xy_m)):
        distance_m = cast(world, float(xy_m[scene, 0]), float(xy_m[scene, 1]), directions, 1)[0]
        weights[scene] = 1.0 if distance_m.min() < 70 else 0.5
    return weights


@compiled
def simulate(world: World, records: NDArray, seed: int) -> NDArray[np.float32]:
    """The features of a view near each record's scene. Fills in the record's pose and camera."""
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
            0, 3.0 if chance(0.35 if is_photo else 0.15) else 1.2 if is_photo else 1.0, 2
        )
        errors[2] = normal(0, 0.15 if chance(0.6) else 0.05) * is_photo
        record["camera_height_m"] = uniform(*CAMERA_HEIGHTS_M)
        view = invent_view(
            world,
            pose.copy(),
            record["camera_height_m"],
            2 * RAYS if is_photo else RAYS,
            _draw_harshnesses(),
            np.random.randint(2**31),
        )
        framed = frame_photo(view, errors) if is_photo else frame_panorama(view, errors)
        if chance(0.03):  # as from a detector that has no class for the ground
            for column in framed:
                for row, label in enumerate(column):
                    column[row] = label * _IS_ABOVE_GROUND[label]
        features[number] = describe_view(framed)
    return features


@compiled
def _draw_harshnesses() -> NDArray:
    """Often apart, so that a view which looks clean does not promise an exact map."""
    low, high = TRAINING_HARSHNESS
    harshnesses = np.empty(3)
    for part in range(3):
        harshnesses[part] = low + (high - low) * np.random.random() ** 0.7
    if chance(0.4):
        harshnesses[:] = harshnesses[0]
    return harshnesses
