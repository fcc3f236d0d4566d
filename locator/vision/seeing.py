"""From a photo's file to an Observation: the one path of page, API, commands and benchmarks."""

import os
from dataclasses import dataclass, replace
from typing import IO, TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from locator.vision.camera import Camera, Projection
from locator.vision.detector import load_detector
from locator.vision.observation import Observation
from locator.vision.photos import read_photo

if TYPE_CHECKING:
    from locator.vision.segments import Segments

PhotoSource = str | os.PathLike[str] | IO[bytes]


@dataclass(frozen=True)
class CameraOverrides:
    """What the user knows of the camera. The rest is estimated from the pixels."""

    projection: Projection | None = None
    hfov_deg: float | None = None
    horizon_v: float | None = None
    roll_deg: float | None = None
    quarter_turns: int = 0  # clockwise, to stand up a photo that was saved on its side

    def upright(self, photo: PhotoSource) -> NDArray[np.uint8]:
        return np.ascontiguousarray(np.rot90(read_photo(photo), -self.quarter_turns))

    def camera_for(
        self, upright_rgb: NDArray[np.uint8], segments: "Segments | None" = None
    ) -> Camera:
        from locator.vision.calibration import estimate_camera  # slow to import

        camera = estimate_camera(
            upright_rgb,
            projection=self.projection,
            hfov_deg=self.hfov_deg,
            horizon_v=self.horizon_v,
            segments=segments,
        )
        return camera if self.roll_deg is None else replace(camera, roll_deg=self.roll_deg)


NO_OVERRIDES = CameraOverrides()


def see_photo(photo: PhotoSource, overrides: CameraOverrides = NO_OVERRIDES) -> Observation:
    """Raises ValueError, with a sentence for the user, for a bad file or an impossible camera."""
    from locator.vision.segments import find_segments, working_image  # slow to import

    rgb = overrides.upright(photo)
    segments = find_segments(working_image(rgb))
    camera = overrides.camera_for(rgb, segments)
    return replace(load_detector().observe(rgb, camera), edges=segments.ends_uv)
