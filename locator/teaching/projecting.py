"""What the map says of a posed panorama, drawn by the code that draws the scenes."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from gisdata.classes import CLASSES
from locator.matching.rays import NO_BUILDING, cast, fan, points_near
from locator.matching.render import POINT_LABEL, POINT_RANGE_M, SHED_AREA_M2, render_labels
from locator.matching.world import GROUND_MASK, POINT_CLASS_NAMES, Ground, World, ground_at
from locator.vision.boxes import ImageBox, to_panorama_box
from locator.vision.camera import Camera
from locator.vision.class_names import LABEL_OF_CLASS
from locator.vision.observation import Label, Sighting
from locator.vision.outlines import THIN_LABELS
from locator.vision.sightings import observe_labels

MASK_WIDTH_PX = 784
LEAST_SIZE_DEG = 3.0  # a thinner sliver is mostly an error of the pose, unless it is a pole
# A mask speaks only where it would say the same for the lowest and the tallest likely objects.
_UNKNOWN_HEIGHTS_M = (6.0, 24.0)
_POINT_HEIGHT_SCALES = (0.75, 1.4)
_POSE_DOUBT_PX = 5


@dataclass(frozen=True)
class Viewpoint:
    xy_m: NDArray[np.float64]
    grid_heading_deg: float
    camera: Camera
    camera_height_m: float


class Projector:
    def __init__(self, world: World) -> None:
        self.world = world

    def check_position(self, xy_m: NDArray[np.float64]) -> None:
        x_m, y_m = xy_m.clip(-1e8, 1e8)  # the far side of the globe is infinite
        if ground_at(self.world, x_m, y_m) & GROUND_MASK == Ground.BUILDING:
            raise ValueError("Its position is inside a building.")
        if (cast(self.world, x_m, y_m, fan(0.0, np.pi / 32, 64), 2)[1] == NO_BUILDING).all():
            raise ValueError("The map has no building in sight of its position.")

    def boxes(self, at: Viewpoint) -> list[ImageBox]:
        drawn = observe_labels(_render(self.world, at), at.camera).sightings
        return [
            to_panorama_box(seen, at.camera)
            for seen in (*drawn, *self._undrawn_points(at))
            if min(seen.width_deg, seen.height_deg) >= LEAST_SIZE_DEG
            or LABEL_OF_CLASS.get(seen.class_name) in THIN_LABELS
        ]

    def mask(self, at: Viewpoint) -> NDArray[np.uint8]:
        """A Label for each pixel, UNKNOWN where a height or a metre of the pose would change it."""
        low, tall = (_render(world, at) for world in self._extremes)
        agreed = np.where(low == tall, low, np.uint8(Label.UNKNOWN))
        spread = cv2.morphologyEx(agreed, cv2.MORPH_GRADIENT, np.ones((_POSE_DOUBT_PX,) * 2))
        return np.where(spread == 0, agreed, np.uint8(Label.UNKNOWN))

    @cached_property
    def _extremes(self) -> list[World]:
        heights_m = self.world.building_height_m
        is_guess = (heights_m == 0) & (self.world.building_area_m2 >= SHED_AREA_M2)
        return [
            self.world._replace(
                building_height_m=np.where(is_guess, np.float32(height_m), heights_m),
                points=self.world.points * np.array([1, 1, scale], np.float32),
            )
            for height_m, scale in zip(_UNKNOWN_HEIGHTS_M, _POINT_HEIGHT_SCALES, strict=True)
        ]

    def _undrawn_points(self, at: Viewpoint) -> list[Sighting]:
        """PanorAMS' bins, stops and the like, which scenes leave out. Only walls hide them."""
        x_m, y_m = at.xy_m
        points = points_near(self.world, x_m, y_m, POINT_RANGE_M)
        directions = np.column_stack([np.sin(points[:, 0]), np.cos(points[:, 0])])
        walls_m = cast(self.world, x_m, y_m, directions, 2)[0][:, 0]
        sightings = []
        for bearing_rad, range_m, height_m, code in points[points[:, 1] < walls_m].tolist():
            kind = CLASSES[POINT_CLASS_NAMES[int(code)]]
            if POINT_LABEL[int(code)] or kind.shape != "point" or not kind.panorams_name:
                continue
            spans_m = [-at.camera_height_m, height_m - at.camera_height_m, kind.width_m / 2]
            foot, top, half = np.degrees(np.arctan2(spans_m, range_m)).tolist()
            bearing = float(np.degrees(bearing_rad)) - at.grid_heading_deg
            sightings.append(
                Sighting(kind.name, bearing, (top + foot) / 2, 2 * half, top - foot, 1)
            )
        return sightings


def _render(world: World, at: Viewpoint) -> NDArray[np.uint8]:
    return render_labels(
        world, at.xy_m, at.grid_heading_deg, at.camera, at.camera_height_m, MASK_WIDTH_PX
    )
