import numpy as np
import pytest
from django.core.management import CommandError
from PIL import Image
from pycocotools.coco import COCO

from locator.teaching.coco import read_coco
from locator.vision.observation import Label
from locator.vision.padding import split_at_seam
from tests.gisdata.files import command
from tests.teaching.street import HOUSE, SKY, draw_panorama, lonlat_at


def test_boxes_and_masks_sit_on_the_houses(labels):
    panoramas = read_coco(labels)
    for panorama, pose in zip(panoramas, [(4, 180), (50, 70)], strict=True):
        is_house = np.abs(panorama.read_frame() - np.array(HOUSE)).max(-1) < 30
        is_boxed = np.zeros_like(is_house)
        for name, box_px in zip(*split_at_seam(panorama.boxes), strict=True):
            left, top, right, bottom = box_px.round().astype(int)
            is_boxed[top:bottom, left:right] |= name == "building"
        assert (is_house & is_boxed).sum() / (is_house | is_boxed).sum() > 0.8
        mask = np.asarray(Image.open(panorama.mask_path).resize((1400, 700), 0))
        for label, colour in [(Label.BUILDING, HOUSE), (Label.SKY, SKY)]:
            assert (draw_panorama(*pose)[mask == label] == colour).all(-1).mean() > 0.97
    # One bin is straight behind the first camera, so on the seam. A house hides the other.
    (near_bin,) = (box for box in panoramas[0].boxes if box.class_name == "bin")
    assert near_bin.left < 1 < near_bin.right
    assert len(COCO(labels / "boxes.json").getAnnIds(imgIds=1, catIds=22)) == 2
    assert Image.open(labels / "contact_sheet.jpg").width == 1450


def test_a_bad_panorama_is_listed_and_costs_the_others_nothing(street, tmp_path):
    Image.new("RGB", (400, 300)).save(tmp_path / "photo.jpg")
    rows = {
        ("indoors.png", *lonlat_at(4, 15), 0): "inside a building",
        ("far.png", -170, -50, 0): "no building in sight",
        ("unturned.png", *lonlat_at(4), ""): "no heading",
        ("photo.jpg", *lonlat_at(4), 0): "not a whole panorama",
        ("missing.png", *lonlat_at(4), 0): "No such file",
    }
    for name in ("indoors.png", "far.png"):
        (tmp_path / name).symlink_to("a.png")
    street.write_text(street.read_text() + "\n".join(",".join(map(str, row)) for row in rows))
    told = command("weak_labels", street, "--out", tmp_path / "out")
    assert told["panoramas"] == 2
    for (name, *_), reason in rows.items():
        assert reason in told["skipped"][name]
    with pytest.raises(CommandError, match="is in use"):
        command("weak_labels", street, "--out", tmp_path / "out")

    street.write_text("file,lon,lat,heading\nmissing.png,4,52,0")
    with pytest.raises(CommandError, match="No panorama could be labelled"):
        command("weak_labels", street, "--out", tmp_path / "empty" / "out")
    assert not any((tmp_path / "empty").iterdir())
