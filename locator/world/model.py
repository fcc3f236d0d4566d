"""The whole model, and its checkpoint: one file with the weights, the partition and the scenes."""

import json
from dataclasses import asdict
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from locator.precision import fast_precision
from locator.world.configurations import Configuration
from locator.world.decoder import Decoded, GeoDecoder
from locator.world.encoders import FrozenDinov2, SwinBase, WithSummary
from locator.world.partition import Level, Partition

_METADATA_KEY = "geoloc_world_model"


class WorldModel(nn.Module):
    def __init__(
        self, configuration: Configuration, partition: Partition, scene_names: list[str]
    ) -> None:
        """Without `scene_names`, the scenes are model-labelled: clusters of features."""
        super().__init__()
        self.configuration, self.partition, self.scene_names = configuration, partition, scene_names
        self.encoder = SwinBase() if configuration.encoder == "swin" else WithSummary()
        self.decoder = GeoDecoder(configuration, partition.cell_counts)

    def forward(self, inputs: Tensor) -> Decoded:
        """Takes pixels, or the features of an encoder that is frozen."""
        return self.decoder(self.encoder(inputs))

    @cached_property
    def _frozen(self) -> nn.Module:  # cached, so neither trained nor saved
        is_frozen = self.configuration.encoder == "dinov2"
        return (FrozenDinov2() if is_frozen else nn.Identity()).to(self.decoder.queries.device)

    @torch.inference_mode()
    def look(self, pixels: Tensor) -> Decoded:
        device = self.decoder.queries.device
        with fast_precision(device.type):  # as the features that it was trained on
            inputs = self._frozen(pixels.to(device))
        return self(inputs)

    def log_products(self, decoded: Decoded) -> NDArray:
        """[picture, finest cell]. The largest is the prediction."""
        logs = [logits.detach().log_softmax(1).cpu().numpy() for logits in decoded.cell_logits]
        return self.partition.log_products(logs)

    def predicted_lonlat(self, decoded: Decoded) -> NDArray:
        return self.partition.finest.lonlat[self.log_products(decoded).argmax(1)]

    def save(self, path: Path) -> None:
        tensors = self.state_dict()
        for number, level in enumerate(self.partition.levels):
            tensors[f"partition.{number}.cell_ids"] = torch.from_numpy(
                level.cell_ids.view(np.int64)
            )
            tensors[f"partition.{number}.lonlat"] = torch.from_numpy(level.lonlat)
        about = {"configuration": asdict(self.configuration), "scene_names": self.scene_names}
        draft = path.with_suffix(".draft")
        draft.write_bytes(save(tensors, {_METADATA_KEY: json.dumps(about)}))
        draft.replace(path)

    @classmethod
    def load(cls, path: Path) -> "WorldModel":
        try:
            with safe_open(path, "pt") as file:
                about = json.loads((file.metadata() or {})[_METADATA_KEY])
                tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            configuration = Configuration(**about["configuration"])
            levels = tuple(
                Level(
                    tensors.pop(f"partition.{number}.cell_ids").numpy().view(np.uint64).copy(),
                    tensors.pop(f"partition.{number}.lonlat").numpy().copy(),
                )
                for number in range(len(configuration.most_photos))
            )
            model = cls(configuration, Partition(levels), about["scene_names"])
            model.load_state_dict(tensors)
        except (OSError, SafetensorError, KeyError, TypeError, RuntimeError) as error:
            raise ValueError(
                f"{path} is missing, or is not a checkpoint of the worldwide model. "
                "Name the model.safetensors that training wrote."
            ) from error
        return model.eval()
