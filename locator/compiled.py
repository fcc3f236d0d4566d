"""How the numeric kernels are compiled: cached on disk, and free to run in threads."""

from typing import Any

from numba import njit

_OPTIONS: dict[str, Any] = {"cache": True, "nogil": True, "fastmath": True, "error_model": "numpy"}
# For small helpers that make no array. Counting references to their arguments would take twenty
# times as long as their work.
_INLINE_OPTIONS: dict[str, Any] = _OPTIONS | {"forceinline": True, "_nrt": False}

compiled = njit(**_OPTIONS)
inlined = njit(**_INLINE_OPTIONS)
