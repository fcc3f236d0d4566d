import pytest
import shapely
from django.core.management import CommandError

from gisdata import storage
from gisdata.layer_writing import NewLayers
from gisdata.models import City, GisObject, Layer, Release
from gisdata.readers import read_city_map
from tests.gisdata.files import TOWER_LONLAT, blocks, command, points, write

pytestmark = pytest.mark.django_db
TOWN = {"building": 12, "road": 1, "tree": 20}


def test_the_database_gives_back_the_map_that_the_files_hold(town):
    result = command("import_gis", town)
    assert (result["release"], result["objects"], result["skipped"]) == (1, TOWN, 0)
    stored, direct = storage.load_city_map(Release.objects.get()), read_city_map([town])
    assert stored.frame == direct.frame
    for name in TOWN:
        pair = (found.objects[name].geometries for found in (stored, direct))
        assert shapely.equals_exact(*pair, 0).all()


def test_layers_are_added_replaced_and_dropped_by_name(town, tmp_path):
    command("import_gis", town)
    north = write(tmp_path / "trees_north.gpkg", points(5, north_m=200) + points(3, north_m=-6))
    assert command("import_gis", north, city=" TOWN")["objects"] == TOWN | {"tree": 25}
    fewer = write(tmp_path / "Trees.geojson", points(10, north_m=-6))
    assert command("import_gis", fewer)["objects"] == TOWN | {"tree": 15}
    assert command("import_gis", "--drop", "trees")["objects"] == TOWN | {"tree": 8}
    assert Release.objects.get(number=1).gis_objects().count() == 33
    assert Layer.objects.filter(name="buildings").count() == 1


def test_replacing_a_class_takes_it_out_of_mixed_layers(tmp_path):
    command(
        "import_gis", write(tmp_path / "bgt.gpkg", points(3), type=["boom", "boom", "lichtmast"])
    )
    register = write(tmp_path / "trees.gpkg", points(4, north_m=50))
    assert command("import_gis", register, "--replace", "tree")["objects"] == {
        "lamp_post": 1,
        "tree": 4,
    }


def test_the_report_says_what_changed_and_where(town):
    command("import_gis", town)
    write(town / "trees.gpkg", [*points(22, north_m=-6)[1:], None])
    command("import_gis", town)
    report = command("releases", "--report", 2)
    changes = {"total": 21, "added": 2, "removed": 1, "repaired": 0, "skipped": 1}
    assert report["classes"]["tree"] == changes
    assert report["classes"]["building"] == dict.fromkeys(changes, 0) | {"total": 12}
    (removed,) = (place["lonlat"] for place in report["places"] if place["kind"] == "removed")
    assert removed == [pytest.approx(TOWER_LONLAT, abs=1e-4)]


def test_choices_are_saved_for_the_next_release(tmp_path):
    def delivery(name, count):
        (tmp_path / name).write_text(
            "kind;x;y\n" + "".join(f"T7;{p.x};{p.y}\n" for p in points(count))
        )
        return tmp_path / name

    choices = ["--class-column", "kind", "--map", "T7=bollard", "--crs", "EPSG:28992"]
    command("import_gis", delivery("assets_2026q4.csv", 2), *choices)
    result = command("import_gis", delivery("assets_2027q1.csv", 3), "--drop", "assets_2026q4")
    assert result["objects"] == {"bollard": 3}


def test_a_saved_crs_gives_way_when_the_file_states_its_own(tmp_path):
    path = write(tmp_path / "trees.shp", points(1), shape="Point")
    path.with_suffix(".prj").unlink()
    command("import_gis", path, "--crs", "EPSG:28992")
    write(path, [shapely.Point(TOWER_LONLAT)], "EPSG:4326", shape="Point")
    assert command("import_gis", path)["bounds"][:2] == pytest.approx(TOWER_LONLAT)


def test_a_crs_for_a_folder_fills_only_the_gaps(town):
    write(town / "benches.shp", points(2), shape="Point").with_suffix(".prj").unlink()
    write(town / "bins.gpkg", [shapely.Point(TOWER_LONLAT)], "EPSG:4326")
    assert command("import_gis", town, "--crs", "EPSG:28992")["objects"] == TOWN | {
        "bench": 2,
        "bin": 1,
    }


def test_a_preview_stores_nothing(town):
    assert command("import_gis", town, "--preview", "--layer", "trees")["objects"] == {"tree": 20}
    assert not City.objects.exists()


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["--class", "dragon"], "no class dragon.*bench"),
        (["--crs", "EPSG:1", "--layer", "trees"], "EPSG:1 is not a known"),
        (["--drop", "canals"], "no layer canals.*buildings, roads, trees"),
        (["--height-column", "tall"], "no column tall"),
        (["--swap-axes"], "km from the rest of the city"),
        (["missing.shp"], "no file or folder .*missing.shp"),
    ],
)
def test_a_refused_import_changes_nothing(town, arguments, problem):
    command("import_gis", town)
    with pytest.raises(CommandError, match=problem):
        command("import_gis", town, *arguments)
    assert (Release.objects.count(), GisObject.objects.count()) == (1, 33)
    assert not any(City.objects.get().layer_options.values())


def test_a_failed_write_leaves_no_rows_or_files(town, monkeypatch, settings):
    def save_until_the_disk_is_full(new, city, save=NewLayers.save):
        save(new, city)
        assert GisObject.objects.count() == 33
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(NewLayers, "save", save_until_the_disk_is_full)
    with pytest.raises(CommandError, match="No space left"):
        command("import_gis", town)
    assert not any(model.objects.exists() for model in (City, Layer, GisObject))
    assert not list(settings.GISDATA_UPLOAD_ROOT.iterdir())


def test_deleting_a_release_keeps_what_others_hold(town, tmp_path):
    command("import_gis", town)
    command("import_gis", write(tmp_path / "buildings.gpkg", blocks(3)))
    command("releases", "--delete", 1)
    assert GisObject.objects.count() == 24
    command("releases", "--delete", 2)
    assert not any(model.objects.exists() for model in (City, Layer, GisObject))


DC = [-77.053, 38.892, -77.009, 38.914]


@pytest.mark.parametrize(
    ("file", "objects", "bounds", "within_deg"),
    [
        ("washington_dc/buildings.shp", {"building": 1899}, DC, 5e-4),
        ("washington_dc/trees.shp", {"tree": 6905}, DC, 2e-3),
        ("washington_dc/benches.shp", {"bench": 2782}, DC, 2e-3),
        ("washington_dc/bike_racks.shp", {"bike_rack": 740}, DC, 2e-3),
        ("washington_dc/streetlights.csv", {"lamp_post": 3963}, DC, 2e-3),
        ("graz/bäume-sep13.shp.zip", {"tree": 17535}, [15.370, 47.016, 15.507, 47.126], 6e-4),
        ("graz/Pflichtschulen.csv", {"building": 88}, [15.37, 47.02, 15.53, 47.12], 2e-2),
        (
            "amsterdam/bgt_points.csv",
            {"tree": 295, "lamp_post": 96, "traffic_sign": 77},
            [4.863, 52.353, 4.872, 52.354],
            5e-4,
        ),
    ],
)
def test_files_as_cities_publish_them(shared_data, file, objects, bounds, within_deg):
    choices = ["--class", "building"] if "schulen" in file else []
    result = command("import_gis", shared_data / "municipal" / file, *choices)
    assert (result["objects"], result["skipped"]) == (objects, 0)
    assert result["bounds"] == pytest.approx(bounds, abs=within_deg)
