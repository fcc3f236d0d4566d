"""How each layer of an import would be read, with a sample to draw. Nothing is stored."""

import json
from collections import Counter
from typing import Any

import numpy as np
import shapely

from gisdata import reports
from gisdata.errors import GisError
from gisdata.importing import ImportPlan
from gisdata.progress import Progress, silent
from gisdata.readers import attributes, placing
from gisdata.readers.layers import LayerReader
from gisdata.readers.records import LayerOptions, MapLayer, Objects
from gisdata.readers.sources import Source
from gisdata.readers.values import column_named

Preview = dict[str, Any]

_MOST_SHAPES = 2000
_MOST_VALUES = 60
_TOLERANCE_DEG = 1e-5


def preview_layers(plan: ImportPlan, progress: Progress = silent) -> list[Preview]:
    previews: dict[str, Preview] = {}
    readable = []
    with plan.sources() as (sources, _):
        for done, source in enumerate(sources):
            progress(f"Reading {source.name}", done, len(sources))
            previews[source.name], layer = _preview(source, plan.options(source))
            readable += [layer] if layer else []
    city_bounds = plan.parent.bounds if plan.parent else None
    for name, problem in placing.misplaced(readable, city_bounds).items():
        previews[name]["problem"] = problem
    return list(previews.values())


def _preview(source: Source, options: LayerOptions) -> tuple[Preview, MapLayer | None]:
    preview: Preview = {"name": source.name, "file": source.file.name, "problem": ""}
    preview |= {"columns": [], "values": [], "objects": {}, "notes": [], "shapes": {}}
    reader, layer, samples = None, None, []
    try:
        reader = LayerReader(source, options)
        preview["columns"] = list(reader.features.columns)
        preview["is_table"] = reader.features.geometries is None
        layer = reader.read(lambda part: samples.append(_thinned(part)))
    except GisError as error:
        preview["problem"] = str(error)
    options = reader.options if reader else options
    preview["options"] = vars(options)
    if reader and options.class_column and not reader.features.implied.class_column:
        preview["values"] = _class_values(reader, options)
    if layer:
        preview |= {
            "crs_name": placing.parse_crs(options.crs).name,
            "position": placing.describe_position(layer.bounds),
            "objects": layer.counts,
            "bounds": layer.bounds,
            "notes": reports.notes_on(layer),
            "shapes": _shapes(_thinned(Objects.joined(samples)), layer),
        }
    return preview, layer


def _class_values(reader: LayerReader, options: LayerOptions) -> list[tuple[str, int, str]]:
    try:
        tally: Counter[str] = Counter()
        for read_part in reader.part_readers:
            values = column_named(read_part().columns, options.class_column)
            tally += attributes.value_counts(values)
        counts = tally.most_common(_MOST_VALUES)
        return [(text, count, attributes.class_of_value(text, options)) for text, count in counts]
    except GisError:  # which is already the layer's problem
        return []


def _thinned(objects: Objects) -> Objects:
    return objects[np.arange(0, len(objects), len(objects) // _MOST_SHAPES + 1)]  # a copy


def _shapes(objects: Objects, layer: MapLayer) -> dict[str, list]:
    """GeoJSON geometries by class."""
    simple = shapely.simplify(objects.geometries, _TOLERANCE_DEG)
    texts = shapely.to_geojson(shapely.transform(simple, lambda lonlat: lonlat.round(6)))
    return {name: list(map(json.loads, texts[objects.classes == name])) for name in layer.counts}
