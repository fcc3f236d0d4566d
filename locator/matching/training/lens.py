"""Cutting a camera's frame from a simulated view, with the errors of an estimated camera."""

import numpy as np
from numpy.random import normal, uniform
from numpy.typing import NDArray

from locator.compiled import compiled
from locator.evaluation.clutter import chance
from locator.matching.render import row_at
from locator.matching.view_features import RAYS
from locator.vision.level_view import LOWEST_DEG, ROW_DEG, ROWS

_ROW_SLOPE = np.tan(np.radians(LOWEST_DEG + (np.arange(ROWS) + 0.5) * ROW_DEG))
_ASPECTS = np.array([0.75, 1.0, 1.0, 1.33, 1.33, 1.5, 1.78])


@compiled
def frame_photo(view: NDArray[np.uint8], errors: NDArray) -> NDArray[np.uint8]:
    """`errors` are what the estimate lacks: degrees of pitch and roll, and log focal length."""
    half_rad = np.radians(90.0 if chance(0.3) else uniform(45, 110)) / 2
    half_high_rad = np.arctan(np.tan(half_rad) / _ASPECTS[np.random.randint(len(_ASPECTS))])
    pitch_rad = 0.0 if chance(0.4) else normal(0.03, 0.1)
    shrink = np.exp(-errors[2])
    framed = np.zeros((RAYS, ROWS), np.uint8)
    reach = int(half_rad / (2 * np.pi) * RAYS)
    for ray in range(-reach, reach + 1):
        bearing_rad = ray * 2 * np.pi / RAYS
        true_rad = np.arctan(np.tan(bearing_rad) * shrink)
        source = view[round(true_rad / (2 * np.pi) * len(view))]
        low = row_at(np.tan(pitch_rad - half_high_rad) * np.cos(bearing_rad), 1.0, ROWS)
        high = row_at(np.tan(min(pitch_rad + half_high_rad, 1.5)) * np.cos(bearing_rad), 1.0, ROWS)
        lift = _lift_rows(errors, bearing_rad)
        stretch = shrink * np.cos(true_rad) / np.cos(bearing_rad)
        for row in range(low, high):
            true_row = row_at(_ROW_SLOPE[row] * stretch - 0.004, 1.0, ROWS) + lift
            framed[ray, row] = source[min(max(true_row, 0), ROWS - 1)]
    return framed


@compiled
def frame_panorama(view: NDArray[np.uint8], errors: NDArray) -> NDArray[np.uint8]:
    """A whole sphere, a strip, a part of the circle, or a ring of photos."""
    framed = np.zeros((RAYS, ROWS), np.uint8)
    reach = int(uniform(0.17, 0.48) * RAYS) if chance(0.12) else RAYS // 2
    is_ring = chance(0.2)
    top_slope = uniform(0.6, 1.1) if is_ring else uniform(0.45, 1.5) if chance(0.1) else 9.0
    for ray in range(-reach, reach):
        bearing_rad = ray * 2 * np.pi / RAYS
        off_centre_rad = (bearing_rad + np.pi / 4) % (np.pi / 2) - np.pi / 4 if is_ring else 0.0
        lift = _lift_rows(errors, bearing_rad)
        for row in range(row_at(top_slope * np.cos(off_centre_rad), 1.0, ROWS)):
            framed[ray, row] = view[ray, min(max(row + lift, 0), ROWS - 1)]
    return framed


@compiled
def _lift_rows(errors: NDArray, bearing_rad: float) -> int:
    return round((errors[0] * np.cos(bearing_rad) - errors[1] * np.sin(bearing_rad)) / ROW_DEG)
