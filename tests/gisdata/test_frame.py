import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Geod

from gisdata.geometry import CityFrame

FRAMES = st.builds(CityFrame, st.floats(-180, 180), st.floats(-80, 80))
PLACES_M = st.tuples(*[st.floats(-125_000, 125_000)] * 2).map(np.array)  # the widest city


@given(FRAMES, PLACES_M)
def test_a_place_comes_back_from_its_degrees(frame, xy_m):
    assert frame.to_xy_m(frame.to_lonlat(xy_m)) == pytest.approx(xy_m, abs=1e-3)


@given(FRAMES, PLACES_M, st.floats(0, 360))
def test_a_step_on_the_grid_has_its_length_and_true_heading_on_the_globe(frame, xy_m, grid_deg):
    step_m = 100 * np.array([np.sin(np.radians(grid_deg)), np.cos(np.radians(grid_deg))])
    ends = frame.to_lonlat([xy_m, xy_m + step_m])
    true_deg, _, length_m = Geod(ellps="WGS84").inv(*ends.ravel())
    assert length_m == pytest.approx(100, abs=0.03)
    assert (grid_deg + frame.grid_north_deg(xy_m) - true_deg + 180) % 360 == pytest.approx(
        180, abs=1e-3
    )
