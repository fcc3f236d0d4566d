"""Damaged files, full disks, killed builds and old releases."""

import errno
import os

import numpy as np
import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import OperationalError

from gisdata import releases, stored_files
from gisdata.errors import GisError
from gisdata.models import District, IndexBuild, Release, SceneTile
from locator import building
from locator.indexes import districts, pieces
from locator.matching import index_files
from locator.matching.ranking import rank
from tests.gisdata.files import command, points, write, write_town
from tests.indexes.conftest import flip_a_byte, places

pytestmark = pytest.mark.usefixtures("alone")


def search(release, view):
    return places(rank(building.open_index(release), view, method="pyramid", top=3))


def stored_indexes():
    return {key.split("/")[1] for key in stored_files.keys_under("indexes")}


def test_files_that_are_damaged_while_open_are_made_again(storage, release, view, caplog):
    building.build_release(release)
    expected, key = search(release, view), release.index_key
    for name, damage in {
        "walls.npy": flip_a_byte,
        "scene_xy_m.npy": lambda path: os.truncate(path, 200),
        "share-1/box_codes.npy": flip_a_byte,
    }.items():
        damage(path := release.index_folder / name)
        assert np.array_equal(search(release, view), expected)
        assert f"{path} is damaged" in caplog.text
    # A bucket still has them, and a folder's sound shares are not described again.
    assert (release.index_key == key) == (storage is not None)
    assert bool(storage) or District.objects.filter(tiles_reused__gt=0).count() == 3


@pytest.mark.parametrize("piece", ["world", "looks"])
def test_a_damaged_file_in_the_bucket_is_built_again(s3, release, whole, view, piece, caplog):
    building.build_release(release)
    key = pieces.piece_key(District.objects.first(), piece)
    with default_storage.open(key) as file:
        damaged = bytearray(file.read())
    damaged[len(damaged) // 2] ^= 0x10
    default_storage.save(key, ContentFile(damaged))
    assert np.array_equal(search(release, view), places(rank(whole, view, method="pyramid", top=3)))
    assert f"{key} is damaged" in caplog.text
    assert stored_indexes() == {str(release.index_key)} and not default_storage.exists(key)


def test_bytes_that_rot_untouched_are_found_within_a_day(release, monkeypatch):
    building.build_release(release)
    folder = release.index_folder
    flip_a_byte(folder / "ground.npy")
    (folder / "checked").write_text(index_files.file_state(folder))
    assert building.build_release(release) is None
    os.utime(folder / "checked", (0, 0))
    assert building.build_release(release).scenes


def fill_the_disk_at(monkeypatch, module, name, call):
    real, calls = getattr(module, name), iter(range(1, 10**6))

    def write_or_fail(*arguments, **options):
        if next(calls) >= call:
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(*arguments, **options)

    monkeypatch.setattr(module, name, write_or_fail)


@pytest.mark.parametrize(
    "where", [(pieces, "write_array", 30), (index_files, "write_array_header_1_0", 45)]
)
def test_a_build_on_a_full_disk_says_so_and_leaves_nothing(release, monkeypatch, where):
    fill_the_disk_at(monkeypatch, *where)
    with pytest.raises(GisError, match="cannot be .* disk is full"):
        building.build_release(release)
    assert not (stored_indexes() or IndexBuild.objects.exists() or SceneTile.objects.exists())
    assert Release.objects.get().status == "not built"


def test_fetching_to_a_full_disk_says_so_and_can_be_tried_again(s3, release, monkeypatch):
    building.build_release(release)
    key = release.index_key
    with monkeypatch.context() as patch:
        fill_the_disk_at(patch, index_files, "write_array_header_1_0", 5)
        with pytest.raises(GisError, match="cannot be stored.* disk is full"):
            building.open_index(release)
    assert not list(release.index_folder.iterdir())
    assert building.open_index(release).scene_count and release.index_key == key


def test_a_build_that_was_cut_off_goes_on_where_it_stopped(release, whole, monkeypatch):
    def stop_at_the_third(district, watch, real=districts._build_district):
        if District.objects.filter(is_built=True).count() == 2:
            raise OperationalError
        real(district, watch)

    with monkeypatch.context() as patch, pytest.raises(OperationalError):
        patch.setattr(districts, "_build_district", stop_at_the_third)
        building.build_release(release)
    assert building.build_release(release).scenes == whole.scene_count
    assert sorted(District.objects.values_list("tries", flat=True)) == [1, 1, 1, 2]


def test_old_releases_lose_their_descriptors_and_can_still_be_searched(storage, db, tmp_path):
    command("import_gis", write_town(tmp_path / "town"))
    first = command("build_descriptors")
    for count in (1, 2, 3):
        command("import_gis", write(tmp_path / "benches.gpkg", points(count, 2000)))
        assert command("build_descriptors")["tiles_reused"]

    def kept():
        built = Release.objects.exclude(index_key=None)
        assert stored_indexes() == {str(release.index_key) for release in built}
        return sorted(release.number for release in built)

    assert kept() == [2, 3, 4]
    assert building.open_index(Release.objects.get(number=1)).scene_count == first["scenes"]
    assert kept() == [1, 3, 4]
    releases.delete(Release.objects.get(number=3))
    assert kept() == [1, 4]
