from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from locator.matching.results import Candidate, Ranking
from locator.world.merging import merge_rankings


def ranking(lon, probabilities, score=0.0):
    places = [
        Candidate(at / 100, lon, 0, p, score - at, 2, ()) for at, p in enumerate(probabilities)
    ]
    return Ranking(tuple(places), ((0.0, lon, 1.0),), probabilities[0] >= 0.5, "test")


def merge(*rankings, top=10, **options):
    return merge_rankings(dict(enumerate(rankings)), len(rankings), top, **options)


def chances(merged):
    return [found.probability for found in merged.candidates]


def test_one_city_keeps_its_probabilities():
    merged = merge(ranking(0, [0.6, 0.2]))
    assert (chances(merged), merged.reliable) == ([0.6, 0.2], True)


def test_cities_meet_as_odds_against_somewhere_else():
    # Odds of 3 and 1, and of 0.5, over 2 + 4.5.
    merged = merge(ranking(0, [1 / 3]), ranking(1, [0.6, 0.2]))
    assert chances(merged) == pytest.approx([3 / 6.5, 1 / 6.5, 0.5 / 6.5])
    assert [found.city for found in merged.candidates] == [1, 1, 0]
    assert merged.city_probabilities == pytest.approx({0: 0.5 / 6.5, 1: 4 / 6.5})
    assert {lon: weight for _, lon, weight in merged.heat} == pytest.approx({0: 1 / 8, 1: 1})
    assert not merged.reliable


def test_a_city_torn_between_two_places_outweighs_a_fair_match_elsewhere():
    (first,) = merge(ranking(0, [0.9]), ranking(1, [0.5, 0.49]), top=1).candidates
    assert (first.city, first.probability) == (1, pytest.approx(50 / 110))


@given(st.lists(st.lists(st.floats(-40, 60), min_size=1, max_size=4), min_size=2, max_size=6))
def test_merging_makes_no_place_surer_and_leaves_room_for_elsewhere(logits):
    odds = [np.exp(sorted(city, reverse=True)) for city in logits]
    alone = [ranking(lon, city / (1 + city.sum())) for lon, city in enumerate(odds)]
    merged = merge(*alone, top=100)
    assert sum(chances(merged)) < 1
    assert chances(merged) == sorted(chances(merged), reverse=True)
    for found in merged.candidates:
        own = alone[found.city].candidates[round(found.lat * 100)]
        assert found.probability <= own.probability + 1e-12


def test_more_wrong_cities_give_no_more_reliable_answers():
    # In a wrong city, honest odds are a likelihood ratio, whose mean is 1.
    odds = np.random.default_rng(0).lognormal(-2, 2, (150, 12))

    def reliable_share(cities):
        searches = [
            [ranking(at, [o / (1 + o)]) for at, o in enumerate(row[:cities])] for row in odds
        ]
        return np.mean([merge(*rankings, top=1).reliable for rankings in searches])

    assert reliable_share(12) <= reliable_share(1) < (odds >= 1).any(axis=1).mean() / 3


def test_a_place_on_two_cities_maps_is_listed_once_with_both_chances():
    same = ranking(0, [0.75])
    beside = replace(same, candidates=(replace(same.candidates[0], lat=0.00003),))
    assert chances(merge(same, beside)) == pytest.approx([0.75])


def test_a_method_without_real_probabilities_is_merged_by_score():
    merged = merge(ranking(0, [0.05, 0.025], -3), ranking(1, [0.01, 0.005], -2.5), by_score=True)
    assert [found.city for found in merged.candidates] == [1, 0, 1, 0]
    assert chances(merged) == sorted(chances(merged), reverse=True)
