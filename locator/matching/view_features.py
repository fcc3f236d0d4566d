"""What a photo shows along each bearing, as numbers that the networks read.

The circle has RAYS bearings, grouped into SECTORS. A sector's row holds the features of each of
its rays, then the share of each kind of ground at each range.
"""

import numpy as np
from numpy.typing import NDArray

from locator.compiled import compiled
from locator.matching.rays import GROUND_RANGES_M
from locator.vision.camera import Camera
from locator.vision.level_view import HORIZON_ROW, LOWEST_DEG, ROW_DEG, ROWS, to_pooled_view
from locator.vision.observation import Label

RAYS = 128
SECTORS = 32
RAYS_PER_SECTOR = RAYS // SECTORS
PER_RAY = 16
GROUND_KINDS = 7
GROUND_START = RAYS_PER_SECTOR * PER_RAY
FEATURES = GROUND_START + len(GROUND_RANGES_M) * GROUND_KINDS
USUAL_CAMERA_HEIGHT_M = 2.0

SEEN, HAS_BUILDING, ROOF, ROOF_IS_CLEAR, SKY, HAS_SKY, BASE, BASE_IS_CLEAR = range(8)
TRUNK, LOW_CROWN, HIGH_CROWN, POLE, SIGN, FENCE, GROUND_END, ROOF_STEP = range(8, PER_RAY)
SLOPE_SCALE = 0.6  # ROOF and SKY are the log of the elevation's tangent, times this
DIP_SCALE = 3.0  # BASE and GROUND_END are the tangent of the angle below the horizon, times this

_EDGE_SLOPE = np.tan(np.radians(LOWEST_DEG + np.arange(ROWS + 1) * ROW_DEG))
_LOG_SLOPE = SLOPE_SCALE * np.log(_EDGE_SLOPE.clip(0.015))
_DIP = DIP_SCALE * (-_EDGE_SLOPE).clip(-0.05)
_ROW_RANGE_M = -2 * USUAL_CAMERA_HEIGHT_M / (_EDGE_SLOPE[:-1] + _EDGE_SLOPE[1:])[: HORIZON_ROW - 2]
_RING = np.abs(np.log(_ROW_RANGE_M[:, None] / GROUND_RANGES_M)).argmin(axis=1)
_RING_SHARE = 1 / (RAYS_PER_SECTOR * np.bincount(_RING)[_RING])
_GROUND_LABELS = [
    Label[name] for name in ["ROAD", "PATH", "GRASS", "WATER", "RAIL", "TREE", "BUILDING"]
]
_GROUND_KIND = np.array([_GROUND_LABELS.index(x) if x in _GROUND_LABELS else -1 for x in Label])
_IS_FLAT = np.array([label in _GROUND_LABELS[:5] for label in Label])
_TRUNK_ROWS = (HORIZON_ROW - 6, HORIZON_ROW + 6)
_HIGH_CROWN_ROW = HORIZON_ROW + 40


def describe_labels(labels: NDArray[np.uint8], camera: Camera) -> NDArray[np.float32]:
    """[shift, sector, feature]: the view moved right by each number of rays within a sector."""
    view = to_pooled_view(labels, camera, RAYS)
    return np.stack([describe_view(np.roll(view, shift, 0)) for shift in range(RAYS_PER_SECTOR)])


def seen_rays(features: NDArray[np.float32]) -> NDArray[np.bool_]:
    """[view, ray]"""
    return features[..., SEEN:GROUND_START:PER_RAY].reshape(len(features), RAYS) > 0


@compiled
def describe_view(view: NDArray[np.uint8]) -> NDArray[np.float32]:
    """[sector, feature] of a level view with RAYS columns."""
    features = np.zeros((SECTORS, FEATURES), np.float32)
    rays = np.zeros((RAYS, PER_RAY), np.float32)
    for ray in range(RAYS):
        _describe_column(view[ray], rays[ray])
        if rays[ray, SEEN]:
            for row in range(len(_RING)):
                kind = _GROUND_KIND[view[ray, row]]
                if kind >= 0:
                    at = GROUND_START + _RING[row] * GROUND_KINDS + kind
                    features[ray // RAYS_PER_SECTOR, at] += _RING_SHARE[row]
    for ray in range(RAYS):
        if rays[ray, HAS_BUILDING] and rays[ray - 1, HAS_BUILDING]:
            rays[ray, ROOF_STEP] = squash(10 * (rays[ray, ROOF] - rays[ray - 1, ROOF]))
    features[:, :GROUND_START] = rays.reshape(SECTORS, GROUND_START)
    return features


@compiled
def squash(value: float) -> float:
    return 2 * value / (1 + abs(value))


@compiled
def _describe_column(column: NDArray[np.uint8], out: NDArray[np.float32]) -> None:
    base, roof, sky, ground_end, top = -1, -1, -1, -1, -1
    base_is_clear, roof_is_settled = False, False
    end = 0
    while end < ROWS:
        start, label = end, column[end]
        while end < ROWS and column[end] == label:
            end += 1
        if label == Label.UNKNOWN or label == Label.INDOOR:
            continue
        top = end
        if label == Label.BUILDING:
            if end - start >= 2 and end > HORIZON_ROW - 2 and not roof_is_settled:
                if base < 0:
                    base, base_is_clear = start, ground_end == start
                roof = end
        elif label == Label.SKY:
            if sky < 0 or (sky < roof and not roof_is_settled):
                sky = start
            # What hangs above a stretch of open sky is a bridge or a sign, not this roof.
            roof_is_settled |= end - start >= 6
        elif label == Label.TREE:
            out[TRUNK] += max(min(end, _TRUNK_ROWS[1]) - max(start, _TRUNK_ROWS[0]), 0) / 12
            out[LOW_CROWN] += max(min(end, _HIGH_CROWN_ROW) - max(start, _TRUNK_ROWS[1]), 0) / 30
            out[HIGH_CROWN] += max(end - max(start, _HIGH_CROWN_ROW), 0) / 60
        elif label == Label.LAMP_POST:
            out[POLE] += (end - start) / 30
        elif label == Label.TRAFFIC_SIGN:
            out[SIGN] = 1
        elif label == Label.FENCE:
            out[FENCE] += (end - start) / 20
        elif _IS_FLAT[label] and start < HORIZON_ROW + 2:
            ground_end = end
    if top < 0:
        return
    out[SEEN] = 1
    out[POLE], out[FENCE] = min(out[POLE], 1.5), min(out[FENCE], 1.5)
    out[HAS_SKY], out[SKY] = sky >= 0, _LOG_SLOPE[sky if sky >= 0 else top]
    out[GROUND_END] = _DIP[max(ground_end, 0)]
    if roof >= 0:
        out[HAS_BUILDING], out[ROOF] = 1, _LOG_SLOPE[roof]
        out[ROOF_IS_CLEAR] = 0 <= sky - roof <= 2
        out[BASE], out[BASE_IS_CLEAR] = _DIP[base], base_is_clear
