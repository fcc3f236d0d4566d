"""What both methods keep of each scene."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from locator.compiled import compiled
from locator.matching.map_features import describe_pose
from locator.matching.networks import load_shortlister
from locator.matching.pyramid import MOST_BOXES, encode
from locator.matching.rays import cast, fan
from locator.matching.render import CAMERA_HEIGHT_M, render_view
from locator.matching.scan import DESCRIPTOR_BYTES, DESCRIPTOR_SCALE
from locator.matching.view_features import FEATURES, RAYS, SECTORS
from locator.matching.world import World
from locator.precision import fast_precision
from locator.vision.sightings import BOX_ROWS, find_boxes

_BATCH = 128  # scenes whose features stay in the processor's cache


class Tile(NamedTuple):
    xy_m: NDArray[np.float32]
    descriptors: NDArray[np.int8]
    box_counts: NDArray[np.int64]
    box_codes: NDArray[np.uint16]


def describe_scenes(world: World, xy_m: NDArray[np.float32]) -> Tile:
    descriptors = np.empty((len(xy_m), DESCRIPTOR_BYTES), np.int8)
    box_counts = np.empty(len(xy_m), np.int64)
    box_codes = np.empty((len(xy_m), MOST_BOXES), np.uint16)
    for start in range(0, len(xy_m), _BATCH):
        part = slice(start, start + _BATCH)
        features = _look_around(world, xy_m[part], box_counts[part], box_codes[part])
        descriptors[part] = embed_scenes(features)
    return Tile(
        xy_m, descriptors, box_counts, box_codes[np.arange(MOST_BOXES) < box_counts[:, None]]
    )


def embed_scenes(features: NDArray[np.float32]) -> NDArray[np.int8]:
    with torch.inference_mode(), fast_precision():
        series = load_shortlister().embed_map(torch.from_numpy(features))
    return (series.flatten(1) * DESCRIPTOR_SCALE).round().to(torch.int8).numpy()


@compiled
def _look_around(
    world: World, xy_m: NDArray, box_counts: NDArray, box_codes: NDArray
) -> NDArray[np.float32]:
    """Both methods' view of each scene, from one casting of rays."""
    features = np.empty((len(xy_m), SECTORS, FEATURES), np.float32)
    directions = fan(0.0, 2 * np.pi / RAYS, RAYS)
    for scene in range(len(xy_m)):
        x_m, y_m = np.float64(xy_m[scene, 0]), np.float64(xy_m[scene, 1])
        hits = cast(world, x_m, y_m, directions, 2)
        describe_pose(world, x_m, y_m, 0.0, hits, features[scene])
        view = render_view(world, x_m, y_m, 0.0, CAMERA_HEIGHT_M, hits, BOX_ROWS)
        codes = encode(find_boxes(view), 0.0)[:MOST_BOXES]
        box_counts[scene] = len(codes)
        box_codes[scene, : len(codes)] = codes
    return features
