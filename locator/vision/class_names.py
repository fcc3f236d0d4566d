"""What other models' classes are in ours: a Label in lower case, or a class of the map."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from gisdata.classes import CLASSES, class_named, words_of
from gisdata.errors import GisError
from locator.vision.observation import Label

LABEL_OF_CLASS = {label.name.lower(): label for label in Label} | {
    "traffic_light": Label.TRAFFIC_SIGN,
    "wall": Label.FENCE,
    "wood": Label.TREE,
    "park": Label.GRASS,
    "square": Label.PATH,
    "cycle_route": Label.PATH,
}

_PANORAMS_ORDER = (
    "hoogspanningsmast tram train public_transport_stop reclamezuil metro sport "
    "railway_road_crossings bus tracks traffic_lights ferry bridge bicycle_route toilets parks "
    "building lichtmast waterway trees windturbine trash playground traffic_signs"
)
_BY_PANORAMS_NAME = {row.panorams_name: row.name for row in CLASSES.values()}
PANORAMS_CLASSES = {name: _BY_PANORAMS_NAME[name] for name in _PANORAMS_ORDER.split()}

# Of Mapillary Vistas, Cityscapes, ADE20K and COCO, where the map's own synonyms do not serve.
_STREET_NAMES = {
    "building": "skyscraper, tower, hovel, awning, roof, garage, door, window",
    "tree": "vegetation, palm, palm tree, bush",
    "road": "lane marking, crosswalk, crosswalk plain, crosswalk zebra, service lane, "
    "parking, parking aisle, driveway, road shoulder, manhole, catch basin, pothole",
    "path": "curb, curb cut, pedestrian area, bike lane, traffic island, dirt track, gravel",
    "grass": "terrain, field, earth, land",
    "water": "sea",
    "rail": "rail track",
    "lamp_post": "pole, utility pole, traffic sign frame",
    "traffic_sign": "stop sign",
    "fence": "guard rail, barrier, railing",
    "vehicle": "car, truck, bus, van, caravan, trailer, train, on rails, motorcycle, minibike, "
    "bicycle, boat, ship, wheeled slow, ego vehicle, car mount, person, rider, "
    "bicyclist, motorcyclist",
    "indoor": "ceiling, floor",
}
_BY_STREET_NAME = {
    name: ours for ours, names in _STREET_NAMES.items() for name in names.split(", ")
} | {label.name.lower().replace("_", " "): label.name.lower() for label in Label}


def class_of_panorams(name: str) -> str:
    if name not in PANORAMS_CLASSES:
        raise GisError(f"{name!r} is not one of PanorAMS' classes: {', '.join(PANORAMS_CLASSES)}.")
    return PANORAMS_CLASSES[name]


def read_class_mapping(path: Path) -> dict[str, str | None]:
    """A JSON object from a model's names to ours. null leaves a class out."""
    try:
        mapping = json.loads(path.read_bytes())
    except ValueError as error:
        raise GisError(f"{path} is not JSON: {error}.") from error
    if not isinstance(mapping, dict):
        raise GisError(f'{path} must hold one object, such as {{"facade": "building"}}.')
    ours = sorted({*LABEL_OF_CLASS, *CLASSES})
    for name, target in mapping.items():
        if target is not None:
            mapping[name] = "_".join(words_of(str(target)))
            if mapping[name] not in ours:
                raise GisError(f"{path} maps {name!r} to {target!r}, not one of {', '.join(ours)}.")
    return mapping


def map_classes(names: Sequence[str], mapping: dict[str, str | None]) -> list[str | None]:
    """Our class for each of a model's, by `mapping` or else by its name."""
    if strangers := mapping.keys() - set(names):
        raise GisError(
            f"The model has no class {min(strangers)!r}. Its classes are: {', '.join(names)}."
        )
    # In PanorAMS alone, a bus or a train is a place to catch one.
    guess = PANORAMS_CLASSES.get if set(names) == set(PANORAMS_CLASSES) else _street_class
    classes = [mapping[name] if name in mapping else guess(name) for name in names]
    if not any(LABEL_OF_CLASS.get(name or "") for name in classes):
        raise GisError(
            f"None of the model's classes is one of ours ({', '.join(names[:8])}). "
            "Map them in a file, and name it in GEOLOC_DETECTOR_CLASSES."
        )
    return classes


def _street_class(name: str) -> str | None:
    """Reads "Traffic Sign (Front)", "tree-merged" and "construction--flat--road" too."""
    words = words_of(re.split(r",|\(| - ", name.rpartition("--")[2])[0])
    phrase = " ".join(word for word in words if word not in ("other", "merged", "stuff"))
    return _BY_STREET_NAME.get(phrase) or class_named(phrase)
