"""Joins layers into one map in metres, in which an object that two of them hold counts once."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray

from gisdata.errors import GisError
from gisdata.geometry import CityFrame, CityMap, ClassObjects
from gisdata.readers import placing
from gisdata.readers.layers import read_layer
from gisdata.readers.records import Bounds, LayerOptions, MapLayer, Objects
from gisdata.readers.sources import Source, open_sources

SAME_PLACE_M = 0.25  # more than another CRS or fewer decimals move an object
_FIRST_MULTI_TYPE = shapely.GeometryType.MULTIPOINT


def read_city_map(paths: Iterable[Path | str]) -> CityMap:
    """The map that importing these files, folders or zips would give, with no database."""
    with open_sources(paths) as (sources, _):
        read = [read_whole(source, LayerOptions()) for source in sources]
    frame = frame_around(bounds_together([layer for layer, _ in read], None))
    return city_map(frame, [objects for _, objects in read])


def read_whole(source: Source, options: LayerOptions) -> tuple[MapLayer, Objects]:
    parts: list[Objects] = []
    return read_layer(source, options, parts.append), Objects.joined(parts)


def bounds_together(layers: list[MapLayer], city: Bounds | None) -> list[float]:
    for name, problem in placing.misplaced(layers, city).items():
        raise GisError(f"{name}: {problem}")
    bounds = placing.union([*(layer.bounds for layer in layers), *([city] if city else [])])
    placing.check_span(bounds)
    return bounds


def frame_around(bounds: Bounds) -> CityFrame:
    west, south, east, north = bounds
    return CityFrame(round((west + east) / 2, 2), round((south + north) / 2, 2))


def city_map(frame: CityFrame, layers: list[Objects]) -> CityMap:
    by_class = {}
    for name in sorted({name for layer in layers for name in set(layer.classes)}):
        objects = distinct(frame, layers, name)
        parts, owner = single_parts(objects.geometries)
        by_class[name] = ClassObjects(
            shapely.transform(parts, frame.to_xy_m),
            objects.heights_m[owner],
            objects.widths_m[owner],
        )
    return CityMap(frame, by_class)


def distinct(frame: CityFrame, layers: list[Objects], object_class: str) -> Objects:
    """One class across layers. Of two copies the first stays, with any height that it lacked."""
    whole = Objects.none()
    for layer in filter(len, (layer[layer.classes == object_class] for layer in layers)):
        twin = twins(frame, layer, whole)
        has_twin = twin >= 0
        lacks_height = has_twin.copy()
        lacks_height[has_twin] = np.isnan(whole.heights_m[twin[has_twin]])
        whole.heights_m[twin[lacks_height]] = layer.heights_m[lacks_height]
        whole = Objects.joined([whole, layer[~has_twin]])
    return whole


def twins(frame: CityFrame, objects: Objects, others: Objects) -> NDArray[np.intp]:
    """For each object, the row of the other with the same place and extent, or -1."""
    from scipy.spatial import KDTree  # slow to import, and a first import has no use for it

    if not (len(objects) and len(others)):
        return np.full(len(objects), -1)
    tree = KDTree(_signatures_m(frame, others))
    distance_m, row = tree.query(
        _signatures_m(frame, objects), p=np.inf, distance_upper_bound=SAME_PLACE_M
    )
    return np.where(np.isfinite(distance_m), row, -1)


def centres(objects: Objects) -> NDArray[np.float64]:
    return shapely.get_coordinates(shapely.centroid(objects.geometries))


def _signatures_m(frame: CityFrame, objects: Objects) -> NDArray[np.float64]:
    lonlat = np.hstack([shapely.bounds(objects.geometries), centres(objects)])
    return frame.to_xy_m(lonlat.reshape(-1, 3, 2)).reshape(-1, 6)


def single_parts(geometries: NDArray) -> tuple[NDArray[np.object_], NDArray[np.intp]]:
    """The points, lines and polygons in these geometries, and the row that each came from."""
    owner = np.arange(len(geometries))
    while (is_multi := shapely.get_type_id(geometries) >= _FIRST_MULTI_TYPE).any():
        parts = shapely.get_parts(geometries[is_multi])  # of these only, because it copies
        rows = np.repeat(np.arange(len(owner)), shapely.get_num_geometries(geometries))
        geometries, owner = geometries[rows], owner[rows]
        geometries[is_multi[rows]] = parts
    present = ~shapely.is_empty(geometries)
    return geometries[present], owner[present]
