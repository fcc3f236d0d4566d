"""What the commands that search a city share.

They import the ranking only once they search, as its torch would keep --help waiting for seconds.
"""

from argparse import ArgumentParser
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from django.core.management import CommandError
from numpy.typing import NDArray

from gisdata import releases
from gisdata.management.base import PlainCommand
from locator.cases import city_to_search, every_active_release
from locator.matching.results import Hints
from locator.models import SearchedCity
from locator.positions import parse_box, point_at
from locator.vision.camera import Camera
from locator.wording import percent
from locator.world_hints import WorldHint, hint_cities

if TYPE_CHECKING:
    from locator.searching import Result


class SearchCommand(PlainCommand):
    """`search` finds `releases` and `hints` ready. Nothing is stored."""

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("--city", help="may be left out if there is only one")
        add("--any-city", action="store_true", help="search every city, in one ranking")
        add("--release", type=int, metavar="N", help="search this release, not the active one")
        add("--heading", type=float, metavar="DEG", help="straight ahead, from true north")
        add("--within", metavar="W,S,E,N", help="search only this area")
        add("--top", type=int, default=10, metavar="K", help="how many candidates (10)")

    def handle(
        self,
        city: str | None,
        any_city: bool,
        release: int | None,
        heading: float | None,
        within: str | None,
        **options: Any,
    ) -> None:
        from locator.matching.ranking import MOST_CANDIDATES

        if not 1 <= options["top"] <= MOST_CANDIDATES:
            raise CommandError(f"--top must be from 1 to {MOST_CANDIDATES}.")
        if heading is not None and not -360 <= heading <= 360:
            raise CommandError("--heading must be from -360 to 360 degrees.")
        if any_city and (city, release) != (None, None):
            raise CommandError("--any-city searches every city. Leave out --city and --release.")
        self.any_city = any_city
        try:
            self.hints = Hints(heading, within=None if within is None else parse_box(within))
            if any_city:
                self.releases = every_active_release()
            elif release is None:
                self.releases = [city_to_search(city).active_release]
            else:
                self.releases = [releases.numbered(city_to_search(city), release)]
            self.search(**options)
        except ValueError as error:
            raise CommandError(error) from error

    def search(self, **options: Any) -> None:
        raise NotImplementedError

    def order_cities(self, photos: Iterable[tuple[NDArray[np.uint8], Camera]] = ()) -> WorldHint:
        return hint_cities(self.releases, photos if self.any_city else ())

    def tell_result(
        self, result: "Result", hint: WorldHint, heading: str, **fields: object
    ) -> None:
        from locator.places import street_at
        from locator.searching import city_outcomes

        candidates, lines = [], [heading]
        if not result.reliable:
            lines.append("No reliable match. These are leads, not answers.")
        for rank, found in enumerate(result.candidates, 1):
            release = found.city
            street = street_at(release, point_at(found.lat, found.lon))
            candidates.append(
                {
                    "lat": round(found.lat, 7),
                    "lon": round(found.lon, 7),
                    "heading": round(found.heading_deg, 1) % 360,
                    "probability": found.probability,
                    "street": street,
                    "city": release.city.name,
                    "release": release.number,
                }
            )
            pose = f"{found.lat:.6f}, {found.lon:.6f}  facing {found.heading_deg:3.0f}°"
            name = ", ".join(filter(None, [street, release.city.name if self.any_city else ""]))
            lines.append(f"{rank:3}. {pose}  {percent(found.probability):>8}  {name}".rstrip())
        fields |= {"candidates": candidates, "reliable": bool(result.reliable)}
        fields["release"] = None if self.any_city else self.releases[0].number
        if self.any_city:
            cities = city_outcomes(hint, result)
            fields |= {"cities": list(map(_city_fields, cities)), "world": hint.world}
            lines += map(_city_line, cities)
        self.tell(fields, "\n".join(lines))
        self.stdout.flush()


def _city_fields(city: SearchedCity) -> dict[str, Any]:
    outcome = {name: getattr(city, name) for name in ("prior", "probability", "passed_over")}
    return {"name": city.release.city.name, "release": city.release.number} | outcome


def _city_line(city: SearchedCity) -> str:
    prior = "" if city.prior is None else f" (prior {percent(city.prior)})"
    return f"{city.release.city.name}{prior}: {city.outcome}"
