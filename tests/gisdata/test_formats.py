import json
import shutil
import zipfile

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from gisdata import limits
from gisdata.errors import GisError
from gisdata.readers import read_city_map
from gisdata.readers.values import coordinate, length_m
from tests.gisdata.files import (
    TOWER_LONLAT,
    TOWER_RD,
    blocks,
    incidents,
    points,
    read,
    read_all,
    write,
)

LON, LAT = TOWER_LONLAT
ROW_LONLAT = [shapely.Point(LON + at / 1e4, LAT) for at in range(10)]


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize("ending", ["shp", "gpkg", "geojson", "fgb", "kml"])
def test_every_format_puts_the_tower_in_its_place(tmp_path, ending):
    layer = read(write(tmp_path / f"Street Trees.{ending}", points(3), shape="Point"))
    assert layer.counts == {"tree": 3}
    assert layer.bounds[:2] == pytest.approx(TOWER_LONLAT, abs=1e-5)


def test_each_layer_of_a_geopackage_gets_its_own_class(tmp_path):
    write(tmp_path / "city.gpkg", points(3), layer="bomen")
    layers = read_all(write(tmp_path / "city.gpkg", blocks(2), layer="panden"))
    assert {x.name: x.counts for x in layers} == {"bomen": {"tree": 3}, "panden": {"building": 2}}


def test_a_zip_from_a_mac_with_folders_capitals_and_a_zip_inside(tmp_path):
    write(tmp_path / "loose" / "trees.shp", points(3), shape="Point")
    parts = {path.suffix: path.read_bytes() for path in (tmp_path / "loose").iterdir()}
    inner = zipped(tmp_path / "in.zip", {f"benches{ending}": b for ending, b in parts.items()})
    members = {
        "__MACOSX/north/._Bäume.shp": b"fork",
        "notes.pdf": b"%PDF",
        "in.zip": inner.read_bytes(),
    }
    for ending, content in parts.items():
        members |= {f"north/Bäume{ending.upper()}": content, f"south\\Bäume{ending}": content}
    layers = read_all(zipped(tmp_path / "it's a release!.zip", members))
    assert [layer.name for layer in layers] == ["benches", "north/Bäume", "south/Bäume"]


@pytest.mark.parametrize("part", [".dbf", ".shx"])
def test_a_shapefile_imports_without(tmp_path, part):
    path = write(tmp_path / "trees.shp", points(3), shape="Point")
    path.with_suffix(part).unlink()
    before = set(tmp_path.iterdir())
    assert read(path).counts == {"tree": 3}
    assert set(tmp_path.iterdir()) == before


def test_a_missing_prj_is_named_and_never_guessed(tmp_path):
    for crs, shapes in (("EPSG:4326", ROW_LONLAT), ("EPSG:28992", points(3))):
        path = write(tmp_path / "trees.shp", shapes, crs, shape="Point")
        path.with_suffix(".prj").unlink()
        with pytest.raises(GisError, match=r"trees\.prj is missing.*--crs"):
            read(path)
        assert read(path, crs=crs).bounds[:2] == pytest.approx(TOWER_LONLAT, abs=1e-5)


def test_a_shapefile_that_is_cut_short_is_refused(tmp_path):
    path = write(tmp_path / "buildings.shp", blocks(50), shape="Polygon")
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(GisError, match="damaged or incomplete"):
        read(path)


def test_metres_in_a_file_that_claims_degrees(tmp_path):
    path = write(tmp_path / "trees.geojson", points(3), "EPSG:4326")
    with pytest.raises(GisError, match="said to be in degrees.*120710.*--crs"):
        read(path)
    assert read(path, crs="EPSG:28992").bounds[:2] == pytest.approx(TOWER_LONLAT, abs=1e-5)


def test_degrees_in_a_file_that_claims_metres(tmp_path):
    with pytest.raises(GisError, match="do not fit Amersfoort"):
        read(write(tmp_path / "trees.gpkg", ROW_LONLAT))


def test_swapped_axes_are_named_and_can_be_swapped_back(tmp_path):
    tokyo = write(tmp_path / "trees.gpkg", [shapely.Point(35.68, 139.76)], "EPSG:4326")
    with pytest.raises(GisError, match="swapped"):
        read(tokyo)
    assert read(tokyo, swap_axes=True).bounds[:2] == [139.76, 35.68]


@pytest.mark.parametrize(
    ("lonlat", "problem"), [((LAT, LON), "look swapped"), ((2.35, 48.85), "4.. km from the layer")]
)
def test_a_layer_apart_from_the_others(town, lonlat, problem):
    write(town / "benches.gpkg", [shapely.Point(lonlat)], "EPSG:4326")
    with pytest.raises(GisError, match=f"benches: .*{problem}"):
        read_city_map([town])


