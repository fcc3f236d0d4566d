"""A town around its frame's origin, so that it lies in four districts and as many shares."""

import numpy as np
import pytest
import shapely

from gisdata.importing import ImportPlan, import_release
from gisdata.readers import read_city_map
from locator import building
from locator.indexes import districts, sharing
from locator.matching.build import open_or_build
from locator.matching.render import render_labels
from locator.vision.camera import FULL_PANORAMA
from locator.vision.sightings import observe_labels
from tests.gisdata.files import write
from tests.matching.conftest import invent_town

HEADING_DEG = 70.0


@pytest.fixture(scope="session")
def border_town(tmp_path_factory):
    folder = tmp_path_factory.mktemp("border-town")
    town = invent_town(3, blocks=2, corner_m=(-130, -130))
    for name, own in town.objects.items():
        shapes = shapely.transform(own.geometries, town.frame.to_lonlat)
        write(folder / f"{name}.gpkg", shapes, crs="EPSG:4326")
    assert read_city_map([folder]).frame == town.frame
    return folder


@pytest.fixture(scope="session")
def whole(border_town, tmp_path_factory):
    """Built in one piece, without a database."""
    return open_or_build(border_town, tmp_path_factory.mktemp("whole"))


@pytest.fixture(scope="session")
def view(whole):
    """From the scene that is nearest to where the four districts meet."""
    xy_m = whole.scene_xy_m[np.hypot(*whole.scene_xy_m.T).argmin()].astype(float)
    labels = render_labels(whole.world, xy_m, HEADING_DEG, FULL_PANORAMA)
    return [observe_labels(labels, FULL_PANORAMA)]


@pytest.fixture(params=["folder", "bucket"])
def storage(request):
    return request.getfixturevalue("s3") if request.param == "bucket" else None


@pytest.fixture
def release(border_town, db, monkeypatch):
    """Imported, and not yet built."""

    def halves(first, end):
        return [(first, 0), (0, end)]

    monkeypatch.setattr(districts, "_spans", halves)
    monkeypatch.setattr(building, "SHARE_SCENES", 50)
    monkeypatch.setattr(sharing, "PATIENCE_S", 0.0)
    return import_release(ImportPlan("Town", [border_town]))


@pytest.fixture
def alone(monkeypatch):
    """Keeps messages from waiting in Redis for a later test's worker."""
    for module in (districts, sharing):
        monkeypatch.setattr(module, "call_helpers", lambda *_, **__: None)


def flip_a_byte(path):
    with path.open("r+b") as file:
        middle = file.seek(path.stat().st_size // 2)
        flipped = file.read(1)[0] ^ 0x10
        file.seek(middle)
        file.write(bytes([flipped]))


def places(ranking):
    return np.array([(c.lat, c.lon, c.heading_deg, c.probability) for c in ranking.candidates])
