"""Users' files in Django's storage, be that a folder or a bucket. A folder is a key's prefix."""

import hashlib
import shutil
from collections.abc import Iterator
from pathlib import Path

from botocore.exceptions import BotoCoreError, ClientError
from django.core.files import File
from django.core.files.storage import FileSystemStorage, default_storage

from gisdata.errors import GisError

BUCKET_ERRORS = (BotoCoreError, ClientError)


class MissingFile(GisError):
    def __init__(self) -> None:
        super().__init__("The stored file is missing on the server. Upload it again.")


def open_stored(key: str) -> File:
    try:
        return default_storage.open(key)
    except FileNotFoundError as error:
        raise MissingFile from error


def sha256_of(file: File) -> str:
    digest = hashlib.sha256()
    for chunk in file.chunks():
        digest.update(chunk)
    return digest.hexdigest()


def contents(folder: str) -> tuple[list[str], list[str]]:
    """The names of its folders and of its files."""
    try:
        return default_storage.listdir(folder)
    except FileNotFoundError:  # a bucket calls it empty
        return [], []


def keys_under(folder: str) -> Iterator[str]:
    folders, files = contents(folder)
    yield from (f"{folder}/{name}" for name in files)
    for name in folders:
        yield from keys_under(f"{folder}/{name}")


def delete_folder(folder: str) -> None:
    folders, files = contents(folder)
    for name in files:
        default_storage.delete(f"{folder}/{name}")
    for name in folders:
        delete_folder(f"{folder}/{name}")
    default_storage.delete(folder)


def copy(key: str, new_key: str) -> None:
    """The bytes never pass through this process, and on a disk they take no more room."""
    if not default_storage.exists(key):
        raise MissingFile
    if path := _on_disk(new_key):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.hardlink_to(default_storage.path(key))
    else:
        default_storage.bucket.copy({"Bucket": default_storage.bucket_name, "Key": key}, new_key)


def local_folder(folder: str, scratch: Path) -> Path:
    """For readers that need paths. A bucket's files are fetched into `scratch`."""
    _, names = contents(folder)
    if path := _on_disk(folder):
        path.mkdir(parents=True, exist_ok=True)
        return path
    path = scratch / Path(folder).name
    path.mkdir()
    for name in names:
        with open_stored(f"{folder}/{name}") as stored, (path / name).open("wb") as local:
            shutil.copyfileobj(stored, local)
    return path


def is_storage_local() -> bool:
    return isinstance(default_storage, FileSystemStorage)


def _on_disk(key: str) -> Path | None:
    return Path(default_storage.path(key)) if is_storage_local() else None
