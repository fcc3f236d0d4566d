import hashlib
import io

import pytest
from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import Image
from rest_framework.throttling import ScopedRateThrottle

from locator.models import Case
from tests.web.image_forms import gps_exif, heic, jpeg

PICTURE = Image.new("RGB", (96, 64), "teal")


def upload(api, *files, **fields):
    photos = [SimpleUploadedFile(name, data) for name, data in files]
    return api.post("/api/cases/", {"photos": photos, **fields})


def everything_stored():
    return Case.objects.count(), sorted(settings.MEDIA_ROOT.rglob("*"))


def test_the_original_comes_back_unmodified_and_never_as_a_page(api):
    data = heic(PICTURE, exif=gps_exif(52.0, 4.0))
    (photo,) = upload(api, ("bäume <b>.html", data)).json()["photos"]
    assert photo["sha256"] == hashlib.sha256(data).hexdigest()
    assert photo["gps_tag"] == {"lat": 52.0, "lon": 4.0}
    original = api.get(photo["urls"]["original"])
    assert original.getvalue() == data
    assert original["Content-Type"] == "application/octet-stream"
    assert original["Content-Disposition"].startswith("attachment")
    turned = Image.open(io.BytesIO(api.get(photo["urls"]["preview"] + "?turns=1").content))
    assert turned.size == (64, 96)
    assert not turned.getexif().get_ifd(0x8825)


@pytest.mark.parametrize(
    ("data", "fields", "reason"),
    [
        (b"%PDF-1.7", {}, "second.jpg: The file is not a JPEG"),
        (jpeg(PICTURE)[:-40], {}, "second.jpg: The image is truncated"),
        (jpeg(PICTURE), {"city": "Atlantis"}, "no city called Atlantis"),
        (jpeg(PICTURE), {"heading_deg": "nan"}, "valid number"),
        (jpeg(PICTURE), {"heading": "90"}, "no such field"),
        (jpeg(PICTURE), {"within": "25,60,24,61"}, "west below east"),
        (jpeg(PICTURE), {"description": "a tree"}, "not both"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refused_upload_says_why_and_leaves_nothing(api, data, fields, reason):
    before = everything_stored()
    refusal = upload(api, ("first.jpg", jpeg(PICTURE)), ("second.jpg", data), **fields)
    assert (refusal.status_code, everything_stored()) == (400, before)
    assert reason in refusal.content.decode()


def test_a_full_disk_leaves_nothing(api, monkeypatch):
    def fail(preview):
        raise OSError(28, "No space left on device")

    before = everything_stored()
    monkeypatch.setattr(ContentFile, "chunks", fail)
    refusal = upload(api, ("street.jpg", jpeg(PICTURE)))
    assert (refusal.status_code, everything_stored()) == (507, before)
    assert "No space left" in refusal.json()["detail"]


def test_too_much_is_refused_before_it_is_read(api):
    assert api.post("/api/cases/", {"title": "x"}, CONTENT_LENGTH=str(3 * 10**9)).status_code == 413
    assert "no more than 8" in upload(api, *[("a.jpg", b"x")] * 9).content.decode()


def test_uploads_are_rate_limited(api, monkeypatch):
    monkeypatch.setitem(ScopedRateThrottle.THROTTLE_RATES, "uploads", "2/hour")
    codes = [upload(api, ("street.jpg", jpeg(PICTURE))).status_code for _ in range(3)]
    assert codes == [201, 201, 429]
    assert api.get("/api/cases/").status_code == 200


def test_the_history_is_paged_and_can_be_filtered(api, case, django_assert_max_num_queries):
    for number in range(30):
        api.post("/api/cases/", {"description": "a tree", "title": f"100% case {number}"})
    with django_assert_max_num_queries(8):
        first = api.get("/api/cases/").json()
    assert (first["count"], first["results"][0]["title"]) == (31, "100% case 29")
    oldest = api.get(first["next"]).json()["results"][-1]
    assert oldest["best"]["probability"] == case.searches.get().candidates.first().probability
    assert api.get("/api/cases/", {"q": "% CASE 2"}).json()["count"] == 11