@pytest.mark.parametrize("stray", [(0, 0), (LAT, LON), (LON, LAT - 1), (999, 999)])
def test_one_bad_point_does_not_stretch_the_city(tmp_path, stray):
    layer = read(write(tmp_path / "trees.gpkg", [shapely.Point(stray), *ROW_LONLAT], "EPSG:4326"))
    assert layer.bounds == pytest.approx([LON, LAT, LON + 9e-4, LAT])
    assert incidents(layer) == {("skipped", "at (0, 0) or far from the rest"): 1}


def test_a_zero_in_a_projected_crs_is_a_stray_even_in_a_layer_of_two(tmp_path):
    layer = read(write(tmp_path / "trees.gpkg", [shapely.Point(0, 0), *points(1)]))
    assert layer.bounds == pytest.approx(TOWER_LONLAT * 2, abs=1e-5)


def test_odd_geometries_are_imported_repaired_or_counted(tmp_path):
    x, y = TOWER_RD
    shapes = [
        shapely.force_3d(blocks(1)[0], 7),
        shapely.from_wkt(f"POINT ZM ({x} {y} 3 4)"),
        shapely.MultiPolygon(blocks(2, 20)),
        shapely.GeometryCollection([shapely.MultiPolygon(blocks(2, 50)), *points(1)]),
        shapely.Polygon([(x, y - 20), (x + 10, y - 10), (x + 10, y - 20), (x, y - 10)]),
        shapely.Polygon([(x, y), (x + 9, y), (x, y), (x, y)]),
        shapely.Polygon(),
        None,
    ]
    path = write(tmp_path / "buildings.gpkg", shapes)
    layer = read(path)
    assert layer.counts == {"building": 5}
    assert incidents(layer) == {
        ("repaired", "an invalid outline"): 1,
        ("skipped", "an outline beyond repair"): 1,
        ("skipped", "no usable position"): 2,
    }
    parts = read_city_map([path]).objects["building"].geometries
    assert not shapely.has_z(parts).any()
    assert shapely.area(parts).sum() == pytest.approx(96 + 200 + 200 + 50, abs=0.5)


def test_an_unclosed_ring_is_closed(tmp_path):
    ring = [[LON, LAT], [LON + 1e-4, LAT], [LON + 1e-4, LAT + 1e-4], [LON, LAT + 1e-4]]
    path = tmp_path / "buildings.geojson"
    path.write_text("\ufeff" + json.dumps({"type": "Polygon", "coordinates": [ring]}))
    assert incidents(read(path)) == {("repaired", "open, or cut by the extract"): 1}


def test_properties_of_any_json_type(tmp_path):
    properties = {"name": ["a", "b"], "type": {"a": 1}, "height": "12 m", "sizes": [1, 2]}
    feature = {
        "type": "Feature",
        "properties": properties,
        "geometry": ROW_LONLAT[0].__geo_interface__,
    }
    (tmp_path / "trees.json").write_text(json.dumps(feature))
    assert read(tmp_path / "trees.json").objects.heights_m.tolist() == [12]


def test_heights_are_in_feet_where_the_crs_is(tmp_path):
    path = write(
        tmp_path / "buildings.fgb",
        [shapely.box(987000, 2e5, 987050, 200050)],
        "EPSG:2263",
        height=[40],
    )
    assert read(path).objects.heights_m == pytest.approx([12.192])


def test_heights_road_widths_and_tunnels_come_from_columns(tmp_path):
    write(tmp_path / "buildings.gpkg", blocks(3), ground_height=[2, 2, 2], Height_ft=[40, 0, 100])
    roads = [shapely.LineString(points(2, 100 * at)) for at in range(3)]
    write(
        tmp_path / "roads.gpkg",
        roads,
        fclass=["service", "primary", "primary"],
        tunnel=["F", "F", "T"],
    )
    found = read_city_map([tmp_path]).objects
    assert np.sort(found["building"].heights_m) == pytest.approx(
        [12.192, 30.48, np.nan], nan_ok=True
    )
    assert sorted(found["road"].widths_m) == [4, 10]


def test_a_columns_values_become_classes(tmp_path):
    kinds = ["Boom", "lichtmast", "boom", "paal"]
    path = write(tmp_path / "street_furniture.gpkg", points(4), soort=kinds)
    layer = read(path)
    assert layer.counts == {"tree": 2, "lamp_post": 1}
    assert "paal (1)" in layer.notes[0]
    assert read(path, class_by_value={"PAAL": "bollard", "boom": ""}).counts == {
        "lamp_post": 1,
        "bollard": 1,
    }


