"""Ranking, along one street with a few furnished sites."""

from dataclasses import replace

import numpy as np
import pytest
import shapely

from gisdata.geometry import CityFrame, CityMap, ClassObjects
from locator.matching.build import build_index
from locator.matching.index import CityIndex
from locator.matching.results import Hints
from locator.matching.world import POINT_CLASS_NAMES
from locator.matching.world_building import build_world
from locator.sketch_evidence import explain_sketch
from locator.witness import scoring
from locator.witness.parsing import parse_description
from locator.witness.ranking import rank_sketch, unmapped_classes
from locator.witness.sketch import Sketch, SketchItem, WitnessError
from locator.witness.surroundings import (
    BEARING_DEG,
    COVER,
    IN_VIEW,
    NEAREST_M,
    class_code,
    look_around,
)

FRAME = CityFrame(24.9, 60.2)
PLAIN, MIRRORED, CLUTTERED, WALLED, WATERSIDE, GROVE = range(200, 2000, 300)  # metres east


def town():
    """To someone who faces east on the street, y is to the left."""
    shapes = {name: [] for name in ("bench", "bin", "tree", "bollard", "building")}
    for x, side in ((PLAIN, 1), (MIRRORED, -1), (CLUTTERED, 1), (WALLED, 1)):
        shapes["bench"].append(shapely.Point(x, 10 * side))
        shapes["bin"].append(shapely.Point(x, -10 * side))
        shapes["tree"].append(shapely.Point(x + 18, 0.5))
    shapes["bollard"] += [shapely.Point(CLUTTERED + step, 5) for step in range(-6, 7, 2)]
    shapes["building"] += [
        shapely.box(WALLED - 40, 4, WALLED + 40, 6),
        shapely.box(WATERSIDE - 25, -50, WATERSIDE + 25, -8),
        shapely.box(GROVE - 3, -14, GROVE + 3, -8),
    ]
    shapes["tree"] += [shapely.Point(GROVE + step, 12) for step in range(-8, 9, 4)]
    shapes["bin"].append(shapely.Point(GROVE + 9, 12))
    shapes["water"] = [shapely.box(WATERSIDE - 10, 7, WATERSIDE + 10, 30)]
    shapes["road"] = [shapely.LineString([(0, 0), (1900, 0)])]
    return city_map(shapes)


def city_map(shapes):
    unknown = {name: np.full(len(found), np.nan, np.float32) for name, found in shapes.items()}
    return CityMap(
        FRAME,
        {name: ClassObjects(np.array(shapes[name]), nan, nan) for name, nan in unknown.items()},
    )


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    folder = tmp_path_factory.mktemp("town")
    build_index(town(), folder)
    return CityIndex.open(folder)


def search(index, text, **hints):
    return rank_sketch(index, parse_description(text).sketch, Hints(**hints))


def site_of(candidate):
    x_m = FRAME.to_xy_m([candidate.lon, candidate.lat])[0]
    return next((site for site in range(200, 2000, 300) if abs(x_m - site) < 40), None)


def around(site):
    return tuple(FRAME.to_lonlat([[site - 30, -30], [site + 30, 30]]).ravel())


def score_at(index, text, site):
    return search(index, text, within=around(site)).candidates[0].score


FURNITURE = "a bench 10 m to the left, a bin 10 m to the right, a tree 18 m ahead"


def test_left_is_not_right_and_nothing_shows_through_a_building(index):
    first, second, third = search(index, FURNITURE).candidates[:3]
    assert {site_of(first), site_of(second)} == {PLAIN, CLUTTERED}
    assert first.heading_deg == pytest.approx(90, abs=20)
    assert second.score > third.score + 0.5


def test_what_is_left_out_is_no_evidence_but_what_is_denied_is(index):
    points_m = index.world.points.copy()
    points_m[index.world.point_class == class_code("bollard"), 1] += 1000
    cleared = replace(index, world=index.world._replace(points=points_m))
    assert search(cleared, FURNITURE) == search(index, FURNITURE)
    denial = f"{FURNITURE}, no bollards"
    assert score_at(index, denial, CLUTTERED) < score_at(index, denial, PLAIN) - 1


def test_twin_places_share_the_probability_and_one_more_detail_settles_it(index):
    twins = search(index, FURNITURE)
    assert not twins.reliable
    assert twins.candidates[0].probability == pytest.approx(
        twins.candidates[1].probability, rel=0.2
    )
    settled = search(index, f"{FURNITURE}, several bollards close by")
    assert settled.reliable
    assert site_of(settled.candidates[0]) == CLUTTERED


@pytest.mark.parametrize(
    ("text", "site"),
    [
        ("water on the left and a building on the right", WATERSIDE),
        ("water on the left, a building on the right, a tree behind me", WATERSIDE),  # no tree
        ("a huge building close by", WATERSIDE),
        ("a shed close by", GROVE),
        ("five trees", GROVE),
        ("a bin next to a tree", GROVE),
        ("a bench to the south, a bin to the north", MIRRORED),
        ("Facing west, I had a bench on my right, a bin on my left, a bollard", CLUTTERED),
    ],
)
def test_each_kind_of_detail_finds_its_site(index, text, site):
    assert site_of(search(index, text).candidates[0]) == site


def test_a_heading_hint_tells_mirrored_places_apart(index):
    best = search(index, "a bench on the left, a bin on the right", heading_deg=270).candidates[0]
    assert site_of(best) == MIRRORED
    assert best.heading_deg == pytest.approx(270, abs=5)


def test_one_tree_cannot_stand_for_two(index):
    assert score_at(index, "a tree. a tree", PLAIN) < score_at(index, "a tree", PLAIN)


