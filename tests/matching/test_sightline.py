from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from gisdata.geometry import CityMap
from locator.evaluation.simulation import simulate_observation
from locator.evaluation.towns import Style, invent_town
from locator.matching.ranking import rank
from locator.matching.render import render_labels
from locator.matching.results import RELIABLE_PROBABILITY, Hints
from locator.matching.scan import CHANNELS, DESCRIPTOR_BYTES, DESCRIPTOR_SCALE, WAVES, from_blocks
from locator.matching.scenes import ON_ROAD
from locator.matching.shortlist import scan_scenes
from locator.matching.training.hardware import upload
from locator.matching.training.shortlisting import ring_rad, turned
from locator.vision.camera import FULL_PANORAMA, Camera
from locator.vision.observation import Label
from locator.vision.sightings import observe_labels

SQUARE = Camera("perspective", 90.0, 1.0)


def spot(index, seed):
    """Near a road in the middle of the town, and on no scene."""
    rng = np.random.default_rng(seed)
    roads = index.scene_xy_m[index.scene_kind == ON_ROAD].astype(float)
    central = roads[np.abs(roads - roads.mean(axis=0)).max(axis=1) < 120]
    return rng.choice(central) + rng.uniform(-2, 2, 2)


def view(index, xy_m, grid_deg, camera=FULL_PANORAMA, height_m=2.0):
    return observe_labels(render_labels(index.world, xy_m, grid_deg, camera, height_m), camera)


def error_m(index, candidate, xy_m):
    return np.hypot(*(index.frame.to_xy_m([candidate.lon, candidate.lat]) - xy_m))


def apart_deg(a, b):
    return abs((a - b + 180) % 360 - 180)


def test_the_scan_equals_the_product_that_training_uses(index):
    series = np.random.default_rng(0).normal(size=(WAVES, CHANNELS)).astype(np.float32)
    scenes = np.arange(3, index.scene_count, 7)
    descriptors = from_blocks(index.descriptors, scenes) / DESCRIPTOR_SCALE
    queries = turned(upload(series[None]), ring_rad(12))[0, :, :DESCRIPTOR_BYTES]
    expected = queries.cpu().numpy() @ descriptors.T
    found = scan_scenes(index, scenes, series, np.radians(np.arange(12) * 30))
    assert found == pytest.approx(expected.max(axis=0), abs=1e-3)


@settings(max_examples=5)
@given(st.integers(0, 1000), st.floats(0, 360))
def test_any_turn_of_a_panorama_gives_its_position_and_true_heading(index, seed, grid_deg):
    xy_m = spot(index, seed)
    first = rank(index, [view(index, xy_m, grid_deg)]).candidates[0]
    assert error_m(index, first, xy_m) < 2.5
    assert apart_deg(first.heading_deg, grid_deg + index.frame.grid_north_deg(xy_m)) < 2.5


def test_cluttered_views_are_found_on_a_map_of_only_buildings_and_roads(town, index, make_index):
    bare = make_index(CityMap(town.frame, {k: town.objects[k] for k in ("building", "road")}))
    rng, errors_m = np.random.default_rng(0), []
    for seed in range(6):
        xy_m = spot(index, seed)
        seen = simulate_observation(index.world, xy_m, rng.uniform(0, 360), FULL_PANORAMA, rng)
        errors_m.append(error_m(bare, rank(bare, [seen]).candidates[0], xy_m))
    assert sum(error < 10 for error in errors_m) >= 5


def test_candidates_are_distinct_ordered_and_share_one_probability(index):
    ranking = rank(index, [view(index, spot(index, 1), 0.0, SQUARE)], top=25)
    found = ranking.candidates
    assert len(found) == 25
    assert pdist(index.frame.to_xy_m([(c.lon, c.lat) for c in found])).min() >= 20
    chances = [c.probability for c in found]
    assert chances == sorted(chances, reverse=True)
    assert 0 < sum(chances) <= 1
    assert max(weight for *_, weight in ranking.heat) == 1


