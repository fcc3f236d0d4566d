"""Building an index tile by tile: a whole map's, or one district's part of it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gisdata.geometry import CityMap
from locator.matching.describing import Tile, describe_scenes
from locator.matching.fingerprints import tile_fingerprints
from locator.matching.given_scenes import GivenScenes
from locator.matching.index import TILE_RECORD, CityIndex, StaleIndex
from locator.matching.index_files import Arrays, write_index
from locator.matching.joining import join_looks
from locator.matching.networks import load_shortlister
from locator.matching.scan import from_blocks
from locator.matching.scenes import has_ways, place_scenes, scene_kinds
from locator.matching.world import TileBox, World
from locator.matching.world_building import build_world
from locator.threads import map_on_cores

TileKey = tuple[int, int, int]  # row, column and fingerprint
EarlierTiles = Callable[[set[TileKey]], Iterable[tuple[TileKey, Tile]]]


@dataclass(frozen=True)
class BuildSummary:
    scenes: int
    bytes: int
    tiles: int
    tiles_reused: int


class BuiltScenes(NamedTuple):
    places: Arrays  # for join_places
    looks: Arrays  # for join_looks
    tiles_reused: int


def build_index(
    city_map: CityMap,
    folder: Path,
    *,
    reuse: Path | None = None,
    given: GivenScenes | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> BuildSummary:
    """Tiles whose surroundings are the same in the index at `reuse` are copied from it.

    `given` scenes, with their boxes, stand in for those that the map would give.
    """

    def earlier(wanted: set[TileKey]) -> Iterator[tuple[TileKey, Tile]]:
        with suppress(StaleIndex):
            if reuse is not None and (index := CityIndex.open(reuse)).frame == city_map.frame:
                yield from tiles_in_index(index, wanted)

    world = build_world(given.widened(city_map) if given else city_map)
    built = build_scenes(world, TileBox.of(world), has_ways(world), earlier, given, progress)
    chunks = chain([world._asdict(), built.places], join_looks([built.looks]))
    write_index(folder, city_map.frame, chunks)
    return BuildSummary(
        scenes=len(built.places["scene_xy_m"]),
        bytes=sum(path.stat().st_size for path in folder.iterdir()),
        tiles=len(built.places["tile_records"]),
        tiles_reused=built.tiles_reused,
    )


def open_or_build(map_path: Path, folder: Path) -> CityIndex:
    """The index of a map's files, without a database."""
    try:
        return CityIndex.open(folder)
    except StaleIndex:
        from gisdata.readers import read_city_map  # slow to import

        build_index(read_city_map([map_path]), folder)
        return CityIndex.open(folder)


def build_scenes(
    world: World,
    box: TileBox,
    follow_ways: bool,
    earlier: EarlierTiles,
    given: GivenScenes | None,
    progress: Callable[[int, int], None] | None,
) -> BuiltScenes:
    """Those in the box. The world must hold all that lies within a tile of it."""
    fingerprints = given.tile_marks(world) if given else tile_fingerprints(world)
    corner = TileBox.of(world)
    rows, columns = np.nonzero(fingerprints)
    is_own = box.holds(columns + corner.west, rows + corner.south)
    rows, columns = rows[is_own], columns[is_own]
    records = np.zeros(len(rows), TILE_RECORD)
    records["row"], records["column"] = rows + corner.south, columns + corner.west
    records["fingerprint"] = fingerprints[rows, columns] + np.uint64(follow_ways)
    keys = [(row, column, fingerprint) for row, column, _, _, fingerprint in records.tolist()]
    reused = {} if given else dict(earlier(set(keys)))

    def make(number: int) -> Tile:
        if given:
            xy_m, counts, codes = given.in_tile(world, rows[number], columns[number])
            return describe_scenes(world, xy_m)._replace(box_counts=counts, box_codes=codes)
        return reused.get(keys[number]) or describe_scenes(
            world, place_scenes(world, rows[number], columns[number], follow_ways)
        )

    tiles = []
    load_shortlister()
    for tile in map_on_cores(make, range(len(keys))):
        tiles.append(tile)
        if progress:
            progress(len(tiles), len(keys))

    sizes = np.array([len(tile.xy_m) for tile in tiles], np.int64)
    records["start"], records["end"] = sizes.cumsum() - sizes, sizes.cumsum()
    tiles = tiles or [describe_scenes(world, np.empty((0, 2), np.float32))]
    xy_m, descriptors, box_counts, box_codes = map(np.concatenate, zip(*tiles, strict=True))
    return BuiltScenes(
        {"tile_records": records, "scene_xy_m": xy_m, "scene_kind": scene_kinds(world, xy_m)},
        {"descriptors": descriptors, "box_counts": box_counts, "box_codes": box_codes},
        len(reused),
    )


def tiles_in_index(index: CityIndex, wanted: set[TileKey]) -> Iterator[tuple[TileKey, Tile]]:
    starts, codes = index.boxes
    for key, start, end in _spans(index.tile_records, wanted):
        descriptors = from_blocks(index.descriptors, np.arange(start, end))
        boxes = np.diff(starts[start : end + 1]), codes[starts[start] : starts[end]]
        yield key, Tile(index.scene_xy_m[start:end], descriptors, *boxes)


def tiles_in_district(arrays: Arrays, wanted: set[TileKey]) -> Iterator[tuple[TileKey, Tile]]:
    """From its places and looks together."""
    starts = np.append(0, arrays["box_counts"].cumsum())
    for key, start, end in _spans(arrays["tile_records"], wanted):
        xy_m, descriptors, counts = (
            arrays[name][start:end] for name in ("scene_xy_m", "descriptors", "box_counts")
        )
        yield key, Tile(xy_m, descriptors, counts, arrays["box_codes"][starts[start] : starts[end]])


def _spans(records: np.ndarray, wanted: set[TileKey]) -> Iterator[tuple[TileKey, int, int]]:
    for row, column, start, end, fingerprint in records.tolist():
        if (row, column, fingerprint) in wanted:
            yield (row, column, fingerprint), start, end
