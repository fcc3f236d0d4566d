"""The database and the uploaded files as one zip. Descriptors and tiles are made again."""

import os
import shutil
import subprocess
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management import CommandError, call_command
from django.db import connection

from geoloc_site import programs
from gisdata.index_keeping import INDEXES
from gisdata.models import City
from gisdata.stored_files import MissingFile, contents, keys_under, open_stored

DUMP = "database.sql"
MEDIA = "media/"


def back_up(target: Path) -> None:
    """Safe while the site runs: the dump is one snapshot, and photos never change."""
    if target.exists():
        raise CommandError(f"{target} exists. Choose a new name.")
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        dump, draft = Path(folder, DUMP), Path(folder, "draft.zip")
        tables = [f"--table={name}" for name in _tables()]
        _run("pg_dump", "--no-owner", "--no-privileges", f"--file={dump}", *tables)
        draft.touch(mode=0o600)
        with zipfile.ZipFile(draft, "w") as archive:
            archive.write(dump, DUMP, zipfile.ZIP_DEFLATED, compresslevel=1)
            for key in _users_keys():
                with (
                    suppress(MissingFile),  # its case was deleted just now
                    open_stored(key) as file,
                    archive.open(MEDIA + key, "w", force_zip64=True) as member,
                ):
                    shutil.copyfileobj(file, member)
        draft.rename(target)


def restore(source: Path) -> None:
    if City.objects.exists() or User.objects.exists():
        raise CommandError(
            "This installation already holds data, which a restore would lose. "
            "Restore into a new GEOLOC_HOME or an empty database."
        )
    with tempfile.TemporaryDirectory(dir=settings.FILE_UPLOAD_TEMP_DIR) as folder:
        try:
            with zipfile.ZipFile(source) as archive:
                archive.extract(DUMP, folder)
                if archive.testzip():
                    raise zipfile.BadZipFile
                _restore_files(archive)
        except (zipfile.BadZipFile, zlib.error, KeyError) as error:
            raise CommandError(f"{source} is damaged, or is not a backup of Geoloc.") from error
        _run(
            "psql",
            *("--no-psqlrc", "--single-transaction", "--set=ON_ERROR_STOP=1"),
            f"--command=DROP TABLE {', '.join(_tables())} CASCADE",
            f"--file={Path(folder, DUMP)}",
        )
    call_command("migrate", verbosity=0)


def _users_keys() -> Iterator[str]:
    for folder in set(contents("")[0]) - {INDEXES}:
        yield from keys_under(folder)


def _restore_files(archive: zipfile.ZipFile) -> None:
    for member in archive.infolist():
        if member.filename.startswith(MEDIA) and not member.is_dir():
            key = member.filename.removeprefix(MEDIA)
            default_storage.delete(key)  # or else a disk would give the new file another name
            with archive.open(member) as file:
                default_storage.save(key, File(file))


def _tables() -> list[str]:
    """Not PostGIS's own, which only a superuser could restore."""
    return ["django_migrations", *connection.introspection.django_table_names(only_existing=True)]


def _run(program: str, *options: str) -> None:
    (_, *address), secrets = connection.client.settings_to_cmd_args_env(
        connection.settings_dict, []
    )
    done = subprocess.run(
        [(programs.postgres_bin() or Path()) / program, *options, *address],
        env=os.environ | (secrets or {}),
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise CommandError(f"{program} failed, and nothing was changed. {done.stderr.strip()}")
