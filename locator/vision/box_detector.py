"""The mmdet back end: the paper's Cascade R-CNN, or any other config and checkpoint."""

from pathlib import Path

import numpy as np
from mmengine import Config
from numpy.typing import NDArray

from locator.vision.batches import in_batches, place
from locator.vision.box_network import BoxNetwork
from locator.vision.boxes import ImageBox, observe_boxes
from locator.vision.camera import Camera
from locator.vision.cascade import SIZES, cascade_config
from locator.vision.checkpoints import Checkpoint, load_exactly, read_checkpoint
from locator.vision.choice import DetectorChoice, DetectorError
from locator.vision.class_names import map_classes
from locator.vision.mmcv_stand_in import prepare_mmdet
from locator.vision.observation import Observation
from locator.vision.padding import TURN_PX, merge_at_seam, to_frame

LEAST_CONFIDENCE = 0.3
SIZE_NOTE = "cascade_size"  # in the checkpoints that train_detector writes


class BoxDetector:
    def __init__(self, choice: DetectorChoice) -> None:
        self.version, checkpoint = choice.version, read_checkpoint(Path(choice.source))
        prepare_mmdet()
        size = SIZES.get(checkpoint.notes.get(SIZE_NOTE, ""), SIZES["full"])
        try:
            config = Config.fromfile(choice.config) if choice.config else cascade_config(size)
            self.network = BoxNetwork(config)
            names = _class_names(checkpoint, config)
        except Exception as error:  # a config is a program, and can fail in any way
            raise DetectorError(f"mmdet cannot use the config {choice.config}: {error}") from error
        described = choice.config or "the paper's model (name its own in GEOLOC_DETECTOR_CONFIG)"
        misfit = f"{choice.source} does not fit {described}"
        load_exactly(self.network.model, checkpoint.weights, misfit)
        self.names = _fitting(names, config, choice)
        self.classes = map_classes(self.names, choice.class_mapping)
        self.device = self.network.device
        place(self.network.model, self.device)

    def observe(self, rgb: NDArray[np.uint8], camera: Camera) -> Observation:
        picture = to_frame(rgb) if camera.is_full_circle else rgb
        (found,) = in_batches(self.network.find, [picture], 1)
        kept = {
            at: name
            for at, number in enumerate(found.classes)
            if (name := self.classes[number]) and found.confidences[at] >= LEAST_CONFIDENCE
        }
        names, boxes_px = list(kept.values()), found.boxes_px[list(kept)]
        confidences = [found.confidences[at] for at in kept]
        height_px, width_px = rgb.shape[:2]
        if camera.is_full_circle:
            boxes = merge_at_seam(names, boxes_px, confidences, TURN_PX * height_px / width_px)
        else:
            edges = (boxes_px / [width_px, height_px, width_px, height_px]).T.tolist()
            boxes = list(map(ImageBox, names, *edges, confidences))
        return observe_boxes(boxes, camera)


def _class_names(checkpoint: Checkpoint, config: Config) -> list[list[str]]:
    """Every list that may name the model's classes, the most trusted first."""
    from mmdet.registry import DATASETS

    dataset = config.test_dataloader.dataset
    while "dataset" in dataset:  # a wrapper, such as RepeatDataset
        dataset = dataset.dataset
    kind = dataset.get("type")
    lists = (
        checkpoint.notes.get("dataset_meta", {}).get("classes"),
        checkpoint.notes.get("CLASSES"),  # before mmdet 3
        dataset.get("metainfo", {}).get("classes"),
        getattr(DATASETS.get(kind) if isinstance(kind, str) else kind, "METAINFO", {}).get(
            "classes"
        ),
    )
    return [list(names) for names in lists if names]


def _fitting(candidates: list[list[str]], config: Config, choice: DetectorChoice) -> list[str]:
    count = _class_count(config.model)
    for names in (*candidates, list(choice.class_mapping)):
        if names and count in (None, len(names)):
            return names
    raise DetectorError(
        f"Neither {choice.source} nor its config names its {count} classes. "
        "Map all of them, in order, in the file of GEOLOC_DETECTOR_CLASSES."
    )


def _class_count(part: object) -> int | None:
    """The `num_classes` of the head that gives the boxes, which lies at any depth."""
    if isinstance(part, dict):
        if "num_classes" in part:
            return part["num_classes"]
        part = [part.get(name) for name in ("roi_head", "bbox_head")]
    return next(filter(None, map(_class_count, part)), None) if isinstance(part, list) else None
