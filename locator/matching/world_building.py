"""From a release's geometries to the arrays of a World."""

import math
from collections import defaultdict
from itertools import pairwise

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray

from gisdata.classes import CLASSES, NEIGHBOURHOOD
from gisdata.geometry import CityMap, ClassObjects
from locator.compiled import compiled
from locator.matching.fingerprints import mix
from locator.matching.world import (
    BRIDGE_BIT,
    PATH_CENTRE_BIT,
    POINT_CELL_M,
    POINT_CLASS_NAMES,
    ROAD_CENTRE_BIT,
    TILE_M,
    WALL_CELL_M,
    Ground,
    TileBox,
    World,
)

_POINT, _LINE, _POLYGON = 0, 1, 2
_SUBPIXEL_BITS = 3
_ROW_SPACING_M = 8.0  # of the trees in a row that is mapped as a line
_WALL_TOLERANCE_M = 0.3
# Later classes cover earlier ones: a road crosses water, and rails run in a road.
_GROUND_CLASSES = {
    "park": Ground.GRASS,
    "grass": Ground.GRASS,
    "wood": Ground.WOOD,
    "water": Ground.WATER,
    "rail": Ground.RAIL,
    "square": Ground.PATH,
    "cycle_route": Ground.PATH,
    "path": Ground.PATH,
    "road": Ground.ROAD,
    "building": Ground.BUILDING,
}
_CENTRE_BITS = {"road": ROAD_CENTRE_BIT, "path": PATH_CENTRE_BIT, "cycle_route": PATH_CENTRE_BIT}
_NOTHING = ClassObjects(np.empty(0, object), np.empty(0, np.float32), np.empty(0, np.float32))


def build_world(city_map: CityMap, box: TileBox | None = None) -> World:
    """All of the map, or what lies in the box."""
    objects = {name: found for name, found in city_map.objects.items() if name != NEIGHBOURHOOD}
    if box is None:
        if not objects:
            raise ValueError("The map has no buildings, roads or other objects. Import some first.")
        shapes = np.concatenate([found.geometries for found in objects.values()])
        box = TileBox.around(shapely.total_bounds(shapes).reshape(2, 2))
    # Tiles sit on multiples of TILE_M, so they stay the same when a release grows.
    origin_m, tile_counts = np.array(box[:2], float) * TILE_M, box.tile_counts
    return World(
        origin_m,
        *_draw_ground(objects, origin_m, tile_counts),
        *_grid_walls(objects.get("building", _NOTHING), origin_m, tile_counts),
        *_grid_points(objects, origin_m, tile_counts),
    )


def building_keys(city_map: CityMap) -> NDArray[np.uint64]:
    """For each building of its world, a number that is the same in any part of the map."""
    buildings = city_map.objects.get("building", _NOTHING)
    shapes, heights_m = buildings.geometries, np.nan_to_num(buildings.heights_m).astype(float)
    traits = np.vstack([shapely.bounds(shapes).T, shapely.area(shapes), heights_m])
    return mix(list(traits.view(np.uint64)))[shapely.get_dimensions(shapes) == _POLYGON]


