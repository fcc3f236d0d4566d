from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from locator.witness.parsing import MOST_CHARACTERS, parse_description
from locator.witness.sketch import DIRECTIONS, MOST_ITEMS, Sketch, WitnessError
from tests.witness.labelled import misparsed

WORDINGS = Path(__file__).with_name("wordings.csv")  # invented and model-labelled


def test_the_shared_sentences_parse_to_their_objects(shared_data):
    assert len(misparsed(shared_data / "witness.csv")) <= 1


def test_other_wordings_parse_to_their_objects():
    assert misparsed(WORDINGS) == []


@pytest.mark.parametrize(
    ("text", "understood"),
    [
        (
            "a large building on the left with a couple of trees to its right, two lamp posts in "
            "front, and a smaller building far to the right",
            "1 × large building, on the left; 2 × tree, ahead to the left, right of the building; "
            "2 × lamp post, ahead; 1 × small building, on the right, about 60 m away",
        ),
        (
            "On my left a church on my right an oak",
            "1 × building, on the left; 1 × tree, on the right",
        ),
        ("On the right, a bench and a bin", "1 × bench, on the right; 1 × bin, on the right"),
        ("There was a tree. It was behind me, to the left.", "1 × tree, behind to the left"),
        ("a tree ahead, and on the left a bench", "1 × tree, ahead; 1 × bench, on the left"),
        ("a bin right behind me", "1 × bin, behind"),
        ("I left the shop", "1 × building"),
        ("a bench 100 feet ahead", "1 × bench, ahead, about 30 m away"),
        ("a tree 20 m tall", "1 × large tree"),
        ("three trees, one of them on the left", "2 × tree; 1 × tree, on the left"),
        (
            "a big house ahead and a smaller one behind",
            "1 × large building, ahead; 1 × small building, behind",
        ),
        ("trees ahead and behind", "2+ × tree, ahead; 2+ × tree, behind"),
        ("no trees, benches or bins", "no tree; no bench; no bin"),
        ("trees ahead but no trees on the left", "2+ × tree, ahead; no tree, on the left"),
        ("no trees except one oak", "1 × tree"),
        ("no shops, a bench not far away", "1 × bench, about 8 m away"),
        ("The bench was not next to the tree", "1 × bench; 1 × tree"),
        ("a fountain on the left with a bench next to it", "1 × bench, on the left"),
        ("Facing east, I had my back to a canal", "1 × water, behind; facing east"),
        ("a cafe with tables on my left", "1 × building, on the left"),
        ("a tree to the NE, a bin due W", "1 × tree, to the north-east; 1 × bin, to the west"),
        ("a bin on her left, a bench behind her", "1 × bin, on the left; 1 × bench, behind"),
        ("a lamp at my six", "1 × lamp post, behind"),
        ("a tree to my immediate left", "1 × tree, on the left, about 8 m away"),
        ("a church a couple of hundred metres ahead", "1 × building, ahead, about 200 m away"),
        ("Trees? No. A bridge in the opposite direction.", "no tree; 1 × bridge, behind"),
        ("a bench to the north-west", "1 × bench, to the north-west"),
    ],
)
def test_each_remark_goes_to_its_own_thing(text, understood):
    assert "; ".join(parse_description(text).understood) == understood


def test_what_had_no_effect_is_reported():
    parsed = parse_description("A gazebo on the left, a mossy bench, and no shops")
    assert parsed.understood == ("1 × bench",)
    assert set(parsed.ignored) == {"gazebo", "on the left", "mossy", "no shops"}


@given(
    st.lists(
        st.tuples(st.integers(2, 40), st.sampled_from(["tree", "bin"]), st.integers(0, 7)),
        min_size=1,
        max_size=6,
    ),
    st.sampled_from([". ", ", ", " and ", "\n"]),
)
def test_a_list_of_placed_things_comes_back_as_told(told, joint):
    text = joint.join(f"{count} {name}s {DIRECTIONS[octant]}" for count, name, octant in told)
    items = parse_description(text).sketch.items
    assert [(i.count, i.class_name, round(i.bearing_deg / 45) % 8) for i in items] == told


WORDS = WORDINGS.read_text().replace('"', " ").split()


@settings(max_examples=300)
@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=4), max_size=25).map(" ".join))
def test_any_jumble_of_words_gives_a_valid_sketch(text):
    sketch = parse_description(f"so {text}").sketch
    assert Sketch.from_json(sketch.to_json()) == sketch


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" \n", "empty"),
        ("a" * (MOST_CHARACTERS + 1), "2,000 characters"),
        ("a tree. " * (MOST_ITEMS + 1), "at most 30 items"),
    ],
)
def test_a_description_beyond_the_limits_is_refused(text, cause):
    with pytest.raises(WitnessError, match=cause):
        parse_description(text)
