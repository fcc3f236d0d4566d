"""What the commands that search a city share."""

from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError

from gisdata import releases
from gisdata.management.base import PlainCommand
from locator.building import open_index
from locator.cases import city_to_search
from locator.matching.ranking import MOST_CANDIDATES
from locator.matching.results import Hints, Ranking
from locator.places import street_at
from locator.positions import parse_box, point_at
from locator.wording import percent


class SearchCommand(PlainCommand):
    """`search` finds `release`, `index` and `hints` ready. Nothing is stored."""

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("--city", help="may be left out if there is only one")
        add("--release", type=int, metavar="N", help="search this release, not the active one")
        add("--heading", type=float, metavar="DEG", help="straight ahead, from true north")
        add("--within", metavar="W,S,E,N", help="search only this area")
        add("--top", type=int, default=10, metavar="K", help="how many candidates (10)")

    def handle(
        self,
        city: str | None,
        release: int | None,
        heading: float | None,
        within: str | None,
        **options: Any,
    ) -> None:
        if not 1 <= options["top"] <= MOST_CANDIDATES:
            raise CommandError(f"--top must be from 1 to {MOST_CANDIDATES}.")
        if heading is not None and not -360 <= heading <= 360:
            raise CommandError("--heading must be from -360 to 360 degrees.")
        try:
            self.hints = Hints(heading, within=None if within is None else parse_box(within))
            found = city_to_search(city)
            is_active = release is None
            self.release = found.active_release if is_active else releases.numbered(found, release)
            self.index = open_index(self.release)
            self.search(**options)
        except ValueError as error:
            raise CommandError(error) from error

    def search(self, **options: Any) -> None:
        raise NotImplementedError

    def tell_ranking(self, ranking: Ranking, heading: str, **fields: object) -> None:
        candidates, lines = [], [heading]
        if not ranking.reliable:
            lines.append("No reliable match. These are leads, not answers.")
        for rank, found in enumerate(ranking.candidates, 1):
            street = street_at(self.release, point_at(found.lat, found.lon))
            candidates.append(
                {
                    "lat": round(found.lat, 7),
                    "lon": round(found.lon, 7),
                    "heading": round(found.heading_deg, 1) % 360,
                    "probability": found.probability,
                    "street": street,
                }
            )
            pose = f"{found.lat:.6f}, {found.lon:.6f}  facing {found.heading_deg:3.0f}°"
            lines.append(f"{rank:3}. {pose}  {percent(found.probability):>8}  {street}".rstrip())
        result = {"candidates": candidates, "reliable": bool(ranking.reliable)}
        self.tell(fields | result | {"release": self.release.number}, "\n".join(lines))
        self.stdout.flush()
