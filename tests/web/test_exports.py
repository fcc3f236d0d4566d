import csv
import io
from xml.etree import ElementTree

import pyogrio
import pytest
import shapely

TITLE = '=1+1 <script>alert("é")</script>\x0b'
NOTE = '@SUM(A1);=2+2, "quoted"\n<img src=x>'
KML = "{http://www.opengis.net/kml/2.2}"


@pytest.fixture
def export(api, case, search):
    api.patch(f"/api/cases/{case.pk}/", {"title": f"{TITLE}."})
    verdict = {"decision": "confirmed", "note": NOTE}
    api.put(f"/api/candidates/{search.candidates.first().pk}/verdict/", verdict, format="json")
    return lambda form: api.get(f"/api/searches/{search.pk}/export/{form}/")


@pytest.mark.parametrize("form", ["geojson", "kml"])
def test_gdal_reads_the_candidates_back(export, search, tmp_path, form):
    (tmp_path / f"case.{form}").write_bytes(export(form).content)
    points = shapely.from_wkb(pyogrio.raw.read(tmp_path / f"case.{form}")[2])
    expected = [found.point.coords for found in search.candidates.all()]
    assert abs(shapely.get_coordinates(points) - expected).max() < 1e-6


def test_a_spreadsheet_runs_nothing_whatever_its_separator(export, search):
    text = export("csv").content.decode("utf-8-sig")
    first, *rest = csv.DictReader(io.StringIO(text, newline=""))
    assert len(rest) == 9
    assert float(first["lat"]) == pytest.approx(search.candidates.first().point.y)
    assert (first["verdict"], first["note"].replace("'", "")) == ("confirmed", NOTE)
    assert first["photo_sha256"] == search.case.photos.get().sha256
    for separator in ",;\t":
        rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator)
        assert not [cell for row in rows for cell in row if cell.startswith(("=", "@"))]


def test_a_kml_balloon_shows_text_as_text(export):
    root = ElementTree.fromstring(export("kml").content)
    shown = [e.text or "" for e in root.iter() if e.tag in (f"{KML}name", f"{KML}value")]
    assert any("img src=x" in text for text in shown)
    assert not any("<" in text for text in shown)


def test_the_report_is_a_full_record_in_one_file(export, search):
    search.heading_deg, search.corrections = 90, [{"camera": {"hfov_deg": 70}}]
    search.save()
    report = export("html").content.decode()
    record = [search.case.photos.get().sha256, "Helsinki, release 1", "OpenStreetMap"]
    record += [search.model_version, "Field of view set to 70°", "Heading set to 90°", "Simulated."]
    assert [fact for fact in record if fact not in report] == []
    assert "<script" not in report and "<img src=x" not in report
    assert 'src="/' not in report and 'src="http' not in report
