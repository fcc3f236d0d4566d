"""Heads trained on openly licensed images, beside the default: python -m benchmarks.open_head

Each town's panoramas are read by a head that has seen no image of that town. The head for the
towns that lend no image has seen all the others. It is the one that ships, as CACHE/heads/open-all.
"""

import argparse
import json
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from benchmarks.accuracy import Answer, Bench, hits, per_spot, print_row
from benchmarks.real_queries import PANORAMA_TOWNS, RealQueries
from locator.evaluation.truth import read_truth
from locator.precision import fast_precision
from locator.teaching.coco import read_coco
from locator.teaching.head_lessons import FIRST_STEPS, FURTHER_STEPS, weak_samples
from locator.teaching.weak_labels import write_weak_labels
from locator.vision.choice import HEAD_PATH
from locator.vision.network import Head, load_head, save_head, to_pixels
from locator.vision.observation import Observation
from locator.vision.seeing import NO_OVERRIDES
from locator.vision.sightings import observe_labels
from locator.vision.tiling import cut_tiles, join_labels
from locator.vision.training.samples import (
    Sample,
    cached_features,
    labelled_samples,
    patch_labelled_samples,
)
from locator.vision.training.train_head import held_out_iou, train

OPEN_TOWNS = ("amsterdam", "stuttgart", "orleans")  # the others state no licence
OPEN_SET = "coco_stuff"


class Heads:
    """Each is trained once, and kept in the cache."""

    def __init__(self, bench: Bench, data: Path, folder: Path) -> None:
        self.bench, self.data, self.folder = bench, data, folder
        self.features = folder / "features"
        (folder / "heads").mkdir(parents=True, exist_ok=True)

    def default(self, without: str) -> Head:
        return load_head(HEAD_PATH)

    def tuned(self, without: str) -> Head:
        start = load_head(HEAD_PATH)
        return self._kept(
            f"tuned-{without}", lambda: train(self._from_maps(without, start), FURTHER_STEPS, start)
        )

    def photos_only(self, without: str) -> Head:
        name = f"photos-{without if without == 'amsterdam' else 'all'}"  # only it is among them
        return self._kept(name, lambda: train(self._photos(without), FIRST_STEPS))

    def open(self, without: str) -> Head:
        start = self.photos_only(without)
        return self._kept(
            f"open-{without}",
            lambda: train(
                self._photos(without) + self._from_maps(without, start), FURTHER_STEPS, start
            ),
        )

    def _kept(self, name: str, make: Callable[[], Head]) -> Head:
        path = self.folder / "heads" / f"{name}.safetensors"
        if not path.exists():
            save_head(make(), path)
        return load_head(path)

    def _photos(self, without: str) -> list[Sample]:
        labelled = labelled_samples(self.data / "segmentation" / OPEN_SET, self.features)
        town = without if without in OPEN_TOWNS else None
        return [
            *patch_labelled_samples(self.data, self.features, town),
            *(sample for sample in labelled if not sample.held_out),
        ]

    def _from_maps(self, without: str, start: Head) -> list[Sample]:
        panoramas = []
        for town in (town for town in OPEN_TOWNS if town != without):
            photos, labels = self.bench.towns / town, self.folder / "weak" / town
            if not labels.exists():
                poses = read_truth(photos / "truth.csv")
                write_weak_labels(self.bench.index(town), poses, photos, labels)
            panoramas += read_coco(labels)
        return list(weak_samples(panoramas, start, self.features))


class SeenByHead(RealQueries):
    """As the detector would see them, but the backbone runs only once for all heads."""

    def __init__(self, towns: Path, features: Path, head: Head) -> None:
        super().__init__(towns, features)
        self.head = head

    @torch.inference_mode()
    def _see(self, rgb: np.ndarray) -> Observation:
        camera = NO_OVERRIDES.camera_for(rgb)
        tiles, labels = cut_tiles(rgb, camera), []
        for tile in tiles.images:
            features = torch.tensor(cached_features(tile, self.cache)[None]).movedim(-1, 1)
            with fast_precision():
                logits = self.head(features.float(), to_pixels(tile[None]))[0]
            labels.append(logits.max(0).indices.to(torch.uint8).numpy())
        return observe_labels(join_labels(tiles, labels), camera)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder with segmentation/, globe/ and towns/")
    parser.add_argument("cache", type=Path, help="as for benchmarks.accuracy")
    rows = ("default", "photos_only", "open", "tuned")
    parser.add_argument("--heads", nargs="+", choices=rows, default=rows)
    options = parser.parse_args()
    bench = Bench(options.data, options.cache)
    heads = Heads(bench, options.data, options.cache)
    held_out = [
        sample
        for folder in sorted((options.data / "segmentation").iterdir())
        for sample in labelled_samples(folder, heads.features)
        if sample.held_out
    ]
    print_row("Head", "Amsterdam", "Other towns", "Per spot", "Wrong at 0.5 or more", "IoU")
    print_row(*["---"] * 6)
    for name in options.heads:
        answers: list[Answer] = []
        for town in PANORAMA_TOWNS:
            head = getattr(heads, name)(town if town in OPEN_TOWNS else "all")
            answers += bench.ask(SeenByHead(bench.towns, heads.features, head).panoramas((town,)))
        amsterdam = [answer for answer in answers if answer.query.town == "amsterdam"]
        misled = sum(answer.probability >= 0.5 and not answer.hit() for answer in answers)
        iou = json.dumps(held_out_iou(head, held_out), default=float)
        others = answers[len(amsterdam) :]
        print_row(name, hits(amsterdam), hits(others), per_spot(answers), str(misled), iou)


if __name__ == "__main__":
    main()
