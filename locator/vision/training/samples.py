"""Training images with their frozen features, computed once and kept in a cache folder."""

import csv
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image

from locator.precision import best_device, fast_precision
from locator.vision.backbone import Backbone
from locator.vision.camera import FULL_PANORAMA
from locator.vision.network import LABELS_PER_PATCH, to_pixels
from locator.vision.tiling import PATCH_PX, cut_tiles
from locator.vision.training.label_sets import read_label_sets, to_bits

HELD_OUT_VIDEO = "Seq05VD"  # CamVid's frames repeat within a video

# Model-labelled patches, for what the public sets lack: water, lawns, bare trees and panoramas.
# Each row of the file is an image, with a letter for each patch.
PATCH_LABELS_PATH = Path(__file__).with_name("patch_labels.csv")
_PATCH_LETTERS = {
    ".": "",
    "s": "SKY",
    "b": "BUILDING",
    "t": "TREE",
    "v": "TREE GRASS",
    "g": "GRASS",
    "w": "WATER",
    "r": "ROAD",
    "h": "ROAD PATH",
    "c": "VEHICLE",
    "f": "FENCE",
    "o": "FENCE UNKNOWN SKY",
}


@dataclass(frozen=True)
class Sample:
    source: str
    rgb: NDArray[np.uint8]
    features: NDArray[np.float16]  # patch rows, patch columns, channels
    allowed: NDArray[np.uint16]  # bit mask of right Labels, at half the image's size
    held_out: bool = False


@cache
def _backbone() -> Backbone:
    return Backbone().to(best_device())


def cached_features(rgb: NDArray[np.uint8], cache_folder: Path | None) -> NDArray[np.float16]:
    path = cache_folder and cache_folder / f"{zlib.crc32(rgb.tobytes()):08x}-{rgb.size}.npy"
    if path and path.exists():
        return np.load(path)
    with torch.inference_mode(), fast_precision(best_device()):
        computed = _backbone()(to_pixels(rgb[None], best_device()))[0].permute(1, 2, 0)
    features = computed.half().contiguous().cpu().numpy()
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, features)
    return features


def labelled_samples(folder: Path, cache_folder: Path | None) -> Iterator[Sample]:
    for rgb, allowed, held_out in labelled_images(folder):
        yield Sample(folder.name, rgb, cached_features(rgb, cache_folder), allowed, held_out)


def labelled_images(folder: Path) -> Iterator[tuple[NDArray[np.uint8], NDArray[np.uint16], bool]]:
    """One data set: `images/`, `labels/` and `classes.txt`. The fields are a Sample's."""
    label_sets = read_label_sets(folder)
    for number, path in enumerate(sorted((folder / "images").iterdir())):
        rgb = np.asarray(Image.open(path).convert("RGB"))
        allowed = label_sets[np.asarray(Image.open(folder / "labels" / f"{path.stem}.png"))]
        if folder.name == "camvid":
            held_out = path.name.startswith(HELD_OUT_VIDEO) and number % 2 == 0
            if path.name.startswith(HELD_OUT_VIDEO) and not held_out:
                continue
        else:
            held_out = number % 12 == 0
        rng = np.random.default_rng(zlib.crc32(path.name.encode()))
        yield *_distort(rgb, allowed, rng), held_out


def patch_labelled_samples(
    data_folder: Path, cache_folder: Path, without_town: str | None = None
) -> Iterator[Sample]:
    for row in csv.DictReader(PATCH_LABELS_PATH.read_text().splitlines()):
        if without_town and without_town in row["file"]:
            continue
        letters = row["patches"].split()
        bits = np.array([[to_bits(_PATCH_LETTERS[c]) for c in line] for line in letters], np.uint16)
        image = Image.open(data_folder / row["file"]).convert("RGB")
        if row["tile"]:
            rgb = cut_tiles(np.asarray(image), FULL_PANORAMA).images[int(row["tile"])]
        else:
            size = (bits.shape[1] * PATCH_PX, bits.shape[0] * PATCH_PX)
            rgb = np.asarray(image.resize(size, Image.Resampling.BICUBIC))
        allowed = np.kron(bits, np.ones((LABELS_PER_PATCH,) * 2, np.uint16))
        # Where two labels meet, the true edge may run through either patch.
        allowed[cv2.morphologyEx(allowed, cv2.MORPH_GRADIENT, np.ones((7, 7))) != 0] = 0
        source = "panoramas" if row["tile"] else "globe"
        yield Sample(source, rgb, cached_features(rgb, cache_folder), allowed)


def _distort(
    rgb: NDArray[np.uint8], allowed: NDArray[np.uint16], rng: np.random.Generator
) -> tuple[NDArray[np.uint8], NDArray[np.uint16]]:
    """Make a dashboard photo more like a panorama: smaller, bent, and badly exposed."""
    scale = max(rng.uniform(0.55, 1.0), 16 * PATCH_PX / min(allowed.shape))
    height, width = (round(side * scale / PATCH_PX) * PATCH_PX for side in allowed.shape)
    small = cv2.resize(rgb, (width, height), interpolation=cv2.INTER_AREA)
    bits = cv2.resize(allowed, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    x, y = np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32))
    wave = np.cos(x / width * rng.uniform(2, 6) + rng.uniform(0, 2 * np.pi))
    y = (y + (0.7 * height - y) * rng.uniform(0, 0.25) * (1 + wave) / 2).astype(np.float32)
    if rng.random() < 0.5:
        x = np.ascontiguousarray(x[:, ::-1])
    bent = cv2.remap(small, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    bits = cv2.remap(bits, x, y, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
    exposed = (bent / 255) ** rng.lognormal(0, 0.25) * rng.lognormal(0, 0.2)
    exposed *= rng.lognormal(0, 0.05, 3)
    return (np.clip(exposed, 0, 1) * 255).astype(np.uint8), bits[::2, ::2].astype(np.uint16)
