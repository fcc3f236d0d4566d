"""Observations and a city in, ranked places out: the one entry to both methods."""

import json
import math
from collections.abc import Sequence
from dataclasses import astuple, replace

import numpy as np
from numpy.typing import NDArray

from locator.matching.facades import telling_edges
from locator.matching.index import CityIndex, join_answers
from locator.matching.index_files import Arrays
from locator.matching.networks import CAMERA_HEIGHT
from locator.matching.places import HEAT_POINTS, best_first, distinct_places, heat_points
from locator.matching.probability import pyramid_probabilities, weigh_places
from locator.matching.pyramid import PyramidIndex, encode_sightings
from locator.matching.render import CAMERA_HEIGHT_M
from locator.matching.results import (
    RELIABLE_PROBABILITY,
    Candidate,
    EmptyArea,
    Hints,
    Ranking,
    ViewPose,
)
from locator.matching.sightline import allowed_headings_rad, search, total_scores
from locator.matching.stamps import VERIFIER_PATH, index_stamp, weights_version
from locator.matching.together import first_copies, join_edges, join_ring, ring_camera, ring_order
from locator.matching.view_features import USUAL_CAMERA_HEIGHT_M
from locator.threads import map_on_cores
from locator.vision.camera import FULL_PANORAMA, Camera
from locator.vision.observation import Observation, Sighting

METHODS = ("sightline", "pyramid")
MOST_CANDIDATES = 200
MOST_PHOTOS = 12
PYRAMID_HEADINGS = 32
_PYRAMID_SCENES = 100 * HEAT_POINTS  # all that distinct_places looks at


def rank(
    index: CityIndex,
    observations: Sequence[Observation],
    hints: Hints = Hints(),  # noqa: B008 (it is frozen)
    method: str = "sightline",
    top: int = 10,
) -> Ranking:
    """Several observations are photos from one spot, with unknown angles between them."""
    if method not in METHODS:
        raise ValueError(f"There is no method {method!r}. Use {' or '.join(METHODS)}.")
    if not 1 <= top <= MOST_CANDIDATES:
        raise ValueError(f"Ask for 1 to {MOST_CANDIDATES} candidates, not {top}.")
    if not 1 <= len(observations) <= MOST_PHOTOS:
        raise ValueError(f"Give 1 to {MOST_PHOTOS} photos of one spot, not {len(observations)}.")
    rank_by = _rank_by_pyramid if method == "pyramid" else _rank_by_sightline
    candidates, heat = rank_by(index, observations, hints, top)
    return Ranking(
        candidates=tuple(candidates[:top]),
        heat=heat,
        reliable=candidates[0].probability >= RELIABLE_PROBABILITY,
        model_version=f"{method}-{index_stamp()}-{weights_version(VERIFIER_PATH)}",
    )


def _rank_by_sightline(
    index: CityIndex, observations: Sequence[Observation], hints: Hints, top: int
) -> tuple[list[Candidate], tuple]:
    labels = [observation.labels for observation in observations if observation.labels is not None]
    if len(labels) < len(observations):
        raise ValueError("The sightline method needs a label for each pixel, not only boxes.")
    kept, kept_of_photo = np.unique(first_copies(labels), return_inverse=True)
    labels, cameras = [labels[n] for n in kept], [observations[n].camera for n in kept]
    edges = [telling_edges(observations[n]) for n in kept]
    answers = []
    if order := ring_order(labels, cameras):
        camera = ring_camera(cameras)
        panorama = join_ring([labels[view] for view in order], camera)
        ring_edges = join_edges([edges[n] for n in order], [cameras[n] for n in order])
        joined, heat = _search(index, [panorama], [FULL_PANORAMA], [ring_edges], hints, top)
        turns_deg = 360 * np.argsort(order) / len(order)
        answers.append(([_with_ring(found, camera, turns_deg) for found in joined], heat))
    # Edges can agree by chance, so a ring that finds nothing is taken apart again.
    if not answers or answers[0][0][0].probability < RELIABLE_PROBABILITY:
        answers.append(_search(index, labels, cameras, edges, hints, top))
    candidates, heat = max(answers, key=lambda answer: answer[0][0].probability)
    return [replace(c, views=tuple(c.views[n] for n in kept_of_photo)) for c in candidates], heat


