"""A detection as the database holds it, for a case's photo and a run's alike."""

import io
import json
from dataclasses import asdict
from typing import Any, NamedTuple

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


class Unpacked(NamedTuple):
    labels: NDArray[np.uint8]
    boxes: list[ImageBox] | None  # that the labels were painted from, if they were
    edges: NDArray[np.floating] | None  # simulated views and older detections have none


def unpack(labels_png: bytes) -> Unpacked:
    png = Image.open(io.BytesIO(labels_png))
    boxes, edges = (json.loads(png.info.get(key, "null")) for key in (_BOXES_KEY, _EDGES_KEY))
    return Unpacked(
        np.array(png),
        None if boxes is None else [ImageBox(*row) for row in boxes],
        None if edges is None else np.reshape(edges, (-1, 2, 2)),
    )
