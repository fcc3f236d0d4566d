from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from django.core.management import CommandError
from PIL import Image

from locator.teaching import box_training
from locator.teaching.average_precision import average_precision
from locator.teaching.box_samples import split, turned
from locator.teaching.box_training import Plan, Training
from locator.teaching.coco import BoxedPanorama, read_coco
from locator.teaching.head_lessons import weak_samples
from locator.vision.box_network import Found
from locator.vision.boxes import ImageBox
from locator.vision.choice import HEAD_PATH
from locator.vision.network import load_head
from locator.vision.observation import Label
from locator.vision.padding import pad, split_at_seam
from tests.gisdata.files import command
from tests.teaching.street import lonlat_at

HOUSE = ImageBox("building", 0.1, 0.2, 0.2, 0.5)


def test_a_short_training_learns_the_houses_and_serves_both_methods(street, tmp_path, monkeypatch):
    street.write_text("\n".join(street.read_text().splitlines()[:2]))
    command("weak_labels", street, "--out", tmp_path / "labels")
    options = [tmp_path / "labels", "--out", tmp_path / "run", "--size=reduced", "--batch=1"]
    options += ["--epochs=30", "--no-augment", "--held-out=0"]
    told = command("train_detector", *options, city=None)
    assert told["AP50"]["building"] > 0.3
    with pytest.raises(CommandError, match="Give --resume"):
        command("train_detector", *options, city=None)

    monkeypatch.setenv("GEOLOC_DETECTOR", f"mmdet:{told['checkpoint']}")
    for method in ("sightline", "pyramid"):
        told = command("locate", tmp_path / "a.png", "--method", method, "--heading=180", "--top=3")
        places = [(found["lon"], found["lat"]) for found in told["candidates"]]
        assert pytest.approx(lonlat_at(4), abs=1.5e-4) in places


def test_a_resumed_training_ends_as_an_unbroken_one(labels, tmp_path, monkeypatch):
    monkeypatch.setattr(box_training, "SAVE_EVERY_S", 0)
    plan, panoramas = Plan("reduced", 3, 1, 1e-3), read_coco(labels)
    unbroken, resumed = Training(plan, panoramas), Training(plan, panoramas)

    def copy_after_one_step(_, done, total):
        if done == 1:
            resumed.resume(tmp_path / "first")

    unbroken.run(tmp_path / "first", copy_after_one_step)
    assert resumed.step == 1
    resumed.run(tmp_path / "second")
    torch.testing.assert_close(resumed.model.state_dict(), unbroken.model.state_dict())
    with pytest.raises(ValueError, match="other steps"):
        Training(replace(plan, steps=4), panoramas).resume(tmp_path / "first")


def test_the_full_size_model_runs_forwards_and_learns():
    training = Training(Plan("full", 1, 1, 1e-4), [])
    training.start_from()
    model, rgb = training.model, np.full((550, 64, 3), 128, np.uint8)  # a strip, to be quick
    assert len(model.extract_feat(torch.zeros(1, 3, 128, 128))) == 6
    assert [head.num_classes for head in model.roi_head.bbox_head] == [24] * 3
    before = model.backbone.layer4[2].conv3.weight.clone()
    truth = {"gt_bboxes": np.float32([[8, 200, 60, 330]]), "gt_bboxes_labels": np.array([16])}
    training.learn([training.network.prepare(rgb, gt_ignore_flags=np.array([False]), **truth)])
    assert not torch.equal(before, model.backbone.layer4[2].conv3.weight)
    model.eval()
    (found,) = training.network.find(rgb[None])
    assert np.isfinite(found.boxes_px).all()


@pytest.mark.parametrize("mirror", [False, True])
def test_boxes_turn_with_their_picture(mirror):
    rgb = np.zeros((550, 1400, 3), np.uint8)
    rgb[140:350, 140:280] = 255
    frame, boxes = turned(pad(rgb), [HOUSE], 1200 if not mirror else 200, mirror=mirror)
    pieces = split_at_seam(boxes)[1].round().astype(int)
    assert len(pieces) == 2
    assert sum(frame[t:b, left:r].sum() for left, t, r, b in pieces) == frame.sum()


def test_neighbours_are_never_split_between_training_and_measuring():
    panoramas = [
        BoxedPanorama(str(n), Path(), [], (4.9001 + n // 5 * 0.01 + n % 5 * 1e-4, 52.3001))
        for n in range(50)
    ]
    seen, held_out = split(panoramas, 0.2)
    assert (len(seen), len(held_out)) == (40, 10)
    assert len({int(row.pano_id) // 5 for row in held_out}) == 2
    with pytest.raises(ValueError, match="none can be held out"):
        split(panoramas[:5], 0.2)


def test_average_precision_on_a_case_worked_out_on_paper():
    panoramas = [BoxedPanorama("a", Path(), [HOUSE, HOUSE._replace(class_name="tree")])]
    # A miss ranks above the hit, so the building's precision is 1/2. The tree is not found.
    found = Found([16, 16], np.float32([[900, 0, 950, 50], [165, 140, 305, 350]]), [0.9, 0.8])
    assert average_precision(panoramas, [found]) == {
        "mAP": 0.25,
        "mAP50": 0.25,
        "AP50": {"building": 0.5, "tree": 0.0},
    }
    assert average_precision(panoramas, [Found([], np.zeros((0, 4)), [])])["mAP"] == 0


def test_a_head_is_taught_by_the_map_but_not_to_overlook_traffic(labels, tmp_path, monkeypatch):
    panorama = read_coco(labels)[0]
    # The backbone is not the subject here, and takes seconds.
    monkeypatch.setattr(
        "locator.teaching.head_lessons.cached_features",
        lambda rgb, _: np.zeros((len(rgb) // 14, rgb.shape[1] // 14, 1152), np.float16),
    )
    for sure_of, stands in [(Label.VEHICLE, True), (Label.WATER, False)]:
        head = load_head(HEAD_PATH)
        head.coarse.bias.data[sure_of] = 1000
        allowed = next(weak_samples([panorama], head)).allowed
        assert ((allowed == 1 << Label.BUILDING).mean() < 0.01) == stands

    out = tmp_path / "head.safetensors"
    command("train_head", labels, "--out", out, "--start=nothing", "--steps=2", city=None)
    assert not torch.equal(load_head(out).coarse.weight, load_head(HEAD_PATH).coarse.weight)
    Image.new("RGB", (8, 4)).save(panorama.mask_path)
    with pytest.raises(CommandError, match="not a mask"):
        command("train_head", labels, "--out", tmp_path / "other.safetensors", city=None)
