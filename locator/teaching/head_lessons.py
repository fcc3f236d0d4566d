"""The masks of weak labels, as samples for the default detector's head.

A map knows nothing of traffic, hedges or half of the trees. Taken at its word, it would teach a
head to overlook them. So the head that training starts from keeps what it is sure of, wherever the
map could not know better.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image

from gisdata.errors import GisError
from gisdata.progress import Progress, silent
from locator.teaching.coco import BoxedPanorama
from locator.vision.camera import FULL_PANORAMA
from locator.vision.choice import DetectorError
from locator.vision.network import Head, to_pixels
from locator.vision.observation import Label
from locator.vision.padding import from_frame
from locator.vision.tiling import cut_label_tiles, cut_tiles
from locator.vision.training.label_sets import to_bits
from locator.vision.training.samples import Sample, cached_features, labelled_samples
from locator.vision.training.train_head import train

MOST_PANORAMAS = 300  # their features take 13 MB each
FIRST_STEPS, FURTHER_STEPS = 1600, 500
SURE_CHANCE = 0.7
_IN_FRONT = "VEHICLE FENCE LAMP_POST TRAFFIC_SIGN TREE"
# What a pixel may really show, beside the map's label and whatever stands in front.
_MAY_BE = {
    Label.UNKNOWN: " ".join(label.name for label in Label),
    Label.SKY: "BUILDING",  # a tower, or one that is new or out of range
    Label.BUILDING: "SKY",  # a low one, or one that is gone
    Label.TREE: "SKY BUILDING",  # through the crown
    Label.ROAD: "PATH RAIL",  # most roads are mapped as lines, with no width
    Label.PATH: "ROAD GRASS BUILDING",  # and so is all unmapped ground
    Label.GRASS: "PATH",
    Label.WATER: "ROAD PATH",  # a quay or a bridge, above it
    Label.RAIL: "ROAD",
    Label.LAMP_POST: "SKY BUILDING",
    Label.TRAFFIC_SIGN: "SKY BUILDING",
}
_MAY_BE_BITS = np.array([to_bits(f"{_MAY_BE.get(label, '')} {_IN_FRONT}") for label in Label])
_MAP_BITS = np.array([1 << label if label else 0 for label in Label])
_MAP_BITS[Label.PATH] |= to_bits("GRASS")
_MAP_BITS[Label.RAIL] |= to_bits("ROAD")


def train_own_head(
    panoramas: Sequence[BoxedPanorama],
    labelled_folders: Sequence[Path],
    start: Head | None,
    steps: int | None = None,
    progress: Progress = silent,
) -> Head:
    """With no head to start from, the labelled photos make one first, if there are any."""
    photos = [sample for folder in labelled_folders for sample in _read_labelled(folder)]
    if photos and start is None:
        start = train(photos, steps or FIRST_STEPS, None, progress)
    samples = [*photos, *weak_samples(panoramas, start, None, progress)]
    return train(samples, steps or (FURTHER_STEPS if start else FIRST_STEPS), start, progress)


def _read_labelled(folder: Path) -> list[Sample]:
    try:
        samples = list(labelled_samples(folder, None))
    except DetectorError:
        raise
    except (ValueError, IndexError, cv2.error) as error:
        raise GisError(
            f"{folder} needs a number and a name on each line of classes.txt, and for each image a "
            f"PNG of those numbers in labels/. ({error})"
        ) from error
    if not any(sample.allowed.any() for sample in samples):
        raise GisError(f"{folder} has no pixel of a class that we know, such as sky or building.")
    return samples


def weak_samples(
    panoramas: Sequence[BoxedPanorama],
    start: Head | None,
    cache_folder: Path | None = None,
    progress: Progress = silent,
) -> Iterator[Sample]:
    for done, panorama in enumerate(panoramas):
        progress("Reading the panoramas", done, len(panoramas))
        tiles = cut_tiles(from_frame(panorama.read_frame()), FULL_PANORAMA)
        masks = cut_label_tiles(tiles, _read_mask(panorama.mask_path))
        for rgb, mask in zip(tiles.images, masks, strict=True):
            features, allowed = cached_features(rgb, cache_folder), _MAP_BITS[mask]
            if start:
                is_sure, bits = _opinion(start, features, rgb)
                allowed = np.where(is_sure & (_MAY_BE_BITS[mask] & bits != 0), bits, allowed)
            yield Sample("weak labels", rgb, features, allowed.astype(np.uint16))


def _read_mask(path: Path) -> NDArray[np.uint8]:
    with Image.open(path) as image:
        mask = np.asarray(image)
    if mask.ndim != 2 or mask.max() >= len(Label):
        raise GisError(f"{path} is not a mask of labels. Make it again with weak_labels.")
    return mask.astype(np.uint8)


@torch.inference_mode()
def _opinion(head: Head, features: NDArray, rgb: NDArray[np.uint8]) -> tuple[NDArray, NDArray]:
    logits = head(torch.tensor(features[None]).float().movedim(-1, 1), to_pixels(rgb[None]))[0]
    chance, label = logits.softmax(0).max(0)
    return chance.numpy() >= SURE_CHANCE, 1 << label.numpy()
