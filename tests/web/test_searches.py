import io
from dataclasses import replace

import pytest
from django.core.management import call_command
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.validation import validate_schema

from locator import observing, searching
from locator.matching.ranking import rank
from locator.positions import box_around, distance_m, point_at

WORDS = "a large building on the left, two trees ahead and a lamp post behind, all very gloomy"


@pytest.fixture
def rank_again(api, case, finish):
    def rank_again(**options):
        return finish(api.post(f"/api/cases/{case.pk}/searches/", options, format="json").json())

    return rank_again


@pytest.fixture
def nearby(case):
    return box_around(case.simulated_at, 60)


def miss_m(place, point):
    return distance_m(point_at(place["lat"], place["lon"]), point)


def test_a_candidate_has_a_name_links_and_evidence_around_it(api, case, search):
    result = api.get(f"/api/searches/{search.pk}/").json()
    assert "OpenStreetMap" in result["release"]["attribution"]
    best = api.get(f"/api/candidates/{result['candidates'][0]['id']}/").json()
    assert miss_m(best, case.simulated_at) < 10
    assert best["street"] and "within 10 m" in best["chance"]
    pose = f"viewpoint={best['lat']:.6f},{best['lon']:.6f}&heading={round(best['heading_deg'])}"
    assert best["links"]["Google Street View"].endswith(pose)
    walls = [f for f in best["evidence"][0]["findings"] if f["class_name"] == "building"]
    assert sum(f["status"] == "agrees" for f in walls) > sum(
        f["status"] == "disagrees" for f in walls
    )
    nearest = min(walls, key=lambda wall: wall["distance_m"] or 999)
    assert distance_m(point_at(*nearest["lines_lonlat"][0][0][::-1]), case.simulated_at) < 150


def test_corrections_change_the_ranking_without_detecting_again(
    search, rank_again, nearby, monkeypatch
):
    monkeypatch.delattr(observing, "see_photo")
    walls = [found for found in search.views[0]["objects"] if found["label"] == "building"]
    edits = [
        {"action": "relabel", "label": "building", "box": wall["box"], "to_label": "sky"}
        for wall in walls[:2]
    ]
    camera = {"projection": "equirectangular", "hfov_deg": 360, "roll_deg": 2}
    result = rank_again(corrections=[{"edits": edits, "camera": camera}], within=nearby)
    assert result["candidates"][0]["score"] < search.candidates.first().score
    assert result["views"][0]["camera"]["roll_deg"] == 2
    assert "Rotation set to 2°" in result["corrections_made"]
    assert search.candidates.count() == 10


def test_hints_bind_and_are_kept_for_the_next_search(search, rank_again, nearby):
    heading_deg = (search.candidates.first().heading_deg + 120) % 360
    rank_again(heading_deg=heading_deg, within=nearby, top=2)
    candidates = rank_again(top=4)["candidates"]
    assert len(candidates) == 4
    for found in candidates:
        assert abs((found["heading_deg"] - heading_deg + 180) % 360 - 180) < 10
        assert miss_m(found, search.case.simulated_at) < 95


def test_an_area_off_the_map_is_a_stated_failure(api, rank_again):
    result = rank_again(within=[4, 52, 5, 53])
    assert (result["stage"], result["candidates"]) == ("failed", [])
    assert "area" in result["error"]
    assert api.get(f"/api/searches/{result['id']}/export/csv/").status_code == 400


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"corrections": [{}, {}]}, "2 photos, of 1"),
        ({"corrections": [{"camera": {"projection": "perspective", "hfov_deg": 200}}]}, "170"),
        (
            {
                "corrections": [
                    {"edits": [{"action": "move", "label": "tree", "box": [0, 0, 1, 1]}]}
                ]
            },
            "to_box",
        ),
        (
            {"corrections": [{"edits": [{"action": "add", "label": "tree", "box": [1, 0, 0, 1]}]}]},
            "A box is",
        ),
        ({"top": 101}, "100"),
        ({"release": 10**6}, "does not exist"),
        ([], "dictionary"),
    ],
)
def test_bad_options_are_refused_with_the_reason(api, case, options, reason):
    refusal = api.post(f"/api/cases/{case.pk}/searches/", options, format="json")
    assert (refusal.status_code, case.searches.count()) == (400, 1)
    assert reason in refusal.content.decode()


