"""Workers helping with a build or a search. A message is a reminder: it may come twice or never."""

import time
from typing import Any

from celery import shared_task
from celery.signals import worker_ready
from django.db import connection

from gisdata import locks
from gisdata.index_keeping import build_lock, sweep
from gisdata.models import IndexBuild, ShareAnswer, SharedQuestion

SHIFT_S = 180.0  # then a task goes to the back of the queue, so that others get their turn
# Acknowledged late, so that a busy worker holds back no message that an idle one could take.
_helping_task = shared_task(acks_late=True)


@_helping_task
def help_build(key: str) -> None:
    build = IndexBuild.objects.filter(key=key, districts__is_built=False).first()
    if build is None or not locks.is_held(build_lock(build.release_id)):
        return
    from locator.building import help_with  # with torch, which the web server never needs

    help_with(build, until_s=time.monotonic() + SHIFT_S)


@_helping_task
def help_search(question_id: str) -> None:
    if ShareAnswer.objects.filter(question=question_id, arrays=None).exists():
        from locator.indexes.sharing import help_answer

        help_answer(question_id)


@worker_ready.connect
def _sweep(**_: Any) -> None:
    try:
        sweep()
        SharedQuestion.forget_old()
    finally:
        connection.close()
