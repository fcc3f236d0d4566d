"""Running searches and claims so that each ends in exactly one result or a stated failure.

The row is the truth and a message only a reminder, so one may arrive twice or never.
"""

import logging

from celery import shared_task
from celery.exceptions import SoftTimeLimitExceeded
from celery.signals import worker_ready
from celery.worker.consumer import Consumer
from django.db import OperationalError as DatabaseGone
from django.db import connection, transaction
from django.utils.module_loading import import_string
from kombu.exceptions import OperationalError as QueueGone

from gisdata import locks
from locator.models import Case, Claim, Job, Search, Stage

MOST_ATTEMPTS = 3
TIME_LIMIT_S = 20 * 60
# By name, so that the web server, which only sends jobs, never loads torch.
_KINDS: dict[str, tuple[type[Job], str]] = {
    "search": (Search, "locator.searching.run_search"),
    "claim": (Claim, "locator.claims.weigh_claim"),
}

logger = logging.getLogger(__name__)


def enqueue(job: Job) -> None:
    def send() -> None:
        try:
            run_job.delay(job._meta.model_name, str(job.pk))
        except QueueGone:
            job.advance(Stage.FAILED, error="The queue does not answer. Try again in a moment.")

    transaction.on_commit(send)


@shared_task(
    acks_late=True,
    reject_on_worker_lost=True,
    soft_time_limit=TIME_LIMIT_S,
    autoretry_for=[DatabaseGone],
    retry_backoff=True,
    max_retries=None,
)
def run_job(kind: str, job_id: str) -> None:
    model, work = _KINDS[kind]
    with locks.held(job_id):
        pending = model.objects.unfinished().filter(pk=job_id)
        job = pending.first()
        if job is None:
            return
        try:
            if job.attempts >= MOST_ATTEMPTS:
                raise ValueError(
                    f"The worker stopped {job.attempts} times on this. It may be short of memory."
                )
            pending.update(attempts=job.attempts + 1)
            import_string(work)(job)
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
    if sender.app.conf.task_default_queue not in sender.app.amqp.queues.consume_from:
        return
    for model, _work in _KINDS.values():
        for job in model.objects.unfinished().order_by("created_at").only("pk"):
            enqueue(job)
    connection.close()
