import pytest
import torch
from torch.nn import functional
from transformers import Dinov2Model

from locator.vision.backbone import FEATURE_LAYERS, Backbone
from locator.vision.choice import BACKBONE_NAME


@pytest.fixture(scope="module")
def pixels():
    noise = torch.randn(2, 3, 9, 13, generator=torch.Generator().manual_seed(0))
    return functional.interpolate(noise, scale_factor=14, mode="bicubic")


@torch.inference_mode()
def test_it_gives_the_features_that_transformers_does(pixels):
    theirs = Dinov2Model.from_pretrained(BACKBONE_NAME)(pixels, output_hidden_states=True)
    layers = [theirs.hidden_states[layer][:, 1:] for layer in FEATURE_LAYERS]
    expected = torch.cat([functional.layer_norm(layer, (384,)) for layer in layers], -1)
    ours = Backbone()
    assert ours(pixels).shape[2:] == (9, 13)
    assert (ours(pixels).flatten(2).mT - expected).abs().max() < 2e-3
    assert (ours.last_tokens(pixels) - theirs.last_hidden_state).abs().max() < 2e-3


@torch.inference_mode()
def test_16_bits_give_nearly_the_same_features(pixels):
    backbone = Backbone()
    with torch.autocast("cpu"):
        rough = backbone(pixels).float()
    assert functional.cosine_similarity(rough, backbone(pixels)).mean() > 0.995
