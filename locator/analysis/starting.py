"""Opening a run: checking what it is told and storing its photos, all or nothing."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

from django.contrib.auth.models import User
from django.core.files import File
from django.core.files.storage import default_storage

from gisdata import stored_files
from gisdata.models import Release
from gisdata.progress import Progress, silent
from locator.analysis.models import METHODS, Query, Run
from locator.analysis.photo_sets import ZIP_ERRORS, Opener, PhotoSet
from locator.evaluation.forecast import load_calibration
from locator.evaluation.paper import PAPER_SCENES
from locator.evaluation.truth import MOST_QUERIES, Truth
from locator.loose_folders import filling
from locator.positions import is_within

PER_AREA = 10
SIGHTLINE_SAMPLE = 200
LIMITS = {
    "seed": (0, 2**31 - 1),
    "per_area": (1, 200),
    "scenes": (10, MOST_QUERIES),
    "sample": (1, MOST_QUERIES),
    "sightline_sample": (0, MOST_QUERIES),
}
OPTIONS = ("title", "method", "paper_protocol", "known_heading", "known_camera", *LIMITS)
_TRUTH_FIELDS = ("number", "name", "sha256", "lat", "lon", "heading_deg", "projection", "hfov_deg")
_MARGIN_DEG = 0.01
_MISSING = "The photo was not found, or may not be read."


def start_simulated(release: Release, owner: User | None, **options: Any) -> Run:
    run = _settle(release, owner, True, options)
    if (count := (run.per_area or 0) * release.neighbourhoods().count()) > MOST_QUERIES:
        raise ValueError(
            f"That makes {count:,} queries, and a run takes {MOST_QUERIES:,}. "
            "Ask for fewer in each neighbourhood."
        )
    run.save()
    return run


def start_real(
    release: Release,
    owner: User | None,
    truths: Sequence[Truth],
    photos: PhotoSet,
    progress: Progress = silent,
    **options: Any,
) -> Run:
    run = _settle(release, owner, False, options)
    queries = [Query(run=run, number=n, **asdict(truth)) for n, truth in enumerate(truths, 1)]
    _check_truths(run, queries)
    openers = photos([query.name for query in queries])
    if not openers:
        raise ValueError(
            f"None of the table's photos was found, such as {queries[0].name}. "
            "Its paths start from the table's own folder; an upload must include the photos."
        )
    with _storing(run, queries):
        hashes = {}
        for done, (name, opener) in enumerate(openers.items()):
            progress("Storing photos", done, len(openers))
            hashes[name] = _store_photo(name, opener, run.folder)
        for query in queries:
            query.sha256 = hashes.get(query.name, "")
    return run


def repeat(earlier: Run, release: Release, owner: User | None, **options: Any) -> Run:
    """The same queries again, with today's models and whichever options are given."""
    if release.city_id != earlier.release.city_id:
        raise ValueError(f"A run of {earlier.release.city} can be repeated only in that city.")
    kept = {name: getattr(earlier, name) for name in OPTIONS}
    if options.get("paper_protocol", earlier.paper_protocol) != earlier.paper_protocol:
        kept = {name: kept[name] for name in ("title", "seed", "known_camera")}
    elif options.get("method", earlier.method) != earlier.method:
        del kept["sightline_sample"]
    if earlier.is_simulated:
        return start_simulated(release, owner, **kept | options)
    run = _settle(release, owner, False, kept | options)
    queries = [Query(run=run, **truth) for truth in earlier.queries.values(*_TRUTH_FIELDS)]
    _check_truths(run, queries)
    with _storing(run, queries):
        for sha256 in {query.sha256 for query in queries} - {""}:
            stored_files.copy(f"{earlier.folder}/{sha256}", f"{run.folder}/{sha256}")
    return run


def _settle(release: Release, owner: User | None, is_simulated: bool, options: dict) -> Run:
    """A run with its defaults filled in. An option that it has no use for is refused."""
    if not release.scene_count:
        raise ValueError(f"{release} has no scenes yet. Build it first (build_descriptors).")
    given = {name: value for name, value in options.items() if value not in (None, "")}
    is_paper = bool(given.get("paper_protocol"))
    method = given.setdefault("method", "pyramid" if is_paper else "sightline")
    if method not in METHODS:
        raise ValueError(f"There is no method {method!r}. Use {' or '.join(METHODS)}.")
    defaults: dict[str, int | None] = {"seed": 0}
    if is_simulated:
        defaults |= {"scenes": PAPER_SCENES, "sample": None} if is_paper else {"per_area": PER_AREA}
    if is_paper and method == "pyramid":
        defaults["sightline_sample"] = SIGHTLINE_SAMPLE
    for name, (low, high) in LIMITS.items():
        words = name.replace("_", " ")
        if name in given and name not in defaults:
            raise ValueError(f'This kind of run has no use for "{words}". Leave it out.')
        if not low <= given.get(name, low) <= high:
            raise ValueError(f'"{words}" must be from {low} to {high:,}.')

    run = Run(release=release, owner=owner, is_simulated=is_simulated, **defaults | given)
    run.known_heading |= is_paper
    run.known_camera |= is_simulated
    run.calibration = load_calibration() if is_simulated else None
    kind = "The paper's protocol" if is_paper else "Forecast" if is_simulated else "Photos"
    run.title = (run.title or f"{kind}, {release.city}")[: Run._meta.get_field("title").max_length]
    return run


def _check_truths(run: Run, queries: Sequence[Query]) -> None:
    west, south, east, north = run.release.bounds
    box = (west - _MARGIN_DEG, south - _MARGIN_DEG, east + _MARGIN_DEG, north + _MARGIN_DEG)
    outside = [query for query in queries if not is_within(query.lat, query.lon, box)]
    if len(outside) == len(queries):
        raise ValueError(
            f"No position in the table lies in {run.release.city}: the first is latitude "
            f"{queries[0].lat:g}, longitude {queries[0].lon:g}. Check the city and the columns."
        )
    headless = [query for query in queries if query.heading_deg is None]
    if run.paper_protocol and headless:
        raise ValueError(f"The paper's protocol needs headings, and {headless[0].name} has none.")
    lensless = [query for query in queries if not (query.projection or query.hfov_deg)]
    for applies, these, fault in [
        (True, outside, "lie outside the map, and count as misses"),
        (run.known_heading, headless, "have no heading in the table, so none was given"),
        (run.known_camera, lensless, "have no camera in the table, so it was estimated"),
    ]:
        if applies and these:
            run.notes.append(f"{len(these):,} of {len(queries):,} photos {fault}.")


@contextmanager
def _storing(run: Run, queries: Sequence[Query]) -> Iterator[None]:
    """The block fills the run's folder. If anything fails, nothing of the run is left."""
    with filling(run.folder):
        yield
        for query in queries:
            if not query.sha256:
                query.is_done, query.error = True, _MISSING
        run.save()
        Query.objects.bulk_create(queries, batch_size=2000)


def _store_photo(name: str, opener: Opener, folder: str) -> str:
    """Under its hash, which it returns."""
    try:
        with opener() as source:
            sha256 = stored_files.sha256_of(File(source))
            if not default_storage.exists(key := f"{folder}/{sha256}"):
                default_storage.save(key, File(source))
    except ZIP_ERRORS as error:
        raise ValueError(f"{name} is damaged or locked in its zip. Pack it again.") from error
    return sha256
