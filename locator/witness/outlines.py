"""The buildings around a position, each with its nearest point and how much of it shows."""

import numpy as np
from numpy.typing import NDArray

from locator.compiled import compiled, inlined
from locator.matching.rays import NO_BUILDING
from locator.matching.world import TILE_M, WALL_CELL_M, World

NO_OUTLINE = -1
_WALLS_WITHIN_M = 90.0  # farther buildings are found by the rays alone
_MOST_OUTLINES = 1024
# The nearest point is an offset from the viewer. The sums point at the middle of the facing walls.
_MEASURES = ("east_m", "north_m", "nearest_m", "east_sum", "north_sum", "ray_sum_m")
_OUTLINE = np.dtype([("building", "i4"), ("rays", "i4"), *((name, "f4") for name in _MEASURES)])


@compiled
def outlines_near(
    world: World,
    x_m: float,
    y_m: float,
    directions: NDArray[np.float32],
    wall_m: NDArray[np.float32],
    building: NDArray[np.int32],
    slots: NDArray[np.int32],
) -> NDArray:
    """Hidden buildings too. `slots` is scratch space: NO_OUTLINE for each of the city's."""
    outlines, count = np.empty(_MOST_OUTLINES, _OUTLINE), 0
    for ray in range(len(directions)):
        if building[ray, 0] != NO_BUILDING:
            east_m = directions[ray, 0] * wall_m[ray, 0]
            north_m = directions[ray, 1] * wall_m[ray, 0]
            count = _meet(outlines, count, slots, building[ray, 0], east_m, north_m)
            outline = outlines[slots[building[ray, 0]]]
            outline.rays += 1
            outline.ray_sum_m += wall_m[ray, 0]

    rows = world.ground_tile.shape[0] * (TILE_M // WALL_CELL_M)
    columns = world.ground_tile.shape[1] * (TILE_M // WALL_CELL_M)
    grid_x = (x_m - world.origin_m[0]) / WALL_CELL_M
    grid_y = (y_m - world.origin_m[1]) / WALL_CELL_M
    radius, walls = _WALLS_WITHIN_M / WALL_CELL_M, world.walls
    for row in range(max(int(grid_y - radius), 0), min(int(grid_y + radius) + 1, rows)):
        half = np.sqrt(max(radius**2 - (row + 0.5 - grid_y) ** 2, 0))
        left = row * columns + min(max(int(grid_x - half), 0), columns)
        right = row * columns + min(max(int(grid_x + half) + 1, 0), columns)
        for wall in range(np.uint32(world.wall_starts[left]), np.uint32(world.wall_starts[right])):
            to_x, to_y = walls[wall, 0] - np.float32(x_m), walls[wall, 1] - np.float32(y_m)
            run_x, run_y = walls[wall, 2], walls[wall, 3]
            if to_y * run_x <= to_x * run_y or count == _MOST_OUTLINES:
                continue  # it faces away
            length_m2 = run_x * run_x + run_y * run_y
            along = -(to_x * run_x + to_y * run_y) / length_m2
            along = min(max(along, np.float32(0)), np.float32(1))
            owner = world.wall_building[wall]
            count = _meet(outlines, count, slots, owner, to_x + along * run_x, to_y + along * run_y)
            outline = outlines[slots[owner]]
            # A wall is met once in each cell that it crosses, which already weighs a long one.
            weight_m = min(np.sqrt(length_m2), np.float32(WALL_CELL_M / 2))
            outline.east_sum += weight_m * (to_x + run_x / 2)
            outline.north_sum += weight_m * (to_y + run_y / 2)
    for outline in outlines[:count]:
        slots[outline.building] = NO_OUTLINE
    return outlines[:count]


@inlined
def _meet(
    outlines: NDArray, count: int, slots: NDArray, building: int, east_m: float, north_m: float
) -> int:
    """Record one point of a building, and return how many buildings there now are."""
    distance_m = max(np.sqrt(east_m * east_m + north_m * north_m), np.float32(0.5))
    is_new = slots[building] == NO_OUTLINE
    if is_new:
        slots[building] = count
    outline = outlines[slots[building]]
    if is_new:
        outline.building, outline.rays, outline.ray_sum_m = building, 0, 0
        outline.east_sum, outline.north_sum = east_m, north_m
    if is_new or distance_m < outline.nearest_m:
        outline.east_m, outline.north_m, outline.nearest_m = east_m, north_m, distance_m
    return count + is_new
