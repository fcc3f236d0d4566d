import numpy as np
import pytest

from locator.vision.camera import FULL_PANORAMA, Camera
from locator.vision.detector import load_detector
from locator.vision.level_view import ROWS, from_level_view, to_level_view
from locator.vision.observation import Label
from locator.vision.photos import read_photo
from locator.vision.sightings import observe_labels
from locator.vision.tiling import cut_tiles, join_labels


@pytest.mark.parametrize(
    "camera", [FULL_PANORAMA, Camera("cylindrical", 200.0, 3.0), Camera("perspective", 60.0, 0.75)]
)
def test_tiles_join_into_the_picture_they_were_cut_from(camera):
    width = 900
    ramp = np.linspace(20, 250, width) * np.ones((round(width / camera.aspect), 1))
    tiles = cut_tiles(np.dstack([ramp] * 3).astype(np.uint8), camera)
    joined = join_labels(tiles, [image[::2, ::2, 0] for image in tiles.images])
    middle = joined[len(joined) // 2]
    assert middle == pytest.approx(np.linspace(20, 250, len(middle)), abs=3)


def test_a_tilted_photo_is_levelled_again():
    view = np.repeat(np.random.default_rng(0).integers(1, 8, (16, 4), np.uint8), 32, axis=0)
    view = np.repeat(view, ROWS // 4, axis=1)
    camera = Camera("perspective", 80.0, 1.5, pitch_deg=12.0, roll_deg=-7.0)
    back = to_level_view(from_level_view(view, camera, 600), camera, len(view))
    assert 0.05 < (back > 0).mean() < 0.25
    assert (back == view)[back > 0].mean() > 0.97


def test_an_object_on_the_seam_is_one_box():
    labels = np.full((360, 720), Label.SKY, np.uint8)
    labels[140:180, :20] = labels[140:180, -20:] = Label.TREE
    (tree,) = observe_labels(labels, FULL_PANORAMA).sightings
    assert (tree.class_name, abs(tree.bearing_deg)) == ("tree", pytest.approx(180, abs=3))
    assert (tree.elevation_deg, tree.width_deg) == pytest.approx((10, 20), abs=3)


def test_a_street_has_sky_above_buildings_above_ground(shared_data):
    rgb = read_photo(shared_data / "towns/stuttgart/photos/008.jpg")
    seen = load_detector().observe(rgb, FULL_PANORAMA)
    view = to_level_view(seen.labels, FULL_PANORAMA, 128)
    assert (view[:, -10] == Label.SKY).mean() > 0.6
    assert (view[:, 80] == Label.BUILDING).mean() > 0.7
    assert np.isin(view[:, 15], [Label.ROAD, Label.PATH]).mean() > 0.7
    assert {"building", "tree"} <= {sighting.class_name for sighting in seen.sightings}
