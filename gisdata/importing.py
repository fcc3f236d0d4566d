"""Makes a release from files: all of it in one transaction, or nothing."""

import re
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import transaction

from gisdata import locks, reports
from gisdata.cleanup import clean_up
from gisdata.errors import GisError
from gisdata.layer_writing import NewLayers, new_layers, save_without
from gisdata.models import City, GivenScene, Layer, Release, name_key
from gisdata.progress import Progress, silent
from gisdata.readers.attributes import known_class
from gisdata.readers.city_map import bounds_together, frame_around
from gisdata.readers.layers import read_layer
from gisdata.readers.placing import describe_position, union
from gisdata.readers.records import LayerOptions, MapLayer
from gisdata.readers.sources import Source, open_sources

Choices = dict[str, Any]  # fields of LayerOptions


@dataclass(frozen=True)
class ImportPlan:
    city_name: str
    paths: Sequence[Path] = ()
    for_all: Choices = field(default_factory=dict)
    by_layer: dict[str, Choices] = field(default_factory=dict)
    only: Collection[str] = ()  # of the layers in the files; none means all
    replace: Collection[str] = ()  # classes to take out of the layers that stay
    drop: Collection[str] = ()  # layers of the earlier release
    ready: MapLayer | None = None  # without objects, so that no file has to be read for it

    def __post_init__(self) -> None:
        check_city_name(self.city_name)

    @cached_property
    def city(self) -> City | None:
        return City.objects.called(self.city_name)

    @cached_property
    def parent(self) -> Release | None:
        return self.city.base_release() if self.city else None

    def saved_options(self, layer_name: str) -> Choices:
        """From the layer of this name, or else of the same name with another date in it."""
        saved = self.city.layer_options if self.city else {}
        alike = (saved[name] for name in sorted(saved)[::-1] if _same_but_date(name, layer_name))
        return saved.get(name_key(layer_name), next(alike, {}))

    def options(self, source: Source) -> LayerOptions:
        chosen = self.for_all | self.by_layer.get(source.name, {})
        return LayerOptions(**self.saved_options(source.name)).updated(**chosen)

    @contextmanager
    def sources(self) -> Iterator[tuple[list[Source], list[str]]]:
        """The layers to read, and notes on the files that are left out."""
        if not self.paths:
            yield [], []
            return
        with locks.new_folder(settings.GISDATA_UPLOAD_ROOT) as scratch:
            with open_sources(self.paths, scratch) as (sources, ignored):
                notes = [f"Not map data, so left out: {', '.join(ignored)}."] if ignored else []
                yield _picked(sources, self.only) if self.only else sources, notes
            shutil.rmtree(scratch)


def check_city_name(name: str) -> None:
    longest = City._meta.get_field("name").max_length
    if not name.strip() or len(name) > longest or not " ".join(name.split()).isprintable():
        raise GisError(f"A city needs a name of 1 to {longest} printable characters.")


def import_release(plan: ImportPlan, progress: Progress = silent) -> Release:
    with prepared_import(plan, progress) as release:
        return release


def import_scenes(
    city_name: str, layer_name: str, source: str, scenes: list[GivenScene]
) -> Release:
    """A release whose scenes are these alone. It keeps the rest of the city's map."""
    bounds = union(scene.point.extent for scene in scenes)
    counts = {GivenScene.COUNTED_AS: len(scenes)}
    layer = MapLayer(layer_name, source, "", counts, bounds, [], [])
    with prepared_import(ImportPlan(city_name, ready=layer), silent) as release:
        stored = release.layers.get(name=layer_name)
        for scene in scenes:
            scene.layer = stored
        GivenScene.objects.bulk_create(scenes, batch_size=2000)
        return release


