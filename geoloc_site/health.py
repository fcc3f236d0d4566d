"""For monitors: 200 if a search could be served now, or else 503 with the part that is down."""

import shutil

from celery import current_app
from django.conf import settings
from django.db import DatabaseError, connection
from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache
from kombu.exceptions import OperationalError
from redis import RedisError

LEAST_FREE_BYTES = 500 * 10**6


@never_cache
def health(request: HttpRequest) -> JsonResponse:
    queues = _served_queues()
    parts = {
        "database": _database_answers(),
        "broker": queues is not None,
        "workers": set(settings.CELERY_TASK_QUEUES) <= (queues or set()),
        "disk": shutil.disk_usage(settings.GEOLOC_HOME).free > LEAST_FREE_BYTES,
    }
    return JsonResponse(parts, status=200 if all(parts.values()) else 503)


def _database_answers() -> bool:
    try:
        connection.ensure_connection()
    except DatabaseError:
        return False
    return connection.is_usable()


def _served_queues() -> set[str] | None:
    try:
        with current_app.connection_for_write() as broker:
            broker.ensure_connection(max_retries=0)
            workers = current_app.control.inspect(connection=broker).active_queues() or {}
    except (OperationalError, RedisError):
        return None
    return {queue["name"] for queues in workers.values() for queue in queues}
