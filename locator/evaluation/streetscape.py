"""Inventing a street that the map could describe: all that a map leaves out, or has wrong.

A harshness scales each of the map's errors, the clutter and the detector's mistakes. Training draws
them from TRAINING_HARSHNESS.
"""

import numpy as np
from numpy.random import lognormal, normal, poisson, random, uniform
from numpy.typing import NDArray

from locator.compiled import compiled
from locator.evaluation.clutter import add_clutter, chance, invent_tree, roadside
from locator.evaluation.ground import invent_ground
from locator.evaluation.misreading import mislabel, smudge
from locator.evaluation.noise import draw, draw_spread, draw_wave
from locator.matching.rays import NO_BUILDING, cast, fan, points_near
from locator.matching.render import POINT_LABEL, Canvas, paint_pole, paint_span
from locator.matching.world import World
from locator.vision.observation import Label

TRAINING_HARSHNESS = (0.3, 1.0)


@compiled
def invent_view(
    world: World,
    pose: NDArray,
    camera_height_m: float,
    columns: int,
    harshnesses: NDArray,
    seed: int,
) -> NDArray[np.uint8]:
    """A level view from `pose`: x, y and grid heading in radians."""
    np.random.seed(seed)
    x_m, y_m, _ = pose
    harshness, clutter, misreading = harshnesses
    canvas = invent_ground(world, pose, camera_height_m, columns, harshness)
    walls_m = _add_buildings(canvas, world, x_m, y_m, harshness, seed)
    trees = (lognormal(np.log(12.5), 0.28), 0.9 if chance(0.3) else 0.05)
    mapped_trees = _add_mapped_points(canvas, world, x_m, y_m, trees, harshness)
    street = roadside(world, x_m, y_m)
    add_clutter(canvas, world, (x_m, y_m), street, walls_m, trees, mapped_trees, clutter)
    mislabel(canvas.labels, misreading)
    smudge(canvas.labels, misreading, seed)
    return canvas.labels


