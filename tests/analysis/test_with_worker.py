"""Runs on a real worker: started in Chromium, and through a crash."""

import os
import signal
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect

from locator.analysis import starting
from locator.analysis.models import Run
from tests.analysis.conftest import HOSTILE_NAME, person
from tests.browser.test_workbench import photograph, press, visit  # noqa: F401

# ruff: noqa: F811
pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def shared_worker():
    """`visit` asks for one. The test starts its own, once there is a run for it to find."""


def wait_until(condition):
    deadline_s = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline_s, Run.objects.values("stage", "error")
        time.sleep(0.01)


def test_a_run_outlives_a_lost_message_and_a_killed_process(release, start_worker):
    run = starting.start_simulated(release, None, per_area=15, method="pyramid")
    with start_worker(GEOLOC_WORKERS="2") as worker:
        wait_until(run.queries.filter(is_done=True).exists)
        for child in Path(f"/proc/{worker.pid}/task/{worker.pid}/children").read_text().split():
            os.kill(int(child), signal.SIGKILL)
        wait_until(Run.objects.filter(stage="done").exists)
    assert run.count_queries() == {"all": 30, "done": 30, "failed": 0}
    assert run.queries.filter(attempts__gt=1).count() <= 2


def read_the_map(page, run):
    """Checks both tooltips against the stored errors, and returns West's figure."""
    for area, name in ((0, "East"), (2, "West")):
        errors_m = run.queries.filter(area=area).values_list("error_m", flat=True)
        share = f"{100 * sum(error_m <= 10 for error_m in errors_m) / 3:.3g}%"
        page.locator(f"path[data-area='{area}']").hover()
        expect(page.locator(".leaflet-tooltip", has_text=name)).to_contain_text(f"P@10: {share} (")
    return share


def test_an_analyst_starts_a_forecast_and_reads_the_map(release, visit, page, start_worker):
    visit("/", person("analyst").username)
    press(page, "Accuracy", "link")
    expect(page.locator("#runs")).to_contain_text("no runs yet")
    page.get_by_label("Views per area").fill("3")
    photograph(page, "analysis-start")
    press(page, "Start")
    expect(page.locator("#status")).to_contain_text("Waiting for a worker")
    expect(page.locator("#beside-real")).to_contain_text("of the real ones")

    with start_worker():
        expect(page.locator("#areas li")).to_have_count(3)
        run = Run.objects.get()
        share = read_the_map(page, run)
        expect(page.locator("path[data-area='1']")).to_have_attribute("fill", "url(#hatch)")
        expect(page.locator("#areas li").last).to_have_text("Lake0 queriesunknown")
        expect(page.locator("#areas")).to_contain_text(HOSTILE_NAME)
        photograph(page, "analysis-map")

        page.locator("path[data-area='2']").click()
        expect(page.locator("#panel [aria-current=true] strong")).to_have_text(share)
        expect(page.locator("#queries li")).to_have_count(3)
        expect(page.locator(".error-line")).to_have_count(3)
        page.locator("#queries a").first.click()
        expect(page.locator("#evidence .findings li").first).to_be_visible()
        page.get_by_role("button", name="The true position").click()
        expect(page.locator("#evidence")).to_contain_text("The true position")
        photograph(page, "analysis-query")
        page.wait_for_function("document.querySelector('#photo').naturalWidth")
        press(page, "Back to the run", "link")
        expect(page.locator("#panel h2")).to_have_text("West")

        press(page, "Repeat…")
        page.locator("#repeat").get_by_label("Method").select_option("pyramid")
        press(page, "Start")
        expect(page.locator("#differences")).to_contain_text("sightline → pyramid")
    change = Run.objects.first().overall["p10"]["value"] - run.overall["p10"]["value"]
    shown = page.locator("#tiles strong").first.inner_text().replace("−", "-")
    assert float(shown.removesuffix(" pt")) == pytest.approx(change, abs=0.1)
    page.locator("#charts img").last.scroll_into_view_if_needed()
    page.wait_for_function(
        "[...document.querySelectorAll('#charts img')].every((i) => i.naturalWidth)"
    )
    photograph(page, "analysis-change")
    page.locator("#against").select_option("")
    expect(page.locator("#differences")).to_be_empty()
    read_the_map(page, Run.objects.first())
    page.set_viewport_size({"width": 375, "height": 700})
    page.wait_for_function("document.documentElement.scrollWidth === 375")
