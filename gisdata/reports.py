"""What a release holds, and how it differs from the one before."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from gisdata import limits
from gisdata.geometry import CityFrame
from gisdata.models import Layer, Release
from gisdata.readers.city_map import centres, distinct, twins
from gisdata.readers.records import MapLayer, Objects
from gisdata.storage import load_layers, strip_edges_deg

KINDS = ("added", "removed", "repaired", "skipped")
_MOST_PLACES = 400  # of one kind of change to one class
_MARGIN_DEG = 1e-4  # so that a strip has the twins of all its own objects


def count_objects(frame: CityFrame, layers: list[Layer]) -> dict[str, int]:
    counts = {}
    for name in sorted({name for layer in layers for name in layer.counts}):
        holders = _holding(layers, name)
        if len(holders) == 1:
            counts[name] = holders[0].counts[name]
        else:
            strips = _strips(frame, holders, name)
            counts[name] = sum(int(strip.owns(strip.load(holders)).sum()) for strip in strips)
    return counts


def compare(
    parent: Release | None, layers: list[Layer], counts: dict[str, int], imported: list[MapLayer]
) -> dict[str, Any]:
    """Per class the number of each kind of change, and a sample of where they are."""
    report = _Report()
    earlier = list(parent.layers.all()) if parent else []
    for name in sorted({*counts, *(parent.counts if parent else ())}):
        old_layers, new_layers = _holding(earlier, name), _holding(layers, name)
        report.classes[name]["total"] = counts.get(name, 0)
        if parent is None:
            report.classes[name]["added"] = counts[name]
        elif set(old_layers) != set(new_layers):
            strips = _strips(parent.city.frame, [*old_layers, *new_layers], name)
            changes = [strip.changes(old_layers, new_layers) for strip in strips]
            for kind, lonlats in zip(("added", "removed"), zip(*changes, strict=True), strict=True):
                report.add(kind, name, "", np.concatenate(lonlats))
    for found in (found for layer in imported for found in layer.incidents):
        report.add(found.kind, found.object_class, found.reason, found.lonlat)
    notes = [f"{layer.name}: {note}" for layer in imported for note in notes_on(layer)]
    return {"classes": dict(report.classes), "places": report.places, "notes": notes}


def notes_on(layer: MapLayer) -> list[str]:
    counts: Counter[tuple[str, str]] = Counter()
    for found in layer.incidents:
        counts[found.kind, found.reason] += len(found.lonlat)
    return layer.notes + [f"{count:,} {kind}: {why}." for (kind, why), count in counts.items()]


def rows(release: Release) -> list[tuple[str, int, list[int]]]:
    """Each class's label, its total, and its number of each of the KINDS."""
    return [
        (name.replace("_", " ") or "no class", row["total"], [row[kind] for kind in KINDS])
        for name, row in sorted(release.report["classes"].items())
    ]


def table(release: Release) -> str:
    lines = [f"{'class':<20}" + "".join(f"{heading:>10}" for heading in ("total", *KINDS))]
    for label, count, changes in rows(release):
        lines.append(f"{label:<20}" + "".join(f"{number:>10,}" for number in (count, *changes)))
    return "\n".join(lines)


def total(release: Release, kind: str) -> int:
    return sum(row[kind] for row in release.report["classes"].values())


class _Report:
    def __init__(self) -> None:
        self.classes: dict[str, dict] = defaultdict(lambda: dict.fromkeys(("total", *KINDS), 0))
        self.places: list[dict[str, Any]] = []

    def add(self, kind: str, name: str, reason: str, lonlat: NDArray) -> None:
        self.classes[name][kind] += len(lonlat)
        lonlat = lonlat[(np.abs(lonlat) <= [180, 90]).all(axis=1)]
        if len(lonlat):
            sample = lonlat[:: -(-len(lonlat) // _MOST_PLACES)].round(6).tolist()
            self.places.append({"kind": kind, "class": name, "reason": reason, "lonlat": sample})


def _holding(layers: list[Layer], name: str) -> list[Layer]:
    return sorted((layer for layer in layers if name in layer.counts), key=lambda row: row.name)


@dataclass(frozen=True)
class _Strip:
    """The objects of one class whose southern end lies between two latitudes."""

    frame: CityFrame
    name: str
    south: float
    north: float

    def load(self, layers: list[Layer]) -> Objects:
        """With those nearby."""
        bounds = (-180, self.south - _MARGIN_DEG, 180, self.north + _MARGIN_DEG)
        return distinct(self.frame, load_layers(layers, [self.name], bounds), self.name)

    def owns(self, objects: Objects) -> NDArray[np.bool_]:
        south = shapely.bounds(objects.geometries)[:, 1]
        return (south >= self.south) & (south < self.north)

    def changes(self, old_layers: list[Layer], new_layers: list[Layer]) -> list[NDArray]:
        """Where objects were added, and where removed."""
        old, new = self.load(old_layers), self.load(new_layers)
        return [
            centres(these[self.owns(these) & (twins(self.frame, these, those) < 0)])
            for these, those in ((new, old), (old, new))
        ]


def _strips(frame: CityFrame, layers: list[Layer], name: str) -> Iterator[_Strip]:
    count = -(-sum(layer.counts[name] for layer in layers) // limits.PART_ROWS)
    for south, north in pairwise(strip_edges_deg(layers, name, count)):
        yield _Strip(frame, name, south, north)
