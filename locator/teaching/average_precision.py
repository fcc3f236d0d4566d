"""COCO's average precision of a detector of boxes."""

import io
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import Any

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from gisdata.progress import Progress, silent
from locator.teaching.coco import CATEGORY_IDS, BoxedPanorama, to_annotation, to_coco
from locator.vision.box_network import BoxNetwork, Found


def measure(
    network: BoxNetwork, panoramas: Sequence[BoxedPanorama], progress: Progress = silent
) -> dict[str, Any]:
    network.model.eval()
    found: list[Found] = []
    for panorama in panoramas:
        progress("Measuring", len(found), len(panoramas))
        found += network.find(panorama.read_frame()[None])
    return average_precision(panoramas, found)


def average_precision(panoramas: Sequence[BoxedPanorama], found: Sequence[Found]) -> dict[str, Any]:
    """The mean over overlaps of 0.5 to 0.95, and at 0.5 alone, for the classes that have boxes."""
    names = list(CATEGORY_IDS)
    rows = [
        to_annotation(number, names[kind], box_px) | {"score": confidence}
        for number, in_image in enumerate(found, 1)
        for kind, box_px, confidence in zip(*in_image, strict=True)
    ]
    with redirect_stdout(io.StringIO()):  # pycocotools prints its every step
        truth = COCO()
        truth.dataset = to_coco(panoramas)
        truth.createIndex()
        scoring = COCOeval(truth, truth.loadRes(rows) if rows else COCO(), "bbox")
        scoring.params.areaRng, scoring.params.maxDets = scoring.params.areaRng[:1], [100]
        scoring.evaluate()
        scoring.accumulate()
    by_overlap = scoring.eval["precision"][..., 0, 0].mean(axis=1).T  # -1 for a class without boxes
    present = {name: row for name, row in zip(names, by_overlap, strict=True) if row[0] >= 0}
    at_half = {name: round(float(row[0]), 3) for name, row in present.items()}
    return {
        "mAP": round(float(np.mean(list(present.values()) or 0)), 3),
        "mAP50": round(float(np.mean(list(at_half.values()) or 0)), 3),
        "AP50": at_half,
    }
