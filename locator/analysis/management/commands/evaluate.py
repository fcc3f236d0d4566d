from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.contrib.auth.models import User
from django.core.management import CommandError

from gisdata import releases
from gisdata.errors import about
from locator.analysis import starting
from locator.analysis.management.running import RunCommand
from locator.analysis.models import METHODS
from locator.analysis.photo_sets import beside
from locator.cases import city_to_search
from locator.evaluation.paper import PAPER_SCENES
from locator.evaluation.truth import read_truth


class Command(RunCommand):
    help = "Measures how well photos with known positions, or simulated views, are located."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("truth", nargs="?", type=Path, metavar="TRUTH.csv", help="with file, lat and lon")
        add("--simulate", action="store_true", help="views drawn from the map, in place of photos")
        add("--city", help="may be left out if there is only one")
        add("--release", type=int, metavar="N", help="evaluate this release, not the active one")
        add("--method", choices=METHODS, help="sightline; pyramid under the paper's protocol")
        add("--known-heading", action="store_true", help="tell the ranking the heading")
        add("--known-camera", action="store_true", help="tell it the projection and hfov")
        add("--paper-protocol", action="store_true", help="each query is a scene; all analyses")
        for name, text in {
            "--per-area": f"simulated views in each neighbourhood ({starting.PER_AREA})",
            "--scenes": f"to simulate the paper's protocol on ({PAPER_SCENES})",
            "--sample": "of those scenes are queries (all)",
            "--sightline-sample": f"of its queries go to sightline ({starting.SIGHTLINE_SAMPLE})",
            "--seed": "of all that is random (0)",
        }.items():
            add(name, type=int, metavar="N", help=text)
        add("--title")
        add("--owner", metavar="USERNAME", help="who sees a run of photos (the admins)")

    def handle(self, truth: Path | None, simulate: bool, **options: Any) -> None:
        if simulate == (truth is not None):
            raise CommandError("Give either a truth table or --simulate.")
        owner = User.objects.filter(username=options["owner"]).first()
        if options["owner"] and owner is None:
            raise CommandError(f"Nobody has the username {options['owner']}.")
        given = {name: options[name] for name in starting.OPTIONS}
        try:
            city, number = city_to_search(options["city"]), options["release"]
            release = city.active_release if number is None else releases.numbered(city, number)
            if truth is None:
                run = starting.start_simulated(release, owner, **given)
            else:
                with about(str(truth)):
                    truths = read_truth(truth)
                photos = beside(truth)
                run = starting.start_real(release, owner, truths, photos, self.progress, **given)
        except ValueError as error:
            raise CommandError(error) from error
        self.finish(run)
