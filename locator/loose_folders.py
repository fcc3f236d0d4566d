"""Keeps stored files in step with the rows that own them, though no transaction covers both.

A folder is noted as loose before it is filled, and when its owner is deleted. So whatever fails
midway, the note stays until the files are gone.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from django.db import Error as DatabaseError
from django.db import models, transaction

from gisdata import locks
from gisdata.stored_files import BUCKET_ERRORS, delete_folder

logger = logging.getLogger(__name__)


class LooseFolder(models.Model):
    """Stored files that no row owns."""

    key = models.TextField(primary_key=True)

    def __str__(self) -> str:
        return self.key


@contextmanager
def filling(folder: str) -> Iterator[None]:
    """A transaction that stores files and saves their owner. If it fails, nothing is left."""
    with locks.held(folder):
        note = LooseFolder.objects.create(key=folder)
        try:
            with transaction.atomic():
                try:
                    yield
                    note.delete()
                except BaseException:
                    with suppress(OSError, *BUCKET_ERRORS):  # even if the database is away
                        delete_folder(folder)
                    raise
        except BaseException:
            remove_if_loose(folder)  # a commit whose reply was lost has kept the files
            raise


def discard(folder: str) -> None:
    """Within the transaction that deletes its owner."""
    LooseFolder.objects.get_or_create(key=folder)
    transaction.on_commit(partial(remove_if_loose, folder))


def remove_if_loose(folder: str) -> None:
    note = LooseFolder.objects.filter(key=folder)
    try:
        if note.exists():
            delete_folder(folder)
            note.delete()
    except (OSError, DatabaseError, *BUCKET_ERRORS) as error:
        logger.warning("A worker will delete %s later. %s", folder, error)
