"""Building a city's index, tile by tile."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gisdata.geometry import CityFrame, CityMap
from locator.matching.describing import Tile, describe_scenes
from locator.matching.fingerprints import tile_fingerprints
from locator.matching.given_scenes import GivenScenes
from locator.matching.index import MANIFEST_NAME, TILE_RECORD, CityIndex, StaleIndex
from locator.matching.networks import load_shortlister
from locator.matching.scan import from_blocks, to_blocks
from locator.matching.scenes import has_ways, place_scenes, scene_kinds
from locator.matching.stamps import index_stamp
from locator.matching.world import TILE_M, World, save_world
from locator.matching.world_building import build_world
from locator.threads import map_on_cores


@dataclass(frozen=True)
class BuildSummary:
    scenes: int
    bytes: int
    tiles: int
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
    world = build_world(given.widened(city_map) if given else city_map)
    follow_ways = has_ways(world)
    fingerprints = given.tile_marks(world) if given else tile_fingerprints(world)
    rows, columns = np.nonzero(fingerprints)
    records = np.zeros(len(rows), TILE_RECORD)
    records["row"] = rows + world.origin_m[1] // TILE_M
    records["column"] = columns + world.origin_m[0] // TILE_M
    records["fingerprint"] = fingerprints[rows, columns] + np.uint64(follow_ways)
    keys = [(row, column, fingerprint) for row, column, _, _, fingerprint in records.tolist()]
    earlier = _earlier_tiles(None if given else reuse, city_map.frame, set(keys))

    def make(number: int) -> Tile:
        if given:
            xy_m, counts, codes = given.in_tile(world, rows[number], columns[number])
            return describe_scenes(world, xy_m)._replace(box_counts=counts, box_codes=codes)
        return earlier.get(keys[number]) or describe_scenes(
            world, place_scenes(world, rows[number], columns[number], follow_ways)
        )

    tiles = []
    load_shortlister()
    for tile in map_on_cores(make, range(len(keys))):
        tiles.append(tile)
        if progress:
            progress(len(tiles), len(keys))

    sizes = np.array([len(tile.xy_m) for tile in tiles])
    records["start"], records["end"] = sizes.cumsum() - sizes, sizes.cumsum()
    _save(folder, city_map.frame, world, records, tiles)
    return BuildSummary(
        scenes=int(sizes.sum()),
        bytes=sum(path.stat().st_size for path in folder.iterdir()),
        tiles=len(tiles),
        tiles_reused=len(earlier),
    )


def open_or_build(map_path: Path, folder: Path) -> CityIndex:
    """The index of a map's files, without a database."""
    try:
        return CityIndex.open(folder)
    except StaleIndex:
        from gisdata.readers import read_city_map  # slow to import

        build_index(read_city_map([map_path]), folder)
        return CityIndex.open(folder)


def _earlier_tiles(folder: Path | None, frame: CityFrame, wanted: set[tuple]) -> dict[tuple, Tile]:
    tiles = {}
    with suppress(StaleIndex):
        if folder is not None and (index := CityIndex.open(folder)).frame == frame:
            starts, codes = index.boxes
            for row, column, start, end, fingerprint in index.tile_records.tolist():
                if (row, column, fingerprint) in wanted:
                    tiles[row, column, fingerprint] = Tile(
                        index.scene_xy_m[start:end],
                        from_blocks(index.descriptors, np.arange(start, end)),
                        np.diff(starts[start : end + 1]),
                        codes[starts[start] : starts[end]],
                    )
    return tiles


def _save(
    folder: Path, frame: CityFrame, world: World, records: NDArray, tiles: list[Tile]
) -> None:
    xy_m, descriptors, box_counts, box_codes = map(np.concatenate, zip(*tiles, strict=True))
    folder.mkdir(parents=True, exist_ok=True)
    # Unlinked, never overwritten: another process may have these files mapped.
    for path in [folder / MANIFEST_NAME, *folder.glob("*.npy")]:
        path.unlink(missing_ok=True)
    save_world(world, folder)
    for name, array in {
        "tile_records": records,
        "scene_xy_m": xy_m,
        "scene_kind": scene_kinds(world, xy_m),
        "descriptors": to_blocks(descriptors),
        "box_starts": np.concatenate([[0], box_counts.cumsum()]),
        "box_codes": box_codes,
    }.items():
        np.save(folder / f"{name}.npy", array)
    manifest = {"stamp": index_stamp(), "origin_lonlat": [frame.origin_lon, frame.origin_lat]}
    (folder / MANIFEST_NAME).write_text(json.dumps(manifest))
