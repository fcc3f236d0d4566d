import json
from contextlib import suppress
from dataclasses import fields

import pytest
from hypothesis import given
from hypothesis import strategies as st

from locator.witness.sketch import Sketch, SketchItem, WitnessError

TREE = {"class_name": "tree"}


def test_a_sketch_survives_json():
    bin_by_tree = SketchItem(9, "bin", distance_m=12.5, relation="near", anchor=4)
    sketch = Sketch((SketchItem(4, "tree", 3, True, -90), bin_by_tree), heading_deg=45)
    assert Sketch.from_json(json.loads(json.dumps(sketch.to_json()))) == sketch


def test_deleting_an_anchor_frees_what_leaned_on_it():
    sketch = Sketch.from_json({"items": [TREE | {"id": 1, "relation": "near", "anchor": 0}]})
    assert sketch.items == (SketchItem(1, "tree"),)


@pytest.mark.parametrize(
    ("items", "cause"),
    [
        (None, "list"),
        (["tree"], "class_name"),
        ([{"class_name": "unicorn"}], "unicorn"),
        ([TREE | {"bearing": 10}], "no field 'bearing'"),
        ([TREE | {"bearing_deg": float("nan")}], "bearing_deg"),
        ([TREE | {"distance_m": 301}], "from 1 to 300"),
        ([TREE | {"count": 1.5}], "whole number"),
        ([TREE | {"relation": "near"}], "anchor"),
        ([TREE | {"relation": "near", "anchor": 0}], "earlier"),
        ([TREE | {"id": 1}, TREE], "id 1"),
        ([TREE] * 31, "at most 30"),
    ],
)
def test_a_bad_sketch_is_refused_with_its_cause(items, cause):
    with pytest.raises(WitnessError, match=cause):
        Sketch.from_json({"items": items})


VALUES = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.just([{}])


@given(st.dictionaries(st.sampled_from([f.name for f in fields(SketchItem)]), VALUES, max_size=2))
def test_any_values_give_a_usable_sketch_or_a_witness_error(values):
    with suppress(WitnessError):
        assert "tree" in Sketch.from_json({"items": [TREE | values]}).summaries()[0]
