"""Small GIS files, written as a municipality's software would write them."""

import io
import json
import warnings
from types import SimpleNamespace

import numpy as np
import pyogrio.raw
import shapely
from django.core.management import call_command

from gisdata.readers.city_map import read_whole
from gisdata.readers.records import LayerOptions
from gisdata.readers.sources import open_sources

RD = "EPSG:28992"
TOWER_RD = (120_700.723, 487_525.501)  # Amsterdam's Westertoren, a point of the Dutch survey
TOWER_LONLAT = (4.88352559, 52.37453253)
DRIVERS = {"shp": "ESRI Shapefile", "gpkg": "GPKG", "geojson": "GeoJSON", "fgb": "FlatGeobuf"}


def write(path, geometries, crs=RD, layer=None, shape="Unknown", **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    with warnings.catch_warnings(action="ignore"):
        pyogrio.raw.write(
            str(path),
            shapely.to_wkb(np.array(geometries, object), flavor="iso"),
            [
                np.array(values, object if isinstance(values[0], str) else None)
                for values in columns.values()
            ],
            list(columns),
            driver=DRIVERS.get(path.suffix[1:], "KML"),
            crs=crs,
            layer=layer,
            geometry_type=shape,
        )
    return path


def points(count, east_m=0.0, north_m=0.0):
    """A row of points, 10 m apart, from the tower eastwards."""
    x, y = TOWER_RD
    return [shapely.Point(x + east_m + 10 * at, y + north_m) for at in range(count)]


def blocks(count, east_m=0.0):
    return [
        shapely.box(p.x, p.y, p.x + 8, p.y + 12 + at % 5)
        for at, p in enumerate(points(count, east_m, 8))
    ]


def write_town(folder, trees=20):
    write(folder / "buildings.gpkg", blocks(12))
    write(folder / "roads.gpkg", [shapely.LineString(points(13))], name=["Prinsengracht"])
    write(folder / "trees.gpkg", points(trees, north_m=-6))
    return folder


def read_all(*paths, **options):
    with open_sources(paths) as (sources, _):
        found = [read_whole(source, LayerOptions(**options)) for source in sources]
    return [SimpleNamespace(**vars(layer), objects=objects) for layer, objects in found]


def read(path, **options):
    (layer,) = read_all(path, **options)
    return layer


def incidents(layer):
    return {(found.kind, found.reason): len(found.lonlat) for found in layer.incidents}


def command(name, *arguments, city="Town"):
    """The last line that a command prints with --json."""
    out = io.StringIO()
    arguments += ("--city", city) if city else ()
    call_command(name, *map(str, arguments), "--json", stdout=out, stderr=io.StringIO())
    return json.loads(out.getvalue().splitlines()[-1])
