"""The same work done the usual way, for benchmarks.speed to time."""

import faiss
import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional
from transformers import Dinov2Model

from locator.matching.index import CityIndex
from locator.matching.scan import DESCRIPTOR_BYTES, DESCRIPTOR_SCALE, HARMONICS, from_blocks
from locator.matching.scenes import KIND_LOG_PRIOR
from locator.vision.backbone import FEATURE_LAYERS, WIDTH
from locator.vision.choice import BACKBONE_NAME, DetectorChoice
from locator.vision.network import to_pixels
from locator.vision.segmenter import Segmenter
from locator.vision.tiling import PATCH_PX


class EagerSegmenter(Segmenter):
    """The same weights in float32, through transformers with its fused attention."""

    def __init__(self, choice: DetectorChoice) -> None:
        super().__init__(choice)
        self.model = Dinov2Model.from_pretrained(BACKBONE_NAME, attn_implementation="sdpa").eval()

    def label(self, rgb: NDArray[np.uint8]) -> torch.Tensor:
        pixels = to_pixels(rgb)
        states = self.model(pixels, output_hidden_states=True).hidden_states
        layers = [functional.layer_norm(states[n][:, 1:], (WIDTH,)) for n in FEATURE_LAYERS]
        features = torch.cat(layers, -1).unflatten(1, (rgb.shape[1] // PATCH_PX, -1))
        return self.head(features.movedim(-1, 1), pixels).max(1).indices


class ExactSearch:
    """faiss's flat index, with one query a heading. A scene's prior is one more dimension."""

    def __init__(self, index: CityIndex) -> None:
        faiss.cvar.distance_compute_blas_threshold = 1  # its default is nine times slower here
        self.flat = faiss.IndexFlatIP(DESCRIPTOR_BYTES + 1)
        for scenes in np.array_split(np.arange(index.scene_count), 16):
            descriptors = from_blocks(index.descriptors, scenes) / np.float32(DESCRIPTOR_SCALE)
            self.flat.add(np.column_stack([descriptors, KIND_LOG_PRIOR[index.scene_kind[scenes]]]))

    def best_scenes(self, series: NDArray, headings_rad: NDArray, count: int) -> NDArray[np.int64]:
        """Best first, each by its best heading."""
        constant, cosines, sines = np.split(series, [1, 1 + HARMONICS])
        angles = np.outer(headings_rad, np.arange(1, HARMONICS + 1))[..., None]
        turned = (cosines + 1j * sines) * np.exp(1j * angles)
        queries = [
            np.concatenate([constant, waves.real, waves.imag, 1], axis=None) for waves in turned
        ]
        scores, scenes = self.flat.search(np.array(queries, np.float32), count)
        ordered = scenes.ravel()[np.argsort(-scores.ravel())]
        return ordered[np.sort(np.unique(ordered, return_index=True)[1])[:count]]
