import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree

from gisdata.geometry import CityFrame, CityMap
from locator.matching.rays import NO_BUILDING, cast, fan
from locator.matching.render import render_labels
from locator.matching.world import SIGHT_RANGE_M
from locator.matching.world_building import build_world
from locator.vision.camera import FULL_PANORAMA
from locator.vision.observation import Label


@given(st.integers(0, 10**6), st.floats(0, 6.28))
def test_rays_stop_where_shapely_finds_the_first_wall(town, index, scene, first_rad):
    xy_m = index.scene_xy_m[scene % index.scene_count].astype(float)
    directions = fan(first_rad, 0.7, 9)
    distance_m, building = cast(index.world, *xy_m, directions, 1)
    houses = town.objects["building"].geometries
    for ray, direction in enumerate(directions):
        line = shapely.LineString([xy_m, xy_m + direction * SIGHT_RANGE_M])
        crossed = shapely.intersection(houses[shapely.intersects(houses, line)], line)
        if len(crossed):
            expected_m = shapely.distance(shapely.Point(xy_m), crossed).min()
            assert distance_m[ray, 0] == pytest.approx(expected_m, rel=0.01, abs=0.05)
        else:
            assert building[ray, 0] == NO_BUILDING


def test_a_courtyard_sees_its_own_walls(make_objects):
    block = shapely.box(-30, -30, 30, 30).difference(shapely.box(-10, -10, 10, 10))
    world = build_world(CityMap(CityFrame(0, 0), {"building": make_objects([block])}))
    distance_m, _ = cast(world, 2.0, 0.0, fan(0.0, np.pi / 2, 4), 1)
    assert distance_m[:, 0] == pytest.approx([10, 8, 10, 12], abs=0.01)


def test_a_building_rises_to_its_height_and_hides_the_tree_behind(make_objects):
    layers = {
        "building": make_objects([shapely.box(20, -15, 30, 15)], height_m=22),
        "tree": make_objects([shapely.Point(40, 0), shapely.Point(-20, 0)]),
    }
    world = build_world(CityMap(CityFrame(0, 0), layers))
    labels = render_labels(world, (0, 0), 90.0, FULL_PANORAMA, 2.0, 720)
    roof_deg = 90 - np.argmax(labels[:, 360] == Label.BUILDING) / 2
    assert roof_deg == pytest.approx(45, abs=1)
    assert Label.TREE not in labels[:, 300:420]
    assert Label.TREE in labels[:, 0]


def test_scenes_cover_the_roads_and_stay_outdoors(town, index):
    roads = shapely.segmentize(town.objects["road"].geometries, 1.0)
    assert KDTree(index.scene_xy_m).query(shapely.get_coordinates(roads))[0].max() < 5.5
    indoors = shapely.union_all(town.objects["building"].geometries).buffer(-0.8)
    assert not shapely.contains_xy(indoors, *index.scene_xy_m.T).any()


def test_a_map_without_roads_has_scenes_between_its_buildings(make_town, make_index):
    town = make_town(1, blocks=2)
    index = make_index(CityMap(town.frame, {"building": town.objects["building"]}))
    middle_m = shapely.get_coordinates(shapely.centroid(town.objects["road"].geometries[1]))
    assert KDTree(index.scene_xy_m).query(middle_m)[0].max() < 8
