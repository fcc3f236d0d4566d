"""Evidence on a made-up street, whose photo is the map's own view of it."""

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from gisdata.geometry import CityFrame, CityMap, ClassObjects
from locator.matching.evidence import explain_view
from locator.matching.render import render_labels
from locator.matching.world_building import build_world
from locator.vision.camera import FULL_PANORAMA, Camera
from locator.vision.observation import Label, Observation

NORTH_HOUSE, EAST_HOUSE = shapely.box(-10, 20, 10, 30), shapely.box(25, -8, 35, 8)
SOUTH_HOUSE = shapely.box(-8, -30, 8, -20)


def world_of(**geometries):
    objects = {
        name: ClassObjects(np.array(shapes), *np.full((2, len(shapes)), np.nan, np.float32))
        for name, shapes in geometries.items()
    }
    return build_world(CityMap(CityFrame(24.9, 60.2), objects))


@pytest.fixture(scope="module")
def street():
    return world_of(
        building=[NORTH_HOUSE, EAST_HOUSE],
        tree=[shapely.Point(-15, 0), shapely.Point(0, 35)],  # the second is behind a house
        lamp_post=[shapely.Point(-8, -8)],
    )


def explain(world, labels, heading_deg=0.0, camera=FULL_PANORAMA):
    return explain_view(world, (0, 0), heading_deg, camera, 2.0, Observation(camera, (), labels))


def statuses(findings):
    return sorted((finding.class_name, finding.status) for finding in findings)


@settings(max_examples=12)
@given(heading_deg=st.floats(0, 360))
def test_the_true_pose_agrees_at_any_heading(street, heading_deg):
    labels = render_labels(street, (0, 0), heading_deg, FULL_PANORAMA)
    findings = explain(street, labels, heading_deg)
    assert set(statuses(findings)) == {(n, "agrees") for n in ("building", "lamp_post", "tree")}
    tree = next(finding for finding in findings if finding.class_name == "tree")
    assert tree.lines_xy_m[0][0] == pytest.approx([-15, 0], abs=0.01)
    assert all(0 <= u <= 1 for finding in findings for line in finding.lines_uv for u, _ in line)


def test_a_wall_is_drawn_where_the_lens_sees_it(street):
    camera = Camera("perspective", 90.0, 1.0)
    (wall,) = explain(street, render_labels(street, (0, 0), 0, camera), camera=camera)
    u, v = np.concatenate(wall.lines_uv).T
    # 10 m to each side at 20 m, from 2 m below the lens to 10 m above it.
    assert [u.min(), u.max(), v.min(), v.max()] == pytest.approx([0.25, 0.75, 0.25, 0.55], abs=0.01)
    assert np.ravel(wall.lines_xy_m) == pytest.approx([-10, 20, 10, 20], abs=0.3)


def test_another_street_disagrees_both_ways(street):
    other = world_of(building=[NORTH_HOUSE, SOUTH_HOUSE], tree=[shapely.Point(12, 12)])
    findings = explain(street, render_labels(other, (0, 0), 90, FULL_PANORAMA), 90)
    notes = {(finding.class_name, finding.status, finding.note[:18]) for finding in findings}
    assert notes >= {
        ("building", "agrees", "The skyline fits a"),
        ("building", "disagrees", "The photo shows no"),
        ("building", "disagrees", "In the photo, not "),
        ("tree", "disagrees", "None was detected "),
        ("tree", "unmapped", "In the photo, not "),
    }


def test_what_a_vehicle_screens_is_not_held_against_the_place(street):
    labels = np.full((392, 784), Label.VEHICLE, np.uint8)
    assert {finding.status for finding in explain(street, labels)} == {"hidden"}
