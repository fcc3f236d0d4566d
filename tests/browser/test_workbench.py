"""The investigator's pages in Chromium, with a real worker behind them.

Set GEOLOC_SCREENSHOTS to a folder to keep a picture of each step.
"""

import base64
import json
import os
import re
from pathlib import Path

import pytest
from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from PIL import Image
from playwright.sync_api import expect

from gisdata.models import City
from locator.models import Case
from locator.positions import box_around, distance_m, point_at
from locator.searching import run_search
from tests.web.conftest import (  # noqa: F401
    PANORAMA_LONLAT,
    amsterdam,
    case,
    helsinki,
    import_surroundings,
    path_of,
    saved_helsinki,
    search,
)
from tests.web.image_forms import gps_exif, jpeg
from tests.world.checkpoints import model_sure_of

# ruff: noqa: F811
expect.set_options(timeout=180_000)  # the first search compiles the ranking

MARKUP = "<img src=x onerror=alert(1)>"
STUTTGART_LONLAT = (9.168247, 48.7648066)  # of its 011.jpg
STRASBOURG_LONLAT = (7.753306, 48.581748)  # of its 003.jpg


@pytest.fixture(scope="module")
def shared_worker(start_worker, tmp_path_factory):
    """Its worldwide model is untrained, and takes every photo for one of Amsterdam."""
    checkpoint = tmp_path_factory.mktemp("world") / "model.safetensors"
    model_sure_of(PANORAMA_LONLAT, [STUTTGART_LONLAT]).save(checkpoint)
    with start_worker(GEOLOC_WORLD_MODEL=str(checkpoint)) as process:
        yield process


@pytest.fixture
def visit(page, live_server, client, shared_worker):
    """Opens a path as a user. The test fails on a console error or a request to another host."""
    faults = []
    page.on("console", lambda line: line.type == "error" and faults.append(line.text))
    page.on("dialog", lambda dialog: dialog.accept())
    page.on("request", lambda sent: sent.url.startswith(live_server.url) or faults.append(sent.url))

    def visit(path, username="owner"):
        client.force_login(User.objects.get_or_create(username=username)[0])
        session = client.cookies["sessionid"].value
        page.context.add_cookies([{"name": "sessionid", "value": session, "url": live_server.url}])
        page.goto(live_server.url + path)
        return faults

    yield visit
    page.wait_for_load_state("networkidle")
    assert faults == []


def photograph(page, name):
    if folder := os.environ.get("GEOLOC_SCREENSHOTS"):
        page.wait_for_timeout(2500)
        page.screenshot(path=Path(folder, f"{name}.png"), full_page=True)


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def drag_over(page, selector, start, end):
    box = page.locator(selector).bounding_box()
    for (across, down), then in ((start, page.mouse.down), (end, page.mouse.up)):
        page.mouse.move(box["x"] + across * box["width"], box["y"] + down * box["height"], steps=3)
        then()


def wait_for_result(page, searches=1):
    expect(page.locator("#history option")).to_have_count(searches)
    expect(page.locator("#evidence h2")).to_be_visible()


def wait_for_heat(page, on_map):
    page.wait_for_function(
        """(map) => [...document.querySelectorAll(`${map} .heat canvas`)].some((tile) =>
            tile.getContext("2d").getImageData(0, 0, 256, 256).data.some(Boolean))""",
        arg=on_map,
    )


def test_a_real_panorama_is_uploaded_and_located(amsterdam, visit, page):
    visit("/")
    page.locator("#files").set_input_files(amsterdam)
    for stage in ("Detecting", "Ranking"):
        expect(page.locator(".steps [aria-current]")).to_have_text(stage)
    wait_for_result(page)
    expect(page.locator("#candidates li")).to_have_count(10)
    assert page.locator(".pin .number").all_inner_texts() == [str(n) for n in range(1, 11)]
    assert page.locator("#overlay .object").count() > 3
    wait_for_heat(page, "#map")
    truth = point_at(*PANORAMA_LONLAT[::-1])
    candidates = Case.objects.get().searches.get().candidates.all()
    assert min(distance_m(found.point, truth) for found in candidates) < 20
    photograph(page, "upload")


