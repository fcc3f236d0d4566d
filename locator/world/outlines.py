"""The world's countries, for a map that asks nothing of any server."""

from functools import cache
from importlib.resources import files
from typing import Any

import shapely

from gisdata.readers.ogr import import_pyogrio

# Natural Earth at 1:110 million, public domain. pyogrio does not promise to keep it in its wheel,
# so requirements.txt holds its minor version and a test opens the file.
_COUNTRIES = "tests/fixtures/naturalearth_lowres/naturalearth_lowres.shp"


@cache
def country_outlines() -> dict[str, Any]:
    """A GeoJSON geometry."""
    wkb = import_pyogrio().raw.read(str(files("pyogrio") / _COUNTRIES), columns=[])[2]
    countries = shapely.multipolygons(shapely.get_parts(shapely.from_wkb(wkb)))
    return shapely.geometry.mapping(shapely.transform(countries, lambda lonlat: lonlat.round(2)))
