"""Test locations as GWS15k draws them: a country by its area, a town in it, a point nearby."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pyproj import Geod

from gisdata.errors import GisError, about
from gisdata.readers import tables
from gisdata.readers.values import column_named, coordinate, parsed

REACH_M = 5000.0


class Location(NamedTuple):
    lat: float
    lon: float
    country: str
    town: str


def draw_locations(towns_table: Path, areas_table: Path, count: int, seed: int) -> list[Location]:
    """A country without a town is left out."""
    names, homes, lats, lons = _read(towns_table, ["name", "country"], {"lat": 90, "lon": 180})
    countries, areas_km2 = _read(areas_table, ["country"], {"area_km2": np.inf})
    towns_of = defaultdict(list)
    for town, country in enumerate(homes):
        towns_of[country.upper()].append(town)
    choices = [towns_of[country.upper()] for country in countries]
    weights = areas_km2.clip(0) * [bool(towns) for towns in choices]
    if not weights.any():
        raise GisError(f"No country of {areas_table.name} has a town in {towns_table.name}.")

    rng = np.random.default_rng(seed)
    drawn = rng.choice(len(choices), count, p=weights / weights.sum())
    towns = [choices[country][rng.integers(len(choices[country]))] for country in drawn]
    offsets_m = REACH_M * np.sqrt(rng.random(count))  # even over the disc
    lon, lat, _ = Geod(ellps="WGS84").fwd(
        lons[towns], lats[towns], rng.uniform(0, 360, count), offsets_m
    )
    return list(map(Location, lat.round(6), lon.round(6), homes[towns], names[towns]))


def _read(table: Path, texts: list[str], number_limits: dict[str, float]) -> list[NDArray]:
    with about(table.name):
        columns = tables.read(table).columns
        found = [column_named(columns, name) for name in texts]
        for name, limit in number_limits.items():
            cells = column_named(columns, name)
            found.append(parsed(cells, coordinate, float))
            if len(wrong := cells[~(abs(found[-1]) <= limit)]):
                raise GisError(f"{wrong[0]!r} is no possible {name}. Mend or remove its row.")
    return found
