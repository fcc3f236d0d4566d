"""Detectors that give a label for every pixel, and boxes from the labels."""

import math
from abc import ABC, abstractmethod
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from locator.precision import best_device, fast_precision
from locator.threads import map_on_cores
from locator.vision.backbone import Backbone
from locator.vision.batches import in_batches, largest_batch, place
from locator.vision.camera import Camera
from locator.vision.choice import DetectorChoice
from locator.vision.network import load_head, to_pixels
from locator.vision.observation import Label, Observation
from locator.vision.sightings import observe_labels
from locator.vision.tiling import cut_tiles, join_labels


class TiledSegmenter(ABC):
    names: list[str]
    classes: list[str | None]

    def __init__(self, choice: DetectorChoice) -> None:
        self.version, self.device = choice.version, best_device()
        self.batch_size = largest_batch(self.device)

    @abstractmethod
    def label(self, rgb: NDArray[np.uint8]) -> Tensor:
        """Labels of a stack of tiles, at half their size."""

    def observe(self, rgb: NDArray[np.uint8], camera: Camera) -> Observation:
        tiles = cut_tiles(rgb, camera)
        # Threads that share a tile wait for each other at every step, long on a busy machine.
        count = len(tiles.images)
        at_once = math.gcd(count, torch.get_num_threads()) if self.device == "cpu" else 1
        size = count // at_once
        runs = (tiles.images[start : start + size] for start in range(0, count, size))
        label_run = partial(in_batches, self._label_stack, size=self.batch_size)
        labels = list(chain.from_iterable(map_on_cores(label_run, runs, at_once)))
        return observe_labels(join_labels(tiles, labels), camera)

    @torch.inference_mode()
    def _label_stack(self, rgb: NDArray[np.uint8]) -> NDArray[np.uint8]:
        return self.label(rgb).to("cpu", torch.uint8).numpy()


class Segmenter(TiledSegmenter):
    """The default detector."""

    def __init__(self, choice: DetectorChoice) -> None:
        super().__init__(choice)
        self.names = [label.name.lower() for label in Label]
        self.classes = [*self.names]
        self.head, self.backbone = load_head(Path(choice.source)), Backbone()
        place(self.head, self.device)
        place(self.backbone, self.device)

    def label(self, rgb: NDArray[np.uint8]) -> Tensor:
        pixels = to_pixels(rgb, self.device)
        with fast_precision(self.device):
            return self.head(self.backbone(pixels), pixels).max(1).indices