def test_a_real_panorama_is_found_in_three_cities_without_being_told_which(
    amsterdam, shared_data, visit, page
):
    """Each city is cut to 500 x 500 m around one of its photos, so that it builds in seconds."""
    towns = shared_data / "towns"
    import_surroundings(towns / "stuttgart", *STUTTGART_LONLAT)
    import_surroundings(towns / "strasbourg", *STRASBOURG_LONLAT)
    tiles = City.objects.named("Stuttgart").active_release.tile_url.partition("{")[0]
    visit("/")
    page.get_by_label("Search in").select_option(label="I don't know the city")
    page.locator("#files").set_input_files(towns / "stuttgart" / "photos" / "011.jpg")
    wait_for_result(page)
    expect(page.locator("#candidates li").first).to_contain_text("Stuttgart")
    expect(page.locator("#evidence h2")).to_contain_text("Stuttgart")
    expect(page.locator(f'#map .leaflet-tile-loaded[src*="{tiles}"]').first).to_be_attached()
    best = Case.objects.get().searches.get().candidates.first()
    assert distance_m(best.point, point_at(*STUTTGART_LONLAT[::-1])) < 15
    photograph(page, "any-city")

    press(page, "Which city", "tab")
    in_order = ["Amsterdam", "Strasbourg", "Stuttgart"]  # the prior put the right one last
    expect(page.locator("#world-cities td:first-child")).to_have_text(in_order)
    expect(page.locator("#world-note")).to_contain_text("model-labelled")
    expect(page.locator("#overlay .attention")).to_be_visible()
    expect(page.locator("#world-map .leaflet-outlines-pane path")).to_be_visible()
    wait_for_heat(page, "#world-map")
    press(page, "All places")
    photograph(page, "world")
    page.set_viewport_size({"width": 375, "height": 700})
    photograph(page, "world-phone")
    assert page.evaluate("document.documentElement.scrollWidth") == 375

    page.get_by_role("row", name="Strasbourg").get_by_role("button").click()
    wait_for_result(page, searches=2)
    expect(page.locator("#candidates .badge")).to_have_text(["Strasbourg"] * 10)


def test_without_a_worldwide_model_the_page_says_how_to_train_one(case, visit, page):
    case.city = None
    case.save()
    with transaction.atomic():  # or else the worker would take it for lost
        run_search(case.searches.create(within=box_around(case.simulated_at, 40), top=1))
    visit(case.get_absolute_url())
    wait_for_result(page, searches=2)
    press(page, "Which city", "tab")
    expect(page.get_by_text("python -m locator.world train")).to_be_visible()
    expect(page.locator("#world-cities td:first-child")).to_have_text(["Helsinki"])
    expect(page.locator("#world-map, #overlay .attention").locator("visible=true")).to_have_count(0)
    photograph(page, "no-world-model")


