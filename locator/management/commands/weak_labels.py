from argparse import ArgumentParser
from collections import Counter
from pathlib import Path
from typing import Any

from gisdata import releases
from gisdata.errors import GisError, about
from gisdata.management.base import PlainCommand
from gisdata.models import City
from locator.building import open_index
from locator.evaluation.truth import read_truth
from locator.matching.render import CAMERA_HEIGHT_M
from locator.teaching.weak_labels import SHEET_NAME, write_weak_labels


class Command(PlainCommand):
    help = "Projects a city's map onto posed panoramas, as boxes and masks to train a detector on."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("poses", type=Path, metavar="POSES.csv", help="with file, lat, lon and heading")
        add("--city", required=True)
        add("--out", type=Path, required=True, metavar="FOLDER", help="a new folder")
        add("--release", type=int, metavar="N", help="in place of the active one")
        add("--camera-height", type=float, default=CAMERA_HEIGHT_M, metavar="M", help="(2)")

    def handle(self, poses: Path, out: Path, camera_height: float, **options: Any) -> None:
        if not 0.3 <= camera_height <= 6:
            raise GisError("--camera-height must be from 0.3 to 6 metres.")
        with about(str(poses)):
            rows = read_truth(poses)
        city = City.objects.named(options["city"])
        release = None if options["release"] is not None else city.active_release
        release = release or releases.numbered(city, options["release"])
        labels = write_weak_labels(
            open_index(release), rows, poses.parent, out, camera_height, self.progress
        )
        for name, reason in labels.skipped.items():
            self.note(f"{name} is left out. {reason}")
        boxes = Counter(box.class_name for row in labels.panoramas for box in row.boxes)
        counts = ", ".join(f"{count:,} {name}" for name, count in boxes.most_common())
        self.tell(
            {
                "release": release.number,
                "panoramas": len(labels.panoramas),
                "boxes": boxes,
                "skipped": labels.skipped,
            },
            f"Labelled {len(labels.panoramas):,} of {len(rows):,} panoramas: {counts}.\n"
            f"Look at {out / SHEET_NAME} before you train on them.",
        )
