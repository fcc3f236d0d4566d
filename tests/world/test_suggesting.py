import numpy as np
import pytest
import shapely
import torch

from locator.vision.camera import FULL_PANORAMA, Camera
from locator.world.decoder import Decoded
from locator.world.encoders import GRID
from locator.world.outlines import country_outlines
from locator.world.suggesting import suggest
from tests.world.checkpoints import model_sure_of

LYON, PARIS, MADRID, AUCKLAND = (4.84, 45.76), (2.35, 48.86), (-3.7, 40.42), (174.8, -36.8)


@pytest.fixture
def model(monkeypatch):
    """Sure of Lyon, and attending to whatever is bright."""
    model = model_sure_of(LYON, [AUCKLAND])

    def look(pixels):
        brightness = torch.nn.functional.adaptive_avg_pool2d(pixels.mean(1), GRID).flatten(1)
        attention = torch.cat([torch.zeros(len(pixels), 1), brightness.exp()], 1)
        return Decoded(*model(torch.zeros(len(pixels), 1, 384))[:2], attention)

    monkeypatch.setattr(model, "look", look)
    return model


def test_the_prior_falls_with_distance_and_rules_no_city_out(model):
    suggestion = suggest(model, [(np.zeros((60, 90, 3), np.uint8), Camera("perspective", 60, 1.5))])
    assert suggestion.heat() == [[*LYON[::-1], 1]]
    far, near, antipodal = suggestion.prior([MADRID, PARIS, (-175, -46)])
    assert near > far > antipodal > 0 and near + far + antipodal == pytest.approx(1)


@pytest.mark.parametrize(
    "camera", [Camera("perspective", 60, 2), FULL_PANORAMA, Camera("cylindrical", 200, 2)]
)
def test_attention_lies_over_the_part_of_the_photo_that_drew_it(model, camera):
    rgb = np.zeros((200, 400, 3), np.uint8)
    rgb[70:90, 250:280] = 255
    attention = np.array(suggest(model, [(rgb, camera)]).looks[0]["attention"])
    peak = np.unravel_index(attention.argmax(), attention.shape)
    assert (np.array(peak) + 0.5) / attention.shape == pytest.approx([0.4, 0.66], abs=0.08)


def test_the_outline_map_comes_with_pyogrio():
    countries = shapely.get_parts(shapely.geometry.shape(country_outlines()))
    assert shapely.contains_xy(countries, *LYON).any()
    assert not shapely.contains_xy(countries, -30, 30).any()
