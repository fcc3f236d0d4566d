"""GeoDecoder (Clark et al., CVPR 2023): learned queries, one per level and scene, read an image."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from locator.world.configurations import SCENES, Configuration
from locator.world.partition import NO_CELL

LABEL_SMOOTHING = 0.1


class Decoded(NamedTuple):
    cell_logits: list[Tensor]  # (batch, cell) for each level
    scene_logits: Tensor  # (batch, scene)
    attention: Tensor  # (batch, token): where the selected scene's queries last looked


class DecoderLayer(nn.Module):
    """Self-attention, cross-attention and a feed-forward network, each pre-norm and residual.

    The queries form `groups` that never meet, each with a feed-forward network of its own. One
    group makes a hierarchy-independent layer, and one for each level a hierarchy-dependent one.
    """

    def __init__(self, configuration: Configuration, groups: int) -> None:
        super().__init__()
        width, heads, dropout = configuration.width, configuration.heads, configuration.dropout
        self.self_norm, self.cross_norm, self.token_norm, self.feed_norm = (
            nn.LayerNorm(width) for _ in range(4)
        )
        self.self_attention = nn.MultiheadAttention(width, heads, dropout, batch_first=True)
        self.cross_attention = nn.MultiheadAttention(width, heads, dropout, batch_first=True)
        self.feeds = nn.ModuleList(
            nn.Sequential(
                nn.Linear(width, configuration.hidden_width),
                nn.GELU(),
                nn.Dropout(dropout),
                nn.Linear(configuration.hidden_width, width),
            )
            for _ in range(groups)
        )

    def forward(self, queries: Tensor, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """Queries are (batch, level x scene, width). Returns them, and their cross-attention."""
        groups = len(self.feeds)
        peers = self.self_norm(queries).unflatten(1, (groups, -1)).flatten(0, 1)
        mixed, _ = self.self_attention(peers, peers, peers, need_weights=False)
        queries = queries + mixed.reshape(queries.shape)

        tokens = self.token_norm(tokens)
        seen, attention = self.cross_attention(self.cross_norm(queries), tokens, tokens)
        queries = queries + seen

        parts = zip(self.feeds, self.feed_norm(queries).chunk(groups, 1), strict=True)
        return queries + torch.cat([feed(part) for feed, part in parts], 1), attention


class GeoDecoder(nn.Module):
    def __init__(self, configuration: Configuration, cell_counts: Sequence[int]) -> None:
        super().__init__()
        levels, width = len(cell_counts), configuration.width
        self.token_dropout = nn.Dropout(configuration.token_dropout)
        is_same_width = configuration.token_width == width
        self.adapt = nn.Identity() if is_same_width else nn.Linear(configuration.token_width, width)
        self.queries = nn.Parameter(0.02 * torch.randn(levels * SCENES, width))
        groups = [1] * configuration.independent_layers + [levels] * configuration.dependent_layers
        self.layers = nn.ModuleList(DecoderLayer(configuration, count) for count in groups)
        self.classifiers = nn.ModuleList(nn.Linear(width, count) for count in cell_counts)

    def forward(self, tokens: Tensor) -> Decoded:
        tokens = self.adapt(self.token_dropout(tokens))
        queries = self.queries.expand(len(tokens), -1, -1)
        for layer in self.layers:
            queries, attention = layer(queries, tokens)
        queries, attention = (part.unflatten(1, (-1, SCENES)) for part in (queries, attention))

        scene_logits = queries[..., 0].mean(1)
        images, scenes = torch.arange(len(tokens)), scene_logits.argmax(1)
        selected = queries[images, :, scenes]
        return Decoded(
            [classify(selected[:, level]) for level, classify in enumerate(self.classifiers)],
            scene_logits,
            attention[images, :, scenes].mean(1),
        )


def combined_loss(decoded: Decoded, targets: Tensor) -> Tensor:
    """Targets are (batch, level + 1), the scene last. One that is NO_CELL adds nothing."""
    losses = [
        functional.cross_entropy(
            logits, target, ignore_index=NO_CELL, reduction="none", label_smoothing=LABEL_SMOOTHING
        )
        for logits, target in zip(
            [*decoded.cell_logits, decoded.scene_logits], targets.T, strict=True
        )
    ]
    return torch.stack(losses).sum(0).mean()
