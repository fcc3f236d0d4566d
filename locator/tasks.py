"""Running searches and claims so that each ends in exactly one result or a stated failure.

The row is the truth and a message only a reminder, so one may arrive twice or never.
"""

import logging
import socket
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from functools import partial
from typing import Any

from celery import shared_task
from celery.exceptions import SoftTimeLimitExceeded
from django.db import transaction
from django.db.models import F
from django.utils import timezone
from django.utils.module_loading import import_string

from gisdata import broker, locks
from gisdata.outages import BUG, SessionLost, Trouble, one_session, trouble_of, wait_for_database
from locator.detections import awaits_detector, check_same_detector
from locator.loose_folders import remove_if_loose
from locator.models import Case, Claim, Job, JobQuerySet, Search, Stage

MOST_ATTEMPTS = 3
KEPT_STOPPING = f"The worker stopped {MOST_ATTEMPTS} times on this. It may be short of memory."
TIME_LIMIT_S = 20 * 60
# An older job's tries count even in an outage, which it may be causing itself.
FORGIVEN_FOR = timedelta(hours=1)
# By name, so that the web server, which only sends jobs, never loads torch.
_KINDS: dict[str, tuple[type[Job], str]] = {
    "search": (Search, "locator.searching.run_search"),
    "claim": (Claim, "locator.claims.weigh_claim"),
}

logger = logging.getLogger(__name__)
_lasting_task = shared_task(
    acks_late=True,
    reject_on_worker_lost=True,
    soft_time_limit=TIME_LIMIT_S,
    time_limit=TIME_LIMIT_S + 60,  # for native code, which never hears the soft limit
)


def enqueue(job: Job) -> None:
    """A search whose photos are yet to be read goes by way of the detector's queue."""
    task = detect if isinstance(job, Search) and awaits_detector(job) else run_job
    transaction.on_commit(partial(broker.send, task.name, job._meta.model_name, job.pk))


@_lasting_task
def detect(kind: str, job_id: str) -> None:
    def work(search: Search) -> None:
        from locator.observing import detect_photos

        if search.stage != Stage.RANKING:
            detect_photos(search)
            search.advance(Stage.DETECTING, attempts=0)  # the ranking has its own tries

    if _attempt(kind, job_id, work):
        broker.send(run_job.name, kind, job_id)


@_lasting_task
def run_job(kind: str, job_id: str) -> None:
    def work(job: Job) -> None:
        if isinstance(job, Claim):
            check_same_detector(job)
        import_string(_KINDS[kind][1])(job)

    _attempt(kind, job_id, work)


def _attempt(kind: str, job_id: str, work: Callable[[Any], None]) -> bool:
    """Whether the work was done. A job that an outage left unfinished is sent again later."""
    pending = _KINDS[kind][0].objects.unfinished().filter(pk=job_id)
    wait_for_database()
    with suppress(locks.Busy, SessionLost), one_session(), locks.held(job_id, "It is running."):
        if (job := pending.first()) is None:
            return False
        # A crash can take other jobs along, so the last try runs alone and shows whose it was.
        is_last = job.attempts == MOST_ATTEMPTS - 1
        with locks.held(f"machine {socket.gethostname()}", shared=not is_last):
            return _count_and_work(job, pending, work)
    return False


def _count_and_work(job: Job, pending: JobQuerySet, work: Callable[[Any], None]) -> bool:
    if job.attempts >= MOST_ATTEMPTS:
        pending.update(stage=Stage.FAILED, error=KEPT_STOPPING)
        return False
    pending.update(attempts=F("attempts") + 1)
    try:
        with one_session():
            work(job)
    except Exception as error:
        is_outage = isinstance(error, SessionLost) or trouble_of(error) == Trouble.BUCKET
        wait_for_database()
        if is_outage and job.created_at > timezone.now() - FORGIVEN_FOR:
            pending.filter(attempts__gt=0).update(attempts=F("attempts") - 1)
        elif not isinstance(error, SessionLost):  # without its lock, the job may be another's
            was_there = pending.update(stage=Stage.FAILED, error=_reason(error))
            if was_there and not isinstance(error, ValueError):
                logger.exception("The %s %s failed", job._meta.model_name, job.pk)
        return False
    return True


def _reason(error: Exception) -> str:
    if isinstance(error, ValueError):
        return str(error)
    if isinstance(error, SoftTimeLimitExceeded):
        return f"It took over {TIME_LIMIT_S // 60} minutes. Draw a smaller search area."
    return trouble_of(error) or BUG


@shared_task
def remove_folder(folder: str) -> None:
    with suppress(locks.Busy), locks.held(folder, "It is being filled."):
        remove_if_loose(folder)


@shared_task
def warm_up(case_id: str) -> None:
    """Compiles the ranking on an example now, so that nobody's first search waits for that."""
    from locator.searching import Query

    for case in Case.objects.filter(pk=case_id):
        query = Query.of(Search(case=case, release=case.city.active_release))
        query.describe(query.rank(query.search.hints, top=1).candidates[0])
