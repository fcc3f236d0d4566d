"""Moves objects between arrays and PostGIS, in bulk."""

import struct
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import chain
from typing import Any

import numpy as np
import psycopg
import shapely
from django.db import connection, transaction
from django.db.models import Func, IntegerField
from numpy.typing import NDArray

from gisdata.geometry import CityMap
from gisdata.models import City, GisObject, Layer, Release
from gisdata.readers.city_map import city_map
from gisdata.readers.placing import union
from gisdata.readers.records import Bounds, MapLayer, Objects

_COLUMNS = "object_class, geometry, name, height_m, width_m"
_BATCH_ROWS = 5_000
_COPY_HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)
_COPY_TRAILER = b"\xff\xff"
_LENGTH = struct.Struct("!i")


def save_layer(city: City, layer: MapLayer) -> Layer:
    row = city.layers.create(
        name=layer.name,
        source=layer.source,
        attribution=layer.attribution,
        counts=layer.counts,
        bounds=layer.bounds,
    )
    statement = f"COPY gisdata_gisobject (layer_id, {_COLUMNS}) FROM STDIN (FORMAT BINARY)"
    with connection.cursor() as cursor:
        with cursor.copy(statement) as copy:
            copy.write(_COPY_HEADER)
            for start in range(0, len(layer.objects), _BATCH_ROWS):
                copy.write(_copy_rows(row.pk, layer.objects[start : start + _BATCH_ROWS]))
            copy.write(_COPY_TRAILER)
        # Until they are summarised, new rows are read by every query.
        cursor.execute("SELECT brin_summarize_new_values('gis_objects')")
    return row


def _copy_rows(layer_id: int, objects: Objects) -> bytes:
    """Rows in PostgreSQL's binary COPY format. psycopg's write_row takes seconds longer."""
    start = struct.pack("!hiq", 6, 8, layer_id)  # six fields, then the first: of eight bytes
    wkb = shapely.to_wkb(objects.geometries).tolist()
    columns: list[Iterable[bytes]] = [
        [start] * len(objects),
        _each(_text_field, objects.classes),
        map(_LENGTH.pack, map(len, wkb)),
        wkb,
        _each(_text_field, objects.names),
        _each(_size_field, np.nan_to_num(objects.heights_m)),
        _each(_size_field, np.nan_to_num(objects.widths_m)),
    ]
    return b"".join(chain.from_iterable(zip(*columns, strict=True)))


def _each(encode: Callable[[Any], bytes], values: NDArray) -> Iterable[bytes]:
    return map(cache(encode), values.tolist())


def _text_field(text: str) -> bytes:
    return _LENGTH.pack(len(text.encode())) + text.encode()


def _size_field(size_m: float) -> bytes:
    return struct.pack("!id", 8, size_m) if size_m else _LENGTH.pack(-1)


def save_without(layer: Layer, classes: set[str]) -> Layer:
    """A copy of a layer that leaves these classes out."""
    counts = {name: count for name, count in layer.counts.items() if name not in classes}
    objects = load_objects(layer, counts)
    bounds = union(shapely.bounds(objects.geometries))
    rest = MapLayer(layer.name, layer.source, layer.attribution, objects, counts, bounds, [], [])
    return save_layer(layer.city, rest)


def save_scenes(
    release: Release, box: Sequence[int], tiles: Iterable[tuple[tuple[int, int], NDArray]]
) -> None:
    """Replaces those in a box of tiles. Each is its row and column, and its scenes in metres."""
    west, south, east, north = box
    release.scene_tiles.filter(
        tile_x__range=(west, east - 1), tile_y__range=(south, north - 1)
    ).delete()
    frame = release.city.frame
    statement = "COPY gisdata_scenetile (release_id, tile_y, tile_x, scenes) FROM STDIN"
    with connection.cursor() as cursor, cursor.copy(statement) as copy:
        for (row, column), xy_m in tiles:
            copy.write_row((release.pk, row, column, _multipoint_wkb(frame.to_lonlat(xy_m)).hex()))


def _multipoint_wkb(lonlat: NDArray) -> bytes:
    """Written directly, since shapely would first make an object of each of a million points."""
    points = np.empty(len(lonlat), [("little_endian", "u1"), ("type", "<u4"), ("xy", "<f8", 2)])
    points["little_endian"], points["type"], points["xy"] = 1, 1, lonlat
    return struct.pack("<BII", 1, 4, len(points)) + points.tobytes()


def fetch_columns(sql: str, parameters: dict[str, object]) -> NDArray[np.object_]:
    """Django's own cursors fetch text, which doubles the size of every geometry."""
    connection.ensure_connection()
    with psycopg.Cursor(connection.connection) as cursor:
        rows = cursor.execute(sql, parameters, binary=True).fetchall()
        return np.array(rows, object).reshape(-1, len(cursor.description or ())).T


def load_objects(layer: Layer, classes: Iterable[str], bounds: Bounds | None = None) -> Objects:
    """With `bounds`, those whose own bounds touch them."""
    near = "AND geometry && %(box)s::geometry" if bounds else ""
    kinds, wkb, names, *sizes_m = fetch_columns(
        "SELECT object_class, ST_AsBinary(geometry), name, height_m, width_m FROM gisdata_gisobject"
        # With a bare id, the planner may walk the whole table in the key's order.
        f" WHERE layer_id = %(layer)s AND object_class = ANY(%(classes)s) {near} ORDER BY id + 0",
        {
            "layer": layer.pk,
            "classes": list(classes),
            "box": bounds and f"SRID=4326;{shapely.box(*bounds).wkt}",
        },
    )
    heights_m, widths_m = (column.astype(np.float32) for column in sizes_m)
    return Objects(kinds, shapely.from_wkb(wkb), names, heights_m, widths_m)


def load_city_map(release: Release, bounds: Bounds | None = None) -> CityMap:
    with transaction.atomic(), connection.cursor() as cursor:
        # The planner underrates block ranges, and would read every city for each district.
        cursor.execute("SET LOCAL enable_seqscan = off")
        layers = [load_objects(layer, layer.counts, bounds) for layer in release.layers.all()]
    return city_map(release.city.frame, layers)


def has_lines(release: Release, object_class: str) -> bool:
    holders = release.layers.filter(counts__has_key=object_class).values_list("pk", flat=True)
    objects = GisObject.objects.filter(layer__in=list(holders), object_class=object_class)
    dimension = Func("geometry", function="ST_Dimension", output_field=IntegerField())
    return objects.alias(dimension=dimension).filter(dimension=1).exists()
