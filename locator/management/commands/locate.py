import time
from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError

from locator.management.searching import SearchCommand
from locator.models import Method, Search
from locator.vision.detector import load_detector
from locator.vision.photos import PhotoError
from locator.vision.seeing import CameraOverrides, see_photo


class Command(SearchCommand):
    help = "Ranks the places where each photo may have been taken, from its pixels alone."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("photos", nargs="+", metavar="PHOTO")
        super().add_arguments(parser)
        add("--hfov", type=float, metavar="DEG", help="the horizontal field of view, if known")
        add("--method", choices=Method.values, default=Method.values[0])
        add("--together", action="store_true", help="the photos are shots from one spot")

    def search(self, **options: Any) -> None:
        from locator.matching.ranking import MOST_PHOTOS

        photos, together = options["photos"], options["together"]
        if together and len(photos) > MOST_PHOTOS:
            raise CommandError(f"--together takes at most {MOST_PHOTOS} photos.")
        failures = []
        for group in [photos] if together else [[photo] for photo in photos]:
            try:
                self._locate(group, options["hfov"], options["method"], options["top"])
            except ValueError as error:  # one bad photo must not cost the rest their results
                failures.append(str(error))
                if self.as_json and len(photos) > len(group):
                    self.tell({"file": group[0], "candidates": [], "error": str(error)}, "")
        if failures:
            raise CommandError("\n".join(dict.fromkeys(failures)))

    def _locate(self, photos: list[str], hfov_deg: float | None, method: str, top: int) -> None:
        from locator.searching import Query

        started_s, observations = time.perf_counter(), []
        overrides = CameraOverrides(hfov_deg=hfov_deg)
        for photo in photos:
            try:
                observations.append(see_photo(photo, overrides))
            except PhotoError as error:
                raise PhotoError(f"{photo}: {error}") from error
        cameras = [observation.camera for observation in observations]
        hint = self.order_cities(zip(map(overrides.upright, photos), cameras, strict=True))
        seen_s, query = time.perf_counter(), Query(Search(method=method), observations, None)
        try:
            result = query.rank(self.hints, top, list(hint.priors))
        except ValueError as error:
            raise ValueError(f"{', '.join(photos)}: {error}") from error
        seconds = {"detect": seen_s - started_s, "rank": time.perf_counter() - seen_s}
        self.tell_result(
            result,
            hint,
            ", ".join(photos),
            file=photos[0],
            files=photos,
            seconds=seconds,
            detector=load_detector().version,
        )
