"""Cutting the view of any camera out of a panorama."""

import cv2
import numpy as np
from numpy.typing import NDArray

from locator.vision.camera import Camera


def cut_view(
    panorama_rgb: NDArray[np.uint8],
    panorama_camera: Camera,
    view_camera: Camera,
    bearing_deg: float,
    width_px: int,
    *,
    nearest: bool = False,
) -> NDArray[np.uint8]:
    """What `view_camera` sees when turned `bearing_deg` clockwise from the panorama's centre.

    What the panorama does not show is 0. Set `nearest` for labels, which must not be blended.
    """
    if width_px < 1:
        raise ValueError(f"A view must be at least 1 pixel wide, not {width_px}.")
    height_px = max(1, round(width_px / view_camera.aspect))
    bearings_deg, elevations_deg = view_camera.to_angles(
        (np.arange(width_px) + 0.5) / width_px, (np.arange(height_px)[:, None] + 0.5) / height_px
    )
    u, v = panorama_camera.to_uv(bearings_deg + bearing_deg, elevations_deg)

    source = panorama_rgb
    # Sampling a much finer source would alias, so bring it to the view's resolution first.
    scale = view_camera.focal_widths * width_px / (panorama_camera.focal_widths * source.shape[1])
    if scale < 0.5 and not nearest:
        size = [max(1, round(side * scale * 1.5)) for side in source.shape[1::-1]]
        source = np.asarray(cv2.resize(source, size, interpolation=cv2.INTER_AREA))

    rows, columns = source.shape[:2]
    x_px = np.nan_to_num(u) * columns - 0.5
    if not panorama_camera.is_full_circle:
        x_px = np.clip(x_px, 0, columns - 1)
    view = np.asarray(
        cv2.remap(
            source,
            x_px.astype(np.float32),
            np.clip(np.nan_to_num(v) * rows - 0.5, 0, rows - 1).astype(np.float32),
            cv2.INTER_NEAREST if nearest else cv2.INTER_LINEAR,
            borderMode=cv2.BORDER_WRAP,
        ),
        np.uint8,
    )
    view[~(np.maximum(np.abs(u - 0.5), np.abs(v - 0.5)) <= 0.5 + 1e-9)] = 0
    return view
