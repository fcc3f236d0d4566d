"""An invented town with neighbourhoods, and photos of it that need no network to be read."""

import json
import shutil
import uuid
from types import SimpleNamespace

import numpy as np
import pytest
import shapely
from django.conf import settings
from django.contrib.auth.models import User
from django.core.cache import cache
from PIL import Image

from gisdata import releases
from gisdata.importing import ImportPlan, import_release
from locator.accounts.roles import set_role
from locator.analysis import observing, tasks, working
from locator.evaluation.forecast import grid_pose
from locator.matching.build import open_or_build
from locator.matching.render import render_labels
from locator.matching.scenes import ON_ROAD
from locator.vision.camera import FULL_PANORAMA
from locator.vision.photos import read_photo
from locator.vision.sightings import observe_labels
from tests.matching.conftest import invent_town

HOSTILE_NAME = "=East <b>$x_$"
HEADING_DEG = 70.0


@pytest.fixture(scope="session")
def town_files(tmp_path_factory):
    folder, town = tmp_path_factory.mktemp("town"), invent_town(1, blocks=3, corner_m=(0, 0))
    layers = {name: [("", shape) for shape in own.geometries] for name, own in town.objects.items()}
    layers["neighbourhood"] = [
        (HOSTILE_NAME, shapely.box(180, 0, 400, 400)),
        ("Lake", shapely.box(400, 0, 700, 400)),
        ("West", shapely.box(0, 0, 180, 400)),
    ]
    for name, shapes in layers.items():
        features = [
            {
                "type": "Feature",
                "properties": {"name": title},
                "geometry": shapely.transform(shape, town.frame.to_lonlat).__geo_interface__,
            }
            for title, shape in shapes
        ]
        collection = {"type": "FeatureCollection", "features": features}
        (folder / f"{name}.geojson").write_text(json.dumps(collection))
    return folder


@pytest.fixture(scope="session")
def index_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("town-index")


@pytest.fixture(scope="session")
def town_index(town_files, index_folder):
    return open_or_build(town_files, index_folder)


@pytest.fixture
def add_release(db, town_files, town_index, index_folder):
    """Imports the town, and gives it the descriptors that were built once."""

    def add_release(*layers, city="Town"):
        paths = [town_files / f"{name}.geojson" for name in layers] or [town_files]
        release = import_release(ImportPlan(city, paths))
        release.index_key, release.scene_count = uuid.uuid4(), town_index.scene_count
        shutil.copytree(index_folder, release.index_folder)
        release.save()
        releases.activate(release)
        return release

    cache.clear()  # of the rate limits
    yield add_release
    shutil.rmtree(settings.MEDIA_ROOT / "runs", ignore_errors=True)


@pytest.fixture
def release(add_release):
    return add_release()


@pytest.fixture
def no_queue(monkeypatch):
    """Keeps messages from waiting in Redis for a later test's worker."""
    monkeypatch.setattr(tasks.work_a_shift, "delay", lambda run_id: None)


@pytest.fixture
def detector(monkeypatch, no_queue):
    """Reads the labels that `truth_table` wrote as pixels, and counts the photos."""
    stand_in = SimpleNamespace(version="pixels-1", told=[])

    def see_photo(photo, overrides):
        labels = read_photo(photo)[..., 0].copy()
        stand_in.told.append(overrides)
        return observe_labels(labels, FULL_PANORAMA)

    monkeypatch.setattr(observing, "see_photo", see_photo)
    monkeypatch.setattr(working, "load_detector", lambda: stand_in)
    return stand_in


@pytest.fixture
def truth_table(tmp_path, town_index):
    """Three flawless views from scenes in the west, a damaged photo and a missing one."""
    (tmp_path / "photos").mkdir()
    xy_m = town_index.scene_xy_m[town_index.scene_kind == ON_ROAD]
    inner = xy_m[np.argsort(np.hypot(*(xy_m - np.median(xy_m, axis=0) + (60, 0)).T))]
    lonlats = town_index.frame.to_lonlat(inner[[0, 4, 8, 1, 2]])
    lines = ["file,lat,lon,heading,projection,hfov"]
    for name, (lon, lat) in zip(["a", "b", "c", "damaged", "missing"], lonlats, strict=True):
        pose = grid_pose(town_index, (lon, lat), HEADING_DEG)
        labels = render_labels(town_index.world, *pose, FULL_PANORAMA)
        Image.fromarray(labels).convert("RGB").save(tmp_path / "photos" / f"{name}.png")
        lines.append(f"photos/{name}.png,{lat},{lon},{HEADING_DEG},equirectangular,360")
    (tmp_path / "photos" / "damaged.png").write_text("not a picture")
    (tmp_path / "photos" / "missing.png").unlink()
    (tmp_path / "truth.csv").write_text("\n".join(lines))
    return tmp_path / "truth.csv"


def person(role, name=None):
    user = User.objects.create_user(name or role)
    set_role(user, role)
    return user
