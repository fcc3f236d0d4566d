"""Downloads a box of OpenStreetMap from an Overpass server.

The public server's rules: name the program, send one request at a time, and after a refusal wait
30 s. See https://dev.overpass-api.de/overpass-doc/en/preface/commons.html.
"""

import html
import re
from collections import defaultdict
from pathlib import Path
from time import sleep

import requests
from django.conf import settings

from gisdata import limits, locks
from gisdata.classes import CLASSES
from gisdata.errors import GisError
from gisdata.progress import Progress
from gisdata.readers.placing import size_km
from gisdata.readers.records import Bounds

FILE_NAME = "openstreetmap.osm"
PAUSE_S = 30
_TRIES = 3
_QUERY_TIMEOUT_S = 600
_QUERY_MEMORY_BYTES = 2**30
_BUSY = (429, 504)  # no slot for this address; too much load


def parse_box(text: str) -> list[float]:
    try:
        west, south, east, north = box = [float(part) for part in text.split(",")]
    except ValueError as error:
        raise GisError("Give the box as west,south,east,north, in degrees.") from error
    if not (-180 <= west < east <= 180 and -90 <= south < north <= 90):
        raise GisError("The box needs west below east and south below north, in degrees.")
    if (area_km2 := size_km(box).prod()) > limits.MAX_OVERPASS_KM2:
        raise GisError(
            f"The box covers {area_km2:,.0f} km², and the limit is {limits.MAX_OVERPASS_KM2} km². "
            "For a larger city, import an extract (.osm.pbf)."
        )
    return box


def query(box: Bounds) -> str:
    values = defaultdict(set)
    for tag in (tag for row in CLASSES.values() for tag in row.osm_tags):
        key, _, value = tag.partition("=")
        values[key].add(value)
    filters = [
        f'["{key}"]' if "*" in found else f'["{key}"~"^({"|".join(sorted(found))})$"]'
        for key, found in values.items()
    ]
    west, south, east, north = box
    inside = f"({south:.6f},{west:.6f},{north:.6f},{east:.6f})"
    union = "".join(f"nwr{tags}{inside};" for tags in filters)
    return f"[timeout:{_QUERY_TIMEOUT_S}][maxsize:{_QUERY_MEMORY_BYTES}];({union});(._;>;);out;"


def download(box: Bounds, folder: Path, progress: Progress) -> Path:
    path = folder / FILE_NAME
    with locks.held("overpass"):
        try:
            with _accepted(box, progress) as reply, path.open("wb") as file:
                for chunk in reply.iter_content(2**20):
                    file.write(chunk)
                    progress(f"Downloading from OpenStreetMap: {file.tell() / 1e6:.0f} MB", 0, 1)
                    if file.tell() > limits.MAX_UPLOAD_BYTES:
                        raise GisError("The download is too large. Draw a smaller box.")
        except requests.RequestException as error:
            raise GisError(
                "The Overpass server does not answer. Check the connection and "
                "GEOLOC_OVERPASS_URL, or import an extract (.osm.pbf)."
            ) from error
    _check_complete(path)
    return path


def _accepted(box: Bounds, progress: Progress) -> requests.Response:
    for tries_left in reversed(range(_TRIES)):
        progress("Asking the Overpass server", 0, 1)
        reply = requests.post(
            settings.GISDATA_OVERPASS_URL,
            {"data": query(box)},
            headers={"User-Agent": settings.GISDATA_USER_AGENT},
            stream=True,
            timeout=(30, _QUERY_TIMEOUT_S + 60),
        )
        if reply.ok:
            return reply
        reply.close()
        if reply.status_code not in _BUSY:
            raise GisError(
                f"The Overpass server refused the request ({reply.status_code} {reply.reason}). "
                "Check GEOLOC_OVERPASS_URL, or import an extract (.osm.pbf)."
            )
        asked = reply.headers.get("Retry-After", "")
        pause_s = max(PAUSE_S, int(asked) if asked.isdecimal() else 0)
        if not tries_left or pause_s > _QUERY_TIMEOUT_S:
            break
        for waited_s in range(pause_s):
            progress("The Overpass server is busy: waiting to ask again", waited_s, pause_s)
            sleep(1)
    raise GisError("The Overpass server is busy. Try again later, or draw a smaller box.")


def _check_complete(path: Path) -> None:
    """A query that runs out of time or memory still answers 200, with a remark at its end."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 4096, 0))
        tail = file.read().decode(errors="replace")
    if remark := re.search(r"<remark>\s*(runtime error.*?)\s*</remark>", tail, re.S):
        raise GisError(
            f"The Overpass server gave up ({html.unescape(remark[1])}). Draw a smaller box."
        )
    if not tail.rstrip().endswith("</osm>"):
        raise GisError("The Overpass server's reply is not a whole map. Try again later.")