@pytest.mark.parametrize(
    ("text", "metres"),
    [("12 m", 12), ("12,5", 12.5), ("40'", 12.192), ("6'6\"", 1.9812), ("16 ft", 4.8768),
     ("9 tot 12 m.", 10.5), ("250 cm", 2.5), ("0", np.nan), ("-3", np.nan), ("9999", np.nan),
     ("tall", np.nan)],
)  # fmt: skip
def test_heights_as_people_write_them(text, metres):
    assert length_m(text) == pytest.approx(metres, nan_ok=True)


@given(
    st.integers(-(10**10), 10**10),
    st.sampled_from([("", "."), ("", ","), (".", ","), (",", "."), (" ", ",")]),
)
def test_a_coordinate_reads_the_same_in_any_locale(thousandths, marks):
    text = f"{thousandths / 1000:,.3f}".translate({ord(","): marks[0], ord("."): marks[1]})
    assert coordinate(text) == thousandths / 1000


@pytest.mark.parametrize(
    "ending", ["vrt", "shp", "gpkg", "geojson", "json", "fgb", "kml", "osm", "csv"]
)
def test_a_vrt_file_is_not_followed_under_any_name(tmp_path, ending):
    elsewhere = write(tmp_path / "elsewhere" / "trees.gpkg", points(3))
    path = tmp_path / f"trees.{ending}"
    path.write_text(
        f'<OGRVRTDataSource><OGRVRTLayer name="trees"><SrcDataSource>{elsewhere}</SrcDataSource>'
        "</OGRVRTLayer></OGRVRTDataSource>"
    )
    with pytest.raises(GisError):
        read(path)


def test_a_linked_crs_is_not_fetched(tmp_path, stand_in):
    crs = {"type": "link", "properties": {"href": stand_in.url}}
    path = tmp_path / "trees.geojson"
    path.write_text(json.dumps({"type": "Point", "crs": crs, "coordinates": TOWER_LONLAT}))
    with pytest.raises(GisError, match="is a link"):
        read(path)
    assert not stand_in.requests


def test_a_crs_cannot_name_a_file(tmp_path):
    path = write(tmp_path / "trees.gpkg", ROW_LONLAT, "EPSG:4326")
    with pytest.raises(GisError, match="refers to another file"):
        read(path, crs=f"+proj=longlat +ellps=bessel +nadgrids={path}", override_crs=True)


def test_paths_in_a_zip_are_only_names(tmp_path):
    table = f"lon,lat\n{LON},{LAT}\n"
    members = {"../../trees.csv": table, str(tmp_path / "benches.csv"): table}
    assert len(read_all(zipped(tmp_path / "release.zip", members))) == 2
    assert [path.name for path in tmp_path.iterdir()] == ["release.zip"]


def test_limits_are_refused_by_name(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNZIPPED_BYTES", 10**6)
    with pytest.raises(GisError, match="limit of 0.001 GB"):
        read(zipped(tmp_path / "big.zip", {"trees.csv": "0" * 2 * 10**6}))
    country = [shapely.Point(lon, LAT) for lon in np.linspace(3, 9, 50)]
    with pytest.raises(GisError, match="4.. km across, and the limit is 250 km"):
        read(write(tmp_path / "trees.gpkg", country, "EPSG:4326"))


@pytest.mark.parametrize(
    "name", ["a.zip", "a.gpkg", "a.geojson", "a.fgb", "a.kml", "a.osm.pbf", "a.xlsx"]
)
@pytest.mark.parametrize("content", [b"", b"<html>Please sign in</html>"])
def test_a_failed_download_is_refused_by_name(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(GisError, match=name):
        read(tmp_path / name)


def test_the_order_of_rows_changes_nothing(tmp_path):
    shapes = np.array(blocks(60))
    layers = [
        read(
            write(
                tmp_path / f"buildings{seed}.gpkg", np.random.default_rng(seed).permutation(shapes)
            )
        )
        for seed in (1, 2)
    ]
    assert shapely.equals_exact(*(layer.objects.geometries for layer in layers), 0).all()


def test_an_object_in_two_layers_counts_once_and_keeps_its_height(town):
    shutil.copy(town / "buildings.gpkg", town / "copy.gpkg")
    write(town / "z_trees.kml", points(30, north_m=-6), height=[7.0] * 30, shape="Point")
    found = read_city_map([town]).objects
    assert len(found["building"].geometries) == 12
    assert found["tree"].heights_m.tolist() == [7] * 30
