"""Putting one question to all shares of a large index, in whichever processes have them.

The rows are the truth. Each process first answers for the shares on its own disk. It fetches
another only when that has waited about as long as fetching takes, so shares stay where they are.
"""

import io
import json
import logging
import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from datetime import timedelta
from uuid import UUID

import numpy as np
from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now

from gisdata import locks
from gisdata.models import ShareAnswer, SharedQuestion
from locator.indexes.claiming import call_helpers, claim
from locator.indexes.fetching import is_here, open_part
from locator.indexes.pieces import StorageTrouble
from locator.matching.index import Question
from locator.matching.index_files import Arrays, StaleIndex
from locator.matching.ranking import pyramid_part
from locator.matching.results import Hints
from locator.matching.sightline import shortlist_part
from locator.witness.ranking import sketch_part

QUEUE = "celery"
PATIENCE_S = 5.0
_POLL_S = 0.02
_QUESTIONS: dict[str, Question] = {
    ask.__name__: ask for ask in (shortlist_part, pyramid_part, sketch_part)
}

logger = logging.getLogger(__name__)


def ask_shares(
    key: UUID, shares: Sequence[int], question: Question, hints: Hints, arrays: Arrays
) -> list[Arrays]:
    """As CityIndex.ask. It needs no worker, and takes over from one that dies."""
    if not shares or (len(shares) == 1 and is_here(key, shares[0])):
        return [found for one in shares for found in _ask(key, one, question, hints, arrays)]
    SharedQuestion.forget_old()
    with transaction.atomic():
        asked = SharedQuestion.objects.create(
            index_key=key,
            name=question.__name__,
            hints=json.loads(json.dumps(asdict(hints), default=float)),
            arrays=_packed(arrays),
        )
        ShareAnswer.objects.bulk_create(ShareAnswer(question=asked, share=one) for one in shares)
    try:
        _see_through(asked)
        answers = [_unpacked(answer.arrays) for answer in asked.answers.order_by("share")]
    finally:
        asked.delete()  # it describes somebody's photo
    if len(answers) < len(shares):
        raise ValueError("The search took over an hour. Draw a smaller search area.")
    return [answer for answer in answers if answer]


def help_answer(question_id: str) -> None:
    waiting = _waiting().filter(question=question_id)
    try:
        while _answer_one(waiting) or _fetch_one(waiting):
            pass
    except (StaleIndex, StorageTrouble) as error:
        logger.warning("This worker leaves a share of a search to others. %s", error)


def _see_through(asked: SharedQuestion) -> None:
    own, others = _waiting().filter(question=asked), _waiting().exclude(question=asked)
    call_at_s, calls = 0.0, 0
    while count := own.count():
        if time.monotonic() >= call_at_s:
            call_at_s, calls = time.monotonic() + PATIENCE_S, calls + 1
            call_helpers("help_search", asked.pk, count, queue=QUEUE, expires=4 * PATIENCE_S)
        if _answer_one(own) or (calls > 1 and _fetch_one(own)):  # others are called to fetch too
            continue
        # Two searches may each be waiting for the shares that the other's machine has.
        try:
            if not _answer_one(others):
                time.sleep(_POLL_S)
        except (StaleIndex, StorageTrouble):
            others = others.none()  # its own asker will say so


def _waiting() -> QuerySet:
    rows = ShareAnswer.objects.filter(arrays=None).order_by("pk")
    return rows.values_list("pk", "question__index_key", "share")


def _answer_one(waiting: QuerySet) -> bool:
    for pk, key, share in waiting.all():
        if is_here(key, share):
            with claim(f"answer {pk}") as is_ours:
                unanswered = ShareAnswer.objects.filter(pk=pk, arrays=None)
                if is_ours and (row := unanswered.select_related("question").first()):
                    unanswered.update(arrays=_packed(_answer(row.question, share)))
                    return True
    return False


def _answer(asked: SharedQuestion, share: int) -> Arrays:
    within = asked.hints["within"]
    hints = Hints(**asked.hints | {"within": within and tuple(within)})
    answers = _ask(asked.index_key, share, _QUESTIONS[asked.name], hints, _unpacked(asked.arrays))
    return answers[0] if answers else {}


def _ask(key: UUID, share: int, question: Question, hints: Hints, arrays: Arrays) -> list[Arrays]:
    """The share is mapped only meanwhile, so a process never holds more than one."""
    index = open_part(key, share)
    if question is sketch_part:  # the others must not make a machine fetch the world
        index = replace(index, world=open_part(key, None).world)
    return index.ask(question, hints, arrays)


def _fetch_one(waiting: QuerySet) -> bool:
    overdue = waiting.filter(question__created_at__lte=Now() - timedelta(seconds=PATIENCE_S))
    for pk, key, share in overdue:
        if not is_here(key, share) and not locks.is_held(f"answer {pk}"):
            with claim(f"fetch {key} {share}") as is_ours:
                if is_ours:
                    open_part(key, share)
                    _answer_one(waiting.filter(pk=pk))  # before another takes it for unclaimed
                    return True
    return False


def _packed(arrays: Arrays) -> bytes:
    np.savez(file := io.BytesIO(), allow_pickle=False, **arrays)
    return file.getvalue()


def _unpacked(packed: bytes) -> Arrays:
    return dict(np.load(io.BytesIO(packed)))
