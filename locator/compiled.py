"""How the numeric kernels are compiled: cached on disk, and free to run in threads."""

from numba import njit

compiled = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
# For small helpers that make no array. Counting references to their arguments would take twenty
# times as long as their work.
inlined = njit(
    cache=True, nogil=True, fastmath=True, error_model="numpy", forceinline=True, _nrt=False
)
