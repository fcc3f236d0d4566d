"""Straight edges of an image."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from locator.vision.camera import Floats

WORKING_PIXELS = 900_000
SHORTEST_PX = 12.0
MOST_SEGMENTS = 700
FRAME_MARGIN_PX = 4


@dataclass(frozen=True)
class Segments:
    """Longest first. Pixels are those of the working image, x to the right and y down."""

    middles_px: Floats
    directions: Floats  # unit vectors
    lengths_px: Floats
    size_px: tuple[int, int]  # width, height

    def __len__(self) -> int:
        return len(self.lengths_px)

    @property
    def ends_uv(self) -> Floats:
        """[edge, end, u or v], rounded so that they are short as text."""
        halves_px = self.directions * self.lengths_px[:, None] / 2
        ends_px = np.stack([self.middles_px - halves_px, self.middles_px + halves_px], axis=1)
        return (ends_px.astype(float) / self.size_px).round(5)


def working_image(rgb: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The image in grey, at a size that bounds the time spent on it."""
    # Skipping pixels first keeps a huge photo cheap; the area filter below still averages 3x3.
    stride = max(1, int(np.sqrt(rgb.shape[0] * rgb.shape[1] / WORKING_PIXELS) / 3))
    grey = cv2.cvtColor(np.ascontiguousarray(rgb[::stride, ::stride]), cv2.COLOR_RGB2GRAY)
    scale = min(1.0, np.sqrt(WORKING_PIXELS / grey.size))
    size = [max(1, round(side * scale)) for side in grey.shape[::-1]]
    return np.asarray(cv2.resize(grey, size, interpolation=cv2.INTER_AREA))


def find_segments(grey: NDArray[np.uint8]) -> Segments:
    size_px = (grey.shape[1], grey.shape[0])
    found = cv2.createLineSegmentDetector().detect(grey)[0] if min(size_px) >= 8 else None
    ends_px = np.zeros((0, 2, 2)) if found is None else found.reshape(-1, 2, 2) + 0.5
    middles_px, spans_px = ends_px.mean(axis=1), ends_px[:, 1] - ends_px[:, 0]
    lengths_px = np.hypot(*spans_px.T)
    # A border or a seam runs along the frame however the camera was held.
    inside = np.minimum(middles_px, size_px - middles_px).min(axis=1) > FRAME_MARGIN_PX
    usable = np.flatnonzero(inside & (lengths_px >= SHORTEST_PX))
    kept = usable[np.argsort(-lengths_px[usable])[:MOST_SEGMENTS]]
    return Segments(
        middles_px[kept], spans_px[kept] / lengths_px[kept, None], lengths_px[kept], size_px
    )
