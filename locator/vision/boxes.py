"""What a detector of boxes saw, as an Observation that both ranking methods can read."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from locator.vision.box_painting import paint_sightings
from locator.vision.camera import Camera
from locator.vision.level_view import from_level_view
from locator.vision.observation import Observation, Sighting

LABELS_WIDTH_PX = 784


class ImageBox(NamedTuple):
    """Edges are shares of the image. Across a panorama's seam, `right` is over 1."""

    class_name: str
    left: float
    top: float
    right: float
    bottom: float
    confidence: float = 1.0


@dataclass(frozen=True, eq=False)
class BoxObservation(Observation):
    """Its labels are only painted from its boxes, which are what the detector said."""

    boxes: tuple[ImageBox, ...] = ()


def observe_boxes(boxes: Iterable[ImageBox], camera: Camera) -> BoxObservation:
    boxes = tuple(boxes)
    sightings = tuple(to_sighting(box, camera) for box in boxes)
    width_px = round(LABELS_WIDTH_PX * min(camera.aspect, 1))
    labels = from_level_view(paint_sightings(sightings), camera, width_px)
    return BoxObservation(camera, sightings, labels, boxes=boxes)


def to_sighting(box: ImageBox, camera: Camera) -> Sighting:
    u, v = (box.left + box.right) / 2, (box.top + box.bottom) / 2
    (bearing, west, east, _, _), (_, _, _, top, foot) = np.array(
        camera.to_angles([u, box.left, box.right, u, u], [v, v, v, box.top, box.bottom])
    ).tolist()
    width_deg = (bearing - west) % 360 + (east - bearing) % 360
    return Sighting(
        box.class_name, bearing, (top + foot) / 2, width_deg, top - foot, box.confidence
    )


def to_panorama_box(sighting: Sighting, camera: Camera) -> ImageBox:
    """For a full equirectangular panorama, which may be a little tilted."""
    u, v = map(float, camera.to_uv(sighting.bearing_deg, sighting.elevation_deg))
    width, height = sighting.width_deg / 360, sighting.height_deg / 360 * camera.aspect
    left = (u - width / 2) % 1
    edges = left, max(v - height / 2, 0), left + width, min(v + height / 2, 1)
    return ImageBox(sighting.class_name, *edges, sighting.confidence)
