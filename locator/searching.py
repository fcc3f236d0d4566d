"""Running a stored search, from its photos or its sketch to stored candidates."""

import time
from dataclasses import dataclass
from typing import Any

from django.db import transaction

from locator.building import open_index
from locator.matching import results
from locator.matching.ranking import rank
from locator.matching.results import Hints, Ranking
from locator.models import Candidate, Search, Stage
from locator.observing import describe_view, observe
from locator.places import describe_place
from locator.positions import point_at
from locator.vision.observation import Observation
from locator.witness.ranking import rank_sketch
from locator.witness.sketch import Sketch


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

    def rank(self, hints: Hints, top: int) -> Ranking:
        index = open_index(self.search.release)
        if self.sketch is not None:
            return rank_sketch(index, self.sketch, hints=hints, top=top)
        return rank(index, self.observations, hints=hints, method=self.search.method, top=top)

    def describe(self, found: results.Candidate) -> dict[str, Any]:
        return describe_place(self.search.release, found, self.observations, self.sketch)


def run_search(search: Search) -> None:
    started_s = time.perf_counter()
    photos = search.case.photos.all()
    if photos.filter(detections=None).exists():
        search.advance(Stage.DETECTING)
    query = Query.of(search)
    views = [
        describe_view(photo, search.corrections_of(photo), observation)
        for photo, observation in zip(photos, query.observations, strict=True)
    ]
    seen_s = time.perf_counter()
    search.advance(Stage.RANKING, views=views)
    ranking = query.rank(search.hints, search.top)
    seconds = {"detect": seen_s - started_s, "rank": time.perf_counter() - seen_s}

    candidates = []
    for position, found in enumerate(ranking.candidates, 1):
        place = query.describe(found)
        place |= {"point": point_at(place.pop("lat"), place.pop("lon")), "rank": position}
        candidates.append(Candidate(search=search, probability=found.probability, **place))
    with transaction.atomic():
        Candidate.objects.bulk_create(candidates)
        search.advance(
            Stage.DONE,
            reliable=bool(ranking.reliable),
            heat=[[round(float(value), 6) for value in point] for point in ranking.heat],
            model_version=ranking.model_version,
            seconds={step: round(value, 2) for step, value in seconds.items()},
        )
