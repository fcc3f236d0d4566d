"""Times every page, API call and command from outside, on small and on large inputs.

    GEOLOC_HOME=/tmp/timings python -m benchmarks.timings ../shared/data [PART ...]

It starts ./run in that home, and prints a table for each part. Give it a home of its own: it
fills it with Helsinki, Amsterdam, evaluation runs and 10,000 cases, which later calls reuse.
"""

import argparse
import math
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from celery import current_app

from benchmarks.sites import WORDS, Visitor, open_browser, running_site, upload_and_wait
from geoloc_site.home import PROJECT_ROOT, Home
from geoloc_site.services import wait_until
from geoloc_site.serving import set_up_django

if TYPE_CHECKING:
    from benchmarks.timing_inputs import Inputs

Timings = Iterator[tuple[str, float]]  # what was done, and its seconds

RUN = PROJECT_ROOT / "run"
ROUNDS, UPLOADS = 3, 5
PAGES = [
    "/",
    "/cases/{case}/",
    "/analysis/",
    "/analysis/{run}/",
    "/analysis/{protocol}/queries/1/",
    "/maps/",
    "/maps/releases/{release}/",
    "/account/",
    "/account/people/",
    "/account/sign-in/",
    "/admin/gisdata/gisobject/",
]
READS = [
    "/health",
    *("/api/schema/", "/api/cities/", "/api/cities/outlines/", "/api/examples/", "/api/people/"),
    *("/api/cases/", "/api/cases/?page=last", "/api/cases/?q=77", "/api/cases/{case}/"),
    *("/api/searches/{search}/", "/api/candidates/{candidate}/"),
    *(f"/api/searches/{{search}}/export/{form}/" for form in ("geojson", "kml", "csv", "html")),
    *(f"/api/photos/{{photo}}/{form}/" for form in ("original", "preview", "thumbnail")),
    *("/api/runs/", "/api/runs/{protocol}/", "/api/runs/{run}/map/"),
    *("/api/runs/{protocol}/analyses/", "/api/runs/{run}/export/areas.geojson/"),
    *("/api/runs/{protocol}/export/queries.csv/", "/api/runs/{protocol}/export/ranks.svg/"),
    *("/api/runs/{run}/compare/{run}/", "/api/runs/{run}/compare/{run}/export/change.csv/"),
    *("/api/runs/{protocol}/queries/", "/api/runs/{protocol}/queries/1/"),
    *("/api/runs/{protocol}/queries/1/picture/", "/api/runs/{protocol}/queries/1/evidence/1/"),
]
CHANGES = [
    ("PATCH", "/api/cases/{case}/", {"shared_with": ["admin"]}),
    ("PUT", "/api/candidates/{candidate}/verdict/", {"decision": "confirmed"}),
    ("DELETE", "/api/candidates/{candidate}/verdict/", None),
    ("POST", "/api/sketches/", {"description": WORDS}),
    ("PATCH", "/api/runs/{protocol}/", {"is_shared": False}),
    ("POST", "/api/people/1/password-link/", None),
]
COMMANDS = [
    ["--help"],
    ["manage", "--help"],
    ["manage", "locate", "--help"],
    ["manage", "evaluate", "--help"],
    ["manage", "sign_in_link"],
    ["manage", "clean_up"],
    ["manage", "releases", "--city", "{city}"],
    ["manage", "import_gis", "{map}", "--city", "{city}", "--preview"],
    ["manage", "runs"],
    ["manage", "runs", "--show", "{run}"],
    ["manage", "describe", "{words}", "--city", "{city}"],
    ["manage", "locate", "{file}", "--city", "{city}"],
]


def seconds(work: Callable[[], object], rounds: int = 1) -> float:
    def once() -> float:
        started_s = time.perf_counter()
        work()
        return time.perf_counter() - started_s

    return statistics.median(once() for _ in range(rounds))


def pages(inputs: "Inputs") -> Timings:
    """Until Chromium has the last script, answer, picture or tile. Only static files are cached."""
    last_ms = "Math.max(...performance.getEntries().map((entry) => entry.responseEnd ?? 0))"
    with open_browser() as browser, inputs.visitor.page(browser) as page:
        for path in PAGES:
            page.goto(path.format(**inputs.names), wait_until="networkidle")
            yield f"`{path}`", page.evaluate(last_ms) / 1000


def api(inputs: "Inputs") -> Timings:
    for method, path, body in [*(("GET", path, None) for path in READS), *CHANGES]:
        ask = partial(inputs.visitor.ask, method, path.format(**inputs.names), json=body)
        yield f"{method} `{path}`", seconds(ask, ROUNDS)


