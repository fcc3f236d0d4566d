"""For monitors: 200 if a search could be served now, or else 503 with the part that is down."""

from celery import current_app
from django.conf import settings
from django.db import DatabaseError, connection
from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache

from gisdata.broker import BROKER_ERRORS
from gisdata.outages import free_bytes
from gisdata.stored_files import BUCKET_ERRORS, contents

LEAST_FREE_BYTES = 500 * 10**6


@never_cache
def health(request: HttpRequest) -> JsonResponse:
    queues = _served_queues()
    parts = {
        "database": _database_answers(),
        "broker": queues is not None,
        "workers": set(settings.CELERY_TASK_QUEUES) <= (queues or set()),
        "storage": _storage_answers(),
        "disk": free_bytes() > LEAST_FREE_BYTES,
    }
    return JsonResponse(parts, status=200 if all(parts.values()) else 503)


def _database_answers() -> bool:
    try:
        with connection.cursor() as cursor:  # which replaces a kept connection that has died
            cursor.execute("SELECT 1")
    except DatabaseError:
        return False
    return True


def _storage_answers() -> bool:
    try:
        contents("health")  # which is empty, so quick to list
    except (OSError, *BUCKET_ERRORS):
        return False
    return True


def _served_queues() -> set[str] | None:
    try:
        with current_app.connection_for_write() as broker:
            broker.ensure_connection(max_retries=0)
            workers = current_app.control.inspect(connection=broker).active_queues() or {}
    except BROKER_ERRORS:
        return None
    return {queue["name"] for queues in workers.values() for queue in queues}
