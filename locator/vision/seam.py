"""Whether an image's right edge continues into its left, as in a full panorama."""

import cv2
import numpy as np
from numpy.typing import NDArray

from locator.vision.camera import Floats

ROWS, COLUMNS = 192, 512


def seam_likeness(grey: NDArray[np.uint8]) -> float:
    """0 when the two edges are as unlike as any distant columns, 1 when alike as neighbours."""
    small = cv2.resize(grey, (COLUMNS, ROWS), interpolation=cv2.INTER_AREA).astype(np.float32)
    # Changes down a column survive a jump in exposure at the seam.
    changes = np.diff(cv2.GaussianBlur(np.log(small + 16), (1, 5), 1.0), axis=0)
    # A stitcher may leave a dark line at the edge, or a step between the two sides.
    across_seam = max(
        _likeness(np.roll(changes[:, inset], step), changes[:, -1 - inset]).item()
        for inset in (0, 1, 2)
        for step in (-1, 0, 1)
    )
    distant = float(np.median(_likeness(changes, np.roll(changes, COLUMNS // 3, axis=1))))
    adjacent = float(np.median(_likeness(changes[:, 1:], changes[:, :-1])))
    return (across_seam - distant) / max(adjacent - distant, 0.2)


def _likeness(first: Floats, second: Floats) -> Floats:
    """Correlation down columns, with strong edges damped so that one horizon cannot decide it."""
    first, second = np.tanh(first / 0.03), np.tanh(second / 0.03)
    return 2 * (first * second).sum(0) / ((first**2 + second**2).sum(0) + 1)
