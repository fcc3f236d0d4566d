"""Why a pose fits a photo or does not: each mapped object in view, held against the labels.

This explains a result and takes no part in ranking it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray

from gisdata.classes import CLASSES
from locator.matching.rays import NO_BUILDING, cast, fan, points_near
from locator.matching.render import POINT_LABEL, render_labels
from locator.matching.world import POINT_CLASS_NAMES, SIGHT_RANGE_M, World
from locator.vision.camera import Camera
from locator.vision.level_view import LOWEST_DEG, ROW_DEG, ROWS, to_level_view
from locator.vision.observation import Label, Observation
from locator.vision.outlines import Line, find_outlines

# "unmapped" is in the photo and not on the map, which leaves out many trees and poles.
Status = Literal["agrees", "partly", "disagrees", "hidden", "unmapped"]

COLUMNS = 720
COLUMN_DEG = 360 / COLUMNS
PATCH_WIDTH_PX = 320  # enough for water, grass and unmapped objects, which are all large
NARROWEST_WALL_DEG = 2.0
POINT_RANGE_M = 45.0
POSITION_SLACK_M = 1.0
LOWEST_ROOF_M = 5.0  # a wall of unknown height is expected up to here
HEIGHT_TOLERANCE, ROOF_TOLERANCE = 0.4, 0.125  # in log height: from the map's, and along a roof
FOOT_TOLERANCE_DEG = 3.0
FAR_SKYLINE_DEG = 7.0  # how high a tower of 40 m stands at the end of the sight range
THIN_RANGE_M = 20.0  # farther off, a pole is too thin for its absence to mean anything
_ELEVATIONS_DEG = LOWEST_DEG + (np.arange(ROWS) + 0.5) * ROW_DEG
_SLOPES = np.tan(np.radians(_ELEVATIONS_DEG))
_IS_GROUND = np.isin(list(Label), (Label.ROAD, Label.PATH, Label.GRASS, Label.RAIL))
_SCREENS = (Label.UNKNOWN, Label.TREE, Label.VEHICLE, Label.FENCE, Label.INDOOR)
_IS_OPEN = ~np.isin(list(Label), _SCREENS)


@dataclass(frozen=True)
class Finding:
    class_name: str
    status: Status
    note: str
    lines_uv: list[Line]  # on the photo
    lines_xy_m: list[Line]  # on the map; a line may be a single point
    distance_m: float | None = None
    item_id: int | None = None  # in a witness's sketch


def explain_view(
    world: World,
    xy_m: ArrayLike,
    grid_heading_deg: float,
    camera: Camera,
    camera_height_m: float,
    observation: Observation,
) -> list[Finding]:
    """`camera` is the one fitted for this pose, which may differ from the observation's."""
    if observation.labels is None:
        return []
    labels, xy_m = observation.labels, np.asarray(xy_m, float)
    view = _View(world, xy_m, grid_heading_deg, camera, camera_height_m, labels)
    step = max(1, labels.shape[1] // PATCH_WIDTH_PX)
    labels = labels[step // 2 :: step, step // 2 :: step]
    predicted = render_labels(
        world, xy_m, grid_heading_deg, camera, camera_height_m, labels.shape[1]
    )
    predicted = predicted[np.arange(len(labels)) * len(predicted) // len(labels)]
    return [
        *view.walls(),
        *view.points(),
        *_surfaces(predicted, labels, camera),
        *_unmapped(predicted, labels, camera),
    ]


class _View:
    """The photo's labels and the map's first walls along the same bearings, left to right."""

    def __init__(
        self,
        world: World,
        xy_m: NDArray,
        grid_heading_deg: float,
        camera: Camera,
        height_m: float,
        labels: NDArray[np.uint8],
    ) -> None:
        self.world, self.xy_m, self.camera, self.height_m = world, xy_m, camera, height_m
        self.grid_heading_deg = grid_heading_deg
        self.bearings_deg = np.arange(COLUMNS) * COLUMN_DEG - 180
        self.labels = np.roll(to_level_view(labels, camera, COLUMNS), COLUMNS // 2, axis=0)
        self.directions = fan(np.radians(grid_heading_deg - 180), np.radians(COLUMN_DEG), COLUMNS)
        wall_m, building = cast(world, xy_m[0], xy_m[1], self.directions, 1)
        self.wall_m = wall_m[:, 0]
        self.is_in_frame = np.abs(self.bearings_deg) <= camera.hfov_deg / 2
        self.building = np.where(self.is_in_frame, building[:, 0], NO_BUILDING)

    def walls(self) -> Iterator[Finding]:
        for building, run in groupby(range(COLUMNS), self.building.__getitem__):
            columns = np.array(list(run))
            if building != NO_BUILDING and len(columns) * COLUMN_DEG >= NARROWEST_WALL_DEG:
                yield self._wall(columns, float(self.world.building_height_m[building]))

    def _wall(self, columns: NDArray, mapped_height_m: float) -> Finding:
        range_m, labels = self.wall_m[columns], self.labels[columns]
        above_ground_m = self.height_m + range_m[:, None] * _SLOPES
        expected_m = min(mapped_height_m or LOWEST_ROOF_M, 2 * LOWEST_ROOF_M)
        share = _share(
            labels[(above_ground_m > 0.5) & (above_ground_m < expected_m)], Label.BUILDING
        )

        is_wall = labels == Label.BUILDING
        top_row = ROWS - 1 - is_wall[:, ::-1].argmax(axis=1)
        each = np.arange(len(columns))
        meets_sky = is_wall.any(axis=1) & (
            labels[each, (top_row + 2).clip(0, ROWS - 1)] == Label.SKY
        )
        roofs_m = above_ground_m[each, top_row][meets_sky].clip(1)
        has_roof = len(roofs_m) >= len(columns) / 4
        roof_m = float(np.median(roofs_m)) if has_roof else CLASSES["building"].height_m
        status, note = _judge_wall(share, roofs_m if has_roof else None, mapped_height_m)

        bearings_deg = self.bearings_deg[columns]
        foot_deg = self._elevation_deg(0, range_m)
        roof_deg = self._elevation_deg(mapped_height_m or roof_m, range_m)
        foot_row = is_wall.argmax(axis=1)
        meets_ground = _IS_GROUND[labels[each, (foot_row - 1).clip(0)]] & (foot_row > 0)
        if status == "agrees" and meets_ground.mean() > 0.5:
            rise_deg = np.median((_ELEVATIONS_DEG[foot_row] - foot_deg)[meets_ground])
            if abs(rise_deg) > max(FOOT_TOLERANCE_DEG, -0.3 * foot_deg.mean()):
                side = "farther off" if rise_deg > 0 else "nearer"
                status, note = "partly", f"The skyline fits, but the wall's foot looks {side}."
        lines = self._lines(
            np.r_[bearings_deg, bearings_deg[::-1], bearings_deg[0]],
            np.r_[foot_deg, roof_deg[::-1], foot_deg[0]],
        )
        foot_xy_m = shapely.linestrings(self.xy_m + self.directions[columns] * range_m[:, None])
        xy_m = shapely.get_coordinates(foot_xy_m.simplify(0.2)).tolist()
        return Finding("building", status, note, lines, [xy_m], round(float(range_m.min()), 1))

    def points(self) -> Iterator[Finding]:
        near = points_near(self.world, self.xy_m[0], self.xy_m[1], POINT_RANGE_M)
        for bearing_rad, range_m, height_m, code in near[near[:, 1].argsort()].tolist():
            label = Label(POINT_LABEL[int(code)])
            bearing_deg = (np.degrees(bearing_rad) - self.grid_heading_deg + 180) % 360 - 180
            column = round((bearing_deg + 180) / COLUMN_DEG) % COLUMNS
            if label and self.is_in_frame[column] and 1 < range_m < self.wall_m[column]:
                status, note = self._judge_point(label, column, range_m, height_m)
                xy_m = self.xy_m + range_m * np.array([np.sin(bearing_rad), np.cos(bearing_rad)])
                lines = self._point_lines(label, bearing_deg, range_m, height_m)
                class_name = POINT_CLASS_NAMES[int(code)]
                yield Finding(class_name, status, note, lines, [[xy_m.tolist()]], round(range_m, 1))

    def _judge_point(
        self, label: Label, column: int, range_m: float, height_m: float
    ) -> tuple[Status, str]:
        reach = round(np.degrees(np.arctan(POSITION_SLACK_M / range_m)) / COLUMN_DEG) + 1
        low_deg, high_deg = self._elevation_deg(np.array([0.4, 0.8]) * height_m, range_m)
        rows = (low_deg - ROW_DEG <= _ELEVATIONS_DEG) & (high_deg + ROW_DEG >= _ELEVATIONS_DEG)
        window = self.labels.take(range(column - reach, column + reach + 1), 0, mode="wrap")[
            :, rows
        ]
        if label == Label.TREE:
            cover = _share(window, Label.TREE) or 0
            if 0.15 <= cover < 0.5:
                return "partly", "There is foliage, but less than this tree should have."
            is_seen = cover >= 0.5
        else:
            is_pole = np.isin(window, (Label.LAMP_POST, Label.TRAFFIC_SIGN))
            is_seen = is_pole.any(axis=0).sum() >= max(rows.sum() / 4, 1)
        if is_seen:
            return "agrees", "The photo shows one here."
        if _share(window, label) is None:
            return "hidden", "Something stands in front of it."
        if label != Label.TREE and range_m > THIN_RANGE_M:
            return "hidden", "It is too thin to detect from this far."
        doubt = "" if label == Label.TREE else " Thin objects are often missed."
        return "disagrees", f"None was detected here.{doubt}"

    def _point_lines(
        self, label: Label, bearing_deg: float, range_m: float, height_m: float
    ) -> list[Line]:
        across_m, up_m = np.zeros(2), np.array([0, height_m])
        if label == Label.TREE:
            turn = np.linspace(0, 2 * np.pi, 21)
            across_m = np.r_[0, 0.25 * height_m * np.sin(turn)]
            up_m = np.r_[0, height_m * (0.65 - 0.35 * np.cos(turn))]
        bearings_deg = bearing_deg + np.degrees(np.arctan(across_m / range_m))
        return self._lines(bearings_deg, self._elevation_deg(up_m, range_m))

    def _elevation_deg(self, above_ground_m: ArrayLike, range_m: ArrayLike) -> NDArray:
        return np.degrees(np.arctan2(np.subtract(above_ground_m, self.height_m), range_m))

    def _lines(self, bearings_deg: NDArray, elevations_deg: NDArray) -> list[Line]:
        """A line of directions on the photo, in pieces where it crosses a panorama's seam."""
        path = shapely.linestrings(bearings_deg, elevations_deg).segmentize(4)
        uv = np.column_stack(self.camera.to_uv(*shapely.get_coordinates(path).T))
        uv = uv[np.isfinite(uv).all(axis=1)].clip(-2, 3)
        pieces = np.split(uv, 1 + np.flatnonzero(np.abs(np.diff(uv[:, 0])) > 0.5))
        lines = (shapely.linestrings(piece).simplify(4e-4) for piece in pieces if len(piece) > 1)
        return [shapely.get_coordinates(line).round(4).tolist() for line in lines]


def _judge_wall(
    share: float | None, roofs_m: NDArray | None, mapped_height_m: float
) -> tuple[Status, str]:
    """`roofs_m` is the height that the photo's skyline has at the wall's distance, per column."""
    if share is None:
        return "hidden", "Something stands in front of it."
    if share < 0.4:
        return "disagrees", "The photo shows no wall here."
    if roofs_m is None:
        return "partly", "There is a wall, but its roof is not seen."
    roof_m = np.median(roofs_m)
    mapped = f"the map says {mapped_height_m:.0f} m" if mapped_height_m else "the map has no height"
    if mapped_height_m and abs(np.log(roof_m / mapped_height_m)) > HEIGHT_TOLERANCE:
        return "partly", f"Its roof looks {roof_m:.0f} m high; {mapped}."
    if share < 0.7 or np.mean(np.abs(np.log(roofs_m / roof_m)) < ROOF_TOLERANCE) < 0.6:
        return "partly", "There is a wall, but the skyline does not follow it."
    return "agrees", f"The skyline fits at {roof_m:.0f} m high; {mapped}."


def _share(labels: NDArray[np.uint8], label: Label) -> float | None:
    """The label's share of the pixels that nothing else screens; None if most are screened."""
    is_open = (labels == label) | _IS_OPEN[labels]
    return float(np.mean(labels[is_open] == label)) if is_open.sum() > labels.size / 4 else None


def _surfaces(predicted: NDArray, labels: NDArray, camera: Camera) -> Iterator[Finding]:
    for label in (Label.WATER, Label.GRASS):
        outlines = find_outlines(predicted, camera, (label,))
        share = _share(labels[predicted == label], label)
        if outlines and share is not None:
            status: Status = "agrees" if share > 0.5 else "partly" if share > 0.15 else "disagrees"
            lines = [outline.line_uv + outline.line_uv[:1] for outline in outlines]
            note = f"The photo shows {share:.0%} of what the map has."
            yield Finding(label.name.lower(), status, note, lines, [])


def _unmapped(predicted: NDArray, labels: NDArray, camera: Camera) -> Iterator[Finding]:
    """Large objects of the photo, in directions where the map has nothing of their kind."""
    for label in (Label.BUILDING, Label.TREE, Label.WATER):
        surplus = np.where((predicted == label).any(axis=0), 0, labels).astype(np.uint8)
        if label == Label.BUILDING:
            surplus[:, (predicted == Label.TREE).any(axis=0)] = 0
        for outline in find_outlines(surplus, camera, (label,)):
            left, top, right, bottom = outline.box
            if min(right - left, (bottom - top) / camera.aspect) * camera.hfov_deg >= 4:
                top_deg = camera.to_angles((left + right) / 2, top)[1]
                is_far = label == Label.BUILDING and top_deg < FAR_SKYLINE_DEG
                status: Status = "unmapped" if is_far or label == Label.TREE else "disagrees"
                note = f"It may be over {SIGHT_RANGE_M:g} m away, past the map's view."
                note = note if is_far else "In the photo, not on the map."
                line = outline.line_uv + outline.line_uv[:1]
                yield Finding(outline.label, status, note, [line], [])
