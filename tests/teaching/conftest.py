import numpy as np
import pytest
import shapely
from PIL import Image

from tests.gisdata.files import TOWER_RD, command, write
from tests.teaching.street import HOUSES_M, X_M, Y_M, draw_panorama, lonlat_at


@pytest.fixture
def street(db, tmp_path):
    """Its table of poses."""
    outlines = [shapely.box(*np.add(house[:4], TOWER_RD * 2)) for house in HOUSES_M]
    write(tmp_path / "map/buildings.gpkg", outlines, height=[float(h[4]) for h in HOUSES_M])
    write(tmp_path / "map/roads.gpkg", [shapely.LineString([(X_M - 9, Y_M), (X_M + 80, Y_M)])])
    write(
        tmp_path / "map/bins.gpkg", [shapely.Point(X_M + 4, Y_M + north_m) for north_m in (5, 25)]
    )
    command("import_gis", tmp_path / "map")
    command("build_descriptors")
    lines = ["file,lon,lat,heading"]
    for name, east_m, heading_deg in [("a.png", 4, 180), ("b.png", 50, 70)]:
        Image.fromarray(draw_panorama(east_m, heading_deg)).save(tmp_path / name)
        lines.append(",".join(map(str, [name, *lonlat_at(east_m), heading_deg])))
    (tmp_path / "poses.csv").write_text("\n".join(lines) + "\n")
    return tmp_path / "poses.csv"


@pytest.fixture
def labels(street, tmp_path):
    command("weak_labels", street, "--out", tmp_path / "labels")
    return tmp_path / "labels"