def test_an_example_shows_its_evidence_on_both_sides(helsinki, visit, page):
    visit("/")
    photograph(page, "home")
    page.locator("#examples button").first.click()
    wait_for_result(page)
    expect(page.get_by_text("Simulated view")).to_be_visible()
    page.locator("#candidates button").first.click()
    expect(page.locator(".cone").first).to_be_visible()
    row = page.locator(".findings .agrees", has_text="Building").first
    key = f'[data-key="{row.get_attribute("data-key")}"]'
    # In one script: a redraw, or the page moving under the real pointer, also puts the light out.
    lights_up = """([pointedAt, lit]) => {
        const litAfter = (selector) => {
            const event = new Event("pointerover", { bubbles: true });
            document.querySelector(selector)?.dispatchEvent(event);
            return document.querySelectorAll(`${lit}.lit`).length;
        };
        return litAfter("#title") === 0 && litAfter(pointedAt) === 1;
    }"""
    sides = [f"#overlay {key}", f"#map {key}"]
    page.wait_for_function(lights_up, arg=sides)
    page.wait_for_function(lights_up, arg=sides[::-1])
    photograph(page, "evidence")

    page.locator("#candidates button").first.press("ArrowDown")
    expect(page.locator("#evidence h2")).to_contain_text("2. ")
    page.reload()
    expect(page.locator("#evidence h2")).to_contain_text("2. ")
    page.set_viewport_size({"width": 375, "height": 700})
    photograph(page, "phone")
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_corrections_are_ranked_again(case, visit, page):
    visit(case.get_absolute_url() + "?candidate=1")
    wait_for_result(page)
    press(page, "Correct", "tab")
    press(page, "Draw one")
    drag_over(page, "#overlay", (0.1, 0.05), (0.16, 0.15))
    page.locator("#relabel").select_option("lamp_post")
    drag_over(page, "#overlay", (0.13, 0.1), (0.33, 0.1))
    page.locator("#overlay [data-label=building]").first.press("Delete")
    page.get_by_label("Rotation").fill("1.5")
    press(page, "Click the horizon")
    drag_over(page, "#overlay", (0.5, 0.5), (0.5, 0.5))
    press(page, "Draw a search area")
    drag_over(page, "#map", (0.2, 0.2), (0.8, 0.8))
    photograph(page, "correction")
    press(page, "Rank again")
    wait_for_result(page, searches=2)

    latest = case.searches.first()
    assert [line.split(" at ")[0].split(" set ")[0] for line in latest.describe_corrections()] == [
        *("Horizon", "Rotation", "Added tree", "Relabelled tree", "Moved lamp post"),
        *("Deleted building", "Search area"),
    ]
    moved = [
        o for o in latest.views[0]["objects"] if o["box"][3] < 0.2 and o["label"] == "lamp_post"
    ]
    assert moved[0]["box"] == pytest.approx([0.3, 0.05, 0.36, 0.15], abs=0.01)
    assert all(distance_m(c.point, case.simulated_at) < 200 for c in latest.candidates.all())


def test_a_witnesss_words_become_an_editable_sketch_and_a_search(helsinki, visit, page):
    visit("/")
    press(page, "A witness's words", "tab")
    words = page.locator("#description").get_attribute("placeholder")
    page.locator("#description").fill(f"{words}. It was drizzling.")
    press(page, "Turn into a sketch")
    expect(page.locator("#items li")).to_have_count(4)
    expect(page.locator("#ignored")).to_contain_text("drizzling")
    page.locator("#new-class").select_option("bench")
    press(page, "Add to the sketch")
    page.locator(".thing", has_text="bench").locator("text").first.hover()
    page.mouse.down()
    viewer = page.locator(".viewer").bounding_box()
    page.mouse.move(viewer["x"] + viewer["width"] / 2, viewer["y"] + 70, steps=3)
    page.mouse.up()
    photograph(page, "sketch")
    press(page, "Search")
    wait_for_result(page)
    expect(page.locator(".findings li")).to_have_count(5)
    expect(page.locator(".findings")).to_contain_text("bench, behind")
    page.locator("#candidates button").first.click()
    photograph(page, "witness")
    press(page, "More candidates")
    expect(page.locator("#candidates li")).to_have_count(20)


