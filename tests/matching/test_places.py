import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from locator.matching.places import likeliest_places


def test_a_stretch_that_fits_well_beats_one_pose_that_fits_better():
    xy_m = np.array([[0, 0], [5, 0], [10, 0], [200, 0]], float)
    rows, log_masses = likeliest_places(xy_m, np.log([2.0, 2.0, 2.0, 3.0]), 5)
    assert rows.tolist() == [1, 3]
    assert np.exp(log_masses) == pytest.approx([6, 3])


@given(st.integers(0, 1000), st.sampled_from([0.1, 3, 500]))
def test_places_are_apart_and_count_no_weight_twice(seed, spread):
    rng = np.random.default_rng(seed)
    xy_m, log_weights = rng.uniform(0, 150, (200, 2)), rng.normal(0, spread, 200)
    rows, log_masses = likeliest_places(xy_m, log_weights, 12)
    assert len(rows) == 12
    assert pdist(xy_m[rows]).min() >= 20
    assert np.isfinite(log_masses).all()
    assert np.logaddexp.reduce(log_masses) <= np.logaddexp.reduce(log_weights) + 1e-9


def test_places_are_chosen_for_what_they_cover_together():
    """Within a wide radius, a second place beside the peak would cover nothing new."""
    xy_m = np.array([[0, 0], [21, 0], [500, 0], [515, 0], [485, 0], [900, 0]], float)
    log_weights = np.log([0.4, 0.3, 0.1, 0.09, 0.08, 0.05])
    assert likeliest_places(xy_m, log_weights, 2)[0].tolist() == [0, 1]
    assert likeliest_places(xy_m, log_weights, 2, radius_m=25)[0].tolist() == [0, 2]
