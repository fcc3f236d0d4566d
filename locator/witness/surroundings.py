"""The things that a person could see from a position, as rows that a sketch is matched to."""

import numpy as np
from numpy.typing import NDArray

from locator.compiled import compiled, inlined
from locator.matching.rays import NO_BUILDING, cast, points_near
from locator.matching.world import (
    BRIDGE_BIT,
    GROUND_MASK,
    POINT_CLASS_NAMES,
    Ground,
    World,
    ground_at,
)

RAYS = 36
RAY_DEG = 360 / RAYS
MOST_THINGS = 48  # of one class, the nearest
# A thing's columns. Bearings are from grid north; largeness runs from -1 to 1, and 0 is unknown.
COLUMNS = 5
BEARING_DEG, HALF_WIDTH_DEG, NEAREST_M, FARTHEST_M, LARGENESS = range(COLUMNS)

# The ground holds fewer surfaces than there are classes, so some are matched as another.
_MATCHED_AS = {"park": "grass", "square": "path", "cycle_route": "path"}
_SURFACES = {g: g.name.lower() for g in Ground if g not in (Ground.UNMAPPED, Ground.BUILDING)}
BUILDING, BRIDGE, TREE = map(POINT_CLASS_NAMES.index, ("building", "bridge", "tree"))
_SURFACE_CODES = np.array(
    [POINT_CLASS_NAMES.index(_SURFACES[g]) if g in _SURFACES else -1 for g in Ground]
)
_IS_SURFACE = np.isin(np.arange(len(POINT_CLASS_NAMES)), _SURFACE_CODES)
_RANGES_M = np.array([1.5, 3.5, 6, 9, 12, 16, 21, 27, 35, 45, 58, 75, 100, 135, 180, 240, 310])
_USUAL_AREA_M2, _USUAL_HEIGHT_M, _USUAL_TREE_M = 300.0, 12.0, 10.0
_WALL_SLACK_M = 2.0  # a lamp or a bench against a wall may be mapped inside it


def class_code(class_name: str) -> int:
    return POINT_CLASS_NAMES.index(_MATCHED_AS.get(class_name, class_name))


def is_surface(code: int) -> bool:
    """Whether the class spreads over the ground, and so cannot be counted."""
    return code == BRIDGE or code in _SURFACE_CODES


def is_mapped(world: World, code: int) -> bool:
    if code == BUILDING:
        return len(world.walls) > 0
    if code in _SURFACE_CODES:
        surface = _SURFACE_CODES.tolist().index(code)
        return any((tile & GROUND_MASK == surface).any() for tile in world.ground)
    return bool((world.point_class == code).any())


@compiled
def look_around(
    world: World,
    x_m: float,
    y_m: float,
    directions: NDArray[np.float32],
    reach_m: NDArray[np.float32],
    things: NDArray[np.float32],
    counts: NDArray[np.int64],
) -> None:
    """Fill `things` [class, thing, column] and `counts` for each class whose reach is not 0."""
    counts[:] = 0
    wall_m, building = cast(world, x_m, y_m, directions, 1)
    if reach_m[BUILDING]:
        _add_buildings(world, wall_m[:, 0], building[:, 0], things, counts)
    surface_reach_m, point_reach_m = reach_m[BRIDGE], np.float32(0)
    for code in range(len(reach_m)):
        if reach_m[code] and code != BUILDING and code != BRIDGE:
            if _IS_SURFACE[code]:
                surface_reach_m = max(surface_reach_m, reach_m[code])
            else:
                point_reach_m = max(point_reach_m, reach_m[code])
    if surface_reach_m:
        for ray in range(RAYS):
            for range_m in _RANGES_M:
                if range_m > min(wall_m[ray, 0], surface_reach_m):
                    break
                east_m, north_m = directions[ray, 0] * range_m, directions[ray, 1] * range_m
                pixel = ground_at(world, x_m + east_m, y_m + north_m)
                code = _SURFACE_CODES[pixel & GROUND_MASK]
                if code >= 0 and range_m <= reach_m[code]:
                    _add_surface(things, counts, code, ray, range_m)
                if pixel & BRIDGE_BIT and range_m <= reach_m[BRIDGE]:
                    _add_surface(things, counts, BRIDGE, ray, range_m)
    if point_reach_m:
        points = points_near(world, x_m, y_m, float(point_reach_m))
        for point in range(len(points)):
            code, distance_m = int(points[point, 3]), points[point, 1]
            if code == BRIDGE or distance_m > reach_m[code]:
                continue
            bearing_deg = np.degrees(points[point, 0]) % 360
            ray = int(bearing_deg / RAY_DEG)
            open_m = max(wall_m[ray % RAYS, 0], wall_m[(ray + 1) % RAYS, 0])
            if distance_m < open_m + _WALL_SLACK_M:
                largeness = np.log2(max(points[point, 2], 1) / _USUAL_TREE_M) * (code == TREE)
                _add(things, counts, code, bearing_deg, 0.0, distance_m, distance_m, largeness)


