import pytest
import shapely

from gisdata.errors import GisError
from tests.gisdata.files import TOWER_LONLAT, incidents, read

CLEAN = "name,lon,lat,height\nCafé,4.8835,52.3745,12.5\nMühle,4.8845,52.3755,8\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def table(tmp_path, content):
    path = tmp_path / "squares.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        EUROPEAN,
        EUROPEAN.encode("latin-1"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("name,lon,lat,height", " NAME , Longitude , LAT , Height (m)"),
        CLEAN.replace("\n", "\r\n\r\n,,,\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("lon,lat", "GPSLON,GPSLAT"),
        "name,x,y,lon,lat,height\nCafé,4.8835,52.3745,4.8835,52.3745,12.5\n"
        "Mühle,4.8845,52.3755,4.8845,52.3755,8",
        "sep=;\nSquares, parks, and more, of the city;;;\n\n" + EUROPEAN,
        'height,lat,lon,name\n"12,5","52,3745","4,8835",Café\n8 m,52.3755,4.8845,Mühle',
        "name,WKT,height\nCafé,POINT Z (4.8835 52.3745 2),12.5\nMühle,POINT(4.8845 52.3755),8\n",
        CLEAN.replace("4.8835,52.3745", "4°53′0.6″E,52°22′28.2″N"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, content):
    objects = read(table(tmp_path, content)).objects
    assert objects.names.tolist() == ["Café", "Mühle"]
    assert objects.heights_m.tolist() == [12.5, 8]
    lonlat = shapely.get_coordinates(objects.geometries).ravel()
    assert lonlat == pytest.approx([4.8835, 52.3745, 4.8845, 52.3755])


def test_two_plausible_pairs_are_asked_about_by_name(tmp_path):
    path = table(tmp_path, "gps_lon,gps_lat,survey_lon,survey_lat\n4.1,52.1,4.2,52.2\n")
    with pytest.raises(GisError, match="gps_lon,gps_lat or in survey_lon,survey_lat"):
        read(path)
    assert read(path, position_columns=["Survey_Lon", "survey_lat"]).bounds[:2] == [4.2, 52.2]


def test_projected_columns_need_their_crs(tmp_path):
    path = table(tmp_path, "X;Y\n120.700,723;487.525,501\n")
    with pytest.raises(GisError, match="which CRS.*120700.723.*--crs"):
        read(path)
    assert read(path, crs="28992").bounds[:2] == pytest.approx(TOWER_LONLAT, abs=1e-5)


def test_rows_without_a_position_are_counted_and_shown(tmp_path):
    layer = read(table(tmp_path, CLEAN + "Dam,,,3\nSpui,4.889.123,52.37,3\n"))
    assert incidents(layer) == {("skipped", "no usable position"): 2}
    assert any("4.889.123" in note for note in layer.notes)


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (CLEAN + "Dam,4,8935,52,3725,3\n", "Line 4 has 6 cells under 4 headings"),
        (CLEAN + '"Dam,4.89,52.37,3\nSpui,4.88,52.36,3\n', "quote"),
        ("4.8835,52.3745\n", "no row of headings"),
        ("street,number\nDam,1\n", r"No coordinates.*\(street, number\)"),
        ("lon,lat\n", "no features"),
        ('wkt\n"CURVEPOLYGON(CIRCULARSTRING(0 0,2 0,0 0))"', "has curves"),
    ],
)
def test_a_table_that_cannot_be_read_says_why(tmp_path, content, problem):
    with pytest.raises(GisError, match=problem):
        read(table(tmp_path, content))