def test_a_pasted_photos_gps_tag_is_only_a_claim(case, search, visit, page):
    decoy = search.candidates.last().point
    forged = jpeg(Image.open(case.photos.get().open("original")), exif=gps_exif(decoy.y, decoy.x))
    visit("/")
    expect(page.locator("#cases li")).to_have_count(1)
    page.evaluate(
        """(encoded) => {
            const clipboardData = new DataTransfer();
            const bytes = Uint8Array.from(atob(encoded), (letter) => letter.charCodeAt(0));
            clipboardData.items.add(new File([bytes], "image.jpg"));
            dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
        }""",
        base64.b64encode(forged).decode(),
    )
    wait_for_result(page)
    ranking = page.locator("#candidates").inner_text()
    press(page, "Check a claim", "tab")
    expect(page.locator("#gps-tags")).to_contain_text("Untrusted")
    press(page, "Check the tag")
    expect(page.locator(".rivals button")).to_have_count(2)
    expect(page.locator("#claim-list")).to_contain_text("GPS tag (untrusted)")
    page.locator(".rivals button").first.click()
    photograph(page, "claim")
    assert page.locator("#candidates").inner_text() == ranking

    visit(case.get_absolute_url() + "?candidate=1")
    wait_for_result(page)
    press(page, "Check a claim", "tab")
    press(page, "Click on the map")
    drag_over(page, "#map", (0.5, 0.5), (0.5, 0.5))
    expect(page.locator("#claim-list .notice")).to_contain_text(
        re.compile("Supported|no other place fits better")
    )


def test_a_case_is_judged_exported_shared_and_deleted(case, visit, page):
    User.objects.create_user("editor")
    visit(case.get_absolute_url())
    page.get_by_label("Note").fill(MARKUP)
    press(page, "Confirm")
    expect(page.locator("#candidates li").first).to_contain_text("Confirmed")
    page.get_by_text("Export", exact=True).click()
    photograph(page, "export")
    with page.expect_download() as download:
        press(page, "GeoJSON", "link")
    first = json.loads(download.value.path().read_text())["features"][0]["properties"]
    assert (first["verdict"], first["note"]) == ("confirmed", MARKUP)

    press(page, "Share and manage")
    page.get_by_label("Title").fill(MARKUP)
    press(page, "Rename")
    page.get_by_label("username").fill("editor")
    press(page, "Share")
    expect(page.locator("#shares")).to_contain_text("editor")
    photograph(page, "sharing")

    visit("/", "editor")
    page.get_by_role("link", name=MARKUP).click()
    expect(page.locator("#evidence")).to_contain_text(MARKUP)
    expect(page.get_by_role("button", name=re.compile("Confirm$|Share|More"))).to_have_count(0)
    page.get_by_text("Export", exact=True).click()
    with page.expect_popup() as report:
        press(page, "Printable report", "link")
    expect(report.value.locator("h1")).to_have_text(MARKUP)
    photograph(report.value, "report")

    visit(case.get_absolute_url())
    wait_for_result(page)
    page.wait_for_load_state("networkidle")
    press(page, "Share and manage")
    press(page, "Delete the case and its files")
    expect(page.locator("#no-cases")).to_be_visible()
    assert not (settings.MEDIA_ROOT / case.folder).exists()


def test_one_bad_file_among_several_is_refused_alone(case, visit, page, tmp_path):
    (tmp_path / "notes.jpg").write_text("not a photo")
    faults = visit("/")
    page.locator("#files").set_input_files([tmp_path / "notes.jpg", path_of(case, "preview")])
    expect(page.locator("#uploads")).to_contain_text("notes.jpg: The file is not a JPEG")
    expect(page.locator("#cases li")).to_have_count(2)
    expect(page.locator("#cases")).not_to_contain_text("Searching")
    photograph(page, "refusal")
    assert "400" in faults.pop()


def test_an_admins_tile_layer_is_sent_a_referer(case, visit, page, live_server, settings):
    # The same server under another path stands in for the outside one.
    settings.GEOLOC_OUTSIDE_TILES = {"url": "/static/mark.svg?{z}/{x}/{y}", "attribution": "Other"}
    with page.expect_request(re.compile(r"mark\.svg\?")) as sent:
        visit(case.get_absolute_url())
    assert sent.value.all_headers()["referer"] == f"{live_server.url}/"
    wait_for_result(page)
