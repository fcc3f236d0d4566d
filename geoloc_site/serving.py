"""Runs the whole site: database, worker and web server, and revives whichever of them dies."""

import ctypes
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial
from typing import NoReturn

import django
from django.conf import settings
from django.core.management import call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor

from geoloc_site.home import COMMAND, PROJECT_ROOT, Home, StartupError
from geoloc_site.services import exclusive, local_services, revive_services, try_lock

Starter = Callable[[], AbstractContextManager[subprocess.Popen[bytes]]]

LOOK_EVERY_S = 1.0
LONGEST_PAUSE_S = 30.0
STOP_PATIENCE_S = 5
PR_SET_PDEATHSIG = 1
# Celery's advice is an option that ./run lacks, and its many lines bury the sign-in link.
ROOT_WARNING = "ignore:You're running the worker with superuser privileges"


def set_up_django(home: Home, *, migrate: bool = True) -> None:
    django.setup()
    try:
        connection.ensure_connection()
    except OperationalError as error:
        raise StartupError(f"The database does not answer. Check DATABASE_URL.\n{error}") from error
    if migrate:
        with exclusive(home, "migrations"):
            executor = MigrationExecutor(connection)
            if executor.migration_plan(executor.loader.graph.leaf_nodes()):
                call_command("migrate", verbosity=0)


def serve(home: Home, port: int, *, demo: bool) -> None:
    _settle_detector()
    with (home.folder("locks") / "site").open("w") as lock:
        if not try_lock(lock.fileno()):
            raise StartupError(
                f"Geoloc already runs from {home.root}. Stop it, or set another GEOLOC_HOME."
            )
        with _listen(port) as listener, local_services(home):
            os.environ["GEOLOC_HOME"] = str(home.root)  # the children run in another folder
            os.environ.setdefault("GEOLOC_URL", f"http://127.0.0.1:{listener.getsockname()[1]}")
            set_up_django(home)
            if demo:
                _load_demo_once(home)
            with suppress(KeyboardInterrupt), ExitStack() as stack:
                children = [
                    stack.enter_context(_Revived(name, start))
                    for name, start in _starters(listener).items()
                ]
                print(f"Geoloc is running at {os.environ['GEOLOC_URL']}/ (Ctrl-C stops it)")
                call_command("sign_in_link", unless_password=True)
                sys.stdout.flush()
                connection.close()
                _keep_alive(home, children)


def _starters(listener: socket.socket) -> dict[str, Starter]:
    detectors = f"--concurrency={settings.GEOLOC_DETECTION_WORKERS}"
    options = {
        "searches": ["--queues=celery"],
        "maps": ["--queues=maps", "--max-tasks-per-child=1"],
        "detection": ["--queues=detection", detectors],
    }
    return {
        f"worker for {name}": partial(worker, *own, f"--hostname={name}@%h")
        for name, own in options.items()
    } | {"web server": partial(_web_server, listener)}


class _Revived(ExitStack):
    """A child process that is started again when it dies, ever more slowly if it keeps dying."""

    def __init__(self, name: str, start: Starter) -> None:
        super().__init__()
        self.name, self.start, self.pause_s = name, start, LOOK_EVERY_S
        self._launch()

    def _launch(self) -> None:
        self.process, self.started_at = self.enter_context(self.start()), time.monotonic()

    def revive(self) -> None:
        age_s = time.monotonic() - self.started_at
        if self.process.poll() is None or age_s < self.pause_s:
            return
        self.close()  # with whatever it had forked
        print(f"The {self.name} stopped, and starts again.", file=sys.stderr)
        is_new_trouble = age_s > 2 * LONGEST_PAUSE_S
        self.pause_s = LOOK_EVERY_S if is_new_trouble else min(2 * self.pause_s, LONGEST_PAUSE_S)
        self._launch()


def _keep_alive(home: Home, children: list[_Revived]) -> NoReturn:
    while True:
        time.sleep(LOOK_EVERY_S)
        for child in children:
            child.revive()
        try:
            revive_services(home)
        except (StartupError, OSError) as error:  # such as a full disk, which an admin can mend
            print(error, file=sys.stderr)
            time.sleep(10 * LOOK_EVERY_S)


def _settle_detector() -> None:
    """A wrong choice stops the start, and a right one holds in the children's folder too."""
    from locator.vision.choice import chosen_detector

    try:
        choice = chosen_detector()
        _ = choice.version, choice.class_mapping  # which find its files
    except ValueError as error:
        raise StartupError(error) from error
    os.environ.update(choice.to_environment())


def _load_demo_once(home: Home) -> None:
    done = home.root / "first-start-done"
    if not done.exists():
        # In a process of its own, or this one would hold the build's memory for good.
        with _child(["django", "load_demo", "--unless-other-cities"], {}) as process:
            if process.wait():
                raise StartupError("Helsinki did not load. Start with --no-demo to go without it.")
        done.touch()


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        raise StartupError(
            f"Port {port} is taken or not allowed. Choose another with {COMMAND} --port N."
        ) from error


@contextmanager
def worker(*options: str, **environment: str) -> Iterator[subprocess.Popen[bytes]]:
    """A Celery worker, as the leader of its own process group."""
    arguments = "celery --quiet -A geoloc_site worker --without-mingle --without-gossip"
    with _child([*arguments.split(), *options], environment) as process:
        yield process


@contextmanager
def _web_server(listener: socket.socket) -> Iterator[subprocess.Popen[bytes]]:
    arguments = (
        f"gunicorn geoloc_site.wsgi --bind fd://{listener.fileno()} --workers 2 --threads 8"
        " --timeout 300 --graceful-timeout 2 --log-level warning --no-control-socket"
    )
    with _child(arguments.split(), {}, listener.fileno()) as process:
        yield process


@contextmanager
def _child(
    arguments: list[str], environment: dict[str, str], *descriptors: int
) -> Iterator[subprocess.Popen[bytes]]:
    process = subprocess.Popen(
        [sys.executable, "-W", ROOT_WARNING, "-m", *arguments],
        cwd=PROJECT_ROOT,
        env=os.environ | environment,
        pass_fds=descriptors,
        start_new_session=True,
        preexec_fn=_stop_with_parent if sys.platform == "linux" else None,
    )
    try:
        yield process
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
            process.wait(STOP_PATIENCE_S)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _stop_with_parent() -> None:
    """Otherwise a launcher that is killed leaves its children holding the port."""
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGTERM)
