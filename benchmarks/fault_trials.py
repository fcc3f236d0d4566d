"""Each trial breaks a running site in one way, checks its promises, and says what it saw."""

import hashlib
import os
import shutil
import signal
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg
from celery import current_app
from django.conf import settings
from django.core.files.storage import default_storage
from django.db import OperationalError, connection

from benchmarks.fault_site import Site, check, street_photo, trees
from gisdata import broker, jobs, locks
from gisdata.models import City, ImportJob, Release
from gisdata.outages import RESERVED_BYTES
from gisdata.stored_files import contents
from locator.loose_folders import LooseFolder
from locator.models import Case, Photo, Search
from locator.tasks import MOST_ATTEMPTS

CLIENTS = 8


def storm(site: Site, uploads: int) -> str:
    """Each client uploads, follows its search to the end as the page does, and uploads again."""
    spare = ImportJob.objects.filter(state="done", release__activated_at=None).first()
    spare = spare or site.imported(site.previewed(trees(6)))
    accepted: dict[str, bytes] = {}
    is_over, before = threading.Event(), site.statuses.copy()

    def client(seeds: range) -> None:
        for photo in map(street_photo, seeds):
            reply = site.wait_for(lambda p=photo: site.upload(p), "An upload is accepted", 0.5)
            case = reply.json()
            accepted[case["id"]] = photo
            site.ask(case["url"])
            path = f"/api/searches/{case['searches'][0]['id']}/"
            site.wait_for(
                lambda p=path: (
                    is_over.is_set() or site.ask(p).json().get("stage") in ("done", "failed")
                ),
                "Every accepted upload ends",
                pause_s=1,
            )
            if is_over.is_set():
                return

    def after(share: float) -> None:
        while len(accepted) < share * uploads and not all(one.done() for one in clients):
            for ended in (one for one in clients if one.done()):
                ended.result()
            time.sleep(0.05)

    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(client, range(at, uploads, CLIENTS)) for at in range(CLIENTS)]
        try:
            after(0.2)
            site.kill("detection@")
            after(0.35)
            site.wait_for(broker.waiting, "There are messages to lose", 0.01)
            with site.without_redis():
                check(
                    not site.ask("/health").json()["broker"], "/health notices that Redis is away"
                )
                extra = site.upload(photo := street_photo(uploads))
                check(extra.ok, "An upload is accepted while Redis is away")
                accepted[extra.json()["id"]] = photo
            after(0.5)
            site.kill("searches@")
            after(0.65)
            with site.without_postgres():
                _check_the_answers_without_a_database(site)
            after(0.8)
            site.activate(spare)
            for one in clients:
                one.result()
        finally:
            is_over.set()

    site.kill("gunicorn")
    site.wait_for(lambda: site.child("gunicorn"), "./run brings the web server back")
    site.wait_for(lambda: site.ask("/health").ok, "./run brings back all that was killed")
    searches = [site.ended(Search.objects.get(case=case_id).pk) for case_id in accepted]
    for search in searches:
        check(search.stage == "done", f"No sound photo fails, but: {search.error}")
        photo = site.ask(f"/api/photos/{search.case.photos.get().pk}/original/").content
        check(photo == accepted[str(search.case_id)], "Each case has the photo that was sent")
    check(City.objects.get().active_release == spare.release, "The new release is live")
    check_nothing_is_amiss(site)
    statuses = dict(sorted((site.statuses - before).items()))
    on_new = sum(search.release == spare.release for search in searches)
    return (
        f"{len(searches)} accepted, each with one result, {on_new} on the new release; {statuses}"
    )


def _check_the_answers_without_a_database(site: Site) -> None:
    for reply in (site.ask("/"), site.ask("/api/cases/"), site.upload(street_photo(0))):
        is_told = reply.status_code == 503 and "database does not answer" in reply.text
        check(is_told, "Pages and the API say that the database is away")
    check(not site.ask("/health").json()["database"], "/health notices that the database is away")


def check_nothing_is_amiss(site: Site) -> None:
    site.wait_for(lambda: not Search.objects.unfinished().exists(), "No search is stuck")
    for search in Search.objects.all():
        ranks = [found.rank for found in search.candidates.all()]
        has_one_result = ranks and ranks == list(range(1, len(ranks) + 1))
        has_one_end = has_one_result if search.stage == "done" else search.error and not ranks
        check(has_one_end, "Each search has exactly one result or a stated failure")
    for photo in Photo.objects.all():
        with photo.open("original") as file:
            check(hashlib.sha256(file.read()).hexdigest() == photo.sha256, "No photo is damaged")
    site.wait_for(lambda: not LooseFolder.objects.exists(), "Half-stored uploads are deleted")
    owned = set(map(str, Case.objects.values_list("pk", flat=True)))
    check(set(contents("cases")[0]) == owned, "The storage has the cases' files and no others")


def poison(site: Site) -> str:
    """The worker is killed whenever it is on one photo, twice along with a sound one."""
    bad, sound = (site.solved(seed).case for seed in (1001, 1002))
    hfov = {"corrections": [{"camera": {"hfov_deg": 71}}]}  # so the photo is read again

    def search_again(case: Case) -> Search:
        reply = site.ask(f"/api/cases/{case.pk}/searches/", "POST", json=hfov)
        return Search.objects.get(pk=reply.json()["id"])

    def wait_for_try(search: Search, number: int) -> None:
        trying = Search.objects.filter(pk=search.pk, attempts__gte=number)
        site.wait_for(trying.exists, "A job whose worker died is tried again", 0.02)

    with _unreadable(bad):
        with _unreadable(sound):
            crashing, beside = search_again(bad), search_again(sound)
            for number in range(1, MOST_ATTEMPTS):
                wait_for_try(crashing, number)
                wait_for_try(beside, number)
                site.kill("searches@")
        wait_for_try(crashing, MOST_ATTEMPTS)
        behind = search_again(sound)
        time.sleep(0.5)  # for whatever would start beside it
        site.kill("searches@")
        error = site.ended(crashing.pk).error
    check("worker stopped" in error, "The photo that crashes workers fails, and says so")
    for search in (beside, behind):
        check(site.ended(search.pk).stage == "done", "The jobs beside it and behind it succeed")
    return f"it failed with {error!r}; the jobs beside it and behind it have results"


