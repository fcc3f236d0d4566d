"""Several machines on one: an S3 server on loopback, and what each group of processes uses."""

import json
import os
import secrets
import socket
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import boto3
from botocore.exceptions import BotoCoreError, ClientError

from geoloc_site.services import wait_until

BUCKET = "geoloc"


@contextmanager
def s3_server(weed: Path, folder: Path) -> Iterator[int]:
    """Runs SeaweedFS, points this process's environment at it, and gives its process id."""
    folder.mkdir(exist_ok=True)
    keys = {"accessKey": "scale", "secretKey": secrets.token_hex(16)}
    identity = {"name": "scale", "credentials": [keys], "actions": ["Admin", "Read", "Write"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    if not (saved := folder / "ports.json").exists():  # it remembers its own address
        saved.write_text(json.dumps(_free_ports()))
    ports = json.loads(saved.read_text())
    options = [
        *("server", "-s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"),
        *("-dir=.", "-s3.config=s3.json", "-s3.port.iceberg=0", "-volume.max=100"),
        "-volume.preStopSeconds=0",
        *(f"-{name}={port}" for name, port in ports.items()),
    ]
    os.environ.update(
        GEOLOC_S3_BUCKET=BUCKET,
        AWS_ENDPOINT_URL=f"http://127.0.0.1:{ports['s3.port']}",
        AWS_ACCESS_KEY_ID=keys["accessKey"],
        AWS_SECRET_ACCESS_KEY=keys["secretKey"],
        AWS_DEFAULT_REGION="us-east-1",
        AWS_EC2_METADATA_DISABLED="true",
    )
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen([weed.resolve(), *options], cwd=folder, stdout=log, stderr=log) as server,
    ):
        try:
            wait_until(_has_bucket, f"SeaweedFS did not start. See {log.name}.")
            yield server.pid
        finally:
            server.terminate()


def _free_ports() -> dict[str, int]:
    parts = ("master", "volume", "filer", "s3")
    with ExitStack() as stack:
        return {
            name: stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
            for name in (f"{part}.{kind}" for part in parts for kind in ("port", "port.grpc"))
        }


def _has_bucket() -> bool:
    client = boto3.client("s3")
    with suppress(BotoCoreError, ClientError):
        client.create_bucket(Bucket=BUCKET)
    with suppress(BotoCoreError, ClientError):
        return bool(client.put_object(Bucket=BUCKET, Key="ready", Body=b"yes"))
    return False


def family(pid: int) -> list[int]:
    children: list[int] = []
    with suppress(OSError):  # it has ended
        for thread in list(Path(f"/proc/{pid}/task").iterdir()):
            with suppress(OSError):
                children += map(int, (thread / "children").read_text().split())
    return [pid, *(member for child in children for member in family(child))]


def cpu_s(pid: int) -> float:
    """User and system time of a process and its descendants, living or ended."""
    ticks = 0
    for member in family(pid):
        with suppress(OSError):
            fields = Path(f"/proc/{member}/stat").read_text().rpartition(")")[2].split()
            ticks += sum(map(int, fields[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


def _megabytes(lines: list[str], field: str) -> float:
    return sum(int(line.split()[1]) for line in lines if line.startswith(f"{field}:")) * 1024 / 1e6


def memory_mb(pid: int) -> dict[str, int]:
    """PSS counts a page that n processes share as 1/n in each."""
    lines = Path(f"/proc/{pid}/smaps").read_text().splitlines()
    of_index, is_index = [], False
    for line in lines:
        if not line.split()[0].endswith(":"):
            is_index = "/indexes/" in line
        elif is_index:
            of_index.append(line)
    return {
        f"{prefix}{field.lower()}": round(_megabytes(chosen, field))
        for prefix, chosen in {"": lines, "index_": of_index}.items()
        for field in ("Rss", "Pss")
    }


def disk_mb(folder: Path) -> int:
    used = subprocess.run(["du", "-sk", folder], capture_output=True, text=True).stdout
    return round(int(used.split()[0]) * 1024 / 1e6)


@contextmanager
def measured(groups: dict[str, int]) -> Iterator[dict]:
    """Fills in the time, and for each group its CPU time and the peak of its largest process.

    A group is named by its first process. One that is added meanwhile counts from its start.
    """
    before = {name: cpu_s(pid) for name, pid in groups.items()}
    used, peaks, is_over = dict(before), dict.fromkeys(groups, 0.0), threading.Event()

    def look() -> None:
        for name, pid in list(groups.items()):
            used[name] = max(used.get(name, 0), cpu_s(pid))
            for member in family(pid):
                with suppress(OSError):
                    status = Path(f"/proc/{member}/status").read_text().splitlines()
                    peaks[name] = max(peaks.get(name, 0), _megabytes(status, "VmHWM"))

    def keep_looking() -> None:
        while not is_over.wait(0.5):
            look()

    figures: dict = {}
    started_s, watcher = time.perf_counter(), threading.Thread(target=keep_looking)
    watcher.start()
    try:
        yield figures
    finally:
        is_over.set()
        watcher.join()
    look()
    cpu = {name: round(used[name] - before.get(name, 0), 1) for name in used}
    figures["seconds"] = round(time.perf_counter() - started_s, 1)
    figures["cpu_s"] = cpu | {"all": round(sum(cpu.values()), 1)}
    figures["peak_mb"] = {name: round(peak) for name, peak in peaks.items()}