@contextmanager
def prepared_import(plan: ImportPlan, progress: Progress) -> Iterator[Release]:
    """The new release, inside its transaction, so that a caller can commit more with it."""
    with locks.changing(plan.city_name), new_layers() as new:
        clean_up()
        replaced = {known_class(name) for name in plan.replace}
        earlier = list(plan.parent.layers.all()) if plan.parent else []
        dropped = _picked(earlier, plan.drop)
        chosen, notes = _read(plan, new, progress)
        imported = new.layers
        gone = {name_key(layer.name) for layer in (*dropped, *imported)}
        kept = [
            layer
            for layer in earlier
            if name_key(layer.name) not in gone and set(layer.counts) - replaced
        ]
        if not (kept or imported):
            raise GisError("The release would be empty. Give files to import.")
        bounds = bounds_together(imported, plan.parent.bounds if plan.parent else None)
        notes += _notes_on_earlier(earlier, kept, imported)
        if plan.parent is None:  # with nothing to compare it to, only a person can tell
            notes.append(f"The city lies at {describe_position(bounds)}.")
        progress("Storing and comparing", 0, 1)
        with transaction.atomic():
            city = _save_city(plan, imported, chosen)
            layers = [
                *(save_without(x, replaced) if replaced & {*x.counts} else x for x in kept),
                *new.save(city),
            ]
            yield _save_release(city, plan.parent, layers, imported, notes)


def _read(plan: ImportPlan, new: NewLayers, progress: Progress) -> tuple[Choices, list[str]]:
    chosen = {}
    if ready := plan.ready:
        new.add(lambda _: ready)
    with plan.sources() as (sources, notes):
        for done, source in enumerate(sources):
            progress(f"Reading {source.name}", done, len(sources))
            options = plan.options(source)
            if len(sources) == 1 and "crs" in plan.for_all:  # so it can only mean this layer
                options = options.updated(override_crs=True)
            layer = new.add(partial(read_layer, source, options))
            # A CRS that only filled a gap must give way if the next file states its own.
            overrode = options.override_crs and layer.states_crs
            chosen[name_key(source.name)] = options.updated(override_crs=overrode).choices()
            if plan.saved_options(source.name):
                notes.append(f"{source.name}: The choices saved for this layer apply.")
    return chosen, notes


def _notes_on_earlier(
    earlier: list[Layer], kept: list[Layer], imported: list[MapLayer]
) -> list[str]:
    new_names = {name_key(layer.name) for layer in imported}
    notes = []
    for layer in earlier:
        if layer not in kept:
            fate = "replaced" if name_key(layer.name) in new_names else "dropped"
            notes.append(f"{layer.name}: The earlier layer is {fate}.")
        elif any(_same_but_date(layer.name, name) for name in new_names):
            notes.append(f"{layer.name}: This layer stays. If it is out of date, drop it (--drop).")
    return notes


def _save_city(plan: ImportPlan, imported: list[MapLayer], chosen: Choices) -> City:
    city = plan.city or City(name=" ".join(plan.city_name.split()))
    if plan.parent is None:
        frame = frame_around(union(layer.bounds for layer in imported))
        city.origin_lon, city.origin_lat = frame.origin_lon, frame.origin_lat
    city.layer_options |= chosen
    # Only these, since someone may have switched the active release meanwhile.
    city.save(update_fields=["layer_options", "origin_lon", "origin_lat"] if city.pk else None)
    return city


def _save_release(
    city: City,
    parent: Release | None,
    layers: list[Layer],
    imported: list[MapLayer],
    notes: list[str],
) -> Release:
    counts = reports.count_objects(city.frame, layers)
    report = reports.compare(parent, layers, counts, imported)
    report["notes"] += notes
    newest = city.releases.first()
    release = city.releases.create(
        number=newest.number + 1 if newest else 1,
        parent=parent,
        counts=counts,
        bounds=union(layer.bounds for layer in layers),
        report=report,
    )
    release.layers.set(layers)
    return release


def _picked(layers: list, names: Collection[str]) -> list:
    by_name = {name_key(layer.name): layer for layer in layers}
    for name in names:
        if name_key(name) not in by_name:
            known = ", ".join(layer.name for layer in layers) or "none"
            raise GisError(f"There is no layer {name}. The layers are: {known}.")
    return [by_name[key] for key in dict.fromkeys(map(name_key, names))]


def _same_but_date(one: str, other: str) -> bool:
    undated = {re.sub(r"(19|20)\d\d([\W_]?q?\d\d?)*", "#", name_key(n)) for n in (one, other)}
    return len(undated) == 1
