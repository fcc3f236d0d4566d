"""A layer that is read and compared in parts gives what it gives whole."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest
import shapely

from gisdata import limits
from gisdata.importing import ImportPlan
from gisdata.previews import preview_layers
from gisdata.readers import ogr
from tests.gisdata.files import TOWER_RD, command, incidents, points, read, write

PART_ROWS = 100
BOWTIE = [(0, 0), (9, 9), (9, 0), (0, 9)]


@pytest.fixture
def rows_read(monkeypatch):
    """How many rows each call on GDAL brought."""
    counts = []

    def counted(*arguments, read_rows=ogr._read_rows, **rows):
        features = read_rows(*arguments, **rows)
        counts.append(len(features.geometries))
        return features

    monkeypatch.setattr(ogr, "_read_rows", counted)
    return counts


def scattered(count, seed):
    return shapely.points(TOWER_RD + np.random.default_rng(seed).uniform(0, 900, (count, 2)))


def write_register(path):
    """Sorted by class, so that its first part alone would pass for what its name says."""
    shapes = shapely.buffer(scattered(450, 0), 3, quad_segs=1)
    shapes[[5, 305]] = shapely.Polygon(np.add(BOWTIE, TOWER_RD))
    shapes[410] = shapely.box(250_000, 500_000, 250_005, 500_005)
    kinds = ["building"] * 250 + ["water"] * 196 + ["dragon"] * 4
    heights = ["tall" if row % 100 == 7 else str(5 + row % 9) for row in range(450)]
    return write(path, shapes, kind=kinds, height=heights, shape="Polygon")


def as_rows(objects):
    wkb = shapely.to_wkb(objects.geometries)
    return sorted(zip(objects.classes, wkb, np.nan_to_num(objects.heights_m), strict=True))


@pytest.mark.parametrize("ending", ["gpkg", "shp", "fgb"])
def test_parts_give_the_same_layer(tmp_path, monkeypatch, rows_read, ending):
    path = write_register(tmp_path / f"buildings.{ending}")
    whole = read(path, class_column="kind")
    monkeypatch.setattr(limits, "PART_ROWS", PART_ROWS)
    parted = read(path, class_column="kind")
    assert rows_read == [450, 20, 90, 90, 90, 90, 90]
    assert parted.counts == whole.counts == {"building": 250, "water": 195}
    assert (parted.bounds, parted.notes) == (whole.bounds, whole.notes)
    assert any("5 heights, such as tall" in note for note in parted.notes)
    assert incidents(parted) == incidents(whole)
    assert as_rows(parted.objects) == as_rows(whole.objects)


def test_guesses_come_from_all_over_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "PART_ROWS", PART_ROWS)
    path = write(tmp_path / "trees.gpkg", scattered(400, 0), kind=["tree"] * 250 + ["bench"] * 150)
    assert read(path).counts == {"tree": 250, "bench": 150}


def delete_from_shp(path):
    table = bytearray(path.with_suffix(".dbf").read_bytes())
    first, size = (int.from_bytes(table[at : at + 2], "little") for at in (8, 10))
    table[first : first + 300 * size : 10 * size] = b"*" * 30
    path.with_suffix(".dbf").write_bytes(table)


def delete_from_gpkg(path):
    with closing(sqlite3.connect(path)) as file, file:
        file.execute("DELETE FROM trees WHERE fid % 10 = 1")


@pytest.mark.parametrize(
    ("ending", "delete"), [("shp", delete_from_shp), ("gpkg", delete_from_gpkg)]
)
def test_deleted_rows_shift_no_part(tmp_path, monkeypatch, rows_read, ending, delete):
    monkeypatch.setattr(limits, "PART_ROWS", PART_ROWS)
    delete(
        path := write(tmp_path / f"trees.{ending}", points(300), note=["x"] * 300, shape="Point")
    )
    assert len(set(found := shapely.to_wkb(read(path).objects.geometries))) == len(found) == 270
    assert max(rows_read) == 90


@pytest.mark.django_db
def test_a_preview_counts_every_part(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "PART_ROWS", PART_ROWS)
    plan = ImportPlan("Town", [write_register(tmp_path / "all.gpkg")], {"class_column": "kind"})
    (preview,) = preview_layers(plan)
    assert [row[:2] for row in preview["values"]] == [
        ("building", 250),
        ("water", 196),
        ("dragon", 4),
    ]
    assert len(preview["shapes"]["water"]) == 195


@pytest.mark.django_db
def test_twins_are_found_across_the_edge_of_a_strip(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "PART_ROWS", 25)
    trees = np.array([points(20, north_m=10 * row) for row in range(15)]).ravel()
    rng = np.random.default_rng(0)
    nudged = shapely.transform(trees, lambda xy: xy + rng.uniform(-0.1, 0.1, xy.shape))
    write(tmp_path / "trees.gpkg", trees[:200])
    write(tmp_path / "trees_north.gpkg", nudged[100:250])
    assert command("import_gis", tmp_path)["objects"] == {"tree": 250}
    command("import_gis", write(tmp_path / "trees.gpkg", nudged[30:]))
    changes = command("releases", "--report", 2)["classes"]["tree"]
    assert (changes["total"], changes["added"], changes["removed"]) == (270, 50, 30)
