import numpy as np
import pytest
from sklearn.metrics.pairwise import additive_chi2_kernel

from locator.matching.pyramid import CLASS_NAMES, PyramidIndex, dense_descriptor, encode_sightings
from locator.matching.ranking import rank
from locator.matching.render import render_labels
from locator.matching.results import Hints
from locator.vision.camera import FULL_PANORAMA
from locator.vision.observation import Sighting
from locator.vision.sightings import observe_labels


def test_the_descriptor_equals_a_case_worked_out_on_paper():
    sightings = [
        Sighting("building", -100, 20, 10, 10, 0.9),  # turned to -10: left half, upper half
        Sighting("building", -80, -20, 10, 10, 0.9),  # turned to 10: right half, lower half
        Sighting("tree", 100, 20, 10, 10, 0.3),  # turned to -170: left half, upper half
        Sighting("tree", 0, 0, 10, 10, 0.29),  # dropped
    ]
    whole, quarters = np.zeros(len(CLASS_NAMES)), np.zeros((len(CLASS_NAMES), 2, 2))
    whole[:2] = 2 / 2, 1 / 2
    quarters[0, 0, 0] = quarters[0, 1, 1] = quarters[1, 0, 0] = 1
    expected = np.append(whole, quarters) / 4.5
    assert dense_descriptor(encode_sightings(sightings, 90), 1) == pytest.approx(expected)


@pytest.mark.parametrize("levels", range(6))
def test_sparse_distances_equal_dense_chi_squared(index, levels):
    starts, codes = index.boxes
    scenes = np.random.default_rng(levels).choice(index.scene_count, 200, replace=False)
    boxes = [codes[starts[scene] : starts[scene + 1]] for scene in scenes]
    dense = np.array([dense_descriptor(own, levels) for own in boxes])
    sparse = PyramidIndex(index.boxes, scenes, levels)
    for query in [*boxes[:5], codes[:40], codes[:0]]:
        expected = -additive_chi2_kernel(dense_descriptor(query, levels)[None], dense)[0]
        assert sparse.distances(query) == pytest.approx(expected, abs=1e-9)


def test_noise_free_views_rank_their_own_scene_first(index):
    rng = np.random.default_rng(0)
    right = 0
    for xy_m in rng.choice(index.scene_xy_m, 60):
        grid_deg = rng.uniform(0, 360)
        seen = observe_labels(
            render_labels(index.world, xy_m, grid_deg, FULL_PANORAMA), FULL_PANORAMA
        )
        hints = Hints(grid_deg + float(index.frame.grid_north_deg(xy_m)))
        first = rank(index, [seen], hints, "pyramid", top=1).candidates[0]
        right += np.hypot(*(index.frame.to_xy_m([first.lon, first.lat]) - xy_m)) < 0.5
    assert right >= 0.9 * 60
