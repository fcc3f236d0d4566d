"""One result or a stated failure, whatever happens to the worker."""

import os
import signal
import time
from pathlib import Path

import pytest

from locator import searching
from locator.models import Search
from locator.positions import box_around
from locator.tasks import MOST_ATTEMPTS, run_job


@pytest.fixture
def queued(case, search):
    return case.searches.create(
        release=search.release, within=box_around(case.simulated_at, 40), top=2
    )


def wait_for(search, **state):
    deadline_s = time.monotonic() + 120
    while not Search.objects.filter(pk=search.pk, **state).exists():
        assert time.monotonic() < deadline_s, Search.objects.values("stage", "error").first()
        time.sleep(0.01)


@pytest.mark.django_db(transaction=True)
def test_a_search_outlives_a_lost_message_and_two_killed_workers(queued, start_worker):
    with start_worker() as worker:  # which finds the search although no message was sent
        wait_for(queued, attempts=1)
        os.killpg(worker.pid, signal.SIGKILL)
    with start_worker() as worker:
        wait_for(queued, attempts=2)
        (child,) = Path(f"/proc/{worker.pid}/task/{worker.pid}/children").read_text().split()
        os.kill(int(child), signal.SIGKILL)
        wait_for(queued, stage="done", attempts=3)
    assert [found.rank for found in queued.candidates.all()] == [1, 2]


def test_a_repeated_message_changes_nothing(search):
    before = list(search.candidates.values())
    run_job("search", str(search.pk))
    assert list(search.candidates.values()) == before


def test_a_search_that_keeps_killing_workers_fails(queued):
    queued.advance("ranking", attempts=MOST_ATTEMPTS)
    run_job("search", str(queued.pk))
    queued.refresh_from_db()
    assert (queued.stage, queued.error[:26]) == ("failed", "The worker stopped 3 times")


def test_a_bug_is_a_stated_failure_that_hides_its_details(queued, monkeypatch, caplog):
    monkeypatch.setattr(searching, "rank", lambda *_, **__: {}["private detail"])
    run_job("search", str(queued.pk))
    queued.refresh_from_db()
    assert (queued.stage, "private detail" in queued.error) == ("failed", False)
    assert "private detail" in caplog.text
