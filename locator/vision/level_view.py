"""Labels on a level grid of directions, which is the same for every kind of camera.

A level view is indexed [column, row]. Column c of n is centred c/n of a turn clockwise from the
view's heading. Rows run upwards, evenly from LOWEST_DEG to HIGHEST_DEG.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from locator.vision.camera import Camera
from locator.vision.observation import Label

LOWEST_DEG = -32.0
HIGHEST_DEG = 74.0
ROWS = 212
ROW_DEG = (HIGHEST_DEG - LOWEST_DEG) / ROWS
HORIZON_ROW = round(-LOWEST_DEG / ROW_DEG)  # the first row above the horizon
_POOL = 4


def to_level_view(labels: NDArray[np.uint8], camera: Camera, columns: int) -> NDArray[np.uint8]:
    bearings_deg = np.arange(columns, dtype=np.float32)[:, None] * (360 / columns)
    elevations_deg = LOWEST_DEG + (np.arange(ROWS, dtype=np.float32) + 0.5) * ROW_DEG
    u, v = camera.to_uv(bearings_deg, elevations_deg)
    if camera.is_full_circle:
        u = u.clip(1e-5, 1 - 1e-5)
    return _sample(labels, u * labels.shape[1] - 0.5, v * labels.shape[0] - 0.5)


def to_pooled_view(labels: NDArray[np.uint8], camera: Camera, columns: int) -> NDArray[np.uint8]:
    """A level view that keeps the poles and signs which are narrower than its columns."""
    fine = np.roll(to_level_view(labels, camera, columns * _POOL), _POOL // 2, axis=0)
    cells = fine.reshape(columns, _POOL, ROWS)
    view = cells[:, _POOL // 2].copy()
    for thin in (Label.LAMP_POST, Label.TRAFFIC_SIGN):
        view[(cells == thin).any(axis=1)] = thin
    return view


def from_level_view(view: NDArray[np.uint8], camera: Camera, width_px: int) -> NDArray[np.uint8]:
    """The label image that this camera would take of a level view."""
    height_px = max(round(width_px / camera.aspect), 1)
    bearing_deg, elevation_deg = camera.to_angles(
        (np.arange(width_px) + 0.5) / width_px, (np.arange(height_px)[:, None] + 0.5) / height_px
    )
    columns, rows = view.shape
    row = (elevation_deg - LOWEST_DEG) / (HIGHEST_DEG - LOWEST_DEG) * rows - 0.5
    return _sample(view, row, np.rint(bearing_deg / 360 * columns) % columns)


def _sample(labels: NDArray[np.uint8], x: NDArray, y: NDArray) -> NDArray[np.uint8]:
    x, y = (np.nan_to_num(axis, nan=-9).clip(-9, 30_000).astype(np.float32) for axis in (x, y))
    return np.asarray(cv2.remap(labels, x, y, cv2.INTER_NEAREST, borderValue=int(Label.UNKNOWN)))
