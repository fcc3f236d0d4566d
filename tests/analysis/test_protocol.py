"""Areas, the choice of scenes, the paper's ranks and the measure of noise. No database."""

import numpy as np
import pytest
import shapely
from scipy.spatial import KDTree

from locator.evaluation import areas, paper
from locator.evaluation.detector_errors import measure_errors, mismatch
from locator.evaluation.forecast import grid_pose, simulate_panorama
from locator.matching.pyramid import CLASS_NAMES, Boxes, PyramidIndex, encode_sightings
from locator.matching.scenes import ON_ROAD
from locator.vision.observation import Sighting


def codes(*names):
    return encode_sightings([Sighting(name, 0, 0, 5, 5, 1) for name in names], 0)


def boxes(*scenes):
    return Boxes(np.cumsum([0, *map(len, scenes)]), np.concatenate(scenes))


def test_a_point_belongs_to_the_smallest_area_around_it():
    outlines = [shapely.box(0, 0, 2, 2), shapely.box(0, 0, 9, 9), shapely.box(20, 0, 30, 9)]
    points = np.array([[25, 5], [1, 1], [5, 5], [15, 5], [9, 9]])
    assert areas.areas_of(outlines, points).tolist() == [2, 0, 1, areas.NO_AREA, 1]


@pytest.mark.parametrize("side_m", [600, 30_000])
def test_hexagons_cover_every_point_once(side_m):
    xy_m = np.random.default_rng(0).uniform(-side_m, side_m, (3000, 2))
    cells = areas.hexagons(xy_m)
    assert 20 < len(cells) <= areas.MOST_HEXAGONS
    holders = shapely.contains_xy(np.array(cells)[:, None], *xy_m.T)
    assert (holders.sum(axis=0) == 1).all() and holders.any(axis=1).all()


def test_a_sample_stays_when_other_scenes_come_and_go(town_index):
    x_m, y_m = np.median(town_index.scene_xy_m, axis=0)
    halves = [shapely.box(x_m - side, y_m - 999, x_m, y_m + 999) for side in (999, -999)]

    def sample(index, seed):
        return index.scene_xy_m[areas.sample_areas(index, halves, 5, seed)].tolist()

    chosen = areas.sample_areas(town_index, halves, 5, 0)
    assert (town_index.scene_kind[chosen] == ON_ROAD).all()
    assert areas.areas_of(halves, town_index.scene_xy_m[chosen]).tolist() == [0] * 5 + [1] * 5
    fewer = paper.only_scenes(town_index, np.union1d(chosen, range(0, town_index.scene_count, 2)))
    assert sample(fewer, 0) == sample(town_index, 0) != sample(town_index, 1)


def test_the_protocols_scenes_are_five_metres_apart_in_areas_that_touch(town_index):
    x_m, y_m = np.median(town_index.scene_xy_m[town_index.scene_kind == ON_ROAD], axis=0)
    strips = [(-60, 60), (60, 999), (-999, -70)]  # a gap cuts off the last
    outlines = [shapely.box(x_m + west, y_m - 999, x_m + east, y_m + 999) for west, east in strips]
    xy_m = town_index.scene_xy_m[areas.adjoining_road_scenes(town_index, outlines, 10_000)]
    assert set(areas.areas_of(outlines, xy_m)) == {0, 1}
    assert np.median(KDTree(xy_m).query(xy_m, k=2)[0][:, 1]) == pytest.approx(5, abs=0.5)
    assert len(areas.adjoining_road_scenes(town_index, outlines, 50)) == 50


def test_ranks_and_an_ablation_by_hand():
    scenes = boxes(codes("tree"), codes("tree", "building"), codes("building", "water"))
    # At L = 0 the query is (2/3 tree, 1/3 building): chi-squared is 2/5, 2/35 and 6/5.
    query = codes("tree", "tree", "building")
    found = paper.rank_scenes(scenes, [query] * 3, np.arange(3), 0, seed=0)
    assert (found.firsts.tolist(), found.ranks.tolist()) == ([1, 1, 1], [2, 1, 3])
    # Without trees the query is one building: 1 from the empty scene, 0, and 2/3.
    treeless = paper.without_class(scenes, [query] * 3, int(codes("tree")[0]) // 1024)
    assert paper.rank_scenes(*treeless, np.arange(3), 0, seed=0).ranks.tolist() == [3, 1, 2]


def test_all_of_panorams_classes_count_where_the_scenes_have_them():
    assert len(CLASS_NAMES) == 24
    query = codes("tree", "ferry")
    drawn, given = boxes(codes("tree")), boxes(codes("tree"), query)
    assert PyramidIndex(drawn, np.arange(1)).distances(query) == pytest.approx([0])
    assert PyramidIndex(given, np.arange(2)).distances(query) == pytest.approx([2 / 3, 0])


def test_ties_favour_no_query():
    alike = [codes("tree")] * 20
    ranks = paper.rank_scenes(boxes(*alike), alike, np.arange(20), 3, seed=0).ranks.tolist()
    assert sorted(ranks) == list(range(1, 21)) != ranks


def test_a_random_guess_by_hand():
    xy_m = np.array([[0, 0], [10 + 1e-9, 0], [90, 0], [1005, 0]], float)
    row = paper.random_guess(xy_m, xy_m)
    pairs = {"p10": 4 + 2, "p100": 4 + 6, "p500": 4 + 6, "p1000": 4 + 10, "top1": 4, "top10": 16}
    assert {name: row[name]["value"] for name in pairs} == {k: n / 0.16 for k, n in pairs.items()}


def test_the_measured_errors_recover_the_noise_that_made_them(town_index):
    roads = town_index.scene_xy_m[town_index.scene_kind == ON_ROAD]
    lonlats = town_index.frame.to_lonlat(roads[:: len(roads) // 10])

    def errors(harshness, first_seed):
        return np.array(
            [
                measure_errors(
                    town_index.world,
                    *grid_pose(town_index, lonlat, 30),
                    simulate_panorama(town_index, lonlat, 30, harshness, seed),
                )
                for seed, lonlat in enumerate(lonlats, first_seed)
            ]
        )

    unknown = errors(0.2, 100)
    assert mismatch(unknown, errors(0.2, 0)) < mismatch(unknown, errors(1.4, 0))
