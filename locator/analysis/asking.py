"""Putting one query to the ranking, and holding the answer against the truth."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np

from locator.analysis.models import Query
from locator.analysis.observing import checksum, observe
from locator.evaluation.forecast import grid_pose
from locator.evaluation.metrics import ERROR_DIGITS
from locator.evaluation.scoring import first_hit_rank, scene_order
from locator.matching.index import CityIndex
from locator.matching.pyramid import encode_sightings
from locator.matching.ranking import rank
from locator.matching.results import Candidate, Hints
from locator.positions import distance_m, point_at

CANDIDATES = 10
PAPER_CANDIDATES = 40  # for a longer rank curve


def ask(query: Query, index: CityIndex) -> None:
    """Fills in its results, unsaved. `index` holds the scenes that its run searches."""
    run, seen = query.run, observe(query, index)
    query.checksum = checksum(seen) if run.is_simulated else None
    if run.paper_protocol:
        _, grid_heading_deg = grid_pose(index, query.lonlat, query.heading_deg)
        query.box_codes = encode_sightings(seen.sightings, grid_heading_deg).tobytes()
    if not query.is_searched:
        return
    hints = Hints(query.heading_deg if run.known_heading else None)
    # The pyramids of the paper's protocol come later, for all queries at once.
    method, top = (
        ("sightline", PAPER_CANDIDATES) if run.paper_protocol else (run.method, CANDIDATES)
    )
    found = rank(index, [seen], hints=hints, method=method, top=top).candidates
    query.candidates = [stored_candidate(query, candidate) for candidate in found[:CANDIDATES]]
    if run.paper_protocol:
        places_xy_m = index.frame.to_xy_m([(place.lon, place.lat) for place in found])
        scenes = scene_order(index.scene_xy_m, places_xy_m)
        query.error_m = error_m(query, *index.frame.to_lonlat(index.scene_xy_m[scenes[0]]))
        query.rank = scenes.index(query.scene) + 1 if query.scene in scenes else None
    else:
        errors_m = np.array([candidate["error_m"] for candidate in query.candidates])
        hit = first_hit_rank(errors_m)
        query.error_m, query.rank = errors_m[0], int(hit) if math.isfinite(hit) else None


def error_m(query: Query, lon: float, lat: float) -> float:
    return round(distance_m(point_at(query.lat, query.lon), point_at(lat, lon)), ERROR_DIGITS)


def stored_candidate(query: Query, found: Candidate) -> dict[str, Any]:
    return {
        "lat": found.lat,
        "lon": found.lon,
        "heading_deg": found.heading_deg,
        "probability": found.probability,
        "error_m": error_m(query, found.lon, found.lat),
        "camera": asdict(found.views[0].camera),
        "camera_height_m": found.camera_height_m,
    }