def test_a_verdict_stays_with_its_place_in_later_searches(api, search, rank_again, nearby):
    path = f"/api/candidates/{search.candidates.first().pk}/verdict/"
    api.put(path, {"decision": "rejected"})
    api.put(path, {"decision": "confirmed", "note": "The tram stop matches."})
    first, second = rank_again(within=nearby, top=2)["candidates"]
    assert (first["verdict"]["decision"], second["verdict"]) == ("confirmed", None)
    api.delete(path)
    assert not search.case.verdicts.exists()


def test_an_older_release_can_be_searched(api, case, search, finish, tmp_path):
    lon, lat = case.simulated_at.coords
    (tmp_path / "pylon.csv").write_text(f"lon,lat\n{lon},{lat + 0.0002}\n")
    call_command("import_gis", tmp_path / "pylon.csv", city="Helsinki")
    call_command("build_descriptors", city="Helsinki")

    def find_pylon(**options):
        fields = {"description": "a pylon ahead", "top": 1, **options}
        return finish(api.post("/api/cases/", fields).json()["searches"][0])

    assert miss_m(find_pylon()["candidates"][0], case.simulated_at) < 150
    assert "holds no pylon" in find_pylon(release=search.release_id)["error"]


def test_a_description_becomes_a_sketch_and_places_with_evidence(api, finish):
    reading = api.post("/api/sketches/", {"description": WORDS}).json()
    assert len(reading["understood"]) == 3
    assert "gloomy" in " ".join(reading["ignored"])
    result = finish(api.post("/api/cases/", {"description": WORDS}).json()["searches"][0])
    assert result["sketch"] == reading["sketch"]
    best = api.get(f"/api/candidates/{result['candidates'][0]['id']}/").json()
    found = [(f["status"], len(f["lines_lonlat"])) for f in best["evidence"][0]["findings"]]
    assert found == [("agrees", 1), ("agrees", 2), ("agrees", 1)]


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({}, "Give a photo"),
        ({"description": "it was raining"}, "Name something"),
        ({"description": "tree " * 500}, "2000"),
        ({"sketch": {"items": [{"class_name": "dragon"}]}}, "class_name must be"),
    ],
)
def test_a_case_with_nothing_to_search_for_is_refused(api, fields, reason):
    assert reason in api.post("/api/cases/", fields, format="json").content.decode()


def test_a_claim_is_weighed_and_leaves_the_ranking_alone(api, case, search, finish, monkeypatch):
    rankings = {}

    def check(lat, lon, reliable=True):
        def rank_once(*query, hints, **options):
            if hints not in rankings:
                rankings[hints] = rank(*query, hints=hints, **options)
            return replace(rankings[hints], reliable=reliable)  # so that each outcome is reached

        monkeypatch.setattr(searching, "rank", rank_once)
        claim = api.post(f"/api/searches/{search.pk}/claims/", {"position": f"{lat}, {lon}"})
        return finish(claim.json(), "claim")

    before, truth = api.get(f"/api/searches/{search.pk}/").json(), case.simulated_at
    true = check(truth.y, truth.x)
    assert true["outcome"] == "supported"
    assert true["near"]["score"] > true["elsewhere"]["score"]
    assert check(truth.y, truth.x, reliable=False)["outcome"] == "best_fit"
    far = max(before["candidates"], key=lambda found: miss_m(found, truth))
    false = check(far["lat"], far["lon"])
    assert false["outcome"] == "contradicted"
    assert miss_m(false["elsewhere"], truth) < 10 < miss_m(false["near"], truth)
    assert check(far["lat"], far["lon"], reliable=False)["outcome"] == "undecided"
    assert "no place to stand" in check(52.37, 4.89)["error"]
    assert api.get(f"/api/searches/{search.pk}/").json() | {"claims": []} == before


def test_the_schema_is_valid_and_has_no_guesses():
    call_command("spectacular", fail_on_warn=True, stdout=io.StringIO())
    schema = SchemaGenerator().get_schema(public=True)
    validate_schema(schema)
    assert "/api/searches/{id}/claims/" in schema["paths"]
