"""The chance that the camera stood at each place.

The places compete in a softmax with "somewhere else". Its weights are fitted on simulated
searches, a share of which are made in the wrong town.
"""

import json
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from locator.matching.sightline import Search, total_scores
from locator.matching.stamps import PROBABILITY_PATH

TERMS = (
    "score",
    "score_by_coverage",
    "elsewhere",
    "elsewhere_by_coverage",
    "elsewhere_by_views",
    "elsewhere_by_log_scenes",
    "elsewhere_by_shortlist",
    "elsewhere_by_runners_up",
)


def evidence_terms(found: Search) -> NDArray:
    """[place, term], and a last row for somewhere else."""
    scores, share = total_scores(found.places), found.places.new_shares[0]
    coverage = found.coverage * share
    terms = np.zeros((len(scores) + 1, len(TERMS)))
    terms[:-1, :2] = np.outer(scores, [1, coverage])
    terms[-1, 2:] = [
        1,
        coverage,
        len(found.cameras[0]) * share - 1,
        np.log(found.scene_count),
        found.shortlist_log_total * share,
        scores[min(5, len(scores) - 1) : 20].mean(),
    ]
    return terms


@cache
def _weights() -> NDArray:
    named = json.loads(PROBABILITY_PATH.read_text())
    return np.array([named[term] for term in TERMS])


def sightline_probabilities(found: Search) -> NDArray:
    return softmax(evidence_terms(found) @ _weights())[:-1]


def pyramid_probabilities(count: int, scene_count: int) -> NDArray:
    """Distances say little about being right, so these go by rank and are never confident."""
    return min(0.05, 5 / np.sqrt(scene_count)) / np.arange(1, count + 1)
