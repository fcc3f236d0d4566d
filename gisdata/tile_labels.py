"""Street names on a tile. Each place depends only on its street, so names run on across tiles."""

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray

_FONT = cv2.FontFace("sans")
_TEXT_PX = 20
_STRIP_PX = 32
_INK_BGR = (104, 96, 88)
_LONGEST_NAME = 40


def draw_names(canvas: NDArray[np.uint8], streets_px: NDArray, names: NDArray) -> None:
    """Writes each name along the middle of its street, where that is long and straight enough."""
    ink = np.zeros(canvas.shape[:2], np.uint8)
    for street, name in zip(streets_px, names, strict=True):
        if street is None or shapely.get_dimensions(street) != 1 or len(name) > _LONGEST_NAME:
            continue
        length_px = cv2.getTextSize((0, 0), name, (0, 0), _FONT, _TEXT_PX)[2] + 4
        if street.length < length_px * 1.1:
            continue
        along_px = (street.length + np.array([-length_px, length_px])) / 2
        ends = shapely.get_coordinates(shapely.line_interpolate_point(street, along_px))
        start, end = ends[np.argsort(ends[:, 0])]
        forward = (end - start) / length_px
        if np.hypot(*forward) < 0.98:
            continue
        strip = np.zeros((_STRIP_PX, length_px), np.uint8)
        cv2.putText(strip, name, (2, 23), (255,), _FONT, _TEXT_PX)
        down = np.array([-forward[1], forward[0]])
        placement = np.column_stack([forward, down, start - down * _STRIP_PX / 2])
        np.maximum(ink, cv2.warpAffine(strip, placement, ink.shape), out=ink)
    if ink.any():
        for cover, colour in ((cv2.dilate(ink, np.ones((3, 3))), (255, 255, 255)), (ink, _INK_BGR)):
            where = cover > 0
            share = cover[where, None] / 255
            canvas[where] = canvas[where] * (1 - share) + share * colour
