"""Boxes from labels. Photos and the map's scenes both go through here, so they split alike."""

import numpy as np
from numpy.typing import NDArray

from locator.compiled import compiled
from locator.vision.camera import Camera
from locator.vision.level_view import HIGHEST_DEG, LOWEST_DEG, ROWS, to_pooled_view
from locator.vision.observation import Label, Observation, Sighting

BOX_LABELS = (Label.BUILDING, Label.TREE, Label.WATER, Label.LAMP_POST, Label.TRAFFIC_SIGN)
BOX_COLUMNS = 128
_POOL = 4
BOX_ROWS = ROWS // _POOL
_WIDEST_DEG = 30.0  # a terrace or a row of trees is cut into equal parts no wider than this
_STEP_RATIO = 1.35  # a jump this large in its height starts a new object
_KIND = np.array([BOX_LABELS.index(label) if label in BOX_LABELS else -1 for label in Label])


def observe_labels(labels: NDArray[np.uint8], camera: Camera) -> Observation:
    view = to_pooled_view(labels, camera, BOX_COLUMNS)[:, _POOL // 2 :: _POOL].copy()
    sightings = tuple(
        Sighting(BOX_LABELS[int(kind)].name.lower(), (bearing + 180) % 360 - 180, *rest)
        for kind, bearing, *rest in find_boxes(view).tolist()
    )
    return Observation(camera, sightings, labels)


@compiled
def find_boxes(view: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Rows of position in BOX_LABELS, bearing, elevation, width, height and confidence.

    The confidence is the share of the object's columns, foot to top, that carries its label.
    """
    columns, rows = view.shape
    column_deg, row_deg = 360 / columns, (HIGHEST_DEG - LOWEST_DEG) / rows
    foot = np.zeros((len(BOX_LABELS), columns), np.int32)
    top, filled = np.zeros_like(foot), np.zeros_like(foot)
    for column in range(columns):
        row = 0
        while row < rows:
            label, run_start = view[column, row], row
            while row < rows and view[column, row] == label:
                row += 1
            kind = _KIND[label]
            if kind >= 0:
                if filled[kind, column] == 0:
                    foot[kind, column] = run_start
                top[kind, column] = row
                filled[kind, column] += row - run_start

    boxes = np.empty((foot.size, 6), np.float32)
    count = 0
    is_break = np.empty(columns, np.bool_)
    for kind in range(len(BOX_LABELS)):
        for column in range(columns):
            here = top[kind, column] - foot[kind, column]
            before = top[kind, column - 1] - foot[kind, column - 1]
            low, high = min(here, before), max(here, before)
            is_break[column] = low == 0 or high > _STEP_RATIO * low + 1
        # An unbroken ring starts at its tallest point, which turns with the view.
        first = np.argmax(is_break) if is_break.any() else np.argmax(top[kind])
        start = first
        while start < first + columns:
            end = start + 1
            while end < first + columns and not is_break[end % columns]:
                end += 1
            parts = int(np.ceil((end - start) * column_deg / _WIDEST_DEG))
            for part in range(parts if filled[kind, start % columns] else 0):
                left = start + (end - start) * part // parts
                right = start + (end - start) * (part + 1) // parts
                lowest, highest, pixels, extent = rows, 0, 0, 0
                for column in range(left, right):
                    at = column % columns
                    lowest, highest = min(lowest, foot[kind, at]), max(highest, top[kind, at])
                    pixels += filled[kind, at]
                    extent += top[kind, at] - foot[kind, at]
                if pixels >= 2:
                    boxes[count, 0] = kind
                    boxes[count, 1] = (left + right - 1) / 2 * column_deg % 360
                    boxes[count, 2] = LOWEST_DEG + (lowest + highest) / 2 * row_deg
                    boxes[count, 3] = (right - left) * column_deg
                    boxes[count, 4] = (highest - lowest) * row_deg
                    boxes[count, 5] = pixels / extent
                    count += 1
            start = end
    return boxes[:count]
