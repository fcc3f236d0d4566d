"""Finds PostgreSQL, Redis, GDAL and Chromium, and installs the ones that are missing."""

import ctypes.util
import importlib.util
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from geoloc_site.home import StartupError

CONDA_PREFIX = Path(sys.prefix, "services")


def postgres_bin() -> Path | None:
    """The folder of the newest PostgreSQL server that has PostGIS."""
    debian = sorted(Path("/usr/lib/postgresql").glob("[1-9][0-9]/bin"), reverse=True)
    on_path = [Path(found).resolve().parent] if (found := shutil.which("initdb")) else []
    for folder in (CONDA_PREFIX / "bin", *debian, *on_path):
        if (folder / "initdb").exists():
            share = subprocess.check_output([folder / "pg_config", "--sharedir"], text=True)
            if Path(share.strip(), "extension", "postgis.control").exists():
                return folder
    return None


def redis_server() -> str | None:
    return shutil.which("redis-server", path=CONDA_PREFIX / "bin") or shutil.which("redis-server")


def conda_library(name: str) -> str | None:
    """A library's path if conda installed it. Django finds the system's by itself."""
    paths = (CONDA_PREFIX / "lib" / f"lib{name}.{ending}" for ending in ("so", "dylib"))
    return next((str(path) for path in paths if path.exists()), None)


def chromium() -> str | None:
    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


@dataclass(frozen=True)
class Program:
    name: str
    find: Callable[[], object]
    apt: str
    conda: str
    brew: str


POSTGIS = Program("PostGIS", postgres_bin, "postgresql postgresql-postgis", "postgis", "postgis")
REDIS = Program("Redis", redis_server, "redis-server", "redis-server", "redis")
GDAL = Program(
    "GDAL",
    lambda: conda_library("gdal") or ctypes.util.find_library("gdal"),
    "gdal-bin",
    "libgdal-core<3.11",  # the newest that Django 5.2 supports
    "gdal",
)
CHROMIUM = Program("Chromium", chromium, "chromium", "", "chromium")


def install_missing(programs: Iterable[Program]) -> None:
    if missing := [program for program in programs if not program.find()]:
        _install(missing)
    # Conda's GDAL needs conda's OpenSSL, and by now this process has loaded the system's.
    libraries, searched = str(CONDA_PREFIX / "lib"), os.environ.get("LD_LIBRARY_PATH", "")
    if sys.platform == "linux" and conda_library("gdal") and libraries not in searched:
        os.environ["LD_LIBRARY_PATH"] = f"{libraries}:{searched}".rstrip(":")
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])


def install_mmcv() -> None:
    """requirements.txt cannot say --no-deps, without which it overwrites our OpenCV with another.

    A compiled mmcv is left as it is. If this fails, only the mmdet detector is lost, and says so.
    """
    if not importlib.util.find_spec("mmcv"):
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        subprocess.run([*pip, "--no-deps", "mmcv-lite==2.1.0"], stdout=sys.stderr)


def _install(missing: list[Program]) -> None:
    names = ", ".join(program.name for program in missing)
    for command in _install_commands(missing):
        print(f"Installing {names}: {' '.join(command)}", file=sys.stderr)
        environment = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
        subprocess.run(command, stdout=sys.stderr, env=environment)
    if missing := [program for program in missing if not program.find()]:
        if sys.platform == "darwin":
            line = "brew install " + " ".join(program.brew for program in missing)
        else:
            line = "sudo apt-get install " + " ".join(program.apt for program in missing)
        names = ", ".join(program.name for program in missing)
        raise StartupError(f"Geoloc needs {names}. Run this line, then start again:\n  {line}")


def _install_commands(missing: list[Program]) -> list[list[str]]:
    conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    is_root = os.geteuid() == 0
    if shutil.which("apt-get") and (is_root or (not conda and shutil.which("sudo"))):
        apt = ["apt-get", "-qq"] if is_root else ["sudo", "apt-get", "-qq"]
        packages = [name for program in missing for name in program.apt.split()]
        return [[*apt, "update"], [*apt, "install", "-y", "--no-install-recommends", *packages]]
    packages = [program.conda for program in missing if program.conda]
    if conda and packages:
        verb = "install" if (CONDA_PREFIX / "conda-meta").exists() else "create"
        channel = ["--override-channels", "-c", "conda-forge"]
        return [[conda, verb, "-y", "-q", "-p", str(CONDA_PREFIX), *channel, *packages]]
    return []
