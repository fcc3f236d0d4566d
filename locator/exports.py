"""A search's candidates as files to hand on. Each row says where it came from."""

import csv
import io
import json
import re
from collections.abc import Callable
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

from locator.models import Search
from locator.report import to_report

COLUMNS = [
    *("rank", "lat", "lon", "heading_deg", "probability", "reliable", "street", "neighbourhood"),
    *("verdict", "note", "case", "simulated", "photo_sha256", "corrections", "release"),
    *("attribution", "models", "city"),
]
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def _rows(search: Search) -> list[dict[str, Any]]:
    case = search.case
    source = [
        case.title,
        case.is_simulated,
        " ".join(photo.sha256 for photo in case.photos.all()),
        "; ".join(search.describe_corrections()),
    ]
    models = ", ".join(search.model_versions)
    rows = []
    for found in search.candidates.all():
        pose = [round(found.point.y, 7), round(found.point.x, 7), round(found.heading_deg, 1)]
        chance = [round(found.probability, 4), search.reliable and found.rank == 1]
        verdict = [given.decision, given.note] if (given := found.verdict) else ["", ""]
        values = [found.rank, *pose, *chance, found.street, found.neighbourhood, *verdict, *source]
        values += [str(found.release), found.release.attribution, models, found.release.city.name]
        rows.append(dict(zip(COLUMNS, values, strict=True)))
    return rows


def to_geojson(search: Search) -> str:
    features = [
        {
            "type": "Feature",
            "geometry": {"type": "Point", "coordinates": [row["lon"], row["lat"]]},
            "properties": row,
        }
        for row in _rows(search)
    ]
    return json.dumps({"type": "FeatureCollection", "features": features}, ensure_ascii=False)


def to_csv(search: Search) -> str:
    text = io.StringIO()
    text.write("\ufeff")  # without it, Excel does not read UTF-8
    writer = csv.writer(text)
    writer.writerow(COLUMNS)
    writer.writerows(map(as_cell, row.values()) for row in _rows(search))
    return text.getvalue()


def as_cell(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets the apostrophe that keeps it text."""
    if not isinstance(value, str):
        return value
    # Also after a semicolon or a tab, where spreadsheets in much of Europe start a new cell.
    return re.sub(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@])", r"\1'", value)


def to_kml(search: Search) -> str:
    def add(parent: Element, tag: str, text: object) -> None:
        SubElement(parent, tag).text = _NOT_XML.sub("", str(text))

    def add_shown(parent: Element, tag: str, text: object) -> None:
        # Viewers unescape a value once, then show it as HTML in the placemark's balloon.
        add(parent, tag, str(text).replace("<", "&lt;"))

    root = Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    document = SubElement(root, "Document")
    add_shown(document, "name", search.case.title)
    for row in _rows(search):
        mark = SubElement(document, "Placemark")
        add_shown(mark, "name", f"{row['rank']}. {row['street']}".strip())
        view = SubElement(mark, "LookAt")
        pose = {"longitude": row["lon"], "latitude": row["lat"], "heading": row["heading_deg"]}
        for tag, value in (pose | {"tilt": 70, "range": 80}).items():
            add(view, tag, value)
        data = SubElement(mark, "ExtendedData")
        for name, value in row.items():
            add_shown(SubElement(data, "Data", name=name), "value", value)
        add(SubElement(mark, "Point"), "coordinates", f"{row['lon']},{row['lat']}")
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + tostring(root, "unicode")


FORMATS: dict[str, tuple[str, Callable[[Search], str]]] = {
    "geojson": ("application/geo+json", to_geojson),
    "kml": ("application/vnd.google-earth.kml+xml", to_kml),
    "csv": ("text/csv", to_csv),
    "html": ("text/html", to_report),
}
