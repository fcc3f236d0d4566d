"""Imports, builds, searches and evaluates shifted copies of a town on two separate workers.

    python -m benchmarks.scale DATA/towns/amsterdam WORK --weed PATH --copies 10

It prints one line of JSON for each step. WORK must be new, or hold the same run's earlier steps.
"""

import argparse
import csv
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyogrio.raw
import shapely
from django.core.files import File

from benchmarks.machines import disk_mb, family, measured, memory_mb, s3_server
from benchmarks.sites import WORDS
from geoloc_site.home import PROJECT_ROOT, Home
from geoloc_site.services import local_services
from geoloc_site.serving import set_up_django, worker
from gisdata.classes import NEIGHBOURHOOD
from gisdata.geometry import CityFrame
from gisdata.readers import read_city_map
from locator.matching.results import HIT_RADIUS_M
from locator.matching.world import TILE_M

CITY = "Copies"
MACHINES = ("worker-a", "worker-b")
COPIES_IN_A_ROW = 4
CANDIDATES = 20
_PAST_A_TILE_M = 37.3  # so that no two copies have a tile, or even a pixel, in common


def write_copies(town: Path, copies: int, folder: Path) -> None:
    """One file for each class, as a region would publish them."""
    city_map = read_city_map([town / "map"])
    shapes = [own.geometries for name, own in city_map.objects.items() if name != NEIGHBOURHOOD]
    size_m = np.ptp(shapely.total_bounds(np.concatenate(shapes)).reshape(2, 2), axis=0)
    step_m = (size_m // TILE_M + 2) * TILE_M + _PAST_A_TILE_M
    shifts_m = [step_m * divmod(copy, COPIES_IN_A_ROW)[::-1] for copy in range(copies)]
    folder.mkdir()
    for name, own in city_map.objects.items():
        for shift_m in shifts_m:
            moved = shapely.transform(
                own.geometries, lambda xy_m, by_m=shift_m: city_map.frame.to_lonlat(xy_m + by_m)
            )
            pyogrio.raw.write(
                path := folder / f"{name}.gpkg",
                shapely.to_wkb(moved),
                [own.heights_m, own.widths_m],
                ["height", "width"],
                crs="EPSG:4326",
                geometry_type="Unknown",
                append=path.exists(),
                layer_options={"SPATIAL_INDEX": "NO"},
            )
    origin = [city_map.frame.origin_lon, city_map.frame.origin_lat]
    layout = {"origin": origin, "shifts_m": np.array(shifts_m).tolist()}
    folder.with_suffix(".json").write_text(json.dumps(layout))


@dataclass(frozen=True)
class Site:
    town: Path
    work: Path
    servers: dict[str, int]  # the process ids of the database and the storage
    processes: int  # of each worker that searches

    @contextmanager
    def workers(self, queues: str, processes: int) -> Iterator[dict[str, int]]:
        with ExitStack() as stack:
            yield {
                name: stack.enter_context(
                    worker(
                        *(f"--queues={queues}", f"--hostname={name}@%h"),
                        GEOLOC_HOME=str(self.work / name),
                        GEOLOC_WORKERS=str(processes),
                    )
                ).pid
                for name in MACHINES
            }

    def command(self, step: str, helpers: dict[str, int], *arguments: str) -> None:
        groups = self.servers | helpers
        manage = [sys.executable, PROJECT_ROOT / "manage.py", *arguments, "--city", CITY, "--json"]
        with measured(groups) as figures:
            process = subprocess.Popen(manage, stdout=subprocess.PIPE)
            groups["command"] = process.pid
            told = process.stdout.read()
        if process.wait():
            sys.exit(f"The {step} failed.")
        self.report(step, figures | {"told": json.loads(told)})

    def report(self, step: str, figures: dict) -> None:
        from django.db import connection

        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_database_size(current_database())")
            disk = {"database": round(cursor.fetchone()[0] / 1e6)}
        for name in ("bucket", *MACHINES):
            disk[name] = disk_mb(self.work / name) if (self.work / name).exists() else 0
        print(json.dumps({"step": step, **figures, "disk_mb": disk}), flush=True)

    def search(self) -> None:
        """Each panorama as an upload, with no heading. The first is timed alone: it fetches."""
        rows = csv.DictReader((self.town / "truth.csv").read_text().splitlines())
        rows = [row for row in rows if row["projection"] == "equirectangular"]
        with self.workers("celery,detection", self.processes) as workers:
            for step, asked in {"first search": rows[:1], "searches": rows}.items():
                with measured(self.servers | workers) as figures:
                    found = [self._locate(row) for row in asked]
                figures["searches"] = len(found)
                figures["median_rank_s"] = statistics.median(one["rank_s"] for one in found)
                for name in ("a copy is first", "a copy is listed", "the place is listed"):
                    figures[name] = [one["file"] for one in found if one[name]]
                figures["memory_mb"] = {
                    name: list(map(memory_mb, family(pid)[1:])) for name, pid in workers.items()
                }
                self.report(step, figures)
            for step in ("first witness", "witness"):
                with measured(self.servers | workers) as figures:
                    self._describe()
                self.report(step, figures)

    def evaluate(self) -> None:
        """The town's truth table, as if it had been uploaded."""
        from gisdata.models import City
        from locator.analysis import photo_sets, starting, tasks
        from locator.evaluation.truth import read_truth

        truth, release = self.town / "truth.csv", City.objects.named(CITY).active_release
        with self.workers("maps,celery", 1) as workers, measured(self.servers | workers) as figures:
            run = starting.start_real(release, None, read_truth(truth), photo_sets.beside(truth))
            tasks.enqueue(run)
            _wait_for(run)
        self.report("evaluation", figures | {"queries": run.count_queries(), "run": run.overall})

    def _describe(self) -> None:
        from locator.witness.parsing import parse_description

        _searched([], sketch=parse_description(WORDS).sketch.to_json())

    def _locate(self, row: dict[str, str]) -> dict:
        with (self.town / row["file"]).open("rb") as photo:
            search = _searched([File(photo, "photo.jpg")])
        layout = json.loads((self.work / "map.json").read_text())
        frame = CityFrame(*layout["origin"])
        truths_m = frame.to_xy_m([row["lon"], row["lat"]]) + layout["shifts_m"]
        found_m = frame.to_xy_m([one.point.coords for one in search.candidates.order_by("rank")])
        hits = np.linalg.norm(found_m[:, None] - truths_m, axis=2) <= HIT_RADIUS_M
        return {
            "file": Path(row["file"]).stem,
            "rank_s": search.seconds["rank"],
            "a copy is first": hits[0].any(),
            "a copy is listed": hits.any(),
            "the place is listed": hits[:, 0].any(),
        }


def _searched(photos: list[File], **fields: object) -> Any:
    from django.contrib.auth.models import User

    from gisdata.models import City
    from locator.cases import new_case
    from locator.tasks import enqueue

    city, (owner, _) = City.objects.named(CITY), User.objects.get_or_create(username="scale")
    with new_case(photos, city=city, owner=owner) as case:
        search = case.searches.create(release=city.active_release, top=CANDIDATES, **fields)
        enqueue(search)
    _wait_for(search)
    return search


def _wait_for(job: Any) -> None:
    while type(job).objects.unfinished().filter(pk=job.pk).exists():
        time.sleep(0.2)
    job.refresh_from_db()
    if job.error:
        sys.exit(job.error)


def main() -> None:
    steps = ["import", "build", "search", "evaluate"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("town", type=Path, help="folder with map/, photos/ and truth.csv")
    parser.add_argument("work", type=Path)
    parser.add_argument("--weed", type=Path, required=True, help="SeaweedFS's program")
    parser.add_argument("--copies", type=int, default=1)
    parser.add_argument("--processes", type=int, default=1, help="of each worker that searches")
    parser.add_argument("--steps", nargs="+", choices=steps, default=steps)
    options = parser.parse_args()
    home = Home((work := options.work.resolve()) / "server")
    for name in ("DATABASE_URL", "CELERY_BROKER_URL"):
        os.environ.pop(name, None)
    with local_services(home), s3_server(options.weed, work / "bucket") as storage:
        os.environ.update(
            GEOLOC_HOME=str(home.root),
            DATABASE_URL=home.database_url,
            CELERY_BROKER_URL=home.broker_url,
            DJANGO_SETTINGS_MODULE="geoloc_site.settings",
        )
        set_up_django(home)
        database = int((home.root / "postgres/data/postmaster.pid").read_text().split()[0])
        servers = {"database": database, "storage": storage}
        site = Site(options.town, work, servers, options.processes)
        if "import" in options.steps:
            write_copies(options.town, options.copies, work / "map")
            site.command("import", {}, "import_gis", str(work / "map"))
        if "build" in options.steps:
            with site.workers("maps", 1) as workers:
                site.command("build", workers, "build_descriptors", "--afresh")
        if "search" in options.steps:
            site.search()
        if "evaluate" in options.steps:
            site.evaluate()


if __name__ == "__main__":
    main()
