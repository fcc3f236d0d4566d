import numpy as np

from locator.matching.places import best_first
from locator.matching.render import render_labels
from locator.matching.scenes import KIND_LOG_PRIOR
from locator.matching.shortlist import RING_RAD, embed_view, make_shortlist, scan_scenes
from locator.matching.view_features import describe_labels
from locator.vision.camera import FULL_PANORAMA


def test_it_keeps_what_a_scan_of_every_heading_finds_best(index):
    rng, scenes, kept = np.random.default_rng(0), np.arange(index.scene_count), []
    for xy_m in rng.choice(index.scene_xy_m, 12):
        labels = render_labels(index.world, xy_m, rng.uniform(0, 360), FULL_PANORAMA)
        features = describe_labels(labels, FULL_PANORAMA)
        exact = scan_scenes(index, scenes, embed_view(features)[0], RING_RAD)
        xy_m = make_shortlist(index, scenes, features[None], RING_RAD, None, 30).xy_m
        listed = set(map(tuple, xy_m.tolist()))  # some stand there twice, facing two ways
        best = best_first(exact + KIND_LOG_PRIOR[index.scene_kind], len(listed))
        kept.append(listed == set(map(tuple, index.scene_xy_m[best].tolist())))
    assert all(kept)
