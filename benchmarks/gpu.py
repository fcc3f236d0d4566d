"""Runs and times every CUDA path: python -m benchmarks.gpu LABELS

LABELS is a folder of weak labels for a few panoramas. It needs neither Django nor a map. Each part
prints lines of JSON, and one that fails does not stop the others.
"""

import argparse
import gc
import json
import logging
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from statistics import median
from unittest.mock import Mock, patch

import numpy as np
import torch

from locator.precision import best_device
from locator.teaching.coco import read_coco
from locator.vision.camera import FULL_PANORAMA
from locator.vision.choice import DetectorChoice, DetectorError
from locator.vision.detector import Detector, load_detector
from locator.vision.padding import from_frame

PARTS = ("default", "reduced", "full", "head", "hub")
Figures = Iterator[dict[str, object]]


class Bench:
    def __init__(self, labels: Path, scratch: Path, backbone: Path | None, quick: bool) -> None:
        self.panoramas, self.scratch = read_coco(labels), scratch
        self.backbone, self.quick, self.on_gpu = backbone, quick, best_device() == "cuda"
        self.rgb = from_frame(self.panoramas[0].read_frame())

    def default(self) -> Figures:
        yield from self._segmenting(load_detector(DetectorChoice.parse("default")))

    def hub(self) -> Figures:
        """Mask2Former on Swin-L, with random weights: they show its speed, not its skill."""
        import transformers

        swin = transformers.SwinConfig(
            embed_dim=24 if self.quick else 192,
            depths=[2, 2, 2 if self.quick else 18, 2],
            num_heads=[6, 12, 24, 48],
            window_size=12,
            out_indices=[1, 2, 3, 4],
        )
        names = dict(enumerate(["sky", "building", "vegetation", "road", "car"]))
        config = transformers.Mask2FormerConfig(backbone_config=swin, id2label=names)
        folder, size = self.scratch / "hub", {"height": 384, "width": 384}
        with torch.device(best_device()):
            transformers.Mask2FormerForUniversalSegmentation(config).save_pretrained(folder)
        transformers.Mask2FormerImageProcessor(size=size).save_pretrained(folder)
        yield from self._segmenting(load_detector(DetectorChoice.parse(f"hub:{folder}")))

    def reduced(self) -> Figures:
        from locator.teaching.average_precision import measure
        from locator.teaching.box_training import Plan, Training

        plan = Plan("reduced", 2 if self.quick else 400, 1, 1e-3, augment=False)
        training = Training(plan, self.panoramas)
        training.start_from(self.backbone)
        seconds = self._seconds(lambda: training.run(self.scratch / "reduced"), 1)
        yield {"steps": plan.steps, "seconds": seconds} | measure(training.network, self.panoramas)
        yield self._detecting("reduced")

    def full(self) -> Figures:
        yield from self._training_full()
        yield self._detecting("full")

    def _training_full(self) -> Figures:
        """From a random backbone, which takes as long as ImageNet's."""
        from locator.teaching.box_training import Plan, Training

        plan = Plan("full", *((2, 1) if self.quick else (30, 2)), 1e-4)
        training, losses, times_s = Training(plan, self.panoramas), [], []

        def note(*_: object) -> None:
            times_s.append(time.perf_counter())
            losses.append(training.loss)

        training.run(self.scratch / "full", note)
        yield {
            "batch": plan.batch,
            "step_s": round(float(np.median(np.diff(times_s))), 3),
            "losses": [round(losses[1], 2), round(training.loss, 2)],
            "loss_scale": training.scaler.get_scale(),
            "peak_mb": self._peak_mb(),
        }
        resumed = Training(plan, self.panoramas)
        resumed.resume(self.scratch / "full")
        resumed.learn([resumed.stream.sample(0)])
        yield {"resumed_to_step": resumed.step, "loss": round(resumed.loss, 2)}

    def head(self) -> Figures:
        from locator.teaching.head_lessons import FURTHER_STEPS, train_own_head
        from locator.vision.choice import HEAD_PATH
        from locator.vision.network import load_head, save_head

        steps, path = 2 if self.quick else FURTHER_STEPS, self.scratch / "head.safetensors"
        start = load_head(HEAD_PATH)
        seconds = self._seconds(
            lambda: save_head(train_own_head(self.panoramas, [], start, steps), path), 1
        )
        before, after = (
            self._labels(load_detector(DetectorChoice.parse(name)))
            for name in ("default", f"head:{path}")
        )
        yield {"steps": steps, "seconds": seconds, "labels_as_before": _share(before == after)}

    def _segmenting(self, detector: Detector) -> Figures:
        labels, figures = self._labels(detector), self._timed(detector)
        with patch.object(detector, "batch_size", 1):
            singly = self._timed(detector)
        with _in_32_bits():
            exact_s, exact = self._timed(detector)["seconds"], self._labels(detector)
        yield figures | {
            "tile_by_tile": singly,
            "seconds_in_32_bits": exact_s,
            "labels_as_in_32_bits": _share((labels == exact)[exact > 0]),
        }
        if self.on_gpu:
            yield self._short_of_memory(
                detector, (figures["peak_mb"] + singly["peak_mb"]) / 2, labels
            )
            yield self._short_of_memory(detector, 1, labels)

    def _short_of_memory(self, detector: Detector, limit_mb: float, labels: np.ndarray) -> dict:
        torch.cuda.empty_cache()
        torch.cuda.set_per_process_memory_fraction(limit_mb * 1e6 / torch.cuda.mem_get_info()[1])
        logger = logging.getLogger("locator.vision.batches")
        try:
            with patch.object(logger, "warning") as warning:
                outcome = {"labels_as_before": _share(self._labels(detector) == labels)}
        except DetectorError as error:
            outcome = {"error": str(error)}
        finally:
            torch.cuda.set_per_process_memory_fraction(1.0)
        retries = [call.args[1:] for call in warning.call_args_list]
        return {"limit_mb": limit_mb, "batches_halved": retries} | outcome

    def _detecting(self, size: str) -> dict[str, object]:
        checkpoint = self.scratch / size / "detector.safetensors"
        detector = load_detector(DetectorChoice.parse(f"mmdet:{checkpoint}"))
        figures, boxes = self._timed(detector), detector.observe(self.rgb, FULL_PANORAMA).sightings
        with _in_32_bits():
            exact_s = self._timed(detector)["seconds"]
            exact = detector.observe(self.rgb, FULL_PANORAMA).sightings
        shifts_deg = [
            min(
                np.hypot(a.bearing_deg - b.bearing_deg, a.elevation_deg - b.elevation_deg)
                for b in exact
            )
            for a in (boxes if exact else ())
        ]
        return figures | {
            "seconds_in_32_bits": exact_s,
            "boxes": [len(boxes), len(exact)],
            "largest_shift_deg": round(float(max(shifts_deg, default=0)), 3),
        }

    def _labels(self, detector: Detector) -> np.ndarray:
        return detector.observe(self.rgb, FULL_PANORAMA).labels

    def _timed(self, detector: Detector) -> dict[str, float]:
        """The median leaves out the first run, which tunes the kernels."""
        _forget_peak()
        seconds = self._seconds(lambda: self._labels(detector), 1 if self.quick else 9)
        return {"seconds": seconds, "peak_mb": self._peak_mb()}

    def _seconds(self, work: Callable[[], object], repeats: int) -> float:
        spans_s = []
        for _ in range(repeats):  # each ends with its result on the CPU
            started_s = time.perf_counter()
            work()
            spans_s.append(time.perf_counter() - started_s)
        return round(median(spans_s), 3)

    def _peak_mb(self) -> int:
        return round(torch.cuda.max_memory_reserved() / 1e6) if self.on_gpu else 0


def _forget_peak() -> None:
    gc.collect()
    if torch.cuda.is_available():
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()


def _in_32_bits() -> AbstractContextManager:
    return patch(
        "locator.precision.torch", Mock(wraps=torch, autocast=lambda *_, **__: nullcontext())
    )


def _share(is_same: np.ndarray) -> float:
    return round(float(is_same.mean()), 4)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", type=Path)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--backbone", type=Path, help="ResNet-18's weights, if there is no hub")
    parser.add_argument("--quick", action="store_true", help="only try that each part runs")
    options, failures = parser.parse_args(), 0
    device = torch.cuda.get_device_name() if torch.cuda.is_available() else "cpu"
    print(json.dumps({"device": device, "torch": torch.__version__}), flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options.labels, Path(scratch), options.backbone, options.quick)
        for part in options.parts:
            try:
                _forget_peak()
                for figures in getattr(bench, part)():
                    print(json.dumps({"part": part} | figures), flush=True)
            except Exception:
                traceback.print_exc(limit=-6)
                failures += 1
    return failures


if __name__ == "__main__":
    sys.exit(main())
