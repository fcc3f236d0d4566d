"""The objects in a label image as outlines that a person can see, pick and correct."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from locator.vision.camera import Camera
from locator.vision.observation import Label

Box = tuple[float, float, float, float]  # left, top, right, bottom, as shares of the image
Line = list[list[float]]

OBJECT_LABELS = (
    Label.WATER,
    Label.GRASS,
    Label.BUILDING,
    Label.FENCE,
    Label.TREE,
    Label.VEHICLE,
    Label.LAMP_POST,
    Label.TRAFFIC_SIGN,
)
THIN_LABELS = (Label.LAMP_POST, Label.TRAFFIC_SIGN)
WIDEST_DEG = 60.0  # a terrace is cut into parts, so that one of them can be corrected alone
MOST_PER_LABEL = 25


@dataclass(frozen=True)
class Outline:
    label: str
    box: Box
    line_uv: Line


def find_outlines(
    labels: NDArray[np.uint8], camera: Camera, wanted: tuple[Label, ...] = OBJECT_LABELS
) -> list[Outline]:
    """The largest patches of each label, from the back of the scene to the front."""
    outlines = []
    for label in wanted:
        least_px = labels.size * (4e-5 if label in THIN_LABELS else 6e-4)
        _, patches, stats, _ = cv2.connectedComponentsWithStats((labels == label).astype(np.uint8))
        areas_px = stats[1:, cv2.CC_STAT_AREA]
        for patch in 1 + np.argsort(-areas_px)[: min(MOST_PER_LABEL, (areas_px >= least_px).sum())]:
            left, width = stats[patch, cv2.CC_STAT_LEFT], stats[patch, cv2.CC_STAT_WIDTH]
            parts = int(np.ceil(width / labels.shape[1] * camera.hfov_deg / WIDEST_DEG))
            for columns in np.array_split(np.arange(left, left + width), parts):
                mask = patches[:, columns] == patch
                outlines.append(_outline(label, mask, int(columns[0]), labels.shape[::-1]))
    return outlines


def _outline(label: Label, mask: NDArray[np.bool_], left_px: int, size_px: tuple) -> Outline:
    contours, _ = cv2.findContours(
        mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=(left_px, 0)
    )
    contour = max(contours, key=cv2.contourArea)
    left, top, width, height = cv2.boundingRect(contour)
    box = np.array([left, top, left + width, top + height]) / np.tile(size_px, 2)
    line_uv = (cv2.approxPolyDP(contour, 0.9, True)[:, 0] + 0.5) / size_px
    return Outline(label.name.lower(), tuple(box.round(5).tolist()), line_uv.round(4).tolist())
