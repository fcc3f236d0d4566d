"""Spreading a run over the workers. A message is only a reminder: it may come twice or never."""

from contextlib import suppress

from celery import shared_task
from celery.signals import worker_ready
from celery.worker.consumer import Consumer
from django.conf import settings
from django.db import OperationalError as DatabaseGone
from django.db import connection
from kombu.exceptions import OperationalError as QueueGone

from gisdata import broker, locks
from gisdata.progress import Progress
from locator.analysis.models import Run, RunStage
from locator.indexes.tasks import SHIFT_S

QUEUE = "maps"


def enqueue(run: Run) -> None:
    """One task for each process of a worker. They share the queries between them."""
    for _ in range(settings.CELERY_WORKER_CONCURRENCY):
        work_a_shift.delay(str(run.pk))


@shared_task(
    acks_late=True,
    reject_on_worker_lost=True,
    autoretry_for=[DatabaseGone],
    retry_backoff=True,
    max_retries=None,
)
def work_a_shift(run_id: str) -> None:
    run = Run.objects.unfinished().filter(pk=run_id).first()
    if run is None:
        return
    from locator.analysis import working  # with torch, which the web server never needs

    if not locks.is_held(command_lock(run)):
        working.prepare(run)
    elif not working.has_its_models(run):  # a command may have been given another detector
        return
    _call_another(run)
    if working.work_on(run, seconds=SHIFT_S):
        work_a_shift.delay(run_id)


def _call_another(run: Run) -> None:
    """Keeps one message in the queue for any worker that is idle, however many there are."""
    is_begun = run.stage == RunStage.SEARCHING
    with suppress(*broker.BROKER_ERRORS):
        has_more = is_begun and run.queries.filter(is_done=False, attempts=0).exists()
        if has_more and str(run.pk) not in broker.waiting():
            work_a_shift.delay(str(run.pk))


def finish_here(run: Run, progress: Progress) -> None:
    """For a command. Workers help if there are any."""
    from locator.analysis import working

    with locks.held(command_lock(run), "Another command is already working on this run."):
        working.prepare(run, progress)
        with suppress(QueueGone):
            enqueue(run)
        working.work_on(run, progress)


def command_lock(run: Run) -> str:
    return f"command of {run.pk}"


@worker_ready.connect
def _resume_unfinished(sender: Consumer, **_: object) -> None:
    """A worker that was killed took its messages with it."""
    if QUEUE in sender.app.amqp.queues.consume_from:
        for run in Run.objects.unfinished().order_by("created_at").only("pk"):
            enqueue(run)
        connection.close()
