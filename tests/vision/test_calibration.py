"""Camera estimation, on a drawn courtyard whose true camera is known."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest

from locator.vision.calibration import estimate_camera
from locator.vision.camera import FULL_PANORAMA, Camera
from locator.vision.reproject import cut_view


@cache
def courtyard():
    """A level panorama of four walls with windows, under a plain sky."""
    u, v = (np.arange(3000) + 0.5) / 3000, (np.arange(1500)[:, None] + 0.5) / 1500
    bearing, elevation = (u - 0.5) * 2 * np.pi + 0.4, (0.5 - v) * np.pi
    east, north = np.sin(bearing), np.cos(bearing)
    reach_m = np.minimum(9 / np.abs(east), 12 / np.abs(north))
    along_m, height_m = reach_m * (east + north), 2 + reach_m * np.tan(elevation)
    shades = np.random.default_rng(0).uniform(20, 110, (31, 7))
    shade = shades[(along_m // 2).astype(int) % 31, (height_m // 2).astype(int) % 7]
    grey = np.where((along_m % 2 < 1.3) & (height_m % 2 < 1.3), shade, 170)
    grey = np.where(height_m > 13.7, 240, np.where(height_m < 0, 70, grey)).astype(np.uint8)
    return cv2.cvtColor(cv2.GaussianBlur(grey, (0, 0), 1), cv2.COLOR_GRAY2RGB)


def view(camera, bearing_deg=20):
    width_px = 1200 if camera.is_full_circle else 640
    return cut_view(courtyard(), FULL_PANORAMA, camera, bearing_deg, width_px)


def assert_same_tilt(found, truth):
    assert found.pitch_deg == pytest.approx(truth.pitch_deg, abs=0.7)
    assert found.roll_deg == pytest.approx(truth.roll_deg, abs=0.7)


@pytest.mark.parametrize("seed", range(5))
def test_finds_the_tilt_of_any_photo_and_owns_up_to_its_focal_error(seed):
    rng = np.random.default_rng(seed)
    aspect = (4 / 3, 3 / 4, 2, 3.3, 1)[seed]
    truth = Camera(
        "perspective", rng.uniform(60, 95), aspect, rng.uniform(-4, 12), rng.normal(0, 3)
    )
    found = estimate_camera(view(truth))
    assert (found.projection, found.is_fisheye) == ("perspective", False)
    assert_same_tilt(found, truth)
    assert abs(np.log(found.focal_widths / truth.focal_widths)) < found.focal_spread


@pytest.mark.parametrize(("hfov_deg", "aspect"), [(122, 4 / 3), (105, 16 / 9), (90, 3 / 4)])
def test_an_action_camera_is_known_by_its_bent_lines(hfov_deg, aspect):
    truth = Camera("perspective", hfov_deg, aspect, -8, 3, is_fisheye=True)
    found = estimate_camera(view(truth))
    assert found.is_fisheye
    assert_same_tilt(found, truth)
    assert abs(np.log(found.focal_widths / truth.focal_widths)) < found.focal_spread
    assert estimate_camera(view(truth), hfov_deg=hfov_deg).hfov_deg == hfov_deg
    assert not estimate_camera(view(truth), projection="perspective").is_fisheye


def test_a_fisheye_maps_its_points_there_and_back_and_its_edge_to_half_its_field():
    level = Camera("perspective", 120, 4 / 3, is_fisheye=True)
    assert level.to_angles(1, 0.5) == pytest.approx((60, 0))
    tilted, uv = replace(level, pitch_deg=20, roll_deg=-9), np.random.default_rng(0).random((2, 50))
    assert np.array(tilted.to_uv(*tilted.to_angles(*uv))) == pytest.approx(uv)
    assert level.zoomed(0.3).focal_widths == pytest.approx(level.focal_widths * np.exp(0.3))


def test_converging_uprights_make_the_focal_length_sure():
    truth = Camera("perspective", 100, 4 / 3, pitch_deg=14)
    found = estimate_camera(view(truth))
    assert found.hfov_deg == pytest.approx(100, abs=3)
    assert found.focal_spread < 0.1


@pytest.mark.parametrize("seed", range(3))
def test_levels_a_full_panorama(seed):
    rng = np.random.default_rng(seed)
    truth = Camera("equirectangular", 360, 2, *rng.uniform(3, 8, 2) * rng.choice([-1, 1], 2))
    found = estimate_camera(view(truth, rng.uniform(0, 360)))
    assert found.is_full_circle
    assert_same_tilt(found, truth)


def test_a_logo_and_a_visible_seam_leave_a_panorama_full():
    rgb = (view(FULL_PANORAMA) * np.linspace(0.6, 1, 1200)[:, None]).astype(np.uint8)
    rgb[-90:], rgb[:, :3] = 255, 0
    assert estimate_camera(rgb).is_full_circle


def test_a_logo_does_not_hide_a_panoramas_tilt():
    truth = replace(FULL_PANORAMA, pitch_deg=4, roll_deg=-3)
    rgb = view(truth)
    rgb[-100:] = np.arange(1200)[:, None] // 6 % 2 * 255
    assert_same_tilt(estimate_camera(rgb), truth)


def test_finds_the_horizon_of_a_panorama_cropped_at_the_bottom():
    found = estimate_camera(view(FULL_PANORAMA)[40:440])
    assert found.is_full_circle
    assert found.to_angles(0.5, 260 / 400)[1] == pytest.approx(0, abs=1)


def test_half_a_panorama_is_partial_though_it_is_two_to_one():
    found = estimate_camera(view(Camera("equirectangular", 180, 2)))
    assert found.projection == "equirectangular"
    assert found.hfov_deg == pytest.approx(180, rel=0.1)


@pytest.mark.parametrize("shape", [(1, 1), (300, 400), (400, 300), (200, 400), (2, 900)])
def test_a_blank_image_is_level_and_its_focal_length_unsure(shape):
    found = estimate_camera(np.full((*shape, 3), 128, np.uint8))
    assert (found.pitch_deg, found.roll_deg) == (0, 0)
    assert found.focal_spread > 0.2


def test_shapeless_texture_stays_near_level():
    noise = np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8)
    found = estimate_camera(cv2.resize(noise, (600, 450), interpolation=cv2.INTER_CUBIC))
    assert max(abs(found.pitch_deg), abs(found.roll_deg)) < 3


@pytest.mark.parametrize(
    "truth",
    [
        Camera("perspective", 70, 1.5, roll_deg=5),
        Camera("cylindrical", 200, 3),
        replace(FULL_PANORAMA, roll_deg=5),
    ],
    ids=lambda camera: camera.projection,
)
def test_overrides_are_kept_exactly(truth):
    given = {"projection": truth.projection, "hfov_deg": truth.hfov_deg}
    found = estimate_camera(view(truth), horizon_v=0.56, **given)
    assert (found.projection, found.hfov_deg, found.focal_spread) == (*given.values(), 0)
    assert found.to_angles(0.5, 0.56)[1] == pytest.approx(0, abs=1e-6)


def test_360_degrees_means_a_full_panorama_even_when_stretched():
    assert estimate_camera(np.zeros((90, 160, 3), np.uint8), hfov_deg=360) == FULL_PANORAMA


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ({"projection": "fisheye"}, "projection"),
        ({"hfov_deg": 0}, "field of view"),
        ({"hfov_deg": 361}, "field of view"),
        ({"hfov_deg": float("nan")}, "field of view"),
        ({"hfov_deg": 360, "projection": "perspective"}, "perspective"),
        ({"horizon_v": 1.2}, "horizon"),
    ],
)
def test_bad_overrides_name_their_cause(overrides, cause):
    with pytest.raises(ValueError, match=cause):
        estimate_camera(np.zeros((9, 9, 3), np.uint8), **overrides)


def test_refuses_an_array_that_is_not_rgb():
    with pytest.raises(ValueError, match="8-bit RGB"):
        estimate_camera(np.zeros((9, 9), np.uint8))
