"""The private PostGIS cluster and Redis: the first user starts them and the last stops them."""

import fcntl
import os
import pwd
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from geoloc_site import programs
from geoloc_site.home import Home, StartupError

PATIENCE_S = 120


@contextmanager
def local_services(home: Home) -> Iterator[None]:
    """Holds up the services that DATABASE_URL and CELERY_BROKER_URL do not replace."""
    services = _private_services(home)
    programs.install_missing([programs.GDAL, *(service.program for service in services)])
    # The kernel drops the locks of a process that dies, so these are never stale.
    with (home.folder("locks") / "users").open("w") as users:
        try:
            with exclusive(home, "services"):
                fcntl.flock(users, fcntl.LOCK_SH)
                for service in services:
                    if not answers(service.socket):
                        service.start()
            yield
        finally:
            with exclusive(home, "services"):
                if try_lock(users.fileno()):
                    for service in services:
                        service.stop()
                fcntl.flock(users, fcntl.LOCK_UN)


def revive_services(home: Home) -> None:
    """Within `local_services`, starts those again that have died."""
    for service in _private_services(home):
        with exclusive(home, "services"):
            if not answers(service.socket):
                print(f"{type(service).__name__} stopped, and starts again.", file=sys.stderr)
                service.start()


def _private_services(home: Home) -> list["Postgres | Redis"]:
    kinds: dict[str, type[Postgres | Redis]] = {
        "CELERY_BROKER_URL": Redis,
        "DATABASE_URL": Postgres,
    }
    return [kind(home) for variable, kind in kinds.items() if not os.environ.get(variable)]


@contextmanager
def exclusive(home: Home, name: str) -> Iterator[None]:
    with (home.folder("locks") / name).open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def answers(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(str(path)) == 0


def wait_until(condition: Callable[[], bool], failure: str) -> None:
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        if time.monotonic() > deadline:
            raise StartupError(failure)
        time.sleep(0.02)


def _unprivileged_account() -> pwd.struct_passwd:
    accounts = {account.pw_name: account for account in pwd.getpwall()}
    return accounts.get("postgres") or accounts["nobody"]


class Postgres:
    program = programs.POSTGIS

    def __init__(self, home: Home) -> None:
        self.folder = home.folder("postgres")
        self.socket = home.sockets / "postgres" / ".s.PGSQL.5432"
        self.log = home.folder("logs") / "postgres.log"

    def start(self) -> None:
        data = self.folder / "data"
        if not data.exists():
            self._create(data)
        # Nothing answers, so these were left by a crash, and their process id may be reused.
        (data / "postmaster.pid").unlink(missing_ok=True)
        self.socket.with_name(f"{self.socket.name}.lock").unlink(missing_ok=True)
        server = self._launch(
            "postgres -D {folder}/data -k {sockets} -c listen_addresses= -c jit=off"
            " -c shared_buffers=256MB -c max_wal_size=4GB -c wal_level=minimal -c max_wal_senders=0"
        )
        failure = f"PostgreSQL did not start. Its reason is at the end of {self.log}."
        wait_until(lambda: server.poll() is not None or self._status()[-1:] == ["ready"], failure)
        if server.poll() is not None:
            raise StartupError(failure)

    def stop(self) -> None:
        if answers(self.socket):
            os.kill(int(self._status()[0]), signal.SIGINT)
            wait_until(lambda: not self._status(), f"PostgreSQL did not stop. See {self.log}.")

    def _status(self) -> list[str]:
        """The server's process id comes first, and its state last."""
        try:
            return (self.folder / "data" / "postmaster.pid").read_text().split()
        except FileNotFoundError:
            return []

    def _create(self, data: Path) -> None:
        shutil.rmtree(self.folder / "new", ignore_errors=True)
        steps = {
            "initdb -D {folder}/new -U geoloc -A trust -E UTF8 --locale=C --no-sync": b"",
            "postgres --single -F -D {folder}/new postgres": b"CREATE DATABASE geoloc",
        }
        for command, statement in steps.items():
            process = self._launch(command)
            process.communicate(statement)
            if process.returncode:
                raise StartupError(f"The database could not be created. See {self.log}.")
        (self.folder / "new").rename(data)

    def _launch(self, command: str) -> subprocess.Popen[bytes]:
        self.socket.parent.mkdir(mode=0o700, exist_ok=True)
        folders = {"folder": self.folder, "sockets": self.socket.parent}
        account = _unprivileged_account() if os.geteuid() == 0 else None
        descriptors = []
        with ExitStack() as stack:
            if account:
                # PostgreSQL refuses root, and no other user can walk down to a private home.
                # So it gets its two folders already open.
                for name, folder in folders.items():
                    os.chown(folder, account.pw_uid, account.pw_gid)
                    descriptors.append(os.open(folder, os.O_RDONLY))
                    stack.callback(os.close, descriptors[-1])
                    folders[name] = Path(f"/proc/self/fd/{descriptors[-1]}")
            name, *arguments = (word.format(**folders) for word in command.split())
            log = stack.enter_context(self.log.open("ab"))
            return subprocess.Popen(
                [Path(str(programs.postgres_bin()), name), *arguments],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                cwd="/",
                user=account.pw_uid if account else None,
                group=account.pw_gid if account else None,
                extra_groups=[] if account else None,
                pass_fds=descriptors,
                start_new_session=True,
            )


class Redis:
    program = programs.REDIS

    def __init__(self, home: Home) -> None:
        self.folder = home.folder("redis")
        self.socket = home.sockets / "redis"
        self.log = home.folder("logs") / "redis.log"

    def start(self) -> None:
        # It saves nothing, since the database knows every job. So a full disk cannot stop it.
        options = {"port": 0, "unixsocket": self.socket, "dir": self.folder, "save": ""}
        arguments = [word for name, value in options.items() for word in (f"--{name}", str(value))]
        with self.log.open("ab") as log:
            server = subprocess.Popen(
                [str(programs.redis_server()), *arguments],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        failure = f"Redis did not start. Its reason is at the end of {self.log}."
        wait_until(lambda: server.poll() is not None or answers(self.socket), failure)
        if server.poll() is not None:
            raise StartupError(failure)

    def stop(self) -> None:
        with socket.socket(socket.AF_UNIX) as client:
            if client.connect_ex(str(self.socket)) == 0:
                client.sendall(b"SHUTDOWN\r\n")
                client.recv(1)  # returns when the server has gone
