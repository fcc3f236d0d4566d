"""Messages to the workers, and what Redis knows of them.

A row in the database is the truth and a message only a reminder, so one may come twice or never.
"""

import json
import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from celery import current_app
from django.conf import settings
from kombu.exceptions import OperationalError
from redis import Redis, RedisError

BROKER_ERRORS = (OperationalError, RedisError)
LEASE_S = 15

logger = logging.getLogger(__name__)


def send(task: str, *arguments: object, **options: Any) -> bool:
    try:
        current_app.send_task(task, list(map(str, arguments)), retry=False, **options)
    except BROKER_ERRORS as error:
        logger.warning("The queue does not answer, which may delay this work. %s", error)
        return False
    return True


def waiting() -> set[str]:
    """The arguments of all messages in the queues."""
    with _redis() as redis:
        messages = [
            one for name in settings.CELERY_TASK_QUEUES for one in redis.lrange(name, 0, -1)
        ]
    shown = "".join(json.loads(message)["headers"]["argsrepr"] for message in messages)
    return set(re.findall(r"'(.*?)'", shown))


def renew_leases(job_ids: Iterable[object]) -> None:
    """Says that a living worker has these. Unlike a lock, that outlasts a database's restart."""
    with suppress(*BROKER_ERRORS), _redis() as redis:
        for job_id in job_ids:
            redis.set(f"lease {job_id}", "", ex=LEASE_S)


def may_be_leased(job_id: object) -> bool:
    """Also when Redis cannot know: it is away, or has only just come back."""
    with suppress(*BROKER_ERRORS), _redis() as redis:
        is_new = redis.info("server")["uptime_in_seconds"] < LEASE_S
        return is_new or bool(redis.exists(f"lease {job_id}"))
    return True


@contextmanager
def _redis() -> Iterator[Redis]:
    with current_app.connection_for_write() as broker:
        yield broker.ensure_connection(max_retries=0).default_channel.client
