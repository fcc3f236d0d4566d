import shutil

import numpy as np
import pytest
from django.contrib.gis.db.models.functions import NumGeometries
from django.core.management import CommandError
from django.db.models import Sum

from gisdata.models import City, Release
from locator import building
from tests.gisdata.files import blocks, command, points, write

pytestmark = pytest.mark.django_db


@pytest.fixture
def built(town):
    command("import_gis", town)
    return command("build_descriptors")


def active_number():
    return City.objects.get().active_release.number


def test_a_build_stores_its_scenes_and_goes_live(built):
    release = City.objects.get().active_release
    stored = release.scene_tiles.aggregate(count=Sum(NumGeometries("scenes")))["count"]
    assert built["scenes"] == stored == building.open_index(release).scene_count > 30
    assert release.scene_tiles.first().scenes[0].coords == pytest.approx((4.884, 52.3745), abs=2e-3)


def test_a_release_without_scenes_is_never_activated(tmp_path):
    command("import_gis", write(tmp_path / "trees.gpkg", points(3)))
    with pytest.raises(CommandError, match="Import its roads or buildings"):
        command("build_descriptors")
    with pytest.raises(CommandError, match="no scenes"):
        command("releases", "--activate", 1)


def test_a_loss_must_be_accepted_and_a_rollback_need_not(built, tmp_path):
    command("import_gis", write(tmp_path / "trees.gpkg", points(4), name=list("abcd")))
    with pytest.raises(CommandError, match="tree falls from 20 to 4.*--accept-loss"):
        command("build_descriptors")
    assert active_number() == 1
    command("build_descriptors", "--accept-loss")
    assert active_number() == 2
    command("releases", "--activate", 1)
    assert active_number() == 1
    benches = write(tmp_path / "benches.gpkg", points(2))
    assert command("import_gis", benches)["objects"]["tree"] == 20


def test_only_changed_tiles_are_built_and_the_result_is_the_same(town, tmp_path):
    command("import_gis", town, write(tmp_path / "buildings_east.gpkg", blocks(9, 3000)))
    command("build_descriptors")
    command("import_gis", write(tmp_path / "trees_east.gpkg", points(5, 3000)))
    assert command("build_descriptors")["tiles_reused"] > 0

    def files():
        folder = Release.objects.get(number=2).index_folder
        return {path.name: np.load(path).tobytes() for path in folder.glob("*.npy")}

    partly = files()
    assert command("build_descriptors", "--afresh")["tiles_reused"] == 0
    assert files() == partly


@pytest.mark.parametrize(
    "damage", [shutil.rmtree, lambda folder: (folder / "descriptors.npy").write_text("")]
)
def test_damaged_descriptors_are_rebuilt(built, damage):
    release = Release.objects.get()
    folder = release.index_folder
    damage(folder)
    assert building.open_index(release).scene_count == built["scenes"]
    assert not folder.exists()


@pytest.mark.parametrize("name", ["berlin_miraustr", "helsinki", "london", "munich", "porto"])
def test_real_extracts_import(shared_data, name):
    objects = command("import_gis", shared_data / "osm" / f"{name}.osm.pbf")["objects"]
    assert min(objects[kind] for kind in ("building", "road", "path", "tree")) > 500
