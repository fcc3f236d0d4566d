"""The two sizes of GeoDecoder, each with its way of training."""

from dataclasses import dataclass
from typing import Literal

SCENES = 16
SWIN_WEIGHTS = "microsoft/swin-base-patch4-window7-224-in22k"


@dataclass(frozen=True)
class Configuration:
    encoder: Literal["swin", "dinov2"]  # Swin-B trains with the decoder; DINOv2 stays frozen
    token_width: int
    width: int
    heads: int
    hidden_width: int  # of a feed-forward network
    independent_layers: int
    dependent_layers: int
    dropout: float
    token_dropout: float  # of the channels of the image's tokens

    least_photos: int  # t_min: a cell with fewer is dropped
    most_photos: tuple[int, ...]  # t_max of each level, coarsest first: a cell with more splits

    epochs: int
    batch: int  # over all processes
    rate: float
    weight_decay: float


PAPER = Configuration(
    encoder="swin",
    token_width=1024,
    width=1024,
    heads=16,
    hidden_width=4096,
    independent_layers=6,
    dependent_layers=2,
    dropout=0.1,
    token_dropout=0.0,
    least_photos=50,
    most_photos=(25_000, 10_000, 5000, 2000, 1000, 750, 500),
    epochs=40,
    batch=256,
    rate=1e-4,
    weight_decay=0.05,
)
SMALL = Configuration(
    encoder="dinov2",
    token_width=384,
    width=64,
    heads=2,
    hidden_width=128,
    independent_layers=1,
    dependent_layers=1,
    dropout=0.0,
    token_dropout=0.5,
    least_photos=3,
    most_photos=(200, 120, 70, 40, 24, 14, 8),
    epochs=8,
    batch=32,
    rate=2e-3,
    weight_decay=0.05,
)
CONFIGURATIONS = {"small": SMALL, "paper": PAPER}
