"""A query as the ranking sees it: a photo is detected once, a simulated view is drawn again."""

import zlib
from dataclasses import asdict
from typing import cast

import numpy as np
from django.db.models import QuerySet

from locator.analysis.models import Query, SeenPhoto
from locator.evaluation.forecast import simulate_panorama
from locator.matching.index import CityIndex
from locator.packing import pack, unpack
from locator.vision.camera import Camera, Projection
from locator.vision.observation import Observation, Sighting
from locator.vision.seeing import NO_OVERRIDES, CameraOverrides, see_photo


def observe(query: Query, index: CityIndex) -> Observation:
    if query.run.is_simulated:
        return _simulate(query, index)
    if stored := _stored(query).first():
        return _unpack(stored)
    with query.open_photo() as file:
        seen = see_photo(file, _overrides(query))
    stored = SeenPhoto(**_key(query), **pack(seen), sightings=list(map(asdict, seen.sightings)))
    if Query.objects.filter(pk=query.pk).exists():  # or else its run was deleted meanwhile
        SeenPhoto.objects.bulk_create([stored], ignore_conflicts=True)
    return seen


def observe_again(query: Query, index: CityIndex) -> Observation:
    """Exactly what the run saw, without a detector."""
    if not query.run.is_simulated:
        if stored := _stored(query).first():
            return _unpack(stored)
        raise ValueError(query.error or "This photo has not been searched yet.")
    seen = _simulate(query, index)
    if checksum(seen) != query.checksum:
        raise ValueError("The simulator no longer draws this view as it did. Repeat the run.")
    return seen


def checksum(seen: Observation) -> int:
    return zlib.crc32(np.asarray(seen.labels).tobytes())


def _simulate(query: Query, index: CityIndex) -> Observation:
    harshness = query.run.calibration["harshness"]
    return simulate_panorama(index, query.lonlat, query.heading_deg, harshness, query.seed)


def _overrides(query: Query) -> CameraOverrides:
    if not query.run.known_camera:
        return NO_OVERRIDES
    return CameraOverrides(cast(Projection | None, query.projection or None), query.hfov_deg)


def _key(query: Query) -> dict[str, str]:
    told = _overrides(query)
    known = f"{told.projection} {told.hfov_deg}"
    return {"sha256": query.sha256, "detector": query.run.detector, "known": known}


def _stored(query: Query) -> QuerySet:
    return SeenPhoto.objects.filter(**_key(query))


def _unpack(stored: SeenPhoto) -> Observation:
    labels, _, edges = unpack(stored.labels_png) if stored.labels_png else (None, None, None)
    sightings = tuple(Sighting(**sighting) for sighting in stored.sightings)
    return Observation(Camera(**stored.camera), sightings, labels, edges)
