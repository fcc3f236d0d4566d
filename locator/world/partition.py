"""The Earth cut into S2 cells, several times over, more finely where there are more photos."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from s2geometry import S2CellId, S2LatLng

from locator.world.sphere import mean_lonlat

NO_CELL = -1
_FACES = 6


def leaf_ids(lonlat: NDArray) -> NDArray[np.uint64]:
    """The smallest S2 cell around each position. A larger cell is a range of these numbers."""
    ids = (S2CellId(S2LatLng.FromDegrees(float(lat), float(lon))).id() for lon, lat in lonlat)
    return np.fromiter(ids, np.uint64, len(lonlat))


@dataclass(frozen=True, eq=False)
class Level:
    """Cells that do not overlap, in order of their S2 ids."""

    cell_ids: NDArray[np.uint64]
    lonlat: NDArray[np.float64]  # the mean of each cell's photos

    def cells_of(self, s2_ids: NDArray[np.uint64]) -> NDArray[np.int64]:
        """The cell that holds each of these smaller ones, or NO_CELL."""
        ranges = np.array([_leaf_range(S2CellId(one)) for one in self.cell_ids.tolist()], np.uint64)
        cells = np.searchsorted(ranges[:, 0], s2_ids, "right") - 1
        return np.where(s2_ids <= ranges[cells, 1], cells, NO_CELL)


@dataclass(frozen=True, eq=False)
class Partition:
    levels: tuple[Level, ...]  # coarsest first

    @classmethod
    def fit(cls, lonlat: NDArray, least_photos: int, most_photos: Sequence[int]) -> "Partition":
        if list(most_photos) != sorted(most_photos, reverse=True):
            raise ValueError("Give t_max from the coarsest level to the finest: largest first.")
        ids = leaf_ids(lonlat)
        order = ids.argsort()
        ids, lonlat = ids[order], lonlat[order]
        faces = [S2CellId.FromFacePosLevel(face, 0, 0) for face in range(_FACES)]
        levels = []
        for most in most_photos:
            cells = [cell for face in faces for cell in _split(face, ids, least_photos, most)]
            if not cells:
                raise ValueError(
                    f"With t_max {most}, no cell holds {least_photos} of the {len(ids)} photos. "
                    "Add photos, or lower t_min."
                )
            means = [mean_lonlat(lonlat[photos]) for _, photos in cells]
            levels.append(Level(np.array([one for one, _ in cells], np.uint64), np.array(means)))
        return cls(tuple(levels))

    @property
    def cell_counts(self) -> list[int]:
        return [len(level.cell_ids) for level in self.levels]

    @property
    def finest(self) -> Level:
        return self.levels[-1]

    def cells_at(self, lonlat: NDArray) -> NDArray[np.int64]:
        """[position, level]. A position in a dropped cell has NO_CELL at that level."""
        ids = leaf_ids(lonlat)
        return np.column_stack([level.cells_of(ids) for level in self.levels])

    @cached_property
    def _ancestors(self) -> list[NDArray[np.int64]]:
        return [level.cells_of(self.finest.cell_ids) for level in self.levels]

    def log_products(self, log_probabilities: Sequence[NDArray]) -> NDArray:
        """The log of each finest cell's probability times its ancestors', from [..., cell] each."""
        pairs = zip(log_probabilities, self._ancestors, strict=True)
        return np.sum([logs[..., ancestors] for logs, ancestors in pairs], axis=0)


def _leaf_range(cell: S2CellId) -> tuple[int, int]:
    return cell.range_min().id(), cell.range_max().id()


def _split(
    cell: S2CellId, sorted_ids: NDArray[np.uint64], least: int, most: int
) -> Iterator[tuple[int, slice]]:
    first, last = np.array(_leaf_range(cell), np.uint64)
    start, end = int(sorted_ids.searchsorted(first)), int(sorted_ids.searchsorted(last, "right"))
    if end - start > most and not cell.is_leaf():
        for position in range(4):
            yield from _split(cell.child(position), sorted_ids, least, most)
    elif end - start >= least:
        yield cell.id(), slice(start, end)
