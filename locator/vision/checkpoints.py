"""Weights on disk. Reading them runs no code, and a network never keeps a random weight."""

import pickle
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor, nn

from locator.vision.choice import DetectorError

# What mmengine's training logs are pickled with. None of them is called: _Skipped stands in.
_LOG_GLOBALS = (
    "mmengine.logging.history_buffer.HistoryBuffer",
    "builtins.getattr",
    "numpy.ndarray",
    "numpy.dtype",
    *(
        f"numpy.{core}.multiarray.{name}"
        for core in ("core", "_core")
        for name in ("_reconstruct", "scalar")
    ),
)


class _Skipped:
    def __init__(self, *_: object) -> None: ...

    def __setstate__(self, _: object) -> None: ...


@dataclass(frozen=True)
class Checkpoint:
    weights: dict[str, Tensor]
    notes: dict[str, Any]  # safetensors' metadata, or mmengine's `meta`


def read_checkpoint(path: Path) -> Checkpoint:
    """A .safetensors file, or torch's: a state dict, or a dict with one under `state_dict`."""
    try:
        if path.suffix == ".safetensors":
            with safe_open(path, "pt") as file:
                return Checkpoint(load_file(path), file.metadata() or {})
        with torch.serialization.safe_globals([(_Skipped, name) for name in _LOG_GLOBALS]):
            saved = torch.load(path, "cpu", weights_only=True)
        weights = saved.get("state_dict", saved)
        return Checkpoint(
            {name.removeprefix("module."): value.detach() for name, value in weights.items()},
            saved.get("meta", {}),
        )
    except FileNotFoundError as error:
        raise DetectorError(f"The checkpoint {path} is missing. Check its path.") from error
    except (
        SafetensorError,
        pickle.UnpicklingError,
        RuntimeError,
        EOFError,
        AttributeError,
        LookupError,
        OSError,
    ) as error:
        raise DetectorError(
            f"{path} is damaged, or holds more than weights, and is not loaded. "
            "Get it again, or have its maker save the state dict alone."
        ) from error


def load_exactly(network: nn.Module, weights: dict[str, Tensor], or_else: str) -> None:
    """Weights that the network has no place for, such as a classifier's, are left over."""
    for name, wanted in network.state_dict().items():
        if name not in weights and not name.endswith("num_batches_tracked"):
            raise DetectorError(f"{or_else}: it lacks {name}.")
        if (found := weights.get(name, wanted)).shape != wanted.shape:
            raise DetectorError(f"{or_else}: {name} is {[*found.shape]}, not {[*wanted.shape]}.")
    network.load_state_dict(weights, strict=False)


def write_checkpoint(
    path: Path, weights: dict[str, Tensor], notes: dict[str, str] | None = None
) -> None:
    with replacing(path) as draft:
        draft.write_bytes(save({name: part.contiguous() for name, part in weights.items()}, notes))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft that takes the file's place once it is whole, so an interruption loses nothing."""
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        yield Path(folder, path.name)
        Path(folder, path.name).replace(path)
