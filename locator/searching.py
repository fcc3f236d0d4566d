"""Running a stored search, from its photos or its sketch to stored candidates."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from shapely import box

from gisdata.models import Release
from locator.building import open_index
from locator.cases import every_active_release
from locator.matching.ranking import rank
from locator.matching.results import Hints, Ranking
from locator.models import Candidate, Method, Search, SearchedCity, Stage
from locator.observing import describe_view, observe, upright_rgb
from locator.places import describe_place, explain_place
from locator.positions import point_at
from locator.threads import map_on_cores
from locator.vision.observation import Observation
from locator.witness.ranking import rank_sketch
from locator.witness.sketch import Sketch
from locator.world.merging import LEAST_PER_CITY, CityCandidate, MergedRanking, merge_rankings
from locator.world_hints import WorldHint, hint_cities

_BOUNDS_SLACK_DEG = 0.01  # a camera can stand a little beyond a map's last object


@dataclass(frozen=True)
class Result(MergedRanking):
    """A candidate's `city` is its release."""

    passed_over: dict[Release, str]  # with the reason


@dataclass(frozen=True)
class Query:
    """All that a search knows of the spot. A claim is weighed with the same."""

    search: Search
    observations: list[Observation]
    sketch: Sketch | None

    @classmethod
    def of(cls, search: Search) -> "Query":
        photos = search.case.photos.all()
        observations = [observe(photo, search.corrections_of(photo)) for photo in photos]
        return cls(search, observations, None if photos else Sketch.from_json(search.sketch))

    def rank(self, hints: Hints, top: int, releases: Sequence[Release] = ()) -> Result:
        """In `releases`, or else in the search's own. It fails only if it does in every one."""
        releases = releases or self.search.releases
        searched = [one for one in releases if _reaches(hints, one)] or releases[:1]
        passed_over = {one: "Outside the search area." for one in releases if one not in searched}
        count, rankings = top if len(searched) == 1 else max(top, LEAST_PER_CITY), {}
        for release in searched:
            try:
                rankings[release] = self._rank_city(release, hints, count)
            except ValueError as error:
                passed_over[release] = str(error)
                if not rankings and release == searched[-1]:
                    raise
        by_score = self.sketch is None and self.search.method == Method.PYRAMID
        merged = merge_rankings(rankings, len(searched), top, by_score=by_score)
        return Result(**vars(merged), passed_over=passed_over)

    def _rank_city(self, release: Release, hints: Hints, top: int) -> Ranking:
        index = open_index(release)
        if self.sketch is not None:
            return rank_sketch(index, self.sketch, hints=hints, top=top)
        return rank(index, self.observations, hints=hints, method=self.search.method, top=top)

    def describe(self, found: CityCandidate) -> dict[str, Any]:
        (place,) = self.describe_all([found])
        return place | {"city": found.city.city.name, "release": found.city.pk}

    def describe_all(self, candidates: Sequence[CityCandidate]) -> list[dict[str, Any]]:
        """The database names one place while the threads explain the next."""
        indexes = {release: open_index(release) for release in {one.city for one in candidates}}
        explained = map_on_cores(
            lambda one: explain_place(indexes[one.city], one, self.observations, self.sketch),
            candidates,
        )
        pairs = zip(candidates, explained, strict=True)
        return [describe_place(found.city, found, evidence) for found, evidence in pairs]


def _reaches(hints: Hints, release: Release) -> bool:
    return not hints.within or box(*hints.within).dwithin(box(*release.bounds), _BOUNDS_SLACK_DEG)


def city_outcomes(hint: WorldHint, result: Result) -> list[SearchedCity]:
    return [
        SearchedCity(
            release=release,
            position=position,
            prior=prior,
            probability=result.city_probabilities.get(release),
            passed_over=result.passed_over.get(release, ""),
        )
        for position, (release, prior) in enumerate(hint.priors.items())
    ]


def run_search(search: Search) -> None:
    started_s = time.perf_counter()
    photos = search.case.photos.all()
    if photos.filter(detections=None).exists():
        search.advance(Stage.DETECTING)
    query = Query.of(search)
    seen = list(zip(photos, query.observations, strict=True))
    views = [describe_view(photo, search.corrections_of(photo), view) for photo, view in seen]
    hint = WorldHint({})
    if search.release is None:
        pictures = (
            (upright_rgb(photo, "original", search.corrections_of(photo).camera), view.camera)
            for photo, view in seen
        )
        hint = hint_cities(every_active_release(), pictures)
    seen_s = time.perf_counter()
    search.advance(Stage.RANKING, views=views)
    result = query.rank(search.hints, search.top, list(hint.priors))
    seconds = {"detect": seen_s - started_s, "rank": time.perf_counter() - seen_s}

    candidates = []
    places = query.describe_all(result.candidates)
    for position, (found, place) in enumerate(zip(result.candidates, places, strict=True), 1):
        place |= {"point": point_at(place.pop("lat"), place.pop("lon")), "rank": position}
        candidates.append(
            Candidate(search=search, release=found.city, probability=found.probability, **place)
        )
    with transaction.atomic():
        Candidate.objects.bulk_create(candidates)
        search.cities.add(*city_outcomes(hint, result), bulk=False)
        search.advance(
            Stage.DONE,
            reliable=bool(result.reliable),
            heat=[[round(float(value), 6) for value in point] for point in result.heat],
            world=hint.world,
            model_version=result.model_version,
            seconds={step: round(value, 2) for step, value in seconds.items()},
        )
