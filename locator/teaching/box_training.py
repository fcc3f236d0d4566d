"""Training Cascade R-CNN on boxes, from an ImageNet backbone."""

import math
import pickle
import time
import zlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import hf_hub_download
from mmengine.dataset import pseudo_collate
from mmengine.logging import MMLogger

from gisdata.errors import GisError
from gisdata.progress import Progress, silent
from locator.teaching.box_samples import Stream
from locator.teaching.coco import BoxedPanorama
from locator.vision.box_detector import SIZE_NOTE
from locator.vision.box_network import BoxNetwork
from locator.vision.cascade import SIZES, cascade_config
from locator.vision.checkpoints import load_exactly, read_checkpoint, replacing, write_checkpoint
from locator.vision.choice import fetching

DETECTOR_NAME = "detector.safetensors"
STATE_NAME = "training.pt"
SAVE_EVERY_S = 300.0
_WARM_UP_STEPS = 500
_LONGEST_GRADIENT = 10.0


@dataclass(frozen=True)
class Plan:
    """All that must stay the same when training resumes."""

    size: str
    steps: int
    batch: int
    learning_rate: float
    augment: bool = True

    def rate_at(self, step: int) -> float:
        warmth = min((step + 1) / min(_WARM_UP_STEPS, self.steps / 10), 1)
        return self.learning_rate * warmth * (1 + math.cos(math.pi * step / self.steps)) / 2


class Training:
    def __init__(self, plan: Plan, panoramas: Sequence[BoxedPanorama]) -> None:
        torch.manual_seed(0)
        self.plan, self.step, self.loss = plan, 0, math.nan
        self.network = BoxNetwork(cascade_config(SIZES[plan.size]))
        self.model, device = self.network.model, self.network.device
        MMLogger.get_current_instance().setLevel("ERROR")  # or it lists every weight
        self.model.init_weights()
        self.model.to(device)
        self.stream = Stream(panoramas, self.network.prepare, plan.augment)
        self.weights = [weight for weight in self.model.parameters() if weight.requires_grad]
        self.optimizer = torch.optim.AdamW(self.weights, weight_decay=0.05, fused=True)
        self.scaler = torch.amp.GradScaler(device, 2.0**10, enabled=device == "cuda")
        names = "\n".join(panorama.pano_id for panorama in panoramas)
        self._identity = asdict(plan) | {"panoramas": zlib.crc32(names.encode())}

    def start_from(self, backbone: Path | None = None) -> None:
        """`backbone` has a ResNet's weights, named as timm and torchvision name them."""
        name = SIZES[self.plan.size].backbone_name
        if backbone is None:
            with fetching(name):
                backbone = Path(hf_hub_download(name, "model.safetensors"))
        weights = read_checkpoint(backbone).weights
        load_exactly(self.model.backbone, weights, f"{backbone} is not a ResNet like {name}")

    def resume(self, folder: Path) -> None:
        try:
            state = torch.load(folder / STATE_NAME, "cpu", weights_only=True)
        except (RuntimeError, EOFError, pickle.UnpicklingError) as error:
            raise GisError(f"{folder / STATE_NAME} is damaged. Train into a new folder.") from error
        if changed := [key for key, value in state["plan"].items() if self._identity[key] != value]:
            raise GisError(
                f"The training in {folder} was started with other {' and '.join(changed)}. "
                "Resume it with the same labels and options, or train into a new folder."
            )
        self.model.load_state_dict(state["model"])
        self.optimizer.load_state_dict(state["optimizer"])
        if state["scaler"]:  # a CPU has none
            self.scaler.load_state_dict(state["scaler"])
        self.step = state["step"]

    def run(self, folder: Path, progress: Progress = silent) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        saved_s = time.monotonic()
        for samples in self._batches():
            progress("Training", self.step, self.plan.steps)
            self.learn(samples)
            if time.monotonic() - saved_s >= SAVE_EVERY_S or self.step == self.plan.steps:
                self._save(folder)
                saved_s = time.monotonic()

    def _batches(self) -> Iterator[list[dict[str, Any]]]:
        """Each is read while the one before it is learnt."""
        size = self.plan.batch
        with ThreadPoolExecutor(min(size, 8)) as pool:

            def start(step: int) -> Iterator[dict[str, Any]]:
                return pool.map(self.stream.sample, range(step * size, (step + 1) * size))

            coming = start(self.step)
            for step in range(self.step, self.plan.steps):
                samples, coming = list(coming), start(step + 1)
                yield samples

    def learn(self, samples: list[dict[str, Any]]) -> None:
        torch.manual_seed(self.step)
        self.optimizer.param_groups[0]["lr"] = self.plan.rate_at(self.step)
        self.optimizer.zero_grad()
        try:
            batch = self.model.train().data_preprocessor(pseudo_collate(samples), True)
            loss, _ = self.model.parse_losses(self.model(**batch, mode="loss"))
            self.scaler.scale(loss).backward()
        except torch.OutOfMemoryError as error:
            raise GisError("The GPU ran out of memory. Train with a smaller --batch.") from error
        self.loss = loss.item()
        if not math.isfinite(self.loss):
            raise GisError(f"Training diverged at step {self.step}. Lower --learning-rate.")
        self.scaler.unscale_(self.optimizer)
        torch.nn.utils.clip_grad_norm_(self.weights, _LONGEST_GRADIENT)
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.step += 1

    def _save(self, folder: Path) -> None:
        write_checkpoint(
            folder / DETECTOR_NAME, self.model.state_dict(), {SIZE_NOTE: self.plan.size}
        )
        parts = {"model": self.model, "optimizer": self.optimizer, "scaler": self.scaler}
        state = {name: part.state_dict() for name, part in parts.items()}
        with replacing(folder / STATE_NAME) as draft:
            torch.save(state | {"step": self.step, "plan": self._identity}, draft)
