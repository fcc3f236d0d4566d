"""Simulated observations: an invented street, seen by a camera that is not quite as stated."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from locator.evaluation.streetscape import invent_view
from locator.matching.world import World
from locator.vision.camera import Camera
from locator.vision.level_view import from_level_view
from locator.vision.observation import Observation
from locator.vision.sightings import observe_labels

CAMERA_HEIGHTS_M = (1.2, 2.9)
TILT_SPREAD_DEG = 1.0
USUAL_HARSHNESS = 0.7


def simulate_observation(
    world: World,
    xy_m: ArrayLike,
    grid_heading_deg: float,
    camera: Camera,
    rng: np.random.Generator,
    harshness: ArrayLike = USUAL_HARSHNESS,
) -> Observation:
    """`harshness` is one number, or one each for the map's errors, clutter and misreading."""
    harshnesses = np.full(3, harshness, float)
    pose = np.append(np.asarray(xy_m, float), np.radians(grid_heading_deg))
    view = invent_view(
        world, pose, rng.uniform(*CAMERA_HEIGHTS_M), 512, harshnesses, int(rng.integers(2**31))
    )
    pitch_deg, roll_deg = rng.normal(0, TILT_SPREAD_DEG * harshnesses[-1], 2)
    actual = replace(
        camera.zoomed(rng.normal(0, camera.focal_spread)),
        pitch_deg=camera.pitch_deg + pitch_deg,
        roll_deg=camera.roll_deg + roll_deg,
    )
    return observe_labels(
        from_level_view(view, actual, 784 if camera.is_full_circle else 336), camera
    )
