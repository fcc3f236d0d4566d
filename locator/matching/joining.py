"""Cutting what a district built down to its own tiles, and joining districts into one index.

The joins yield chunks for `write_index`, so that none holds more than one row of districts.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from locator.matching.index import TILE_RECORD
from locator.matching.index_files import Arrays
from locator.matching.scan import BLOCK, DESCRIPTOR_BYTES, to_blocks
from locator.matching.world import POINT_CELL_M, TILE_M, WALL_CELL_M, TileBox, World
from locator.matching.world_building import group_by_cell

_NO_WORLD: Arrays = {
    "ground": np.empty((0, TILE_M, TILE_M), np.uint8),
    "ground_cell": np.empty((0, 2), np.int32),
    "walls": np.empty((0, 4), np.float32),
    "wall_cell": np.empty((0, 2), np.int32),
    "wall_building": np.empty(0, np.int32),
    "building_key": np.empty(0, np.uint64),
    "building_height_m": np.empty(0, np.float32),
    "building_area_m2": np.empty(0, np.float32),
    "points": np.empty((0, 3), np.float32),
    "point_cell": np.empty((0, 2), np.int32),
    "point_class": np.empty(0, np.uint8),
}


def cut_world(world: World, box: TileBox, building_keys: NDArray[np.uint64]) -> Arrays:
    """What lies in the box, each with its cell's column and row from the frame's origin."""

    def inside(cells: NDArray, cell_m: int) -> tuple[NDArray[np.bool_], NDArray[np.int32]]:
        per_tile = TILE_M // cell_m
        row, column = np.divmod(cells, world.ground_tile.shape[1] * per_tile)
        at = (np.column_stack([column, row]) + world.origin_m // cell_m).astype(np.int32)
        is_inside = box.holds(*(at // per_tile).T)
        return is_inside, at[is_inside]

    drawn = np.flatnonzero(world.ground_tile)
    ground, ground_cell = inside(drawn, TILE_M)
    walls, wall_cell = inside(_cell_of_each(world.wall_starts), WALL_CELL_M)
    points, point_cell = inside(_cell_of_each(world.point_starts), POINT_CELL_M)
    return {
        "ground": world.ground[world.ground_tile.flat[drawn[ground]]],
        "ground_cell": ground_cell,
        "walls": world.walls[walls],
        "wall_cell": wall_cell,
        "wall_building": world.wall_building[walls],
        "building_key": building_keys,
        "building_height_m": world.building_height_m,
        "building_area_m2": world.building_area_m2,
        "points": world.points[points],
        "point_cell": point_cell,
        "point_class": world.point_class[points],
    }


def _cell_of_each(starts: NDArray) -> NDArray:
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts))


def join_worlds(boxes: Sequence[TileBox], cut_of: Callable[[TileBox], Arrays]) -> Iterator[Arrays]:
    """The boxes fill a rectangle, row by row from the south-west."""
    west, east = boxes[0].west, boxes[-1].east
    yield {
        "origin_m": np.array([west, boxes[0].south], float) * TILE_M,
        "ground": np.zeros((1, TILE_M, TILE_M), np.uint8),
        "wall_starts": np.zeros(1, np.int32),
        "point_starts": np.zeros(1, np.int32),
    }
    tile_count, wall_count, point_count, buildings = 1, 0, 0, _BuildingNumbers()
    for (south, north), row in groupby(boxes, lambda box: (box.south, box.north)):
        cuts, owners = [], 0
        for box in row:
            cut = _NO_WORLD | cut_of(box)
            yield {"ground": cut.pop("ground")}
            cuts.append(cut | {"wall_building": cut["wall_building"] + owners})
            owners += len(cut["building_key"])
        band = {name: np.concatenate([cut[name] for cut in cuts]) for name in cuts[0]}
        span = TileBox(west, south, east, north)
        ground_tile = np.zeros(span.tile_counts[::-1], np.int32)
        columns, rows = (band["ground_cell"] - span[:2]).T
        ground_tile[rows, columns] = tile_count + np.arange(len(rows))
        wall_starts, walls = _grid(band["wall_cell"], span, WALL_CELL_M)
        point_starts, points = _grid(band["point_cell"], span, POINT_CELL_M)
        numbers, is_new = buildings.assign(band["building_key"])
        yield {
            "ground_tile": ground_tile,
            "wall_starts": wall_starts[1:] + wall_count,
            "walls": band["walls"][walls],
            "wall_building": numbers[band["wall_building"][walls]],
            "building_height_m": band["building_height_m"][is_new],
            "building_area_m2": band["building_area_m2"][is_new],
            "point_starts": point_starts[1:] + point_count,
            "points": band["points"][points],
            "point_class": band["point_class"][points],
        }
        tile_count += len(rows)
        wall_count += len(walls)
        point_count += len(points)


def blank_world() -> Iterator[Arrays]:
    return join_worlds([TileBox(0, 0, 1, 1)], lambda box: {})


def _grid(cells: NDArray, span: TileBox, cell_m: int) -> tuple[NDArray, NDArray]:
    per_tile = TILE_M // cell_m
    width, height = span.tile_counts * per_tile
    columns, rows = (cells - np.array(span[:2]) * per_tile).T
    return group_by_cell(rows * width + columns, width * height)


class _BuildingNumbers:
    """A building on a border is in two districts, and rays must still see one building."""

    def __init__(self) -> None:
        self.keys, self.numbers, self.count = np.empty(0, np.uint64), np.empty(0, np.int32), 0

    def assign(self, keys: NDArray) -> tuple[NDArray[np.int32], NDArray[np.bool_]]:
        """For the next row of districts: each one's number, and whether that is new."""
        both, known = np.concatenate([self.keys, keys]), len(self.keys)
        _, firsts, same = np.unique(both, return_index=True, return_inverse=True)
        first = firsts[same[known:]]
        is_new = first == np.arange(known, len(both))
        numbers = np.concatenate([self.numbers, self.count + is_new.cumsum() - 1])[first]
        self.keys, self.numbers = keys, numbers.astype(np.int32)
        self.count += int(is_new.sum())
        return self.numbers, is_new


def join_places(districts: Iterable[Arrays]) -> Iterator[Arrays]:
    """Where the scenes stand."""
    count = 0
    for places in districts:
        records = places["tile_records"].astype(TILE_RECORD)
        records["start"] += count
        records["end"] += count
        count += len(places["scene_xy_m"])
        yield places | {"tile_records": records}


def join_looks(districts: Iterable[Arrays]) -> Iterator[Arrays]:
    """What the scenes see."""
    left_over, box_count = np.empty((0, DESCRIPTOR_BYTES), np.int8), 0
    yield {"box_starts": np.zeros(1, np.int64), "box_codes": np.empty(0, np.uint16)}
    for looks in districts:
        descriptors = np.concatenate([left_over, looks["descriptors"]])
        whole_blocks, left_over = np.split(descriptors, [len(descriptors) // BLOCK * BLOCK])
        yield {
            "descriptors": to_blocks(whole_blocks),
            "box_starts": box_count + looks["box_counts"].cumsum(dtype=np.int64),
            "box_codes": looks["box_codes"],
        }
        box_count += len(looks["box_codes"])
    yield {"descriptors": to_blocks(left_over)}
