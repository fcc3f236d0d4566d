import zipfile

import pytest
from django.contrib.auth.models import User
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.management import CommandError, call_command

from gisdata.models import City, GisObject
from gisdata.stored_files import contents
from locator.building import open_index
from tests.gisdata.files import command, write_town
from tests.site.test_storage import PHOTO, open_case
from tests.web.conftest import client_of


def test_a_backup_brings_back_maps_people_and_photos(transactional_db, either_storage, tmp_path):
    town, backup = write_town(tmp_path / "town"), tmp_path / "backup.zip"
    command("import_gis", town)
    scenes = command("build_descriptors")["scenes"]
    case = open_case(PHOTO, owner=User.objects.create_user("owner", password="a long secret"))
    default_storage.save("indexes/any/descriptors", ContentFile(b"a cache"))
    objects = list(GisObject.objects.order_by("pk").values())
    call_command("backup", backup)
    assert not [name for name in zipfile.ZipFile(backup).namelist() if "indexes" in name]
    with pytest.raises(CommandError, match="exists"):
        call_command("backup", backup)
    with pytest.raises(CommandError, match="already holds data"):
        call_command("restore", backup)

    command("releases", "--delete", 1)
    User.objects.all().delete()
    for damaged in (backup.read_bytes()[:-50], backup.read_bytes().replace(PHOTO, PHOTO[::-1])):
        (tmp_path / "damaged.zip").write_bytes(damaged)
        with pytest.raises(CommandError, match="damaged"):
            call_command("restore", tmp_path / "damaged.zip")
    assert contents("cases") == ([], [])
    call_command("restore", backup)

    api = client_of(User.objects.get())
    (photo,) = api.get(f"/api/cases/{case.pk}/").json()["photos"]
    assert api.get(photo["urls"]["original"]).getvalue() == PHOTO
    assert User.objects.get().check_password("a long secret")
    assert list(GisObject.objects.order_by("pk").values()) == objects
    assert open_index(City.objects.get().active_release).scene_count == scenes
    assert command("import_gis", town)["release"] == 2
