import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from locator.vision.boxes import ImageBox, observe_boxes, to_panorama_box, to_sighting
from locator.vision.camera import FULL_PANORAMA, Camera
from locator.vision.level_view import HORIZON_ROW, ROW_DEG, to_level_view
from locator.vision.observation import Label, Sighting
from locator.vision.padding import from_frame, merge_at_seam, split_at_seam, to_frame


def merged_px(*rows):
    names, *edges = zip(*rows, strict=True)
    boxes = merge_at_seam(names, np.transpose(edges), [1.0] * len(rows))
    return sorted(
        (box.class_name, *np.round(np.multiply(box[1:5], [1400, 700] * 2)).tolist())
        for box in boxes
    )


def test_the_frame_wraps_round_and_can_be_undone():
    rgb = np.random.default_rng(0).integers(256, size=(700, 1400, 3), dtype=np.uint8)
    frame = to_frame(rgb)
    assert frame.shape == (550, 1450, 3)
    assert (frame[:, :25] == rgb[:550, -25:]).all() and (frame[:, -25:] == rgb[:550, :25]).all()
    assert (from_frame(frame)[:550] == rgb[:550]).all()


@given(st.integers(0, 1399), st.lists(st.integers(4, 300), min_size=1, max_size=4))
def test_a_row_of_boxes_comes_back_from_the_seam_as_it_was(start_px, widths_px):
    lefts_px = start_px + np.cumsum([0, *widths_px[:-1]]) + 3 * np.arange(len(widths_px))
    boxes = [
        ImageBox("tree", left % 1400 / 1400, 0.2, (left % 1400 + width) / 1400, 0.5)
        for left, width in zip(lefts_px, widths_px, strict=True)
    ]
    names, boxes_px = split_at_seam(boxes)
    back = sorted(merge_at_seam(names, boxes_px, [1.0] * len(names)), key=lambda b: b.right % 1)
    assert len(back) == len(boxes)
    centres = [sorted((box.left + box.right) / 2 % 1 for box in row) for row in (back, boxes)]
    assert centres[0] == pytest.approx(centres[1], abs=1e-3)


def test_panorams_halves_and_their_copies_in_the_padding_are_one_object():
    assert merged_px(
        ("building", 25, 100, 125, 360),
        ("building", 1365, 100, 1425, 360),
        ("building", 1425, 100, 1450, 360),
    ) == [("building", 1340, 100, 1500, 360)]


def test_only_the_same_object_is_merged():
    left = ("building", 0, 100, 125, 360)
    assert len(merged_px(left, ("tree", 1365, 100, 1450, 360))) == 2
    assert len(merged_px(left, ("building", 1365, 300, 1450, 360))) == 2


def test_a_box_on_the_seam_looks_backwards():
    seen = to_sighting(ImageBox("tree", 0.95, 0.25, 1.05, 0.5, 0.8), FULL_PANORAMA)
    assert abs(seen.bearing_deg) == pytest.approx(180)
    assert (seen.elevation_deg, seen.width_deg, seen.height_deg) == pytest.approx((22.5, 36, 45))


def painted(*sightings):
    boxes = [to_panorama_box(Sighting(*row, 1.0), FULL_PANORAMA) for row in sightings]
    return to_level_view(observe_boxes(boxes, FULL_PANORAMA).labels, FULL_PANORAMA, 360)


def test_a_terrace_is_painted_as_one_roofline_and_not_as_steps():
    view = painted(
        ("building", 90, 16, 30, 48), ("building", 120, 12, 30, 36), ("lamp_post", 88, 10, 3, 40)
    )
    assert view[88, HORIZON_ROW + 10] == Label.LAMP_POST
    roofs_deg = ROW_DEG * np.isin(view[:, HORIZON_ROW:], [Label.BUILDING, Label.LAMP_POST]).sum(1)
    assert roofs_deg[[90, 106]] == pytest.approx([40, 30], abs=1)
    assert np.abs(np.diff(roofs_deg[80:130])).max() <= 2
    assert not roofs_deg[137:].any() and not roofs_deg[:74].any()


def test_without_a_building_nothing_is_said_of_the_sky():
    """The detector may not know buildings at all, and open sky would say that there are none."""
    assert Label.SKY not in painted(("tree", 0, 10, 20, 30))


def test_a_photo_is_painted_only_within_its_frame():
    camera = Camera("perspective", 60.0, 1.5)
    seen = observe_boxes([ImageBox("building", 0.5, 0.2, 1.0, 0.55)], camera)
    assert seen.sightings[0].bearing_deg == pytest.approx(16.1, abs=0.1)
    assert seen.labels[len(seen.labels) // 3, [100, 580]].tolist() == [Label.SKY, Label.BUILDING]
