"""Output folders that appear whole or not at all."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gisdata.errors import GisError


@contextmanager
def new_folder(out: Path, *subfolders: str) -> Iterator[Path]:
    """A draft that becomes `out` if the block ends well. Nothing is ever overwritten."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise GisError(f"{out} is in use. Name a new or an empty folder.")
    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=out.parent) as scratch:
        draft = Path(scratch, "draft")
        for name in subfolders:
            (draft / name).mkdir(parents=True)
        yield draft
        draft.rename(out)
