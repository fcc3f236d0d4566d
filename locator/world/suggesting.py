"""What the model makes of the photos of one spot: likely regions, and where it looked."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax

from locator.vision.camera import Camera
from locator.vision.reproject import cut_view
from locator.world.encoders import GRID, SIDE_PX, square_pixels
from locator.world.model import WorldModel
from locator.world.sphere import distance_km

REACH_KM = 300.0  # at which a cell counts half for a city
HEAT_POINTS = 300
_FAINTEST_HEAT = 0.01
_ATTENTION_COLUMNS = 48
# The model knows ordinary photos, so a panorama is shown to it as several.
_VIEW = Camera("perspective", 90.0, 1.0, pitch_deg=10.0)


@dataclass(frozen=True, eq=False)
class Suggestion:
    cell_lonlat: NDArray
    cell_weights: NDArray  # they sum to 1, but are not calibrated
    looks: list[dict[str, Any]]  # for each photo, the selected scenes and their attention

    def prior(self, cities_lonlat: ArrayLike) -> NDArray:
        """Each city's share. It falls slowly with the distance from likely cells, never to 0."""
        apart_km = distance_km(np.asarray(cities_lonlat)[:, None], self.cell_lonlat)
        nearness = 1 / (1 + (apart_km / REACH_KM) ** 2) @ self.cell_weights
        return nearness / nearness.sum()

    def heat(self) -> list[list[float]]:
        """Latitude, longitude and a weight up to 1, the predicted cell first."""
        weights = self.cell_weights / self.cell_weights.max()
        rows = np.column_stack([self.cell_lonlat[:, ::-1], weights])[np.argsort(-weights)]
        return rows[rows[:, 2] >= _FAINTEST_HEAT][:HEAT_POINTS].round(4).tolist()


def suggest(model: WorldModel, photos: Sequence[tuple[NDArray[np.uint8], Camera]]) -> Suggestion:
    logs, looks = [], []
    for rgb, camera in photos:
        bearings_deg = _view_bearings_deg(camera)
        views = [cut_view(rgb, camera, _VIEW, bearing, SIDE_PX) for bearing in bearings_deg] or [
            rgb
        ]
        decoded = model.look(torch.stack([square_pixels(view) for view in views]))
        logs.append(model.log_products(decoded).mean(axis=0))
        grids = decoded.attention[:, -(GRID**2) :].unflatten(1, (GRID, GRID)).numpy()
        scenes = dict.fromkeys(decoded.scene_logits.argmax(1).tolist())
        looks.append(
            {
                "scenes": [_scene_name(model, scene) for scene in scenes],
                "attention": _over_photo(grids, camera, bearings_deg).tolist(),
            }
        )
    # The levels repeat one another's evidence, so their plain product is far too sure of itself.
    weights = softmax(np.mean(logs, axis=0, dtype=float) / len(model.partition.levels))
    return Suggestion(model.partition.finest.lonlat, weights, looks)


def _view_bearings_deg(camera: Camera) -> list[float]:
    """None for a photo that is shown whole."""
    count = round(camera.hfov_deg / _VIEW.hfov_deg)
    if camera.projection == "perspective" or count < 2:
        return []
    return [((view + 0.5) / count - 0.5) * camera.hfov_deg for view in range(count)]


def _over_photo(grids: NDArray, camera: Camera, bearings_deg: list[float]) -> NDArray[np.uint8]:
    """Rows and columns that span the photo, from 0 to 255 where the attention peaks."""
    levels = (255 * grids / grids.max()).astype(np.uint8)
    parts = [
        cut_view(grid, _VIEW, camera, -bearing, _ATTENTION_COLUMNS)
        for grid, bearing in zip(levels, bearings_deg, strict=False)
    ]
    return np.max(parts or levels, axis=0)


def _scene_name(model: WorldModel, scene: int) -> str:
    names = model.scene_names
    return names[scene] if scene < len(names) else str(scene + 1)
