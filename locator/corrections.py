"""What an investigator changes about a photo: its camera, and the objects in its labels."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from locator.vision.observation import Label
from locator.vision.outlines import Box
from locator.vision.seeing import NO_OVERRIDES, CameraOverrides

_CAMERA_WORDING = {
    "quarter_turns": "Turned clockwise by {} × 90°",
    "projection": "Projection set to {}",
    "hfov_deg": "Field of view set to {:g}°",
    "horizon_v": "Horizon set {:.0%} from the top",
    "roll_deg": "Rotation set to {:g}°",
}


@dataclass(frozen=True)
class Edit:
    """One change to the largest object with this label in this box; `add` fills the box."""

    action: Literal["add", "delete", "move", "relabel"]
    label: str
    box: Box
    to_label: str | None = None
    to_box: Box | None = None

    def describe(self) -> str:
        verb = {"add": "Added", "delete": "Deleted", "move": "Moved", "relabel": "Relabelled"}
        sentence = f"{verb[self.action]} {self.label} at {_centre(self.box)}"
        if self.action == "move" and self.to_box:
            sentence += f" to {_centre(self.to_box)}"
        if self.action == "relabel":
            sentence += f" as {self.to_label}"
        return sentence.replace("_", " ")


@dataclass(frozen=True)
class Corrections:
    camera: CameraOverrides = NO_OVERRIDES
    edits: tuple[Edit, ...] = ()

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Corrections":
        edits = tuple(Edit(**edit) for edit in data.get("edits", ()))
        return cls(CameraOverrides(**data.get("camera", {})), edits)

    def describe(self) -> list[str]:
        camera = [
            wording.format(value)
            for name, wording in _CAMERA_WORDING.items()
            if (value := getattr(self.camera, name)) != getattr(NO_OVERRIDES, name)
        ]
        return camera + [edit.describe() for edit in self.edits]


def apply_edits(labels: NDArray[np.uint8], edits: Iterable[Edit]) -> NDArray[np.uint8]:
    """A copy of the labels with the edits painted in, in order."""
    labels = labels.copy()
    for edit in edits:
        window, label = _window(labels, edit.box), Label[edit.label.upper()]
        if edit.action == "add":
            window[:] = label
            continue
        mask = _largest_patch(window == label)
        # Nobody saw what is behind a removed object, so those pixels count for nothing.
        window[mask] = Label[edit.to_label.upper()] if edit.to_label else Label.UNKNOWN
        if edit.to_box:
            target = _window(labels, edit.to_box)
            size = target.shape[::-1]
            moved = cv2.resize(mask.astype(np.uint8), size, interpolation=cv2.INTER_NEAREST)
            target[moved > 0] = label
    return labels


def _window(labels: NDArray[np.uint8], box: Box) -> NDArray[np.uint8]:
    """A view of the box's pixels: at least one, as a pole can be thinner than a pixel."""
    height, width = labels.shape
    left, top = min(round(box[0] * width), width - 1), min(round(box[1] * height), height - 1)
    right, bottom = max(round(box[2] * width), left + 1), max(round(box[3] * height), top + 1)
    return labels[top:bottom, left:right]


def _largest_patch(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    count, patches, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    return patches == 1 + stats[1:, cv2.CC_STAT_AREA].argmax() if count > 1 else mask


def _centre(box: Box) -> str:
    return f"{(box[0] + box[2]) / 2:.0%} across, {(box[1] + box[3]) / 2:.0%} down"
