"""How the numeric kernels are compiled: cached on disk, and free to run in threads."""

from numba import njit

compiled = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
inlined = njit(cache=True, nogil=True, fastmath=True, error_model="numpy", inline="always")
