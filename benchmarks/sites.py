"""A whole Geoloc, started as its users start it, for the benchmarks that work from outside."""

import re
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import requests
from playwright.sync_api import Browser, Page, sync_playwright

from geoloc_site.programs import chromium

PATIENCE_S = 600
WORDS = "A large building on the left with two trees to its right, and water behind me"


@dataclass(frozen=True)
class Visitor:
    """Somebody who is signed in."""

    url: str
    session: requests.Session

    @classmethod
    def following(cls, sign_in_link: str) -> "Visitor":
        session = requests.Session()
        reply = session.get(sign_in_link)
        reply.raise_for_status()
        session.headers["X-CSRFToken"] = session.cookies["csrftoken"]
        return cls(reply.url.rstrip("/"), session)

    def ask(self, method: str, path: str, **options: Any) -> requests.Response:
        reply = self.session.request(method, self.url + path, allow_redirects=False, **options)
        if reply.status_code >= 300:
            raise RuntimeError(f"{method} {path}: {reply.status_code} {reply.text[:300]}")
        return reply

    def finished(self, path: str) -> dict[str, Any]:
        """Waits for a search, a claim or a run."""
        deadline = time.monotonic() + PATIENCE_S
        while (job := self.ask("GET", path).json())["stage"] != "done":
            if job["stage"] == "failed" or time.monotonic() > deadline:
                raise RuntimeError(f"{path} is {job['stage']}. {job['error']}")
            time.sleep(0.1)
        return job

    @contextmanager
    def page(self, browser: Browser, **options: Any) -> Iterator[Page]:
        with browser.new_context(base_url=self.url, **options) as context:
            cookies = self.session.cookies
            context.add_cookies(
                [{"name": c.name, "value": c.value, "url": self.url} for c in cookies]
            )
            context.set_default_timeout(PATIENCE_S * 1000)
            yield context.new_page()


@contextmanager
def running_site(program: Path, *options: str, **process_options: Any) -> Iterator[Visitor]:
    """Yields its admin, once the first page has come."""
    command = [str(program), "--port=0", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **process_options) as site:
        try:
            links = (re.search(r"http\S+/welcome/\S+", line) for line in site.stdout or ())
            if (link := next(filter(None, links), None)) is None:
                raise RuntimeError(f"{program} ended without a sign-in link.")
            yield Visitor.following(link[0])
        finally:
            site.send_signal(signal.SIGINT)


@contextmanager
def open_browser() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium())


def upload_and_wait(page: Page, photo: Path) -> None:
    """From choosing a file on the first page until the map has the candidates."""
    page.set_input_files("#files", photo)
    page.wait_for_selector(".pin, .notice.error:visible", state="attached")
    if not page.locator(".pin").count():
        raise RuntimeError(page.inner_text(".notice.error:visible"))
