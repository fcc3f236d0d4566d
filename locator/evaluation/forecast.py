"""Simulated queries, with the noise that benchmarks/forecast_noise.py measured on real ones."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from locator.evaluation.simulation import simulate_observation
from locator.matching.index import CityIndex
from locator.matching.stamps import VERIFIER_PATH, index_stamp, weights_version
from locator.vision.camera import FULL_PANORAMA
from locator.vision.observation import Observation

CALIBRATION_PATH = Path(__file__).with_name("forecast_noise.json")


def load_calibration() -> dict[str, Any]:
    """The `harshness`, the errors that set it, and real beside simulated accuracy."""
    return json.loads(CALIBRATION_PATH.read_text())


def matching_version() -> str:
    return f"{index_stamp()}-{weights_version(VERIFIER_PATH)}"


def grid_pose(index: CityIndex, lonlat: ArrayLike, heading_deg: float) -> tuple[np.ndarray, float]:
    xy_m = index.frame.to_xy_m(lonlat)
    return xy_m, heading_deg - float(index.frame.grid_north_deg(xy_m))


def simulate_panorama(
    index: CityIndex, lonlat: ArrayLike, heading_deg: float, harshness: float, seed: int
) -> Observation:
    pose, rng = grid_pose(index, lonlat, heading_deg), np.random.default_rng(seed)
    return simulate_observation(index.world, *pose, FULL_PANORAMA, rng, harshness)
