"""Finding the photos that a truth table names: beside it on disk, or in an upload."""

import io
import os
import unicodedata
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from django.core.files.uploadedfile import UploadedFile

from gisdata.limits import MAX_UNZIPPED_BYTES

Opener = Callable[[], IO[bytes]]
# Given the table's names, a way to open each photo that there is.
PhotoSet = Callable[[Sequence[str]], dict[str, Opener]]
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)


def beside(table: Path) -> PhotoSet:
    def find(names: Sequence[str]) -> dict[str, Opener]:
        paths = {name: table.parent / name for name in names}
        return {
            name: partial(io.FileIO, path)
            for name, path in paths.items()
            if os.access(path, os.R_OK) and path.is_file()
        }

    return find


def uploaded(files: Sequence[UploadedFile]) -> PhotoSet:
    """Loose photos and zips of them. A name in the table never becomes a path on the server."""
    by_file_name: dict[str, list[tuple[tuple[str, ...], Opener]]] = defaultdict(list)
    for path, opener in _contents(files):
        if parts := _parts(path):
            by_file_name[parts[0]].append((parts, opener))

    def find(names: Sequence[str]) -> dict[str, Opener]:
        found: dict[str, Opener] = {}
        claimed: dict[tuple[str, ...], tuple[str, ...]] = {}
        for name in dict.fromkeys(names):
            wanted = _parts(name)
            namesakes = by_file_name.get(wanted[0], []) if wanted else []
            # A browser sends no folders, and a zip may add some: the shorter path must fit.
            fits = [(parts, opener) for parts, opener in namesakes if _ends_alike(parts, wanted)]
            fits = [fit for fit in fits if fit[0] == wanted] or fits
            if len(fits) > 1 or (fits and claimed.setdefault(fits[0][0], wanted) != wanted):
                raise ValueError(
                    f"Several photos are called {PurePosixPath(name).name}. "
                    "Upload them in a zip, in the folders that the table names."
                )
            if fits:
                found[name] = fits[0][1]
        return found

    return find


def _contents(files: Sequence[UploadedFile]) -> list[tuple[str, Opener]]:
    contents: list[tuple[str, Opener]] = []
    unzipped_bytes = 0
    for file in files:
        if not file.name.lower().endswith(".zip"):
            contents.append((file.name, file.open))
            continue
        try:
            archive = zipfile.ZipFile(file)
        except ZIP_ERRORS as error:
            raise ValueError(f"{file.name} is damaged, or is no zip. Pack it again.") from error
        members = [member for member in archive.infolist() if not member.is_dir()]
        unzipped_bytes += sum(member.file_size for member in members)
        if unzipped_bytes > MAX_UNZIPPED_BYTES:
            raise ValueError(f"The zips hold over {MAX_UNZIPPED_BYTES / 1e9:g} GB. Split the run.")
        contents += [(member.filename, partial(archive.open, member)) for member in members]
    return contents


def _parts(path: str) -> tuple[str, ...]:
    """From the file's name outwards, whatever the letter case and the encoding of accents."""
    plain = unicodedata.normalize("NFC", path).casefold().replace("\\", "/")
    return PurePosixPath(plain).parts[::-1]


def _ends_alike(a: tuple[str, ...], b: tuple[str, ...]) -> bool:
    return a[: len(b)] == b[: len(a)]
