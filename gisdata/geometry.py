"""A release as plain arrays in metres, for code that runs without a database."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pyproj import Proj


@dataclass(frozen=True)
class CityFrame:
    """A city's metric plane: transverse Mercator around its origin, x east and y north."""

    origin_lon: float
    origin_lat: float

    @cached_property
    def _projection(self) -> Proj:
        return Proj(proj="tmerc", lon_0=self.origin_lon, lat_0=self.origin_lat, ellps="WGS84")

    def to_xy_m(self, lonlat: ArrayLike) -> NDArray[np.float64]:
        lon, lat = np.moveaxis(np.asarray(lonlat, float), -1, 0)
        return np.stack(self._projection(lon, lat), axis=-1)

    def to_lonlat(self, xy_m: ArrayLike) -> NDArray[np.float64]:
        x_m, y_m = np.moveaxis(np.asarray(xy_m, float), -1, 0)
        return np.stack(self._projection(x_m, y_m, inverse=True), axis=-1)

    def grid_north_deg(self, xy_m: ArrayLike) -> NDArray[np.float64]:
        """True heading of the y axis at these points: true heading = grid heading + this."""
        lon, lat = np.moveaxis(self.to_lonlat(xy_m), -1, 0)
        return np.asarray(self._projection.get_factors(lon, lat).meridian_convergence)


@dataclass(frozen=True)
class ClassObjects:
    """The objects of one class: single-part shapely geometries, in the city's frame."""

    geometries: NDArray[np.object_]
    heights_m: NDArray[np.float32]  # NaN where the source gives none
    widths_m: NDArray[np.float32]  # of a line such as a road; NaN where the source gives none


@dataclass(frozen=True)
class CityMap:
    frame: CityFrame
    objects: dict[str, ClassObjects]  # by class name; a class with no objects is absent