@compiled
def _add_buildings(
    canvas: Canvas, world: World, x_m: float, y_m: float, harshness: float, seed: int
) -> NDArray[np.float32]:
    """Returns the distance to the first mapped wall in each column."""
    columns = len(canvas.labels)
    directions = fan(canvas.heading_rad, 2 * np.pi / columns, columns)
    distance_m, building = cast(world, x_m, y_m, directions, 3)
    usual_m = uniform(11, 24) if chance(0.7) else uniform(4.5, 12)
    house_spread, block_spread = harshness * uniform(0.02, 0.22), harshness * uniform(0.02, 0.3)
    block_rad, gables = uniform(0, np.pi), 2.2 * random() * random()
    hipped = random() if chance(0.6 if usual_m < 11 else 0.15) else 0.0
    towers = 0.12 * harshness * random() ** 2  # and spires, lift shafts and tall gables
    gone = 0.1 * harshness * random() ** 3
    horizon_m, horizon_label = 0.0, Label.BUILDING
    for column in range(columns):
        if column == 0 or chance(12 / columns):
            horizon_m = lognormal(np.log(15.0), 0.5) if chance(0.9) else 0.0
            horizon_label = Label.BUILDING if chance(0.5) else Label.TREE
        paint_span(canvas, column, 400.0, -2.0, horizon_m, horizon_label)
    for layer in range(3):
        last, height_m, shift_m, start, end = NO_BUILDING, 0.0, 0.0, 0, 0
        for column in range(columns):
            number, range_m = building[column, layer], distance_m[column, layer]
            if number == NO_BUILDING:
                continue
            key = number + seed
            east_m, north_m = directions[column, 0] * range_m, directions[column, 1] * range_m
            along_m = east_m * np.sin(block_rad) + north_m * np.cos(block_rad)
            if number != last or column == end:
                start, end = _run_of(building[:, layer], column)
                last, shift_m = number, 0.35 * harshness * draw_spread(key, 1)
                block = int((east_m + 9000) // 90) * 977 + int((north_m + 9000) // 90) + seed
                height_m = _invent_height(world, number, key, usual_m, house_spread)
                if world.building_height_m[number] == 0:
                    height_m *= np.exp(block_spread * draw_spread(block, 2))
            if draw(key, 3) < gone + 0.15 * (world.building_area_m2[number] < 60):
                continue
            top_m = height_m
            if draw(key, 4) < min(world.building_area_m2[number] / 700, 0.6):
                wing = key + 7919 * int((along_m + 9000) // (8 + 20 * draw(key, 13)))
                top_m *= np.exp(0.4 * draw(key, 14) * draw_spread(wing, 5))
            top_m += 1.5 * harshness * draw(seed, 15) * draw_wave(along_m / 7, key, 16)
            # Gables, dormers and chimneys: a zigzag along the street.
            phase = (along_m / (4 + 10 * draw(key, 6)) + draw(key, 7)) % 1
            top_m += gables * draw(key, 8) * min(top_m / 8, 1.5) * (1 - 4 * abs(phase - 0.5))
            if draw(key + 7919 * int((along_m + 9000) // 6), 19) < towers:
                top_m *= 1.1 + 0.7 * draw(key, 32) ** 2
            if draw(key, 17) < hipped:  # the roof falls to its eaves at both ends
                inset_m = min(column - start + 0.5, end - column - 0.5) * range_m * 6.28 / columns
                top_m -= max(min(0.45 * top_m, 2 + 3 * draw(key, 18)) - 0.8 * inset_m, 0)
            range_m = max(range_m + shift_m, 0.7)
            paint_span(canvas, column, range_m, 0.0, max(top_m, 2.2), Label.BUILDING)
    return distance_m[:, 0].copy()


@compiled
def _run_of(building: NDArray, column: int) -> tuple[int, int]:
    """The columns that show the same building as this one, past the circle's ends if need be."""
    start, end, columns = column, column + 1, len(building)
    while end - start < columns and building[start - 1] == building[column]:
        start -= 1
    while end - start < columns and building[end % columns] == building[column]:
        end += 1
    return start, end


@compiled
def _invent_height(world: World, number: int, key: int, usual_m: float, spread: float) -> float:
    area_m2 = world.building_area_m2[number]
    if world.building_height_m[number] > 0:
        return world.building_height_m[number] * np.exp(0.15 * draw_spread(key, 9))
    if draw(key, 10) < (0.85 if area_m2 < 22 else 0.35 if area_m2 < 40 else 0.05):
        return 2.4 + 2 * draw(key, 11)
    if area_m2 > 300:
        spread += 0.08 * np.log(area_m2 / 300)
        usual_m = usual_m**0.7 * 18**0.3
    return usual_m * np.exp(spread * draw_spread(key, 12))


@compiled
def _add_mapped_points(
    canvas: Canvas,
    world: World,
    x_m: float,
    y_m: float,
    trees: tuple[float, float],
    harshness: float,
) -> int:
    """Returns how many trees the map has nearby."""
    felled, noticed = harshness * uniform(0.02, 0.3), uniform(0.2, 1.0)
    if chance(0.1 * harshness):  # replanted since the register was made
        felled = uniform(0.4, 1.0)
    points = points_near(world, x_m, y_m, 110.0)
    tree_count = 0
    for point in range(len(points)):
        label = POINT_LABEL[int(points[point, 3])]
        range_m = max(points[point, 1] + normal(0, 0.5 * harshness), 1.0)
        bearing_rad = points[point, 0] + normal(0, 0.5 * harshness) / range_m
        if label == Label.TREE:
            tree_count += range_m < 60
            if not chance(felled):
                invent_tree(canvas, bearing_rad, range_m, trees)
        elif label != Label.UNKNOWN and chance(noticed * (1 - range_m / 45)):
            height_m = points[point, 2] * lognormal(0, 0.25)
            paint_pole(canvas, bearing_rad, range_m, height_m, label == Label.TRAFFIC_SIGN)
    for _ in range(poisson(6 * harshness * noticed)):
        has_sign = chance(0.3)
        height_m = uniform(2.5, 4.0) if has_sign else uniform(3.0, 10.0)
        paint_pole(canvas, uniform(0, 2 * np.pi), uniform(3, 28), height_m, has_sign)
    return tree_count
