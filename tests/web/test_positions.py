import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from locator.gps_tags import read_gps_tag
from locator.positions import parse_box, parse_position
from tests.web.image_forms import encode, gps_exif, heic


@pytest.mark.parametrize(
    "text",
    [
        "-33.8568, 151.2153",
        " (-33.8568 151.2153)\n",
        "−33,8568; 151,2153",
        "-33,8568, 151,2153",
        "33.8568° S, 151.2153° E",
        "33°51'24.5\"S 151°12'55.1\"E",
        "33° 51.408′ s, 151° 12.918′ e",
    ],
)
def test_a_position_is_read_as_people_copy_it(text):
    assert parse_position(text).coords == pytest.approx((151.2153, -33.8568), abs=1e-5)


@pytest.mark.parametrize("text", ["", "Helsinki", "60.17", "151.2, -33.8", "nan, 0", "60,17,24,94"])
def test_anything_else_is_refused(text):
    with pytest.raises(ValueError, match="latitude, then the longitude"):
        parse_position(text)


@given(st.floats(-90, 90), st.floats(-180, 180))
def test_any_position_survives_being_typed(lat, lon):
    assert parse_position(f"{lat:.7f},{lon:.7f}").coords == pytest.approx((lon, lat), abs=1e-6)


@pytest.mark.parametrize("given", ["1,2,3", "3,2,1,4", "1,2,3,nan", [1, 2, 3, None], {}, 5, "a,b"])
def test_a_bad_area_is_refused(given):
    with pytest.raises(ValueError, match="west,south,east,north"):
        parse_box(given)


@pytest.mark.parametrize("form", ["JPEG", "PNG", "WEBP", "TIFF", "HEIC"])
def test_a_gps_tag_is_read_unless_it_is_absent_or_empty(form):
    def tag(**options):
        image = Image.new("RGB", (64, 64))
        data = heic(image, **options) if form == "HEIC" else encode(image, form, **options)
        return read_gps_tag(io.BytesIO(data))

    assert tag(exif=gps_exif(-34.6, -58.4)).coords == pytest.approx((-58.4, -34.6))
    assert tag(exif=gps_exif(0.0, 0.0)) is None
    assert tag() is None
