import csv
import io
import json
from xml.etree import ElementTree

import pytest
from django.core.management import CommandError, call_command

from locator.analysis import starting, working
from locator.analysis.models import Run, SeenPhoto
from locator.positions import distance_m, point_at
from tests.analysis.conftest import HEADING_DEG, HOSTILE_NAME
from tests.web.conftest import PANORAMA_LONLAT, amsterdam  # noqa: F401

# ruff: noqa: F811
pytestmark = pytest.mark.usefixtures("no_queue")


def printed(*arguments):
    output = io.StringIO()
    call_command(*map(str, arguments), stdout=output, stderr=io.StringIO())
    return output.getvalue()


def answer(*arguments):
    return json.loads(printed(*arguments, "--json"), parse_constant=pytest.fail)


def test_photos_are_scored_and_failures_are_listed_as_misses(release, truth_table, detector):
    result = answer("evaluate", truth_table, "--city", "town")
    assert result["queries"] == 5
    assert result["precision"] == {"10": 60, "100": 60, "500": 60, "1000": 60}
    assert result["top"] == {"1": 60, "10": 60}
    assert [
        (n["name"], n["queries"], n["known"], n["top"]["1"]) for n in result["neighbourhoods"]
    ] == [
        (HOSTILE_NAME, 0, False, None),
        ("Lake", 0, False, None),
        ("West", 5, True, 60),
    ]
    assert [(f["file"], f["error"][:21]) for f in result["failures"]] == [
        ("photos/damaged.png", "The file is not a JPE"),
        ("photos/missing.png", "The photo was not fou"),
    ]
    record = [result[key] for key in ("data", "release", "method", "detector", "seed")]
    assert record == ["real", 1, "sightline", "pixels-1", 0] and result["model"]


def test_the_ranking_is_told_only_what_was_asked_and_detections_are_reused(
    release, truth_table, detector, monkeypatch
):
    from locator.analysis import asking

    headings, rank = [], asking.rank

    def watched_rank(*arguments, hints, **options):
        headings.append(hints.heading_deg)
        return rank(*arguments, hints=hints, **options)

    monkeypatch.setattr(asking, "rank", watched_rank)
    for options in ([], ["--known-heading"], ["--known-camera"]):
        printed("evaluate", truth_table, "--method", "pyramid", *options)
    assert headings == [None] * 3 + [HEADING_DEG] * 3 + [None] * 3
    cameras = [(told.projection, told.hfov_deg) for told in detector.told]
    assert cameras == [(None, None)] * 3 + [("equirectangular", 360)] * 3
    detector.version = "pixels-2"
    printed("evaluate", truth_table, "--method", "pyramid")
    assert len(detector.told) == 9

    for run in Run.objects.all():
        assert SeenPhoto.objects.exists()
        printed("runs", "--delete", str(run.pk)[:8])
    assert not SeenPhoto.objects.exists() and (truth_table.parent / "photos/a.png").exists()


def test_a_real_panorama_gets_the_answer_of_locate(amsterdam, tmp_path):
    lon, lat = PANORAMA_LONLAT
    (tmp_path / "truth.csv").write_text(f"file,lat,lon\n{amsterdam},{lat},{lon}")
    located = answer("locate", amsterdam)["candidates"]
    is_hit = distance_m(point_at(lat, lon), point_at(located[0]["lat"], located[0]["lon"])) <= 10
    for _detected_then_reused in range(2):
        result = answer("evaluate", tmp_path / "truth.csv")
        stored = Run.objects.get(pk=result["run"]).queries.get().candidates
        assert [round(found["lat"], 7) for found in stored] == [found["lat"] for found in located]
        assert result["precision"]["10"] == 100 * is_hit


def test_the_papers_protocol_on_photos_ranks_each_ones_own_scene(release, truth_table, detector):
    result = answer("evaluate", truth_table, "--paper-protocol", "--sightline-sample", 0)
    assert [row["name"] for row in result["methods"]] == ["Random", *(f"L = {n}" for n in range(6))]
    assert result["top"]["1"] == result["methods"][-1]["top"]["1"] == 60
    assert result["median_error_m"] == 0
    assert result["methods"][0]["top"]["10"] == round(1000 / release.scene_count, 2)
    names = [(row["name"], row["queries"]) for row in result["ablation"]]
    assert names == [("All classes", 5), ("No building", 5), ("No tree", 5)]


