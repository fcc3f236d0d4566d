"""The stream of pictures that a detector of boxes trains on, and the split that it never sees."""

import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gisdata.errors import GisError
from locator.teaching.coco import CATEGORY_IDS, BoxedPanorama
from locator.vision.boxes import ImageBox
from locator.vision.padding import PAD_PX, TURN_PX, pad, split_at_seam

BLOCK_DEG = 0.002  # about 200 m


def split(
    panoramas: Sequence[BoxedPanorama], held_out_share: float
) -> tuple[list[BoxedPanorama], list[BoxedPanorama]]:
    """Those to train on and those held out, by blocks of the city: neighbours look the same.

    Without a position, a panorama goes with its drive, which is the start of its name.
    """
    groups = [
        str(np.floor_divide(row.lonlat, BLOCK_DEG)) if row.lonlat else row.pano_id.split("_")[0]
        for row in panoramas
    ]
    sizes = Counter(groups)
    held_out: set[str] = set()
    count = 0
    for group in sorted(sizes, key=lambda group: zlib.crc32(group.encode()))[:-1]:
        if count < held_out_share * len(panoramas):
            held_out.add(group)
            count += sizes[group]
    if held_out_share and not held_out:
        raise GisError(
            "All of the panoramas are from one block or drive, so none can be held out. "
            "Add others, or give --held-out 0."
        )
    pairs = list(zip(panoramas, groups, strict=True))
    return (
        [row for row, group in pairs if group not in held_out],
        [row for row, group in pairs if group in held_out],
    )


@dataclass(frozen=True)
class Stream:
    """Endless, in shuffled rounds. A sample depends only on its number, so training can resume."""

    panoramas: Sequence[BoxedPanorama]
    prepare: Callable[..., dict[str, Any]]
    augment: bool

    def sample(self, number: int) -> dict[str, Any]:
        round_number, at = divmod(number, len(self.panoramas))
        panorama = self.panoramas[_order(len(self.panoramas), round_number)[at]]
        rgb, boxes = panorama.read_frame(), panorama.boxes
        if self.augment:
            rng = np.random.default_rng(number)
            rgb, boxes = turned(rgb, boxes, int(rng.integers(TURN_PX)), mirror=rng.random() < 0.5)
        names, boxes_px = split_at_seam(boxes)
        classes = np.array([CATEGORY_IDS[name] - 1 for name in names], np.int64)
        none = np.zeros(len(names), bool)
        return self.prepare(rgb, gt_bboxes=boxes_px, gt_bboxes_labels=classes, gt_ignore_flags=none)


@lru_cache(maxsize=2)
def _order(count: int, round_number: int) -> NDArray[np.int64]:
    return np.random.default_rng(round_number).permutation(count)


def turned(
    frame_rgb: NDArray[np.uint8], boxes: list[ImageBox], shift_px: int, *, mirror: bool
) -> tuple[NDArray[np.uint8], list[ImageBox]]:
    """A city's panoramas often all face north, which a detector must not come to rely on."""
    rgb = frame_rgb[:, PAD_PX:-PAD_PX]
    moved = []
    for box in boxes:
        left = ((-box.right if mirror else box.left) + shift_px / TURN_PX) % 1
        moved.append(box._replace(left=left, right=left + box.right - box.left))
    return pad(np.roll(rgb[:, ::-1] if mirror else rgb, shift_px, axis=1)), moved