def _grid_walls(buildings: ClassObjects, origin_m: NDArray, tile_counts: NDArray) -> tuple:
    is_outline = shapely.get_dimensions(buildings.geometries) == _POLYGON
    outlines = shapely.orient_polygons(buildings.geometries[is_outline])
    rings, ring_building = shapely.get_rings(outlines, return_index=True)
    rings = shapely.simplify(rings, _WALL_TOLERANCE_M, preserve_topology=False)
    corners, ring = shapely.get_coordinates(rings, return_index=True)
    joined = ring[1:] == ring[:-1]
    walls = np.hstack([corners[:-1], np.diff(corners, axis=0)])[joined]
    cells = tile_counts * (TILE_M // WALL_CELL_M)
    cell, wall = _cells_crossed((walls - [*origin_m, 0, 0]) / WALL_CELL_M, *cells)
    starts, order = group_by_cell(cell, cells.prod())
    return (
        starts,
        walls.astype(np.float32)[wall[order]],
        ring_building[ring[1:][joined]].astype(np.int32)[wall[order]],
        np.nan_to_num(buildings.heights_m[is_outline]).astype(np.float32),
        shapely.area(outlines).astype(np.float32),
    )


@compiled
def _cells_crossed(walls: NDArray, columns: int, rows: int) -> tuple[NDArray, NDArray]:
    cells, crossing = [], []
    for wall in range(len(walls)):
        x, y, dx, dy = walls[wall]
        west, east = math.floor(min(x, x + dx)), math.floor(max(x, x + dx))
        south, north = math.floor(min(y, y + dy)), math.floor(max(y, y + dy))
        for row in range(max(south, 0), min(north + 1, rows)):
            for column in range(max(west, 0), min(east + 1, columns)):
                offset = (column + 0.5 - x) * dy - (row + 0.5 - y) * dx
                if abs(offset) <= 0.501 * (abs(dx) + abs(dy)):
                    cells.append(row * columns + column)
                    crossing.append(wall)
    return np.array(cells), np.array(crossing)


def _grid_points(
    objects: dict[str, ClassObjects], origin_m: NDArray, tile_counts: NDArray
) -> tuple:
    parts = [np.empty((0, 4))]
    for name, found in objects.items():
        if name in _GROUND_CLASSES:
            continue
        is_row = (shapely.get_dimensions(found.geometries) == _LINE) & (name == "tree")
        shapes = shapely.centroid(found.geometries)
        shapes[is_row] = shapely.segmentize(found.geometries[is_row], _ROW_SPACING_M)
        xy_m, source = shapely.get_coordinates(shapes, return_index=True)
        heights_m = np.nan_to_num(found.heights_m[source], nan=CLASSES[name].height_m)
        codes = np.full(len(xy_m), POINT_CLASS_NAMES.index(name))
        parts.append(np.column_stack([xy_m, heights_m, codes]))
    points = np.concatenate(parts)
    tiles = (points[:, :2] - origin_m) // TILE_M
    points = points[((tiles >= 0) & (tiles < tile_counts)).all(axis=1)]
    cells = tile_counts * (TILE_M // POINT_CELL_M)
    column, row = ((points[:, :2] - origin_m) // POINT_CELL_M).astype(int).T
    starts, order = group_by_cell(row * cells[0] + column, cells.prod())
    return starts, points[order, :3].astype(np.float32), points[order, 3].astype(np.uint8)


def group_by_cell(cell: NDArray, cell_count: int) -> tuple[NDArray[np.int32], NDArray]:
    starts = np.concatenate([[0], np.bincount(cell, minlength=cell_count).cumsum()])
    return starts.astype(np.int32), np.argsort(cell, kind="stable")


def _draw_ground(
    objects: dict[str, ClassObjects], origin_m: NDArray, tile_counts: NDArray
) -> tuple:
    layers = {
        name: _Outlines(objects[name], CLASSES[name].width_m)
        for name in [*_GROUND_CLASSES, "bridge"]
        if name in objects
    }
    tiles = [np.zeros((TILE_M, TILE_M), np.uint8)]
    ground_tile = np.zeros(tile_counts[::-1], np.int32)
    for row, column in np.ndindex(ground_tile.shape):
        corner_m = origin_m + np.array([column, row]) * TILE_M
        reach = shapely.box(*(corner_m - 30), *(corner_m + TILE_M + 30))
        surface, flags = np.zeros((2, TILE_M, TILE_M), np.uint8)
        for name, layer in layers.items():
            if not len(near := layer.tree.query(reach)):
                continue
            shapes = layer.in_pixels(near, corner_m)
            if name == "bridge":
                flags |= _draw(np.zeros_like(flags), BRIDGE_BIT, *shapes)
                continue
            _draw(surface, _GROUND_CLASSES[name], *shapes)
            if name in _CENTRE_BITS:
                thin = {1: [line for lines in shapes[0].values() for line in lines]}
                flags |= _draw(np.zeros_like(flags), _CENTRE_BITS[name], thin, [])
        if surface.any():
            ground_tile[row, column] = len(tiles)
            tiles.append(surface | flags)
    return ground_tile, np.stack(tiles)


class _Outlines:
    """One class's lines and polygons, ready to draw on any tile."""

    def __init__(self, found: ClassObjects, default_width_m: float) -> None:
        self.tree = shapely.STRtree(found.geometries)
        dimensions = shapely.get_dimensions(found.geometries)
        lines, polygons = (np.flatnonzero(dimensions == kind) for kind in (_LINE, _POLYGON))
        rings, polygon = shapely.get_rings(found.geometries[polygons], return_index=True)
        owners = np.append(lines, polygons[polygon])
        order = np.argsort(owners, kind="stable")
        paths = np.append(found.geometries[lines], rings)[order]
        self.xy_m = shapely.get_coordinates(paths)
        self.path_starts = np.append(0, shapely.get_num_coordinates(paths).cumsum())
        self.shape_starts = np.searchsorted(owners[order], np.arange(len(dimensions) + 1))
        widths_m = np.nan_to_num(found.widths_m, nan=default_width_m).clip(1, 60)
        # OpenCV draws a thick line about one pixel wider than asked. A polygon is filled instead.
        thickness = (np.rint(widths_m).astype(int) - 1).clip(1)
        self.thickness = np.where(dimensions == _LINE, thickness, 0)

    def in_pixels(self, shapes: NDArray, corner_m: NDArray) -> tuple[dict[int, list], list[list]]:
        """The lines by their thickness, and the rings of each polygon."""
        paths, shape_edges = _runs(self.shape_starts, shapes)
        corners, path_edges = _runs(self.path_starts, paths)
        pixels = np.rint((self.xy_m[corners] - corner_m - 0.5) * 2**_SUBPIXEL_BITS)
        outlines = _split(_split(pixels.astype(np.int32), path_edges), shape_edges)
        lines, polygons = defaultdict[int, list](list), []
        for outline, thickness in zip(outlines, self.thickness[shapes].tolist(), strict=True):
            if thickness:
                lines[thickness] += outline
            elif outline:
                polygons.append(outline)
        return lines, polygons


def _draw(canvas: NDArray, value: int, lines: dict[int, list], polygons: list[list]) -> NDArray:
    colour = int(value)
    for thickness, alike in lines.items():
        cv2.polylines(canvas, alike, False, colour, thickness, shift=_SUBPIXEL_BITS)
    for rings in polygons:  # one at a time, or two that overlap would leave a hole
        cv2.fillPoly(canvas, rings, colour, shift=_SUBPIXEL_BITS)
    return canvas


def _runs(starts: NDArray, chosen: NDArray) -> tuple[NDArray, list[int]]:
    """The items of the chosen runs, one after another, and where each run begins among them."""
    sizes = starts[chosen + 1] - starts[chosen]
    edges = np.append(0, sizes.cumsum())
    return np.repeat(starts[chosen] - edges[:-1], sizes) + np.arange(edges[-1]), edges.tolist()


def _split(items: NDArray | list, edges: list[int]) -> list:
    return [items[start:end] for start, end in pairwise(edges)]
