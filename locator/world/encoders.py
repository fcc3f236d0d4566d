"""Pictures to tokens: (batch, 3, SIDE_PX, SIDE_PX) in, (batch, token, width) out.

The last GRID x GRID tokens are the parts of the picture, row by row.
"""

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from locator.vision.backbone import Backbone
from locator.vision.network import to_pixels
from locator.vision.tiling import PATCH_PX

SIDE_PX = 224
GRID = 7


def square_pixels(rgb: NDArray[np.uint8]) -> Tensor:
    """The whole picture, squeezed, so that nothing at its sides is lost."""
    square = cv2.resize(rgb, (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_AREA)
    return to_pixels(np.asarray(square, np.uint8))


class FrozenDinov2(nn.Module):
    """The detector's backbone. Its class token, which sums up the picture, comes first."""

    def __init__(self) -> None:
        super().__init__()
        self.model = Backbone()

    def forward(self, pixels: Tensor) -> Tensor:
        tokens = self.model.last_tokens(pixels).float()
        side = SIDE_PX // PATCH_PX
        parts = functional.adaptive_avg_pool2d(tokens[:, 1:].mT.unflatten(2, (side, side)), GRID)
        return torch.cat([tokens[:, :1], parts.flatten(2).mT], 1)


class WithSummary(nn.Module):
    """Adds the class token to each part's: a few photos cannot teach the queries to find it."""

    def forward(self, tokens: Tensor) -> Tensor:
        return torch.cat([tokens[:, :1], tokens[:, 1:] + tokens[:, :1]], 1)


class SwinBase(nn.Module):
    def __init__(self) -> None:
        from transformers import SwinConfig, SwinModel  # slow to import

        super().__init__()
        shape = SwinConfig(embed_dim=128, depths=[2, 2, 18, 2], num_heads=[4, 8, 16, 32])
        self.model = SwinModel(shape, add_pooling_layer=False)

    def load_pretrained(self, name_or_folder: str) -> None:
        try:
            pretrained = self.model.from_pretrained(name_or_folder, add_pooling_layer=False)
            self.model.load_state_dict(pretrained.state_dict())
        except (OSError, RuntimeError) as error:
            raise ValueError(
                f"No Swin-B weights could be loaded from {name_or_folder}. "
                "Give --encoder-weights a folder that holds them, or the word random."
            ) from error

    def forward(self, pixels: Tensor) -> Tensor:
        return self.model(pixels).last_hidden_state
