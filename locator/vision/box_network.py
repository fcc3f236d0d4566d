"""Any mmdet model, from its config: pictures in, boxes out."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
import torch
from mmengine import Config
from mmengine.dataset import pseudo_collate
from numpy.typing import NDArray
from torch import Tensor

from locator.precision import best_device, fast_precision
from locator.vision.mmcv_stand_in import prepare_mmdet

# These read a dataset's files and ground truth, which a lone photo has not.
_LOADERS = ("LoadImageFromFile", "LoadAnnotations", "LoadPanopticAnnotations")


class Found(NamedTuple):
    classes: list[int]
    boxes_px: NDArray[np.float32]  # left, top, right, bottom
    confidences: list[float]


class BoxNetwork:
    def __init__(self, config: Config) -> None:
        prepare_mmdet()
        from mmcv.transforms import Compose
        from mmdet.registry import MODELS
        from mmdet.utils import get_test_pipeline_cfg
        from mmengine.model import revert_sync_batchnorm

        self.device = best_device()
        self.model = revert_sync_batchnorm(MODELS.build(deepcopy(config.model)))
        self._extract_features = self.model.extract_feat
        self.model.extract_feat = self._features
        steps = get_test_pipeline_cfg(config)
        self.pipeline = Compose([step for step in steps if not _name(step).endswith(_LOADERS)])

    def _features(self, pixels: Tensor) -> Sequence[Tensor]:
        """Only these are made in 16 bits, which cannot hold the coordinates of a box."""
        with fast_precision(self.device):
            levels = self._extract_features(pixels.contiguous(memory_format=torch.channels_last))
        return tuple(level.float().contiguous() for level in levels)

    def prepare(self, rgb: NDArray[np.uint8], **truth: NDArray) -> dict[str, Any]:
        size_px = rgb.shape[:2]
        image = {"img": np.ascontiguousarray(rgb[..., ::-1]), "img_id": 0, "img_path": None}
        return self.pipeline(image | {"img_shape": size_px, "ori_shape": size_px} | truth)

    @torch.inference_mode()
    def find(self, images: NDArray[np.uint8]) -> list[Found]:
        samples = self.model.test_step(pseudo_collate([self.prepare(rgb) for rgb in images]))
        return [
            Found(found.labels.tolist(), found.bboxes.cpu().numpy(), found.scores.tolist())
            for found in (sample.pred_instances for sample in samples)
        ]


def _name(step: dict[str, Any]) -> str:
    return getattr(step["type"], "__name__", step["type"])
