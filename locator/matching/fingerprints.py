"""Telling which tiles' scenes a new release leaves as they were."""

import zlib

import numpy as np
from numpy.typing import NDArray

from locator.matching.world import POINT_CELL_M, TILE_M, WALL_CELL_M, World


def tile_fingerprints(world: World) -> NDArray[np.uint64]:
    """[row, column]: a hash of all that can be seen from each tile, whatever its order."""
    owner = world.wall_building
    walls = [*world.walls.T, world.building_height_m[owner], world.building_area_m2[owner]]
    points = [*world.points.T, world.point_class.astype(np.float32)]
    ground = np.array([0, *(zlib.crc32(tile) for tile in world.ground[1:])], np.uint64)
    contents = (
        ground[world.ground_tile]
        + _sum_by_tile(walls, world.wall_starts, WALL_CELL_M, world.ground_tile.shape)
        + _sum_by_tile(points, world.point_starts, POINT_CELL_M, world.ground_tile.shape)
    )
    around = np.lib.stride_tricks.sliding_window_view(np.pad(contents, 1), (3, 3))
    return mix(list(around.reshape(*contents.shape, 9).transpose(2, 0, 1)))


def _sum_by_tile(
    columns: list[NDArray], starts: NDArray, cell_m: int, shape: tuple[int, ...]
) -> NDArray[np.uint64]:
    hashes = mix([np.ascontiguousarray(column).view(np.uint32) for column in columns])
    running = np.concatenate([np.zeros(1, np.uint64), hashes.cumsum()])
    side = TILE_M // cell_m
    return np.diff(running[starts]).reshape(shape[0], side, shape[1], side).sum(axis=(1, 3))


def mix(columns: list[NDArray]) -> NDArray[np.uint64]:
    mixed = np.zeros(columns[0].shape, np.uint64)
    for column in columns:
        mixed = (mixed + column) * np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(29)
    return mixed
