"""Lets mmdet run without mmcv's compiled operators, which do not build against current torch.

Cascade R-CNN needs only NMS and RoIAlign, and torchvision has both.
"""

import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from typing import NoReturn

from torch import Tensor
from torchvision import ops

from locator.vision.choice import DetectorError


@cache
def prepare_mmdet() -> None:
    """Call it before anything imports mmdet. A compiled mmcv is used as it is."""
    if not find_spec("mmcv"):
        raise DetectorError("mmdet needs mmcv. Run: pip install --no-deps mmcv-lite==2.1.0")
    if not find_spec("mmcv._ext"):
        stand_in = module_from_spec(ModuleSpec("mmcv._ext", None))
        vars(stand_in).update(nms=_nms, __getattr__=_missing)
        sys.modules["mmcv._ext"] = stand_in
        vars(import_module("mmcv.ops.roi_align"))["roi_align"] = _roi_align
    # For configs that start from mmdet's own. mmengine asks pkg_resources, which is gone.
    vars(import_module("mmengine.config.config")).update(
        is_installed=find_spec,
        get_installed_path=lambda name: str(Path(import_module(name).__path__[0])),
    )
    import_module("mmdet.utils").register_all_modules()


def _nms(boxes: Tensor, scores: Tensor, iou_threshold: float, offset: int) -> Tensor:
    return ops.nms(boxes + boxes.new_tensor([0, 0, offset, offset]), scores, iou_threshold)


def _roi_align(
    features: Tensor, rois: Tensor, size: int, scale: float, samples: int, mode: str, aligned: bool
) -> Tensor:
    if mode != "avg":
        _missing(f"roi_align with {mode} pooling")()
    return ops.roi_align(features, rois, size, scale, samples, aligned)


def _missing(name: str) -> Callable[..., NoReturn]:
    if name.startswith("__"):
        raise AttributeError(name)

    def refuse(*_: object, **__: object) -> NoReturn:
        raise DetectorError(f"This model needs mmcv's compiled {name}. Install a compiled mmcv.")

    return refuse
