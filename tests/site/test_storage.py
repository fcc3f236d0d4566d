"""Users' files in either storage, and a worker that shares no folder with the web server."""

import io
from functools import partial

import pytest
from django.contrib.auth.models import User
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import Image

from geoloc_site.services import wait_until
from gisdata import jobs, stored_files
from gisdata.cleanup import clean_up
from gisdata.models import Release
from gisdata.stored_files import keys_under
from locator.analysis import starting
from locator.cases import new_case
from locator.evaluation.truth import Truth
from locator.loose_folders import LooseFolder, remove_if_loose
from locator.models import Case, Detection
from tests.gisdata.files import TOWER_LONLAT, command, write_town
from tests.web.conftest import client_of
from tests.web.image_forms import gps_exif, jpeg

PHOTO = jpeg(Image.new("RGB", (96, 64), "teal"), exif=gps_exif(52.0, 4.0))


def open_case(*contents, **fields):
    with new_case([ContentFile(data, "street.jpg") for data in contents], **fields) as case:
        return case


def test_a_case_is_served_from_the_storage_and_deleted_there(either_storage, transactional_db):
    owner = User.objects.create_user("owner")
    with pytest.raises(ValueError, match="not a JPEG"):
        open_case(PHOTO, b"text", owner=owner)
    api, path = client_of(owner), f"/api/cases/{open_case(PHOTO, owner=owner).pk}/"
    assert len(list(keys_under("cases"))) == 3
    (photo,) = api.get(path).json()["photos"]
    assert photo["gps_tag"] == {"lat": 52.0, "lon": 4.0}
    assert api.get(photo["urls"]["original"]).getvalue() == PHOTO
    assert Image.open(io.BytesIO(api.get(photo["urls"]["preview"]).content)).size == (96, 64)
    api.delete(path)
    assert stored_files.contents("cases") == ([], [])
    assert not LooseFolder.objects.exists()


def test_files_that_could_not_be_deleted_are_not_forgotten(s3, transactional_db):
    case = open_case(PHOTO)
    folder, files = case.folder, {one.key: one.get()["Body"].read() for one in s3.objects.all()}
    s3.objects.delete()
    s3.delete()  # so that every request to it fails
    case.delete()
    assert not Case.objects.exists() and LooseFolder.objects.get().key == folder

    s3.create()
    for key, data in files.items():
        s3.put_object(Key=key, Body=data)
    remove_if_loose(folder)
    assert not list(s3.objects.all()) and not LooseFolder.objects.exists()


def test_a_repeated_run_keeps_its_photos(either_storage, transactional_db, tmp_path):
    command("import_gis", write_town(tmp_path / "town"))
    Release.objects.update(scene_count=1)
    release, (lon, lat) = Release.objects.get(), TOWER_LONLAT
    truths = [Truth(name, lat, lon, None, "", None) for name in ("one.jpg", "same.jpg")]
    run = starting.start_real(
        release, None, truths, lambda names: dict.fromkeys(names, partial(io.BytesIO, PHOTO))
    )
    repeat = starting.repeat(run, release, None)
    run.delete()
    assert [key.rpartition("/")[0] for key in keys_under("runs")] == [repeat.folder]
    with repeat.queries.last().open_photo() as file:
        assert file.read() == PHOTO


def test_only_the_files_of_no_open_import_are_cleaned_up(either_storage, db):
    job = jobs.start("Town", [SimpleUploadedFile("bäume.csv", b"x,y")])
    default_storage.save("imports/of-a-killed-upload/trees.csv", ContentFile(b"x,y"))
    clean_up()
    assert list(keys_under("imports")) == [f"imports/{job.pk}/bäume.csv"]


def test_a_worker_with_a_home_of_its_own_reads_what_was_uploaded(
    s3, transactional_db, start_worker, settings, tmp_path
):
    settings.MEDIA_ROOT = tmp_path / "unused"
    files = write_town(tmp_path / "town").iterdir()
    job = jobs.start("Town", [SimpleUploadedFile(file.name, file.read_bytes()) for file in files])
    case = open_case(PHOTO)
    search = case.searches.create()
    home = tmp_path / "worker"
    elsewhere = {"GEOLOC_HOME": str(home), "CELERY_BROKER_URL": settings.CELERY_BROKER_URL}
    with start_worker("--queues=maps,detection", **elsewhere):
        wait_until(lambda: job.refresh_from_db() or not job.is_busy, "The import never ended.")
        wait_until(
            lambda: search.refresh_from_db() or search.error or Detection.objects.exists(),
            "The photo was never read.",
        )
    assert (job.state, job.error, search.error) == ("preview", "", "")
    assert {"tree": 20} in [layer["objects"] for layer in job.previews]
    assert not list((home / "uploads").iterdir())
    assert not settings.MEDIA_ROOT.exists() and not (home / "media" / "cases").exists()
