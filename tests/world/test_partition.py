import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from s2geometry import S2CellId

from locator.world.partition import NO_CELL, Partition
from locator.world.sphere import distance_km

PARIS, TOKYO = (2.35, 48.86), (139.7, 35.7)


def test_the_ancestor_product_equals_a_case_worked_out_on_paper():
    # Three places in Europe and Tokyo; then the northern one splits off; then each is alone.
    cities = np.array([(3.0, 47.0), (3.1, 47.1), (3.0, 60.0), TOKYO])
    partition = Partition.fit(cities, 1, (3, 2, 1))
    cells = partition.cells_at(cities)
    assert partition.cell_counts == [2, 3, 4]
    of_each_city = [[0.4, 0.4, 0.4, 0.6], [0.5, 0.5, 0.2, 0.3], [0.1, 0.3, 0.35, 0.25]]
    levels = [np.zeros(count) for count in partition.cell_counts]
    for level, probabilities in enumerate(of_each_city):
        levels[level][cells[:, level]] = probabilities
    products = np.exp(partition.log_products([np.log(level) for level in levels]))
    # 0.4 x 0.5 x 0.1, 0.4 x 0.5 x 0.3, 0.4 x 0.2 x 0.35 and 0.6 x 0.3 x 0.25. The winner is
    # neither the finest level's favourite, nor inside the coarsest level's.
    assert products[cells[:, -1]] == pytest.approx([0.02, 0.06, 0.028, 0.045])


@given(st.integers(0, 10**6), st.integers(1, 4))
def test_cells_split_only_when_full_and_nest(seed, least):
    rng, most_photos = np.random.default_rng(seed), (60, 25, 12)
    centres = rng.uniform([-170, -80], [170, 80], (6, 2))
    lonlat = centres[rng.integers(6, size=200)] + rng.normal(0, 2, (200, 2))
    partition = Partition.fit(lonlat, least, most_photos)
    cells = partition.cells_at(lonlat)
    for level, own, most in zip(partition.levels, cells.T, most_photos, strict=True):
        counts = np.bincount(own[own != NO_CELL], minlength=len(level.cell_ids))
        assert least <= counts.min() and counts.max() <= most
        for cell in map(S2CellId, level.cell_ids.tolist()):
            if not cell.is_face():
                parent = type(level)(np.array([cell.parent().id()], np.uint64), None)
                assert (Partition((parent,)).cells_at(lonlat) == 0).sum() > most
                break
    for finest in range(partition.cell_counts[-1]):
        (ancestors,) = np.unique(cells[cells[:, -1] == finest], axis=0)
        assert NO_CELL not in ancestors


def test_a_cell_lies_at_the_mean_of_its_photos_even_across_the_antimeridian():
    partition = Partition.fit(np.array([(179.0, -17), (-179.0, -17), PARIS]), 2, (10,))
    assert distance_km(partition.finest.lonlat, (180, -17)) == pytest.approx([0], abs=1)
    assert partition.cells_at(np.array([PARIS, (178.0, -18)])).tolist() == [[NO_CELL], [0]]


def test_photos_at_one_point_stay_one_cell():
    assert Partition.fit(np.array([PARIS] * 9), 1, (2,)).cell_counts == [1]


def test_thresholds_that_cannot_work_are_refused():
    with pytest.raises(ValueError, match="no cell holds 50 of the 2 photos"):
        Partition.fit(np.array([PARIS, TOKYO]), 50, (500,))
    with pytest.raises(ValueError, match="largest first"):
        Partition.fit(np.array([PARIS, TOKYO]), 1, (5, 50))
