"""Several photos from one spot: what their own pixels say about the angles between them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations

import numpy as np
from numpy.typing import NDArray

from locator.matching.view_features import RAYS, seen_rays
from locator.vision.camera import FULL_PANORAMA, Camera, Floats
from locator.vision.level_view import from_level_view, to_level_view
from locator.vision.observation import Label

_ALIKE = np.arange(len(Label), dtype=np.uint8)
_ALIKE[[Label.PATH, Label.RAIL]] = Label.ROAD
_ALIKE[[Label.VEHICLE, Label.LAMP_POST, Label.TRAFFIC_SIGN]] = Label.UNKNOWN
_SAME_VIEW_AGREEMENT = 0.85  # of labels, where two photos show the same thing
_SAME_PHOTO_AGREEMENT = 0.98
_RING_AGREEMENT = 0.6
_RING_SIZES = range(3, 9)
_EDGE_ROWS = 128
_COLUMNS = 4 * RAYS


def overlap_agreement(labels: Sequence[NDArray[np.uint8]], cameras: Sequence[Camera]) -> NDArray:
    """[a, b, turn]: a penalty where b, turned that many rays from a, would contradict it."""
    views = _ALIKE[
        [to_level_view(*pair, RAYS)[:, ::4] for pair in zip(labels, cameras, strict=True)]
    ]
    one_hot = views[..., None] == np.arange(1, len(Label))

    def overlaps(masks: NDArray) -> NDArray:
        spectra = np.fft.rfft(masks.reshape(len(views), RAYS, -1), axis=1)
        return np.fft.irfft(np.einsum("afc,bfc->abf", spectra, spectra.conj()), RAYS)

    shortfall = _SAME_VIEW_AGREEMENT * overlaps(views > 0) - overlaps(one_hot)
    return -np.clip(shortfall / 8, 0, 8)


def new_shares(features: NDArray, headings_rad: NDArray) -> NDArray[np.float64]:
    """Per pose, the bearings that its views cover, over the sum of what each covers."""
    seen = seen_rays(features)
    rays = np.arange(RAYS) - np.rint(headings_rad[..., None] * (RAYS / (2 * np.pi))).astype(int)
    covered = seen[np.arange(len(seen))[:, None], rays % RAYS].any(axis=1)
    return np.maximum(covered.sum(axis=1), 1) / max(seen.sum(), 1)


def first_copies(labels: Sequence[NDArray[np.uint8]]) -> list[int]:
    """For each photo, the first one that shows the same. A copy is no more evidence."""

    def is_copy(a: NDArray, b: NDArray) -> bool:
        return a.shape == b.shape and (a == b).mean() > _SAME_PHOTO_AGREEMENT

    return [next(n for n, other in enumerate(labels) if is_copy(other, own)) for own in labels]


def ring_order(labels: Sequence[NDArray[np.uint8]], cameras: Sequence[Camera]) -> list[int] | None:
    """Photos that continue each other all the way round, clockwise from the first."""
    if len(labels) not in _RING_SIZES or any(c.projection != "perspective" for c in cameras):
        return None
    if len({image.shape for image in labels}) > 1:
        return None
    rows = np.linspace(0, len(labels[0]) - 1, _EDGE_ROWS).astype(int)
    left = np.array([image[rows, 0] for image in labels])
    right = np.array([image[rows, -1] for image in labels])[:, None]
    known = (right > 0) & (left > 0)
    joins = ((right == left) & known).sum(-1) / (known.sum(-1) + 1)
    orders = np.array([(0, *rest) for rest in permutations(range(1, len(labels)))])
    agreement = joins[orders, np.roll(orders, -1, axis=1)].mean(axis=1)
    return orders[agreement.argmax()].tolist() if agreement.max() >= _RING_AGREEMENT else None


def ring_camera(cameras: Sequence[Camera]) -> Camera:
    return replace(
        cameras[0], hfov_deg=360 / len(cameras), pitch_deg=0.0, roll_deg=0.0, focal_spread=0.0
    )


def join_ring(labels: Sequence[NDArray[np.uint8]], camera: Camera) -> NDArray[np.uint8]:
    """The labels of a full panorama, centred on the first photo."""
    views = [
        np.roll(to_level_view(image, camera, _COLUMNS), round(place * _COLUMNS / len(labels)), 0)
        for place, image in enumerate(labels)
    ]
    return from_level_view(np.max(views, axis=0), FULL_PANORAMA, 2 * _COLUMNS)


def join_edges(edges: Sequence[Floats | None], cameras: Sequence[Camera]) -> Floats:
    """The straight edges of `join_ring`'s panorama. Each photo keeps its own tilt."""
    joined, focal_widths = [np.empty((0, 2, 2))], ring_camera(cameras).focal_widths
    for place, (ends, camera) in enumerate(zip(edges, cameras, strict=True)):
        if ends is not None:
            lens = camera.zoomed(np.log(focal_widths / camera.focal_widths))
            bearing_deg, elevation_deg = lens.to_angles(ends[..., 0], ends[..., 1])
            turned_deg = bearing_deg + 360 * place / len(cameras)
            joined.append(np.stack(FULL_PANORAMA.to_uv(turned_deg, elevation_deg), axis=-1))
    return np.concatenate(joined)
