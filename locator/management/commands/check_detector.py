from typing import Any

import numpy as np

from gisdata.management.base import PlainCommand
from locator.vision.camera import FULL_PANORAMA
from locator.vision.detector import load_detector


class Command(PlainCommand):
    help = "Loads and runs the detector of GEOLOC_DETECTOR, and shows how its classes are read."

    def handle(self, **options: Any) -> None:
        detector = load_detector()
        detector.observe(np.zeros((700, 1400, 3), np.uint8), FULL_PANORAMA)
        classes = dict(zip(detector.names, detector.classes, strict=True))
        lines = [f"  {name:<32} {ours or '(left out)'}" for name, ours in classes.items()]
        self.tell(
            {"version": detector.version, "device": detector.device, "classes": classes},
            "\n".join([f"{detector.version} runs on {detector.device}. Its classes:", *lines]),
        )
