"""Positions on the Earth as a sphere. `lonlat` is in degrees, along the last axis."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

EARTH_RADIUS_KM = 6371.0088


def to_vectors(lonlat: ArrayLike) -> NDArray[np.float64]:
    lon, lat = np.moveaxis(np.radians(np.asarray(lonlat, float)), -1, 0)
    return np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], -1)


def mean_lonlat(lonlat: ArrayLike) -> NDArray[np.float64]:
    """Right across the antimeridian too, unlike a mean of degrees."""
    x, y, z = to_vectors(lonlat).mean(axis=0)
    return np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))])


def distance_km(lonlat: ArrayLike, other_lonlat: ArrayLike) -> NDArray[np.float64]:
    chord = np.linalg.norm(to_vectors(lonlat) - to_vectors(other_lonlat), axis=-1)
    return 2 * EARTH_RADIUS_KM * np.arcsin(np.minimum(chord / 2, 1))
