"""Where training runs: the networks on a GPU if there is one, the simulator on the other cores."""

import os

import torch
from numpy.typing import NDArray
from torch import Tensor

from locator.precision import fast_precision

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
WORKERS = max((os.cpu_count() or 1) - 1, 1)


def precision() -> torch.autocast:
    # Not float16, which would need its gradients scaled.
    return torch.autocast(DEVICE, torch.bfloat16) if DEVICE == "cuda" else fast_precision()


def upload(array: NDArray, dtype: torch.dtype | None = None) -> Tensor:
    """Without waiting for the work that the GPU has queued."""
    tensor = torch.from_numpy(array).to(dtype=dtype)
    return tensor.pin_memory().to(DEVICE, non_blocking=True) if DEVICE == "cuda" else tensor
