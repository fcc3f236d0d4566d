"""The frame of PanorAMS: the top of a panorama, with a strip of each end repeated at the other.

Boxes in it are rows of left, top, right and bottom, in its pixels.
"""

from collections.abc import Sequence
from itertools import compress

import cv2
import numpy as np
from numpy.typing import NDArray

from locator.vision.boxes import ImageBox

TURN_PX = 1400
PAD_PX = 25
FRAME_PX = (TURN_PX + 2 * PAD_PX, 550)  # width, height
SPHERE_HEIGHT_PX = TURN_PX // 2
_TOUCH_PX = 1.0
_SAME_OBJECT_OVERLAP = 0.5


def to_frame(panorama_rgb: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """A panorama that was cropped already keeps its rows, so its frame may be lower."""
    height_px = max(round(TURN_PX * panorama_rgb.shape[0] / panorama_rgb.shape[1]), 1)
    resized = cv2.resize(panorama_rgb, (TURN_PX, height_px), interpolation=cv2.INTER_AREA)
    return pad(np.asarray(resized[: FRAME_PX[1]], np.uint8))


def pad(rgb: NDArray[np.uint8]) -> NDArray[np.uint8]:
    return np.pad(rgb, ((0, 0), (PAD_PX, PAD_PX), (0, 0)), mode="wrap")


def from_frame(frame_rgb: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The whole sphere again, black where the frame had cut it off."""
    below_px = SPHERE_HEIGHT_PX - len(frame_rgb)
    return np.pad(frame_rgb[:, PAD_PX:-PAD_PX], ((0, below_px), (0, 0), (0, 0)))


def split_at_seam(boxes: Sequence[ImageBox]) -> tuple[list[str], NDArray[np.float32]]:
    """Each box wherever the frame shows it: an object on the seam is there twice."""
    names, rows = [], []
    for box in boxes:
        top, bottom = np.clip(np.multiply([box.top, box.bottom], SPHERE_HEIGHT_PX), 0, FRAME_PX[1])
        for turn in (-1, 0, 1):
            sides_px = np.add([box.left, box.right], turn) * TURN_PX + PAD_PX
            left, right = sides_px.clip(0, FRAME_PX[0])
            if min(right - left, bottom - top) >= _TOUCH_PX:
                names.append(box.class_name)
                rows.append((left, top, right, bottom))
    return names, np.array(rows, np.float32).reshape(-1, 4)


def merge_at_seam(
    names: Sequence[str],
    boxes_px: NDArray[np.floating],
    confidences: Sequence[float],
    height_px: float = SPHERE_HEIGHT_PX,
) -> list[ImageBox]:
    """One box for each object, in a panorama that is `height_px` high at the frame's scale."""
    boxes_px = np.array(boxes_px, float).reshape(-1, 4) - [PAD_PX, 0, PAD_PX, 0]
    confidences, (left, _, right, _) = list(confidences), boxes_px.T
    # What lies wholly in the padding is seen better at the other end.
    kept = (right > _TOUCH_PX) & (left < TURN_PX - _TOUCH_PX)
    at_start, at_end = left <= _TOUCH_PX, right >= TURN_PX - _TOUCH_PX
    pairs = [
        (_likeness(boxes_px[start], boxes_px[end] - [TURN_PX, 0, TURN_PX, 0]), start, end)
        for start in np.flatnonzero(kept & at_start & ~at_end).tolist()
        for end in np.flatnonzero(kept & at_end & ~at_start).tolist()
        if names[start] == names[end]
    ]
    left[:], right[:] = left.clip(0), right.clip(max=TURN_PX)
    paired: set[int] = set()
    for likeness, start, end in sorted(pairs, reverse=True):
        if likeness > 0 and paired.isdisjoint((start, end)):
            paired |= {start, end}
            kept[start] = False
            both = boxes_px[[start, end]]
            whole_px = min(right[start], left[end]) + TURN_PX
            boxes_px[end] = left[end], both[:, 1].min(), whole_px, both[:, 3].max()
            confidences[end] = max(confidences[start], confidences[end])
    edges = (boxes_px / [TURN_PX, height_px, TURN_PX, height_px]).T.tolist()
    return list(compress(map(ImageBox._make, zip(names, *edges, confidences, strict=True)), kept))


def _likeness(first_px: NDArray, second_px: NDArray) -> float:
    """0 unless both are about as high. More, the better they agree in the strip that both show."""
    rows = _overlap(first_px[1::2], second_px[1::2])
    columns = _overlap(first_px[::2].clip(-PAD_PX, PAD_PX), second_px[::2].clip(-PAD_PX, PAD_PX))
    return rows + columns if rows >= _SAME_OBJECT_OVERLAP else 0.0


def _overlap(first: NDArray, second: NDArray) -> float:
    shared = min(first[1], second[1]) - max(first[0], second[0])
    return float(max(shared, 0) / max(np.ptp([first, second]), 1e-6))
