"""An admin's way from files to an active release, in Chromium and with a real worker."""

import os

import pyogrio.raw
import pytest
from playwright.sync_api import expect

from geoloc_site.sign_in import sign_in_link
from gisdata.models import City, Release
from tests.gisdata.files import command, points
from tests.gisdata.test_osm import BLOCK


@pytest.fixture
def maps(page, live_server, admin_user, settings):
    settings.GEOLOC_URL = live_server.url
    page.goto(sign_in_link(admin_user))

    def open_maps():
        page.get_by_role("link", name="Maps", exact=True).click()

    open_maps()
    return open_maps


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def upload(page, city, files):
    form = page.get_by_role("form", name="Import files")
    form.get_by_label("City").fill(city)
    form.get_by_label("Files").set_input_files(files)
    press(page, "Upload and preview")
    page.get_by_role("heading", name="Check the layers").wait_for()


def reported(page, name):
    return page.locator(f"#report [data-class='{name}'] td").all_inner_texts()[1:]


def look(page, name):
    if folder := os.environ.get("GEOLOC_SCREENSHOTS"):
        page.wait_for_load_state("networkidle")
        page.screenshot(path=f"{folder}/{name}.png")


def test_washington_goes_live_is_updated_and_is_rolled_back(
    shared_data, maps, page, worker, tmp_path
):
    washington = shared_data / "municipal" / "washington_dc"
    upload(page, "Washington", sorted(washington.iterdir()))
    lights = page.get_by_role("region", name="streetlights")
    expect(lights).to_contain_text("3,963 lamp post")
    expect(lights.get_by_label("X or WKT")).to_have_value("XCOORD")
    expect(lights.get_by_label("Height column")).to_have_value("POLEHEIGHT_DESC")
    look(page, "preview")
    press(page, "Import and build")
    page.get_by_role("button", name="Activate").wait_for(timeout=240_000)
    assert City.objects.get().active_release is None
    press(page, "Activate")
    expect(page.get_by_role("status")).to_have_text("Searches now use Washington, release 1.")
    assert reported(page, "tree") == ["6,905", "6,905", "0", "0", "0"]

    meta, _, wkb, _ = pyogrio.raw.read(washington / "bike_racks.shp", max_features=500)
    pyogrio.raw.write(
        tmp_path / "bike_racks.gpkg", wkb, [], [], crs=meta["crs"], geometry_type="Point"
    )
    maps()
    upload(page, "washington", tmp_path / "bike_racks.gpkg")
    page.get_by_text("replaces the earlier layer").wait_for()
    press(page, "Import and build")
    page.get_by_text("bike rack falls from 740 to 500").wait_for(timeout=240_000)
    assert reported(page, "bike rack")[0] == "500"
    assert reported(page, "building") == ["1,899", "0", "0", "0", "0"]
    expect(page.locator("#map path.removed")).to_have_count(240)
    page.locator("#map .leaflet-tile-loaded").first.wait_for()
    look(page, "report")
    page.get_by_label("The loss is intended").check()
    press(page, "Activate")
    expect(page.get_by_role("status")).to_have_text("Searches now use Washington, release 2.")

    maps()
    look(page, "cities")
    press(page, "Roll back to release 1")
    expect(page.get_by_role("status")).to_have_text("Searches now use Washington, release 1.")
    assert City.objects.get().active_release.number == 1


def test_a_city_from_a_drawn_box_gains_a_layer_that_needed_correcting(
    maps, page, start_worker, stand_in, tmp_path
):
    stand_in.replies.append((200, BLOCK.read_text()))
    name = "<b>Town</b>"
    table = tmp_path / "<img src=x onerror=oops()>.csv"
    table.write_text("code,x,y\n" + "".join(f"<i>7,{p.x},{p.y}\n" for p in points(3)))
    with start_worker(GEOLOC_OVERPASS_URL=stand_in.url):
        form = page.get_by_role("form", name="Add a city from OpenStreetMap")
        form.get_by_label("City").fill(name)
        form.get_by_label("Box").fill("4.87,52.36,4.89,52.38")
        press(page, "Draw a box")
        area = page.locator("#map").bounding_box()
        page.mouse.move(area["x"] + 200, area["y"] + 60)
        page.mouse.down()
        page.mouse.move(area["x"] + 400, area["y"] + 200)
        page.mouse.up()
        south = form.get_by_label("Box").input_value().split(",")[1]
        assert 52.3 < float(south) < 52.37 and south != "52.36"
        press(page, "Download and preview")
        look(page, "job")
        press(page, "Import and build")
        press(page, "Activate")
        assert f"({south}0," in stand_in.requests[0][1]["data"][0]

        maps()
        upload(page, name, table)
        expect(page.get_by_role("alert")).to_contain_text("which CRS")
        page.get_by_label("CRS").fill("EPSG:28992")
        page.get_by_label("Class", exact=True).select_option(label="from code")
        press(page, "Update the preview")
        page.get_by_label("<i>7 (3)").select_option("bollard")
        look(page, "correcting")
        press(page, "Import and build")
        page.get_by_role("heading", name=f"{name}, release 2").wait_for()
        assert reported(page, "bollard")[:2] == ["3", "3"]

        maps()
        upload(page, name, table)
        page.get_by_text("3 bollard").wait_for()
        press(page, "Discard")
        page.get_by_text("Cancelled. The active map is unchanged.").wait_for()


def test_on_a_phone_an_admin_sees_every_link_and_the_whole_world(maps, page):
    command("import_gis", BLOCK)
    City.objects.update(active_release=Release.objects.get())
    page.set_viewport_size({"width": 360, "height": 800})
    maps()
    for link in page.get_by_role("navigation").get_by_role("link").all():
        expect(link).to_be_in_viewport(ratio=1)
    expect(page.locator("#map .leaflet-outlines-pane path")).to_be_attached()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.locator("#map").scroll_into_view_if_needed()
    look(page, "phone")
