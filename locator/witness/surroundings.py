"""The things that a person could see from a position, as rows that a sketch is matched to."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from locator.compiled import compiled, inlined
from locator.matching.rays import cast, fan, points_near
from locator.matching.world import (
    BRIDGE_BIT,
    GROUND_MASK,
    POINT_CLASS_NAMES,
    Ground,
    World,
    ground_at,
)
from locator.witness.outlines import NO_OUTLINE, outlines_near

RAYS = 36
RAY_DEG = 360 / RAYS
MOST_THINGS = 48  # of one class, the plainest
# A thing's columns. Its bearing is that of its nearest part, from grid north, and its middle lies
# ASIDE_DEG clockwise of that. Largeness is 0 for a middling thing, and plainness 1 in full view.
COLUMNS = 7
BEARING_DEG, ASIDE_DEG, HALF_WIDTH_DEG, NEAREST_M, FARTHEST_M, LARGENESS, PLAINNESS = range(COLUMNS)

# The ground holds fewer surfaces than there are classes, so some are matched as another.
_MATCHED_AS = {"park": "grass", "square": "path", "cycle_route": "path"}
_SURFACES = {g: g.name.lower() for g in Ground if g not in (Ground.UNMAPPED, Ground.BUILDING)}
BUILDING, BRIDGE, TREE = map(POINT_CLASS_NAMES.index, ("building", "bridge", "tree"))
_SURFACE_CODES = np.array(
    [POINT_CLASS_NAMES.index(_SURFACES[g]) if g in _SURFACES else -1 for g in Ground]
)
_CLASS_COUNT = len(POINT_CLASS_NAMES)
_IS_SURFACE = np.isin(np.arange(_CLASS_COUNT), [*_SURFACE_CODES, BRIDGE])
_IS_POINT = ~_IS_SURFACE & (np.arange(_CLASS_COUNT) != BUILDING)
_RANGES_M = np.cumsum(np.geomspace(1.5, 40, 26))
_MIDDLING_AREA_M2, _TALL_M, _MIDDLING_TREE_M = 500.0, 22.0, 10.0
_WALL_SLACK_M = 1.0  # a lamp or a bench against a wall may be mapped inside it
# What a building hides may show above it, or from a few steps away.
_PARTLY_HIDDEN, _HIDDEN, _HIDDEN_WITHIN_M = 0.5, 0.05, 50.0

Floats = NDArray[np.float32]


class Surroundings(NamedTuple):
    spans: NDArray[np.int32]  # [position, class]: the first of its rows, and the one past its last
    things: Floats  # [row, column]


class _View(NamedTuple):
    """One position's things, while they are gathered."""

    things: Floats  # [class, thing, column]
    counts: NDArray[np.int64]


def class_code(class_name: str) -> int:
    return POINT_CLASS_NAMES.index(_MATCHED_AS.get(class_name, class_name))


def is_surface(code: int) -> bool:
    """Whether the class spreads over the ground, and so cannot be counted."""
    return bool(_IS_SURFACE[code])


def is_mapped(world: World, code: int) -> bool:
    if code == BUILDING:
        return len(world.walls) > 0
    if code in _SURFACE_CODES:
        surface = _SURFACE_CODES.tolist().index(code)
        return any((tile & GROUND_MASK == surface).any() for tile in world.ground)
    return bool((world.point_class == code).any())


@compiled
def look_around(world: World, xy_m: Floats, reach_m: Floats) -> Surroundings:
    """Each position's things, out to their class's reach. A reach of 0 leaves the class out."""
    view = _View(
        np.zeros((_CLASS_COUNT, MOST_THINGS + 1, COLUMNS), np.float32),
        np.zeros(_CLASS_COUNT, np.int64),
    )
    spans = np.zeros((len(xy_m), _CLASS_COUNT, 2), np.int32)
    things = np.empty((len(xy_m) * MOST_THINGS * np.count_nonzero(reach_m), COLUMNS), np.float32)
    slots = np.full(len(world.building_area_m2), NO_OUTLINE, np.int32)
    directions, rows = fan(0.0, 2 * np.pi / RAYS, RAYS), 0
    surface_reach_m = (reach_m * _IS_SURFACE).max()
    point_reach_m = (reach_m * _IS_POINT).max()
    for position in range(len(xy_m)):
        x_m, y_m = np.float64(xy_m[position, 0]), np.float64(xy_m[position, 1])
        view.counts[:] = 0
        if reach_m[BUILDING] or surface_reach_m:
            wall_m, building = cast(world, x_m, y_m, directions, 1)
            if reach_m[BUILDING]:
                outlines = outlines_near(world, x_m, y_m, directions, wall_m, building, slots)
                _add_buildings(world, x_m, y_m, outlines, reach_m[BUILDING], view)
            if surface_reach_m:
                _add_surfaces(world, x_m, y_m, directions, wall_m, surface_reach_m, reach_m, view)
        if point_reach_m:
            _add_points(world, x_m, y_m, point_reach_m, reach_m, view)
        for code in range(_CLASS_COUNT):
            spans[position, code, 0] = rows
            for thing in range(view.counts[code]):
                for column in range(COLUMNS):
                    things[rows, column] = view.things[code, thing, column]
                rows += 1
            spans[position, code, 1] = rows
    return Surroundings(spans, things[:rows])


