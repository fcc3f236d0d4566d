"""A city as flat arrays that compiled code can cast rays through and processes can share."""

from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gisdata.classes import CLASSES
from locator.compiled import inlined

TILE_M = 512
WALL_CELL_M = 16
POINT_CELL_M = 32
SIGHT_RANGE_M = 320.0  # under TILE_M, so that a tile's scenes see only the tiles that touch it

POINT_CLASS_NAMES = tuple(CLASSES)  # a point's class is a position in this tuple


class Ground(IntEnum):
    """The low bits of a ground pixel."""

    UNMAPPED = 0
    ROAD = 1
    PATH = 2
    GRASS = 3
    WATER = 4
    RAIL = 5
    WOOD = 6
    BUILDING = 7


GROUND_MASK = 7
ROAD_CENTRE_BIT = 8
PATH_CENTRE_BIT = 16
BRIDGE_BIT = 32


class World(NamedTuple):
    """Grids are indexed [y, x] from `origin_m`. A cell's items run from its start to the next."""

    origin_m: NDArray[np.float64]
    ground_tile: NDArray[np.int32]  # position in `ground`, whose tile 0 is blank
    ground: NDArray[np.uint8]  # tile, y, x at 1 m
    wall_starts: NDArray[np.int32]
    walls: NDArray[np.float32]  # x, y, dx, dy, with the building on the left
    wall_building: NDArray[np.int32]
    building_height_m: NDArray[np.float32]  # 0 where the map gives none
    building_area_m2: NDArray[np.float32]
    point_starts: NDArray[np.int32]
    points: NDArray[np.float32]  # x, y, height
    point_class: NDArray[np.uint8]


class TileBox(NamedTuple):
    """Whole tiles, counted from the frame's origin. East and north lie just outside."""

    west: int
    south: int
    east: int
    north: int

    @classmethod
    def around(cls, xy_m: NDArray) -> "TileBox":
        """These points' tiles, and those from which they can be seen."""
        low, high = xy_m.min(axis=0) // TILE_M, xy_m.max(axis=0) // TILE_M + 1
        return cls(*map(int, (*low, *high))).widened()

    @classmethod
    def of(cls, world: World) -> "TileBox":
        corner = world.origin_m // TILE_M
        return cls(*map(int, (*corner, *(corner + world.ground_tile.shape[::-1]))))

    @property
    def tile_counts(self) -> NDArray[np.int64]:
        return np.array([self.east - self.west, self.north - self.south])

    def widened(self) -> "TileBox":
        return TileBox(self.west - 1, self.south - 1, self.east + 1, self.north + 1)

    def holds(self, columns: NDArray, rows: NDArray) -> NDArray[np.bool_]:
        across = (columns >= self.west) & (columns < self.east)
        return across & (rows >= self.south) & (rows < self.north)


def save_world(world: World, folder: Path) -> None:
    for name, array in world._asdict().items():
        np.save(folder / f"{name}.npy", array)


def load_world(folder: Path) -> World:
    return World(*(map_array(folder / f"{name}.npy") for name in World._fields))


def map_array(path: Path) -> NDArray:
    # Copy-on-write: shared between processes, yet the same type to numba as an array in memory.
    return np.asarray(np.load(path, mmap_mode="c"))


@inlined
def ground_at(world: World, x_m: float, y_m: float) -> int:
    x, y = int(np.floor(x_m - world.origin_m[0])), int(np.floor(y_m - world.origin_m[1]))
    rows, columns = world.ground_tile.shape
    if x < 0 or y < 0 or x >= columns * TILE_M or y >= rows * TILE_M:
        return 0
    return world.ground[world.ground_tile[y // TILE_M, x // TILE_M], y % TILE_M, x % TILE_M]
