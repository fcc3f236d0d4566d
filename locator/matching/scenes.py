"""Placing scenes wherever a camera can stand."""

import cv2
import numpy as np
from numpy.typing import NDArray

from locator.compiled import compiled
from locator.matching.world import (
    GROUND_MASK,
    PATH_CENTRE_BIT,
    ROAD_CENTRE_BIT,
    TILE_M,
    Ground,
    World,
    ground_at,
)

WAY_SPACING_M = 5
OPEN_SPACING_M = 8
PARK_SPACING_M = 12
_ROADSIDE_M = 16  # farther from any way, unmapped ground is mostly private
_REACH_M = 48
_WAY_BITS = ROAD_CENTRE_BIT | PATH_CENTRE_BIT

ON_ROAD, ON_PATH, IN_THE_OPEN = range(3)
# Most street photos are taken from a road. Per scene, as the log of a ratio.
KIND_LOG_PRIOR = np.array([0.0, -0.8, -1.5], np.float32)


@compiled
def scene_kinds(world: World, xy_m: NDArray[np.float32]) -> NDArray[np.uint8]:
    kinds = np.full(len(xy_m), IN_THE_OPEN, np.uint8)
    for scene in range(len(xy_m)):
        pixel = ground_at(world, xy_m[scene, 0], xy_m[scene, 1])
        if pixel & _WAY_BITS:
            kinds[scene] = ON_ROAD if pixel & ROAD_CENTRE_BIT else ON_PATH
    return kinds


def has_ways(world: World) -> bool:
    return any((tile & ROAD_CENTRE_BIT).any() for tile in world.ground)


def place_scenes(world: World, row: int, column: int, follow_ways: bool) -> NDArray[np.float32]:
    """Positions in one tile: along ways first, then in the open space that is left.

    Without `follow_ways`, as in a map with no roads, all free space near a building counts.
    """
    around = np.pad(world.ground_tile, 1)[row : row + 3, column : column + 3]
    if not around.any():
        return np.empty((0, 2), np.float32)
    margin = slice(TILE_M - _REACH_M, 2 * TILE_M + _REACH_M)
    pixels = np.block([[world.ground[tile] for tile in tiles] for tiles in around])[margin, margin]
    core = (slice(_REACH_M, -_REACH_M),) * 2
    surface = pixels & GROUND_MASK
    to_building_m = _distance_to(surface == Ground.BUILDING)[core]
    to_way_m = _distance_to(pixels & _WAY_BITS != 0)[core]
    pixels, surface = pixels[core], surface[core]

    outdoors = to_building_m > 0
    free = (to_building_m > 1) & (surface != Ground.WATER) & (surface != Ground.WOOD)
    public = (to_way_m < _ROADSIDE_M) | (not follow_ways)
    paved = (surface == Ground.PATH) | (surface == Ground.ROAD)
    green = (surface == Ground.GRASS) & (to_way_m < _REACH_M)
    chosen = np.zeros((TILE_M, TILE_M), np.bool_)
    for allowed, spacing_m in [
        (outdoors & (pixels & ROAD_CENTRE_BIT != 0), WAY_SPACING_M),
        (outdoors & (pixels & PATH_CENTRE_BIT != 0), WAY_SPACING_M),
        (free & (paved | (public & (to_building_m < _REACH_M))), OPEN_SPACING_M),
        (free & green, PARK_SPACING_M),
    ]:
        _scatter(chosen, allowed, spacing_m)
    corner_m = world.origin_m + np.array([column, row]) * TILE_M
    return (np.argwhere(chosen)[:, ::-1] + 0.5 + corner_m).astype(np.float32, order="C")


def _distance_to(mask: NDArray[np.bool_]) -> NDArray:
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 3)


@compiled
def _scatter(chosen: NDArray[np.bool_], allowed: NDArray[np.bool_], spacing_m: int) -> None:
    """Add allowed pixels to `chosen`, each at least the spacing from all the others."""
    for y, x in np.argwhere(chosen):
        _clear_disc(allowed, y, x, spacing_m)
    for y in range(TILE_M):
        for x in range(TILE_M):
            if allowed[y, x]:
                chosen[y, x] = True
                _clear_disc(allowed, y, x, spacing_m)


@compiled
def _clear_disc(allowed: NDArray[np.bool_], y: int, x: int, radius: int) -> None:
    for row in range(max(y - radius + 1, 0), min(y + radius, TILE_M)):
        half = int(np.sqrt(radius**2 - (row - y) ** 2 - 1))
        allowed[row, max(x - half, 0) : x + half + 1] = False
