"""OpenStreetMap as PBF or XML. An element gives one feature for each class that its tags select."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import osmium
import shapely

from gisdata.classes import CLASSES, ObjectClass
from gisdata.errors import GisError
from gisdata.readers.records import Features, LayerOptions
from gisdata.readers.values import STOREY_M, coordinate, length_m

ATTRIBUTION = "© OpenStreetMap contributors"
_LANE_M = 3.2
_COLUMNS = ("class", "name", "height", "width", "highway", "underground")
_CLASSES_BY_TAG: dict[str, list[ObjectClass]] = defaultdict(list)
for _class in CLASSES.values():
    for _tag in _class.osm_tags:
        _CLASSES_BY_TAG[_tag].append(_class)
_KEYS = {tag.partition("=")[0] for tag in _CLASSES_BY_TAG}

Tags = dict[str, str]
Found = tuple[ObjectClass, Tags, shapely.Geometry | None, bool]  # the last: was it mended?


def read(path: Path) -> Features:
    try:
        found = list(_elements(path))
    except RuntimeError as error:
        raise GisError(f"This is not a whole, sorted OpenStreetMap file ({error}).") from error
    table = np.array([_row(kind, tags) for kind, tags, _, _ in found], object).reshape(-1, 6)
    return Features(
        np.array([geometry for _, _, geometry, _ in found], object),
        dict(zip(_COLUMNS, table.T, strict=True)),
        "EPSG:4326",
        LayerOptions(class_column="class", height_column="height", height_unit="m"),
        np.array([mended for *_, mended in found], bool),
        ATTRIBUTION,
    )


def _elements(path: Path) -> Iterator[Found]:
    factory = osmium.geom.WKBFactory()
    unassembled: dict[int, Tags] = {}
    assembled = set()
    wanted = osmium.filter.KeyFilter(*_KEYS)
    element: Any
    for element in osmium.FileProcessor(path).with_areas(wanted).with_filter(wanted):
        if element.is_area() and (element.from_way() or not element.num_rings()[0]):
            continue
        tags = dict(element.tags)
        if element.is_node():
            for kind in _classes(tags):
                if kind.shape == "point" or kind.name == "playground":
                    at = element.location
                    yield kind, tags, shapely.Point(at.lon, at.lat) if at.valid() else None, False
        elif element.is_way():
            yield from _way(element, tags)
        elif element.is_area():
            assembled.add(element.orig_id())
            outline = shapely.from_wkb(factory.create_multipolygon(element))
            yield from ((kind, tags, outline, False) for kind in _area_classes(tags, True))
        elif tags.get("type") == "multipolygon":
            unassembled[element.id] = tags
    for number, tags in unassembled.items():
        if number not in assembled:
            yield from ((kind, tags, None, False) for kind in _area_classes(tags, True))


def _way(way: Any, tags: Tags) -> Iterator[Found]:
    nodes = [(node.lon, node.lat) if node.location.valid() else None for node in way.nodes]
    is_cut = None in nodes  # by the extract's edge
    is_ring = len(nodes) > 3 and way.is_closed() and tags.get("area") != "no"
    as_areas = _area_classes(tags, tags.get("area") == "yes") if is_ring else []
    for kind in as_areas:
        corners = list(filter(None, nodes[:-1]))
        yield kind, tags, shapely.Polygon(corners) if len(corners) > 2 else None, is_cut
    if is_ring and tags.get("area") == "yes":
        return
    for kind in _classes(tags):
        is_linear = kind.shape == "line" or kind.name == "tree" or "waterway" in tags
        if is_linear and kind not in as_areas:
            runs = (list(run) for located, run in groupby(nodes, bool) if located)
            lines = [shapely.LineString(run) for run in runs if len(run) > 1]
            yield kind, tags, shapely.MultiLineString(lines) if lines else None, is_cut


def _classes(tags: Tags) -> list[ObjectClass]:
    selecting = (
        f"{key}={pattern}"
        for key, value in tags.items()
        if key in _KEYS and value not in ("no", "none")
        for pattern in (value, "*")
    )
    return list(dict.fromkeys(kind for tag in selecting for kind in _CLASSES_BY_TAG.get(tag, ())))


def _area_classes(tags: Tags, is_surface: bool) -> list[ObjectClass]:
    """A closed highway or wall is a loop unless it is marked as a surface."""

    def fills(kind: ObjectClass) -> bool:
        if kind.name == "square":
            return is_surface or tags.get("place") == "square"
        if kind.shape == "line":
            return (is_surface and kind.name != "path") or tags.get("man_made") == kind.name
        return kind.shape == "area" or not ("highway" in tags or kind.name == "tree")

    return list(filter(fills, _classes(tags)))


def _row(kind: ObjectClass, tags: Tags) -> tuple:
    height_m = length_m(tags.get("height", ""))
    if math.isnan(height_m) and kind.name == "building":
        height_m = length_m(tags.get("building:levels", ""), STOREY_M)
    width_m = length_m(tags.get("width", ""))
    if math.isnan(width_m) and kind.name in ("road", "bridge"):
        width_m = length_m(tags.get("lanes", ""), _LANE_M)
    hidden = _is_underground(tags, kind.name == "building" and math.isnan(height_m))
    return kind.name, tags.get("name", ""), height_m, width_m, tags.get("highway", ""), hidden


def _is_underground(tags: Tags, is_building_without_height: bool) -> bool:
    # A road or a river on a negative layer merely passes under a bridge.
    is_buried = coordinate(tags.get("layer", "")) < 0 or tags.get("parking") == "underground"
    return (
        tags.get("tunnel", "no") != "no"
        or tags.get("indoor", "no") != "no"
        or tags.get("location") in ("underground", "underwater", "indoor")
        or tags.get("station") == "subway"
        or all(coordinate(level) < 0 for level in tags.get("level", "").split(";"))
        or (is_building_without_height and is_buried)
    )
