"""Writes layers into PostGIS, in bulk and without holding them in memory."""

import struct
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from itertools import chain
from typing import IO, Any

import numpy as np
import shapely
from django.conf import settings
from django.contrib.gis.db.models import Extent
from django.db import connection
from numpy.typing import NDArray

from gisdata.models import City, Layer
from gisdata.outages import check_room
from gisdata.readers.records import Keep, MapLayer, Objects

_COLUMNS = "object_class, geometry, name, height_m, width_m"
_BATCH_ROWS = 5_000
_COPY_HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)
_COPY_TRAILER = b"\xff\xff"
_LENGTH = struct.Struct("!i")
# Until they are summarised, new rows are read by every query.
_SUMMARISE = "SELECT brin_summarize_new_values('gis_objects')"


class NewLayers:
    """Their rows wait in a file until the whole import is known to be sound."""

    def __init__(self, rows: IO[bytes]) -> None:
        self._rows = rows
        self._by_id: dict[int, MapLayer] = {}

    @property
    def layers(self) -> list[MapLayer]:
        return list(self._by_id.values())

    def add(self, read: Callable[[Keep], MapLayer]) -> MapLayer:
        with connection.cursor() as cursor:
            cursor.execute("SELECT nextval(pg_get_serial_sequence('gisdata_layer', 'id'))")
            (layer_id,) = cursor.fetchone()
        self._by_id[layer_id] = read(partial(self._write, layer_id))
        return self._by_id[layer_id]

    def _write(self, layer_id: int, objects: Objects) -> None:
        check_room()
        for start in range(0, len(objects), _BATCH_ROWS):
            self._rows.write(_copy_rows(layer_id, objects[start : start + _BATCH_ROWS]))

    def save(self, city: City) -> list[Layer]:
        names = ("name", "source", "attribution", "counts", "bounds")
        saved = [
            city.layers.create(pk=layer_id, **{name: getattr(layer, name) for name in names})
            for layer_id, layer in self._by_id.items()
        ]
        statement = f"COPY gisdata_gisobject (layer_id, {_COLUMNS}) FROM STDIN (FORMAT BINARY)"
        self._rows.seek(0)
        with connection.cursor() as cursor:
            with cursor.copy(statement) as copy:
                copy.write(_COPY_HEADER)
                while block := self._rows.read(2**20):
                    copy.write(block)
                copy.write(_COPY_TRAILER)
            cursor.execute(_SUMMARISE)
        return saved


@contextmanager
def new_layers() -> Iterator[NewLayers]:
    with tempfile.TemporaryFile(dir=settings.GISDATA_UPLOAD_ROOT) as rows:
        yield NewLayers(rows)


def save_without(layer: Layer, classes: set[str]) -> Layer:
    """A copy of a layer that leaves these classes out."""
    counts = {name: count for name, count in layer.counts.items() if name not in classes}
    left = layer.gis_objects.filter(object_class__in=counts)
    rest = layer.city.layers.create(
        name=layer.name,
        source=layer.source,
        attribution=layer.attribution,
        counts=counts,
        bounds=list(left.aggregate(box=Extent("geometry"))["box"]),
    )
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO gisdata_gisobject (layer_id, {_COLUMNS}) SELECT %s, {_COLUMNS}"
            " FROM gisdata_gisobject WHERE layer_id = %s AND object_class = ANY(%s)"
            " ORDER BY id + 0",
            [rest.pk, layer.pk, list(counts)],
        )
        cursor.execute(_SUMMARISE)
    return rest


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
