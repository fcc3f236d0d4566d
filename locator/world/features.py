"""The frozen encoder's tokens of every photo: computed once, kept on disk, mapped into memory."""

import hashlib
from pathlib import Path

import numpy as np
import torch
from numpy.lib.format import open_memmap
from numpy.typing import NDArray
from scipy.cluster.vq import kmeans2, vq
from torch import Tensor
from torch.utils.data import BatchSampler, Dataset
from tqdm import tqdm

from locator.precision import fast_precision
from locator.vision.choice import BACKBONE_NAME
from locator.world.configurations import SCENES, SMALL
from locator.world.encoders import GRID, FrozenDinov2
from locator.world.photo_lists import PhotoList
from locator.world.pictures import Pictures, stream
from locator.world.processes import ALONE, Process

ALL_TOKENS = 1 + GRID**2
_WAITING, _READ, _UNREADABLE = range(3)
_BATCH = 16
_CLUSTERED_PHOTOS = 20_000


class Features(Dataset):
    """Gives a row's number, its tokens, and whether its photo could be read."""

    def __init__(self, path: Path) -> None:
        self.records = open_memmap(path, "r")

    def __getitem__(self, row: int) -> tuple[int, Tensor, bool]:
        record = self.records[row]
        return row, torch.tensor(record["tokens"].astype(np.float32)), record["state"] == _READ

    def summaries(self, rows: NDArray) -> NDArray[np.float32]:
        """The class tokens, at length 1."""
        tokens = self.records["tokens"][rows, 0].astype(np.float32)
        return tokens / np.linalg.norm(tokens, axis=1, keepdims=True).clip(1e-6)

    def cluster_scenes(self, rows: NDArray) -> NDArray[np.int64]:
        """Model-labelled scenes of these rows, for a list that names none."""
        rng = np.random.default_rng(0)
        sample = self.summaries(np.sort(rng.permutation(rows)[:_CLUSTERED_PHOTOS]))
        kinds = min(SCENES, len(np.unique(sample, axis=0)))
        centres, _ = kmeans2(sample, kinds, iter=20, minit="++", rng=rng)
        chunks = np.array_split(rows, len(rows) // _CLUSTERED_PHOTOS + 1)
        return np.concatenate([vq(self.summaries(chunk), centres)[0] for chunk in chunks])


def cache_features(
    photos: PhotoList,
    folder: Path,
    tokens: int = ALL_TOKENS,
    process: Process = ALONE,
    readers: int = 0,
) -> Features:
    """Keeps the first `tokens` of each photo. The processes share the work, which resumes."""
    path = folder / f"features-{_stamp(photos, tokens)}.npy"
    if process.is_first and not path.exists():
        record = [("tokens", "f2", (tokens, SMALL.token_width)), ("state", "u2")]
        open_memmap(path.with_suffix(".draft"), "w+", record, (len(photos),))
        path.with_suffix(".draft").replace(path)
    process.wait_for_all()
    records = open_memmap(path, "r+")
    share = range(process.rank, len(photos), process.count)
    if rows := [row for row in share if records["state"][row] == _WAITING]:
        encode = FrozenDinov2().to(process.device)
        batches = stream(Pictures(photos), BatchSampler(rows, _BATCH, drop_last=False), readers)
        for done, pixels, is_read in tqdm(
            batches, "Features", mininterval=5, disable=not process.is_first
        ):
            with torch.inference_mode(), fast_precision(process.device):
                encoded = encode(pixels.to(process.device))[:, :tokens]
            records["tokens"][done.numpy()] = encoded.cpu().numpy()
            records["state"][done.numpy()] = np.where(is_read, _READ, _UNREADABLE)
        records.flush()
    process.wait_for_all()
    return Features(path)


def _stamp(photos: PhotoList, tokens: int) -> str:
    digest = hashlib.sha256(f"{BACKBONE_NAME} {tokens}".encode())
    for row, file in enumerate(photos.files):
        digest.update(f"{file} {photos.path(row).stat().st_size}\n".encode())
    return digest.hexdigest()[:12]
