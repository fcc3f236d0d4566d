"""Installs the committed Geoloc into new virtual environments, and uses it there as a newcomer.

    python -m benchmarks.installs ../shared/data [--only wheel|git] [--screenshots FOLDER]

Each environment is made outside the checkout, takes about 7 GB, and is deleted before the next.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pyproj import Geod

from benchmarks.sites import open_browser, running_site, upload_and_wait
from geoloc_site.home import PROJECT_ROOT

TOWN = "Lyon"
NEAR_M = 10
_OURS = ("GEOLOC_", "DJANGO_", "PYTHON", "NUMBA_", "DATABASE_URL", "CELERY_")


@contextmanager
def step(name: str) -> Iterator[None]:
    started_s, before = time.perf_counter(), sum(os.times()[:4])
    yield
    cpu_s = sum(os.times()[:4]) - before
    print(f"  {name}: {time.perf_counter() - started_s:.0f} s, {cpu_s:.0f} s of CPU", flush=True)


def install(source: str, folder: Path) -> Path:
    """Returns the `geoloc` command."""
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    pip, wanted = [str(folder / "venv/bin/pip"), "--quiet"], f"git+{PROJECT_ROOT.as_uri()}"
    if source == "wheel":
        subprocess.run(["git", "clone", "--quiet", PROJECT_ROOT, folder / "clone"], check=True)
        subprocess.run([*pip, "wheel", "--no-deps", "-w", folder, folder / "clone"], check=True)
        (wheel,) = folder.glob("*.whl")
        wanted = str(wheel)
        print(f"  {wheel.name}: {wheel.stat().st_size / 1e6:.1f} MB")
    no_compiler = os.environ | {"CC": "false", "CXX": "false"}  # as in the Dockerfile's image
    subprocess.run([*pip, "install", wanted], check=True, cwd=folder, env=no_compiler)
    subprocess.run([*pip, "check"], check=True)
    return folder / "venv/bin/geoloc"


def use(geoloc: Path, folder: Path, town: Path, screenshot: Path | None) -> None:
    clean = {name: value for name, value in os.environ.items() if not name.startswith(_OURS)}
    clean |= {"GEOLOC_HOME": str(folder / "home"), "HF_HOME": str(folder / "models")}

    def manage(*arguments: object, **environment: str) -> str:
        command = [str(geoloc), "manage", *map(str, arguments)]
        return subprocess.check_output(command, cwd=folder, env=clean | environment, text=True)

    with (town / "truth.csv").open() as table:
        truth = next(csv.DictReader(table))
    photo = town / truth["file"]

    def check_near(how: str, found: dict) -> None:
        ends = (float(place[axis]) for place in (truth, found) for axis in ("lon", "lat"))
        error_m = Geod(ellps="WGS84").inv(*ends)[2]
        print(f"  {how} placed {photo.name} {error_m:.1f} m from its recorded position")
        if error_m > NEAR_M:
            sys.exit(f"That is over {NEAR_M} m.")

    with step(f"Import and build {TOWN}"):
        manage("import_gis", town / "map", "--city", TOWN)
        manage("build_descriptors", "--city", TOWN)
    with step("Locate a photo"):
        check_near("`locate`", json.loads(manage("locate", photo, "--json"))["candidates"][0])
    manage("load_demo")
    with (
        step("Start the site and upload the photo"),
        running_site(geoloc, cwd=folder, env=clean) as admin,
        open_browser() as browser,
        admin.page(browser) as page,
    ):
        faults: list[object] = []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("response", lambda reply: reply.status < 400 or faults.append(reply))
        page.goto("/")
        page.wait_for_selector("#examples img")
        page.select_option("#city", TOWN)
        upload_and_wait(page, photo)
        page.wait_for_selector(".finding", state="attached")
        search = page.evaluate("new URLSearchParams(location.search).get('search')")
        check_near("The site", admin.finished(f"/api/searches/{search}/")["candidates"][0])
        if screenshot:
            page.wait_for_function(
                "!document.querySelector('.leaflet-tile:not(.leaflet-tile-loaded)')"
            )
            page.screenshot(path=screenshot)
        if faults:
            sys.exit(f"The pages had faults: {faults}")
    production = {"GEOLOC_URL": "https://geoloc.example.org"}
    print(" ", manage("check", "--deploy", "--fail-level=WARNING", **production).strip())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=["wheel", "git"])
    parser.add_argument("--screenshots", type=Path, metavar="FOLDER")
    options = parser.parse_args()
    town = options.data.resolve() / "towns" / TOWN.lower()
    for source in [options.only] if options.only else ["wheel", "git"]:
        print(f"From {source}", flush=True)
        with tempfile.TemporaryDirectory(prefix="geoloc-") as name:
            with step("Install"):
                geoloc = install(source, Path(name))
            files = (Path(name) / "venv").rglob("*")
            print(f"  The environment: {sum(file.lstat().st_size for file in files) / 1e9:.1f} GB")
            screenshot = options.screenshots and options.screenshots / f"{source}.png"
            use(geoloc, Path(name), town, screenshot)


if __name__ == "__main__":
    main()
