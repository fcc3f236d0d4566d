"""The database and the uploaded photos as one zip. Descriptors and tiles are made again."""

import os
import shutil
import subprocess
import tempfile
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command
from django.db import connection

from geoloc_site import programs
from gisdata.models import City

DUMP = "database.sql"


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
            for file in filter(Path.is_file, settings.MEDIA_ROOT.rglob("*")):
                if file.is_relative_to(settings.GISDATA_INDEX_ROOT):
                    continue
                with suppress(FileNotFoundError):  # its case was deleted just now
                    archive.write(file, "media" / file.relative_to(settings.MEDIA_ROOT))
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
                archive.getinfo(DUMP)
                archive.extractall(folder)
        except (zipfile.BadZipFile, zlib.error, KeyError) as error:
            raise CommandError(f"{source} is damaged, or is not a backup of Geoloc.") from error
        Path(folder, "media").mkdir(exist_ok=True)
        shutil.copytree(Path(folder, "media"), settings.MEDIA_ROOT, dirs_exist_ok=True)
        _run(
            "psql",
            *("--no-psqlrc", "--single-transaction", "--set=ON_ERROR_STOP=1"),
            f"--command=DROP TABLE {', '.join(_tables())} CASCADE",
            f"--file={Path(folder, DUMP)}",
        )
    call_command("migrate", verbosity=0)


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
