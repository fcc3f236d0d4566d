"""A stored photo as the ranking sees it: detected once, then corrected as often as asked."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from locator.corrections import Corrections, apply_edits
from locator.detections import current_detection
from locator.models import Detection, Photo, Search, Stage
from locator.packing import pack, unpack
from locator.vision.boxes import observe_boxes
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
        camera = overrides.camera_for(upright_rgb(photo, "preview", overrides))
    labels, boxes, edges = unpack(detection.labels_png)
    if boxes is None:
        edited = observe_labels(apply_edits(labels, corrections.edits), camera)
        return replace(edited, edges=edges)

    seen = observe_boxes(boxes, camera)
    edited = observe_labels(apply_edits(np.asarray(seen.labels), corrections.edits), camera)
    # The detector's own boxes stand, except in the classes that the investigator changed.
    changed = {name for edit in corrections.edits for name in (edit.label, edit.to_label)}
    sightings = (
        *(sighting for sighting in seen.sightings if sighting.class_name not in changed),
        *(sighting for sighting in edited.sightings if sighting.class_name in changed),
    )
    return replace(edited, sightings=sightings)


def upright_rgb(photo: Photo, form: str, overrides: CameraOverrides) -> NDArray[np.uint8]:
    with photo.open(form) as file:
        return overrides.upright(file)


def detection_of(photo: Photo, overrides: CameraOverrides) -> Detection:
    """A new detector detects again. So does a quarter turn: none reads a street on its side."""
    if stored := current_detection(photo, overrides):
        return stored
    version = load_detector().version
    with photo.open("original") as file:
        return store_detection(photo, overrides, see_photo(file, overrides), version)


def detect_photos(search: Search) -> None:
    search.advance(Stage.DETECTING)
    for photo in search.case.photos.all():
        detection_of(photo, search.corrections_of(photo).camera)


def store_detection(
    photo: Photo, overrides: CameraOverrides, observation: Observation, version: str
) -> Detection:
    fields = pack(observation) | {"overrides": asdict(overrides), "version": version}
    turns = overrides.quarter_turns
    return photo.detections.update_or_create(quarter_turns=turns, defaults=fields)[0]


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
