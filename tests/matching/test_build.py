import json

import numpy as np
import pytest
import shapely

from gisdata.geometry import CityMap
from locator.matching.build import build_index
from locator.matching.index import CityIndex, StaleIndex


def test_a_rebuild_reuses_far_tiles_and_equals_a_full_build(make_town, make_objects, tmp_path):
    west, east = make_town(1, 2, (0, 0)), make_town(2, 2, (3000, 0))
    layers = {
        name: np.append(west.objects[name].geometries, east.objects[name].geometries)
        for name in west.objects
    }
    before = CityMap(west.frame, {name: make_objects(found) for name, found in layers.items()})
    # One house goes, and the file lists the others in another order.
    fewer = make_objects(layers["building"][:0:-1])
    after = CityMap(west.frame, before.objects | {"building": fewer})
    build_index(before, tmp_path / "before")
    summary = build_index(after, tmp_path / "reused", reuse=tmp_path / "before")
    build_index(after, tmp_path / "full")

    assert 0 < summary.tiles_reused < summary.tiles
    old, reused, full = (CityIndex.open(tmp_path / name) for name in ("before", "reused", "full"))
    assert np.array_equal(reused.scene_xy_m, full.scene_xy_m)
    assert np.array_equal(reused.descriptors, full.descriptors)
    assert np.array_equal(reused.boxes.codes, full.boxes.codes)
    assert not np.array_equal(reused.descriptors, old.descriptors)


@pytest.mark.parametrize("damage", ["missing", "cut", "empty", "stamp"])
def test_a_damaged_or_outdated_index_is_stale(make_town, tmp_path, damage):
    build_index(make_town(1, blocks=1), tmp_path)
    descriptors, manifest = tmp_path / "descriptors.npy", tmp_path / "index.json"
    if damage == "missing":
        descriptors.unlink()
    elif damage == "stamp":
        manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"stamp": "0"}))
    else:
        descriptors.write_bytes(descriptors.read_bytes()[: 500 if damage == "cut" else 0])
    with pytest.raises(StaleIndex):
        CityIndex.open(tmp_path)


def test_an_area_selects_exactly_the_scenes_in_it(index):
    lonlat = index.frame.to_lonlat(index.scene_xy_m)
    bounds = (*np.quantile(lonlat, 0.3, axis=0) + 1e-9, *np.quantile(lonlat, 0.6, axis=0) + 1e-9)
    expected = np.flatnonzero(shapely.contains_xy(shapely.box(*bounds), *lonlat.T))
    assert np.array_equal(index.scenes_within(bounds), expected)
    assert len(index.scenes_within((-180, -90, 180, 90))) == index.scene_count
    assert len(index.scenes_within((-170, -50, -160, -40))) == 0
