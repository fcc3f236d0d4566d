"""On an export that is made up here, in the layout of PanorAMS' own."""

import csv
import json
import shutil
from collections import Counter

import numpy as np
import pytest
from django.core.management import CommandError
from PIL import Image

from gisdata.models import City
from locator import building
from locator.matching.pyramid import CLASS_NAMES, class_of
from locator.matching.ranking import rank
from locator.matching.results import Hints
from locator.teaching.coco import read_coco
from locator.vision.boxes import observe_boxes
from locator.vision.camera import FULL_PANORAMA
from locator.vision.class_names import PANORAMS_CLASSES
from tests.gisdata.files import command, write_town
from tests.teaching.street import lonlat_at

pytestmark = pytest.mark.django_db
SCENES = 6
BUILDING, TREES, TRASH = 17, 20, 22


@pytest.fixture
def export(tmp_path):
    rng, images, boxes, lines = np.random.default_rng(0), [], [], ["Pano ID;Lng;Lat;Heading"]
    (tmp_path / "images").mkdir()
    for number in range(SCENES):
        name = f"TMX-{number}_pano"
        images.append({"id": number, "pano_id": name, "width": 1450, "height": 550})
        Image.new("RGB", (1450, 550), (number, 0, 0)).save(tmp_path / "images" / f"{name}.jpg")
        lines.append(";".join(map(str, [name, *lonlat_at(150 * number), 50 * number])))
        halves = [(BUILDING, [25, 200, 60, 160]), (BUILDING, [1385, 200, 40, 160])]
        others = [(kind, [*rng.uniform(60, [1200, 300]), 50, 80]) for kind in [TREES] * 5 + [TRASH]]
        boxes += [{"image_id": number, "category_id": k, "bbox": b} for k, b in halves + others]
    categories = [{"id": at, "name": name} for at, name in enumerate(PANORAMS_CLASSES, 1)]
    coco = {"images": images, "annotations": boxes, "categories": categories}
    (tmp_path / "boxes.json").write_text(json.dumps(coco))
    (tmp_path / "positions.csv").write_text("\n".join(lines))
    return [tmp_path / "boxes.json", tmp_path / "positions.csv", "--out", tmp_path / "queries"]


def active_index():
    return building.open_index(City.objects.get().active_release)


def test_each_panorama_finds_its_own_scene_by_its_boxes(export, tmp_path):
    told = command("import_panorams", *export)
    assert told["boxes"] == {"building": SCENES, "tree": 5 * SCENES, "bin": SCENES}
    rows = list(csv.DictReader((tmp_path / "queries/truth.csv").read_text().splitlines()))
    index = active_index()
    assert Counter(CLASS_NAMES[kind] for kind in class_of(index.boxes.codes)) == told["boxes"]
    for row, panorama in zip(rows, read_coco(export[0]), strict=True):
        seen = observe_boxes(panorama.boxes, FULL_PANORAMA)
        best = rank(index, [seen], Hints(float(row["heading"])), "pyramid").candidates[0]
        assert (best.lon, best.lat) == pytest.approx(
            (float(row["lon"]), float(row["lat"])), abs=1e-7
        )
        assert best.score == pytest.approx(0, abs=1e-9)
        assert Image.open(tmp_path / "queries" / row["file"]).size == (1400, 700)


def test_the_scenes_outlive_their_descriptors_and_a_later_map(export, tmp_path):
    command("import_panorams", *export)
    codes = active_index().boxes.codes.copy()
    shutil.rmtree(City.objects.get().active_release.index_folder)
    assert (active_index().boxes.codes == codes).all()
    command("import_gis", write_town(tmp_path / "town"))
    assert command("build_descriptors")["scenes"] == SCENES
    assert (active_index().boxes.codes == codes).all() and len(active_index().world.walls)
    command("import_gis", "--drop", "panorams")
    built = command("build_descriptors", "--accept-loss")
    assert built["scenes"] > 30 and not built["tiles_reused"]


def test_a_city_with_its_own_scenes_is_left_alone(export, tmp_path):
    command("import_gis", write_town(tmp_path / "town"))
    with pytest.raises(CommandError, match="would lose its own scenes"):
        command("import_panorams", *export)


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("boxes.json", '"annotations"', '"boxes"', "lacks 'annotations'"),
        ("boxes.json", '"trees"', '"cats"', "'cats' is not one of PanorAMS' classes"),
        ("boxes.json", "60, 160", "-60, 160", "not left, top, width and height"),
        ("boxes.json", "1450", "1400", "not the padded 1450"),
        ("boxes.json", "]}", "", "not a COCO file"),
        ("positions.csv", "TMX", "XMT", "no pano_id of the boxes"),
        ("positions.csv", "TMX-1", "TMX-2", "two rows that differ"),
        ("positions.csv", ";52.", ";152.", "latitude and longitude in degrees"),
        ("positions.csv", ";50\n", ";\n", "has the heading ''"),
    ],
)
def test_a_bad_export_is_refused_and_leaves_nothing(export, tmp_path, file, old, new, message):
    (tmp_path / file).write_text((tmp_path / file).read_text().replace(old, new))
    with pytest.raises(CommandError, match=message):
        command("import_panorams", *export)
    assert not City.objects.exists() and not (tmp_path / "queries").exists()
