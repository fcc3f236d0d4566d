"""Several cities' rankings as one, with probabilities that compare.

Within a city, what its candidates leave of 1 is mostly "somewhere else", at even prior odds. So
p / (1 - sum of p) are odds against a null that all cities share. The N cities split the prior
that a single one would have had, and a candidate gets odds / (N + the sum of all odds). It needs
N times the evidence to be as sure, which offsets the N chances of finding a look-alike.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any

from locator.matching.results import (
    HIT_RADIUS_M,
    PLACE_SEPARATION_M,
    RELIABLE_PROBABILITY,
    Candidate,
    Ranking,
)
from locator.world.sphere import distance_km

# Ask each city for at least so many. A place that is left off its list counts as somewhere else.
LEAST_PER_CITY = 40
_LEAST_ELSEWHERE = 1e-12
_FAINTEST_HEAT = 0.01


@dataclass(frozen=True, kw_only=True)
class CityCandidate(Candidate):
    city: Any  # the key of its ranking


@dataclass(frozen=True)
class MergedRanking:
    candidates: tuple[CityCandidate, ...]
    heat: tuple[tuple[float, float, float], ...]  # latitude, longitude, weight in (0, 1]
    reliable: bool
    model_version: str
    city_probabilities: dict[Any, float]  # that one of a city's places is right


def merge_rankings(
    rankings: Mapping[Any, Ranking], city_count: int, top: int, *, by_score: bool = False
) -> MergedRanking:
    """`city_count` includes cities that gave no ranking.

    `by_score` is for a method whose probabilities only go by rank, so that they cannot compare.
    """
    first = next(iter(rankings.values()))
    places = [
        CityCandidate(**vars(found), city=city)
        for city, ranking in rankings.items()
        for found in ranking.candidates
    ]
    if city_count > 1:
        places = _on_one_scale(places, city_count)
        if by_score:
            chances = [found.probability for found in places]
            places.sort(key=attrgetter("score"), reverse=True)
            places = [replace(p, probability=c) for p, c in zip(places, chances, strict=True)]
    totals = _totals(places)
    if city_count == 1:
        return MergedRanking(
            tuple(places[:top]), first.heat, first.reliable, first.model_version, totals
        )
    places, most = _distinct(places, top), max(totals.values())
    heat = tuple(
        (lat, lon, faded)
        for city, total in totals.items()
        for lat, lon, weight in rankings[city].heat
        if (faded := weight * total / most) >= _FAINTEST_HEAT
    )
    is_reliable = places[0].probability >= RELIABLE_PROBABILITY
    return MergedRanking(tuple(places), heat, is_reliable, first.model_version, totals)


def _totals(places: Sequence[CityCandidate]) -> dict[Any, float]:
    totals: dict[Any, float] = {}
    for found in places:
        totals[found.city] = totals.get(found.city, 0.0) + found.probability
    return totals


def _on_one_scale(places: Sequence[CityCandidate], city_count: int) -> list[CityCandidate]:
    totals = _totals(places)
    odds = [found.probability / max(1 - totals[found.city], _LEAST_ELSEWHERE) for found in places]
    whole = city_count + sum(odds)
    scaled = (replace(p, probability=own / whole) for p, own in zip(places, odds, strict=True))
    return _best_first(list(scaled))


def _distinct(places: Sequence[CityCandidate], top: int) -> list[CityCandidate]:
    """Two cities' maps may overlap. A place that both hold is listed once, with both chances."""
    kept = [places[0]]
    for found in places[1:]:
        apart_m = 1000 * distance_km([found.lon, found.lat], [[k.lon, k.lat] for k in kept])
        twin = kept[nearest := int(apart_m.argmin())]
        if apart_m[nearest] <= HIT_RADIUS_M:
            kept[nearest] = replace(twin, probability=twin.probability + found.probability)
        elif len(kept) < top and (
            twin.city == found.city or apart_m[nearest] >= PLACE_SEPARATION_M
        ):
            kept.append(found)
    return _best_first(kept)


def _best_first(places: list[CityCandidate]) -> list[CityCandidate]:
    return sorted(places, key=attrgetter("probability"), reverse=True)
