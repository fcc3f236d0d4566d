"""An index's folder: arrays, and a manifest that is written last and holds their checksums."""

import json
import time
import zlib
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.lib.format import header_data_from_array_1_0, write_array_header_1_0
from numpy.typing import NDArray

from gisdata.geometry import CityFrame
from locator.matching.stamps import index_stamp

MANIFEST_NAME = "index.json"
_CHECKED_NAME = "checked"  # the files' state when their checksums last held
_TRUSTED_S = 24 * 3600  # a failing disk changes bytes without changing that state

Arrays = dict[str, NDArray]


class StaleIndex(Exception):
    """The folder is missing, damaged or made by another model, and must be built again."""


def write_index(folder: Path, frame: CityFrame, chunks: Iterable[Arrays]) -> None:
    """Each chunk's rows go on the end of the files that it names. An error leaves no file."""
    folder.mkdir(parents=True, exist_ok=True)
    _remove_files(folder)
    try:
        _append_all(folder, chunks)
        origin = [frame.origin_lon, frame.origin_lat]
        checksums = {path.name: _checksum(path, origin) for path in folder.glob("*.npy")}
        manifest = {"stamp": index_stamp(), "origin_lonlat": origin, "checksums": checksums}
        (folder / MANIFEST_NAME).write_text(json.dumps(manifest))
        (folder / _CHECKED_NAME).write_text(file_state(folder))
    except BaseException:
        _remove_files(folder)
        raise


def checked_manifest(folder: Path) -> dict[str, Any]:
    """Reads the arrays through only if they were touched, or have not been read for a day."""
    manifest = json.loads((folder / MANIFEST_NAME).read_text())
    if manifest["stamp"] != index_stamp():
        raise StaleIndex(f"The descriptors in {folder} were made by another model.")
    state, checked = file_state(folder), folder / _CHECKED_NAME
    with suppress(OSError):
        if checked.read_bytes() == state.encode() and (
            time.time() - checked.stat().st_mtime < _TRUSTED_S
        ):
            return manifest
    if checksums := manifest.get("checksums"):  # the first indexes had none
        for name, checksum in checksums.items():
            if _checksum(folder / name, manifest["origin_lonlat"]) != checksum:
                raise StaleIndex(f"The descriptor file {folder / name} is damaged.")
        with suppress(OSError):  # a disk that is full or read-only can still be searched
            checked.write_text(state)
    return manifest


def file_state(folder: Path) -> str:
    """It changes with any write to the files, even one that keeps their size and date."""
    stats = [path.stat() for path in sorted([folder / MANIFEST_NAME, *folder.glob("*.npy")])]
    return " ".join(f"{stat.st_size}@{stat.st_ctime_ns}" for stat in stats)


def _remove_files(folder: Path) -> None:
    # Unlinked, never overwritten: another process may have these files mapped.
    for path in [folder / MANIFEST_NAME, folder / _CHECKED_NAME, *folder.glob("*.npy")]:
        path.unlink(missing_ok=True)


def _append_all(folder: Path, chunks: Iterable[Arrays]) -> None:
    files: dict[str, tuple[BinaryIO, dict]] = {}
    with ExitStack() as stack:
        for chunk in chunks:
            for name, rows in chunk.items():
                rows = np.ascontiguousarray(rows)
                if name not in files:
                    file = stack.enter_context((folder / f"{name}.npy").open("wb"))
                    files[name] = file, header_data_from_array_1_0(rows[:0])
                    write_array_header_1_0(*files[name])
                writing, header = files[name]
                header["shape"] = (header["shape"][0] + len(rows), *rows.shape[1:])
                writing.write(rows.reshape(-1).view(np.uint8).data)
        for writing, header in files.values():  # numpy leaves room for the first axis to grow
            writing.seek(0)
            write_array_header_1_0(writing, header)


def _checksum(path: Path, origin_lonlat: list[float]) -> int:
    """It covers the origin too, without which the file means something else."""
    checksum = zlib.crc32(json.dumps(origin_lonlat).encode())
    with path.open("rb") as file:
        while block := file.read(2**20):
            checksum = zlib.crc32(block, checksum)
    return checksum
