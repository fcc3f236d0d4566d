"""Building a city's index, tile by tile."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from gisdata.geometry import CityFrame, CityMap
from locator.compiled import compiled
from locator.matching.fingerprints import tile_fingerprints
from locator.matching.given_scenes import GivenScenes
from locator.matching.index import MANIFEST_NAME, TILE_RECORD, CityIndex, StaleIndex
from locator.matching.map_features import describe_pose
from locator.matching.networks import load_shortlister
from locator.matching.pyramid import encode
from locator.matching.rays import cast, fan
from locator.matching.render import CAMERA_HEIGHT_M, render_view
from locator.matching.scan import DESCRIPTOR_BYTES, DESCRIPTOR_SCALE, from_blocks, to_blocks
from locator.matching.scenes import has_ways, place_scenes, scene_kinds
from locator.matching.stamps import index_stamp
from locator.matching.view_features import FEATURES, RAYS, SECTORS
from locator.matching.world import TILE_M, World, save_world
from locator.matching.world_building import build_world
from locator.precision import fast_precision
from locator.threads import map_on_cores
from locator.vision.sightings import BOX_ROWS, find_boxes

_BATCH = 64  # scenes whose features stay in the processor's cache
_MOST_BOXES = 255


@dataclass(frozen=True)
class BuildSummary:
    scenes: int
    bytes: int
    tiles: int
    tiles_reused: int


class _Tile(NamedTuple):
    xy_m: NDArray[np.float32]
    descriptors: NDArray[np.int8]
    box_counts: NDArray[np.int64]
    box_codes: NDArray[np.uint16]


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

    def make(number: int) -> _Tile:
        if given:
            xy_m, counts, codes = given.in_tile(world, rows[number], columns[number])
            return _describe_scenes(world, xy_m)._replace(box_counts=counts, box_codes=codes)
        return earlier.get(keys[number]) or _describe_scenes(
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


def _earlier_tiles(folder: Path | None, frame: CityFrame, wanted: set[tuple]) -> dict[tuple, _Tile]:
    tiles = {}
    with suppress(StaleIndex):
        if folder is not None and (index := CityIndex.open(folder)).frame == frame:
            starts, codes = index.boxes
            for row, column, start, end, fingerprint in index.tile_records.tolist():
                if (row, column, fingerprint) in wanted:
                    tiles[row, column, fingerprint] = _Tile(
                        index.scene_xy_m[start:end],
                        from_blocks(index.descriptors, np.arange(start, end)),
                        np.diff(starts[start : end + 1]),
                        codes[starts[start] : starts[end]],
                    )
    return tiles


def _describe_scenes(world: World, xy_m: NDArray[np.float32]) -> _Tile:
    descriptors = np.empty((len(xy_m), DESCRIPTOR_BYTES), np.int8)
    box_counts = np.empty(len(xy_m), np.int64)
    box_codes = np.empty((len(xy_m), _MOST_BOXES), np.uint16)
    for start in range(0, len(xy_m), _BATCH):
        part = slice(start, start + _BATCH)
        features = _look_around(world, xy_m[part], box_counts[part], box_codes[part])
        descriptors[part] = embed_scenes(features)
    return _Tile(
        xy_m, descriptors, box_counts, box_codes[np.arange(_MOST_BOXES) < box_counts[:, None]]
    )


def embed_scenes(features: NDArray[np.float32]) -> NDArray[np.int8]:
    with torch.inference_mode(), fast_precision():
        series = load_shortlister().embed_map(torch.from_numpy(features))
    return (series.flatten(1) * DESCRIPTOR_SCALE).round().to(torch.int8).numpy()


@compiled
def _look_around(
    world: World, xy_m: NDArray, box_counts: NDArray, box_codes: NDArray
) -> NDArray[np.float32]:
    """Both methods' view of each scene, from one casting of rays."""
    features = np.empty((len(xy_m), SECTORS, FEATURES), np.float32)
    directions = fan(0.0, 2 * np.pi / RAYS, RAYS)
    for scene in range(len(xy_m)):
        x_m, y_m = np.float64(xy_m[scene, 0]), np.float64(xy_m[scene, 1])
        hits = cast(world, x_m, y_m, directions, 2)
        describe_pose(world, x_m, y_m, 0.0, hits, features[scene])
        view = render_view(world, x_m, y_m, 0.0, CAMERA_HEIGHT_M, hits, BOX_ROWS)
        codes = encode(find_boxes(view), 0.0)[:_MOST_BOXES]
        box_counts[scene] = len(codes)
        box_codes[scene, : len(codes)] = codes
    return features


def _save(
    folder: Path, frame: CityFrame, world: World, records: NDArray, tiles: list[_Tile]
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
