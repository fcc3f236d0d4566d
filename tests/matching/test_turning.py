"""Turning a panorama turns the heading and keeps the position."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from locator.evaluation.simulation import simulate_observation
from locator.matching.ranking import rank
from locator.vision.camera import FULL_PANORAMA
from locator.vision.sightings import observe_labels
from tests.matching.test_sightline import apart_deg, error_m, spot


@settings(max_examples=6)
@given(st.integers(0, 1000), st.floats(0.02, 0.98))
def test_a_cluttered_panorama_rolled_by_any_columns(index, seed, share):
    rng = np.random.default_rng(seed)
    labels = simulate_observation(index.world, spot(index, seed), 0, FULL_PANORAMA, rng, 0.4).labels
    columns = round(share * labels.shape[1])
    before, after = (
        rank(index, [observe_labels(np.roll(labels, -by, axis=1), FULL_PANORAMA)]).candidates[0]
        for by in (0, columns)
    )
    assert error_m(index, after, index.frame.to_xy_m([before.lon, before.lat])) < 3
    assert apart_deg(after.heading_deg, before.heading_deg + 360 * columns / labels.shape[1]) < 3
