"""The server's own troubles, told apart from a job's or a request's."""

import errno
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum

import psycopg
from django import db
from django.conf import settings

from gisdata.stored_files import BUCKET_ERRORS

BUG = "Something went wrong on the server. Its log has the details for an admin."
# PostgreSQL may share the disk, and stops altogether when it cannot write its log.
RESERVED_BYTES = 100 * 10**6
_ASK_EVERY_S = 0.5


class Trouble(StrEnum):
    DISK = "The server's disk is full. Try again when an admin has freed some space."
    DATABASE = "The database does not answer. Try again in a moment."
    BUCKET = "The file storage failed. Try again in a moment."


class SessionLost(db.OperationalError):
    """The connection to the database broke, and this process's locks went with it."""


def trouble_of(error: BaseException | None) -> Trouble | None:
    if error is None:
        return None
    is_full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
    if is_full or isinstance(error, psycopg.errors.DiskFull):
        return Trouble.DISK
    if isinstance(error, BUCKET_ERRORS):
        return Trouble.BUCKET
    is_database = isinstance(error, db.OperationalError | psycopg.OperationalError)
    return trouble_of(error.__cause__) or (Trouble.DATABASE if is_database else None)


def free_bytes() -> int:
    folders = settings.FILE_UPLOAD_TEMP_DIR, settings.MEDIA_ROOT, settings.GISDATA_UPLOAD_ROOT
    return min(shutil.disk_usage(folder).free for folder in folders if folder.exists())


def check_room(more_bytes: int = 0) -> None:
    if free_bytes() < more_bytes + RESERVED_BYTES:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@contextmanager
def one_session() -> Iterator[None]:
    """Any error of the block becomes SessionLost if that is what lies behind it."""
    session = db.connection.connection
    try:
        yield
    except Exception as error:
        # After a failed transaction Django connects again without a word.
        if db.connection.connection is not session or not db.connection.is_usable():
            raise SessionLost from error
        raise


def wait_for_database() -> None:
    while not db.connection.is_usable():
        db.connection.close()
        try:
            db.connection.ensure_connection()
        except db.OperationalError:
            time.sleep(_ASK_EVERY_S)
