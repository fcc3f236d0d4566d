"""What the map holds around a position. Bearings here are radians clockwise from grid north."""

import numpy as np
from numpy.typing import NDArray

from locator.compiled import compiled
from locator.matching.world import (
    POINT_CELL_M,
    SIGHT_RANGE_M,
    TILE_M,
    WALL_CELL_M,
    World,
)

GROUND_RANGES_M = np.array([3.5, 5.0, 7.0, 10.0, 14.0, 20.0, 30.0, 45.0], np.float32)
NO_BUILDING = -1


@compiled
def fan(first_rad: float, step_rad: float, count: int) -> NDArray[np.float32]:
    """Unit vectors (east, north) of evenly spaced bearings."""
    directions = np.empty((count, 2), np.float32)
    east, north = np.sin(first_rad), np.cos(first_rad)
    sine, cosine = np.sin(step_rad), np.cos(step_rad)
    for ray in range(count):
        directions[ray, 0], directions[ray, 1] = east, north
        east, north = east * cosine + north * sine, north * cosine - east * sine
    return directions


@compiled
def cast(
    world: World, x_m: float, y_m: float, directions: NDArray[np.float32], layers: int
) -> tuple[NDArray[np.float32], NDArray[np.int32]]:
    """Distance and number of the buildings along each direction, as [ray, layer].

    Layer 0 is the first wall. Each later layer is a building clearly behind the one before, which
    shows if it is taller. A miss is NO_BUILDING at SIGHT_RANGE_M.
    """
    distance_m = np.full((len(directions), layers), SIGHT_RANGE_M, np.float32)
    building = np.full((len(directions), layers), NO_BUILDING, np.int32)
    starts, walls, wall_building = world.wall_starts, world.walls, world.wall_building
    rows = world.ground_tile.shape[0] * (TILE_M // WALL_CELL_M)
    columns = world.ground_tile.shape[1] * (TILE_M // WALL_CELL_M)
    grid_x, grid_y = (
        (x_m - world.origin_m[0]) / WALL_CELL_M,
        (y_m - world.origin_m[1]) / WALL_CELL_M,
    )
    x, y = np.float32(x_m), np.float32(y_m)
    for ray in range(len(directions)):
        east, north = directions[ray, 0], directions[ray, 1]
        column, row = int(np.floor(grid_x)), int(np.floor(grid_y))
        per_column_m = WALL_CELL_M / max(abs(east), 1e-6)
        per_row_m = WALL_CELL_M / max(abs(north), 1e-6)
        next_column_m = (column + 1 - grid_x if east > 0 else grid_x - column) * per_column_m
        next_row_m = (row + 1 - grid_y if north > 0 else grid_y - row) * per_row_m
        layer, nearest_m, limit_m, previous = 0, np.float32(0.05), SIGHT_RANGE_M, NO_BUILDING
        while 0 <= column < columns and 0 <= row < rows:
            leave_m = min(next_column_m, next_row_m)
            best_m, best = np.float32(min(leave_m + 1e-3, limit_m)), NO_BUILDING
            if leave_m > nearest_m:
                cell = row * columns + column
                for wall in range(np.uint32(starts[cell]), np.uint32(starts[cell + 1])):
                    to_x, to_y = walls[wall, 0] - x, walls[wall, 1] - y
                    facing = north * walls[wall, 2] - east * walls[wall, 3]
                    along = east * to_y - north * to_x
                    if (along >= 0) & (along < facing):
                        hit_m = (to_y * walls[wall, 2] - to_x * walls[wall, 3]) / facing
                        if nearest_m < hit_m < best_m and wall_building[wall] != previous:
                            best_m, best = hit_m, wall_building[wall]
            if best != NO_BUILDING:
                distance_m[ray, layer], building[ray, layer] = best_m, best
                layer, previous = layer + 1, best
                if layer == layers:
                    break
                nearest_m = np.float32(1.15 * best_m + 2)
                limit_m = min(3.0 * float(best_m) + 30, SIGHT_RANGE_M)
            elif leave_m >= limit_m:
                break
            elif next_column_m < next_row_m:
                column += 1 if east > 0 else -1
                next_column_m += per_column_m
            else:
                row += 1 if north > 0 else -1
                next_row_m += per_row_m
    return distance_m, building


@compiled
def points_near(world: World, x_m: float, y_m: float, radius_m: float) -> NDArray[np.float32]:
    """Rows of bearing, distance, height and class of the points in reach, hidden ones too."""
    rows = world.ground_tile.shape[0] * (TILE_M // POINT_CELL_M)
    columns = world.ground_tile.shape[1] * (TILE_M // POINT_CELL_M)
    x, y = x_m - world.origin_m[0], y_m - world.origin_m[1]
    left = min(max(int((x - radius_m) // POINT_CELL_M), 0), columns)
    right = min(max(int((x + radius_m) // POINT_CELL_M) + 1, 0), columns)
    near_rows = range(
        max(int((y - radius_m) // POINT_CELL_M), 0),
        min(int((y + radius_m) // POINT_CELL_M) + 1, rows),
    )
    starts, points = world.point_starts, world.points
    count = 0
    for row in near_rows:
        count += starts[row * columns + right] - starts[row * columns + left]
    found = np.empty((count, 4), np.float32)
    count = 0
    for row in near_rows:
        for point in range(starts[row * columns + left], starts[row * columns + right]):
            east_m, north_m = points[point, 0] - x_m, points[point, 1] - y_m
            distance_m = np.sqrt(east_m**2 + north_m**2)
            if distance_m <= radius_m:
                found[count, 0] = np.arctan2(east_m, north_m)
                found[count, 1] = distance_m
                found[count, 2] = points[point, 2]
                found[count, 3] = world.point_class[point]
                count += 1
    return found[:count]
