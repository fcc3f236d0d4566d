"""A Geoloc that ./run started, with the means to use it and to break it. For Linux."""

import io
import json
import os
import signal
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
import requests
import shapely
from django.conf import settings
from django.contrib.auth.models import User
from django.db import OperationalError, connection
from PIL import Image, ImageDraw
from redis import Redis as RedisClient
from rest_framework.authtoken.models import Token

from geoloc_site.home import PROJECT_ROOT, Home
from geoloc_site.services import Postgres, Redis, answers, exclusive
from gisdata import jobs
from gisdata.geometry import CityFrame
from gisdata.models import ImportJob
from locator.models import Search

CITY = "Town"
_FRAME = CityFrame(10.0, 60.0)


class Broken(Exception):
    """A promise that Geoloc did not keep."""


def check(holds: object, promise: str) -> None:
    if not holds:
        raise Broken(promise)


class Site:
    def __init__(self, process: subprocess.Popen[str], patience_s: float) -> None:
        self.process, self.patience_s, self.home = process, patience_s, Home(settings.GEOLOC_HOME)
        lines = (line for line in process.stdout or () if "/welcome/" in line)
        check(line := next(lines, ""), "./run starts")
        with requests.Session() as session:
            self.url = session.get(line.split()[-1]).url.rstrip("/")
            self.cookies = session.cookies.get_dict()
        token = Token.objects.create(user=User.objects.get())
        self.headers = {"Authorization": f"Token {token}", "X-CSRFToken": self.cookies["csrftoken"]}
        self.redis = RedisClient(unix_socket_path=str(Redis(self.home).socket))
        self.statuses: Counter[int] = Counter()
        self._counting = threading.Lock()

    def ask(self, path: str, method: str = "GET", **options: Any) -> requests.Response:
        options |= {"headers": self.headers, "cookies": self.cookies, "timeout": self.patience_s}
        reply = requests.request(method, self.url + path, allow_redirects=False, **options)
        with self._counting:
            self.statuses[reply.status_code] += 1
        is_explained = reply.status_code in (503, 507) and (
            "Try again" in reply.text or path == "/health"
        )
        check(
            reply.status_code < 400 or is_explained,
            f"{method} {path} is served or told why not, and it got {reply.status_code}",
        )
        return reply

    def wait_for(self, condition: Callable[[], object], promise: str, pause_s: float = 0.1) -> Any:
        deadline_s = time.monotonic() + self.patience_s
        while True:
            try:
                if found := condition():
                    return found
            except OperationalError:
                connection.close()
            check(time.monotonic() < deadline_s, promise)
            time.sleep(pause_s)

    def upload(self, photo: bytes) -> requests.Response:
        return self.ask(
            "/api/cases/", "POST", files={"photos": ("street.jpg", photo)}, data={"top": 3}
        )

    def ended(self, search_id: object) -> Search:
        over = Search.objects.filter(pk=search_id, stage__in=["done", "failed"])
        self.wait_for(over.exists, "Every search ends")
        return over.get()

    def solved(self, seed: int) -> Search:
        search = self.ended(self.upload(street_photo(seed)).json()["searches"][0]["id"])
        check(search.stage == "done", f"A sound photo gets a result, but: {search.error}")
        return search

    def upload_map(self, layers: dict[str, bytes]) -> requests.Response:
        files = [("files", (f"{name}.geojson", data)) for name, data in layers.items()]
        return self.ask("/maps/imports/", "POST", files=files, data={"city": CITY})

    def previewed(self, layers: dict[str, bytes]) -> ImportJob:
        job = ImportJob.objects.get(pk=self.upload_map(layers).headers["Location"].split("/")[-2])
        check(self.at_rest(job).state == "preview", f"An import is previewed, but: {job.error}")
        return job

    def imported(self, job: ImportJob) -> ImportJob:
        jobs.resume(job, confirmed=True)
        return self.at_rest(job)

    def at_rest(self, job: ImportJob) -> ImportJob:
        self.wait_for(lambda: job.refresh_from_db() or not job.is_busy, "Every import ends")
        return job

    def activate(self, job: ImportJob) -> None:
        page, step = job.release.get_absolute_url(), {"step": "activate"}
        self.wait_for(lambda: self.ask(page, "POST", data=step).ok, "A release can be activated")

    def child(self, word: str) -> int | None:
        """The living child of ./run whose command line has this word."""
        pid = self.process.pid
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            with suppress(OSError):
                if word in Path(f"/proc/{child}/cmdline").read_text():
                    return int(child)
        return None

    def kill(self, word: str) -> None:
        """That child and all that it forked, as when a container runs out of memory."""
        pid = self.wait_for(lambda: self.child(word), f"./run keeps {word} running")
        os.killpg(pid, signal.SIGKILL)
        self.wait_for(lambda: self.child(word) != pid, f"{word} dies")

    @contextmanager
    def without_redis(self) -> Iterator[None]:
        with self._without(Redis(self.home), self.redis.info()["process_id"], signal.SIGKILL):
            for file in Redis(self.home).folder.glob("**/*.*"):
                file.unlink()
            yield

    @contextmanager
    def without_postgres(self) -> Iterator[None]:
        server = Postgres(self.home)
        pid = int((server.folder / "data" / "postmaster.pid").read_text().split()[0])
        with self._without(server, pid, signal.SIGQUIT):  # no checkpoint, as in a crash
            yield
        self.wait_for_database()

    def wait_for_database(self) -> None:
        self.wait_for(User.objects.exists, "./run brings the database back")

    @contextmanager
    def _without(self, service: Postgres | Redis, pid: int, number: int) -> Iterator[None]:
        with exclusive(self.home, "services"):  # which keeps ./run from reviving it too soon
            os.kill(pid, number)
            self.wait_for(lambda: not answers(service.socket), "The service dies")
            yield
        self.wait_for(lambda: answers(service.socket), "./run starts a dead service again")


