"""Cases worked out on paper, and published examples of the intervals."""

from math import inf

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from locator.evaluation.metrics import (
    METRICS,
    Outcomes,
    changes,
    median_interval,
    rank_curve,
    share_interval,
    summarise,
)
from locator.evaluation.scoring import first_hit_rank, scene_order

UNPAIRED = np.empty((0, 2), int)


def values(row):
    return [row[metric]["value"] for metric in METRICS]


def hits(*runs):
    """Outcomes from pairs of how many queries and whether they hit."""
    is_hit = np.repeat([hit for _, hit in runs], [count for count, _ in runs]).astype(bool)
    return Outcomes(np.where(is_hit, 0.0, 5000.0), np.where(is_hit, 1, inf))


def test_eight_queries_by_hand():
    errors_m = np.array([0, 10, 10.1, 100, 499, 1000, 1000.1, inf])  # the last one failed
    ranks = np.array([1, 1, 2, 10, 11, inf, inf, inf])
    row = summarise(Outcomes(errors_m, ranks))
    assert (row["queries"], values(row)) == (8, [25, 50, 62.5, 75, 25, 50, (100 + 499) / 2])
    curve = dict(map(tuple, rank_curve(ranks, 20)))
    assert [curve[k] for k in (1, 2, 9, 10, 20)] == [25, 37.5, 37.5, 50, 62.5]


def test_no_queries_are_not_zero_percent_and_most_failing_has_no_median():
    assert values(summarise(Outcomes(np.array([]), np.array([])))) == [None] * 7
    row = summarise(Outcomes(np.array([1, inf, inf]), np.array([1, inf, inf])))
    assert values(row) == [33.33] * 6 + [None]


def test_none_of_four_may_still_be_a_half():
    # 1.96² / (4 + 1.96²)
    assert share_interval(np.zeros(4, bool)) == pytest.approx((0, 0, 48.99), abs=0.01)


@given(st.lists(st.booleans(), min_size=1, max_size=300))
def test_the_interval_is_wilsons(found):
    expected = binomtest(sum(found), len(found)).proportion_ci(method="wilson")
    assert share_interval(np.array(found))[1:] == pytest.approx(100 * np.array(expected), abs=1e-4)


def test_the_medians_interval_by_hand():
    # Of 10 coins, under 2 heads has a chance of 11/1024 and under 3 of 56/1024, which is over 2.5%.
    assert median_interval(np.arange(10.0, 0, -1)) == (5.5, 2, 9)
    assert median_interval(np.arange(6.0)) == (2.5, 0, 5)  # 1/64
    assert np.isnan(median_interval(np.arange(5.0))[1:]).all()  # 1/32


def test_a_change_between_other_queries_by_hand():
    # Wilson gives 48/80 = 60 (49.05, 70.04) and 56/70 = 80 (69.18, 87.70).
    change = changes(hits((48, 1), (32, 0)), hits((56, 1), (14, 0)), UNPAIRED)["p10"]
    low, high = 20 - np.hypot(10.82, 10.04), 20 + np.hypot(7.70, 10.95)
    assert change == pytest.approx({"value": 20, "low": low, "high": high}, abs=0.02)


def test_the_same_queries_show_a_change_that_other_queries_would_hide():
    before, after = hits((50, 1), (50, 0)), hits((60, 1), (40, 0))
    paired = changes(before, after, np.column_stack([np.arange(100)] * 2))["p10"]
    assert changes(before, after, UNPAIRED)["p10"]["low"] < 0 < paired["low"]
    # phi = (50 * 40 - 100 / 2) / sqrt(50 * 50 * 60 * 40), and Wilson reaches 9.80 and 9.62.
    reach = np.sqrt(9.80**2 - 2 * 0.7961 * 9.80 * 9.62 + 9.62**2)
    assert paired["low"] == pytest.approx(10 - reach, abs=0.02)


def test_the_rank_is_that_of_the_first_candidate_within_ten_metres():
    assert first_hit_rank(np.array([50, 10.01, 10, 0])) == 3
    assert first_hit_rank(np.array([50.0])) == inf


def test_places_become_scenes_nearest_first():
    scenes_xy_m = np.array([[0, 0], [5, 0], [10, 0], [15, 0], [90, 0]])
    assert scene_order(scenes_xy_m, np.array([[4, 0], [70, 0], [14, 0]])) == [1, 0, 2, 4, 3]