def _search(
    index: CityIndex,
    labels: Sequence[NDArray[np.uint8]],
    cameras: Sequence[Camera],
    edges: Sequence[NDArray | None],
    hints: Hints,
    top: int,
) -> tuple[list[Candidate], tuple]:
    found = search(index, labels, cameras, hints, top, edges)
    places, (scores, chances) = found.places, weigh_places(found)
    heights_m = USUAL_CAMERA_HEIGHT_M * np.exp(places.verdicts[..., CAMERA_HEIGHT].mean(axis=1))
    columns = places.xy_m, places.headings_rad, found.cameras, chances, scores, heights_m
    rows, order = list(zip(*columns, strict=True)), best_first(scores, len(scores))
    # The places take the top of the first pass's scale, in their final order.
    heat = np.append(total_scores(places), total_scores(found.considered))
    xy_m = np.vstack([places.xy_m[order], found.considered.xy_m])
    candidates = [_candidate(index, *rows[place]) for place in order[:top]]
    return candidates, heat_points(index.frame, xy_m, heat)


def _with_ring(found: Candidate, camera: Camera, turns_deg: NDArray) -> Candidate:
    """A joined panorama's pose, as the poses of its photos."""
    tilt, views = found.views[0].camera, []
    for turn_deg in turns_deg.tolist():
        sine, cosine = math.sin(math.radians(turn_deg)), math.cos(math.radians(turn_deg))
        tilted = replace(
            camera,
            pitch_deg=tilt.pitch_deg * cosine - tilt.roll_deg * sine,
            roll_deg=tilt.roll_deg * cosine + tilt.pitch_deg * sine,
        )
        views.append(ViewPose((found.heading_deg + turn_deg) % 360, tilted))
    return replace(found, views=tuple(views))


def _rank_by_pyramid(
    index: CityIndex, observations: Sequence[Observation], hints: Hints, top: int
) -> tuple[list[Candidate], tuple]:
    sightings = [list(map(astuple, observation.sightings)) for observation in observations]
    asked = {"sightings": np.array(json.dumps(sightings, default=float))}
    if not (answers := index.ask(pyramid_part, hints, asked)):
        raise EmptyArea
    found = join_answers(answers)
    xy_m, scores, headings_rad = found["xy_m"], found["scores"], found["headings_rad"]
    places = distinct_places(xy_m, scores, top)
    cameras = [observation.camera for observation in observations]
    probabilities = pyramid_probabilities(len(places), int(found["searched"].sum()))
    candidates = [
        _candidate(
            index,
            xy_m[place],
            headings_rad[place],
            cameras,
            chance,
            scores[place],
            CAMERA_HEIGHT_M,
        )
        for place, chance in zip(places, probabilities, strict=True)
    ]
    return candidates, heat_points(index.frame, xy_m, scores)


def pyramid_part(
    index: CityIndex, scenes: NDArray[np.int64], hints: Hints, asked: Arrays
) -> Arrays:
    """Each photo keeps each scene's best heading, and the photos' distances add up."""
    is_all = len(scenes) == index.scene_count
    pyramid = index.pyramid if is_all else PyramidIndex(index.boxes, scenes)
    scores, headings_rad = np.zeros(len(scenes)), []
    for number, rows in enumerate(json.loads(asked["sightings"].item())):
        own_hints, sightings = Hints() if number else hints, [Sighting(*row) for row in rows]
        ring_rad = allowed_headings_rad(index, scenes, own_hints, 2 * np.pi / PYRAMID_HEADINGS)
        queries = [encode_sightings(sightings, turn) for turn in np.degrees(ring_rad)]
        least, best_rad = np.full(len(scenes), np.inf), np.zeros(len(scenes))
        for turn_rad, distances in zip(
            ring_rad, map_on_cores(pyramid.distances, queries), strict=True
        ):
            best_rad[distances < least] = turn_rad
            np.minimum(least, distances, out=least)
        scores -= least
        headings_rad.append(best_rad)
    kept = np.sort(best_first(scores, _PYRAMID_SCENES))
    return {
        "xy_m": index.scene_xy_m[scenes[kept]],
        "scores": scores[kept],
        "headings_rad": np.column_stack([best_rad[kept] for best_rad in headings_rad]),
        "searched": np.array([len(scenes)]),
    }


def _candidate(
    index: CityIndex,
    xy_m: NDArray,
    grid_headings_rad: Sequence[float] | NDArray,
    cameras: Sequence[Camera],
    probability: float,
    score: float,
    camera_height_m: float,
) -> Candidate:
    lon, lat = index.frame.to_lonlat(xy_m).tolist()
    headings_deg = (
        (np.degrees(grid_headings_rad) + index.frame.grid_north_deg(xy_m)) % 360
    ).tolist()
    views = tuple(ViewPose(*pair) for pair in zip(headings_deg, cameras, strict=True))
    return Candidate(
        lat, lon, headings_deg[0], float(probability), float(score), float(camera_height_m), views
    )
