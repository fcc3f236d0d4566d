import numpy as np
import pytest
import shapely

from gisdata.geometry import CityFrame, CityMap, ClassObjects
from locator.matching.build import build_index
from locator.matching.index import CityIndex


def objects(geometries, height_m=np.nan):
    count = len(geometries)
    return ClassObjects(
        np.array(geometries), np.full(count, height_m, "f4"), np.full(count, np.nan, "f4")
    )


def invent_town(seed, blocks=5, corner_m=(20_000.0, 100.0)):
    """Uneven blocks of houses. It lies 20 km from its origin, where grid north is not true."""
    rng = np.random.default_rng(seed)
    xs, ys = np.cumsum(rng.uniform(50, 95, (2, blocks + 1)), axis=1) + np.array(corner_m)[:, None]
    roads = [shapely.LineString([(x, ys[0]), (x, ys[-1])]) for x in xs]
    roads += [shapely.LineString([(xs[0], y), (xs[-1], y)]) for y in ys]
    keep_clear = shapely.union_all(roads).buffer(6)
    houses = []
    for x, y in rng.uniform((xs[0], ys[0]), (xs[-1], ys[-1]), (50 * blocks**2, 2)):
        house = shapely.box(x, y, x + rng.uniform(8, 30), y + rng.uniform(8, 30))
        if not house.intersects(keep_clear) and not shapely.intersects(houses, house).any():
            houses.append(house)
    trees = shapely.points(rng.uniform((xs[0], ys[0]), (xs[-1], ys[-1]), (10 * blocks**2, 2)))
    trees = trees[~shapely.intersects(trees, shapely.union_all([*houses, keep_clear]))]
    layers = {"road": objects(roads), "building": objects(houses), "tree": objects(trees)}
    return CityMap(CityFrame(10.0, 60.0), layers)


@pytest.fixture(scope="session")
def make_objects():
    return objects


@pytest.fixture(scope="session")
def make_town():
    return invent_town


@pytest.fixture(scope="session")
def make_index(tmp_path_factory):
    def make(city_map):
        folder = tmp_path_factory.mktemp("index")
        build_index(city_map, folder)
        return CityIndex.open(folder)

    return make


@pytest.fixture(scope="session")
def town():
    return invent_town(0)


@pytest.fixture(scope="session")
def index(town, make_index):
    return make_index(town)
