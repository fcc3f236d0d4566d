"""The chance that the camera stood at each place."""

import numpy as np
from numpy.typing import NDArray

from locator.matching.sightline import Search, total_scores


def sightline_probabilities(found: Search, scene_count: int) -> NDArray:
    """A softmax over the places and "somewhere else"."""
    logits = np.append(0.6 * total_scores(found.places), 0.6 * np.log(scene_count))
    weights = np.exp(logits - logits.max())
    return weights[:-1] / weights.sum()


def pyramid_probabilities(count: int, scene_count: int) -> NDArray:
    """Distances say little about being right, so these go by rank and are never confident."""
    return min(0.2, 20 / np.sqrt(scene_count)) / np.arange(1, count + 1) ** 1.3
