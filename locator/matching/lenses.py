"""The photos' features under each focal length that their pixels leave possible."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from locator.matching.view_features import describe_labels
from locator.vision.camera import Camera

_STEP = 0.5  # between lenses, in spreads of the log focal length
_STEPS_EACH_WAY = 3
_TOLERATED_SPREAD = 0.12  # the networks are trained to look past this much


class Lenses:
    """Photos of one spot mostly come from one camera, so they zoom together."""

    def __init__(self, labels: Sequence[NDArray[np.uint8]], cameras: Sequence[Camera]) -> None:
        self.spread = max(camera.focal_spread for camera in cameras)
        reach = _STEPS_EACH_WAY if self.spread > _TOLERATED_SPREAD else 0
        steps = _STEP * np.arange(-reach, reach + 1)
        self.log_priors = -(steps**2) / 2
        self.to_shortlist = np.flatnonzero(steps % 1 == 0)
        self.cameras = [[c.zoomed(step * c.focal_spread) for c in cameras] for step in steps]
        self.shifted = np.array(  # [lens, view, shift, sector, feature]
            [list(map(describe_labels, labels, zoomed)) for zoomed in self.cameras]
        )
        self.features = self.shifted[:, :, 0]

    def zoomed(self, lens: NDArray[np.int64], log_ratio: NDArray) -> NDArray[np.int64]:
        """The lenses that are nearest to these, made longer by a ratio."""
        steps = np.rint(log_ratio / (_STEP * max(self.spread, _TOLERATED_SPREAD))).astype(int)
        return (lens + steps).clip(0, len(self.cameras) - 1)
