"""What stands in a street and is on no map, and the detector's own mistakes."""

from typing import NamedTuple

import numpy as np
from numpy.random import lognormal, normal, poisson, random, uniform
from numpy.typing import NDArray

from locator.compiled import compiled, inlined
from locator.matching.rays import fan
from locator.matching.render import Canvas, paint_body, paint_span
from locator.matching.world import BRIDGE_BIT, GROUND_MASK, Ground, World, ground_at
from locator.vision.observation import Label

_BEHIND_ALL = 50.0  # a shape scaled up by this shows only against the sky


class Street(NamedTuple):
    bearing_rad: float
    left_m: float  # to the edges of the mapped way
    right_m: float


@inlined
def chance(share: float) -> bool:
    return random() < share


@compiled
def roadside(world: World, x_m: float, y_m: float) -> Street:
    """The direction in which paving runs farthest, and its edges."""
    best, bearing_rad = -1.0, 0.0
    directions = fan(0.0, np.pi / 48, 48)
    for ray in range(48):
        paved = random()
        for step_m in range(-39, 40, 6):
            east_m, north_m = directions[ray, 0] * step_m, directions[ray, 1] * step_m
            ground = ground_at(world, x_m + east_m, y_m + north_m) & GROUND_MASK
            paved += (ground == Ground.ROAD) + 0.7 * (ground == Ground.PATH)
            paved -= ground == Ground.BUILDING
        if paved > best:
            best, bearing_rad = paved, ray * np.pi / 48
    edges_m = np.full(2, 1.5)
    for side, sign in enumerate((-1, 1)):
        east, north = sign * np.cos(bearing_rad), -sign * np.sin(bearing_rad)
        while edges_m[side] < 14:
            pixel = ground_at(world, x_m + east * edges_m[side], y_m + north * edges_m[side])
            if pixel & GROUND_MASK != Ground.ROAD:
                break
            edges_m[side] += 1
    return Street(bearing_rad, edges_m[0], edges_m[1])


@compiled
def invent_tree(
    canvas: Canvas, bearing_rad: float, range_m: float, trees: tuple[float, float]
) -> None:
    """`trees` is their usual height here, and the share of them that is bare."""
    height_m = min(trees[0] * lognormal(0, 0.3), 28.0)
    radius_m = height_m * uniform(0.2, 0.45)
    if not chance(trees[1]):
        low_m = uniform(1.0, 4.5) * min(height_m / 10, 1)
        paint_body(canvas, bearing_rad, range_m, radius_m, low_m, height_m, 1.0, Label.TREE)
        if chance(0.5):
            paint_body(canvas, bearing_rad, range_m, 0.3, 0.0, height_m / 2, 0.0, Label.TREE)
        return
    # A detector sees buildings through a bare crown.
    paint_body(canvas, bearing_rad, range_m, 0.025 * height_m, 0.0, 0.7 * height_m, 0.0, Label.TREE)
    low_m, high_m = 0.3 * height_m - 2, height_m - 2
    far = _BEHIND_ALL
    paint_body(
        canvas,
        bearing_rad,
        far * range_m,
        far * radius_m,
        far * low_m,
        far * high_m,
        1.0,
        Label.TREE,
    )


@compiled
def _paint_line(
    canvas: Canvas,
    bearing_rad: float,
    offset_m: float,
    along_m: tuple[float, float],
    heights_m: tuple[float, float],
    ragged: float,
    label: Label,
) -> None:
    """An upright sheet that runs along a bearing, `offset_m` to the right of the camera."""
    columns = len(canvas.labels)
    directions = fan(canvas.heading_rad - bearing_rad, 2 * np.pi / columns, columns)
    wobble = 0.0
    for column in range(columns):
        if directions[column, 0] * offset_m > 1e-3:
            range_m = offset_m / directions[column, 0]
            if along_m[0] < range_m * directions[column, 1] < along_m[1]:
                wobble = 0.8 * wobble + ragged * (random() - 0.5)
                paint_span(
                    canvas, column, range_m, heights_m[0], heights_m[1] * (1 + wobble), label
                )


@inlined
def _stretch() -> tuple[float, float]:
    middle_m, half_m = normal(0, 20), lognormal(np.log(20.0), 0.9)
    return middle_m - half_m, middle_m + half_m


