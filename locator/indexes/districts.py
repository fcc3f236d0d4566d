"""Building a release district by district, in any number of processes, of which any may die.

The rows are the truth. A process holds a lock on the district that it builds.
"""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import pairwise

import numpy as np
from django.contrib.gis.geos import Polygon
from django.db import transaction
from django.db.models import F

from gisdata.geometry import CityFrame
from gisdata.models import District, IndexBuild, Release
from gisdata.storage import has_lines, load_city_map, save_scenes
from gisdata.stored_files import is_storage_local
from locator.indexes.claiming import call_helpers, claim
from locator.indexes.fetching import box_of, folder_of
from locator.indexes.pieces import load_piece, save_piece
from locator.matching.build import TileKey, build_scenes, tiles_in_district, tiles_in_index
from locator.matching.describing import Tile
from locator.matching.given_scenes import GivenScenes
from locator.matching.index import CityIndex
from locator.matching.index_files import StaleIndex
from locator.matching.joining import cut_world
from locator.matching.stamps import index_stamp
from locator.matching.world import TILE_M, TileBox
from locator.matching.world_building import build_world, building_keys
from locator.vision.observation import Sighting

QUEUE = "maps"
# Smaller districts spread better over many workers, and load more of their margins twice.
DISTRICT_TILES = int(os.environ.get("GEOLOC_DISTRICT_TILES", "16"))
MOST_HELPERS_TRIES = 2  # then it is left to the process that can tell the user what goes wrong
_REACH_M = 64.0  # of a wide road into a tile that its middle stays out of
_REPORT_EVERY_S = 0.5


class Abandoned(Exception):
    """The build was cancelled, or failed elsewhere."""


def plan_build(release: Release, reuse: list[str]) -> IndexBuild:
    """A new build with its districts, or one that a killed process left unfinished."""
    builds = release.index_builds.filter(stamp=index_stamp(), reuse=reuse)
    if unfinished := builds.exclude(key=release.index_key).first():
        return unfinished
    whole = TileBox.around(release.city.frame.to_xy_m(_lattice(*release.bounds)))
    with transaction.atomic():
        follows_ways = has_lines(release, "road")
        build = builds.create(
            release=release, stamp=index_stamp(), reuse=reuse, follows_ways=follows_ways
        )
        District.objects.bulk_create(
            District(build=build, west=west, south=south, east=east, north=north)
            for south, north in _spans(whole.south, whole.north)
            for west, east in _spans(whole.west, whole.east)
        )
    return build


def _spans(first: int, end: int) -> list[tuple[int, int]]:
    """The origin lies in the middle of one, so that a small town is a single district."""
    cuts = [at for at in range(first + 1, end) if at % DISTRICT_TILES == DISTRICT_TILES // 2]
    return list(pairwise([first, *cuts, end]))


def _lattice(west: float, south: float, east: float, north: float) -> np.ndarray:
    """Points all over a box, whose edges bend in any other frame."""
    axes = np.linspace([west, south], [east, north], 33).T
    return np.stack(np.meshgrid(*axes), -1).reshape(-1, 2)


def build_next(build: IndexBuild, watch: Callable[[], None], *, is_helper: bool) -> bool:
    """Builds one district that nobody has, or returns that there is none. `watch` may raise."""
    waiting = build.districts.filter(is_built=False)
    if is_helper:
        waiting = waiting.filter(tries__lt=MOST_HELPERS_TRIES)
    # The middle is mostly the fullest, and a long job must not be the last to start.
    districts = sorted(
        waiting, key=lambda one: abs(one.west + one.east) + abs(one.south + one.north)
    )
    for district in districts:
        with claim(f"district {district.pk}") as is_ours:
            if is_ours and waiting.filter(pk=district.pk).update(tries=F("tries") + 1):
                if district is not districts[-1]:
                    call_helpers("help_build", build.key, queue=QUEUE)
                _build_district(district, watch)
                return True
    return False


def _build_district(district: District, watch: Callable[[], None]) -> None:
    build, box, reported_s = district.build, box_of(district), 0.0
    release, this = build.release, District.objects.filter(pk=district.pk)

    def report(done: int, total: int) -> None:
        nonlocal reported_s
        if time.monotonic() > reported_s + _REPORT_EVERY_S:
            reported_s = time.monotonic()
            if not this.update(percent=100 * done // total):
                raise Abandoned
            watch()

    bounds = _bounds(release.city.frame, box.widened())
    city_map = load_city_map(release, bounds)
    world, keys = build_world(city_map, box.widened()), building_keys(city_map)
    del city_map  # its geometries take more memory than all the rest
    given = _given_scenes(release, bounds)
    built = build_scenes(
        world, box, build.follows_ways, lambda wanted: _earlier(district, wanted), given, report
    )
    save_piece(district, "world", cut_world(world, box, keys))
    save_piece(district, "places", built.places)
    save_piece(district, "looks", built.looks)
    records, xy_m = built.places["tile_records"], built.places["scene_xy_m"]
    tiles = [((row, column), xy_m[start:end]) for row, column, start, end, _ in records.tolist()]
    counts = {"scene_count": len(xy_m), "tiles": len(tiles), "tiles_reused": built.tiles_reused}
    with transaction.atomic():
        if not this.update(is_built=True, percent=100, **counts):
            raise Abandoned
        save_scenes(release, box, (tile for tile in tiles if len(tile[1])))


def _bounds(frame: CityFrame, box: TileBox) -> list[float]:
    reach_m = np.array([-1, -1, 1, 1]) * _REACH_M
    lonlat = frame.to_lonlat(_lattice(*np.multiply(box, TILE_M) + reach_m))
    return [*lonlat.min(axis=0).tolist(), *lonlat.max(axis=0).tolist()]


def _given_scenes(release: Release, bounds: list[float]) -> GivenScenes | None:
    if not release.given_scenes().exists():
        return None
    near = release.given_scenes().filter(point__bboverlaps=Polygon.from_bbox(bounds))
    scenes = [(scene.point.coords, [Sighting(*box) for box in scene.boxes]) for scene in near]
    return GivenScenes.of(release.city.frame, scenes)


def _earlier(district: District, wanted: set[TileKey]) -> Iterator[tuple[TileKey, Tile]]:
    """From whatever is still sound of the indexes that the build may reuse."""
    for key in district.build.reuse:
        for found in (_from_folders if is_storage_local() else _from_pieces)(district, key, wanted):
            wanted.discard(found[0])
            yield found


def _from_folders(_: District, key: str, wanted: set[TileKey]) -> Iterator[tuple[TileKey, Tile]]:
    for folder in sorted(folder_of(key).glob("share-*")) or [folder_of(key)]:
        with suppress(StaleIndex):
            if wanted and (index := CityIndex.open(folder)).has_looks:
                yield from tiles_in_index(index, wanted)


def _from_pieces(own: District, key: str, wanted: set[TileKey]) -> Iterator[tuple[TileKey, Tile]]:
    built = District.objects.filter(build=key, build__stamp=index_stamp(), is_built=True)
    across = built.filter(west__lt=own.east, east__gt=own.west)
    for other in across.filter(south__lt=own.north, north__gt=own.south):
        with suppress(StaleIndex):
            if wanted:
                arrays = load_piece(other, "places") | load_piece(other, "looks")
                yield from tiles_in_district(arrays, wanted)
