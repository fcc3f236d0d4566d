"""A map in districts and shares answers as one in a single piece does."""

import gc
import re
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from gisdata.geometry import CityMap
from gisdata.models import SharedQuestion
from locator import building
from locator.analysis import planning, starting, tasks
from locator.evaluation.paper import only_scenes, with_all_boxes
from locator.indexes import districts
from locator.matching.index_files import write_index
from locator.matching.joining import cut_world, join_worlds
from locator.matching.ranking import rank
from locator.matching.results import EmptyArea, Hints
from locator.matching.world import TileBox, load_world
from locator.matching.world_building import build_world, building_keys
from locator.witness.parsing import parse_description
from locator.witness.ranking import rank_sketch
from tests.indexes.conftest import HEADING_DEG, places
from tests.matching.conftest import invent_town, objects

pytestmark = pytest.mark.usefixtures("alone")
CUTS = st.sets(st.integers(-1, 1)).map(lambda cuts: list(pairwise([-2, *sorted(cuts), 2])))


@pytest.fixture(scope="module")
def sprawl():
    """With a hall that lies in three rows of tiles, and a lake that reaches far beyond them."""
    town = invent_town(3, blocks=2, corner_m=(-130, -130))
    houses = [*town.objects["building"].geometries, shapely.box(300, -600, 530, 100)]
    lake = shapely.box(-9000, -9000, -400, 9000)
    city_map = CityMap(
        town.frame, town.objects | {"building": objects(houses), "water": objects([lake])}
    )
    return city_map, build_world(city_map, TileBox(-2, -2, 2, 2))


@given(CUTS, CUTS)
def test_districts_join_into_the_world_that_they_were_cut_from(
    sprawl, tmp_path_factory, across, up
):
    (city_map, whole), folder = sprawl, tmp_path_factory.getbasetemp() / "joined"
    boxes = [TileBox(west, south, east, north) for south, north in up for west, east in across]

    def cut_of(box):
        return cut_world(build_world(city_map, box), box, building_keys(city_map))

    write_index(folder, city_map.frame, join_worlds(boxes, cut_of))
    for name, array in load_world(folder)._asdict().items():
        if not name.startswith("ground"):
            assert np.array_equal(array, getattr(whole, name)), name
    joined = load_world(folder)
    assert np.array_equal(joined.ground[joined.ground_tile], whole.ground[whole.ground_tile])


def test_a_town_is_one_district_and_a_city_is_cut_without_gaps():
    assert districts._spans(-5, 6) == [(-5, 6)]
    assert districts._spans(-20, 25) == [(-20, -8), (-8, 8), (8, 24), (24, 25)]


def test_shares_hold_the_same_scenes_and_give_the_same_answers(storage, release, whole, view):
    building.build_release(release)
    split = building.open_index(release)
    assert not split.has_looks and np.array_equal(split.scene_xy_m, whole.scene_xy_m)
    gathered = only_scenes(split, np.arange(split.scene_count))
    assert np.array_equal(gathered.descriptors, whole.descriptors)
    assert all(map(np.array_equal, with_all_boxes(split).boxes, whole.boxes))

    north = tuple(whole.frame.to_lonlat([[-300, -20], [300, 300]]).ravel())
    for hints in (Hints(), Hints(HEADING_DEG, within=north)):
        found, expected = (places(rank(index, view, hints, top=3)) for index in (split, whole))
        assert found == pytest.approx(expected, abs=0.02) and found[0, 3] > 0.5
        assert found[:, :2] == pytest.approx(expected[:, :2], abs=2e-6)
    found, expected = (rank(index, view, method="pyramid", top=3) for index in (split, whole))
    assert np.array_equal(places(found), places(expected))
    with pytest.raises(EmptyArea):
        rank(split, view, Hints(within=(0, 0, 1, 1)))
    assert not SharedQuestion.objects.exists()

    sketch = parse_description("two trees on the left and a building on the right").sketch
    assert places(rank_sketch(split, sketch)) == pytest.approx(places(rank_sketch(whole, sketch)))


def test_a_split_map_stays_in_memory_only_while_it_is_searched(release, view):
    def resident_kb():
        mappings = rf"(?s){re.escape(str(release.index_folder))}/.*?Rss: +(\d+)"
        return sum(map(int, re.findall(mappings, Path("/proc/self/smaps").read_text())))

    building.build_release(release)
    index = building.open_index(release)
    rank(index, view)
    assert resident_kb() > 0
    del index
    gc.collect()
    assert resident_kb() == 0


def test_a_folder_keeps_no_second_copy(release, whole):
    building.build_release(release)
    assert not list(release.index_folder.rglob("*.npz"))
    shares = release.index_folder.glob("share-*/descriptors.npy")
    assert sum(np.load(path).size for path in shares) < 1.5 * whole.descriptors.size


def test_only_the_shares_in_the_search_area_are_fetched(s3, release, whole, view):
    building.build_release(release)
    assert not release.index_folder.exists()
    south_west = tuple(whole.frame.to_lonlat([[-90, -90], [-20, -20]]).ravel())
    rank(building.open_index(release), view, Hints(within=south_west))
    assert [path.name for path in release.index_folder.glob("share-*")] == ["share-0"]


def test_a_forecast_asks_the_same_however_the_map_is_split(s3, release, monkeypatch):
    def forecast():
        run = starting.start_simulated(release, None, per_area=2, method="pyramid")
        tasks.finish_here(run, lambda *_: None)
        assert run.count_queries()["failed"] == 0 and run.stage == "done"
        return list(run.queries.values_list("lat", "lon", "mapped", "error_m"))

    monkeypatch.setattr(tasks, "enqueue", lambda run: None)
    building.build_release(release)
    with monkeypatch.context() as patch:
        patch.setattr(planning, "SCENES_AT_ONCE", 700)
        in_shares = forecast()
    monkeypatch.setattr(building, "SHARE_SCENES", 10**6)
    building.build_release(release, afresh=True)
    assert building.open_index(release).has_looks and forecast() == in_shares
