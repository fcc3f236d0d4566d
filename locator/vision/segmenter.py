"""The default detector: a label for every pixel, and boxes from the labels."""

import hashlib
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file

from locator.precision import fast_precision
from locator.vision.camera import Camera
from locator.vision.network import BACKBONE_NAME, Backbone, Head, to_pixels
from locator.vision.observation import Observation
from locator.vision.sightings import observe_labels
from locator.vision.tiling import cut_tiles, join_labels


class Segmenter:
    def __init__(self, head_path: Path) -> None:
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        self.backbone = Backbone().to(self.device)
        self.head = Head().eval().to(self.device)
        self.head.load_state_dict(load_file(head_path))
        self.version = f"{BACKBONE_NAME}+{hashlib.sha256(head_path.read_bytes()).hexdigest()[:8]}"

    def observe(self, rgb: NDArray[np.uint8], camera: Camera) -> Observation:
        tiles = cut_tiles(rgb, camera)
        labels = join_labels(tiles, [self._label(image) for image in tiles.images])
        return observe_labels(labels, camera)

    @torch.inference_mode()
    def _label(self, rgb: NDArray[np.uint8]) -> NDArray[np.uint8]:
        pixels = to_pixels(rgb[None]).to(self.device)
        with fast_precision(self.device):
            logits = self.head(self.backbone(pixels), pixels)[0]
        return logits.max(0).indices.to("cpu", torch.uint8).numpy()
