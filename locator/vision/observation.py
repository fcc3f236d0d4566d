"""What was seen from one spot. Ranking gets nothing else, so metadata cannot reach it."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from locator.vision.camera import Camera


class Label(IntEnum):
    """What a pixel shows. Where the map has the same class, it has this name in lower case."""

    UNKNOWN = 0
    SKY = 1
    BUILDING = 2
    TREE = 3
    ROAD = 4
    PATH = 5
    GRASS = 6
    WATER = 7
    RAIL = 8
    LAMP_POST = 9  # any pole
    TRAFFIC_SIGN = 10
    FENCE = 11  # and free-standing walls
    VEHICLE = 12  # and people: whatever moves, and hides the scene
    INDOOR = 13


@dataclass(frozen=True)
class Sighting:
    """One object, as a box of directions around its centre."""

    class_name: str
    bearing_deg: float  # clockwise from the image's centre column, in [-180, 180]
    elevation_deg: float
    width_deg: float
    height_deg: float
    confidence: float


@dataclass(frozen=True, eq=False)
class Observation:
    camera: Camera
    sightings: tuple[Sighting, ...]
    labels: NDArray[np.uint8] | None = None  # a Label per pixel, over the whole image at any size
    edges: NDArray[np.floating] | None = None  # the photo's straight ones, as [edge, end, u or v]
