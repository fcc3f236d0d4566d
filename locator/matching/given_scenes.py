"""Scenes that come with their positions and boxes, as those of PanorAMS do."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import NDArray

from gisdata.geometry import CityFrame, CityMap, ClassObjects
from locator.matching.pyramid import MOST_BOXES, encode_sightings
from locator.matching.world import TILE_M, World
from locator.vision.observation import Sighting


@dataclass(frozen=True)
class GivenScenes:
    xy_m: NDArray[np.float32]
    codes: list[NDArray[np.uint16]]

    @classmethod
    def of(
        cls, frame: CityFrame, scenes: Sequence[tuple[tuple[float, float], Sequence[Sighting]]]
    ) -> "GivenScenes":
        """From each one's longitude and latitude, and its boxes with bearings from true north."""
        if not scenes:
            return cls(np.empty((0, 2), np.float32), [])
        xy_m = frame.to_xy_m([lonlat for lonlat, _ in scenes])
        codes = [
            encode_sightings(sightings, -north_deg)[:MOST_BOXES]
            for (_, sightings), north_deg in zip(scenes, frame.grid_north_deg(xy_m), strict=True)
        ]
        return cls(xy_m.astype(np.float32), codes)

    def widened(self, city_map: CityMap) -> CityMap:
        """A map that reaches all of them, even if it was empty. Points of grass draw nothing."""
        no_size_m = np.full(len(self.xy_m), np.nan, np.float32)
        grass = ClassObjects(shapely.points(self.xy_m), no_size_m, no_size_m)
        if known := city_map.objects.get("grass"):
            columns = zip(vars(known).values(), vars(grass).values(), strict=True)
            grass = ClassObjects(*map(np.concatenate, columns))
        return CityMap(city_map.frame, city_map.objects | {"grass": grass})

    def tile_marks(self, world: World) -> NDArray[np.uint64]:
        """1 for each tile with scenes. A map's fingerprint is a hash, so none passes for it."""
        marks = np.zeros(world.ground_tile.shape, np.uint64)
        tiles = self._tiles(world)
        columns, rows = tiles[((tiles >= 0) & (tiles < marks.shape[::-1])).all(axis=1)].T
        marks[rows, columns] = 1
        return marks

    def in_tile(self, world: World, row: int, column: int) -> tuple[NDArray, NDArray, NDArray]:
        """Their positions, how many boxes each has, and all of those boxes' codes."""
        scenes = np.flatnonzero((self._tiles(world) == (column, row)).all(axis=1))
        codes = [self.codes[scene] for scene in scenes]
        return self.xy_m[scenes], np.array([*map(len, codes)]), np.concatenate(codes)

    def _tiles(self, world: World) -> NDArray[np.int64]:
        return ((self.xy_m - world.origin_m) // TILE_M).astype(np.int64)
