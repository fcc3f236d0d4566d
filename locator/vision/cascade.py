"""The paper's Cascade R-CNN as an mmdet config, and a reduced one that a CPU can train."""

from dataclasses import dataclass
from typing import Any

from mmengine import Config

from locator.vision.class_names import PANORAMS_CLASSES
from locator.vision.mmcv_stand_in import prepare_mmdet
from locator.vision.padding import FRAME_PX

_MMDET_CONFIG = "mmdet::_base_/models/cascade-rcnn_r50_fpn.py"


@dataclass(frozen=True)
class CascadeSize:
    depth: int  # of the ResNet
    stages: int
    levels: int  # of the feature pyramid
    channels: int
    head_width: int
    proposals: int
    shrink: int  # of the picture
    learning_rate: float

    @property
    def backbone_name(self) -> str:
        return f"timm/resnet{self.depth}.a1_in1k"


SIZES = {
    "full": CascadeSize(50, 4, 6, 256, 1024, 2000, 1, 1e-4),
    "reduced": CascadeSize(18, 3, 5, 48, 256, 300, 2, 1e-3),
}


def cascade_config(size: CascadeSize) -> Config:
    prepare_mmdet()
    model = Config.fromfile(Config._get_cfg_path(_MMDET_CONFIG, "")[0]).model
    first_channels = 256 if size.depth >= 50 else 64
    model.backbone.update(
        depth=size.depth,
        num_stages=size.stages,
        out_indices=range(size.stages),
        strides=(1, 2, 2, 2)[: size.stages],
        dilations=(1,) * size.stages,
        init_cfg=None,
    )
    model.neck.update(
        in_channels=[first_channels << stage for stage in range(size.stages)],
        out_channels=size.channels,
        num_outs=size.levels,
    )
    strides = [4 << level for level in range(size.levels)]
    model.rpn_head.update(in_channels=size.channels, feat_channels=size.channels)
    model.rpn_head.anchor_generator.update(strides=strides, scales=[8 // size.shrink])
    model.roi_head.bbox_roi_extractor.update(
        out_channels=size.channels,
        featmap_strides=strides[: size.stages],
        finest_scale=56 // size.shrink,
    )
    for head, stage in zip(model.roi_head.bbox_head, model.train_cfg.rcnn, strict=True):
        head.update(
            in_channels=size.channels,
            fc_out_channels=size.head_width,
            num_classes=len(PANORAMS_CLASSES),
        )
        stage.sampler.num //= size.shrink**2
    model.train_cfg.rpn_proposal.update(nms_pre=size.proposals, max_per_img=size.proposals)
    model.test_cfg.rpn.update(nms_pre=size.proposals // 2, max_per_img=size.proposals // 2)
    pipeline: list[dict[str, Any]] = [
        {"type": "LoadImageFromFile"},
        {
            "type": "Resize",
            "scale": tuple(px // size.shrink for px in FRAME_PX),
            "keep_ratio": True,
        },
        {"type": "PackDetInputs"},
    ]
    dataset = {"pipeline": pipeline, "metainfo": {"classes": list(PANORAMS_CLASSES)}}
    return Config({"model": model, "test_dataloader": {"dataset": dataset}})
