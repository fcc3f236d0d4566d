"""DINOv2-small's features, from the published weights.

Not through transformers: importing its models takes five times as long as reading a panorama, and
its attention gains nothing from 16 bits on a CPU. A test holds the two to the same features.
"""

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from locator.vision.choice import BACKBONE_NAME, fetching
from locator.vision.tiling import PATCH_PX

WIDTH = 384
FEATURE_LAYERS = (4, 8, 12)
FEATURE_WIDTH = WIDTH * len(FEATURE_LAYERS)
_HEADS = 6
_TRAINED_PATCHES = 37  # a side
_NORM_EPSILON = 1e-6


class Backbone(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        with fetching(BACKBONE_NAME):
            weights = load_file(hf_hub_download(BACKBONE_NAME, "model.safetensors"))
        # Buffers, so that they move between devices and never train. Their names take no dots.
        for name, tensor in weights.items():
            self.register_buffer(name.replace(".", "/"), tensor)

    def forward(self, pixels: Tensor) -> Tensor:
        """(batch, FEATURE_WIDTH, patch rows, patch columns)."""
        states = self._states(pixels)
        features = [functional.layer_norm(states[n][:, 1:], (WIDTH,)) for n in FEATURE_LAYERS]
        rows = pixels.shape[2] // PATCH_PX
        return torch.cat(features, -1).unflatten(1, (rows, -1)).permute(0, 3, 1, 2)

    def last_tokens(self, pixels: Tensor) -> Tensor:
        """(batch, token, WIDTH): the class token, then the patches row by row."""
        return self._normal("layernorm", self._states(pixels)[-1])

    def _states(self, pixels: Tensor) -> list[Tensor]:
        projection = self._weight_and_bias("embeddings/patch_embeddings/projection")
        states = [self._placed(functional.conv2d(pixels, *projection, stride=PATCH_PX))]
        for number in range(FEATURE_LAYERS[-1]):
            states.append(self._layer(f"encoder/layer/{number}", states[-1]))
        return states

    def _placed(self, patches: Tensor) -> Tensor:
        """The class token and the patches, each with its position."""
        positions = self.get_buffer("embeddings/position_embeddings")
        grid = positions[:, 1:].unflatten(1, (_TRAINED_PATCHES, -1)).permute(0, 3, 1, 2)
        placed = patches + functional.interpolate(grid, patches.shape[2:], mode="bicubic")
        first = self.get_buffer("embeddings/cls_token") + positions[:, :1]
        return torch.cat([first.expand(len(patches), 1, WIDTH), placed.flatten(2).mT], 1)

    def _layer(self, layer: str, tokens: Tensor) -> Tensor:
        def linear(name: str, values: Tensor) -> Tensor:
            return functional.linear(values, *self._weight_and_bias(f"{layer}/{name}"))

        read = self._normal(f"{layer}/norm1", tokens)
        query, key, value = (
            linear(f"attention/attention/{part}", read).unflatten(2, (_HEADS, -1)).transpose(1, 2)
            for part in ("query", "key", "value")
        )
        mixed = linear("attention/output/dense", _attend(query, key, value))
        tokens = tokens.addcmul(mixed, self.get_buffer(f"{layer}/layer_scale1/lambda1"))
        read = self._normal(f"{layer}/norm2", tokens)
        thought = linear("mlp/fc2", functional.gelu(linear("mlp/fc1", read)))
        return tokens.addcmul(thought, self.get_buffer(f"{layer}/layer_scale2/lambda1"))

    def _normal(self, name: str, tokens: Tensor) -> Tensor:
        return functional.layer_norm(tokens, (WIDTH,), *self._weight_and_bias(name), _NORM_EPSILON)

    def _weight_and_bias(self, name: str) -> tuple[Tensor, Tensor]:
        return self.get_buffer(f"{name}/weight"), self.get_buffer(f"{name}/bias")


def _attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """From [image, head, token, channel] to [image, token, WIDTH]."""
    if query.is_cpu and query.dtype == torch.bfloat16:
        scaled = query * query.shape[-1] ** -0.5
        heads = zip(*(part.flatten(0, 1) for part in (scaled, key, value)), strict=True)
        # Head by head, the weights stay in the processor's cache.
        mixed = torch.stack([(q @ k.T).softmax(-1) @ v for q, k, v in heads]).view(query.shape)
    else:
        mixed = functional.scaled_dot_product_attention(query, key, value)
    return mixed.transpose(1, 2).flatten(2)
