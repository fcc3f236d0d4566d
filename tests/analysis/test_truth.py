import io
import zipfile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from gisdata.errors import GisError
from locator.analysis.photo_sets import uploaded
from locator.evaluation.truth import Truth, read_truth


def read(tmp_path, text):
    (tmp_path / "truth.csv").write_text(text)
    return read_truth(tmp_path / "truth.csv")


@pytest.mark.parametrize(
    "text",
    [
        "file,lat,lon,heading,projection,hfov\nphotos/a.jpg,52.5,4.25,,perspective,70.5",
        "My survey\n\nLongitude;Latitude;File Name;HFOV;Projection;Heading\n"
        "4,25;52,5;photos\\a.jpg;70,5°;Perspective;N/A\n;;;;;\n",
    ],
)
def test_a_table_as_people_save_it(tmp_path, text):
    assert read(tmp_path, text) == [Truth("photos/a.jpg", 52.5, 4.25, None, "perspective", 70.5)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,lat,lon\n1,52,4", "no column for the photos' files"),
        ("file,street\na.jpg,Dam", "no latitude and longitude"),
        ("file,lat,lon,gps_lat,gps_lon\na.jpg,52,4,53,5", "several positions"),
        ("file,lat,lon", "lists 0 photos"),
        ("file,lat,lon\n,52,4", "Row 1 under the headings names no file"),
        ("file,lat,lon\na.jpg,487000,4", 'lat of a.jpg is "487000"'),
        ("file,lat,lon\na.jpg,52,", 'lon of a.jpg is ""'),
        ("file,lat,lon,heading\na.jpg,52,4,NE", 'heading of a.jpg is "NE"'),
        ("file,lat,lon,projection\na.jpg,52,4,fisheye", 'projection of a.jpg is "fisheye"'),
    ],
)
def test_a_bad_table_names_its_fault(tmp_path, text, cause):
    with pytest.raises(GisError, match=cause):
        read(tmp_path, text)


def test_the_towns_tables_read_as_they_are(shared_data):
    for table in shared_data.glob("towns/*/truth.csv"):
        truths = read_truth(table)
        assert len(truths) == len(table.read_text().splitlines()) - 1
        assert all((table.parent / truth.name).is_file() for truth in truths)


def zipped(*names):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name in names:
            archive.writestr(name, name)
    return SimpleUploadedFile("photos.ZIP", content.getvalue())


def test_uploads_are_matched_by_the_end_of_their_path():
    files = [zipped("trip/north/1.jpg", "trip/south/1.jpg"), SimpleUploadedFile("B.JPG", b"loose")]
    found = uploaded(files)(["south/1.jpg", "north/1.jpg", "C:/photos/b.jpg", "east/1.jpg"])
    assert {name: opener().read() for name, opener in found.items()} == {
        "south/1.jpg": b"trip/south/1.jpg",
        "north/1.jpg": b"trip/north/1.jpg",
        "C:/photos/b.jpg": b"loose",
    }


@pytest.mark.parametrize(
    ("members", "names"), [(["a/1.jpg", "b/1.jpg"], ["1.jpg"]), (["1.jpg"], ["a/1.jpg", "b/1.jpg"])]
)
def test_a_photo_that_could_be_either_is_refused(members, names):
    with pytest.raises(ValueError, match="Several photos are called 1.jpg"):
        uploaded([zipped(*members)])(names)
