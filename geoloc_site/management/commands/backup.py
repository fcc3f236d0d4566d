from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from geoloc_site.backups import back_up
from gisdata.management.base import PlainCommand


class Command(PlainCommand):
    help = "Writes the maps, people, cases and photos to one zip. The site can keep running."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, file: Path, **_: Any) -> None:
        back_up(file)
        size = file.stat().st_size
        self.tell({"file": str(file), "bytes": size}, f"Wrote {file} ({size / 1e6:,.1f} MB).")
