from argparse import ArgumentParser
from collections import Counter
from dataclasses import astuple
from pathlib import Path
from typing import Any

from gisdata import releases
from gisdata.errors import GisError
from gisdata.importing import ImportPlan, import_scenes
from gisdata.management.base import PlainCommand
from gisdata.models import GivenScene
from locator.building import build_release
from locator.positions import point_at
from locator.teaching.coco import read_coco
from locator.teaching.folders import new_folder
from locator.teaching.panorams import TRUTH_NAME, PosedPanorama, write_queries
from locator.teaching.positions import read_positions

LAYER_NAME = "PanorAMS"


class Command(PlainCommand):
    help = "Makes PanorAMS' panoramas the scenes of a city, with their boxes, and a set of queries."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("boxes", type=Path, metavar="BOXES.json", help="the COCO export")
        add("positions", type=Path, metavar="POSITIONS.csv", help="with pano_id, lat and lon")
        add("--city", required=True, help="a name of its own, such as PanorAMS")
        add("--out", type=Path, required=True, metavar="FOLDER", help="a new one, for the queries")
        add("--images", type=Path, metavar="FOLDER", help="if not images/ beside the export")
        add("--north-centred", action="store_true", help="the table's headings are the vehicle's")

    def handle(self, boxes: Path, positions: Path, city: str, out: Path, **options: Any) -> None:
        earlier = ImportPlan(city).parent
        if earlier and not earlier.given_scenes().exists():
            raise GisError(f"{earlier.city} would lose its own scenes. Give --city a new name.")
        panoramas = read_coco(boxes, options["images"])
        by_id = {panorama.pano_id: panorama for panorama in panoramas}
        found = read_positions(positions, by_id, north_centred=options["north_centred"])
        posed = [PosedPanorama(by_id[pano_id], *position) for pano_id, position in found.items()]
        queries = [row for row in posed if row.panorama.path.is_file()]
        if not queries:
            raise GisError(f"There is no {posed[0].panorama.path}. Name their folder in --images.")
        with new_folder(out, "photos") as folder:
            write_queries(queries, folder, self.progress)
            release = import_scenes(city, LAYER_NAME, boxes.name, [*map(_scene, posed)])
            build_release(release, self.progress)
            releases.activate(release, accept_loss=True)

        counts = Counter(box.class_name for row in posed for box in row.panorama.boxes)
        if not any(row.heading_deg for row in posed):
            self.note("Every panorama is taken to face north.")
        if unplaced := len(panoramas) - len(posed):
            self.note(f"{unplaced:,} panoramas have no position, and are left out.")
        if unseen := len(posed) - len(queries):
            self.note(f"{unseen:,} scenes have no picture, and so no query.")
        self.tell(
            {"release": release.number, "scenes": release.scene_count, "boxes": counts}
            | {"queries": len(queries), "truth": str(out / TRUTH_NAME)},
            f"{release} is active: {release.scene_count:,} scenes with {counts.total():,} boxes. "
            f"{out / TRUTH_NAME} lists {len(queries):,} queries for evaluate --paper-protocol.",
        )


def _scene(row: PosedPanorama) -> GivenScene:
    boxes = [astuple(sighting) for sighting in row.sightings]
    return GivenScene(name=row.panorama.pano_id, point=point_at(*row.lonlat[::-1]), boxes=boxes)