@compiled
def add_clutter(
    canvas: Canvas,
    world: World,
    xy_m: tuple[float, float],
    street: Street,
    walls_m: NDArray,
    trees: tuple[float, float],
    mapped_trees: int,
    harshness: float,
) -> None:
    openness = np.minimum(walls_m, 80).mean() / 80
    leafiness = harshness * (0.5 if mapped_trees > 6 else 1.0) * random() ** 1.5
    _scatter(canvas, world, xy_m, trees, leafiness, harshness)
    for edge_m in (-street.left_m, street.right_m):
        side = np.sign(edge_m)
        if chance(0.08 + 0.6 * leafiness):
            _add_avenue(canvas, world, xy_m, street, edge_m + side * uniform(0.5, 6), trees)
        if chance(0.2 + 0.4 * harshness):
            _add_parked(canvas, street, edge_m + side * uniform(-1.0, 2.0))
        if chance(0.15):  # railings, and parked bicycles that pass for them
            kerb_m, heights_m = edge_m + side * uniform(0.5, 3), (0.0, uniform(0.8, 1.3))
            _paint_line(canvas, street.bearing_rad, kerb_m, _stretch(), heights_m, 0.1, Label.FENCE)
        for _ in range(poisson(harshness * (0.15 + 0.8 * openness))):
            offset_m = edge_m + side * lognormal(np.log(3.0), 0.8)
            kind, heights_m = random(), (0.0, uniform(0.8, 2.6))
            label = Label.TREE if kind < 0.42 else Label.FENCE if kind < 0.75 else Label.BUILDING
            ragged = 0.3 if label == Label.TREE else 0.02
            _paint_line(canvas, street.bearing_rad, offset_m, _stretch(), heights_m, ragged, label)
        for _ in range(poisson(0.3 * harshness + 1.5 * leafiness)):
            along_m, offset_m = normal(0, 25), edge_m + side * uniform(0.5, 4)
            bearing_rad = street.bearing_rad + np.arctan2(offset_m, along_m)
            invent_tree(
                canvas, bearing_rad, np.hypot(offset_m, along_m), (0.6 * trees[0], trees[1])
            )
    for turn_rad in (0.0, np.pi):
        if chance(0.5):  # far down a street there is mostly a tree
            invent_tree(
                canvas, street.bearing_rad + turn_rad + normal(0, 0.08), uniform(50, 160), trees
            )
    _add_structures(canvas, world, xy_m, street, openness, harshness)
    if chance(0.5):  # the vehicle that carries the camera
        for bearing_rad in (street.bearing_rad, street.bearing_rad + np.pi):
            top_m = canvas.camera_height_m - uniform(0.3, 0.7)
            paint_body(canvas, bearing_rad, 1.0, uniform(0.3, 2.0), 0.0, top_m, 0.3, Label.VEHICLE)


@compiled
def _scatter(
    canvas: Canvas,
    world: World,
    xy_m: tuple[float, float],
    trees: tuple[float, float],
    leafiness: float,
    harshness: float,
) -> None:
    """Trees, bushes, traffic and people, each on the ground where it belongs."""
    traffic = harshness * random() ** 2
    for _ in range(260):
        bearing_rad, range_m = uniform(0, 2 * np.pi), 3 + 110 * random() ** 1.4
        east_m, north_m = range_m * np.sin(bearing_rad), range_m * np.cos(bearing_rad)
        ground = ground_at(world, xy_m[0] + east_m, xy_m[1] + north_m) & GROUND_MASK
        is_soil = ground == Ground.UNMAPPED or ground == Ground.GRASS
        if ground == Ground.WOOD or (is_soil and chance(leafiness * min(range_m / 60, 0.8))):
            if chance(0.75):
                invent_tree(canvas, bearing_rad, range_m, trees)
            else:
                top_m = uniform(1, 5)
                paint_body(canvas, bearing_rad, range_m, top_m, -0.3, top_m, 0.5, Label.TREE)
        elif range_m < 60 and chance(traffic * (0.7 if ground == Ground.ROAD else 0.15)):
            radius_m, top_m = uniform(0.3, 2.3), uniform(1.1, 1.8) if chance(0.88) else 3.0
            range_m = max(range_m, 2 + radius_m)
            paint_body(canvas, bearing_rad, range_m, radius_m, 0.0, top_m, 0.3, Label.VEHICLE)


