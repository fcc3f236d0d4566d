"""Ranking a city's places for a sketch. docs/witness.md has the method."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

from gisdata.classes import CLASSES
from locator.matching.index import CityIndex, join_answers
from locator.matching.index_files import Arrays
from locator.matching.places import best_first, heat_points, likeliest_places
from locator.matching.ranking import MOST_CANDIDATES
from locator.matching.render import CAMERA_HEIGHT_M
from locator.matching.results import HIT_RADIUS_M, RELIABLE_PROBABILITY, Candidate, Hints, Ranking
from locator.matching.scenes import IN_THE_OPEN
from locator.witness.options import HEADINGS
from locator.witness.packing import Items, pack_items
from locator.witness.scoring import STUDIED_SCENES, Scorer, score_scenes
from locator.witness.sketch import Sketch, SketchItem, WitnessError
from locator.witness.surroundings import Floats, class_code, is_mapped

MODEL_VERSION = "witness-3"

OPEN_GROUND_PRIOR = 0.15  # against a scene on a road or a path
SAID_HEADING_TOLERANCE_DEG = 30.0
COVERED_M = 25.0  # words place a witness less exactly than a photo does
_OWN_FIT_SHARE = 0.03  # the evidence is shown from the place itself, so it has to fit as well
_PEAKS_PER_PLACE = 100
# The score of a sketch in an unknown city, fitted on simulated descriptions of four other maps.
# Sizes do not lower it: all the houses of a street may be small.
_STRANGER_SCORE, _PER_PICK, _PER_CLASS, _PER_DISTANCE = 8.9, -1.81, -3.55, -0.69


def unmapped_classes(index: CityIndex, sketch: Sketch) -> tuple[str, ...]:
    """The sketch's classes that the map holds none of. They have no effect on the ranking."""
    names = dict.fromkeys(item.class_name for item in sketch.items)
    return tuple(name for name in names if not is_mapped(index.world, class_code(name)))


def mapped_items(index: CityIndex, sketch: Sketch) -> list[SketchItem]:
    unmapped = unmapped_classes(index, sketch)
    return [item for item in sketch.items if item.class_name not in unmapped]


def rank_sketch(
    index: CityIndex, sketch: Sketch, hints: Hints | None = None, top: int = 10
) -> Ranking:
    hints = hints or Hints()
    if not 1 <= top <= MOST_CANDIDATES:
        raise WitnessError(f"Ask for 1 to {MOST_CANDIDATES} places, not {top}.")
    items = pack_items(_usable_items(index, sketch))
    scorer = Scorer(index.world, items, _grid_headings_deg(index, sketch, hints))
    peak_count = max(STUDIED_SCENES, _PEAKS_PER_PLACE * top)
    asked = {name: np.asarray(values) for name, values in items._asdict().items()}
    asked |= {"headings_deg": scorer.headings_deg, "size": np.array(peak_count)}
    if not (answers := index.ask(sketch_part, hints, asked)):
        raise WitnessError("The search area holds no part of this city's map. Move or widen it.")
    found = join_answers(answers)
    log_prior_total = np.log(found["prior_totals"].sum())
    here = logsumexp(found["log_totals"]) - log_prior_total
    peaks = best_first(found["weights"], peak_count)
    xy_m, scores, weights = (found[name][peaks] for name in ("xy_m", "scores", "weights"))
    log_chances = weights - log_prior_total - np.logaddexp(here, _score_elsewhere(items, here))

    kept, _ = likeliest_places(xy_m, log_chances, top, COVERED_M, _OWN_FIT_SHARE)
    beside = cdist(xy_m[kept], xy_m) <= HIT_RADIUS_M
    probabilities = beside @ np.exp(log_chances)
    order = best_first(probabilities, top)
    places_m = xy_m[kept[order]]
    headings_deg = scorer.best_headings_deg(places_m) + index.frame.grid_north_deg(places_m)
    candidates = tuple(
        Candidate(lat, lon, heading_deg % 360, chance, score, CAMERA_HEIGHT_M, views=())
        for (lon, lat), heading_deg, chance, score in zip(
            index.frame.to_lonlat(places_m).tolist(),
            headings_deg.tolist(),
            probabilities[order].tolist(),
            # A place lies in the middle of what it covers, so its score is that of its best pose.
            [float(scores[near].max()) for near in beside[order]],
            strict=True,
        )
    )
    return Ranking(
        candidates,
        heat_points(index.frame, xy_m, scores),
        candidates[0].probability >= RELIABLE_PROBABILITY,
        MODEL_VERSION,
    )


def sketch_part(index: CityIndex, scenes: NDArray[np.int64], _: Hints, asked: Arrays) -> Arrays:
    """The best of these scenes, and the totals of all. It looks around them in the world."""
    fields: dict[str, Any] = {name: asked[name] for name in Items._fields}
    items = Items(**fields)._replace(has_diagonals=bool(asked["has_diagonals"]))
    xy_m = index.scene_xy_m[scenes]
    scores, scored = score_scenes(Scorer(index.world, items, asked["headings_deg"]), xy_m)
    priors = np.where(index.scene_kind[scenes] == IN_THE_OPEN, OPEN_GROUND_PRIOR, 1.0)
    weights = scores + np.log(priors)
    peaks = scored[best_first(weights[scored], int(asked["size"]))]
    return {
        "xy_m": xy_m[peaks],
        "scores": scores[peaks],
        "weights": weights[peaks],
        "log_totals": np.array([logsumexp(weights)]),
        "prior_totals": np.array([priors.sum()]),
    }


def _score_elsewhere(items: Items, here: float) -> float:
    """The witness may have stood outside the area, or where the map is wrong.

    What is rare here may be common there, so the area's own mean score counts only half.
    """
    class_count = np.count_nonzero(items.count[items.first_of_class])
    stranger = _STRANGER_SCORE + _PER_PICK * items.picks.sum() + _PER_CLASS * class_count
    stranger += _PER_DISTANCE * np.count_nonzero(items.distance_m * items.count)
    return float(here + stranger) / 2


def _usable_items(index: CityIndex, sketch: Sketch) -> list[SketchItem]:
    if not any(item.count for item in sketch.items):
        raise WitnessError(
            "Nothing was named that a map holds. Name at least one thing that was there, "
            "such as a building, a tree, a lamp post or a bridge."
        )
    items = mapped_items(index, sketch)
    if not any(item.count for item in items):
        labels = " or ".join(CLASSES[name].label for name in unmapped_classes(index, sketch))
        raise WitnessError(f"This city's map holds no {labels}. Add other things that were there.")
    return items


def _grid_headings_deg(index: CityIndex, sketch: Sketch, hints: Hints) -> Floats:
    """The ways that the witness may have faced. The user's hint outranks the witness's word."""
    if hints.heading_deg is not None:
        middle_deg, reach_deg = hints.heading_deg, hints.heading_tolerance_deg
    elif sketch.heading_deg is not None:
        middle_deg, reach_deg = sketch.heading_deg, SAID_HEADING_TOLERANCE_DEG
    else:
        middle_deg, reach_deg = 0.0, 180.0
    turns_deg = min(reach_deg, 180) * (2 * np.arange(HEADINGS) + 1 - HEADINGS) / HEADINGS
    north_deg = index.frame.grid_north_deg(index.scene_xy_m[index.scene_count // 2])
    return (middle_deg - north_deg + turns_deg).astype(np.float32)