@inlined
def _add(view: _View, code: int, bearing_deg: float, nearest_m: float, plainness: float) -> int:
    """The new thing's row. In a full class it takes the place of the faintest."""
    things, row = view.things[code], view.counts[code]
    if row < MOST_THINGS:
        view.counts[code] += 1
    else:
        row, faintest = MOST_THINGS, plainness / nearest_m  # the spare row
        for other in range(MOST_THINGS):
            if things[other, PLAINNESS] < faintest * things[other, NEAREST_M]:
                row, faintest = other, things[other, PLAINNESS] / things[other, NEAREST_M]
    thing = things[row]
    thing[ASIDE_DEG] = thing[HALF_WIDTH_DEG] = thing[LARGENESS] = 0
    thing[NEAREST_M] = thing[FARTHEST_M] = nearest_m
    thing[BEARING_DEG], thing[PLAINNESS] = bearing_deg, plainness
    return row


@compiled
def _add_points(
    world: World, x_m: float, y_m: float, radius_m: float, reach_m: Floats, view: _View
) -> None:
    points = points_near(world, x_m, y_m, np.float64(radius_m))
    directions, count = np.empty((len(points), 2), np.float32), 0
    for point in range(len(points)):
        code = int(points[point, 3])
        if _IS_POINT[code] and points[point, 1] < reach_m[code]:
            directions[count, 0] = np.sin(points[point, 0])
            directions[count, 1] = np.cos(points[point, 0])
            for column in range(4):
                points[count, column] = points[point, column]
            count += 1
    wall_m = cast(world, x_m, y_m, directions[:count], 1)[0]
    for point in range(count):
        code, distance_m = int(points[point, 3]), max(points[point, 1], 0.5)
        plainness = 1.0 if distance_m < wall_m[point, 0] + _WALL_SLACK_M else _HIDDEN
        if plainness == 1 or distance_m < _HIDDEN_WITHIN_M:
            row = _add(
                view, code, np.float64(points[point, 0]) * 180 / np.pi, distance_m, plainness
            )
            if code == TREE:
                tallness = np.log(max(points[point, 2], 1) / _MIDDLING_TREE_M)
                view.things[code, row, LARGENESS] = 3 * tallness


@compiled
def _add_surfaces(
    world: World,
    x_m: float,
    y_m: float,
    directions: Floats,
    wall_m: Floats,
    radius_m: float,
    reach_m: Floats,
    view: _View,
) -> None:
    """A surface is one thing on each ray, from where it first shows to where it last does."""
    for ray in range(RAYS):
        for range_m in _RANGES_M:
            if range_m > min(wall_m[ray, 0], radius_m):
                break
            east_m, north_m = directions[ray, 0] * range_m, directions[ray, 1] * range_m
            pixel = ground_at(world, x_m + east_m, y_m + north_m)
            for code in (_SURFACE_CODES[pixel & GROUND_MASK], BRIDGE if pixel & BRIDGE_BIT else -1):
                if code >= 0 and range_m <= reach_m[code]:
                    last = view.counts[code] - 1
                    if last >= 0 and view.things[code, last, BEARING_DEG] == ray * RAY_DEG:
                        view.things[code, last, FARTHEST_M] = range_m
                    else:
                        row = _add(view, code, ray * RAY_DEG, range_m, 1.0)
                        view.things[code, row, HALF_WIDTH_DEG] = RAY_DEG / 2


@compiled
def _add_buildings(
    world: World, x_m: float, y_m: float, outlines: NDArray, reach_m: float, view: _View
) -> None:
    directions = np.empty((len(outlines), 2), np.float32)
    for row, outline in enumerate(outlines):
        directions[row, 0] = outline.east_m / outline.nearest_m
        directions[row, 1] = outline.north_m / outline.nearest_m
    wall_m = cast(world, x_m, y_m, directions, 1)[0]
    for row, outline in enumerate(outlines):
        nearest_m, plainness = np.float64(outline.nearest_m), 1.0
        if nearest_m > wall_m[row, 0] + _WALL_SLACK_M:
            plainness = _PARTLY_HIDDEN if outline.rays else _HIDDEN
        if nearest_m > (_HIDDEN_WITHIN_M if plainness == _HIDDEN else reach_m):
            continue
        bearing_deg = np.float64(np.degrees(np.arctan2(outline.east_m, outline.north_m)))
        middle_deg = np.degrees(np.arctan2(outline.east_sum, outline.north_sum))
        thing = view.things[BUILDING, _add(view, BUILDING, bearing_deg, nearest_m, plainness)]
        thing[ASIDE_DEG] = (middle_deg - bearing_deg + 180) % 360 - 180
        thing[HALF_WIDTH_DEG] = outline.rays * RAY_DEG / 2
        thing[FARTHEST_M] = max(outline.ray_sum_m / max(outline.rays, 1), nearest_m)
        area_m2 = world.building_area_m2[outline.building]
        height_m = world.building_height_m[outline.building]
        thing[LARGENESS] = np.log(max(area_m2, 1) / _MIDDLING_AREA_M2)
        if height_m > _TALL_M:
            thing[LARGENESS] = max(thing[LARGENESS], 3 * np.log(height_m / _TALL_M))
