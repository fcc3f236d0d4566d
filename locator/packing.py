"""A detection as the database holds it, for a case's photo and a run's alike."""

import io
import json
from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from locator.vision.boxes import BoxObservation, ImageBox
from locator.vision.observation import Observation

_BOXES_KEY = "boxes"  # of the text in a label image that was painted from boxes
_EDGES_KEY = "edges"


def pack(seen: Observation) -> dict[str, Any]:
    """The fields `camera` and `labels_png`."""
    png, text = io.BytesIO(), PngInfo()
    if isinstance(seen, BoxObservation):
        text.add_text(_BOXES_KEY, json.dumps(seen.boxes))
    if seen.edges is not None:
        text.add_text(_EDGES_KEY, json.dumps(seen.edges.tolist()), zip=True)
    if seen.labels is not None:
        Image.fromarray(seen.labels).save(png, "PNG", pnginfo=text)
    return {"camera": asdict(seen.camera), "labels_png": png.getvalue() or None}


def unpack_labels(labels_png: bytes) -> tuple[NDArray[np.uint8], list[ImageBox] | None]:
    """With the boxes that they were painted from, if they were."""
    png = Image.open(io.BytesIO(labels_png))
    rows = json.loads(png.info.get(_BOXES_KEY, "null"))
    return np.array(png), None if rows is None else [ImageBox(*row) for row in rows]


def unpack_edges(labels_png: bytes) -> NDArray[np.floating] | None:
    """Simulated views and older detections have none."""
    text = Image.open(io.BytesIO(labels_png)).info.get(_EDGES_KEY)
    return None if text is None else np.reshape(json.loads(text), (-1, 2, 2))
