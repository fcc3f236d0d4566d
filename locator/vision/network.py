"""The default detector's head, which labels pixels from the backbone's frozen features."""

from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from locator.vision.backbone import FEATURE_WIDTH
from locator.vision.checkpoints import load_exactly, read_checkpoint, write_checkpoint
from locator.vision.observation import Label

LABELS_PER_PATCH = 7


def to_pixels(rgb: NDArray[np.uint8], device: str = "cpu") -> Tensor:
    """Images (..., H, W, 3) as the (..., 3, H, W) floats that the backbone was trained on."""
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], device=device)
    return ((torch.tensor(rgb, device=device) / 255 - mean) / deviation).movedim(-1, -3)


class Head(nn.Module):
    """Classes come from the patches; a few convolutions on the image put their edges in place."""

    def __init__(self, width: int = 160, fine_width: int = 16) -> None:
        super().__init__()
        self.patches = nn.Sequential(nn.Dropout(0.1), nn.Conv2d(FEATURE_WIDTH, width, 1), nn.GELU())
        self.neighbours = nn.Conv2d(width, width, 3, padding=1, groups=width)
        self.coarse = nn.Conv2d(width, len(Label) + fine_width, 1)
        self.within_patch = nn.Sequential(
            nn.Conv2d(width, fine_width * LABELS_PER_PATCH**2, 1), nn.PixelShuffle(LABELS_PER_PATCH)
        )
        self.edges = nn.Conv2d(3, fine_width, 4, stride=2, padding=1)
        self.fine = nn.Sequential(
            nn.ReLU(),
            nn.Conv2d(fine_width, fine_width, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(fine_width, len(Label), 3, padding=1),
        )

    def forward(self, features: Tensor, pixels: Tensor) -> Tensor:
        """Logits per Label, at half the image's size."""
        patches = self.patches(features)
        patches = patches + self.neighbours(patches)
        coarse = functional.interpolate(
            self.coarse(patches), scale_factor=LABELS_PER_PATCH, mode="bilinear"
        )
        logits, context = coarse[:, : len(Label)], coarse[:, len(Label) :]
        return logits + self.fine(context + self.within_patch(patches) + self.edges(pixels))


def load_head(path: Path) -> Head:
    head = Head().eval()
    load_exactly(
        head, read_checkpoint(path).weights, f"{path} is not a head of the default detector"
    )
    return head


def save_head(head: Head, path: Path) -> None:
    write_checkpoint(path, head.state_dict())
