import shutil

import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command

from gisdata.models import City, GisObject
from locator.building import open_index
from tests.gisdata.files import command, write_town


def test_a_backup_brings_back_maps_people_and_photos(transactional_db, settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "media"
    town, backup = write_town(tmp_path / "town"), tmp_path / "backup.zip"
    command("import_gis", town)
    scenes = command("build_descriptors")["scenes"]
    User.objects.create_user("owner", password="a long secret")
    photo = settings.MEDIA_ROOT / "cases" / "one" / "0-original"
    photo.parent.mkdir(parents=True)
    photo.write_bytes(b"pixels")
    objects = list(GisObject.objects.order_by("pk").values())
    call_command("backup", backup)
    with pytest.raises(CommandError, match="exists"):
        call_command("backup", backup)
    with pytest.raises(CommandError, match="already holds data"):
        call_command("restore", backup)

    shutil.rmtree(settings.MEDIA_ROOT)
    command("releases", "--delete", 1)
    User.objects.all().delete()
    (tmp_path / "cut.zip").write_bytes(backup.read_bytes()[:-50])
    with pytest.raises(CommandError, match="damaged"):
        call_command("restore", tmp_path / "cut.zip")
    call_command("restore", backup)

    assert photo.read_bytes() == b"pixels"
    assert User.objects.get().check_password("a long secret")
    assert list(GisObject.objects.order_by("pk").values()) == objects
    assert open_index(City.objects.get().active_release).scene_count == scenes
    assert command("import_gis", town)["release"] == 2
