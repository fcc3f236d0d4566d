"""Searching without knowing the city: in Helsinki, and in a hamlet that sorts before it."""

import json

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from gisdata.models import City
from locator.cases import copy_example
from locator.models import Case
from locator.positions import box_around, distance_m, point_at
from tests.web.conftest import path_of
from tests.web.test_commands import run
from tests.world.checkpoints import model_sure_of

HAMLET_LONLAT = (10.0, 57.0)


@pytest.fixture
def hamlet(helsinki, tmp_path):
    """One short road, one house, and the only pylon."""
    shapes = {
        "road": "LINESTRING (10 57, 10.001 57)",
        "building": "POLYGON ((10 57.0001, 10.0003 57.0001, 10.0003 57.0002, 10 57.0001))",
        "pylon": "POINT (10.0008 57.0002)",
    }
    for name, shape in shapes.items():
        (tmp_path / f"{name}.csv").write_text(f'id,wkt\n1,"{shape}"\n')
    call_command("import_gis", *tmp_path.glob("*.csv"), city="Aaby", crs="EPSG:4326")
    call_command("build_descriptors", city="Aaby")
    return City.objects.named("Aaby")


@pytest.fixture
def search_anywhere(api, case, finish):
    unplaced = copy_example(Case.objects.examples().earliest("created_at"), case.owner)
    Case.objects.filter(pk=unplaced.pk).update(city=None)
    path = f"/api/cases/{unplaced.pk}/searches/"
    return lambda **options: finish(api.post(path, options, format="json").json())


def test_the_prior_orders_the_cities_and_changes_no_chance(
    hamlet, case, search, search_anywhere, settings, tmp_path
):
    plain = search_anywhere(top=2)
    assert (plain["release"], plain["world"]) == (None, None)
    assert [(c["name"], c["prior"]) for c in plain["cities"]] == [
        ("Aaby", None),
        ("Helsinki", None),
    ]
    assert sum(city["probability"] for city in plain["cities"]) < 1
    best = plain["candidates"][0]
    assert (best["city"], best["release"]) == ("Helsinki", search.release_id)
    assert distance_m(point_at(best["lat"], best["lon"]), case.simulated_at) < 10
    assert best["probability"] < search.candidates.first().probability

    settings.GEOLOC_WORLD_MODEL = tmp_path / "model.safetensors"
    model_sure_of(case.simulated_at.coords, [HAMLET_LONLAT]).save(settings.GEOLOC_WORLD_MODEL)
    hinted = search_anywhere()
    assert [city["name"] for city in hinted["cities"]] == ["Helsinki", "Aaby"]
    assert hinted["cities"][0]["prior"] > hinted["cities"][1]["prior"] > 0
    assert hinted["world"]["heat"][0][:2] == pytest.approx([best["lat"], best["lon"]], abs=0.01)
    assert hinted["candidates"][0]["probability"] == pytest.approx(best["probability"])

    (told,) = run("locate", path_of(case, "original"), "--any-city", "--top", 1)
    assert [city["name"] for city in told["cities"]] == ["Helsinki", "Aaby"]
    assert (told["candidates"][0]["city"], told["release"]) == ("Helsinki", None)


def test_a_broken_checkpoint_stops_no_search_and_an_area_picks_its_city(
    hamlet, search_anywhere, settings, tmp_path
):
    settings.GEOLOC_WORLD_MODEL = tmp_path / "road.csv"
    result = search_anywhere(within=box_around(point_at(57, 10), 100), top=2)
    assert "could not be loaded" in result["world"]["error"]
    assert [found["city"] for found in result["candidates"]] == ["Aaby", "Aaby"]
    assert [city["passed_over"] for city in result["cities"]] == ["", "Outside the search area."]
    assert "area" in search_anywhere(within=[0, 0, 1, 1])["error"]


def test_each_side_of_a_claim_is_in_its_own_city(hamlet, api, search, search_anywhere, finish):
    path = f"/api/searches/{search_anywhere(top=1)['id']}/claims/"
    claim = finish(api.post(path, {"position": "57, 10"}).json(), "claim")
    assert claim["outcome"] in ("contradicted", "undecided")
    assert (claim["near"]["city"], claim["near"]["release"]) == ("Aaby", hamlet.active_release_id)
    assert (claim["elsewhere"]["city"], claim["elsewhere"]["release"]) == (
        "Helsinki",
        search.release_id,
    )


def test_a_city_that_cannot_answer_is_named_and_exports_carry_the_right_map(hamlet, api, finish):
    created = api.post("/api/cases/", {"description": "a pylon ahead", "any_city": True}).json()
    result = finish(created["searches"][0])
    assert created["city"] is None and "holds no pylon" in result["cities"][1]["passed_over"]
    assert api.get(f"/api/cases/{created['id']}/").json()["best"]["city"] == "Aaby"
    export = f"/api/searches/{result['id']}/export"
    row = json.loads(api.get(f"{export}/geojson/").content)["features"][0]["properties"]
    assert (row["city"], row["release"], row["attribution"]) == ("Aaby", "Aaby, release 1", "")
    report = api.get(f"{export}/html/").content.decode()
    assert ", Aaby</h2>" in report and "Helsinki, release 1" in report
    (told,) = run("describe", "a pylon ahead", "--any-city")
    assert told["candidates"][0]["probability"] == result["candidates"][0]["probability"]


def test_any_city_is_refused_beside_a_city_and_without_any(api, helsinki):
    fields = {"description": "a tree", "any_city": True}
    assert "leave out city" in api.post("/api/cases/", fields | {"city": "Helsinki"}).text
    with pytest.raises(CommandError, match="Leave out --city"):
        run("describe", "a tree", "--any-city", "--city", "Helsinki")
    City.objects.update(active_release=None)
    assert "No city can be searched" in api.post("/api/cases/", fields).text


def test_candidates_stored_without_a_release_get_their_searchs(search):
    connection.check_constraints()  # or PostgreSQL alters no table in this transaction
    MigrationExecutor(connection).migrate([("locator", "0001_initial")])
    call_command("migrate", "locator", verbosity=0)
    assert {found.release for found in search.candidates.all()} == {search.release}
