"""Removes what a killed import or build left behind. Safe to run at any time."""

import shutil
from contextlib import suppress
from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from gisdata import broker, locks, releases, stored_files
from gisdata.errors import GisError
from gisdata.models import ImportJob, Release

PREVIEW_LIFE = timedelta(days=7)
IMPORTS = "imports"
State = ImportJob.State


def folder_of(job: ImportJob) -> str:
    """Where the storage has its files."""
    return f"{IMPORTS}/{job.pk}"


def end_job(job: ImportJob, state: str, error: str = "") -> None:
    """Drops its release unless that is complete, and its files unless it is back in preview."""
    release = Release.objects.filter(pk=job.release_id, scene_count=0).first()
    if release:
        releases.delete(release)
    this = ImportJob.objects.filter(pk=job.pk)
    this.update(state=state, error=error)
    if state != State.PREVIEW:
        this.update(previews=[])
        with suppress(OSError, *stored_files.BUCKET_ERRORS):  # clean_up tries again
            stored_files.delete_folder(folder_of(job))


def fail_job(job: ImportJob, error: str) -> None:
    """With a preview to go back to, the admin can mend a choice or try again without uploading."""
    end_job(job, State.PREVIEW if job.previews else State.FAILED, error)


def end_abandoned_jobs() -> None:
    """Not run again: a build that took all of a worker's memory would only do so once more."""
    running = ImportJob.objects.filter(state=State.RUNNING)
    for job_id in running.values_list("pk", flat=True):
        if locks.is_held(job_id) or broker.may_be_leased(job_id):
            continue
        # If someone else is at it or is changing its city, it can wait.
        with suppress(GisError), locks.held(job_id, "Another process has it."):
            if (job := running.filter(pk=job_id).first()) is None:
                continue
            if job.release and job.release.scene_count:
                end_job(job, State.DONE)
            else:
                fail_job(job, "The worker stopped midway. It may be short of memory. Try again.")


def clean_up() -> None:
    end_abandoned_jobs()
    jobs = ImportJob.objects.defer("previews")
    for job in jobs.filter(state=State.PREVIEW, created_at__lt=timezone.now() - PREVIEW_LIFE):
        end_job(job, State.CANCELLED)

    for folder in settings.GISDATA_UPLOAD_ROOT.iterdir():
        if not locks.is_held(folder.name):
            shutil.rmtree(folder, ignore_errors=True)
    with suppress(*stored_files.BUCKET_ERRORS):  # until next time
        _delete_stray_uploads()


def _delete_stray_uploads() -> None:
    # An upload holds its lock until it has its row, so ask in that order.
    idle = {name for name in stored_files.contents(IMPORTS)[0] if not locks.is_held(name)}
    used = ImportJob.objects.filter(state__in=ImportJob.OPEN).values_list("pk", flat=True)
    for name in idle - set(map(str, used)):
        stored_files.delete_folder(f"{IMPORTS}/{name}")
