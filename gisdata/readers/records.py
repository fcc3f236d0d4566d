"""What every reader yields, and what becomes of it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Bounds = Sequence[float]  # west, south, east and north, in degrees


@dataclass(frozen=True)
class LayerOptions:
    """How to read one layer. What is left empty is guessed."""

    object_class: str = ""
    class_column: str = ""
    class_by_value: dict[str, str] = field(default_factory=dict)  # "" leaves a value out
    crs: str = ""
    override_crs: bool = False  # otherwise `crs` serves only where the file's is absent or absurd
    swap_axes: bool = False
    position_columns: list[str] = field(default_factory=list)  # x and y, or one with WKT
    height_column: str = ""  # NO_COLUMN turns the guess off
    height_unit: str = ""  # of bare numbers

    def choices(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value}

    def updated(self, **choices: Any) -> Self:
        """A class and a class column exclude each other, so the newer choice clears the other."""
        if choices.get("object_class") or choices.get("class_column"):
            choices = {"object_class": "", "class_column": ""} | choices
        if "class_by_value" in choices and not choices.get("class_column"):
            choices["class_by_value"] = self.class_by_value | choices["class_by_value"]
        return replace(self, **choices)


NO_COLUMN = "-"


@dataclass(frozen=True)
class Features:
    """A layer as its file has it."""

    geometries: NDArray[np.object_] | None  # None for a table, whose columns hold the positions
    columns: dict[str, NDArray]
    crs: str = ""
    implied: LayerOptions = field(default_factory=LayerOptions)  # by the format
    mended: NDArray[np.bool_] | bool = False  # already, by the reader
    attribution: str = ""
    # Of a layer too large to hold. The fields above are then an even sample of it.
    parts: Sequence[Callable[[], "Features"]] = ()


@dataclass(frozen=True)
class Objects:
    """Parallel arrays with one row per object. Geometries are in WGS84."""

    classes: NDArray[np.object_]
    geometries: NDArray[np.object_]
    names: NDArray[np.object_]
    heights_m: NDArray[np.float32]
    widths_m: NDArray[np.float32]

    @classmethod
    def none(cls) -> Self:
        return cls(*(np.empty(0, kind) for kind in (object, object, object, "f4", "f4")))

    @classmethod
    def joined(cls, parts: Iterable["Objects"]) -> Self:
        columns = (vars(part).values() for part in (cls.none(), *parts))
        return cls(*map(np.concatenate, zip(*columns, strict=True)))

    def __len__(self) -> int:
        return len(self.classes)

    def __getitem__(self, rows: NDArray | slice) -> "Objects":
        return Objects(*(getattr(self, column.name)[rows] for column in fields(self)))


Keep = Callable[[Objects], object]  # takes each part of a layer as it is read


@dataclass(frozen=True)
class Incident:
    """Features of one class that were repaired, or skipped, for one reason."""

    kind: str  # "repaired" or "skipped"
    object_class: str
    reason: str
    lonlat: NDArray[np.float64]  # one row each; NaN where there is no position


@dataclass(frozen=True)
class MapLayer:
    """What is known of a layer once its objects have passed."""

    name: str
    source: str
    attribution: str
    counts: dict[str, int]
    bounds: Bounds
    incidents: list[Incident]
    notes: list[str]
    states_crs: bool = False
