"""Which way the wall runs at each bearing, from the vanishing points of its sills and cornices.

A level edge fixes one direction: where its line meets the horizon. That needs no height and no
distance. Ray r of RAYS looks r + 0.5 steps clockwise from behind the camera. Direction d runs d
steps clockwise from the camera's heading, or the opposite way.
"""

import numpy as np
from numpy.typing import NDArray

from locator.vision.camera import Camera, Floats
from locator.vision.observation import Label
from locator.vision.vanishing import error_density

RAYS = 256
DIRECTIONS = RAYS // 2
STEP_RAD = 2 * np.pi / RAYS
BEARINGS_RAD = (np.arange(RAYS) + 0.5) * STEP_RAD - np.pi
_UPRIGHT_RAD = np.radians(6)
_ERROR_RAD = np.radians(2)  # of an edge's slope, mostly from the camera's tilt
_END_ERROR_RAD = np.radians(0.1)
_EVIDENCE_PER_EDGE = 0.5
_INDEPENDENT_EDGES = 4  # more than so many, one above the other, share their errors
_UNMAPPED_SHARE = 0.15  # of the facades that are seen: awnings, bays, garden walls


def wall_direction_odds(edges: Floats, labels: NDArray[np.uint8], camera: Camera) -> Floats:
    """[ray, direction]: log odds against any direction. 0 where no edge on a building tells."""
    ends = _unit_rays(*np.radians(camera.to_angles(edges[..., 0], edges[..., 1])))
    ends = ends[_is_on_building(ends.sum(axis=1), labels, camera)]
    normals = np.cross(ends[:, 0], ends[:, 1])
    lengths_rad = np.linalg.norm(normals, axis=1)
    along = ends[:, 1] - ends[:, 0]
    leans = np.abs(normals[:, 2]) > np.sin(_UPRIGHT_RAD) * np.abs(along[:, 2])
    ends, normals, along, lengths_rad = (x[leans] for x in (ends, normals, along, lengths_rad))

    level = _unit_rays(np.arange(DIRECTIONS) * STEP_RAD, np.zeros(DIRECTIONS)).T
    errors_rad = np.arctan2(np.abs(normals @ level), np.abs(along @ level))
    variances = (_ERROR_RAD**2 + (_END_ERROR_RAD / lengths_rad) ** 2)[:, None]
    fits = np.log1p(error_density(errors_rad, variances))

    crosses = _crosses(ends)
    crowding = np.maximum(crosses.sum(axis=1, keepdims=True) / _INDEPENDENT_EDGES, 1)
    log_odds = _EVIDENCE_PER_EDGE * (crosses @ fits) / np.sqrt(crowding)
    odds = np.exp(log_odds - log_odds.max(axis=1, keepdims=True))
    return np.log1p((1 - _UNMAPPED_SHARE) * (odds / odds.mean(axis=1, keepdims=True) - 1))


def _unit_rays(bearing_rad: Floats, elevation_rad: Floats) -> NDArray[np.float32]:
    """(..., 3) as right, forward and up."""
    level = np.cos(elevation_rad)
    parts = [np.sin(bearing_rad) * level, np.cos(bearing_rad) * level, np.sin(elevation_rad)]
    return np.stack(parts, -1, dtype=np.float32)


def _is_on_building(rays: Floats, labels: NDArray[np.uint8], camera: Camera) -> NDArray[np.bool_]:
    right, forward, up = rays.T
    angles_rad = np.arctan2(right, forward), np.arctan2(up, np.hypot(right, forward))
    u, v = np.nan_to_num(camera.to_uv(*np.degrees(angles_rad))).clip(0, 1 - 1e-6)
    rows, columns = labels.shape
    return labels[(v * rows).astype(int), (u * columns).astype(int)] == Label.BUILDING


def _crosses(ends: Floats) -> NDArray[np.float32]:
    """[ray, edge]: 1 where the edge comes within a ray's width of the ray."""
    first, last = np.arctan2(ends[..., 0], ends[..., 1]).T
    half_rad = ((last - first + np.pi) % (2 * np.pi) - np.pi) / 2
    nearness = np.cos(BEARINGS_RAD.astype(np.float32)[:, None] - (first + half_rad))
    return (nearness > np.cos(np.abs(half_rad) + STEP_RAD)).astype(np.float32)
