"""Locks in PostgreSQL. A process that dies loses its locks, which is how its work is found out."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.db import connection

from gisdata.errors import GisError
from gisdata.models import name_key

_HELD = """
    SELECT EXISTS (
        SELECT FROM pg_locks JOIN pg_database ON pg_database.oid = database
        WHERE locktype = 'advisory' AND datname = current_database()
          AND (classid::bigint << 32 | objid::bigint) = hashtextextended(%s, 0)
    )
"""


class Busy(GisError):
    """Another process holds the lock."""


def _ask(sql: str, name: str) -> bool:
    with connection.cursor() as cursor:
        cursor.execute(sql, [name])
        return cursor.fetchone()[0]


def is_held(name: object) -> bool:
    return _ask(_HELD, str(name))


@contextmanager
def held(name: object, busy: str = "", *, shared: bool = False) -> Iterator[None]:
    """Waits for the lock, or refuses at once with the sentence `busy` if there is one."""
    mode = "_shared" if shared else ""
    function = f"pg_try_advisory_lock{mode}" if busy else f"pg_advisory_lock{mode}"
    if not _ask(f"SELECT {function}(hashtextextended(%s, 0))", str(name)) and busy:
        raise Busy(busy)
    try:
        yield
    finally:
        if connection.is_usable():
            _ask(f"SELECT pg_advisory_unlock{mode}(hashtextextended(%s, 0))", str(name))


@contextmanager
def changing(city_name: str) -> Iterator[None]:
    busy = f"Another import or build of {city_name} is running. Try again when it has ended."
    with held(f"city {name_key(city_name)}", busy):
        yield


@contextmanager
def new_folder(root: Path) -> Iterator[Path]:
    """A folder that an error removes, and that clean_up removes once nothing refers to it."""
    folder = root / str(uuid.uuid4())
    with held(folder.name):
        folder.mkdir()
        try:
            yield folder
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
