"""A level view from boxes alone, for the method that reads labels.

A box gives an object's extent. Its outline, the sky and the ground are guesses, and the
guesses here are those that placed simulated views best.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from locator.vision.class_names import LABEL_OF_CLASS
from locator.vision.level_view import HORIZON_ROW, LOWEST_DEG, ROW_DEG, ROWS
from locator.vision.observation import Label, Sighting

COLUMNS = 512
_BEARINGS_DEG = np.arange(COLUMNS) * (360 / COLUMNS)
_ELEVATIONS_DEG = LOWEST_DEG + (np.arange(ROWS) + 0.5) * ROW_DEG
# A box around a park, a path or a track is mostly other things, so those are not painted.
_BACK_TO_FRONT = (
    Label.WATER,
    Label.BUILDING,
    Label.TREE,
    Label.FENCE,
    Label.VEHICLE,
    Label.LAMP_POST,
    Label.TRAFFIC_SIGN,
)
_USUAL_FALL, _OVER_DEG = 0.6, 30.0  # of a roof's slope, as its wall runs away down a street
_ADJOINING_DEG = 1.5


def paint_sightings(sightings: Sequence[Sighting]) -> NDArray[np.uint8]:
    view = np.full((COLUMNS, ROWS), Label.UNKNOWN, np.uint8)
    buildings = [seen for seen in sightings if seen.class_name == "building"]
    # Open sky says that no building is there, which a detector that knows none cannot say.
    if buildings:
        view[:, HORIZON_ROW:] = Label.SKY
        view[:, :HORIZON_ROW] = Label.ROAD  # the networks take unknown ground for a blocked view
    for label in _BACK_TO_FRONT:
        for seen in (seen for seen in sightings if LABEL_OF_CLASS.get(seen.class_name) == label):
            across = _across(seen, _BEARINGS_DEG)
            columns = np.flatnonzero(np.abs(across) <= 1)
            foot_deg, top_deg = _edges_deg(seen)
            if label == Label.BUILDING and top_deg > 0:
                nearness = _nearness(seen, buildings, across[columns, None])
                top_deg = np.degrees(np.arctan(_roof_slope(seen) * nearness))
                foot_deg = np.maximum(foot_deg, foot_deg * nearness)
            inside = (foot_deg <= _ELEVATIONS_DEG) & (top_deg >= _ELEVATIONS_DEG)
            view[columns] = np.where(inside, label, view[columns])
    return view


def _nearness(building: Sighting, buildings: Sequence[Sighting], across: NDArray) -> NDArray:
    """Of its wall along the box, as a share of that of its nearest point.

    A box is as high and as deep as that point alone. Painted square, a street would be a
    staircase, and each step a corner that the map does not have. So a roof falls towards a lower
    neighbour, or a gap, by as much as is usual.
    """
    ends = []
    for side in (-1, 1):
        beside_deg = building.bearing_deg + side * (building.width_deg / 2 + _ADJOINING_DEG)
        slopes = [_roof_slope(other) for other in buildings if abs(_across(other, beside_deg)) <= 1]
        least = 1 - _USUAL_FALL * min(building.width_deg / _OVER_DEG, 1)
        ends.append(np.clip(max(slopes, default=0) / _roof_slope(building), least, 1))
    if max(ends) < 1:  # the nearest point lies between them
        return 1 - across**2 * (1 - np.where(across < 0, *ends))
    return np.interp(across, [-1, 1], ends)


def _across(seen: Sighting, bearings_deg: ArrayLike) -> NDArray:
    """-1 at the box's left edge and 1 at its right. The thinnest still covers a column."""
    offsets_deg = (np.asarray(bearings_deg) - seen.bearing_deg + 180) % 360 - 180
    return offsets_deg / max(seen.width_deg / 2, 180 / COLUMNS)


def _edges_deg(seen: Sighting) -> NDArray:
    return seen.elevation_deg + np.array([-0.5, 0.5]) * seen.height_deg


def _roof_slope(building: Sighting) -> float:
    return float(np.tan(np.radians(np.clip(_edges_deg(building)[1], 0.1, 85))))