@compiled
def _add_avenue(
    canvas: Canvas,
    world: World,
    xy_m: tuple[float, float],
    street: Street,
    offset_m: float,
    trees: tuple[float, float],
) -> None:
    for along_m in np.arange(uniform(-90, -10), uniform(10, 90), uniform(7, 18)):
        bearing_rad = street.bearing_rad + np.arctan2(offset_m, along_m)
        range_m = np.hypot(offset_m, along_m)
        east_m, north_m = range_m * np.sin(bearing_rad), range_m * np.cos(bearing_rad)
        ground = ground_at(world, xy_m[0] + east_m, xy_m[1] + north_m) & GROUND_MASK
        if ground != Ground.BUILDING and ground != Ground.WATER and ground != Ground.ROAD:
            invent_tree(canvas, bearing_rad, range_m, trees)


@compiled
def _add_parked(canvas: Canvas, street: Street, offset_m: float) -> None:
    offset_m = np.copysign(max(abs(offset_m), 1.8), offset_m)
    taken = uniform(0.3, 1.0)
    for along_m in np.arange(uniform(-45, -40), 40, 5.5):
        if chance(taken):
            bearing_rad = street.bearing_rad + np.arctan2(offset_m, along_m)
            range_m, top_m = np.hypot(offset_m, along_m), uniform(1.1, 1.7) if chance(0.9) else 2.6
            paint_body(canvas, bearing_rad, range_m, 2.0, 0.0, top_m, 0.3, Label.VEHICLE)


@compiled
def _add_structures(
    canvas: Canvas,
    world: World,
    xy_m: tuple[float, float],
    street: Street,
    openness: float,
    harshness: float,
) -> None:
    """Buildings newer than the map, far towers, belts of trees, railings and flyovers."""
    for _ in range(poisson(0.5 * harshness)):
        offset_m = (1 if chance(0.5) else -1) * lognormal(np.log(30.0), 0.7)
        start_m = normal(0, 40)
        along_m, heights_m = (start_m, start_m + uniform(4, 40)), (0.0, lognormal(2.0, 0.6))
        _paint_line(canvas, street.bearing_rad, offset_m, along_m, heights_m, 0.0, Label.BUILDING)
    for _ in range(poisson(0.7 * harshness)):
        bearing_rad, range_m = uniform(0, 2 * np.pi), uniform(100, 400)
        radius_m, top_m = uniform(4, 25), uniform(25, 70)
        paint_body(canvas, bearing_rad, range_m, radius_m, 0.0, top_m, 0.0, Label.BUILDING)
    for _ in range(poisson(2.5 * harshness * openness)):
        middle_m, half_m = normal(0, 60), uniform(20, 150)
        along_m, heights_m = (middle_m - half_m, middle_m + half_m), (0.0, uniform(6, 18))
        offset_m = uniform(30, 160)
        _paint_line(canvas, uniform(0, 2 * np.pi), offset_m, along_m, heights_m, 0.35, Label.TREE)
    if chance(0.15 * harshness):  # a canopy, a gantry, scaffolding or a lorry, close by
        offset_m, start_m = (1 if chance(0.5) else -1) * uniform(2.5, 12), normal(-4, 8)
        low_m = uniform(2.8, 6) * chance(0.5)
        along_m, heights_m = (start_m, start_m + uniform(2, 16)), (low_m, low_m + uniform(3, 8))
        label = Label.BUILDING if chance(0.7) else Label.VEHICLE
        _paint_line(canvas, street.bearing_rad, offset_m, along_m, heights_m, 0.1, label)
    on_bridge = ground_at(world, xy_m[0], xy_m[1]) & BRIDGE_BIT
    if on_bridge and chance(0.7):
        for offset_m in (-street.left_m - uniform(0, 3), street.right_m + uniform(0, 3)):
            label = Label.FENCE if chance(0.6) else Label.VEHICLE
            _paint_line(canvas, street.bearing_rad, offset_m, _stretch(), (0.0, 1.2), 0.05, label)
    if chance(0.1 if on_bridge else 0.3):
        _raise_bridges(canvas, world, xy_m)


@compiled
def _raise_bridges(canvas: Canvas, world: World, xy_m: tuple[float, float]) -> None:
    """The map does not say which bridges pass overhead."""
    columns = len(canvas.labels)
    directions = fan(canvas.heading_rad, 2 * np.pi / columns, columns)
    under_m = uniform(3.5, 9)
    label = Label.BUILDING if chance(0.8) else Label.FENCE
    for column in range(columns):
        for range_m in range(2, 70, 3):
            east_m, north_m = directions[column, 0] * range_m, directions[column, 1] * range_m
            if ground_at(world, xy_m[0] + east_m, xy_m[1] + north_m) & BRIDGE_BIT:
                low_m = under_m * range_m / (range_m + 4)
                paint_span(canvas, column, float(range_m), low_m, under_m + 2.5, label)
