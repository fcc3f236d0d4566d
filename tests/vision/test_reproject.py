import numpy as np
import pytest

from locator.vision.camera import FULL_PANORAMA, Camera
from locator.vision.reproject import cut_view


@pytest.mark.parametrize("seed", range(5))
def test_a_landmark_appears_where_the_view_camera_expects_it(seed):
    rng = np.random.default_rng(seed)
    column = rng.integers(720)
    panorama = np.zeros((360, 720), np.uint8)
    panorama[158:162, :4] = 255
    panorama = np.roll(panorama, column - 2, axis=1)
    camera = Camera("perspective", 80, 1.5, *rng.uniform(-8, 8, 2))

    rows, columns = np.nonzero(cut_view(panorama, FULL_PANORAMA, camera, column / 2 - 195, 300))

    expected = camera.to_uv(15, 10)
    assert (columns.mean() / 300, rows.mean() / 200) == pytest.approx(expected, abs=0.01)


def test_turning_a_panorama_wraps_around_its_seam():
    labels = np.random.default_rng(0).integers(1, 9, (18, 36), np.uint8)
    turned = cut_view(labels, FULL_PANORAMA, FULL_PANORAMA, 90, 36, nearest=True)
    assert (turned == np.roll(labels, -9, axis=1)).all()


def test_what_the_source_does_not_show_is_zero():
    photo = np.full((30, 40, 3), 200, np.uint8)
    around = cut_view(photo, Camera("perspective", 60, 4 / 3), FULL_PANORAMA, 0, 360)
    assert np.flatnonzero(around[90, :, 0]).tolist() == list(range(150, 210))
