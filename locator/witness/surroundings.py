"""The things that a person could see from a position, as rows that a sketch is matched to."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from locator.compiled import inlined
from locator.matching.rays import fan
from locator.matching.world import (
    BRIDGE_BIT,
    GROUND_MASK,
    POINT_CELL_M,
    POINT_CLASS_NAMES,
    Ground,
    World,
    ground_at,
)
from locator.witness.outlines import Walls, cells_near, clear_m, gather_walls, make_walls, rows_near

MOST_THINGS = 48  # of one class, the nearest and plainest
# A thing's columns. Its bearing is that of its nearest part, from grid north, and its middle lies
# ASIDE_DEG clockwise of that. Largeness is 0 for a middling thing. A portion of 1 is a whole thing.
COLUMNS = 8
BEARING_DEG, ASIDE_DEG, HALF_WIDTH_DEG, NEAREST_M, FARTHEST_M, LARGENESS, COVER, PORTION = range(8)
IN_VIEW, PARTLY_HIDDEN, HIDDEN = range(3)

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
_PIXELS = np.arange(256)
_SHOWS = _SURFACE_CODES[_PIXELS & GROUND_MASK] == np.arange(_CLASS_COUNT)[:, None]  # [class, pixel]
_SHOWS[BRIDGE] = _PIXELS & BRIDGE_BIT > 0
_RANGES_M = np.cumsum(np.geomspace(1, 20, 52))
_MIDDLING_AREA_M2, _TALL_M, _MIDDLING_TREE_M = 500.0, 22.0, 10.0
_PATCH_DEG = 50
_WALL_SLACK_M = 0.6  # a lamp or a bench against a wall may be mapped inside it
_HIDDEN_WITHIN_M = 55.0  # what a building hides may show above it, or from a few steps away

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


def look_around(world: World, xy_m: Floats, reach_m: Floats, stride: int) -> Surroundings:
    """Each position's things, out to their class's reach. A reach of 0 leaves the class out.

    A `stride` above 1 samples the ground more thinly.
    """
    view = _View(
        np.zeros((_CLASS_COUNT, MOST_THINGS + 1, COLUMNS), np.float32),
        np.zeros(_CLASS_COUNT, np.int64),
    )
    codes = np.flatnonzero(reach_m)
    around = Surroundings(
        np.zeros((len(xy_m), _CLASS_COUNT, 2), np.int32),
        np.empty((len(xy_m) * MOST_THINGS * len(codes), COLUMNS), np.float32),
    )
    directions = fan(0.0, 2 * np.pi * stride / MOST_THINGS, MOST_THINGS // stride)
    rows = _look(world, xy_m, reach_m, codes, directions, make_walls(world), view, around)
    return around._replace(things=around.things[:rows])


@inlined
def _look(
    world: World,
    xy_m: Floats,
    reach_m: Floats,
    codes: NDArray[np.intp],
    directions: Floats,
    near: Walls,
    view: _View,
    around: Surroundings,
) -> int:
    """Fill `around`, and return how many rows that took."""
    spans, things, rows = around.spans, around.things, 0
    wall_reach_m = point_reach_m = 0.0
    for code in codes:
        wall_reach_m = max(wall_reach_m, reach_m[code])
        point_reach_m = max(point_reach_m, reach_m[code] * _IS_POINT[code])
    for position in range(len(xy_m)):
        x_m, y_m = np.float64(xy_m[position, 0]), np.float64(xy_m[position, 1])
        wall_count, outline_count = gather_walls(world, x_m, y_m, wall_reach_m, near)
        if reach_m[BUILDING]:
            _add_buildings(world, near, wall_count, outline_count, reach_m[BUILDING], view)
        if point_reach_m:
            _add_points(world, x_m, y_m, near, wall_count, point_reach_m, reach_m, view)
        for code in codes:
            if _IS_SURFACE[code]:
                _add_surface(world, x_m, y_m, near, wall_count, directions, code, reach_m, view)
            spans[position, code, 0] = rows
            for thing in range(view.counts[code]):
                for column in range(COLUMNS):
                    things[rows, column] = view.things[code, thing, column]
                rows += 1
            spans[position, code, 1], view.counts[code] = rows, 0
    return rows


@inlined
def _add(view: _View, code: int, bearing_deg: float, nearest_m: float, cover: int) -> int:
    """The new thing's row. In a full class it takes the place of the faintest."""
    things, row = view.things[code], view.counts[code]
    if row < MOST_THINGS:
        view.counts[code] += 1
    else:
        row, faintest = MOST_THINGS, nearest_m * (1 + cover)  # the spare row
        for other in range(MOST_THINGS):
            if things[other, NEAREST_M] * (1 + things[other, COVER]) > faintest:
                row, faintest = other, things[other, NEAREST_M] * (1 + things[other, COVER])
    thing = things[row]
    thing[ASIDE_DEG] = thing[HALF_WIDTH_DEG] = thing[LARGENESS] = 0
    thing[NEAREST_M] = thing[FARTHEST_M] = nearest_m
    thing[BEARING_DEG], thing[COVER], thing[PORTION] = bearing_deg, cover, 1
    return row


@inlined
def _bearing_deg(east_m: float, north_m: float) -> float:
    """To a quarter of a degree, at a fraction of the cost of arctan2."""
    east, north = abs(east_m), abs(north_m)
    slope = (east - north) / (east + north + 1e-9)
    acute_deg = 45 + slope * (60.6 - 15.6 * abs(slope))
    return np.copysign(90 - np.copysign(90 - acute_deg, north_m), east_m)