@contextmanager
def _unreadable(case: Case) -> Iterator[None]:
    """Whoever opens its preview hangs on a pipe, so no kill can come too late."""
    path = Path(default_storage.path(case.photos.get().key("preview")))
    kept = path.rename(path.with_suffix(".kept"))
    os.mkfifo(path)
    try:
        yield
    finally:
        kept.replace(path)


def long_build(site: Site, seconds: float) -> str:
    """A build stands still, as in a long computation, loses its locks and is sent again."""
    job, releases = site.previewed(trees(5)), Release.objects.count()
    address = {key: connection.get_connection_params()[key] for key in ("host", "user", "dbname")}
    with psycopg.connect(**address) as obstacle:
        obstacle.execute("LOCK gisdata_scenetile IN SHARE MODE")
        jobs.resume(job, confirmed=True)
        held_up = "SELECT FROM pg_locks WHERE NOT granted AND locktype = 'relation'"
        site.wait_for(lambda: obstacle.execute(held_up).rowcount, "The build gets under way")
        builder = site.wait_for(lambda: _process_of(job), "A worker owns up to the build")
        os.kill(builder, signal.SIGSTOP)
    try:
        site.solved(1003)
        is_unacknowledged = any(b"gisdata.tasks" in one for one in site.redis.hvals("unacked"))
        check(not is_unacknowledged, "Redis keeps no message that its timeout could repeat")
        with site.without_postgres():
            jobs.send(job)
        jobs.send(job)
        deadline_s = time.monotonic() + seconds
        site.solved(1004)
        while True:
            reply = site.ask(f"{job.get_absolute_url()}progress/")
            check(reply.json()["busy"], "A build outlives a restart of the database")
            is_taken = locks.is_held(job.pk)
            check(not is_taken, "No second process takes up a build whose first one lives")
            if time.monotonic() > deadline_s:
                break
            time.sleep(0.3)
    finally:
        os.kill(builder, signal.SIGCONT)
    check(site.at_rest(job).state == "done", f"The build goes on to its end, but: {job.error}")
    check(Release.objects.count() == releases + 1, "It makes one release")
    return f"one release after {seconds:g} s without its locks; two searches ended meanwhile"


def _process_of(job: ImportJob) -> int | None:
    active = current_app.control.inspect().active() or {}
    tasks = (task for own in active.values() for task in own)
    return next((task["worker_pid"] for task in tasks if str(job.pk) in task["args"]), None)


def full_disk(site: Site, stops_database: bool) -> str:
    """The file system of GEOLOC_HOME, with the database on it, is filled to its last byte."""
    site.solved(1005)
    job, cases = site.previewed(trees(4)), Case.objects.count()
    with tempfile.TemporaryFile(buffering=0, dir=settings.GEOLOC_HOME) as filler:
        free_bytes = shutil.disk_usage(settings.GEOLOC_HOME).free
        os.posix_fallocate(filler.fileno(), 0, free_bytes - RESERVED_BYTES // 2)
        error = site.imported(job).error
        check("disk is full" in error, f"An import is told that the disk is full, but: {error}")
        filler.seek(0, os.SEEK_END)
        with suppress(OSError):
            while filler.write(bytes(2**20)):
                pass
        for reply in (site.upload(street_photo(1006)), site.upload_map(trees(3))):
            is_told = reply.status_code == 507 and "disk is full" in reply.text
            check(is_told, "An upload is told that the disk is full")
        check(not site.ask("/health").json()["disk"], "/health notices that the disk is full")
        if stops_database:
            site.wait_for(_log_runs_out, "PostgreSQL runs out of room for its log")
            site.wait_for(lambda: not site.ask("/api/cases/"), "The API says so")
    site.wait_for_database()
    check(job.state == "preview" and Case.objects.count() == cases, "Nothing is lost or half done")
    jobs.resume(job, confirmed=False)
    is_read = site.at_rest(job).state == "preview" and not job.error
    check(is_read, "The import's files can be read again")
    site.solved(1006)
    check_nothing_is_amiss(site)
    return "507 for a photo and a map; the import kept its files; all works once there is room"


def _log_runs_out() -> bool:
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_logical_emit_message(true, 'filler', repeat('x', 4000000))")
    except OperationalError:
        return True
    return False


def damaged_descriptors(site: Site) -> str:
    """Some bytes change in a file that a living worker has mapped."""
    release = site.solved(1007).release
    damaged = release.index_folder / "descriptors.npy"
    sound = damaged.read_bytes()
    with damaged.open("r+b") as file:
        file.seek(-100, os.SEEK_END)
        file.write(bytes(255 - byte for byte in sound[-100:]))
    site.solved(1008)
    release.refresh_from_db()
    rebuilt = (release.index_folder / damaged.name).read_bytes()
    check(rebuilt == sound, "The damaged descriptors are built again")
    return "the next search rebuilt them and has a result"
