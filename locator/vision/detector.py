"""The detector interface, and the detector that runs."""

from functools import cache
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from locator.vision.camera import Camera
from locator.vision.observation import Observation

HEAD_PATH = Path(__file__).with_name("weights") / "head.safetensors"


class Detector(Protocol):
    version: str

    def observe(self, rgb: NDArray[np.uint8], camera: Camera) -> Observation: ...


@cache
def load_detector() -> Detector:
    """Once per process. Torch is imported here, so CUDA is untouched until a worker has forked."""
    from locator.vision.segmenter import Segmenter

    return Segmenter(HEAD_PATH)
