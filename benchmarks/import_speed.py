"""Times import_gis beside ogr2ogr, on the same shapefile and into the same PostGIS.

    python -m benchmarks.import_speed building.shp.zip [--rounds 3] [--copies 10]

Both are timed as whole processes, in turn, and both end with WGS84 rows under a spatial index.
With --copies, it then imports that many shifted copies of the layer, as one file.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyogrio.raw
import shapely

from geoloc_site.home import PROJECT_ROOT, Home
from geoloc_site.services import local_services

MANAGE = [sys.executable, str(PROJECT_ROOT / "manage.py")]


def measure(command: list[str]) -> dict[str, float]:
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command[0]} failed.")
    return {
        "seconds": time.perf_counter() - started,
        "client_cpu_seconds": usage.ru_utime + usage.ru_stime,
        "peak_mb": usage.ru_maxrss / 1024,
    }


@contextmanager
def scratch_home() -> Iterator[Home]:
    """An empty installation, which this process and its children use."""
    for name in ("DATABASE_URL", "CELERY_BROKER_URL", "GEOLOC_S3_BUCKET"):
        os.environ.pop(name, None)
    with tempfile.TemporaryDirectory() as folder, local_services(home := Home(Path(folder))):
        os.environ["GEOLOC_HOME"] = folder
        subprocess.run([*MANAGE, "migrate", "--verbosity=0", "--skip-checks"], check=True)
        yield home


def ogr2ogr(home: Home, source: Path, table: str) -> list[str]:
    """The command, with the options that load fastest."""
    csv = ("-oo", "X_POSSIBLE_NAMES=lon", "-oo", "Y_POSSIBLE_NAMES=lat", "-s_srs", "EPSG:4326")
    return [
        *("ogr2ogr", "-f", "PostgreSQL"),
        f"PG:host={home.sockets / 'postgres'} user=geoloc dbname=geoloc",
        *(str(source), "-t_srs", "EPSG:4326", "-nlt", "PROMOTE_TO_MULTI", "-nln", table),
        *("--config", "PG_USE_COPY", "YES", "-gt", "unlimited"),
        *(csv if source.suffix == ".csv" else ()),
    ]


def report(name: str, runs: list[dict[str, float]]) -> None:
    medians = {key: round(statistics.median(run[key] for run in runs), 1) for key in runs[0]}
    each = [round(run["seconds"], 1) for run in runs]
    print(json.dumps({"run": name, **medians, "each": each}), flush=True)


def write_copies(source: Path, copies: int, target: Path) -> None:
    meta, _, wkb, _ = pyogrio.raw.read(source)
    shapes = shapely.from_wkb(wkb)
    size = np.diff(shapely.total_bounds(shapes).reshape(2, 2), axis=0)[0]
    for copy in range(copies):
        shifted = shapely.transform(shapes, lambda xy, at=copy: xy + size * divmod(at, 3))
        shape = meta["geometry_type"]
        options = {"crs": meta["crs"], "geometry_type": shape, "append": copy > 0}
        pyogrio.raw.write(target, shapely.to_wkb(shifted), [], [], **options)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("zip", type=Path, help="a zipped shapefile of buildings, in metres")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--copies", type=int, default=0)
    options = parser.parse_args()
    with scratch_home() as home:
        with zipfile.ZipFile(options.zip) as archive:
            archive.extractall(home.folder("layer"))
        (shp,) = home.folder("layer").glob("*.shp")

        def import_gis(path: Path, city: str) -> dict[str, float]:
            return measure([*MANAGE, "import_gis", str(path), "--class=building", "--city", city])

        ours, theirs = [], []
        for number in range(options.rounds):
            ours.append(import_gis(shp, f"City {number}"))
            theirs.append(measure(ogr2ogr(home, shp, f"ogr_{number}")))
        report("import_gis", ours)
        report("ogr2ogr", theirs)
        if options.copies:
            large = home.folder("copies") / shp.name
            write_copies(shp, options.copies, large)
            report(f"import_gis, {options.copies} copies", [import_gis(large, "Large")])


if __name__ == "__main__":
    main()
