"""The printable report: one file, pictures included, that an editor can check a finding from."""

from base64 import b64encode
from collections import Counter
from typing import Any

import numpy as np
from django.template.loader import render_to_string
from django.utils import timezone

from gisdata.tiles import tile_png
from locator.cases import picture_jpeg
from locator.models import Candidate, Search
from locator.witness.sketch import Sketch
from locator.wording import percent

MOST_EXPLAINED = 3
PLAN_ZOOM = 18


def to_report(search: Search) -> str:
    candidates = list(search.candidates.all())
    confirmed = [c for c in candidates if (given := c.verdict) and given.decision == "confirmed"]
    photos = search.case.photos.all()
    pictures = [
        _data_url("jpeg", picture_jpeg(photo, "preview", view["quarter_turns"]))
        for photo, view in zip(photos, search.views, strict=True)
    ]
    context = {
        "search": search,
        "case": search.case,
        "made_at": timezone.now(),
        "understood": Sketch.from_json(search.sketch).summaries() if search.sketch else (),
        "candidates": [(found, percent(found.probability)) for found in candidates],
        "explained": [
            _explained(found, pictures) for found in (confirmed or candidates[:1])[:MOST_EXPLAINED]
        ],
        "claims": search.claims.exclude(outcome=""),
    }
    return render_to_string("locator/report.html", context)


def _explained(found: Candidate, pictures: list[str]) -> dict[str, Any]:
    findings = [finding for view in found.evidence for finding in view["findings"]]
    centre = _to_tiles([found.point.coords])[0]
    first_x, first_y = np.floor(centre - 0.5).astype(int).tolist()
    return {
        "found": found,
        "tally": Counter(finding["status"] for finding in findings).most_common(),
        "listed": [f for f in findings if f["status"] == "disagrees" or not pictures],
        "overlays": [
            (
                picture,
                [(f["status"], _points(line)) for f in view["findings"] for line in f["lines_uv"]],
            )
            for picture, view in zip(pictures, found.evidence, strict=False)
        ],
        # The plan is one tile wide, with the camera at its origin.
        "tiles": [
            (*([x, y] - centre), _data_url("png", tile_png(found.release, PLAN_ZOOM, x, y)))
            for x in (first_x, first_x + 1)
            for y in (first_y, first_y + 1)
        ],
        "plan": [
            (finding["status"], _points(_to_tiles([line[0], *line]) - centre))
            for finding in findings
            for line in finding["lines_lonlat"]
        ],
    }


def _to_tiles(lonlat: list) -> np.ndarray:
    lon, lat = np.radians(lonlat).T
    return (np.column_stack([lon, -np.arcsinh(np.tan(lat))]) / np.pi + 1) * 2 ** (PLAN_ZOOM - 1)


def _points(line: Any) -> str:
    return " ".join(f"{x:.4f},{y:.4f}" for x, y in line)


def _data_url(image_format: str, data: bytes) -> str:
    return f"data:image/{image_format};base64,{b64encode(data).decode()}"
