"""The architecture, by what it does."""

import math
from dataclasses import replace

import pytest
import torch

from locator.world.configurations import SCENES, SMALL
from locator.world.decoder import Decoded, GeoDecoder, combined_loss
from locator.world.partition import NO_CELL

CELL_COUNTS = [2, 3, 4, 5, 6, 7, 8]
TINY = replace(SMALL, token_width=12, width=8, independent_layers=2, dependent_layers=2)


@pytest.fixture
def decoder():
    torch.manual_seed(0)
    return GeoDecoder(TINY, CELL_COUNTS).eval()


@pytest.fixture
def tokens(decoder):
    return torch.randn(3, 5, TINY.token_width)


def changed_queries(layer, change):
    """[level, scene]: which of a layer's outputs move when `change` is made to it or its input."""
    queries, tokens = torch.randn(2, 7 * SCENES, TINY.width), torch.randn(2, 5, TINY.width)
    with torch.no_grad():
        before = layer(queries, tokens)[0]
        change(queries)
        moved = (layer(queries, tokens)[0] != before).any(2)
    return moved[0].reshape(7, SCENES)


def test_each_layer_takes_what_the_one_before_gave(decoder, tokens):
    passes = []
    for layer in decoder.layers:
        layer.register_forward_hook(lambda _, given, made: passes.append((given[0], made[0])))
    decoded = decoder(tokens)
    assert len(passes) == 4
    assert torch.equal(passes[0][0], decoder.queries.expand(3, 7 * SCENES, TINY.width))
    for (given, made), (taken, _) in zip(passes, passes[1:], strict=False):
        assert torch.equal(taken, made) and not torch.allclose(given, made)
    combined_loss(decoded, torch.ones(3, 8, dtype=torch.long)).backward()
    assert [name for name, weights in decoder.named_parameters() if not weights.grad.any()] == []


def test_a_layer_is_three_pre_norm_residual_steps(decoder):
    layer, queries, tokens = decoder.layers[0], torch.randn(1, 112, 8), torch.randn(1, 5, 8)

    def norm(values):
        return torch.nn.functional.layer_norm(values, (8,))

    y = layer.self_attention(norm(queries), norm(queries), norm(queries))[0] + queries
    y = layer.cross_attention(norm(y), norm(tokens), norm(tokens))[0] + y
    assert torch.allclose(layer(queries, tokens)[0], layer.feeds[0](norm(y)) + y, atol=1e-5)


@pytest.mark.parametrize("level", range(7))
def test_only_the_independent_layers_mix_levels(decoder, level):
    def nudge(queries):
        queries[0, level * SCENES + 5, 1] += 3

    for layer in decoder.layers[:2]:
        assert changed_queries(layer, nudge).all()
    for layer in decoder.layers[2:]:
        moved = changed_queries(layer, nudge)
        assert moved[level].all() and moved.sum() == SCENES


def test_a_dependent_layer_has_a_feed_forward_network_for_each_level(decoder):
    layer = decoder.layers[-1]
    for level in range(7):
        moved = changed_queries(layer, lambda _, at=level: layer.feeds[at][-1].bias.add_(1))
        assert moved[level].all() and moved.sum() == SCENES


def test_the_scene_with_the_highest_mean_of_channel_0_is_the_one_classified(decoder, tokens):
    final, attention = torch.rand(3, 7, SCENES, TINY.width), torch.rand(3, 7, SCENES, 5)
    scenes = [4, 15, 0]
    for image, scene in enumerate(scenes):
        final[image, :, scene, 0] = 2
    final[:, 3, 9, 0] = 5  # the highest at one level, but not on average
    final[:, :, 10, 1:] = 50  # the highest in every other channel
    decoder.layers[-1].register_forward_hook(
        lambda *_: (final.flatten(1, 2), attention.flatten(1, 2))
    )
    decoded = decoder(tokens)
    assert decoded.scene_logits.argmax(1).tolist() == scenes
    for image, scene in enumerate(scenes):
        assert torch.allclose(decoded.attention[image], attention[image, :, scene].mean(0))
        for level, classify in enumerate(decoder.classifiers):
            expected = classify(final[image, level, scene])
            assert torch.allclose(decoded.cell_logits[level][image], expected, atol=1e-6)


def test_the_loss_adds_each_level_and_the_scene_with_smoothing():
    logits = torch.tensor([[0.8, 0.2]]).log()
    decoded = Decoded([logits, logits, logits], logits, None)
    # Smoothing of 0.1 over two classes puts 0.95 on the true one.
    first = -(0.95 * math.log(0.8) + 0.05 * math.log(0.2))
    second = -(0.05 * math.log(0.8) + 0.95 * math.log(0.2))
    loss = combined_loss(decoded, torch.tensor([[0, NO_CELL, 0, 1]]))
    assert loss.item() == pytest.approx(2 * first + second)
