"""Usage:
  ./run [--port N] [--no-demo]   start Geoloc; Ctrl-C stops it
  ./run manage COMMAND ...       run a command; `./run manage help` lists them
  ./run test [PYTEST ARGUMENTS]  run the tests on a database and a Redis of their own

All state lives in GEOLOC_HOME, by default .geoloc beside this script.
"""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from geoloc_site import programs
from geoloc_site.home import PROJECT_ROOT, Home, StartupError
from geoloc_site.services import local_services
from geoloc_site.serving import serve, set_up_django


def manage(arguments: list[str]) -> int:
    from django.core.management import execute_from_command_line

    home = Home.from_environment()
    with local_services(home):
        set_up_django(home, migrate=arguments[:1] not in (["migrate"], ["makemigrations"]))
        execute_from_command_line(["./run manage", *arguments])
    return 0


def test(arguments: list[str]) -> int:
    for name in ("DATABASE_URL", "CELERY_BROKER_URL"):
        os.environ.pop(name, None)
    programs.install_missing([programs.POSTGIS, programs.REDIS, programs.GDAL, programs.CHROMIUM])
    with tempfile.TemporaryDirectory(prefix="geoloc-test-") as folder:
        os.environ["GEOLOC_HOME"] = folder
        with local_services(Home(Path(folder).resolve())):
            return subprocess.call([sys.executable, "-m", "pytest", *arguments], cwd=PROJECT_ROOT)


def start(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser("./run", usage=__doc__.removeprefix("Usage:"))
    parser.add_argument("--port", type=int, default=os.environ.get("GEOLOC_PORT", "8000"))
    parser.add_argument("--no-demo", action="store_true", help="do not load central Helsinki")
    options = parser.parse_args(arguments)
    serve(Home.from_environment(), options.port, demo=not options.no_demo)
    return 0


def main(arguments: list[str]) -> int | str:
    os.environ["DJANGO_SETTINGS_MODULE"] = "geoloc_site.settings"
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    try:
        match arguments:
            case ["manage", *rest]:
                return manage(rest)
            case ["test", *rest]:
                return test(rest)
            case _:
                return start(arguments)
    except StartupError as error:
        return str(error)
    except PermissionError as error:
        return f"Geoloc may not use {error.filename}. Change its permissions, or GEOLOC_HOME."
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