def test_the_simulated_protocol_and_its_files(release, tmp_path):
    options = ["--scenes", 300, "--sample", 30, "--sightline-sample", 3]
    text = printed("evaluate", "--simulate", "--paper-protocol", *options)
    assert "Every method (simulated)" in text and "20.19" in text and "of the real ones" in text
    run = Run.objects.get()
    methods = {row["name"]: row for row in run.report["methods"]}
    assert (len(run.gallery), methods["L = 0"]["queries"], methods["sightline"]["queries"]) == (
        300,
        30,
        3,
    )
    assert methods["L = 4"]["top10"]["value"] > 3 * methods["Random"]["top10"]["value"]
    assert methods["L = 5"]["p10"] == run.overall["p10"]
    assert methods["sightline"]["p10"]["value"] > 50

    printed("runs", "--show", run.pk, "--export", tmp_path)
    assert len(charts := list(tmp_path.glob("*.svg"))) == 5
    for chart in charts:
        assert "Simulated views" in "".join(ElementTree.parse(chart).getroot().itertext())
    assert HOSTILE_NAME in "".join(ElementTree.parse(tmp_path / "spread.svg").getroot().itertext())
    east, lake, _ = csv.DictReader((tmp_path / "areas.csv").read_text("utf-8-sig").splitlines())
    assert (east["name"], lake["p10"], lake["data"]) == (f"'{HOSTILE_NAME}", "", "simulated")
    lines = json.loads((tmp_path / "queries.geojson").read_text())["features"]
    for line in lines:
        ends = [point_at(lat, lon) for lon, lat in line["geometry"]["coordinates"]]
        assert distance_m(*ends) == pytest.approx(line["properties"]["error_m"], abs=0.05)
    assert len(lines) == 30


def test_a_city_without_neighbourhoods_gets_hexagons_and_a_seed_repeats(add_release):
    add_release("building", "road", "tree")
    options = ["--simulate", "--per-area", 2, "--method", "pyramid", "--known-heading"]
    first, again, other = (answer("evaluate", *options, "--seed", seed) for seed in (5, 5, 6))
    assert first["neighbourhoods"][0]["name"].startswith("Hexagon 1")
    assert not any(cell["known"] for cell in first["neighbourhoods"])
    asked = [
        list(Run.objects.get(pk=result["run"]).queries.values_list("lat", "checksum", "error_m"))
        for result in (first, again, other)
    ]
    assert asked[0] == asked[1] != asked[2]
    assert answer("runs", "--compare", first["run"], again["run"])["precision"]["10"] == 0


def test_an_interrupted_run_goes_on_but_not_with_other_models(release, monkeypatch):
    runs = [starting.start_simulated(release, None, per_area=1, method="pyramid") for _ in "ab"]
    for run in runs:
        working.prepare(run)
        assert working.work_on(run, seconds=0)
    runs[0].queries.filter(is_done=False).update(attempts=3)  # it killed three workers
    result = answer("runs", "--resume", runs[0].pk)
    assert [failure["error"][:26] for failure in result["failures"]] == [
        "The worker stopped 3 times"
    ]
    assert runs[0].queries.first().attempts == 1
    monkeypatch.setattr(working, "matching_version", lambda: "newer")
    with pytest.raises(CommandError, match="The models changed"):
        printed("runs", "--resume", runs[1].pk)


def test_refusals_name_their_cause_and_store_nothing(release, truth_table):
    def table(name, text):
        (truth_table.parent / name).write_text(text)
        return truth_table.parent / name

    for arguments, cause in [
        ([], "either a truth table or --simulate"),
        (["absent.csv"], "absent.csv: No such file"),
        ([truth_table, "--city", "Atlantis"], "no city called Atlantis"),
        ([truth_table, "--per-area", 3], 'no use for "per area"'),
        (["--simulate", "--per-area", 0], "from 1 to 200"),
        ([table("swapped.csv", "file,lat,lon\nphotos/a.png,10,60")], "No position .* lies in Town"),
        ([table("moved.csv", "file,lat,lon\na.png,60,10")], "None of the table's photos"),
        ([table("flat.csv", "file,lat,lon\nphotos/a.png,60,10"), "--paper-protocol"], "headings"),
    ]:
        with pytest.raises(CommandError, match=cause):
            printed("evaluate", *arguments)
    assert not Run.objects.exists()
