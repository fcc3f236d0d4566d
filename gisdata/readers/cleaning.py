"""Repairing or skipping a layer's objects part by part, and keeping count."""

from collections import Counter, defaultdict

import numpy as np
import shapely
from numpy.typing import NDArray

from gisdata.readers import attributes, placing
from gisdata.readers.records import Bounds, Features, Incident, Objects

_CELLS_PER_DEGREE = 2**10  # of the spatial order: about 100 m


class Cleaner:
    def __init__(self, overview: Objects) -> None:
        self._is_stray = placing.stray_test(shapely.bounds(overview.geometries))
        self._lonlats: dict[tuple[str, str, str], list[NDArray]] = defaultdict(list)
        self.counts: Counter[str] = Counter()
        self.part_bounds: list[Bounds] = []

    @property
    def incidents(self) -> list[Incident]:
        return [Incident(*what, np.concatenate(where)) for what, where in self._lonlats.items()]

    def cleaned(self, objects: Objects, features: Features) -> Objects:
        """Those that are kept, in spatial order."""
        geometries = objects.geometries
        boxes = shapely.bounds(geometries)
        kept = np.ones(len(objects), bool)

        def record(kind: str, reason: str, rows: NDArray[np.bool_]) -> None:
            rows = rows & kept
            for name in sorted(set(objects.classes[rows])):
                found = boxes[rows & (objects.classes == name)]
                self._lonlats[kind, name, reason].append((found[:, :2] + found[:, 2:]) / 2)
            kept[rows] = kind != "skipped"

        with np.errstate(invalid="ignore"):
            record("skipped", "no class", objects.classes == "")
            record("skipped", "underground", attributes.underground(features.columns, len(kept)))
            record("skipped", "no usable position", np.isnan(boxes).any(axis=1))
            record("skipped", "at (0, 0) or far from the rest", self._is_stray(boxes))
            invalid = kept & ~shapely.is_valid(geometries)
            geometries[invalid] = shapely.make_valid(
                geometries[invalid], method="structure", keep_collapsed=False
            )
            record("skipped", "an outline beyond repair", shapely.is_empty(geometries))
            record("repaired", "an invalid outline", invalid)
            record("repaired", "open, or cut by the extract", ~invalid & features.mended)
        if kept.any():
            self.part_bounds.append(placing.union(boxes[kept]))
        objects = objects[np.flatnonzero(kept)[_spatial_order(boxes[kept])]]
        self.counts.update(objects.classes.tolist())
        return objects


def _spatial_order(boxes: NDArray) -> NDArray[np.intp]:
    """Z-order on a fixed grid, so that the order of a part's rows changes nothing."""
    cells = ((boxes[:, :2] + 180) * _CELLS_PER_DEGREE).astype(np.int64)
    key = np.zeros(len(cells), np.int64)
    for bit in range(19):
        key |= ((cells[:, 0] >> bit & 1) | (cells[:, 1] >> bit & 1) << 1) << 2 * bit
    return np.lexsort((boxes[:, 1], boxes[:, 0], key))
