"""Training, in one process or several. A run that was stopped goes on with its next batch."""

import hashlib
import math
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import count, islice
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import Dataset
from tqdm import tqdm

from locator.world.configurations import SWIN_WEIGHTS, Configuration
from locator.world.decoder import combined_loss
from locator.world.encoders import SwinBase
from locator.world.features import ALL_TOKENS, cache_features
from locator.world.model import WorldModel
from locator.world.partition import NO_CELL, Partition
from locator.world.photo_lists import PhotoList
from locator.world.pictures import Pictures, stream
from locator.world.processes import ALONE, Process

MODEL_NAME = "model.safetensors"
STATE_NAME = "training.pt"
RANDOM_WEIGHTS = "random"
SAVE_EVERY_S = 600
_WARM_UP_SHARE = 0.05


class Trainer:
    """Trains on `rows` of a dataset, whose positions and scenes are given in the same order."""

    def __init__(
        self,
        configuration: Configuration,
        rows: NDArray,
        lonlat: NDArray,
        scenes: NDArray,
        scene_names: list[str],
        process: Process = ALONE,
    ) -> None:
        self.batch = min(configuration.batch, len(rows)) // process.count * process.count
        if not self.batch:
            raise ValueError(f"{process.count} processes need a batch of at least as many photos.")
        partition = Partition.fit(lonlat, configuration.least_photos, configuration.most_photos)
        self.rows, self.process = rows, process
        self.targets = torch.full((rows.max() + 1, len(partition.levels) + 1), NO_CELL)
        self.targets[rows] = torch.tensor(np.column_stack([partition.cells_at(lonlat), scenes]))
        torch.manual_seed(0)
        self.model = WorldModel(configuration, partition, scene_names).to(process.device)
        self.optimiser = torch.optim.AdamW(
            self.model.parameters(), weight_decay=configuration.weight_decay, fused=True
        )
        self.step, self.steps = 0, configuration.epochs * (len(rows) // self.batch)
        # The partition and the order of the photos follow from these. The length may change.
        plan = repr((replace(configuration, epochs=0), self.batch, scene_names)).encode()
        self._stamp = hashlib.sha256(plan + lonlat.tobytes()).hexdigest()

    def run(self, inputs: Dataset, readers: int = 0) -> Iterator[float]:
        """Takes the steps that remain, and yields the loss of each."""
        device, network = self.process.device, self.model.train()
        shared = DistributedDataParallel(network) if self.process.count > 1 else network
        batches = islice(self._batches(), min(self.step, self.steps), self.steps)
        for rows, given, is_read in stream(inputs, batches, readers):
            torch.manual_seed(self.step * self.process.count + self.process.rank)
            targets = self.targets[rows].where(is_read[:, None], NO_CELL)
            with torch.autocast("cuda", torch.bfloat16, enabled=device != "cpu"):
                loss = combined_loss(shared(given.to(device)), targets.to(device))
            self.optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            self.optimiser.param_groups[0]["lr"] = self._rate()
            self.optimiser.step()
            self.step += 1
            yield loss.item()

    def _batches(self) -> Iterator[list[int]]:
        """This process's share of every batch from the first on."""
        for epoch in count():
            order = np.random.default_rng(epoch).permutation(self.rows)
            for batch in order[: len(order) // self.batch * self.batch].reshape(-1, self.batch):
                yield batch[self.process.rank :: self.process.count].tolist()

    def _rate(self) -> float:
        warmth = min((self.step + 1) / (_WARM_UP_SHARE * self.steps), 1)
        decay = (1 + math.cos(math.pi * self.step / self.steps)) / 2
        return self.model.configuration.rate * warmth * decay

    def save(self, folder: Path) -> None:
        # The weights are in both files, so that a stop between the two leaves each one whole.
        state = {"model": self.model.state_dict(), "optimiser": self.optimiser.state_dict()}
        draft = (folder / STATE_NAME).with_suffix(".draft")
        torch.save(state | {"step": self.step, "stamp": self._stamp}, draft)
        self.model.save(folder / MODEL_NAME)
        draft.replace(folder / STATE_NAME)

    def resume(self, folder: Path) -> None:
        state = torch.load(folder / STATE_NAME, "cpu", weights_only=True)
        if state["stamp"] != self._stamp:
            raise ValueError(
                f"{folder} holds a run with other photos or settings. "
                "Give the same ones to resume it, or name a new folder."
            )
        self.model.load_state_dict(state["model"])
        self.optimiser.load_state_dict(state["optimiser"])
        self.step = state["step"]


def train(
    photos: PhotoList,
    configuration: Configuration,
    folder: Path,
    process: Process = ALONE,
    *,
    encoder_weights: str = SWIN_WEIGHTS,
    most_steps: int | None = None,
    readers: int = 0,
) -> Trainer:
    """Writes MODEL_NAME into `folder`, and resumes from what an earlier run left there."""
    is_resumed = (folder / STATE_NAME).exists()
    if (folder / MODEL_NAME).exists() and not is_resumed:
        raise ValueError(f"{folder} holds a model that would be overwritten. Name a new folder.")
    folder.mkdir(parents=True, exist_ok=True)
    rows, scenes, is_frozen = np.arange(len(photos)), photos.scenes, configuration.encoder != "swin"
    if is_frozen or not photos.scene_names:
        features = cache_features(photos, folder, ALL_TOKENS if is_frozen else 1, process, readers)
        scenes = scenes if photos.scene_names else features.cluster_scenes(rows)

    trainer = Trainer(configuration, rows, photos.lonlat, scenes, photos.scene_names, process)
    if is_resumed:
        trainer.resume(folder)
    elif isinstance(trainer.model.encoder, SwinBase) and encoder_weights != RANDOM_WEIGHTS:
        trainer.model.encoder.load_pretrained(encoder_weights)

    losses = (
        trainer.run(features) if is_frozen else trainer.run(Pictures(photos, varied=True), readers)
    )
    progress = tqdm(
        islice(losses, most_steps),
        "Training",
        trainer.steps,
        initial=trainer.step,
        mininterval=5,
        disable=not process.is_first,
    )
    saved_s = time.monotonic()
    for loss in progress:
        progress.set_postfix(loss=f"{loss:.2f}", refresh=False)
        if process.is_first and time.monotonic() - saved_s > SAVE_EVERY_S:
            trainer.save(folder)
            saved_s = time.monotonic()
    if process.is_first:
        trainer.save(folder)
    return trainer
