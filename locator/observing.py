"""A stored photo as the ranking sees it: detected once, then corrected as often as asked."""

from dataclasses import asdict
from typing import Any

import cv2
import numpy as np

from locator.corrections import Corrections, apply_edits
from locator.models import Detection, Photo
from locator.vision.camera import Camera
from locator.vision.detector import load_detector
from locator.vision.observation import Observation
from locator.vision.outlines import find_outlines
from locator.vision.seeing import CameraOverrides, see_photo
from locator.vision.sightings import observe_labels


def observe(photo: Photo, corrections: Corrections) -> Observation:
    overrides = corrections.camera
    detection = detection_of(photo, overrides)
    if CameraOverrides(**detection.overrides) == overrides:
        camera = Camera(**detection.camera)
    else:
        camera = overrides.camera_for(overrides.upright(photo.path("preview")))
    labels = cv2.imdecode(np.frombuffer(detection.labels_png, np.uint8), cv2.IMREAD_UNCHANGED)
    return observe_labels(apply_edits(np.asarray(labels, np.uint8), corrections.edits), camera)


def detection_of(photo: Photo, overrides: CameraOverrides) -> Detection:
    """Only a quarter turn detects again: the network cannot read a street on its side."""
    stored = photo.detections.filter(quarter_turns=overrides.quarter_turns).first()
    if stored:
        return stored
    observation = see_photo(photo.path("original"), overrides)
    return store_detection(photo, overrides, observation, load_detector().version)


def store_detection(
    photo: Photo, overrides: CameraOverrides, observation: Observation, version: str
) -> Detection:
    fields = {
        "labels_png": cv2.imencode(".png", np.asarray(observation.labels))[1].tobytes(),
        "overrides": asdict(overrides),
        "camera": asdict(observation.camera),
        "version": version,
    }
    return photo.detections.get_or_create(quarter_turns=overrides.quarter_turns, defaults=fields)[0]


def describe_view(photo: Photo, corrections: Corrections, seen: Observation) -> dict[str, Any]:
    """What the page draws over a photo."""
    camera = seen.camera
    horizon_uv = np.column_stack(
        camera.to_uv(np.linspace(-0.4999, 0.4999, 33) * camera.hfov_deg, 0)
    )
    return {
        "camera": asdict(camera),
        "quarter_turns": corrections.camera.quarter_turns,
        "horizon_uv": horizon_uv[np.isfinite(horizon_uv).all(axis=1)].round(4).tolist(),
        "objects": [asdict(outline) for outline in find_outlines(np.asarray(seen.labels), camera)],
        "detector_version": detection_of(photo, corrections.camera).version,
    }
