"""How the numeric kernels are compiled: cached on disk, and free to run in threads."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from numba import njit

_OPTIONS: dict[str, Any] = {"cache": True, "nogil": True, "fastmath": True, "error_model": "numpy"}
# For small helpers that make no array. Counting references to their arguments would take twenty
# times as long as their work.
_INLINE_OPTIONS: dict[str, Any] = _OPTIONS | {"forceinline": True, "_nrt": False}

compiled = njit(**_OPTIONS)
inlined = njit(**_INLINE_OPTIONS)


def forget_outdated_kernels(root: Path) -> None:
    """Numba checks only a kernel's own file, not those of the kernels and tables that it uses."""
    sources = [*root.glob("locator/*/*.py"), *root.glob("gisdata/classes.py")]
    newest = max(path.stat().st_mtime for path in sources)
    for cached in root.glob("locator/*/__pycache__/*.nbi"):
        with suppress(OSError):  # another process may be first
            if cached.stat().st_mtime < newest:
                cached.unlink()


forget_outdated_kernels(Path(__file__).parents[1])
