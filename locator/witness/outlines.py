"""The walls around a position: how far one can see, and where each building lies."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from locator.compiled import inlined
from locator.matching.world import TILE_M, WALL_CELL_M, World

_MOST_WALLS, _MOST_OUTLINES = 16_384, 4096
_LANES = 32  # the walls are padded to a multiple of this, for vector instructions
_NEARNESS_UNIT_M = np.float32(2**20)  # only a maximum of integers compiles to such instructions
# Offsets are from the viewer: of the nearest point, and summed over the walls for the middle.
_MEASURES = ("east_m", "north_m", "nearest_m2", "east_sum", "north_sum", "weight")
_OUTLINE = np.dtype([("building", "i4"), *((name, "f4") for name in _MEASURES)])


class Walls(NamedTuple):
    """Scratch space that `gather_walls` fills for one position."""

    facing: NDArray[np.float32]  # [measure, wall]: its start east and north, then its run
    outlines: NDArray  # of the buildings, hidden ones too
    slots: NDArray[np.int16]  # by building: its row in `outlines` plus 1, or else 0


def make_walls(world: World) -> Walls:
    return Walls(
        np.empty((4, _MOST_WALLS + _LANES), np.float32),
        np.empty(_MOST_OUTLINES, _OUTLINE),
        np.zeros(len(world.building_area_m2), np.int16),
    )


@inlined
def rows_near(world: World, y_m: float, radius_m: float, cell_m: int) -> tuple[int, int]:
    """The first row of a grid that a disc touches, and the one past its last."""
    rows, from_origin_m = world.ground_tile.shape[0] * (TILE_M // cell_m), y_m - world.origin_m[1]
    first = max(int((from_origin_m - radius_m) / cell_m), 0)
    return first, min(int((from_origin_m + radius_m) / cell_m) + 1, rows)


@inlined
def cells_near(
    world: World, x_m: float, y_m: float, radius_m: float, cell_m: int, row: int
) -> tuple[int, int]:
    """The same for the cells of one row."""
    columns = world.ground_tile.shape[1] * (TILE_M // cell_m)
    aside_m = max(abs((row + 0.5) * cell_m + world.origin_m[1] - y_m) - cell_m / 2, 0)
    half_m, from_origin_m = np.sqrt(max(radius_m**2 - aside_m**2, 0)), x_m - world.origin_m[0]
    left = min(max(int((from_origin_m - half_m) / cell_m), 0), columns)
    right = min(max(int((from_origin_m + half_m) / cell_m) + 1, 0), columns)
    return row * columns + left, row * columns + right


@inlined
def gather_walls(
    world: World, x_m: float, y_m: float, radius_m: float, near: Walls
) -> tuple[int, int]:
    """How many facing walls and how many outlines `near` now holds."""
    walls, facing, wall_count, outline_count = world.walls, near.facing, 0, 0
    for row in range(*rows_near(world, y_m, radius_m, WALL_CELL_M)):
        left, right = cells_near(world, x_m, y_m, radius_m, WALL_CELL_M, row)
        for wall in range(np.uint32(world.wall_starts[left]), np.uint32(world.wall_starts[right])):
            if wall_count == _MOST_WALLS or outline_count == _MOST_OUTLINES:
                break
            to_x, to_y = walls[wall, 0] - np.float32(x_m), walls[wall, 1] - np.float32(y_m)
            run_x, run_y = walls[wall, 2], walls[wall, 3]
            moment, column = to_y * run_x - to_x * run_y, np.uint32(wall_count)
            facing[0, column], facing[1, column] = to_x, to_y
            facing[2, column], facing[3, column] = run_x, run_y
            wall_count += moment > 0.01  # or else the next one overwrites it

            building = np.uint32(world.wall_building[wall])
            if not near.slots[building]:
                outline = near.outlines[outline_count]
                outline.building, outline.nearest_m2 = building, 1e9
                outline.east_sum = outline.north_sum = outline.weight = 0
                near.slots[building] = outline_count = outline_count + 1
            _meet(near.outlines[np.uint32(near.slots[building] - 1)], to_x, to_y, run_x, run_y)
    for row in range(outline_count):
        near.slots[near.outlines[row].building] = 0
    while wall_count % _LANES:
        for measure in range(4):
            facing[measure, wall_count] = 0
        wall_count += 1
    return wall_count, outline_count


@inlined
def _meet(outline: np.record, to_x: float, to_y: float, run_x: float, run_y: float) -> None:
    along = -(to_x * run_x + to_y * run_y) / (run_x * run_x + run_y * run_y + np.float32(1e-6))
    along = min(max(along, np.float32(0)), np.float32(1))
    east_m, north_m = to_x + along * run_x, to_y + along * run_y
    distance_m2 = east_m * east_m + north_m * north_m
    if distance_m2 < outline.nearest_m2:
        outline.east_m, outline.north_m, outline.nearest_m2 = east_m, north_m, distance_m2
    # A wall is met once in each cell that it crosses, which already weighs a long one.
    weight = np.float32(min(abs(run_x) + abs(run_y), 0.7 * WALL_CELL_M) + 0.01)
    outline.east_sum += weight * (to_x + np.float32(0.5) * run_x)
    outline.north_sum += weight * (to_y + np.float32(0.5) * run_y)
    outline.weight += weight


@inlined
def clear_m(near: Walls, wall_count: int, east: float, north: float) -> float:
    """The distance to the first wall along a unit vector."""
    facing, nearness = near.facing, np.int32(1)
    to_east, to_north = np.float32(east), np.float32(north)
    for wall in range(np.uint32(wall_count)):
        along = to_east * facing[1, wall] - to_north * facing[0, wall]
        across = to_north * facing[2, wall] - to_east * facing[3, wall]
        moment = facing[1, wall] * facing[2, wall] - facing[0, wall] * facing[3, wall]
        per_m = min(across / max(moment, np.float32(0.01)), np.float32(100))
        hit = per_m if (along >= 0) & (along < across) else np.float32(0)
        nearness = max(nearness, np.int32(hit * _NEARNESS_UNIT_M))
    return float(_NEARNESS_UNIT_M / nearness)
