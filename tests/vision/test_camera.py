import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from locator.vision.camera import Camera

TILT = {"pitch_deg": st.floats(-30, 30), "roll_deg": st.floats(-45, 45)}
LENSES = st.builds(
    Camera,
    st.just("perspective"),
    st.floats(5, 140),
    st.floats(0.75, 2.5),
    is_fisheye=st.booleans(),
    **TILT,
)
PANORAMAS = st.builds(
    Camera,
    st.sampled_from(["equirectangular", "cylindrical"]),
    st.floats(30, 360),
    st.floats(2.5, 8),
    axis_v=st.floats(0.4, 0.6),
    **TILT,
)
UV = np.random.default_rng(0).uniform(0.01, 0.99, (2, 50))


def angles_between(camera):
    """The cosines between the directions of each pair of points."""
    bearing, elevation = np.radians(camera.to_angles(*UV))
    rays = np.stack([np.sin(bearing), np.cos(bearing), np.tan(elevation)]) * np.cos(elevation)
    return rays.T @ rays


@given(LENSES | PANORAMAS)
def test_a_pixel_comes_back_from_its_direction(camera):
    assert np.array(camera.to_uv(*camera.to_angles(*UV))) == pytest.approx(UV, abs=1e-6)


@given(LENSES | PANORAMAS)
def test_tilting_a_camera_keeps_the_angles_between_its_pixels(camera):
    level = Camera(**vars(camera) | {"pitch_deg": 0, "roll_deg": 0})
    assert np.abs(angles_between(camera) - angles_between(level)).max() < 1e-9
    assert camera.to_angles(0.5, camera.axis_v) == pytest.approx((0, camera.pitch_deg), abs=1e-6)
    assert level.to_angles(1, camera.axis_v)[0] == pytest.approx(camera.hfov_deg / 2)


@given(LENSES, st.floats(-0.3, 0.3))
def test_zooming_scales_the_focal_length_and_keeps_the_horizon_on_its_row(camera, log_ratio):
    zoomed = camera.zoomed(log_ratio)
    assert zoomed.focal_widths == pytest.approx(camera.focal_widths * np.exp(log_ratio))
    assert zoomed.to_uv(0, 0) == pytest.approx(camera.to_uv(0, 0), abs=1e-6)
