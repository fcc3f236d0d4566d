"""The program behind ./run, and behind the geoloc command of an installed wheel."""

import argparse
import gc
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from geoloc_site import programs
from geoloc_site.command_list import command_list
from geoloc_site.home import COMMAND, IS_CHECKOUT, PROJECT_ROOT, Home, StartupError
from geoloc_site.services import local_services

USAGE = f"""
  {COMMAND} [--port N] [--no-demo]   start Geoloc; Ctrl-C stops it
  {COMMAND} manage COMMAND ...       run a command; `{COMMAND} manage help` lists them
  {COMMAND} test [PYTEST ARGUMENTS]  run the tests on a database and a Redis of their own

All state lives in GEOLOC_HOME, now {Home.from_environment().root}.""".replace("%", "%%")


def manage(arguments: list[str]) -> int:
    if arguments in ([], ["help"], ["-h"], ["--help"]):
        print(command_list())
        return 0
    from django.core.management import execute_from_command_line

    from geoloc_site.serving import set_up_django

    home = Home.from_environment()
    if url := home.last_url():  # so that the links that commands print lead to the site
        os.environ.setdefault("GEOLOC_URL", url)
    command = arguments[0]
    with ExitStack() as services:
        if command == "help" or {"-h", "--help"}.intersection(arguments):
            programs.install_missing([programs.GDAL])
        else:
            services.enter_context(local_services(home))
            set_up_django(home, migrate=command not in ("migrate", "makemigrations"))
        execute_from_command_line([f"{COMMAND} manage", *arguments])
    return 0


def test(arguments: list[str]) -> int:
    if not IS_CHECKOUT:
        raise StartupError("The tests come with the source. Run ./run test in a clone.")
    for name in ("DATABASE_URL", "CELERY_BROKER_URL"):
        os.environ.pop(name, None)
    programs.install_missing([programs.POSTGIS, programs.REDIS, programs.GDAL, programs.CHROMIUM])
    with tempfile.TemporaryDirectory(prefix="geoloc-test-") as folder:
        os.environ["GEOLOC_HOME"] = folder
        with local_services(Home(Path(folder).resolve())):
            return subprocess.call([sys.executable, "-m", "pytest", *arguments], cwd=PROJECT_ROOT)


def start(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(COMMAND, usage=USAGE)
    parser.add_argument("--port", type=int, default=os.environ.get("GEOLOC_PORT", "8000"))
    parser.add_argument("--no-demo", action="store_true", help="do not load central Helsinki")
    options = parser.parse_args(arguments)
    from geoloc_site.serving import serve

    os.environ["CELERY_SKIP_CHECKS"] = "1"  # they would load every view into every worker
    serve(Home.from_environment(), options.port, demo=not options.no_demo)
    return 0


def main() -> int | str:
    os.environ["DJANGO_SETTINGS_MODULE"] = "geoloc_site.settings"
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    try:
        if IS_CHECKOUT:  # where the environment is our own
            programs.install_mmcv()
        match sys.argv[1:]:
            case ["manage", *rest]:
                return manage(rest)
            case ["test", *rest]:
                return test(rest)
            case arguments:
                return start(arguments)
    except StartupError as error:
        return str(error)
    except PermissionError as error:
        return f"Geoloc may not use {error.filename}. Change its permissions, or GEOLOC_HOME."
    except KeyboardInterrupt:
        return 130
    finally:
        gc.freeze()  # or else Python walks every module for garbage on its way out


if __name__ == "__main__":
    sys.exit(main())
