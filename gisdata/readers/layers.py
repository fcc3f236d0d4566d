"""From a file's features to a layer of objects: guess what was not said, then clean and place."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from gisdata.classes import CLASSES
from gisdata.errors import GisError, about
from gisdata.readers import attributes, placing
from gisdata.readers.cleaning import Cleaner
from gisdata.readers.position_columns import geometries_from, plausible_positions
from gisdata.readers.records import Features, Keep, LayerOptions, MapLayer, Objects
from gisdata.readers.sources import Source
from gisdata.readers.values import column_named


def read_layer(source: Source, options: LayerOptions, keep: Keep) -> MapLayer:
    with about(source.file.name):
        return LayerReader(source, options).read(keep)


class LayerReader:
    """`options` gains each guess as it is made, so a preview can show them after an error."""

    def __init__(self, source: Source, options: LayerOptions) -> None:
        self.source = source
        self.features: Features = source.read()
        if self.features.implied.class_column and options.object_class:
            # Tags know better than to call every object a tree, so the class picks among them.
            others = dict.fromkeys(CLASSES.keys() - {options.object_class}, "")
            options = replace(options, object_class="", class_by_value=others)
        self.options = self.features.implied.updated(**options.choices())
        self.notes: list[str] = []
        self._unclassed: Counter[str] = Counter()
        self._bad_heights: Counter[str] = Counter()

    def read(self, keep: Keep) -> MapLayer:
        geometries = self._geometries()
        xy = placing.typical_xy(geometries)
        crs = placing.choose_crs(
            self.features.crs, self.features.geometries is None, xy, self.options
        )
        if self.options.crs and crs != self.options.crs:
            self.notes.append(f"It is read as {placing.parse_crs(crs).name}, which it says it is.")
        self.options = replace(self.options, crs=crs)
        in_feet = bool(crs) and "foot" in placing.parse_crs(crs).axis_info[0].unit_name
        self._guess_attributes(geometries, in_feet)
        if not crs:
            raise GisError(self._why_no_crs(xy))
        to_lonlat = placing.projection(xy, placing.parse_crs(crs), self.options.swap_axes)

        def objects_of(features: Features) -> Objects:
            # Only a table has none of its own, and it comes in one part.
            shapes = geometries if features.geometries is None else features.geometries
            columns, count = features.columns, len(shapes)
            classes = attributes.classes_of(columns, count, self.options)
            return Objects(
                classes,
                shapely.transform(shapes, to_lonlat),
                attributes.names_of(columns, classes),
                attributes.heights_of(columns, count, self.options),
                attributes.widths_of(columns, classes, in_feet),
            )

        overview = objects_of(self.features)
        cleaner = Cleaner(overview)

        def take(features: Features) -> None:
            objects = overview if features is self.features else objects_of(features)
            self._count_unread(objects, features)
            keep(cleaner.cleaned(objects, features))

        for read_part in self.part_readers:
            take(read_part())  # nothing here holds one part while the next is read
        return self._summary(cleaner)

    @property
    def part_readers(self) -> Sequence[Callable[[], Features]]:
        return self.features.parts or [lambda: self.features]

    def _geometries(self) -> NDArray[np.object_]:
        columns, geometries = self.features.columns, self.features.geometries
        if not len(next(iter(columns.values()), ()) if geometries is None else geometries):
            raise GisError("It holds no features that Geoloc can use. Leave it out.")
        if geometries is not None:
            return geometries
        if not self.options.position_columns:
            projected = bool(self.options.crs) and placing.parse_crs(self.options.crs).is_projected
            found = plausible_positions(columns, projected=projected)
            if len(found) > 1:
                raise GisError(
                    f"Its positions could be in {' or in '.join(map(','.join, found))}. "
                    f"Say which (--position-columns {','.join(found[0])})."
                )
            if not found:
                raise GisError(
                    f"No coordinates or WKT were found in its columns ({', '.join(columns)}). "
                    "Name them (--position-columns X,Y)."
                )
            self.options = replace(self.options, position_columns=found[0])
            self.notes.append(f"Positions are read from {' and '.join(found[0])}.")
        geometries = geometries_from(columns, self.options.position_columns)
        unread = shapely.is_missing(geometries)
        cells = (column_named(columns, name)[unread] for name in self.options.position_columns)
        if example := next(filter(all, zip(*cells, strict=True)), None):
            self.notes.append(f"Some positions cannot be read, such as {' '.join(example)[:60]}.")
        return geometries

    def _guess_attributes(self, geometries: NDArray, in_feet: bool) -> None:
        columns, file = self.features.columns, self.source.file
        guesses: dict[str, Any] = {}
        if not (self.options.object_class or self.options.class_column):
            archive = file.parent.name if file.parent.suffix else ""
            names = [self.source.name.rpartition("/")[2], file.stem, archive]
            only_points = shapely.get_dimensions(geometries).max() == 0
            guesses |= attributes.guess_class(names, columns, only_points).choices()
        if not self.options.height_column:
            guesses |= attributes.guess_height(columns, in_feet).choices()
            if "height_column" in guesses:
                unit = self.options.height_unit or guesses["height_unit"]
                column = guesses["height_column"]
                self.notes.append(f"Heights are read from {column}, with bare numbers in {unit}.")
        else:
            guesses["height_unit"] = attributes.guess_unit(self.options.height_column, in_feet)
        self.options = LayerOptions(**guesses | self.options.choices())

    def _why_no_crs(self, xy: NDArray) -> str:
        cause = "It does not say which CRS it is in"
        if self.source.file.suffix == ".shp":
            cause = f"{self.source.file.stem}.prj is missing or unreadable, so its CRS is unknown"
        return f"{cause} (it has x {xy[0]:.10g}, y {xy[1]:.10g}). Give the CRS (--crs EPSG:N)."

    def _count_unread(self, objects: Objects, features: Features) -> None:
        if self.options.class_column:
            values = column_named(features.columns, self.options.class_column)
            self._unclassed += attributes.value_counts(values[objects.classes == ""])
        if self.options.height_column in features.columns:
            values = features.columns[self.options.height_column]
            self._bad_heights += attributes.value_counts(values[np.isnan(objects.heights_m)])
            del self._bad_heights[""]

    def _summary(self, cleaner: Cleaner) -> MapLayer:
        if left := self._unclassed.most_common(8):
            listed = ", ".join(f"{value or 'blank'} ({count})" for value, count in left)
            self.notes.append(f"These values have no class (--map VALUE=CLASS): {listed}.")
        if self._bad_heights:
            self.notes.append(
                f"{self._bad_heights.total():,} heights, such as {next(iter(self._bad_heights))}, "
                "are not usable: those objects get their class's usual height."
            )
        if not cleaner.counts:
            reasons = "; ".join(sorted({incident.reason for incident in cleaner.incidents}))
            raise GisError(" ".join([f"Every feature was skipped ({reasons}).", *self.notes]))
        bounds = placing.union(cleaner.part_bounds)
        placing.check_span(bounds)
        return MapLayer(
            self.source.name,
            self.source.file.name,
            self.features.attribution,
            dict(cleaner.counts),
            bounds,
            cleaner.incidents,
            self.notes,
            bool(self.features.crs),
        )
