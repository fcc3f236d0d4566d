"""Whether the map's walls run the way that the photos' facades do: evidence beside the labels'."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax, logsumexp

from locator.compiled import compiled
from locator.matching.rays import NO_BUILDING, cast, fan
from locator.matching.verification import Poses
from locator.matching.wall_directions import DIRECTIONS, RAYS, STEP_RAD, wall_direction_odds
from locator.matching.world import World
from locator.vision.boxes import BoxObservation
from locator.vision.camera import Camera, Floats
from locator.vision.observation import Observation

WEIGHT = 0.7  # benchmarks/facades.py checks it, leaving out one town at a time
# Rays along one wall say the same thing, so evidence past this much counts as its square root.
_ONE_WALL = 50.0
# A wrong place that passed the verifier reaches about this share of the best possible agreement.
# Only more than that speaks for a place, or every photo of a plain street would grow confident.
_USUAL_AGREEMENT = 0.55
# The verifier leaves a heading a few degrees out, and a lens about one step.
_TURNS_RAYS, _ZOOMS = np.arange(-4, 5), np.arange(-1, 2)
_LOG_PRIORS = log_softmax(
    -(_ZOOMS[:, None] ** 2 + (_TURNS_RAYS * STEP_RAD / np.radians(3)) ** 2) / 2
)
_NO_WALL = DIRECTIONS


def telling_edges(seen: Observation) -> Floats | None:
    """Edges add nothing to a whole panorama's labels, and a box does not say which are a wall's."""
    return None if seen.camera.is_full_circle or isinstance(seen, BoxObservation) else seen.edges


def facade_scores(
    world: World,
    poses: Poses,
    edges: Sequence[Floats | None],
    labels: Sequence[NDArray[np.uint8]],
    cameras: Sequence[Sequence[Camera]],
    weight: float = WEIGHT,
) -> NDArray[np.float64]:
    """Log odds for each pose, from cameras as [lens][view]. 0 if no edge lies on a building."""
    tables = {
        view: _odds_by_lens(found, labels[view], [lens[view] for lens in cameras])
        for view, found in enumerate(edges)
        if found is not None
    }
    best = sum(float(odds[len(odds) // 2].max(axis=1).sum()) for odds in tables.values())
    per_ray = weight / np.sqrt(_ONE_WALL + best)
    lenses = (poses.lens[:, None] + _ZOOMS).clip(0, len(cameras) - 1)
    scores = np.full(len(lenses), -_USUAL_AGREEMENT * per_ray * best)
    for view, odds in tables.items():
        if len(rays := np.flatnonzero(odds.any(axis=(0, 2)))):
            headings_rad = poses.headings_rad[:, view].copy()
            sums = _add_up(world, odds, rays, lenses, poses.xy_m, headings_rad)
            scores += logsumexp(per_ray * sums + _LOG_PRIORS, axis=(1, 2))
    return poses.new_shares * scores


def _odds_by_lens(
    edges: Floats, labels: NDArray[np.uint8], cameras: Sequence[Camera]
) -> NDArray[np.float32]:
    """[lens, ray, direction], and last what a ray gets where the map has no wall."""
    odds = np.array([wall_direction_odds(edges, labels, camera) for camera in cameras])
    # A wider lens spreads the same edges over more rays, which is no more evidence.
    widths = odds.any(axis=2).sum(axis=1).clip(1)
    odds *= (widths[len(widths) // 2] / widths)[:, None, None]
    return np.concatenate([odds, odds.mean(axis=2, keepdims=True)], axis=2, dtype=np.float32)


@compiled
def _add_up(
    world: World,
    odds: NDArray[np.float32],
    rays: NDArray[np.intp],
    lenses: NDArray[np.int64],
    xy_m: NDArray[np.float64],
    headings_rad: NDArray[np.float64],
) -> NDArray[np.float64]:
    """[pose, zoom, turn]: the odds of the map's walls, summed over these rays."""
    sums = np.empty((len(xy_m), len(_ZOOMS), len(_TURNS_RAYS)))
    first = rays[0] + _TURNS_RAYS[0]
    count = rays[-1] + _TURNS_RAYS[-1] + 1 - first
    for pose in range(len(xy_m)):
        walls = _map_directions(world, xy_m[pose], headings_rad[pose], first, count)
        for zoom, lens in enumerate(lenses[pose]):
            for number, turn in enumerate(_TURNS_RAYS):
                total = 0.0
                for ray in rays:
                    wall = walls[ray + turn - first]
                    direction = wall if wall == _NO_WALL else (wall - turn) % DIRECTIONS
                    total += odds[lens, ray, direction]
                sums[pose, zoom, number] = total
    return sums


@compiled
def _map_directions(
    world: World, xy_m: NDArray, heading_rad: float, first: int, count: int
) -> NDArray[np.int64]:
    """Of the wall in each ray: from where its left side hits to where its right side does."""
    left_rad = (first - RAYS / 2) * STEP_RAD
    sides = fan(heading_rad + left_rad, STEP_RAD, count + 1)
    distance_m, building = cast(world, xy_m[0], xy_m[1], sides, 1)
    hits_m = distance_m * fan(left_rad, STEP_RAD, count + 1)
    directions = np.full(count, _NO_WALL)
    for ray in range(count):
        if building[ray, 0] != NO_BUILDING and building[ray + 1, 0] != NO_BUILDING:
            right_m = hits_m[ray + 1, 0] - hits_m[ray, 0]
            forward_m = hits_m[ray + 1, 1] - hits_m[ray, 1]
            directions[ray] = round(np.arctan2(right_m, forward_m) / STEP_RAD) % DIRECTIONS
    return directions
