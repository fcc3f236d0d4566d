import math

import cv2
import numpy as np
import pytest

from gisdata.classes import CLASSES
from gisdata.models import Release
from tests.gisdata.files import command
from tests.gisdata.test_osm import BLOCK


@pytest.fixture
def release(db):
    command("import_gis", BLOCK)
    return Release.objects.get()


def colour_at(client, release, lon, lat, zoom):
    x = (lon + 180) / 360 * 2**zoom
    y = (1 - math.log(math.tan(math.radians(45 + lat / 2))) / math.pi) / 2 * 2**zoom
    reply = client.get(release.tile_url.format(z=zoom, x=int(x), y=int(y)))
    image = cv2.imdecode(np.frombuffer(reply.content, np.uint8), cv2.IMREAD_COLOR_RGB)
    return "#" + image[int(y % 1 * len(image)), int(x % 1 * len(image))].tobytes().hex()


@pytest.mark.parametrize("zoom", [15, 17, 19, 22])
def test_a_building_is_drawn_in_its_place_with_its_courtyard(admin_client, release, zoom):
    wall, courtyard, far_away = (
        colour_at(admin_client, release, *lonlat, zoom)
        for lonlat in [(4.8801, 52.3702), (4.8803, 52.3702), (2.35, 48.85)]
    )
    assert wall == CLASSES["building"].colour
    assert courtyard == far_away != wall


def test_tiles_need_a_user_and_a_real_address(client, admin_client, release):
    assert client.get(release.tile_url.format(z=0, x=0, y=0)).status_code == 302
    assert admin_client.get(release.tile_url.format(z=0, x=0, y=0)).status_code == 200
    for z, x in [(2, 4), (10**9, 0)]:
        assert admin_client.get(release.tile_url.format(z=z, x=x, y=0)).status_code == 404
