"""GeoPackage, shapefile, GeoJSON, FlatGeobuf and KML, through GDAL.

GDAL picks a driver by content, and some drivers follow paths and URLs. So a file must prove that
it is what its name says before GDAL opens it.
"""

import json
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import shapely

from gisdata.errors import GisError
from gisdata.readers.records import Features

_SIGNATURES = {".shp": b"\0\0\x27\x0a", ".gpkg": b"SQLite format 3\0", ".fgb": b"fgb\x03fgb"}
_GEOJSON = (".geojson", ".json")
ENDINGS = (*_SIGNATURES, *_GEOJSON, ".kml")
_NO_CRS = ("undefined", "unknown")


def layers(path: Path) -> list[tuple[str, Callable[[], Features]]]:
    """Each layer's name ("" if the file's name serves) and the call that reads it."""
    address = _checked_address(path)
    with _gdal() as gdal:
        names = [name for name, shape in gdal.list_layers(address) if shape is not None]
        if path.suffix == ".kml":  # a folder that holds only folders is listed too
            names = [name for name in names if gdal.read_info(address, name)["features"]]
    has_names = path.suffix == ".gpkg" or len(names) > 1
    return [(name if has_names else "", partial(_read, address, name)) for name in names]


def _read(address: str, layer: str) -> Features:
    with _gdal() as gdal:
        meta, _, wkb, values = gdal.raw.read(address, layer, force_2d=True, datetime_as_string=True)
    with np.errstate(invalid="ignore"):
        geometries = shapely.from_wkb(wkb, on_invalid="ignore")
        unclosed = shapely.is_missing(geometries)
        geometries[unclosed] = shapely.from_wkb(wkb[unclosed], on_invalid="fix")
    crs = meta["crs"] or ""
    if any(word in crs[:40].lower() for word in _NO_CRS):
        crs = ""
    return Features(
        geometries, dict(zip(meta["fields"], values, strict=True)), crs, mended=unclosed
    )


@contextmanager
def _gdal() -> Iterator[Any]:
    import pyogrio  # slow, and most commands never need it

    pyogrio.set_gdal_config_options({"SHAPE_RESTORE_SHX": False})
    try:
        with warnings.catch_warnings(action="ignore"):
            yield pyogrio
    except (RuntimeError, UnicodeError) as error:
        raise GisError(f"The file is damaged or incomplete. Export it again. ({error})") from error


def _checked_address(path: Path) -> str:
    if path.suffix in _GEOJSON:
        _check_geojson(path)
        return f"GeoJSON:{path}"
    with path.open("rb") as file:
        head = file.read(8192)
    is_genuine = (
        _is_kml(head) if path.suffix == ".kml" else head.startswith(_SIGNATURES[path.suffix])
    )
    if not is_genuine or b"<OGRVRT" in head:
        raise GisError(
            f"This is not a {path.suffix} file, whatever its name says. Export it again."
        )
    return str(path)


def _is_kml(head: bytes) -> bool:
    parser: Any = ElementTree.XMLPullParser(["start"])
    parser.feed(head)
    try:
        return next((root.tag for _, root in parser.read_events()), "").rpartition("}")[2] == "kml"
    except ElementTree.ParseError:
        return False


def _check_geojson(path: Path) -> None:
    def refuse_links(pairs: list[tuple[str, Any]]) -> None:
        members = [(key.partition("\0")[0].lower(), value) for key, value in pairs]
        kinds = (str(value).lower() for key, value in members if key == "type")
        if "properties" in dict(members) and any(k.startswith(("link", "url")) for k in kinds):
            raise GisError('Its "crs" is a link, which is not followed. Remove it, and give --crs.')

    try:
        text = path.read_text("utf-8-sig", errors="replace")
        json.loads(text, object_pairs_hook=refuse_links, parse_float=len, strict=False)
    except (json.JSONDecodeError, RecursionError) as error:
        raise GisError(f"This is not valid GeoJSON ({error}). Export it again.") from error
