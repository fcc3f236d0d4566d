"""A built city on disk: a cache, stamped with the model that made it and mapped into memory."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tokenize import TokenError

import numpy as np
from numpy.typing import NDArray

from gisdata.geometry import CityFrame
from locator.matching.index_files import Arrays, StaleIndex, checked_manifest
from locator.matching.pyramid import Boxes, PyramidIndex
from locator.matching.results import Hints
from locator.matching.world import World, load_world, map_array

TILE_RECORD = np.dtype(
    [("row", "i4"), ("column", "i4"), ("start", "i8"), ("end", "i8"), ("fingerprint", "u8")]
)
# Takes an index, those of its scenes that are searched, the hints, and the question's own arrays.
Question = Callable[["CityIndex", NDArray[np.int64], Hints, Arrays], Arrays]


def join_answers(answers: list[Arrays]) -> Arrays:
    return {name: np.concatenate([answer[name] for answer in answers]) for name in answers[0]}


@dataclass(frozen=True, eq=False)
class CityIndex:
    frame: CityFrame
    world: World
    tile_records: NDArray  # of TILE_RECORD, counted from the frame's origin
    scene_xy_m: NDArray[np.float32]
    scene_kind: NDArray[np.uint8]
    descriptors: NDArray[np.int8]  # in blocks
    boxes: Boxes

    @staticmethod
    def open(folder: Path) -> "CityIndex":
        try:
            manifest = checked_manifest(folder)
            return CityIndex(
                CityFrame(*manifest["origin_lonlat"]),
                load_world(folder),
                map_array(folder / "tile_records.npy"),
                map_array(folder / "scene_xy_m.npy"),
                map_array(folder / "scene_kind.npy"),
                map_array(folder / "descriptors.npy"),
                Boxes(map_array(folder / "box_starts.npy"), map_array(folder / "box_codes.npy")),
            )
        except (OSError, EOFError, KeyError, ValueError, TokenError) as error:
            raise StaleIndex(f"The descriptors in {folder} are missing or damaged.") from error

    @property
    def scene_count(self) -> int:
        return len(self.scene_xy_m)

    @property
    def has_looks(self) -> bool:
        """Whether the scenes' descriptors and boxes are here, and not in shares of their own."""
        return len(self.boxes.starts) > self.scene_count

    @cached_property
    def pyramid(self) -> PyramidIndex:
        return PyramidIndex(self.boxes, np.arange(self.scene_count))

    def ask(self, question: Question, hints: Hints, arrays: Arrays) -> list[Arrays]:
        """An answer from each part that has scenes in the hints' area."""
        scenes = self.scenes_within(hints.within)
        return [question(self, scenes, hints, arrays)] if len(scenes) else []

    def parts_with(self, scenes: NDArray[np.int64]) -> Iterator[tuple["CityIndex", NDArray]]:
        """Where the descriptors and boxes of these sorted scenes are, and their numbers there."""
        yield self, scenes

    def scenes_within(self, bounds: tuple[float, float, float, float] | None) -> NDArray[np.int64]:
        """Numbers of the scenes in a box of west, south, east and north, or of all of them."""
        if bounds is None:
            return np.arange(self.scene_count)
        x_m, y_m = self.scene_xy_m.T
        corners = self.frame.to_lonlat([[x_m.min(), y_m.min()], [x_m.max(), y_m.max()]])
        # Cut to the city first: the projection means nothing on the far side of the globe.
        low = np.maximum(bounds[:2], corners[0] - 0.05)
        high = np.minimum(bounds[2:], corners[1] + 0.05)
        if (low > high).any():
            return np.arange(0)
        lattice = np.stack(np.meshgrid(*np.linspace(low, high, 9).T), -1)
        outline_m = self.frame.to_xy_m(lattice).reshape(-1, 2)
        (west_m, south_m), (east_m, north_m) = outline_m.min(0) - 5, outline_m.max(0) + 5
        near = np.flatnonzero((x_m > west_m) & (x_m < east_m) & (y_m > south_m) & (y_m < north_m))
        return near[self.is_within(self.scene_xy_m[near], bounds)]

    def is_within(self, xy_m: NDArray, bounds: tuple[float, float, float, float]) -> NDArray:
        lonlat = self.frame.to_lonlat(xy_m)
        return np.asarray(((lonlat >= bounds[:2]) & (lonlat <= bounds[2:])).all(axis=-1))
