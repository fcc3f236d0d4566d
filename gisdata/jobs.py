"""An import from the browser: upload, preview, confirm, then import and build in a worker."""

import itertools
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import UploadedFile
from django.utils.module_loading import import_string

from gisdata import broker, locks, outages, overpass, stored_files
from gisdata.cleanup import end_job, fail_job, folder_of
from gisdata.errors import GisError
from gisdata.importing import ImportPlan, check_city_name, prepared_import
from gisdata.models import ImportJob, Release
from gisdata.previews import preview_layers
from gisdata.readers.records import Bounds

State = ImportJob.State
MOST_OUTAGES = 3  # in one job, which may itself be what stops the database
_REPORT_EVERY_S = 0.3


class Cancelled(Exception):
    pass


def start(
    city_name: str, files: Iterable[UploadedFile] = (), box: Bounds | None = None
) -> ImportJob:
    check_city_name(city_name)
    job = ImportJob(city_name=city_name.strip(), osm_bounds=box)
    with locks.held(job.pk):  # or else clean_up would take its files for leftovers
        try:
            for file in files:
                _keep(file, job)
        except BaseException:
            stored_files.delete_folder(folder_of(job))
            raise
        job.save()
    send(job)
    return job


def start_build(release: Release) -> ImportJob:
    """For a release that a command imported."""
    job = ImportJob.objects.create(city_name=release.city.name, builds=release, confirmed=True)
    send(job)
    return job


def _keep(file: File, job: ImportJob) -> None:
    name = Path(file.name).name
    if len(name.encode()) > 255 or default_storage.exists(f"{folder_of(job)}/{name}"):
        raise GisError(f"The name {name} is too long or used twice. Rename it, or zip it.")
    default_storage.save(f"{folder_of(job)}/{name}", file)


def resume(job: ImportJob, **answers: object) -> None:
    """Goes on from the preview. A second click finds the job already queued, and does nothing."""
    waiting = ImportJob.objects.filter(pk=job.pk, state=State.PREVIEW)
    fresh = {"stage": "", "percent": None, "error": "", "cancel_requested": False}
    if waiting.update(state=State.QUEUED, **fresh, **answers):
        send(job)


def send(job: ImportJob) -> None:
    broker.send("gisdata.tasks.run_job", job.pk)


def cancel(job: ImportJob) -> None:
    this = ImportJob.objects.filter(pk=job.pk)
    this.update(cancel_requested=True)
    if this.filter(state__in=[State.QUEUED, State.PREVIEW]).update(state=State.CANCELLED):
        end_job(job, State.CANCELLED)


def run(job_id: str) -> None:
    """Takes a queued job to its preview or its end. A message that comes twice does nothing."""
    this, expected = ImportJob.objects.filter(pk=job_id), [State.QUEUED]
    for outages_so_far in itertools.count():
        outages.wait_for_database()
        with suppress(outages.SessionLost), outages.one_session():
            ours = this.filter(state__in=expected)
            if not ours.exists():
                return
            with locks.held(job_id):
                broker.renew_leases([job_id])
                if ours.update(state=State.RUNNING):
                    expected = [State.RUNNING]  # after an outage it goes on here, and only here
                    _carry_out(this.get(), outages_so_far)
            return


def _carry_out(job: ImportJob, outages_so_far: int) -> None:
    try:
        with outages.one_session():
            if outages_so_far >= MOST_OUTAGES:
                raise GisError(f"The database stopped {outages_so_far} times during this import.")
            (_import_and_build if job.confirmed else _preview)(job, _Watch(job))
    except outages.SessionLost:
        raise
    except Cancelled:
        end_job(job, State.CANCELLED)
    except GisError as error:
        fail_job(job, str(error))
    except Exception as error:
        fail_job(job, f"The import stopped. {outages.trouble_of(error) or outages.BUG}")
        raise


@contextmanager
def _scratch() -> Iterator[Path]:
    with locks.new_folder(settings.GISDATA_UPLOAD_ROOT) as folder:
        yield folder
        shutil.rmtree(folder)


def _plan(job: ImportJob, scratch: Path) -> ImportPlan:
    wanted = [layer["name"] for layer in job.previews if layer["name"] not in job.skipped_layers]
    return ImportPlan(
        job.city_name,
        [stored_files.local_folder(folder_of(job), scratch)] if wanted or not job.confirmed else [],
        by_layer=job.layer_options,
        only=wanted if job.confirmed else (),
        drop=job.dropped_layers,
    )


def _preview(job: ImportJob, watch: "_Watch") -> None:
    with _scratch() as scratch:
        if job.osm_bounds and not job.previews:
            stored_files.delete_folder(folder_of(job))  # of a try that was cut short
            with overpass.download(job.osm_bounds, scratch, watch).open("rb") as file:
                _keep(File(file), job)
        previews = preview_layers(_plan(job, scratch), watch)
    watch("Reading", 1, 1)
    ImportJob.objects.filter(pk=job.pk).update(state=State.PREVIEW, previews=previews)


def _import_and_build(job: ImportJob, watch: "_Watch") -> None:
    with locks.changing(job.city_name):
        if not (job.builds or job.release):
            with _scratch() as scratch, prepared_import(_plan(job, scratch), watch) as release:
                job.release = release
                job.save(update_fields=["release"])
        import_string(settings.GISDATA_RELEASE_BUILDER)(job.builds or job.release, watch)
        end_job(job, State.DONE)


class _Watch:
    """Shows a job's progress to its page, and stops the job when the page asks."""

    def __init__(self, job: ImportJob) -> None:
        self.wanted = ImportJob.objects.filter(pk=job.pk, cancel_requested=False)
        self.stage, self.reported_at = "", 0.0

    def __call__(self, stage: str, done: int, total: int) -> None:
        if stage == self.stage and time.monotonic() < self.reported_at + _REPORT_EVERY_S:
            return
        self.stage, self.reported_at = stage, time.monotonic()
        outages.check_room()
        if not self.wanted.update(stage=stage, percent=100 * done // total if total > 1 else None):
            raise Cancelled
