"""Inventing the ground of a simulated view, which a map describes far less well than its walls."""

import numpy as np
from numpy.random import lognormal, normal, randint, random, uniform
from numpy.typing import NDArray

from locator.compiled import compiled
from locator.evaluation.clutter import chance
from locator.evaluation.noise import draw_wave
from locator.matching.render import Canvas, paint_ground
from locator.matching.world import BRIDGE_BIT, Ground, World, ground_at
from locator.vision.level_view import HORIZON_ROW, ROWS
from locator.vision.observation import Label


@compiled
def invent_ground(
    world: World, pose: NDArray, camera_height_m: float, columns: int, harshness: float
) -> Canvas:
    x_m, y_m, heading_rad = pose
    height_m = camera_height_m * lognormal(0, 0.22 * harshness)
    if ground_at(world, x_m, y_m) & BRIDGE_BIT:
        height_m *= uniform(1, 1.8)
    surfaces = _invent_surfaces(harshness)

    def paint(off_m: float, turn_rad: float) -> Canvas:
        east_m, north_m = x_m + normal(0, off_m), y_m + normal(0, off_m)
        return paint_ground(
            world, east_m, north_m, heading_rad + turn_rad, height_m, columns, ROWS, surfaces
        )

    ground = paint(1.1 * harshness, 0.0)
    labels = ground.labels
    if chance(0.6):  # roads are mapped as lines, of a guessed width
        _change_widths(labels, paint(2.5 * harshness, 0.0).labels, chance(0.6))
    if chance(0.5 * harshness):  # laid out anew, or never mapped
        other = paint(25.0, normal(0, 1.0) * chance(0.5)).labels
        start = randint(columns)
        for column in range(start, start + int(columns * min(uniform(0.1, 1.3), 1))):
            labels[column % columns] = other[column % columns]
    _undulate(labels, 0.4 * harshness * random(), randint(2**30))
    return Canvas(labels, ground.depth_m, heading_rad, camera_height_m)


@compiled
def _change_widths(labels: NDArray[np.uint8], shifted: NDArray[np.uint8], widen: bool) -> None:
    for column in range(len(labels)):
        for row in range(HORIZON_ROW):
            if (shifted if widen else labels)[column, row] == Label.ROAD:
                labels[column, row] = shifted[column, row]


@compiled
def _undulate(labels: NDArray[np.uint8], strength: float, key: int) -> None:
    """Banks, slopes and quays put the ground nearer or farther than flat land would."""
    for column in range(len(labels)):
        stretch = np.exp(strength * draw_wave(6 * column / len(labels), key, 0))
        flat = labels[column, :HORIZON_ROW].copy()
        for dip in range(HORIZON_ROW):
            source = min(int((dip + 0.5) * stretch), HORIZON_ROW - 1)
            labels[column, HORIZON_ROW - 1 - dip] = flat[HORIZON_ROW - 1 - source]


@compiled
def _invent_surfaces(harshness: float) -> NDArray[np.uint8]:
    """[patch, Ground value]: the label that each kind of ground gets."""
    labels = np.empty((16, 8), np.uint8)
    green, asphalt = random() ** 3, random() ** 2
    road_as_path = harshness * random() ** 2.5
    path_as_road = uniform(0, 0.9)
    water_seen = 0.0 if chance(0.15 * harshness) else uniform(0.5, 1.3)
    rail_seen = 0.0 if chance(0.8) else random()
    grass_seen = 0.1 if chance(0.12 * harshness) else uniform(0.6, 1.3)
    for patch in labels:
        paved = Label.ROAD if chance(asphalt) else Label.PATH
        patch[:] = Label.GRASS.value if chance(green) else paved.value
        patch[Ground.ROAD.value] = Label.PATH.value if chance(road_as_path) else Label.ROAD.value
        patch[Ground.PATH.value] = Label.ROAD.value if chance(path_as_road) else Label.PATH.value
        patch[Ground.RAIL.value] = (
            Label.RAIL.value if chance(rail_seen) else patch[Ground.ROAD.value]
        )
        if chance(water_seen):
            patch[Ground.WATER.value] = Label.WATER.value
        if chance(grass_seen):
            patch[Ground.GRASS.value] = Label.GRASS.value if chance(0.9) else Label.TREE.value
            patch[Ground.WOOD.value] = Label.GRASS.value if chance(0.5) else Label.TREE.value
    return labels
