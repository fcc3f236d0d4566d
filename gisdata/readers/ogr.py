"""GeoPackage, shapefile, GeoJSON, FlatGeobuf and KML, through GDAL.

GDAL picks a driver by content, and some drivers follow paths and URLs. So a file must prove that
it is what its name says before GDAL opens it.
"""

import json
import struct
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import shapely
from numpy.typing import NDArray

from gisdata import limits
from gisdata.errors import GisError
from gisdata.readers.records import Features

_SIGNATURES = {".shp": b"\0\0\x27\x0a", ".gpkg": b"SQLite format 3\0", ".fgb": b"fgb\x03fgb"}
_GEOJSON = (".geojson", ".json")
ENDINGS = (*_SIGNATURES, *_GEOJSON, ".kml")
_SURFACES = "It holds 3D surfaces (multipatch or TIN). Export their footprints as polygons."
_NO_CRS = ("undefined", "unknown")


def layers(path: Path) -> list[tuple[str, Callable[[], Features]]]:
    """Each layer's name ("" if the file's name serves) and the call that reads it."""
    address = _checked_address(path)
    # Rebuilding an index that exists would write to the user's own file.
    with _gdal(rebuild_shx=not path.with_suffix(".shx").exists()) as gdal:
        names = [name for name, shape in gdal.list_layers(address) if shape is not None]
        if path.suffix == ".kml":  # a folder that holds only folders is listed too
            names = [name for name in names if gdal.read_info(address, name)["features"]]
    has_names = path.suffix == ".gpkg" or len(names) > 1
    return [(name if has_names else "", partial(_read, address, name)) for name in names]


def _read(address: str, layer: str) -> Features:
    if (fids := _fids_if_large(address, layer)) is None:
        return _read_rows(address, layer)
    # A shapefile's deleted rows count as skipped.
    skips = fids if address.endswith(".shp") else np.arange(len(fids))
    parts = [
        partial(_read_rows, address, layer, skip_features=int(part[0]), max_features=len(part))
        for part in np.array_split(skips, -(-len(fids) // limits.PART_ROWS))
    ]
    # Drawn by chance, as a file's rows may take turns by class.
    sample = np.random.default_rng(0).choice(fids, limits.PART_ROWS // 5, replace=False)
    return replace(_read_rows(address, layer, fids=np.sort(sample)), parts=parts)


def _fids_if_large(address: str, layer: str) -> NDArray[np.int64] | None:
    """Only where a feature is found by its id. GDAL would parse a text anew for each part."""
    if not address.endswith(tuple(_SIGNATURES)):
        return None
    with _gdal() as gdal:
        info = gdal.read_info(address, layer, force_feature_count=True)
        if info["features"] <= limits.PART_ROWS or not info["capabilities"]["random_read"]:
            return None
        fids = gdal.raw.read(address, layer, read_geometry=False, columns=[], return_fids=True)[1]
    return fids if len(fids) > limits.PART_ROWS else None  # the count includes deleted rows


def _read_rows(address: str, layer: str, **rows: object) -> Features:
    with _gdal() as gdal:
        meta, _, wkb, values = gdal.raw.read(
            address, layer, force_2d=True, datetime_as_string=True, **rows
        )
    with np.errstate(invalid="ignore"):
        geometries = shapely.from_wkb(wkb, on_invalid="ignore")
        unclosed = shapely.is_missing(geometries)
        geometries[unclosed] = shapely.from_wkb(wkb[unclosed], on_invalid="fix")
    if len(wkb) and shapely.is_missing(geometries).all() and any(wkb):
        raise GisError(_SURFACES)
    crs = meta["crs"] or ""
    if any(word in crs[:40].lower() for word in _NO_CRS):
        crs = ""
    return Features(
        geometries, dict(zip(meta["fields"], values, strict=True)), crs, mended=unclosed
    )


@contextmanager
def _gdal(rebuild_shx: bool = False) -> Iterator[Any]:
    pyogrio = import_pyogrio()
    pyogrio.set_gdal_config_options({"SHAPE_RESTORE_SHX": rebuild_shx})
    try:
        with warnings.catch_warnings(action="ignore"):
            yield pyogrio
    except UnicodeError as error:
        raise GisError(
            "Its text is not in the encoding that it states. "
            "Save it as UTF-8, or leave out a shapefile's .cpg file."
        ) from error
    except pyogrio.errors.GeometryError as error:
        raise GisError(_SURFACES) from error
    except RuntimeError as error:
        raise GisError(f"The file is damaged or incomplete. Export it again. ({error})") from error


@cache
def import_pyogrio() -> Any:
    """Without the data frame libraries that it loads if it finds them, which take over a second."""
    unused = {"geopandas", "pandas", "pyarrow"} - sys.modules.keys()
    modules: dict[str, Any] = sys.modules
    modules.update(dict.fromkeys(unused))
    try:
        return import_module("pyogrio")
    finally:
        for name in unused:
            del modules[name]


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
    if path.suffix == ".shp":
        _check_whole(path, head)
    return str(path)


def _check_whole(shp: Path, head: bytes) -> None:
    """GDAL reads what is left of a shapefile that was cut short, and says nothing."""
    stated_bytes = {shp: 2 * int.from_bytes(head[24:28], "big")}
    if (dbf := shp.with_suffix(".dbf")).exists():
        with dbf.open("rb") as file:
            rows, header_bytes, row_bytes = struct.unpack("<4xIHH", file.read(12).ljust(12))
        stated_bytes[dbf] = header_bytes + rows * row_bytes
    for part, size in stated_bytes.items():
        if part.stat().st_size < size:
            raise GisError(f"Its {part.suffix} file is damaged or incomplete. Download it again.")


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
            raise GisError(
                'Its "crs" is a link, which is not followed. Remove it, and give the CRS (--crs).'
            )

    try:
        text = path.read_text("utf-8-sig", errors="replace")
        json.loads(text, object_pairs_hook=refuse_links, parse_float=len, strict=False)
    except (json.JSONDecodeError, RecursionError) as error:
        raise GisError(f"This is not valid GeoJSON ({error}). Export it again.") from error
