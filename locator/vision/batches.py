"""Giving a GPU as many images at once as it has room for."""

import logging
from collections.abc import Callable, Iterable, Sequence
from itertools import takewhile
from typing import TypeVar

import numpy as np
import torch
from numpy.typing import NDArray

from locator.vision.choice import DetectorError

Result = TypeVar("Result")

GPU_BATCH = 8
_NO_ROOM = (
    "The GPU has too little free memory for the detector. Stop what else runs on it, "
    "or choose a smaller model."
)

logger = logging.getLogger(__name__)


def largest_batch(device: str) -> int:
    """A CPU is no faster for a batch, and only needs more memory."""
    return 1 if device == "cpu" else GPU_BATCH


def in_batches(
    work: Callable[[NDArray[np.uint8]], Iterable[Result]],
    images: Sequence[NDArray[np.uint8]],
    size: int,
) -> list[Result]:
    """One result for each image. `work` gets stacks of them, halved whenever memory runs out."""
    results: list[Result] = []
    while waiting := images[len(results) : len(results) + size]:
        batch = list(takewhile(lambda image: image.shape == waiting[0].shape, waiting))
        try:
            results += list(work(np.stack(batch)))
            continue
        except torch.OutOfMemoryError:
            size = len(batch) // 2
        torch.cuda.empty_cache()  # out here, where no traceback holds the failed batch's tensors
        if not size:
            raise DetectorError(_NO_ROOM)
        logger.warning("Out of GPU memory for %d tiles. Trying %d at a time.", len(batch), size)
    return results


def place(network: torch.nn.Module, device: str) -> None:
    try:
        network.to(device).eval()
    except torch.OutOfMemoryError as error:
        raise DetectorError(_NO_ROOM) from error
