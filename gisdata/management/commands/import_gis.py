import shutil
from argparse import ArgumentParser, BooleanOptionalAction
from dataclasses import fields
from pathlib import Path
from typing import Any

from django.conf import settings

from gisdata import locks, overpass, reports
from gisdata.errors import GisError
from gisdata.importing import ImportPlan, import_release
from gisdata.management.base import PlainCommand
from gisdata.previews import preview_layers
from gisdata.readers.attributes import known_class
from gisdata.readers.records import LayerOptions
from gisdata.readers.values import HEIGHT_UNITS_M


class Command(PlainCommand):
    help = "Imports GIS files as a city's next release. build_descriptors then makes it searchable."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("paths", nargs="*", type=Path, metavar="PATH", help="a file, a zip or a folder")
        add("--city", required=True)
        add("--osm-box", metavar="W,S,E,N", help="download this box from OpenStreetMap")
        add("--preview", action="store_true", help="show how each layer would be read, and stop")
        add("--layer", action="append", default=[], help="take only this layer from the files")
        add("--replace", action="append", default=[], metavar="CLASS", help="drop earlier ones")
        add("--drop", action="append", default=[], metavar="LAYER", help="drop an earlier layer")
        add = parser.add_argument_group("how to read the layers, saved for next time").add_argument
        add("--class", dest="object_class", metavar="CLASS", help="of every object")
        add("--class-column", metavar="COLUMN", help="the column that holds each object's class")
        add("--map", action="append", metavar="VALUE=CLASS", help="such as boom=tree")
        add("--crs", metavar="EPSG:N", help="among several layers, of those that state none")
        add("--swap-axes", action=BooleanOptionalAction, help="x and y are the wrong way round")
        add("--position-columns", metavar="X,Y", type=lambda text: text.split(","), help="or WKT's")
        add("--height-column", metavar="COLUMN", help="- for none")
        add("--height-unit", choices=HEIGHT_UNITS_M, help="of heights that name no unit")

    def handle(self, paths: list[Path], osm_box: str | None, **options: Any) -> None:
        if not (paths or osm_box or options["drop"] or options["replace"]):
            raise GisError("Give a file, a zip or a folder to import, or --osm-box.")
        choices = _choices(options)
        with locks.new_folder(settings.GISDATA_UPLOAD_ROOT) as folder:
            if osm_box:
                paths = [
                    *paths,
                    overpass.download(overpass.parse_box(osm_box), folder, self.progress),
                ]
            plan = ImportPlan(
                options["city"],
                paths,
                choices,
                only=options["layer"],
                replace=options["replace"],
                drop=options["drop"],
            )
            (self._preview if options["preview"] else self._import)(plan)
            shutil.rmtree(folder)

    def _import(self, plan: ImportPlan) -> None:
        release = import_release(plan, self.progress)
        for note in release.report["notes"]:
            self.note(note)
        self.tell(
            {
                "release": release.number,
                "objects": release.counts,
                "repaired": reports.total(release, "repaired"),
                "skipped": reports.total(release, "skipped"),
                "bounds": release.bounds,
            },
            f"{reports.table(release)}\nImported {release}. build_descriptors makes it searchable.",
        )

    def _preview(self, plan: ImportPlan) -> None:
        for layer in preview_layers(plan, self.progress):
            del layer["shapes"]
            found = ", ".join(f"{count:,} {name}" for name, count in layer["objects"].items())
            summary = (
                layer["problem"] or f"{found}, in {layer['crs_name']}, at {layer['position']}."
            )
            self.tell(layer, "\n  ".join([f"{layer['name']}: {summary}", *layer["notes"]]))


def _choices(options: dict[str, Any]) -> dict[str, Any]:
    given = {field.name: options.get(field.name) for field in fields(LayerOptions)}
    if given["object_class"]:
        given["object_class"] = known_class(given["object_class"])
    if pairs := [pair.rpartition("=") for pair in options["map"] or ()]:
        if not all(sign for _, sign, _ in pairs):
            raise GisError("Write --map as VALUE=CLASS, such as --map boom=tree.")
        given["class_by_value"] = {value: name and known_class(name) for value, _, name in pairs}
    return {name: value for name, value in given.items() if value is not None}
