"""Cutting an image into the tiles that the network reads, and joining their results."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from locator.vision.camera import Camera

PATCH_PX = 14
PANORAMA_PATCHES_PER_TURN = 112
PANORAMA_ELEVATIONS_DEG = (-32.0, 74.0)  # below is the vehicle, above is stretched beyond use
PHOTO_PATCHES = 1000
TILE_PATCHES = 28
OVERLAP_PATCHES = 2


@dataclass(frozen=True)
class Tiles:
    images: list[NDArray[np.uint8]]
    margins_px: list[tuple[int, int]]  # left and right, to drop when joining
    top_px: int  # where the tiles start in the resized image
    height_px: int  # of the resized image


def cut_tiles(rgb: NDArray[np.uint8], camera: Camera) -> Tiles:
    aspect = rgb.shape[1] / rgb.shape[0]
    if camera.projection == "perspective":
        rows = max(round(np.sqrt(PHOTO_PATCHES / aspect)), 1)
        resized = _resize(rgb, max(round(rows * aspect), 1), rows)
        return Tiles([resized], [(0, 0)], 0, len(resized))

    columns = max(round(PANORAMA_PATCHES_PER_TURN * camera.hfov_deg / 360), 2 * TILE_PATCHES)
    rows = max(round(columns / aspect), 1)
    resized = _resize(rgb, columns, rows)
    bearings_deg = np.linspace(-0.5, 0.5, 9)[:, None] * camera.hfov_deg
    _, band_v = camera.to_uv(bearings_deg, PANORAMA_ELEVATIONS_DEG)
    top = int(np.clip(round(np.median(band_v[:, 1]) * rows), 0, rows - 1))
    bottom = int(np.clip(round(band_v[:, 0].max() * rows), top + 1, rows))
    band = resized[top * PATCH_PX : bottom * PATCH_PX]

    images, margins_px = [], []
    for core in np.array_split(np.arange(columns), round(columns / TILE_PATCHES)):
        start, end = core[0] - OVERLAP_PATCHES, core[-1] + 1 + OVERLAP_PATCHES
        if not camera.is_full_circle:
            start, end = max(start, 0), min(end, columns)
        images.append(band.take(range(start * PATCH_PX, end * PATCH_PX), axis=1, mode="wrap"))
        margins_px.append(((core[0] - start) * PATCH_PX, (end - core[-1] - 1) * PATCH_PX))
    return Tiles(images, margins_px, top * PATCH_PX, len(resized))


def join_labels(tiles: Tiles, labels: list[NDArray[np.uint8]]) -> NDArray[np.uint8]:
    """One label image from each tile's, at half size. What no tile covered is unknown."""
    band = np.hstack(
        [
            part[:, left // 2 : part.shape[1] - right // 2]
            for part, (left, right) in zip(labels, tiles.margins_px, strict=True)
        ]
    )
    above = tiles.top_px // 2
    return np.pad(band, ((above, tiles.height_px // 2 - above - len(band)), (0, 0)))


def cut_label_tiles(tiles: Tiles, labels: NDArray[np.uint8]) -> list[NDArray[np.uint8]]:
    """The reverse of `join_labels`, for labels of the whole image at any size."""
    widths_px = [image.shape[1] for image in tiles.images]
    cores_px = np.subtract(widths_px, np.sum(tiles.margins_px, axis=1)) // 2
    size = (int(cores_px.sum()), tiles.height_px // 2)
    whole = cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT)
    band = np.asarray(whole[tiles.top_px // 2 :][: len(tiles.images[0]) // 2], np.uint8)
    starts_px = cores_px.cumsum() - cores_px - [left // 2 for left, _ in tiles.margins_px]
    return [
        band.take(range(start, start + width // 2), axis=1, mode="wrap")
        for start, width in zip(starts_px, widths_px, strict=True)
    ]


def _resize(rgb: NDArray[np.uint8], columns: int, rows: int) -> NDArray[np.uint8]:
    size = (columns * PATCH_PX, rows * PATCH_PX)
    method = cv2.INTER_AREA if size[0] < rgb.shape[1] else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(rgb, size, interpolation=method), np.uint8)
