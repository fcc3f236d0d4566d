"""Simulated views of a city, for a first try without a photo at hand."""

import io

import numpy as np
from django.core.files import File
from PIL import Image

from gisdata.models import Release
from locator.building import open_index
from locator.cases import new_case
from locator.evaluation.simulation import simulate_observation
from locator.example_pictures import draw_picture
from locator.matching.index import CityIndex
from locator.matching.render import render_labels
from locator.models import Case
from locator.observing import store_detection
from locator.positions import point_at
from locator.vision.camera import FULL_PANORAMA, Camera
from locator.vision.observation import Label
from locator.vision.seeing import NO_OVERRIDES
from locator.warming import STALE_S, warm_ranking

EXAMPLES = {
    "Simulated panorama A": FULL_PANORAMA,
    "Simulated panorama B": FULL_PANORAMA,
    "Simulated panorama C": FULL_PANORAMA,
    "Simulated photo": Camera("perspective", 105.0, 1.6, pitch_deg=6.0),
}
POSES_TRIED = 24
HARSHNESS = 0.4  # of the simulator's clutter and errors
DETECTOR_VERSION = "simulated labels (no detector)"


def create_examples(release: Release) -> list[Case]:
    """Replaces the examples of its city. They come with their labels."""
    index, rng = open_index(release), np.random.default_rng(0)
    Case.objects.examples().filter(city=release.city).delete()
    examples = []
    for title, camera in EXAMPLES.items():
        xy_m, grid_heading_deg = _street_pose(index, camera, rng)
        seen = simulate_observation(index.world, xy_m, grid_heading_deg, camera, rng, HARSHNESS)
        jpeg = io.BytesIO()
        picture = draw_picture(index.world, xy_m, grid_heading_deg, seen)
        Image.fromarray(picture).save(jpeg, "JPEG", quality=90)
        lon, lat = index.frame.to_lonlat(xy_m)
        fields = {"city": release.city, "title": title, "simulated_at": point_at(lat, lon)}
        with new_case([File(jpeg, f"{title}.jpg")], **fields) as case:
            store_detection(case.photos.get(), NO_OVERRIDES, seen, DETECTOR_VERSION)
        examples.append(case)
    warm_ranking.apply_async(expires=STALE_S)
    return examples


def _street_pose(
    index: CityIndex, camera: Camera, rng: np.random.Generator
) -> tuple[np.ndarray, float]:
    """Of a few random poses, the one that looks most like a street."""

    def variety(pose: tuple[np.ndarray, float]) -> float:
        labels = render_labels(index.world, *pose, camera, width_px=128)
        wanted = {Label.BUILDING: 0.16, Label.ROAD: 0.1, Label.SKY: 0.2, Label.TREE: 0.02}
        return sum(min(np.mean(labels == label) / share, 1) for label, share in wanted.items())

    scenes = rng.integers(index.scene_count, size=POSES_TRIED)
    return max(((index.scene_xy_m[at], rng.uniform(0, 360)) for at in scenes), key=variety)
