"""The model-hub back end: a segmentation model of `transformers`, by name or folder."""

from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from torch import Tensor
from transformers.utils import ModelOutput, logging

from locator.precision import fast_precision
from locator.vision.batches import place
from locator.vision.choice import DetectorChoice, DetectorError, fetching
from locator.vision.class_names import LABEL_OF_CLASS, map_classes
from locator.vision.observation import Label
from locator.vision.segmenter import TiledSegmenter


class HubSegmenter(TiledSegmenter):
    def __init__(self, choice: DetectorChoice) -> None:
        super().__init__(choice)
        logging.disable_progress_bar()
        name = choice.source
        options: dict[str, Any] = {"revision": choice.revision, "trust_remote_code": False}
        with fetching(name):
            config = transformers.AutoConfig.from_pretrained(name, **options)
        loader = _loader_of(config, name)
        with fetching(name):
            self.processor = transformers.AutoImageProcessor.from_pretrained(name, **options)
            self.model, report = loader.from_pretrained(
                name, output_loading_info=True, dtype=torch.float32, **options
            )
        if missing := report["missing_keys"]:  # transformers would make them up
            raise DetectorError(
                f"{name} lacks {len(missing)} of its weights, such as {min(missing)}. "
                "Choose a model that was trained for segmentation."
            )
        self.names = [config.id2label[number] for number in range(config.num_labels)]
        self.classes = map_classes(self.names, choice.class_mapping)
        labels = [LABEL_OF_CLASS.get(ours or "", Label.UNKNOWN) for ours in self.classes]
        self.label_of = torch.tensor(labels)
        place(self.model, self.device)

    def label(self, rgb: NDArray[np.uint8]) -> Tensor:
        inputs = self.processor(images=list(rgb), return_tensors="pt").to(self.device)
        # A CPU's 16 bits are too coarse for the positions that such models sample at.
        with fast_precision(self.device, on_cpu=False):
            outputs = self.model(**inputs)
        sizes = [(rgb.shape[1] // 2, rgb.shape[2] // 2)] * len(rgb)
        classes = self.processor.post_process_semantic_segmentation(_in_32_bits(outputs), sizes)
        return self.label_of[torch.stack(classes).cpu()]


def _loader_of(config: Any, name: str) -> Any:
    if type(config) in transformers.MODEL_FOR_SEMANTIC_SEGMENTATION_MAPPING:
        return transformers.AutoModelForSemanticSegmentation
    if type(config) in transformers.MODEL_FOR_UNIVERSAL_SEGMENTATION_MAPPING:
        return transformers.AutoModelForUniversalSegmentation
    raise DetectorError(f"{name} is a {config.model_type} model, which does not segment images.")


def _in_32_bits(outputs: ModelOutput) -> ModelOutput:
    for name, value in outputs.items():
        if isinstance(value, Tensor) and value.is_floating_point():
            outputs[name] = value.float()
    return outputs
