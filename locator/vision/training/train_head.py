"""Train the default detector's head: python -m locator.vision.training.train_head DATA CACHE"""

import argparse
import json
from collections import Counter
from collections.abc import Iterable
from contextlib import nullcontext
from copy import deepcopy
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from gisdata.progress import Progress, silent
from locator.precision import best_device, fast_precision
from locator.vision.choice import HEAD_PATH
from locator.vision.network import LABELS_PER_PATCH, Head, save_head, to_pixels
from locator.vision.observation import Label
from locator.vision.tiling import PATCH_PX
from locator.vision.training.samples import Sample, labelled_samples, patch_labelled_samples

CROP_PATCHES = 8
BATCH = 24
_LABEL_BITS = 1 << torch.arange(len(Label))
_RARE_WEIGHTS = {Label.LAMP_POST: 3.0, Label.TRAFFIC_SIGN: 2.5, Label.RAIL: 2.0, Label.FENCE: 1.3}


def train(
    samples: list[Sample], steps: int, start: Head | None = None, progress: Progress = silent
) -> Head:
    """A new head, or a copy of `start` that is trained further, and more gently."""
    torch.manual_seed(0)
    rng, device = np.random.default_rng(0), best_device()
    head = (deepcopy(start) if start else Head()).train().to(device)
    head.to(memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(head.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, 1e-3 if start else 3e-3, total_steps=max(steps, 20), pct_start=0.1
    )
    samples = [sample for sample in samples if min(sample.features.shape[:2]) >= CROP_PATCHES]
    sizes = Counter(sample.source for sample in samples)
    chances = np.array([sizes[sample.source] ** -0.35 for sample in samples])
    for step in range(steps):
        progress("Training the head", step, steps)
        picks = rng.choice(len(samples), BATCH, p=chances / chances.sum())
        features, rgb, allowed = map(
            np.stack, zip(*(_crop(samples[pick], rng) for pick in picks), strict=True)
        )
        inputs = torch.tensor(features, device=device).float().movedim(-1, 1)
        # On a GPU this small a network gains nothing from 16 bits, which would need a loss scale.
        with fast_precision() if device == "cpu" else nullcontext():
            logits = head(inputs, to_pixels(rgb, device))
        optimizer.zero_grad()
        _loss(logits.float(), torch.tensor(allowed.astype(np.int32), device=device)).backward()
        optimizer.step()
        schedule.step()
    return head.cpu().eval()


def _crop(sample: Sample, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    row, column = (rng.integers(side - CROP_PATCHES + 1) for side in sample.features.shape[:2])

    def window(scale: int) -> tuple[slice, ...]:
        return tuple(slice(at * scale, (at + CROP_PATCHES) * scale) for at in (row, column))

    return (
        sample.features[window(1)],
        sample.rgb[window(PATCH_PX)],
        sample.allowed[window(LABELS_PER_PATCH)],
    )


def _loss(logits: Tensor, allowed: Tensor) -> Tensor:
    known = allowed != 0
    bits = allowed[known]
    right = (bits[:, None] & _LABEL_BITS.to(bits.device)) != 0
    chance = (logits.movedim(1, -1)[known].softmax(-1) * right).sum(-1)
    weights = torch.ones_like(chance)
    for label, weight in _RARE_WEIGHTS.items():
        weights[bits == 1 << label] = weight
    return -(weights * (chance + 1e-4).log()).sum() / weights.sum().clamp(min=1)


@torch.inference_mode()
def held_out_iou(head: Head, samples: list[Sample]) -> dict[str, float]:
    def label(sample: Sample) -> np.ndarray:
        features = torch.tensor(sample.features[None]).float().movedim(-1, 1)
        return head(features, to_pixels(sample.rgb[None]))[0].argmax(0).numpy()

    return iou_by_label((label(sample), sample.allowed) for sample in samples)


def iou_by_label(images: Iterable[tuple[np.ndarray, np.ndarray]]) -> dict[str, float]:
    """Percent, from labels and masks of the right ones. A miss counts against a mask's first."""
    confusion = np.zeros((len(Label), len(Label)))
    for labels, allowed in images:
        guess, bits = labels[allowed != 0], allowed[allowed != 0].astype(int)
        truth = np.where(bits >> guess & 1, guess, np.log2(bits & -bits).astype(int))
        np.add.at(confusion, (truth, guess), 1)
    union = confusion.sum(0) + confusion.sum(1) - confusion.diagonal()
    return {
        label.name.lower(): round(100 * confusion[label, label] / union[label], 1)
        for label in Label
        if confusion[label].any()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder with segmentation/, globe/ and towns/")
    parser.add_argument("cache", type=Path, help="folder for the backbone's features")
    parser.add_argument("--steps", type=int, default=3000)
    parser.add_argument("--out", type=Path, default=HEAD_PATH)
    options = parser.parse_args()
    samples = list(patch_labelled_samples(options.data, options.cache))
    for folder in sorted((options.data / "segmentation").iterdir()):
        samples += labelled_samples(folder, options.cache)
    with tqdm(total=options.steps, mininterval=20) as bar:
        training = [sample for sample in samples if not sample.held_out]
        head = train(training, options.steps, progress=lambda *_: bar.update())
    save_head(head, options.out)
    print(json.dumps(held_out_iou(head, [s for s in samples if s.held_out])))


if __name__ == "__main__":
    main()
