"""Camera models: where in the world each point of an image looks.

`u` runs from 0 at the left edge to 1 at the right, `v` from 0 at the top to 1 at the bottom.
Bearings are degrees clockwise from the image's centre column, elevations degrees above the horizon.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

Projection = Literal["perspective", "equirectangular", "cylindrical"]
Floats = NDArray[np.floating]
# A ray θ off the axis lands tan(kθ) / k focal lengths from the centre. A pinhole's k is 1, a
# stereographic lens's 0.5, and an equidistant one's tends to 0.
_FISHEYE_K = 0.4


@dataclass(frozen=True)
class Camera:
    projection: Projection
    hfov_deg: float
    aspect: float  # width / height, with square pixels
    pitch_deg: float = 0.0  # positive looks up
    roll_deg: float = 0.0  # positive lowers the camera's right side
    axis_v: float = 0.5  # row of the optical axis; off-centre in a cropped panorama
    focal_spread: float = 0.0  # standard deviation of log focal length; 0 when it is known
    is_fisheye: bool = False  # a perspective whose lines bend, as an action camera's do

    @property
    def is_full_circle(self) -> bool:
        return self.projection != "perspective" and self.hfov_deg >= 360.0

    @property
    def _k(self) -> float:
        return _FISHEYE_K if self.is_fisheye else 1.0

    @property
    def focal_widths(self) -> float:
        """Focal length, in image widths."""
        hfov_rad = np.radians(self.hfov_deg)
        if self.projection == "perspective":
            return float(0.5 * self._k / np.tan(self._k * hfov_rad / 2))
        return float(1 / hfov_rad)

    @property
    def rotation(self) -> Floats:
        """Takes a (right, forward, up) vector from the camera's axes to level ones."""
        pitch, roll = np.radians([self.pitch_deg, self.roll_deg])
        about_right = np.array(
            [[1, 0, 0], [0, np.cos(pitch), -np.sin(pitch)], [0, np.sin(pitch), np.cos(pitch)]]
        )
        about_forward = np.array(
            [[np.cos(roll), 0, np.sin(roll)], [0, 1, 0], [-np.sin(roll), 0, np.cos(roll)]]
        )
        return about_right @ about_forward

    def zoomed(self, log_ratio: float) -> "Camera":
        """The same picture through a longer lens: the horizon stays on its row."""
        if self.is_full_circle:
            return self
        shrink = np.exp(-log_ratio)
        if self.projection != "perspective":
            return replace(self, hfov_deg=float(min(self.hfov_deg * shrink, 359.9)))
        slopes = np.tan(self._k * np.radians([self.hfov_deg / 2, self.pitch_deg]))
        half_deg, pitch_deg = np.degrees(np.arctan(slopes * shrink) / self._k).tolist()
        return replace(self, hfov_deg=2 * half_deg, pitch_deg=pitch_deg)

    def to_angles(self, u: ArrayLike, v: ArrayLike) -> tuple[Floats, Floats]:
        """Bearing in [-180, 180] and elevation of image points."""
        across, above = np.broadcast_arrays(
            (np.asarray(u) - 0.5) / self.focal_widths,
            (self.axis_v - np.asarray(v)) / (self.aspect * self.focal_widths),
        )
        if self.is_fisheye:
            radius = np.maximum(np.hypot(across, above), 1e-9)
            off_axis = np.arctan(_FISHEYE_K * radius) / _FISHEYE_K
            outwards = np.sin(off_axis) / radius
            rays = [across * outwards, np.cos(off_axis), above * outwards]
        elif self.projection == "perspective":
            rays = [across, np.ones_like(across), above]
        elif self.projection == "cylindrical":
            rays = [np.sin(across), np.cos(across), above]
        else:
            rays = [np.sin(across) * np.cos(above), np.cos(across) * np.cos(above), np.sin(above)]
        right, forward, up = np.tensordot(self.rotation, np.stack(rays), axes=1)
        return (
            np.degrees(np.arctan2(right, forward)),
            np.degrees(np.arctan2(up, np.hypot(right, forward))),
        )

    def to_uv(self, bearing_deg: ArrayLike, elevation_deg: ArrayLike) -> tuple[Floats, Floats]:
        """Image points of directions: outside [0, 1] beyond the frame, NaN behind a lens."""
        bearing, elevation = np.radians(bearing_deg), np.radians(elevation_deg)
        rays = np.broadcast_arrays(
            np.sin(bearing) * np.cos(elevation),
            np.cos(bearing) * np.cos(elevation),
            np.sin(elevation),
        )
        right, forward, up = np.tensordot(self.rotation.T, np.stack(rays), axes=1)
        if self.is_fisheye:
            sideways = np.maximum(np.hypot(right, up), 1e-9)
            off_axis = np.where(forward > -0.5, np.arctan2(sideways, forward), np.nan)
            outwards = np.tan(_FISHEYE_K * off_axis) / (_FISHEYE_K * sideways)
            across, above = right * outwards, up * outwards
        elif self.projection == "perspective":
            depth = np.where(forward > 1e-6, forward, np.nan)
            across, above = right / depth, up / depth
        else:
            across, level = np.arctan2(right, forward), np.maximum(np.hypot(right, forward), 1e-9)
            above = up / level if self.projection == "cylindrical" else np.arctan2(up, level)
        return (
            0.5 + across * self.focal_widths,
            self.axis_v - above * self.focal_widths * self.aspect,
        )


FULL_PANORAMA = Camera("equirectangular", 360.0, 2.0)
