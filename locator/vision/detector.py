"""The detector interface, and the detector that runs."""

from functools import lru_cache
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from locator.vision.camera import Camera
from locator.vision.choice import DetectorChoice, chosen_detector
from locator.vision.observation import Observation


class Detector(Protocol):
    version: str
    device: str
    names: list[str]  # of the model's classes
    classes: list[str | None]  # ours, for each of them

    def observe(self, rgb: NDArray[np.uint8], camera: Camera) -> Observation: ...


def load_detector(choice: DetectorChoice | None = None) -> Detector:
    """The admin's, unless another is given. It is kept for as long as its files stay the same."""
    choice = choice or chosen_detector()
    return _load(choice, choice.version)


@lru_cache(maxsize=1)
def _load(choice: DetectorChoice, _version: str) -> Detector:
    """Torch is imported here, so CUDA is untouched until a worker has forked."""
    if choice.kind == "mmdet":
        from locator.vision.box_detector import BoxDetector

        return BoxDetector(choice)
    if choice.kind == "hub":
        from locator.vision.hub_segmenter import HubSegmenter

        return HubSegmenter(choice)
    from locator.vision.segmenter import Segmenter

    return Segmenter(choice)
