"""The parts of a city that get figures of their own, and where queries are put in them.

Outlines are shapely polygons in the city's metres.
"""

from collections.abc import Sequence

import numpy as np
import shapely
from numpy.typing import NDArray

from locator.matching.index import CityIndex
from locator.matching.scenes import ON_ROAD

NO_AREA = -1
MOST_HEXAGONS = 150
NARROWEST_HEXAGON_M = 250.0
_ADJOINING_M = 5.0  # published outlines leave slivers between them
_ROW_SHARE = np.sqrt(3) / 2  # of a hexagon's width: the step from one row to the next


def hexagons(xy_m: NDArray) -> list[shapely.Polygon]:
    """The cells that hold these points, north to south. They double in width until they are few."""
    width_m = NARROWEST_HEXAGON_M
    while len(centres := _hexagon_centres(xy_m / width_m)) > MOST_HEXAGONS:
        width_m *= 2
    angles = np.radians(30 + 60 * np.arange(6))
    corners = np.column_stack([np.cos(angles), np.sin(angles)]) / np.sqrt(3)
    centres = centres[np.lexsort((centres[:, 0], -centres[:, 1]))]
    return list(shapely.polygons(((centres[:, None] + corners) * width_m).round(3)))


def _hexagon_centres(xy: NDArray) -> NDArray:
    """Of cells one unit wide. They lie on two rectangular lattices, and the nearer point wins."""
    step = np.array([1, 2 * _ROW_SHARE])
    even, odd = np.rint(xy / step), np.floor(xy / step) + 0.5
    is_even = np.hypot(*(even * step - xy).T) <= np.hypot(*(odd * step - xy).T)
    cells = np.unique(np.where(is_even[:, None], even, odd).view(complex))
    return cells.view(float).reshape(-1, 2) * step


def areas_of(outlines: Sequence[shapely.Geometry], xy_m: NDArray) -> NDArray[np.int64]:
    """For each point the smallest area that holds it, or NO_AREA."""
    areas, by_x = np.full(len(xy_m), NO_AREA), np.argsort(xy_m[:, 0])
    x_m, y_m = np.ascontiguousarray(xy_m[by_x].T, float)
    for area in np.argsort(-shapely.area(outlines), kind="stable"):
        west_m, south_m, east_m, north_m = outlines[area].bounds
        first, end = np.searchsorted(x_m, west_m), np.searchsorted(x_m, east_m, side="right")
        near = first + np.flatnonzero((y_m[first:end] >= south_m) & (y_m[first:end] <= north_m))
        shapely.prepare(outlines[area])
        areas[by_x[near[shapely.intersects_xy(outlines[area], x_m[near], y_m[near])]]] = area
    return areas


def position_keys(xy_m: NDArray, seed: int) -> NDArray[np.uint64]:
    """Random numbers tied to places, so that two releases are asked the same questions."""
    keys = np.full(len(xy_m), seed, np.uint64)
    for metres in np.floor(xy_m).astype(np.int64).view(np.uint64).T:
        keys = (keys ^ metres) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(1)
        keys = (keys ^ (keys >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return keys ^ (keys >> np.uint64(32))


def sample_areas(
    index: CityIndex, outlines: Sequence[shapely.Geometry], count: int, seed: int
) -> NDArray[np.int64]:
    """Up to `count` scenes of each area: on roads first, then on paths, then in the open."""
    areas = areas_of(outlines, index.scene_xy_m)
    order = np.lexsort((position_keys(index.scene_xy_m, seed), index.scene_kind, areas))
    ordered = areas[order]
    place_in_area = np.arange(len(order)) - np.searchsorted(ordered, ordered)
    return order[(place_in_area < count) & (ordered != NO_AREA)]


def adjoining_road_scenes(
    index: CityIndex, outlines: Sequence[shapely.Geometry], count: int
) -> NDArray[np.int64]:
    """Up to `count` road scenes, from areas that touch, growing from the middle of the roads."""
    scenes = np.flatnonzero(index.scene_kind == ON_ROAD)
    areas = areas_of(outlines, index.scene_xy_m[scenes])
    scenes, areas = scenes[areas != NO_AREA], areas[areas != NO_AREA]
    if not len(scenes):
        raise ValueError("The paper's protocol puts its scenes on roads. Import the city's roads.")
    xy_m = index.scene_xy_m[scenes]
    from_middle_m = np.hypot(*(xy_m - np.median(xy_m, axis=0)).T)
    middle = shapely.Point(np.median(xy_m, axis=0))
    tree, start = shapely.STRtree(outlines), int(areas[from_middle_m.argmin()])
    taken, border = set(), {start}
    chosen: list[int] = []
    while border and len(chosen) < count:
        area = min(border, key=lambda area: (outlines[area].centroid.distance(middle), area))
        own = np.flatnonzero(areas == area)
        chosen += own[np.argsort(from_middle_m[own], kind="stable")].tolist()
        taken.add(area)
        border = border.union(tree.query(outlines[area], "dwithin", _ADJOINING_M).tolist()) - taken
    return np.sort(scenes[chosen[:count]])
