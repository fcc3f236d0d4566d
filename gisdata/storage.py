"""A release's objects and scenes between PostGIS and arrays, in bulk."""

import struct
from collections.abc import Iterable, Sequence

import numpy as np
import psycopg
import shapely
from django.db import connection, transaction
from django.db.models import Func, IntegerField
from numpy.typing import NDArray

from gisdata.geometry import CityMap
from gisdata.models import GisObject, Layer, Release
from gisdata.readers.city_map import city_map
from gisdata.readers.records import Bounds, Objects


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


def _load_objects(layer: Layer, classes: Iterable[str], bounds: Bounds | None) -> Objects:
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


def load_layers(
    layers: Iterable[Layer], classes: Iterable[str] | None = None, bounds: Bounds | None = None
) -> list[Objects]:
    with transaction.atomic(), connection.cursor() as cursor:
        # The planner underrates block ranges, and would read every city for each district.
        cursor.execute("SET LOCAL enable_seqscan = off")
        return [_load_objects(layer, classes or layer.counts, bounds) for layer in layers]


def load_city_map(release: Release, bounds: Bounds | None = None) -> CityMap:
    return city_map(release.city.frame, load_layers(release.layers.all(), bounds=bounds))


def strip_edges_deg(layers: Iterable[Layer], object_class: str, strips: int) -> list[float]:
    """Latitudes, from pole to pole, between which equally many objects have their southern end."""
    if strips <= 1:
        return [-90, 90]
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT percentile_disc(%s::float8[]) WITHIN GROUP (ORDER BY ST_YMin(geometry))"
            " FROM gisdata_gisobject WHERE layer_id = ANY(%s) AND object_class = %s",
            [(np.arange(1, strips) / strips).tolist(), [one.pk for one in layers], object_class],
        )
        return [-90, *cursor.fetchone()[0], 90]


def has_lines(release: Release, object_class: str) -> bool:
    holders = release.layers.filter(counts__has_key=object_class).values_list("pk", flat=True)
    objects = GisObject.objects.filter(layer__in=list(holders), object_class=object_class)
    dimension = Func("geometry", function="ST_Dimension", output_field=IntegerField())
    return objects.alias(dimension=dimension).filter(dimension=1).exists()
