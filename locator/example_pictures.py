"""Colouring a simulated view's labels, so that a person can read it as a street."""

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import distance_transform_edt

from locator.matching.rays import cast, fan
from locator.matching.render import CAMERA_HEIGHT_M
from locator.matching.world import World
from locator.vision.observation import Label, Observation

WIDTH_PX = 1800
RAYS = 4096
STOREY_M, BAY_M = 3.3, 2.9
_COLOURS = {
    Label.TREE: (74, 116, 66),
    Label.ROAD: (98, 101, 106),
    Label.PATH: (160, 156, 148),
    Label.GRASS: (120, 152, 88),
    Label.WATER: (86, 126, 152),
    Label.RAIL: (112, 100, 92),
    Label.TRAFFIC_SIGN: (44, 92, 178),
    Label.FENCE: (128, 116, 100),
    Label.VEHICLE: (66, 78, 96),
}
_PALETTE = np.array([_COLOURS.get(label, (52, 56, 60)) for label in Label], float)
_FACADES = np.array(
    [(222, 200, 156), (196, 150, 124), (214, 208, 196), (178, 172, 160), (226, 186, 146)], float
)
_HAZE, _ZENITH, _GLASS = np.array([(222, 231, 238), (104, 152, 208), (72, 88, 106)], float)


def draw_picture(
    world: World, xy_m: NDArray, grid_heading_deg: float, seen: Observation
) -> NDArray[np.uint8]:
    size_px = (WIDTH_PX, round(WIDTH_PX / seen.camera.aspect))
    labels = _enlarge(np.asarray(seen.labels), size_px)
    u, v = ((np.arange(side) + 0.5) / side for side in size_px)
    bearing_deg, elevation_deg = seen.camera.to_angles(u, v[:, None])

    directions = fan(np.radians(grid_heading_deg), 2 * np.pi / RAYS, RAYS)
    walls_m, buildings = cast(world, float(xy_m[0]), float(xy_m[1]), directions, 1)
    wall_m, building = walls_m[:, 0], buildings[:, 0]
    foot_m = xy_m + directions * wall_m[:, None]
    course_m = np.abs(np.gradient(foot_m, axis=0))
    along_m = foot_m[np.arange(RAYS), course_m.argmax(axis=1)]
    light = 0.78 + 0.22 * course_m[:, 0] / np.hypot(*course_m.T).clip(1e-6)

    ray = np.rint(bearing_deg / 360 * RAYS).astype(int) % RAYS
    height_m = CAMERA_HEIGHT_M + wall_m[ray] * np.tan(np.radians(elevation_deg))
    is_window = (height_m / STOREY_M % 1 > 0.5) & (along_m[ray] / BAY_M % 1 > 0.52)
    facade = (_FACADES[building % len(_FACADES)] * light[:, None])[ray]
    facade = _blend(facade, _GLASS, 0.8 * is_window * (wall_m[ray] < 120))

    grain = cv2.GaussianBlur(np.random.default_rng(0).normal(size=labels.shape), (0, 0), 2.5)
    picture = _PALETTE[labels] * (1 + grain * np.where(labels == Label.TREE, 1.1, 0.15))[..., None]
    for label, colours in (
        (Label.BUILDING, _blend(facade, _HAZE, wall_m[ray] / 450)),
        (Label.SKY, _blend(_HAZE, _ZENITH, (elevation_deg / 70).clip(0, 1) ** 0.7)),
    ):
        picture[labels == label] = colours[labels == label]
    return cv2.GaussianBlur(picture, (0, 0), 0.6).clip(0, 255).astype(np.uint8)


def _enlarge(labels: NDArray[np.uint8], size_px: tuple[int, int]) -> NDArray[np.uint8]:
    """With smooth edges, and the nearest label where there was none."""
    is_hole = np.isin(labels, (Label.UNKNOWN, Label.VEHICLE))
    nearest = distance_transform_edt(is_hole, return_distances=False, return_indices=True)
    labels = np.where(labels == Label.UNKNOWN, labels[tuple(nearest)], labels)
    masks = [cv2.resize((labels == label).astype(np.float32), size_px) for label in Label]
    return np.argmax(masks, axis=0).astype(np.uint8)


def _blend(colour: NDArray, other: NDArray, share: NDArray) -> NDArray:
    return colour + (other - colour) * share[..., None]
