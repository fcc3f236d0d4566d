"""What a page or the API answers when the server, and not the request, is at fault."""

import logging
import sys
from http import HTTPStatus
from typing import Any

from django.core.files.uploadhandler import MemoryFileUploadHandler
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin

from gisdata.outages import BUG, Trouble, check_room, trouble_of
from gisdata.stored_files import MissingFile

RETRY_AFTER_S = 5

logger = logging.getLogger(__name__)


class TroubleMiddleware(MiddlewareMixin):
    """Logs one line for each request in an outage, where Django would log a traceback."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, MissingFile):
            return _answer(request, HTTPStatus.NOT_FOUND, str(error))
        if trouble_of(error) is None:
            return None
        logger.warning("%s", error)
        return _answer_to(request, error)


def server_error(request: HttpRequest) -> HttpResponse:
    """Django's last resort, which also gets the errors of middleware."""
    return _answer_to(request, sys.exception())


class RoomCheckingUploadHandler(MemoryFileUploadHandler):
    """Refuses, unread, an upload that would fill the disk."""

    def handle_raw_input(self, stream: Any, meta: dict, size: int, *rest: Any) -> None:
        check_room(size)
        super().handle_raw_input(stream, meta, size, *rest)


def _answer_to(request: HttpRequest, error: BaseException | None) -> HttpResponse:
    match trouble_of(error):
        case None:
            return _answer(request, HTTPStatus.INTERNAL_SERVER_ERROR, BUG)
        case Trouble.DISK:
            return _answer(request, HTTPStatus.INSUFFICIENT_STORAGE, Trouble.DISK)
        case outage:
            return _answer(request, HTTPStatus.SERVICE_UNAVAILABLE, outage)


def _answer(request: HttpRequest, status: HTTPStatus, reason: str) -> HttpResponse:
    headers = {"Retry-After": RETRY_AFTER_S} if status == HTTPStatus.SERVICE_UNAVAILABLE else {}
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": reason}, status=status, headers=headers)
    # Without the request, since its user is in the database.
    page = render_to_string("failure.html", {"reason": reason})
    return HttpResponse(page, status=status, headers=headers)
