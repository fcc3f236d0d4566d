"""A street, and panoramas of it that are drawn here by plain trigonometry."""

import numpy as np
from pyproj import Transformer

from tests.gisdata.files import RD, TOWER_RD

X_M, Y_M = TOWER_RD
# West, south, east and north from the tower, and height.
HOUSES_M = [(0, 10, 8, 20, 9), (30, 14, 45, 30, 18), (-12, -30, 20, -16, 14), (60, -20, 70, -9, 7)]
SKY, HOUSE, GROUND = (170, 200, 240), (150, 60, 40), (90, 90, 90)
GRID_NORTH_DEG = -0.4  # of the Dutch grid, there


def lonlat_at(east_m, north_m=0.0):
    return Transformer.from_crs(RD, 4326, always_xy=True).transform(X_M + east_m, Y_M + north_m)


def draw_panorama(east_m, heading_deg):
    bearings = np.radians((np.arange(1400) + 0.5) * 360 / 1400 - 180 + heading_deg - GRID_NORTH_DEG)
    slopes = np.tan(np.radians(90 - (np.arange(700)[:, None] + 0.5) * 180 / 700))
    rgb = np.where(slopes[..., None] > 0, SKY, GROUND) * np.ones((1400, 1))
    rays = np.stack([np.sin(bearings), np.cos(bearings)])
    for *corners_m, height_m in HOUSES_M:
        crossings_m = (np.reshape(corners_m, (2, 2)) - [east_m, 0])[..., None] / rays
        near_m, far_m = crossings_m.min(0).max(0), crossings_m.max(0).min(0)
        rise_m = 2 + slopes * near_m
        rgb[(near_m > 0) & (near_m < far_m) & (rise_m > 0) & (rise_m < height_m)] = HOUSE
    return rgb.astype(np.uint8)