def test_more_things_of_a_named_class_do_not_count_against_a_place(index):
    assert score_at(index, "a tree", GROVE) >= score_at(index, "a tree", PLAIN)


def test_the_evidence_gives_each_item_its_own_thing(index):
    text = "a bench on the left. a bench on the left. no bins. a tree behind me. a lamp post"
    findings = explain_sketch(index, np.array([PLAIN, 0.0]), 90, parse_description(text).sketch)
    assert [found.status for found in findings] == ["agrees", *["disagrees"] * 3, "unmapped"]
    shown = [np.round(found.lines_xy_m).ravel().tolist() for found in findings]
    assert shown == [[PLAIN, 10], [], [PLAIN, -10], [], []]


def test_a_generic_description_is_not_reliable(index):
    assert search(index, "I was on a road").candidates[0].probability < 0.05


def test_the_least_bad_place_for_another_town_is_not_reliable(index):
    """Only one site has bollards at all, but nothing else there fits."""
    text = "a bollard ahead, a tree on the left, a tree on the right, a tree behind, two buildings"
    ranking = search(index, f"{text} ahead, a building behind", within=around(CLUTTERED))
    assert ranking.candidates[0].probability < 0.1


def test_the_surroundings_agree_with_the_maps_own_geometry():
    rng = np.random.default_rng(0)
    corners_m = np.mgrid[-30:31:20, -30:31:20].reshape(2, -1).T + rng.uniform(0, 5, (16, 2))
    houses = shapely.box(*corners_m.T, *(corners_m + rng.uniform(4, 10, (16, 2))).T)
    trees = shapely.points(rng.uniform(-25, 25, (40, 2)))
    shapes = {"building": houses, "tree": trees}
    world, blocks = build_world(city_map(shapes)), shapely.union_all(houses)
    reach_m = np.zeros(len(POINT_CLASS_NAMES), np.float32)
    reach_m[[class_code(name) for name in shapes]] = 50
    for xy_m in np.array([[-12, -13], [7, 8], [8, -14]], np.float32):
        spans, things = look_around(world, xy_m[None], reach_m, 1)
        for name, found in shapes.items():
            lines = shapely.shortest_line(shapely.Point(xy_m), found)
            lines = lines[np.argsort(shapely.length(lines))][: (shapely.length(lines) < 50).sum()]
            rows = things[slice(*spans[0, class_code(name)])]
            rows = rows[rows[:, NEAREST_M].argsort()]
            east_m, north_m = (shapely.get_coordinates(lines)[1::2] - xy_m).T
            assert rows[:, NEAREST_M] == pytest.approx(shapely.length(lines).clip(0.5), abs=0.01)
            bearings_deg = np.degrees(np.arctan2(east_m, north_m))
            assert (rows[:, BEARING_DEG] - bearings_deg + 1) % 360 == pytest.approx(1, abs=0.3)
            short = shapely.line_interpolate_point(lines, -0.6)
            is_clear = ~shapely.intersects(
                shapely.shortest_line(shapely.Point(xy_m), short), blocks
            )
            assert (rows[:, COVER] == IN_VIEW).tolist() == is_clear.tolist()


def test_a_class_that_the_map_lacks_changes_nothing(index):
    sketch = parse_description(f"{FURNITURE}, a lamp post behind me").sketch
    assert unmapped_classes(index, sketch) == ("lamp_post",)
    assert rank_sketch(index, sketch) == search(index, FURNITURE)


def test_a_city_too_large_for_one_pass_gives_the_same_best_place(index, monkeypatch):
    text = f"{FURNITURE}, several bollards close by"
    whole = search(index, text).candidates[0]
    monkeypatch.setattr(scoring, "STUDIED_SCENES", index.scene_count // 16)
    monkeypatch.setattr(scoring, "MOST_CELLS", index.scene_count // 8)
    sifted = search(index, text).candidates[0]
    assert (sifted.lat, sifted.lon) == (whole.lat, whole.lon)
    assert sifted.probability == pytest.approx(whole.probability, abs=0.1)


@pytest.mark.parametrize("seed", range(8))
def test_any_sketch_gives_distinct_places_whose_probabilities_add_up(index, seed):
    rng = np.random.default_rng(seed)
    items = [SketchItem(0, "tree")] + [
        SketchItem(
            id=number,
            class_name=str(rng.choice(["tree", "road", "water", "building", "bench", "pylon"])),
            count=int(rng.choice([0, 1, 2, 50])),
            bearing_deg=rng.uniform(-360, 360),
            distance_m=float(rng.choice([1, 10, 300])),
            relation=str(rng.choice(["near", "behind", "left_of", "opposite"])),
            anchor=int(rng.integers(number)),
        )
        for number in range(1, rng.integers(2, 31))
    ]
    candidates = rank_sketch(index, Sketch(tuple(items))).candidates
    chances = [candidate.probability for candidate in candidates]
    assert chances == sorted(chances, reverse=True)
    assert 0 < sum(chances) <= 1
    xy_m = FRAME.to_xy_m([(candidate.lon, candidate.lat) for candidate in candidates])
    assert np.linalg.norm(xy_m - xy_m[:, None], axis=2)[np.triu_indices(len(xy_m), 1)].min() >= 20


@pytest.mark.parametrize(
    ("text", "hints", "cause"),
    [
        ("It was dark", {}, "Nothing was named"),
        ("no trees", {}, "Nothing was named"),
        ("two lamp posts", {}, "holds no lamp post"),
        ("a tree", {"within": (4, 52, 5, 53)}, "search area"),
    ],
)
def test_a_search_that_cannot_run_says_why(index, text, hints, cause):
    with pytest.raises(WitnessError, match=cause):
        search(index, text, **hints)