def test_tilt_and_camera_height_are_fitted(index):
    xy_m = spot(index, 2)
    tilted = replace(FULL_PANORAMA, pitch_deg=2.5, roll_deg=-2.5)
    fits = [
        rank(index, [replace(view(index, xy_m, 40.0, tilted, h), camera=FULL_PANORAMA)]).candidates[
            0
        ]
        for h in (1.3, 2.8)
    ]
    for first in fits:
        assert first.views[0].camera.pitch_deg == pytest.approx(2.5, abs=1.2)
        assert first.views[0].camera.roll_deg == pytest.approx(-2.5, abs=1.2)
    assert fits[0].camera_height_m < 1.8 < 2.2 < fits[1].camera_height_m


@pytest.mark.parametrize("method", ["sightline", "pyramid"])
def test_hints_bind_every_candidate_even_against_the_evidence(index, method):
    xy_m = spot(index, 3)
    west, south, east, north = index.frame.to_lonlat([xy_m + 30, xy_m + 130]).ravel()
    hints = Hints(350.0, 20.0, (west, south, east, north))
    for found in rank(index, [view(index, xy_m, 120.0)], hints, method).candidates:
        assert west <= found.lon <= east
        assert south <= found.lat <= north
        assert apart_deg(found.heading_deg, 350) <= 20.1


@pytest.mark.parametrize("turns_deg", [(0, 180, 270, 90), (0, 215, 110)], ids=["ring", "apart"])
def test_photos_of_one_spot_get_one_place_and_their_own_headings(index, turns_deg):
    xy_m = spot(index, 4)
    first = rank(index, [view(index, xy_m, 30.0 + t, SQUARE) for t in turns_deg]).candidates[0]
    assert error_m(index, first, xy_m) < 5
    for pose, turn_deg in zip(first.views, turns_deg, strict=True):
        assert apart_deg(pose.heading_deg, 30 + turn_deg) < 6


def test_the_same_photo_four_times_is_no_more_evidence(index):
    seen = view(index, spot(index, 5), 10.0, Camera("perspective", 50.0, 1.5))
    once, repeated = (rank(index, [seen] * times).candidates[0] for times in (1, 4))
    assert repeated.probability < once.probability + 0.1


@pytest.mark.parametrize("camera", [FULL_PANORAMA, SQUARE])
@pytest.mark.parametrize("label", [Label.UNKNOWN, Label.SKY, Label.INDOOR, Label.BUILDING])
def test_a_featureless_image_has_no_reliable_match(index, camera, label):
    ranking = rank(index, [observe_labels(np.full((200, 400), label, np.uint8), camera)])
    assert not ranking.reliable
    assert ranking.candidates[0].probability < 0.1


def chances_in(index, source):
    rng = np.random.default_rng(0)
    views = [
        simulate_observation(source.world, spot(source, s), 0.0, FULL_PANORAMA, rng)
        for s in range(6)
    ]
    return [rank(index, [seen]).candidates[0].probability for seen in views]


def test_views_of_another_town_have_no_reliable_match(index, make_index):
    suburb = invent_town(Style(60, 9, 9, 50), 4, np.random.default_rng(0))
    assert max(chances_in(index, make_index(suburb))) < RELIABLE_PROBABILITY


def test_views_of_a_look_alike_are_never_as_sure_as_the_towns_own(index, make_town, make_index):
    strangers = chances_in(index, make_index(make_town(7, blocks=3)))
    assert np.mean(strangers) < RELIABLE_PROBABILITY
    assert max(strangers) < 0.8 < np.median(chances_in(index, index))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hints": Hints(within=(0, 0, 1, 1))}, "search area"),
        ({"method": "guess"}, "no method"),
        ({"top": 0}, "candidates"),
    ],
)
def test_impossible_requests_say_why(index, options, message):
    with pytest.raises(ValueError, match=message):
        rank(index, [view(index, spot(index, 0), 0.0)], **options)
