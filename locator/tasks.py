"""Running searches and claims so that each ends in exactly one result or a stated failure.

The row is the truth and a message only a reminder, so one may arrive twice or never.
"""

import logging
from collections.abc import Callable
from functools import partial
from typing import Any

from celery import Task, shared_task
from celery.exceptions import SoftTimeLimitExceeded
from celery.signals import worker_ready
from celery.worker.consumer import Consumer
from django.db import OperationalError as DatabaseGone
from django.db import connection, transaction
from django.utils.module_loading import import_string
from kombu.exceptions import OperationalError as QueueGone

from gisdata import locks
from locator.detections import awaits_detector, check_same_detector
from locator.models import Case, Claim, Job, Search, Stage

MOST_ATTEMPTS = 3
TIME_LIMIT_S = 20 * 60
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
    autoretry_for=[DatabaseGone],
    retry_backoff=True,
    max_retries=None,
)


def enqueue(job: Job) -> None:
    """A search whose photos are yet to be read goes by way of the detector's queue."""
    is_undetected = isinstance(job, Search) and awaits_detector(job)
    transaction.on_commit(partial(_send, detect if is_undetected else run_job, job))


def _send(task: Task, job: Job) -> None:
    try:
        task.delay(job._meta.model_name, str(job.pk))
    except QueueGone:
        job.advance(Stage.FAILED, error="The queue does not answer. Try again in a moment.")


@_lasting_task
def detect(kind: str, job_id: str) -> None:
    from locator.observing import detect_photos

    def work(search: Search) -> None:
        detect_photos(search)
        search.advance(Stage.DETECTING, attempts=0)  # the ranking has its own tries
        _send(run_job, search)

    _attempt(kind, job_id, work)


@_lasting_task
def run_job(kind: str, job_id: str) -> None:
    def work(job: Job) -> None:
        if isinstance(job, Claim):
            check_same_detector(job)
        import_string(_KINDS[kind][1])(job)

    _attempt(kind, job_id, work)


def _attempt(kind: str, job_id: str, work: Callable[[Any], None]) -> None:
    with locks.held(job_id):
        pending = _KINDS[kind][0].objects.unfinished().filter(pk=job_id)
        job = pending.first()
        if job is None:
            return
        try:
            if job.attempts >= MOST_ATTEMPTS:
                raise ValueError(
                    f"The worker stopped {job.attempts} times on this. It may be short of memory."
                )
            pending.update(attempts=job.attempts + 1)
            work(job)
        except ValueError as error:
            pending.update(stage=Stage.FAILED, error=str(error))
        except SoftTimeLimitExceeded:
            reason = f"It took over {TIME_LIMIT_S // 60} minutes. Draw a smaller search area."
            pending.update(stage=Stage.FAILED, error=reason)
        except Exception:
            reason = "Something went wrong on the server. Its log has the details for an admin."
            if pending.update(stage=Stage.FAILED, error=reason):  # or else it was just deleted
                logger.exception("The %s %s failed", kind, job_id)


@shared_task
def warm_up(case_id: str) -> None:
    """Compiles the ranking on an example now, so that nobody's first search waits for that."""
    from locator.searching import Query

    for case in Case.objects.filter(pk=case_id):
        query = Query.of(Search(case=case, release=case.city.active_release))
        query.describe(query.rank(query.search.hints, top=1).candidates[0])


@worker_ready.connect
def _resume_unfinished(sender: Consumer, **_: object) -> None:
    """A worker that was killed took its messages with it."""
    if not {"celery", "detection"}.intersection(sender.app.amqp.queues.consume_from):
        return
    for model, _work in _KINDS.values():
        for job in model.objects.unfinished().order_by("created_at").only("pk"):
            enqueue(job)
    connection.close()
