"""Puts a layer on the globe, and refuses to put it in the wrong place."""

import os
import re
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import shapely
from numpy.typing import NDArray
from pyproj import CRS, Transformer
from pyproj.exceptions import CRSError

from gisdata import limits
from gisdata.errors import GisError
from gisdata.readers.records import Bounds, LayerOptions, MapLayer

WGS84 = "EPSG:4326"
KM_PER_DEGREE = 111.2
_CHUNK_POINTS = 200_000
_NAMES_A_FILE = re.compile(r"parameterfile|proj4_grids|(grids|init|file) *=(?!@null\b[^,])", re.I)
_NEARBY_KM = 30
_STRAY_SPREADS = 8
_AREA_OF_USE_MARGIN_DEG = 5


def parse_crs(text: str) -> CRS:
    if _NAMES_A_FILE.search(text):
        raise GisError(
            "Its CRS refers to another file, which is not opened. Give its code (--crs EPSG:N)."
        )
    try:
        crs = CRS.from_user_input(text.strip())
    except CRSError:
        crs = None
    if crs is None or not (crs.is_geographic or crs.is_projected):
        raise GisError(f"{text[:60]} is not a known map CRS. Give one (--crs) as in EPSG:28992.")
    return crs


def typical_xy(geometries: NDArray) -> NDArray[np.float64]:
    corners = shapely.bounds(geometries[:: max(len(geometries) // 5000, 1)])[:, :2]
    corners = corners[np.isfinite(corners).all(axis=1) & corners.any(axis=1)]
    if not len(corners):
        raise GisError("None of its features has a position. Check how it was exported.")
    return np.quantile(corners, 0.5, axis=0, method="lower")


def is_degrees(xy: NDArray) -> bool:
    return bool(np.abs(xy).max() <= 360)


def choose_crs(stated: str, is_table: bool, xy: NDArray, options: LayerOptions) -> str:
    """The CRS to read with, or "" if someone has to say."""
    if options.crs and options.override_crs:
        return options.crs
    if is_table and is_degrees(xy):
        return options.crs if options.crs and parse_crs(options.crs).is_geographic else WGS84
    if not stated or (options.crs and parse_crs(stated).is_geographic != is_degrees(xy)):
        return options.crs
    return stated


def projection(typical: NDArray, crs: CRS, swap_axes: bool) -> Callable[[NDArray], NDArray]:
    """From a layer's coordinates to WGS84, if a typical pair of them fits this CRS."""
    order = slice(None, None, -1 if swap_axes else 1)
    x, y = typical[order]
    example = f"such as {x:.10g}, {y:.10g}"
    if crs.is_geographic and not is_degrees(np.array([x, y])):
        raise GisError(
            f"It is said to be in degrees ({crs.name}), but holds projected coordinates, "
            f"{example}. Give their CRS (--crs EPSG:N)."
        )
    if crs.is_geographic and abs(y) > 90:
        raise GisError(
            f"Its latitudes pass 90°, {example}, so latitude and longitude look swapped. "
            "Swap them back (--swap-axes)."
        )
    transformer = Transformer.from_crs(crs, WGS84, always_xy=True)
    if crs.is_projected and (
        is_degrees(np.array([x, y])) or not _is_usable_at(crs, *transformer.transform(x, y))
    ):
        raise GisError(
            f"Its coordinates, {example}, do not fit {crs.name}. "
            "Give the right CRS (--crs EPSG:N), or swap x and y (--swap-axes)."
        )

    def project(xy: NDArray) -> NDArray:
        chunks = np.array_split(xy[:, order], len(xy) // _CHUNK_POINTS + 1)
        with ThreadPoolExecutor(os.cpu_count()) as pool:  # PROJ lets go of the interpreter
            done = pool.map(lambda chunk: np.column_stack(transformer.transform(*chunk.T)), chunks)
        lonlat = np.concatenate(list(done))
        lonlat[(xy[:, 0] == 0) & (xy[:, 1] == 0)] = 0  # it means "unknown" in any CRS
        return lonlat

    return project


def _is_usable_at(crs: CRS, lon: float, lat: float) -> bool:
    west, south, east, north = crs.area_of_use.bounds if crs.area_of_use else (-180, -90, 180, 90)
    margin = _AREA_OF_USE_MARGIN_DEG
    # Countries stretch one UTM zone far east and west, so only latitude is held closely.
    near_in_lon = west > east or west - 4 * margin < lon < east + 4 * margin
    return near_in_lon and south - margin < lat < north + margin


def stray_test(usual: NDArray) -> Callable[[NDArray], NDArray[np.bool_]]:
    """Tells which bounding boxes reach (0, 0), or far beyond the bulk of the usual ones."""
    if not len(usual := usual[_are_possible(usual)]):
        return lambda boxes: ~_are_possible(boxes)
    centre = np.quantile(usual[:, :2], 0.5, axis=0, method="lower")

    def reach_km(boxes: NDArray) -> NDArray:
        return (np.abs(boxes - np.tile(centre, 2)) * np.tile(_km_per_degree(centre[1]), 2)).max(1)

    most_km = max(_NEARBY_KM, _STRAY_SPREADS * np.quantile(reach_km(usual), 0.75, method="lower"))
    return lambda boxes: ~(_are_possible(boxes) & (reach_km(boxes) <= most_km))


def _are_possible(boxes: NDArray) -> NDArray[np.bool_]:
    return (np.abs(boxes) <= [180, 90, 180, 90]).all(axis=1) & (np.abs(boxes).max(axis=1) > 1e-3)


def union(boxes: Iterable[Bounds] | NDArray) -> list[float]:
    corners = np.asarray(boxes if isinstance(boxes, np.ndarray) else list(boxes))
    return [*corners[:, :2].min(axis=0).tolist(), *corners[:, 2:].max(axis=0).tolist()]


def size_km(box: Bounds) -> NDArray[np.float64]:
    return np.subtract(box[2:], box[:2]) * _km_per_degree((box[1] + box[3]) / 2)


def describe_position(box: Bounds) -> str:
    return f"latitude {(box[1] + box[3]) / 2:.2f}, longitude {(box[0] + box[2]) / 2:.2f}"


def check_span(box: Bounds) -> None:
    if (span_km := size_km(box).max()) > limits.MAX_CITY_SPAN_KM:
        raise GisError(
            f"The map would be {span_km:,.0f} km across, and the limit is "
            f"{limits.MAX_CITY_SPAN_KM} km. Cut it down to the city, or split it into several."
        )


def misplaced(layers: list[MapLayer], city: Bounds | None) -> dict[str, str]:
    """For each layer that lies apart from the city and from the other layers, what is wrong."""
    if not layers:
        return {}

    def support(layer: MapLayer) -> tuple[int, int]:
        gaps_km = (_gap_km(layer.bounds, other.bounds) for other in layers)
        return sum(gap_km < _NEARBY_KM for gap_km in gaps_km), sum(layer.counts.values())

    anchor = max(layers, key=support)
    whole = city or anchor.bounds
    apart = layers
    while near := [layer for layer in apart if _gap_km(layer.bounds, whole) < _NEARBY_KM]:
        whole = union([whole, *(layer.bounds for layer in near)])
        apart = [layer for layer in apart if all(layer is not other for other in near)]
    rest = "the rest of the city" if city else f"the layer {anchor.name}"
    problems = {}
    for layer in apart:
        west, south, east, north = layer.bounds
        fix = "Check its CRS (--crs), or import it as another city."
        if _gap_km([south, west, north, east], whole) < _NEARBY_KM:
            fix = "Latitude and longitude look swapped. Swap them back (--swap-axes)."
        problems[layer.name] = (
            f"It lies {_gap_km(layer.bounds, whole):,.0f} km from {rest}, "
            f"at {describe_position(layer.bounds)}. {fix}"
        )
    return problems


def _gap_km(one: Bounds, other: Bounds) -> float:
    gap_deg = np.maximum(np.subtract(one[:2], other[2:]), np.subtract(other[:2], one[2:])).clip(0)
    return float(np.hypot(*gap_deg * _km_per_degree((one[1] + other[1]) / 2)))


def _km_per_degree(lat: float) -> NDArray[np.float64]:
    return np.array([abs(np.cos(np.radians(lat))), 1]) * KM_PER_DEGREE