@inlined
def _add(
    things: NDArray[np.float32],
    counts: NDArray[np.int64],
    code: int,
    bearing_deg: float,
    half_width_deg: float,
    nearest_m: float,
    farthest_m: float,
    largeness: float,
) -> None:
    row = counts[code]
    if row < MOST_THINGS:
        counts[code] += 1
    else:
        row = things[code, :, NEAREST_M].argmax()
        if things[code, row, NEAREST_M] < nearest_m:
            return
    things[code, row, BEARING_DEG], things[code, row, HALF_WIDTH_DEG] = bearing_deg, half_width_deg
    things[code, row, NEAREST_M], things[code, row, FARTHEST_M] = nearest_m, farthest_m
    things[code, row, LARGENESS] = min(max(largeness, -1.0), 1.0)


@inlined
def _add_surface(
    things: NDArray[np.float32], counts: NDArray[np.int64], code: int, ray: int, range_m: float
) -> None:
    """A surface is one thing on each ray, from where it first shows to where it last does."""
    if counts[code] and things[code, counts[code] - 1, BEARING_DEG] == ray * RAY_DEG:
        things[code, counts[code] - 1, FARTHEST_M] = range_m
    else:
        _add(things, counts, code, ray * RAY_DEG, RAY_DEG / 2, range_m, range_m, 0.0)


@compiled
def _add_buildings(
    world: World,
    wall_m: NDArray[np.float32],
    building: NDArray[np.int32],
    things: NDArray[np.float32],
    counts: NDArray[np.int64],
) -> None:
    """One thing for each run of rays that meet the same building."""
    for first in range(RAYS):
        seen = building[first]
        is_courtyard = first == 0 and (building == seen).all()
        if seen == NO_BUILDING or (seen == building[first - 1] and not is_courtyard):
            continue
        rays, nearest_m, total_m, turn_sum, weight_sum = 0, wall_m[first], 0.0, 0.0, 0.0
        while rays < RAYS and building[(first + rays) % RAYS] == seen:
            distance_m = wall_m[(first + rays) % RAYS]
            nearest_m, total_m = min(nearest_m, distance_m), total_m + distance_m
            weight = (
                1 / (distance_m * distance_m) ** 2
            )  # a witness points at the near part of a long building
            turn_sum, weight_sum = turn_sum + rays * weight, weight_sum + weight
            rays += 1
        largeness = np.log(max(world.building_area_m2[seen], 1) / _USUAL_AREA_M2)
        if world.building_height_m[seen]:
            tallness = 2 * np.log(world.building_height_m[seen] / _USUAL_HEIGHT_M)
            largeness = max(largeness, tallness)
        middle_deg = (first + turn_sum / weight_sum) * RAY_DEG % 360
        half_deg = rays * RAY_DEG / 2
        _add(things, counts, BUILDING, middle_deg, half_deg, nearest_m, total_m / rays, largeness)
