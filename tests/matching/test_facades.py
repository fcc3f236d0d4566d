from dataclasses import replace

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from locator.matching.facades import facade_scores, telling_edges
from locator.matching.ranking import rank
from locator.matching.render import render_labels
from locator.matching.scenes import ON_ROAD
from locator.matching.together import join_edges
from locator.matching.verification import Poses
from locator.matching.wall_directions import BEARINGS_RAD, STEP_RAD, wall_direction_odds
from locator.packing import pack, unpack
from locator.vision.boxes import observe_boxes
from locator.vision.camera import FULL_PANORAMA, Camera
from locator.vision.observation import Label
from locator.vision.sightings import observe_labels

SQUARE = Camera("perspective", 90.0, 1.0)
WALL = np.full((8, 8), Label.BUILDING, np.uint8)


def sills(ends_m, camera, heading_deg=0.0):
    """The edges that level stretches of wall make, given as [stretch, end, east or north]."""
    east_m, north_m = np.moveaxis(ends_m, -1, 0)
    rises_m = np.array([1.5, 3.0, 4.5, 6.0])[:, None, None]
    bearing_deg = np.degrees(np.arctan2(east_m, north_m)) - heading_deg
    elevation_deg = np.degrees(np.arctan2(rises_m, np.hypot(east_m, north_m)))
    edges = np.stack(camera.to_uv(bearing_deg, elevation_deg), -1).reshape(-1, 2, 2)
    return edges[(np.abs(edges - 0.5) < 0.5).all(axis=(1, 2))]


def wall_ahead(direction_deg):
    along = np.sin(np.radians(direction_deg)), np.cos(np.radians(direction_deg))
    points_m = np.outer(np.arange(-6, 7, 2), along) + (0, 14)
    return np.stack([points_m[:-1], points_m[1:]], axis=1)


def photograph(town, index, xy_m, heading_deg, camera=SQUARE):
    """Labels, and the sills of the walls in sight."""
    houses = town.objects["building"].geometries
    near = houses[shapely.dwithin(houses, shapely.Point(xy_m), 80)]
    rings = map(shapely.get_coordinates, shapely.segmentize(near, 3))
    ends_m = np.concatenate([np.stack([ring[:-1], ring[1:]], axis=1) for ring in rings]) - xy_m
    sight = shapely.linestrings(ends_m.mean(axis=1)[:, None] * [[0], [0.99]] + xy_m)
    ends_m = ends_m[~shapely.intersects(sight, shapely.union_all(near))]
    seen = observe_labels(render_labels(index.world, xy_m, heading_deg, camera, 2.0), camera)
    return replace(seen, edges=sills(ends_m, camera, heading_deg))


def roads_m(index, count):
    roads = index.scene_xy_m[index.scene_kind == ON_ROAD].astype(float)
    central = roads[np.abs(roads - roads.mean(axis=0)).max(axis=1) < 120]
    return np.random.default_rng(0).choice(central, count, replace=False)


def scores_at(index, seen, xy_m, headings_deg):
    zeros = np.zeros(len(xy_m), int)
    poses = Poses(xy_m, np.radians(headings_deg)[:, None], zeros, zeros, zeros + 1.0, zeros)
    return facade_scores(index.world, poses, [seen.edges], [seen.labels], [[seen.camera]])


def likeliest_deg(odds, bearing_deg):
    ray = np.cos(BEARINGS_RAD - np.radians(bearing_deg)).argmax()
    return np.degrees(odds[ray].argmax() * STEP_RAD)


@settings(max_examples=25)
@given(st.floats(25, 155), st.floats(-10, 10), st.floats(-5, 5), st.booleans())
def test_sills_give_their_walls_direction_through_any_lens(direction_deg, pitch, roll, is_fisheye):
    camera = replace(SQUARE, pitch_deg=pitch, roll_deg=roll, is_fisheye=is_fisheye)
    odds = wall_direction_odds(sills(wall_ahead(direction_deg), camera), WALL, camera)
    assert likeliest_deg(odds, 0) == pytest.approx(direction_deg, abs=2)
    assert np.exp(odds).mean(axis=1) == pytest.approx(1, abs=1e-4)
    assert not odds[np.abs(BEARINGS_RAD) > 1].any()


@pytest.mark.parametrize(
    ("edges", "label"),
    [
        (sills(wall_ahead(60), SQUARE), Label.TREE),
        (np.array([[[0.3, 0.1], [0.3, 0.4]]]), Label.BUILDING),
        (np.empty((0, 2, 2)), Label.BUILDING),
        (None, Label.BUILDING),
    ],
    ids=["off buildings", "upright", "blank", "unknown"],
)
def test_without_level_edges_on_a_building_no_score_changes(index, edges, label):
    seen = replace(observe_labels(np.full_like(WALL, label), SQUARE), edges=edges)
    assert scores_at(index, seen, roads_m(index, 3), [0, 50, 100]) == pytest.approx(0)


def test_the_true_pose_is_among_the_best_and_a_usual_one_loses(town, index):
    places_m = roads_m(index, 40)
    for number, heading_deg in enumerate([20, 130, 250, 300]):
        seen = photograph(town, index, places_m[number], heading_deg)
        scores = scores_at(index, seen, places_m, np.full(40, heading_deg + 2))
        assert (scores > scores[number]).sum() <= 3
        assert np.median(scores) < min(scores[number] - 1, 0)


def test_joined_photos_keep_each_walls_direction_also_across_the_seam():
    tilted = replace(SQUARE, pitch_deg=4.0)
    edges = [sills(wall_ahead(60), tilted), None, sills(wall_ahead(120), SQUARE), None]
    guessed = [camera.zoomed(0.3) for camera in (tilted, SQUARE, SQUARE, SQUARE)]
    odds = wall_direction_odds(join_edges(edges, guessed), WALL, FULL_PANORAMA)
    found_deg = [likeliest_deg(odds, bearing_deg) for bearing_deg in (0, 179, -179)]
    assert found_deg == pytest.approx([60, 120, 120], abs=2)
    assert not odds[np.abs(np.cos(BEARINGS_RAD)) < 0.5].any()


def test_whole_panoramas_and_boxes_are_ranked_without_their_edges():
    edges = sills(wall_ahead(60), SQUARE)
    assert telling_edges(replace(observe_labels(WALL, SQUARE), edges=edges)) is edges
    for seen in (observe_labels(WALL, FULL_PANORAMA), observe_boxes([], SQUARE)):
        assert telling_edges(replace(seen, edges=edges)) is None


@pytest.mark.parametrize(
    "turns_deg", [(0,), (0, 150), (0, 180, 270, 90)], ids=["one", "two", "ring"]
)
def test_a_search_prefers_the_photos_own_edges_to_their_mirror_image(town, index, turns_deg):
    photos = [photograph(town, index, roads_m(index, 40)[2], 250 + turn) for turn in turns_deg]
    mirrored = [replace(seen, edges=np.abs(seen.edges - (1, 0))) for seen in photos]
    right, wrong = (rank(index, each).candidates[0] for each in (photos, mirrored))
    assert right.score > wrong.score + 0.5


@pytest.mark.parametrize("edges", [sills(wall_ahead(60), SQUARE), np.empty((0, 2, 2)), None])
def test_stored_edges_come_back_exactly(edges):
    stored = pack(replace(observe_labels(WALL, SQUARE), edges=edges))
    np.testing.assert_array_equal(unpack(stored["labels_png"]).edges, edges, strict=True)
