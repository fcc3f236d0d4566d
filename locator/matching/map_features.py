"""What the map holds along each bearing, laid out like a photo's features."""

import numpy as np
from numpy.typing import NDArray

from locator.compiled import compiled
from locator.matching.rays import GROUND_RANGES_M, NO_BUILDING, cast, fan, points_near
from locator.matching.render import POINT_LABEL
from locator.matching.view_features import (
    FEATURES,
    GROUND_KINDS,
    GROUND_START,
    PER_RAY,
    RAYS,
    RAYS_PER_SECTOR,
    SECTORS,
    SLOPE_SCALE,
    USUAL_CAMERA_HEIGHT_M,
    squash,
)
from locator.matching.world import BRIDGE_BIT, GROUND_MASK, Ground, World, ground_at
from locator.vision.observation import Label

HAS_WALL, NEARNESS, CLOSENESS, NEW_BUILDING, AREA, HAS_HEIGHT, KNOWN_ROOF, WALL_STEP = range(8)
HAS_BACK, BACK_NEARNESS, BACK_AREA, CROWN, HIDDEN_CROWN, TRUNK, POLE, SIGN = range(8, PER_RAY)
USUAL_RISE_M = 12.0  # NEARNESS is the ROOF that a wall this far above the camera would have
_RAY_RAD = 2 * np.pi / RAYS
_POINT_RANGE_M = 70.0
_CROWN_RADIUS_M = 4.0
_BRIDGE_KIND = GROUND_KINDS - 1


@compiled
def describe_poses(world: World, poses: NDArray[np.float64]) -> NDArray[np.float32]:
    """[pose, sector, feature], for rows of x, y and grid heading in radians."""
    features = np.empty((len(poses), SECTORS, FEATURES), np.float32)
    for number in range(len(poses)):
        x_m, y_m, heading_rad = poses[number]
        hits = cast(world, x_m, y_m, fan(heading_rad, _RAY_RAD, RAYS), 2)
        describe_pose(world, x_m, y_m, heading_rad, hits, features[number])
    return features


@compiled
def describe_pose(
    world: World,
    x_m: float,
    y_m: float,
    heading_rad: float,
    hits: tuple[NDArray, NDArray],
    out: NDArray[np.float32],
) -> None:
    distance_m, building = hits
    rays = np.zeros((RAYS, PER_RAY), np.float32)
    _add_walls(world, distance_m, building, rays)
    _add_points(points_near(world, x_m, y_m, _POINT_RANGE_M), heading_rad, distance_m, rays)
    directions = fan(heading_rad, _RAY_RAD, RAYS)
    out[:] = 0
    for ray in range(RAYS):
        sector = ray // RAYS_PER_SECTOR
        for feature in range(PER_RAY):
            out[sector, ray % RAYS_PER_SECTOR * PER_RAY + feature] = rays[ray, feature]
        for ring, range_m in enumerate(GROUND_RANGES_M):
            if range_m > distance_m[ray, 0]:
                break
            east_m, north_m = directions[ray, 0] * range_m, directions[ray, 1] * range_m
            pixel = ground_at(world, x_m + east_m, y_m + north_m)
            at = GROUND_START + ring * GROUND_KINDS
            if Ground.UNMAPPED < pixel & GROUND_MASK < Ground.BUILDING:
                out[sector, at + (pixel & GROUND_MASK) - 1] += 1 / RAYS_PER_SECTOR
            if pixel & BRIDGE_BIT:
                out[sector, at + _BRIDGE_KIND] += 1 / RAYS_PER_SECTOR


@compiled
def _add_walls(world: World, distance_m: NDArray, building: NDArray, rays: NDArray) -> None:
    area_m2, height_m = world.building_area_m2, world.building_height_m
    area, described = np.zeros(2, np.float32), np.full(2, NO_BUILDING)
    for ray in range(RAYS):
        for layer in range(2):
            if NO_BUILDING != building[ray, layer] != described[layer]:
                described[layer] = building[ray, layer]
                area[layer] = np.log(area_m2[described[layer]] / 150 + 0.03) / 2
        range_m = max(distance_m[ray, 0], np.float32(1))
        rays[ray, NEARNESS] = SLOPE_SCALE * np.log(np.float32(USUAL_RISE_M) / range_m)
        rays[ray, NEW_BUILDING] = building[ray, 0] != building[ray - 1, 0]
        if building[ray, 0] == NO_BUILDING:
            continue
        rays[ray, HAS_WALL], rays[ray, AREA] = 1, area[0]
        rays[ray, CLOSENESS] = min(6 / range_m, 2)
        if height_m[building[ray, 0]] > 0:
            rise_m = max(height_m[building[ray, 0]] - USUAL_CAMERA_HEIGHT_M, 0.5)
            rays[ray, HAS_HEIGHT] = 1
            rays[ray, KNOWN_ROOF] = SLOPE_SCALE * np.log(rise_m / range_m)
        if building[ray, 1] != NO_BUILDING:
            rays[ray, HAS_BACK], rays[ray, BACK_AREA] = 1, area[1]
            back_slope = np.float32(USUAL_RISE_M) / distance_m[ray, 1]
            rays[ray, BACK_NEARNESS] = SLOPE_SCALE * np.log(back_slope)
    for ray in range(RAYS):
        rays[ray, WALL_STEP] = squash(10 * (rays[ray, NEARNESS] - rays[ray - 1, NEARNESS]))


@compiled
def _add_points(points: NDArray, heading_rad: float, distance_m: NDArray, rays: NDArray) -> None:
    for point in range(len(points)):
        label = POINT_LABEL[int(points[point, 3])]
        if label == Label.UNKNOWN:
            continue
        centre, range_m = (points[point, 0] - heading_rad) / _RAY_RAD, max(points[point, 1], 1.5)
        size = min(np.sqrt(10 / range_m), 2.0)
        if label == Label.TREE:
            half = np.arctan(_CROWN_RADIUS_M / range_m) / _RAY_RAD
            for ray in range(int(np.ceil(centre - half)), int(np.floor(centre + half)) + 1):
                feature = CROWN if range_m < distance_m[ray % RAYS, 0] else HIDDEN_CROWN
                cover = size * (1 - 0.5 * ((ray - centre) / half) ** 2)
                rays[ray % RAYS, feature] = max(rays[ray % RAYS, feature], cover)
        feature = TRUNK if label == Label.TREE else POLE if label == Label.LAMP_POST else SIGN
        left = int(np.floor(centre))
        for ray in (left, left + 1):
            if range_m < distance_m[ray % RAYS, 0] + 1:
                mark = size**2 / 2 * (1 - abs(ray - centre))
                rays[ray % RAYS, feature] = max(rays[ray % RAYS, feature], mark)
