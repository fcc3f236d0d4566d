from argparse import ArgumentParser
from typing import Any

from gisdata import releases, reports
from gisdata.errors import GisError
from gisdata.management.base import PlainCommand
from gisdata.models import City, Release


class Command(PlainCommand):
    help = "Lists releases, shows one's report, switches to one, or deletes one."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--city")
        add = parser.add_mutually_exclusive_group().add_argument
        add("--report", type=int, metavar="N", help="show what release N changed")
        add("--activate", type=int, metavar="N", help="go live with release N, or back to it")
        add("--delete", type=int, metavar="N", help="delete release N; the last takes the city")
        parser.add_argument("--accept-loss", action="store_true", help="even if a class shrinks")

    def handle(self, city: str | None, **options: Any) -> None:
        action = next((a for a in ("report", "activate", "delete") if options[a] is not None), "")
        if not action:
            for release in (
                City.objects.named(city).releases.all() if city else Release.objects.all()
            ):
                self._list(release)
            return
        if not city:
            raise GisError("Say which city, with --city NAME.")
        release = releases.numbered(City.objects.named(city), options[action])
        if action == "report":
            self.tell(release.report, "\n".join([reports.table(release), *release.report["notes"]]))
        elif action == "activate":
            releases.activate(release, accept_loss=options["accept_loss"])
            self._list(release)
        else:
            releases.delete(release)
            self.tell({"deleted": release.number}, f"Deleted {release}.")

    def _list(self, release: Release) -> None:
        layers = [layer.name for layer in release.layers.all()]
        self.tell(
            {
                "city": release.city.name,
                "release": release.number,
                "active": release.is_active,
                "scenes": release.scene_count,
                "objects": release.counts,
                "layers": layers,
            },
            f"{release} ({release.status}, {release.created_at:%Y-%m-%d}): "
            f"{release.scene_count:,} scenes from {', '.join(layers)}",
        )