@inlined
def _add_points(
    world: World,
    x_m: float,
    y_m: float,
    near: Walls,
    wall_count: int,
    radius_m: float,
    reach_m: Floats,
    view: _View,
) -> None:
    for row in range(*rows_near(world, y_m, radius_m, POINT_CELL_M)):
        left, right = cells_near(world, x_m, y_m, radius_m, POINT_CELL_M, row)
        for point in range(world.point_starts[left], world.point_starts[right]):
            code = world.point_class[point]
            east_m, north_m = world.points[point, 0] - x_m, world.points[point, 1] - y_m
            if east_m**2 + north_m**2 >= reach_m[code] ** 2 * _IS_POINT[code]:
                continue
            distance_m = max(np.sqrt(east_m**2 + north_m**2), 0.5)
            wall_m = clear_m(near, wall_count, east_m / distance_m, north_m / distance_m)
            cover = IN_VIEW if distance_m < wall_m + _WALL_SLACK_M else HIDDEN
            if cover == IN_VIEW or distance_m < _HIDDEN_WITHIN_M:
                added = _add(view, code, _bearing_deg(east_m, north_m), distance_m, cover)
                if code == TREE:
                    tallness = max(world.points[point, 2], 1) / _MIDDLING_TREE_M
                    view.things[code, added, LARGENESS] = 3 * np.log(np.float32(tallness))


@inlined
def _add_surface(
    world: World,
    x_m: float,
    y_m: float,
    near: Walls,
    wall_count: int,
    directions: Floats,
    code: int,
    reach_m: Floats,
    view: _View,
) -> None:
    """A surface is one thing on each ray, from where it first shows to where it last does."""
    stride, ray_deg = MOST_THINGS // len(directions), 360 / len(directions)
    for ray in range(len(directions)):
        east, north, first_m, last_m = directions[ray, 0], directions[ray, 1], 0.0, 0.0
        limit_m = min(clear_m(near, wall_count, east, north), reach_m[code])
        for step in range(stride - 1, len(_RANGES_M), stride):
            range_m = _RANGES_M[step]
            if range_m > limit_m:
                break
            if _SHOWS[code, ground_at(world, x_m + east * range_m, y_m + north * range_m)]:
                first_m, last_m = first_m or range_m, range_m
        if first_m:
            thing = view.things[code, _add(view, code, ray * ray_deg, first_m, IN_VIEW)]
            thing[FARTHEST_M], thing[HALF_WIDTH_DEG] = last_m, ray_deg / 2
    _apportion(view.things[code], view.counts[code], int(_PATCH_DEG / ray_deg))


@inlined
def _apportion(things: Floats, count: int, patch_rays: int) -> None:
    """The rays onto one patch add up to about one thing, and a witness points at its near part."""
    for row in range(count):
        rays, before = np.float32(0), min(patch_rays, count // 2)
        for other in range(row - before, row - before + min(2 * patch_rays + 1, count)):
            beside = things[np.uint32(other + count * (other < 0) - count * (other >= count))]
            apart_deg = abs(things[row, BEARING_DEG] - beside[BEARING_DEG])
            if min(apart_deg, 360 - apart_deg) < _PATCH_DEG:
                rays += ((things[row, NEAREST_M] + 3) / (beside[NEAREST_M] + 3)) ** 4
        things[row, PORTION] = 1 / rays


@inlined
def _add_buildings(
    world: World, near: Walls, wall_count: int, outline_count: int, reach_m: float, view: _View
) -> None:
    for row in range(outline_count):
        outline = near.outlines[row]
        nearest_m = max(np.sqrt(outline.nearest_m2), 0.5)
        if nearest_m > reach_m:
            continue
        east_m, north_m = outline.east_sum / outline.weight, outline.north_sum / outline.weight
        middle_m, cover = max(np.sqrt(east_m**2 + north_m**2), 0.5), IN_VIEW
        wall_m = clear_m(near, wall_count, outline.east_m / nearest_m, outline.north_m / nearest_m)
        if nearest_m > wall_m + _WALL_SLACK_M:
            wall_m = clear_m(near, wall_count, east_m / middle_m, north_m / middle_m)
            cover = HIDDEN if nearest_m > wall_m else PARTLY_HIDDEN
        if cover == HIDDEN and nearest_m > _HIDDEN_WITHIN_M:
            continue
        bearing_deg = _bearing_deg(outline.east_m, outline.north_m)
        area_m2 = max(world.building_area_m2[outline.building], 1)
        height_m = world.building_height_m[outline.building]
        thing = view.things[BUILDING, _add(view, BUILDING, bearing_deg, nearest_m, cover)]
        aside_deg = _bearing_deg(east_m, north_m) - bearing_deg
        thing[ASIDE_DEG] = aside_deg - 360 * np.floor(aside_deg / 360 + 0.5)
        thing[HALF_WIDTH_DEG] = _bearing_deg(np.sqrt(area_m2), nearest_m + middle_m)
        thing[FARTHEST_M] = max(middle_m, nearest_m)
        thing[LARGENESS] = np.log(np.float32(area_m2 / _MIDDLING_AREA_M2))
        if height_m > _TALL_M:
            thing[LARGENESS] = max(thing[LARGENESS], 3 * np.log(height_m / _TALL_M))
