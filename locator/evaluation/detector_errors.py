"""How far labels are from the map at their true pose, and the simulator's noise that matches it.

Nothing here ranks, so the noise cannot be tuned towards a hit rate.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np
from numpy.typing import NDArray

from locator.matching.rays import NO_BUILDING, cast, fan
from locator.matching.render import CAMERA_HEIGHT_M, render_view
from locator.matching.world import World
from locator.vision.level_view import HORIZON_ROW, LOWEST_DEG, ROW_DEG, ROWS, to_level_view
from locator.vision.observation import Label, Observation

ERRORS = (
    "Mapped walls not labelled as building, %",
    "Open ground labelled as building, %",
    "Ground labelled as another kind of ground, %",
    "Error at the foot of a wall, degrees",
    "Roughness of one building's roofline, %",
)
_COLUMNS = 256
# A recorded position or heading is itself a little off, which is no error of the detector's.
_SHIFTS_M = (-3.0, 0.0, 3.0)
_TURNS = (-2, 0, 2)  # columns
_WALL_RANGE_M, _WALL_HEIGHT_M = 100.0, 5.0
_SLOPES = np.tan(np.radians(LOWEST_DEG + (np.arange(ROWS) + 0.5) * ROW_DEG))
_GROUNDS = (Label.ROAD, Label.PATH, Label.GRASS, Label.WATER, Label.RAIL)


def measure_errors(
    world: World, xy_m: NDArray, grid_heading_deg: float, seen: Observation
) -> NDArray[np.float64]:
    """One value for each of ERRORS, or NaN where the view holds nothing to measure it on."""
    view = to_level_view(np.asarray(seen.labels), seen.camera, _COLUMNS)
    view, drawn, wall_m, building = min(
        _nearby_poses(world, xy_m, np.radians(grid_heading_deg), view),
        key=lambda pose: np.count_nonzero(
            (pose[0] == Label.BUILDING)[:, :HORIZON_ROW]
            != (pose[1] == Label.BUILDING)[:, :HORIZON_ROW]
        ),
    )
    is_building, is_ground = view == Label.BUILDING, np.isin(view, _GROUNDS)
    is_open = np.isin(drawn, _GROUNDS) & (view != Label.UNKNOWN)
    is_low_wall = (
        (drawn == Label.BUILDING)
        & (view != Label.UNKNOWN)
        & (wall_m[:, None] < _WALL_RANGE_M)
        & (CAMERA_HEIGHT_M + wall_m[:, None] * _SLOPES < _WALL_HEIGHT_M)
    )
    has_wall = is_building[:, HORIZON_ROW] & (wall_m < _WALL_RANGE_M) & (building != NO_BUILDING)
    return np.array(
        [
            100 * _mean(~is_building[is_low_wall]),
            100 * _mean(is_building[is_open]),
            100 * _mean((view != drawn)[is_open & is_ground]),
            _foot_error_deg(is_building[has_wall], is_ground[has_wall], wall_m[has_wall]),
            100 * _roof_roughness(view, has_wall, wall_m, building),
        ]
    )


def mismatch(real: NDArray, simulated: NDArray) -> float:
    """Between two sets of [view, error], in standard deviations of the real views.

    Whole distributions are compared, since the worst views are the ones that get lost.
    """
    shares = np.linspace(0.025, 0.975, 20)
    gaps = np.nanquantile(simulated, shares, axis=0) - np.nanquantile(real, shares, axis=0)
    return float(np.sqrt(np.mean((gaps / np.nanstd(real, axis=0)) ** 2)))


def _nearby_poses(
    world: World, xy_m: NDArray, heading_rad: float, view: NDArray
) -> Iterator[tuple[NDArray, NDArray, NDArray, NDArray]]:
    directions = fan(heading_rad, 2 * np.pi / _COLUMNS, _COLUMNS)
    for x_m, y_m in xy_m + np.array(list(product(_SHIFTS_M, repeat=2))):
        wall_m, building = hits = cast(world, x_m, y_m, directions, 1)
        drawn = render_view(world, x_m, y_m, heading_rad, CAMERA_HEIGHT_M, hits, ROWS)
        for turn in _TURNS:
            yield np.roll(view, turn, axis=0), drawn, wall_m[:, 0], building[:, 0]


def _foot_error_deg(is_building: NDArray, is_ground: NDArray, wall_m: NDArray) -> float:
    """Where a wall is seen to meet the ground, with the camera's height fitted."""
    below = HORIZON_ROW - 1 - np.argmin(is_building[:, HORIZON_ROW - 1 :: -1], axis=1)
    is_clear = is_ground[np.arange(len(below)), below]
    if is_clear.sum() < 8:
        return np.nan
    dips_deg, wall_m = (HORIZON_ROW - 1 - below[is_clear]) * ROW_DEG, wall_m[is_clear]
    heights_m = np.linspace(1.0, 3.5, 26)[:, None]
    return np.abs(np.degrees(np.arctan(heights_m / wall_m)) - dips_deg).mean(axis=1).min()


def _roof_roughness(view: NDArray, has_wall: NDArray, wall_m: NDArray, building: NDArray) -> float:
    """The change in a roof's height from one bearing to the next. The map has few heights."""
    top = HORIZON_ROW + np.argmax(view[:, HORIZON_ROW:] != Label.BUILDING, axis=1)
    is_clear = has_wall & (view[np.arange(_COLUMNS), top] == Label.SKY)
    log_heights = np.log(CAMERA_HEIGHT_M + wall_m * _SLOPES[top])
    is_same = is_clear[1:] & is_clear[:-1] & (building[1:] == building[:-1])
    return _mean(np.abs(np.diff(log_heights))[is_same])


def _mean(values: NDArray) -> float:
    return float(values.mean()) if len(values) >= 8 else np.nan
