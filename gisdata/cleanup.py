"""Removes what a killed import or build left behind. Safe to run at any time."""

import shutil
from contextlib import suppress
from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from gisdata import locks, releases, stored_files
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


def clean_up() -> None:
    jobs = ImportJob.objects.defer("previews")
    for job in jobs.filter(state=State.RUNNING):
        # A worker takes the lock before the state and gives it up after, so ask in that order.
        if not locks.is_held(job.pk) and jobs.filter(pk=job.pk, state=State.RUNNING).exists():
            job.refresh_from_db(fields=["release"])
            try:
                end_job(job, State.FAILED, "The worker stopped midway. Upload the files again.")
            except GisError:  # someone else is changing its city, so it can wait
                continue
    for job in jobs.filter(state=State.PREVIEW, created_at__lt=timezone.now() - PREVIEW_LIFE):
        end_job(job, State.CANCELLED)

    stored, _ = stored_files.contents(IMPORTS)
    idle = [name for name in stored if not locks.is_held(name)]
    scratch = [one for one in settings.GISDATA_UPLOAD_ROOT.iterdir() if not locks.is_held(one.name)]
    used = set(map(str, jobs.filter(state__in=ImportJob.OPEN).values_list("pk", flat=True)))
    for name in set(idle) - used:
        stored_files.delete_folder(f"{IMPORTS}/{name}")
    for folder in scratch:
        shutil.rmtree(folder, ignore_errors=True)
