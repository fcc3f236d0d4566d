from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from geoloc_site.backups import restore
from gisdata.management.base import PlainCommand
from gisdata.models import City
from locator.building import build_release


class Command(PlainCommand):
    help = "Fills a new installation from a backup, and builds each city's active release again."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, file: Path, **_: Any) -> None:
        restore(file)
        for city in City.objects.searchable():
            build_release(city.active_release, self.progress)
        names = [city.name for city in City.objects.all()]
        self.tell({"cities": names}, f"Restored {file}, with {', '.join(names) or 'no cities'}.")
