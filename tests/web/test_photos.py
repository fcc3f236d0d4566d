import io
import subprocess
import sys

import numpy as np
import pytest
import pyvips
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from locator.vision.photos import PhotoError, read_photo
from tests.web.image_forms import COLOUR_FORMS, GREY_FORMS, encode, jpeg

BLOCKS = np.random.default_rng(0).integers(70, 190, (3, 4, 3), dtype=np.uint8)
PICTURE = Image.fromarray(BLOCKS).resize((256, 192), Image.Resampling.BILINEAR)


@pytest.mark.parametrize("form", [*COLOUR_FORMS, *GREY_FORMS])
def test_every_form_gives_the_same_upright_pixels(form):
    expected = PICTURE.convert("L").convert("RGB") if form in GREY_FORMS else PICTURE
    rgb = read_photo(io.BytesIO((COLOUR_FORMS | GREY_FORMS)[form](PICTURE)))
    assert (rgb.shape, rgb.dtype) == ((192, 256, 3), np.uint8)
    assert np.abs(rgb - np.asarray(expected, float)).mean() < 3


def test_content_decides_the_format_not_the_name(tmp_path):
    (tmp_path / "bäume[1].jpg").write_bytes(encode(PICTURE, "PNG"))
    assert np.array_equal(read_photo(tmp_path / "bäume[1].jpg"), np.asarray(PICTURE))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.sampled_from(["png", "webp", "tiff", "rotated jpeg", "cmyk"]), st.floats(0, 0.95))
def test_a_file_cut_anywhere_is_refused(form, kept):
    data = COLOUR_FORMS[form](PICTURE)
    with pytest.raises(PhotoError):
        read_photo(io.BytesIO(data[: int(len(data) * kept)]))


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "not a JPEG"),
        (b'<svg xmlns="http://www.w3.org/2000/svg" width="99" height="99"/>', "not a JPEG"),
        (encode(PICTURE, "GIF"), "not a JPEG"),
        (jpeg(PICTURE)[:-900], "truncated"),
        (COLOUR_FORMS["heic"](PICTURE)[:-300], "truncated"),
        (jpeg(PICTURE.resize((20, 20))), "too small"),
    ],
    ids=["empty", "svg", "gif", "cut jpeg", "cut heic", "tiny"],
)
def test_a_refusal_gives_the_reason(data, reason):
    with pytest.raises(PhotoError, match=reason):
        read_photo(io.BytesIO(data))


def test_a_missing_file_is_a_sentence(tmp_path):
    with pytest.raises(PhotoError, match="No such file"):
        read_photo(tmp_path / "absent.jpg")


def test_too_many_pixels_are_refused_from_the_header_alone():
    header = pyvips.Image.black(16000, 15700).write_to_buffer(".png[compression=1]")[:20000]
    with pytest.raises(PhotoError, match="250 megapixels"):
        read_photo(io.BytesIO(header))


def test_the_largest_photo_is_never_whole_in_memory(tmp_path):
    pyvips.Image.black(20000, 12500, bands=3).write_to_file(f"{tmp_path}/big.png", compression=1)
    script = (
        "import pathlib, sys; from locator.vision.photos import read_photo;"
        "assert read_photo(sys.argv[1]).shape == (2000, 3200, 3);"
        "print(pathlib.Path('/proc/self/status').read_text().split('VmHWM:')[1].split()[0])"
    )
    peak_kb = subprocess.check_output([sys.executable, "-c", script, tmp_path / "big.png"])
    assert int(peak_kb) < 500_000  # its pixels alone are 750 MB
