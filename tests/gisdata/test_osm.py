from pathlib import Path

import osmium
import pytest
from django.core.management import CommandError

from gisdata import overpass
from gisdata.models import City
from gisdata.readers import read_city_map
from tests.gisdata.files import command, read

BLOCK = Path(__file__).with_name("block.osm")
VISIBLE = {"building": 1, "lamp_post": 1, "path": 1, "road": 1, "square": 1, "tree": 1}
BOX = "-77.04,38.89,-77.03,38.9"


def test_xml_and_pbf_give_the_same_visible_objects(tmp_path):
    with osmium.SimpleWriter(tmp_path / "block.osm.pbf") as writer:
        osmium.apply(BLOCK, writer)
    assert read(BLOCK).counts == read(tmp_path / "block.osm.pbf").counts == VISIBLE


def test_courtyards_heights_and_cut_ways():
    found = read_city_map([BLOCK]).objects
    assert len(found["building"].geometries[0].interiors) == 1
    heights_m = [found[name].heights_m[0] for name in ("building", "tree", "lamp_post")]
    assert heights_m == pytest.approx([12.192, 12.5, 12])
    assert [round(line.length) for line in found["road"].geometries] == [54, 89]


def test_what_is_left_out_is_counted():
    assert {(i.kind, i.object_class, i.reason) for i in read(BLOCK).incidents} == {
        ("skipped", "bench", "underground"),
        ("skipped", "building", "underground"),
        ("skipped", "road", "underground"),
        ("skipped", "water", "no usable position"),
        ("repaired", "road", "open, or cut by the extract"),
    }


def test_a_class_picks_among_the_tags():
    assert read(BLOCK, object_class="tree").counts == {"tree": 1}


@pytest.fixture
def pauses(stand_in, settings, monkeypatch, db):
    settings.GISDATA_OVERPASS_URL = stand_in.url
    waited = []
    monkeypatch.setattr(overpass, "sleep", waited.append)
    return waited


def test_a_box_is_downloaded_by_the_servers_rules(stand_in, pauses):
    stand_in.replies += [(429, "rate_limited"), (504, "timeout"), (200, BLOCK.read_text())]
    assert command("import_gis", "--osm-box", BOX)["objects"] == VISIBLE
    assert sum(pauses) == 2 * 30
    headers, form = stand_in.requests[-1]
    assert headers["User-Agent"].startswith("Geoloc/")
    assert 'nwr["building"](38.890000,-77.040000,38.900000,-77.030000);' in form["data"][0]


@pytest.mark.parametrize(
    ("replies", "problem"),
    [
        ([(429, "")] * 3, "is busy"),
        ([(406, "")], "refused the request .406"),
        ([(200, "<html>Sign in to this network</html>")], "not a whole map"),
        ([(200, BLOCK.read_text()[:900])], "not a whole map"),
        (
            [
                (
                    200,
                    "<osm><remark> runtime error: Query timed out &quot;here&quot;</remark></osm>",
                )
            ],
            'gave up .runtime error: Query timed out "here"',
        ),
    ],
)
def test_a_failed_download_imports_nothing(stand_in, pauses, settings, replies, problem):
    stand_in.replies += replies
    before = set(settings.GISDATA_UPLOAD_ROOT.iterdir())
    with pytest.raises(CommandError, match=problem):
        command("import_gis", "--osm-box", BOX)
    assert len(stand_in.requests) == len(replies)
    assert not City.objects.exists()
    assert set(settings.GISDATA_UPLOAD_ROOT.iterdir()) <= before


@pytest.mark.parametrize("box", ["4,52,5,53", "5,52,4,53", "4,52,4.1", "nan,52,4,53"])
def test_a_bad_box_is_refused_before_any_request(stand_in, pauses, box):
    with pytest.raises(CommandError, match="box"):
        command("import_gis", "--osm-box", box)
    assert not stand_in.requests