@contextmanager
def running_site(log: IO[str], patience_s: float) -> Iterator[Site]:
    command = [str(PROJECT_ROOT / "run"), "--port=0", "--no-demo"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True) as process:
        try:
            yield Site(process, patience_s)
        finally:
            process.send_signal(signal.SIGINT)


def street_photo(seed: int) -> bytes:
    """Houses with windows along a road. No two are the same."""
    rng, picture = np.random.default_rng(seed), Image.new("RGB", (256, 192), "#9cc4ec")
    draw = ImageDraw.Draw(picture)
    draw.rectangle((0, 120, 256, 192), "#66666a")
    for left in range(0, 256, 64):
        top, brick = int(rng.integers(20, 70)), tuple(rng.integers((130, 70, 50), (200, 130, 100)))
        draw.rectangle((left, top, left + 58, 124), brick)
        for x in range(left + 6, left + 50, 16):
            for y in range(top + 8, 108, 20):
                draw.rectangle((x, y, x + 8, y + 12), "#223344", "white")
    picture.save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


def town() -> dict[str, bytes]:
    houses = [shapely.box(x, y, x + 9, y + 8 + x % 7) for x in range(0, 60, 12) for y in (-22, 7)]
    return {
        "buildings": _geojson(houses),
        "roads": _geojson([shapely.LineString([(0, 0), (60, 0)])]),
    }


def trees(count: int) -> dict[str, bytes]:
    return {"trees": _geojson([shapely.Point(5 * at, -5) for at in range(count)])}


def _geojson(shapes_m: list[shapely.Geometry]) -> bytes:
    shapes = [shapely.transform(one, _FRAME.to_lonlat).__geo_interface__ for one in shapes_m]
    features = [{"type": "Feature", "properties": {}, "geometry": one} for one in shapes]
    return json.dumps({"type": "FeatureCollection", "features": features}).encode()
