"""The networks that compare a photo with the map. They train on simulated views alone."""

from functools import cache

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from locator.matching import map_features as mapped
from locator.matching import view_features as seen
from locator.matching.scan import CHANNELS, DESCRIPTOR_SCALE, HARMONICS
from locator.matching.stamps import SHORTLISTER_PATH, VERIFIER_PATH
from locator.matching.view_features import FEATURES, GROUND_START, PER_RAY, RAYS_PER_SECTOR, SECTORS


class Ring(nn.Module):
    """Gated residual convolutions around the circle, each told the average of the whole view."""

    def __init__(self, features: int, width: int, strides: tuple[int, ...]) -> None:
        super().__init__()
        hidden = width * 3 // 2
        self.strides = strides
        self.stem = nn.Linear(features, width)
        self.near = nn.ModuleList(nn.Linear(3 * width, hidden, bias=False) for _ in strides)
        self.whole = nn.ModuleList(nn.Linear(width, hidden) for _ in strides)
        self.own = nn.ModuleList(nn.Linear(width, hidden) for _ in strides)
        self.back = nn.ModuleList(nn.Linear(hidden, width, bias=False) for _ in strides)

    def forward(self, features: Tensor, visible: Tensor | None = None) -> Tensor:
        state = self.stem(features)
        for stride, near, whole, own, back in zip(
            self.strides, self.near, self.whole, self.own, self.back, strict=True
        ):
            normal = functional.layer_norm(state, state.shape[-1:]).to(state.dtype)
            if visible is not None:
                normal = normal * visible.to(state.dtype)
            around = torch.cat([normal.roll(stride, 1), normal, normal.roll(-stride, 1)], -1)
            gate = functional.silu(near(around) + whole(_average(normal, visible)))
            state = state + back(gate * own(normal))
        return state


def _average(masked: Tensor, visible: Tensor | None) -> Tensor:
    count = masked.shape[1] if visible is None else visible.sum(1, keepdim=True) + 1
    return masked.sum(1, keepdim=True) / count


def visible_sectors(view: Tensor) -> Tensor:
    return view[..., seen.SEEN : GROUND_START : PER_RAY].amax(-1, keepdim=True)


class Shortlister(nn.Module):
    """Embeds both sides as Fourier series of bearing, so that one product scores any heading."""

    waves: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.view_ring = Ring(FEATURES, 192, (1, 2, 4, 8, 1, 2, 4))
        self.view_out = nn.Linear(192, CHANNELS + 1)
        # Small, since it runs on every scene of a city.
        self.map_ring, self.map_out = Ring(FEATURES, 64, (1, 2, 4)), nn.Linear(64, CHANNELS)
        angles = torch.outer(torch.arange(1, HARMONICS + 1), torch.arange(SECTORS))
        angles = angles * (2 * torch.pi / SECTORS)
        waves = torch.cat([torch.full((1, SECTORS), 0.5), angles.cos(), angles.sin()])
        self.register_buffer("waves", waves, persistent=False)

    def embed_view(self, view: Tensor) -> tuple[Tensor, Tensor]:
        """[view, wave, channel], whose length says how sure the view can be, and its usual score.

        Less the usual score, a scene's is a log likelihood ratio that means the same in any city.
        """
        visible = visible_sectors(view)
        series = (self.waves @ (self.view_out(self.view_ring(view, visible)) * visible)).float()
        return series[..., :CHANNELS], series[:, 0, CHANNELS] / 4

    def embed_map(self, scene: Tensor) -> Tensor:
        """[scene, wave, channel], of unit length and within what a byte holds."""
        series = (self.waves @ self.map_out(self.map_ring(scene))).float()
        limit = 127 / DESCRIPTOR_SCALE
        return functional.normalize(series.flatten(1)).view_as(series).clamp(-limit, limit)


# The verifier's outputs. All but the first are what to add to the pose and camera it was given.
SCORE, RIGHT, FORWARD, TURN, PITCH, ROLL, ZOOM, CAMERA_HEIGHT = range(8)
OUTPUT_UNITS = (1.0, 2.0, 2.0, 2.5, 1.5, 1.5, 0.1, 0.25)  # metres, degrees and logs
_PAIR_FEATURES = 6


class Verifier(nn.Module):
    """Reads a photo over the map at one pose: how well do they fit, and what would fit better?"""

    def __init__(self) -> None:
        super().__init__()
        width = 160
        features = 2 * FEATURES + _PAIR_FEATURES * RAYS_PER_SECTOR
        self.ring = Ring(features, width, (1, 2, 4, 8, 1, 2, 1))
        self.votes = nn.Linear(width, 8)
        self.overall = nn.Sequential(nn.Linear(width, width), nn.SiLU(), nn.Linear(width, 8))

    def forward(self, view: Tensor, scene: Tensor, bearing_rad: Tensor) -> Tensor:
        """[pose, output] in OUTPUT_UNITS, from some or all sectors and their bearings."""
        visible = visible_sectors(view)
        state = self.ring(torch.cat([view, scene, _pair(view, scene)], -1), visible)
        state = state * visible.to(state.dtype)
        count = visible.sum(1).float() + 1
        votes = self.votes(state).float() * visible
        score, across, along, turn, lift, lean, stretch, height = votes.unbind(-1)
        # Each sector votes in its own axes, which spares the network from learning each bearing.
        sine, cosine = bearing_rad.sin(), bearing_rad.cos()
        outputs = [
            score * count / 8,
            along * sine + across * cosine,
            along * cosine - across * sine,
            turn,
            lift * cosine + lean * sine,
            lean * cosine - lift * sine,
            stretch * sine,
            height,
        ]
        overall = self.overall(_average(state, visible)[:, 0]).float()
        return torch.stack(outputs, -1).sum(1) / count + overall


def _pair(view: Tensor, scene: Tensor) -> Tensor:
    """Per ray, the building and camera heights that this pose implies, and how they vary."""
    photo = view[..., :GROUND_START].unflatten(-1, (RAYS_PER_SECTOR, PER_RAY)).flatten(1, 2)
    place = scene[..., :GROUND_START].unflatten(-1, (RAYS_PER_SECTOR, PER_RAY)).flatten(1, 2)
    roofed = photo[..., seen.ROOF_IS_CLEAR] * place[..., mapped.HAS_WALL]
    height = (photo[..., seen.ROOF] - place[..., mapped.NEARNESS]) * roofed
    usual = height.sum(1, keepdim=True) / (roofed.sum(1, keepdim=True) + 0.1)
    step = 12 * (height - height.roll(1, 1)) * roofed * roofed.roll(1, 1)
    known = photo[..., seen.ROOF] - place[..., mapped.KNOWN_ROOF]
    base = photo[..., seen.BASE] - place[..., mapped.CLOSENESS]
    pair = [
        2 * height,
        (5 * (height - usual) * roofed).tanh(),
        step.tanh(),
        step.abs().tanh(),
        (5 * known * roofed * place[..., mapped.HAS_HEIGHT]).tanh(),
        (3 * base * photo[..., seen.BASE_IS_CLEAR]).tanh(),
    ]
    return torch.stack(pair, -1).reshape(*view.shape[:2], -1)


@cache
def load_shortlister() -> Shortlister:
    network = Shortlister().eval().requires_grad_(False)
    network.load_state_dict(load_file(SHORTLISTER_PATH))
    return network


@cache
def load_verifier() -> Verifier:
    network = Verifier().eval().requires_grad_(False)
    network.load_state_dict(load_file(VERIFIER_PATH))
    return network