def tiles(inputs: "Inputs") -> Timings:
    """The tile in the middle of the city, when nobody has asked for it before."""
    from gisdata.models import Release

    release = Release.objects.get(pk=inputs.names["release"])
    west, south, east, north = release.bounds
    lon, lat = (west + east) / 2, (south + north) / 2
    x, y = lon / 360 + 0.5, 0.5 - math.asinh(math.tan(math.radians(lat))) / (2 * math.pi)
    shutil.rmtree(release.tile_folder, ignore_errors=True)
    for zoom in range(23):
        path = release.tile_url.format(z=zoom, x=int(x * 2**zoom), y=int(y * 2**zoom))
        yield f"Zoom {zoom}", seconds(partial(inputs.visitor.ask, "GET", path))


def searches(inputs: "Inputs") -> Timings:
    visitor, names = inputs.visitor, inputs.names

    def post_and_wait(path: str, kind: str, files: dict | None = None, **body: object) -> None:
        job = visitor.ask("POST", path, files=files, **{"data" if files else "json": body}).json()
        visitor.finished(f"/api/{kind}/{job.get('searches', [job])[0]['id']}/")

    def to_map() -> float:
        page.goto("/", wait_until="networkidle")
        page.select_option("#city", names["city"])
        return seconds(partial(upload_and_wait, page, inputs.photo))

    with open_browser() as browser, visitor.page(browser) as page:
        yield "From upload to map, the first time", to_map()
        yield "From upload to map", statistics.median(to_map() for _ in range(UPLOADS))
        case = "/api" + page.evaluate("location.pathname")
    files = {"photos": (inputs.photo.name, inputs.photo.read_bytes())}
    upload = partial(post_and_wait, "/api/cases/", "searches", files, city=names["city"])
    yield "From upload to result, by the API", seconds(upload, UPLOADS)
    again = partial(post_and_wait, f"{case}searches/", "searches")
    yield "Rank again", seconds(again, ROUNDS)
    yield "Rank again, for 100 candidates", seconds(partial(again, top=100))
    claims = f"/api/searches/{visitor.ask('GET', case).json()['searches'][-1]['id']}/claims/"
    position = f"{names['lat']}, {names['lon']}"
    yield "Check a claim", seconds(partial(post_and_wait, claims, "claims", position=position))
    words = partial(post_and_wait, "/api/cases/", "searches", description=WORDS, city=names["city"])
    yield "A witness's words, the first time", seconds(words)
    yield "A witness's words", seconds(words, ROUNDS)
    yield "Delete the case", seconds(partial(visitor.ask, "DELETE", case))


def commands(inputs: "Inputs") -> Timings:
    for words in COMMANDS:
        command = [RUN, *(word.format(words=WORDS, **inputs.names) for word in words)]
        run = partial(subprocess.run, command, stdout=subprocess.DEVNULL, check=True)
        yield f"`./run {' '.join(words)}`", seconds(run)


def _is_idle(admin: Visitor) -> bool:
    if not admin.session.get(f"{admin.url}/health").ok:
        return False
    return not any(current_app.control.inspect().active().values())


PARTS = {part.__name__: part for part in (searches, pages, api, tiles, commands)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    options = parser.parse_args()
    if unknown := set(options.parts) - PARTS.keys():
        parser.error(f"There is no part called {min(unknown)}.")
    if not os.environ.get("GEOLOC_HOME"):
        sys.exit("Set GEOLOC_HOME to a folder that this benchmark may fill.")
    os.environ["DJANGO_SETTINGS_MODULE"] = "geoloc_site.settings"
    started_s = time.perf_counter()
    with running_site(RUN, "--no-demo") as admin:
        print(f"From ./run to the first page: {time.perf_counter() - started_s:.1f} s")
        set_up_django(Home.from_environment(), migrate=False)
        from benchmarks.timing_inputs import small_and_large

        wait_until(partial(_is_idle, admin), "The workers never came to rest.")
        print(
            f"Until the workers have loaded their models: {time.perf_counter() - started_s:.1f} s"
        )
        both = small_and_large(admin, options.data)
        for name in options.parts or PARTS:
            small, large = (dict(PARTS[name](inputs)) for inputs in both)
            print(f"\n| {name.title()}, in seconds | Small | Large |\n|---|---|---|")
            for work in small:
                print(f"| {work} | {small[work]:.2f} | {large[work]:.2f} |", flush=True)


if __name__ == "__main__":
    main()
