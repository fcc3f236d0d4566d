"""The final score of each place, and the chance that the camera stood there.

The places compete in a softmax with "somewhere else". Its weights are fitted on simulated
searches, a share of which are made in the wrong town.
"""

import json
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

from locator.matching.results import HIT_RADIUS_M
from locator.matching.sightline import Search, total_scores
from locator.matching.stamps import PROBABILITY_PATH

_TERMS = (
    *("fit", "shortlist", "support"),
    *("elsewhere", "by_views", "by_log_scenes", "by_shortlist", "by_runners_up"),
)
# A weight runs from its value for a narrow view to that for a full circle.
TERMS = tuple(f"{view}_{term}" for view in ("narrow", "circle") for term in _TERMS)


def evidence_terms(found: Search) -> NDArray:
    """[place, term], and a last row for somewhere else."""
    places, views = found.places, len(found.cameras[0])
    share, scores = places.new_shares[0], total_scores(places)
    terms = np.zeros((len(scores) + 1, len(_TERMS)))
    terms[:-1, 0] = places.new_shares * places.fit_scores
    terms[:-1, 1] = places.new_shares * places.shortlist_scores
    terms[:-1, 2] = _support(found)
    terms[-1, 3:] = [
        1,
        views * share - 1,
        np.log(found.scene_count),
        found.shortlist_log_total * share,
        scores[min(3, len(scores) - 1) : 20].mean(),
    ]
    width = found.coverage / views
    return np.hstack([terms * (1 - width), terms * width])


def _support(found: Search) -> NDArray:
    """How well the poses around each place fit: a vague view favours a broad peak."""
    apart = cdist(found.places.xy_m, found.considered.xy_m) / HIT_RADIUS_M
    around = total_scores(found.considered) / 2 - (1.25 * apart) ** 4
    return np.logaddexp(logsumexp(around, axis=1), total_scores(found.places) / 2 - 2)


@cache
def _weights() -> NDArray:
    named = json.loads(PROBABILITY_PATH.read_text())
    return np.array([named[term] for term in TERMS])


def weigh_places(found: Search) -> tuple[NDArray, NDArray]:
    """Scores and probabilities."""
    logits = evidence_terms(found) @ _weights()
    return logits[:-1], np.exp(logits[:-1] - logsumexp(logits))


def pyramid_probabilities(count: int, scene_count: int) -> NDArray:
    """Distances say little about being right, so these go by rank and are never confident."""
    return min(0.05, 5 / np.sqrt(scene_count)) / np.arange(1, count + 1)
