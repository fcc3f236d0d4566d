"""Drawing the map as a camera would see it, with occlusion, on a level view."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gisdata.classes import CLASSES
from locator.compiled import compiled, inlined
from locator.matching.rays import NO_BUILDING, cast, fan, points_near
from locator.matching.world import GROUND_MASK, POINT_CLASS_NAMES, World, ground_at
from locator.vision.camera import Camera
from locator.vision.level_view import HIGHEST_DEG, LOWEST_DEG, ROWS, from_level_view
from locator.vision.observation import Label

CAMERA_HEIGHT_M = 2.0
POINT_RANGE_M = 60.0
SHED_AREA_M2 = 30.0
_BUILDING_HEIGHT_M = float(CLASSES["building"].height_m)
_POINT_LABELS = {
    "tree": Label.TREE,
    "lamp_post": Label.LAMP_POST,
    "traffic_sign": Label.TRAFFIC_SIGN,
    "traffic_light": Label.TRAFFIC_SIGN,
}
POINT_LABEL = np.array([_POINT_LABELS.get(name, 0) for name in POINT_CLASS_NAMES], np.uint8)
# By Ground value.
GROUND_LABEL = np.array(
    [[Label[name] for name in ["PATH", "ROAD", "PATH", "GRASS", "WATER", "RAIL", "GRASS", "PATH"]]],
    np.uint8,
)


class Canvas(NamedTuple):
    labels: NDArray[np.uint8]
    depth_m: NDArray[np.float32]
    heading_rad: float
    camera_height_m: float


def render_labels(
    world: World,
    xy_m: ArrayLike,
    grid_heading_deg: float,
    camera: Camera,
    camera_height_m: float = CAMERA_HEIGHT_M,
    width_px: int = 784,
) -> NDArray[np.uint8]:
    """The label image that the map predicts for this pose."""
    x_m, y_m = np.asarray(xy_m, float)
    heading_rad = np.radians(grid_heading_deg)
    directions = fan(heading_rad, 2 * np.pi / 1024, 1024)
    hits = cast(world, x_m, y_m, directions, 2)
    view = render_view(world, x_m, y_m, heading_rad, float(camera_height_m), hits, ROWS)
    return from_level_view(view, camera, width_px)


@compiled
def render_view(
    world: World,
    x_m: float,
    y_m: float,
    heading_rad: float,
    camera_height_m: float,
    hits: tuple[NDArray, NDArray],
    rows: int,
) -> NDArray[np.uint8]:
    distance_m, building = hits
    canvas = paint_ground(
        world, x_m, y_m, heading_rad, camera_height_m, len(building), rows, GROUND_LABEL
    )
    for column in range(len(building)):
        for layer in range(building.shape[1]):
            number = building[column, layer]
            if number != NO_BUILDING:
                height_m = world.building_height_m[number]
                if height_m == 0:
                    is_shed = world.building_area_m2[number] < SHED_AREA_M2
                    height_m = 3.0 if is_shed else _BUILDING_HEIGHT_M
                paint_span(canvas, column, distance_m[column, layer], 0.0, height_m, Label.BUILDING)
    points = points_near(world, x_m, y_m, POINT_RANGE_M)
    for point in range(len(points)):
        bearing_rad, range_m, height_m = points[point, 0], points[point, 1], points[point, 2]
        label = POINT_LABEL[int(points[point, 3])]
        if label == Label.TREE:
            paint_tree(canvas, bearing_rad, range_m, height_m, 0.3 * height_m)
        elif label != Label.UNKNOWN:
            paint_pole(canvas, bearing_rad, range_m, height_m, label == Label.TRAFFIC_SIGN)
    return canvas.labels


@compiled
def paint_ground(
    world: World,
    x_m: float,
    y_m: float,
    heading_rad: float,
    camera_height_m: float,
    columns: int,
    rows: int,
    label_of_ground: NDArray[np.uint8],
) -> Canvas:
    """A new canvas of flat ground under the sky.

    Patches of ground take turns at the rows of `label_of_ground`, whose number is a power of two.
    """
    labels = np.full((columns, rows), Label.SKY.value, np.uint8)
    directions = fan(heading_rad, 2 * np.pi / columns, columns)
    row_deg = (HIGHEST_DEG - LOWEST_DEG) / rows
    for row in range(round(-LOWEST_DEG / row_deg)):
        range_m = camera_height_m / np.tan(np.radians(-LOWEST_DEG - (row + 0.5) * row_deg))
        for column in range(columns):
            east_m, north_m = directions[column, 0] * range_m, directions[column, 1] * range_m
            pixel = ground_at(world, x_m + east_m, y_m + north_m)
            patch = int(east_m / 5 + 999) * 5 + int(north_m / 5 + 999) ** 2 * 3
            labels[column, row] = label_of_ground[
                patch & (len(label_of_ground) - 1), pixel & GROUND_MASK
            ]
    return Canvas(labels, np.full((columns, rows), 1e6, np.float32), heading_rad, camera_height_m)


@inlined
def row_at(rise_m: float, distance_m: float, rows: int) -> int:
    # A polynomial arctangent, good to 0.1 degrees: the exact one would be most of the time.
    ratio = min(abs(rise_m), distance_m) / max(abs(rise_m), distance_m)
    angle_deg = ratio * (45 + (1 - ratio) * (14.02 + 3.8 * ratio))
    angle_deg = np.copysign(angle_deg if abs(rise_m) <= distance_m else 90 - angle_deg, rise_m)
    return min(
        max(int((angle_deg - LOWEST_DEG) * (rows / (HIGHEST_DEG - LOWEST_DEG)) + 0.5), 0), rows
    )


@inlined
def paint_span(
    canvas: Canvas, column: int, distance_m: float, low_m: float, high_m: float, label: Label
) -> None:
    """A vertical line between two heights above the ground, where nothing is nearer."""
    labels, depth_m = canvas.labels, canvas.depth_m
    rows = labels.shape[1]
    low = row_at(low_m - canvas.camera_height_m, distance_m, rows)
    high = row_at(high_m - canvas.camera_height_m, distance_m, rows)
    for row in range(np.uint32(low), np.uint32(high)):
        if distance_m < depth_m[column, row]:
            depth_m[column, row] = distance_m
            labels[column, row] = label.value


@inlined
def paint_body(
    canvas: Canvas,
    bearing_rad: float,
    distance_m: float,
    radius_m: float,
    low_m: float,
    high_m: float,
    roundness: float,
    label: Label,
) -> None:
    """An upright cylinder, or at roundness 1 an ellipsoid."""
    columns = len(canvas.labels)
    distance_m = max(distance_m, 0.7 * radius_m, 0.5)
    centre = (bearing_rad - canvas.heading_rad) / (2 * np.pi) * columns
    half = np.arctan(radius_m / distance_m) / (2 * np.pi) * columns
    for column in range(int(np.ceil(centre - half)), int(np.floor(centre + half)) + 1):
        across = (column - centre) / half
        inset_m = roundness * (1 - np.sqrt(max(1 - across**2, 0.0))) * (high_m - low_m) / 2
        paint_span(canvas, column % columns, distance_m, low_m + inset_m, high_m - inset_m, label)


@compiled
def paint_tree(
    canvas: Canvas, bearing_rad: float, distance_m: float, height_m: float, radius_m: float
) -> None:
    paint_body(canvas, bearing_rad, distance_m, 0.03 * height_m, 0.0, height_m / 2, 0.0, Label.TREE)
    paint_body(
        canvas, bearing_rad, distance_m, radius_m, 0.25 * height_m, height_m, 1.0, Label.TREE
    )


@compiled
def paint_pole(
    canvas: Canvas, bearing_rad: float, distance_m: float, height_m: float, has_sign: bool
) -> None:
    paint_body(canvas, bearing_rad, distance_m, 0.15, 0.0, height_m, 0.0, Label.LAMP_POST)
    if has_sign:
        low_m = height_m - 0.8
        paint_body(
            canvas, bearing_rad, distance_m - 0.1, 0.4, low_m, height_m, 0.0, Label.TRAFFIC_SIGN
        )
