"""How the numeric kernels are compiled: cached on disk, and free to run in threads."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from numba import njit

_OPTIONS: dict[str, Any] = {"cache": True, "nogil": True, "fastmath": True, "error_model": "numpy"}
# For small helpers that make no array. Counting references to their arguments would take twenty
# times as long as their work.
_INLINE_OPTIONS: dict[str, Any] = _OPTIONS | {"forceinline": True, "_nrt": False}

_LABELLING = ("level_view", "observation", "sightings")
_SIMULATOR = ("clutter", "ground", "misreading", "noise", "streetscape")
# A package's kernels are made from its own entry and from those above it.
_SOURCES = {
    "vision": ["gisdata/classes.py", *(f"locator/vision/{name}.py" for name in _LABELLING)],
    "matching": ["locator/matching/*.py"],
    "evaluation": [f"locator/evaluation/{name}.py" for name in _SIMULATOR],
    "matching/training": ["locator/matching/training/*.py"],
    "witness": ["locator/witness/*.py"],
}

compiled = njit(**_OPTIONS)
inlined = njit(**_INLINE_OPTIONS)


def forget_outdated_kernels(root: Path) -> None:
    """Numba checks only a kernel's own file, not those of the kernels and tables that it uses."""
    newest = 0.0
    for package, patterns in _SOURCES.items():
        sources = [path for pattern in patterns for path in root.glob(pattern)]
        newest = max([newest, *(path.stat().st_mtime for path in sources)])
        for cached in root.glob(f"locator/{package}/__pycache__/*.nbi"):
            with suppress(OSError):  # another process may be first
                if cached.stat().st_mtime < newest:
                    cached.unlink()


forget_outdated_kernels(Path(__file__).parents[1])
