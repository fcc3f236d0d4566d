"""From the files that a city publishes to classified objects in WGS84. No Django."""

from gisdata.readers.city_map import read_city_map

__all__ = ["read_city_map"]
