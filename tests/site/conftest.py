import pytest


@pytest.fixture(params=["disk", "bucket"])
def either_storage(request, settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "media"
    if request.param == "bucket":
        request.getfixturevalue("s3")
