"""The final score of each place, and the chance that the camera stood there.

The places compete in a softmax with "elsewhere in the area searched", "outside it", and "outside
it, in streets much like these". Its weights are fitted on simulated searches, a share of which are
made in the wrong area or town.
"""

import json
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag
from scipy.special import logsumexp

from locator.matching.sightline import Search
from locator.matching.stamps import PROBABILITY_PATH

REST_ROWS = ("elsewhere", "outside", "alike")
_PLACE_TERMS = ("mass", "mass_by_views", "fit", "shortlist")
_REST_TERMS = ("base", "by_views", "by_log_scenes", "by_shortlist", "by_runners_up")
_TERMS = (
    *_PLACE_TERMS,
    *(f"{rest}_{term}" for rest in REST_ROWS for term in _REST_TERMS),
)
# A weight runs from its value for a narrow view to that for a full circle.
TERMS = tuple(f"{view}_{term}" for view in ("narrow", "circle") for term in _TERMS)


def evidence_terms(found: Search) -> NDArray:
    """[place, term], and last the REST_ROWS."""
    places, views, share = found.places, len(found.cameras[0]), found.places.new_shares[0]
    own = [
        found.log_masses,
        found.log_masses * (1 - 1 / views),  # photos of one street are not independent witnesses
        places.new_shares * places.fit_scores,
        places.new_shares * places.shortlist_scores,
    ]
    rest = [
        1,
        views * share - 1,
        np.log(found.scene_count),
        found.shortlist_log_total * share,
        found.log_masses[min(3, len(found.log_masses) - 1) : 20].mean(),
    ]
    terms, width = (
        block_diag(np.column_stack(own), *[rest] * len(REST_ROWS)),
        found.coverage / views,
    )
    return np.hstack([terms * (1 - width), terms * width])


@cache
def _weights() -> NDArray:
    named = json.loads(PROBABILITY_PATH.read_text())
    return np.array([named[term] for term in TERMS])


def weigh_places(found: Search) -> tuple[NDArray, NDArray]:
    """Scores and probabilities."""
    logits = evidence_terms(found) @ _weights()
    scores = logits[: -len(REST_ROWS)]
    return scores, np.exp(scores - logsumexp(logits))


def pyramid_probabilities(count: int, scene_count: int) -> NDArray:
    """Distances say little about being right, so these go by rank and are never confident."""
    return min(0.05, 5 / np.sqrt(scene_count)) / np.arange(1, count + 1)
