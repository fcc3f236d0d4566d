"""PanorAMS' export as scenes with their boxes, and as queries with a truth table."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from PIL import Image

from gisdata.progress import Progress, silent
from locator.teaching.coco import BoxedPanorama
from locator.vision.boxes import to_sighting
from locator.vision.camera import FULL_PANORAMA
from locator.vision.observation import Sighting
from locator.vision.padding import from_frame

TRUTH_NAME = "truth.csv"


@dataclass(frozen=True)
class PosedPanorama:
    panorama: BoxedPanorama
    lonlat: tuple[float, float]
    heading_deg: float

    @property
    def sightings(self) -> list[Sighting]:
        """With bearings from true north."""
        ahead = (to_sighting(box, FULL_PANORAMA) for box in self.panorama.boxes)
        return [replace(s, bearing_deg=(s.bearing_deg + self.heading_deg) % 360) for s in ahead]


def write_queries(
    posed: Sequence[PosedPanorama], folder: Path, progress: Progress = silent
) -> None:
    """Whole, unpadded panoramas in photos/, which any detector can read."""
    with (folder / TRUTH_NAME).open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["file", "lat", "lon", "heading", "projection", "hfov"])
        for done, row in enumerate(posed):
            progress("Writing the queries", done, len(posed))
            name = f"photos/{row.panorama.path.stem}.jpg"
            Image.fromarray(from_frame(row.panorama.read_frame())).save(folder / name, quality=95)
            table.writerow([name, *row.lonlat[::-1], row.heading_deg, "equirectangular", 360])
