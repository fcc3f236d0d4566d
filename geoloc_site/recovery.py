"""Every few seconds, each worker looks for jobs that no queue and no worker has, and sends them."""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from celery import bootsteps
from celery.worker import state
from celery.worker.consumer import Consumer
from django.db import OperationalError, connection
from django.db.models import QuerySet

from gisdata import broker, jobs, locks
from gisdata.cleanup import end_abandoned_jobs
from gisdata.models import ImportJob
from locator import tasks
from locator.analysis import tasks as run_tasks
from locator.analysis.models import Run
from locator.loose_folders import LooseFolder
from locator.models import Claim, Search

ROUND_S = broker.LEASE_S / 3
MOST_IN_A_ROUND = 500  # of each kind: meanwhile this worker takes no message

logger = logging.getLogger(__name__)


class Recovery(bootsteps.StartStopStep):
    """Starts anew whenever the worker has connected to Redis."""

    requires = ("celery.worker.consumer.tasks:Tasks",)
    timer: Any = None

    def start(self, consumer: Consumer) -> None:
        consumer.timer.call_after(0, _make_a_round)
        self.timer = consumer.timer.call_repeatedly(ROUND_S, _make_a_round)

    def stop(self, consumer: Consumer) -> None:
        if self.timer:
            self.timer.cancel()


def _make_a_round() -> None:
    broker.renew_leases(one for request in tuple(state.reserved_requests) for one in request.args)
    try:
        with suppress(locks.Busy), locks.held("recovery", "Another worker is at it."):
            send_lost_jobs()
            end_abandoned_jobs()
    except (OperationalError, *broker.BROKER_ERRORS) as error:
        logger.warning("Lost jobs have to wait. %s", error)
    finally:
        connection.close()  # or else the processes that this one forks would inherit it


def send_lost_jobs() -> None:
    """A job that was taken or sent just now may get a second message, which does nothing."""
    kinds: list[tuple[QuerySet, Callable[[Any], object]]] = [
        (Search.objects.unfinished(), tasks.enqueue),
        (Claim.objects.unfinished(), tasks.enqueue),
        (ImportJob.objects.filter(state=ImportJob.State.QUEUED), _send_import),
        (Run.objects.unfinished(), _send_run),
        (LooseFolder.objects.all(), lambda note: broker.send(tasks.remove_folder.name, note.pk)),
    ]
    unfinished = [list(rows.reverse().values_list("pk", flat=True)) for rows, _ in kinds]
    waiting = broker.waiting() if any(unfinished) else set()
    for (rows, send), keys in zip(kinds, unfinished, strict=True):
        unsent = [key for key in keys if str(key) not in waiting][:MOST_IN_A_ROUND]
        for key in unsent:
            if not locks.is_held(key) and (row := rows.filter(pk=key).first()):
                send(row)


def _send_import(job: ImportJob) -> None:
    if not broker.may_be_leased(job.pk):  # a busy worker holds its next message ready
        jobs.send(job)


def _send_run(run: Run) -> None:
    if not broker.may_be_leased(run.pk) and not locks.is_held(run_tasks.command_lock(run)):
        run_tasks.enqueue(run)
