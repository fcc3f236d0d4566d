import time
from argparse import ArgumentParser
from typing import Any

from gisdata import releases
from gisdata.management.base import PlainCommand
from gisdata.models import City
from locator.building import build_release


class Command(PlainCommand):
    help = "Places and describes the scenes of a city's newest release, then activates it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("--city", required=True)
        add("--release", type=int, metavar="N", help="in place of the newest")
        add("--accept-loss", action="store_true", help="even if it lost much of a class")
        add("--no-activate", action="store_true", help="leave the active release as it is")
        add("--afresh", action="store_true", help="build every tile, reusing none")

    def handle(self, city: str, accept_loss: bool, no_activate: bool, **options: Any) -> None:
        started = time.perf_counter()
        release = releases.numbered(City.objects.named(city), options["release"])
        if not (accept_loss or no_activate):
            releases.check_losses(release)  # now, and not after minutes of building
        built = build_release(release, self.progress, afresh=options["afresh"])
        if not no_activate:
            releases.activate(release, accept_loss=accept_loss)
        seconds = round(time.perf_counter() - started, 2)
        tiles, reused = (built.tiles, built.tiles_reused) if built else (0, 0)
        work = f"{tiles - reused:,} of {tiles:,} tiles built" if built else "already built"
        self.tell(
            {
                "release": release.number,
                "scenes": release.scene_count,
                "seconds": seconds,
                "bytes": release.index_bytes,
                "tiles_built": tiles - reused,
                "tiles_reused": reused,
            },
            f"{release} is {release.status}: {release.scene_count:,} scenes, "
            f"{release.index_bytes / 1e6:,.0f} MB ({work}, {seconds:.0f} s).",
        )
