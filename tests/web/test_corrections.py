import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from locator.corrections import Corrections, Edit, apply_edits
from locator.vision.camera import Camera
from locator.vision.observation import Label
from locator.vision.outlines import find_outlines

CAMERA = Camera("perspective", 60.0, 1.5)


@st.composite
def boxes(draw):
    left, top = draw(st.floats(0, 0.8)), draw(st.floats(0, 0.8))
    return left, top, left + draw(st.floats(0.05, 0.2)), top + draw(st.floats(0.05, 0.2))


def sky_with_tree(box):
    sky = np.full((200, 300), Label.SKY, np.uint8)
    labels = apply_edits(sky, [Edit("add", "tree", box)])
    assert (sky == Label.SKY).all()
    (tree,) = find_outlines(labels, CAMERA)
    return labels, tree


@given(boxes())
def test_an_added_object_is_found_where_it_was_drawn(box):
    assert np.allclose(sky_with_tree(box)[1].box, box, atol=0.003)


@given(boxes())
def test_a_deleted_object_leaves_only_unknown_pixels(box):
    labels, tree = sky_with_tree(box)
    edited = apply_edits(labels, [Edit("delete", "tree", tree.box)])
    assert np.array_equal(edited, np.where(labels == Label.TREE, Label.UNKNOWN, labels))


@given(boxes(), boxes())
def test_a_moved_then_relabelled_object_is_one_object_in_its_new_place(box, to_box):
    labels, tree = sky_with_tree(box)
    edits = [
        Edit("move", "tree", tree.box, to_box=to_box),
        Edit("relabel", "tree", to_box, to_label="building"),
    ]
    (found,) = find_outlines(apply_edits(labels, edits), CAMERA)
    assert found.label == "building"
    assert np.allclose(found.box, to_box, atol=0.003)


def test_an_edit_spares_a_neighbour_inside_its_box():
    labels, _ = sky_with_tree((0.1, 0.1, 0.3, 0.3))
    edits = [Edit("add", "tree", (0.4, 0.1, 0.5, 0.2)), Edit("delete", "tree", (0, 0, 1, 1))]
    (left,) = find_outlines(apply_edits(labels, edits), CAMERA)
    assert left.box == (0.4, 0.1, 0.5, 0.2)


def test_corrections_read_as_sentences():
    edit = {"action": "relabel", "label": "lamp_post", "box": [0, 0, 1, 0.5], "to_label": "tree"}
    corrections = Corrections.from_json({"camera": {"roll_deg": 0}, "edits": [edit]})
    assert corrections.describe() == [
        "Rotation set to 0°",
        "Relabelled lamp post at 50% across, 25% down as tree",
    ]
