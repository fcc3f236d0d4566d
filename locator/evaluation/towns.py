"""Invented towns, which look alike when they share a style and like nothing in a real map."""

from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import ArrayLike

from gisdata.geometry import CityFrame, CityMap, ClassObjects


class Style(NamedTuple):
    block_m: float
    house_m: float
    setback_m: float  # from the middle of a road
    tries_per_block: int


def draw_style(rng: np.random.Generator) -> Style:
    block_m = rng.uniform(45, 140)
    return Style(
        block_m, block_m * rng.uniform(0.12, 0.4), rng.uniform(4, 14), int(rng.integers(8, 60))
    )


def invent_town(style: Style, blocks: int, rng: np.random.Generator) -> CityMap:
    """Uneven blocks of detached houses."""
    xs, ys = np.cumsum(style.block_m * rng.uniform(0.7, 1.3, (2, blocks + 1)), axis=1)
    roads = [shapely.LineString([(x, ys[0]), (x, ys[-1])]) for x in xs]
    roads += [shapely.LineString([(xs[0], y), (xs[-1], y)]) for y in ys]
    taken = [shapely.union_all(roads).buffer(style.setback_m)]
    count = style.tries_per_block * blocks**2
    for corner_m in rng.uniform((xs[0], ys[0]), (xs[-1], ys[-1]), (count, 2)):
        house = shapely.box(*corner_m, *(corner_m + style.house_m * rng.uniform(0.5, 1.5, 2)))
        if not shapely.intersects(taken, house).any():
            taken.append(house)
    return CityMap(
        CityFrame(0.0, 0.0), {"road": _sizeless(roads), "building": _sizeless(taken[1:])}
    )


def _sizeless(geometries: ArrayLike) -> ClassObjects:
    shapes = np.array(geometries)
    return ClassObjects(shapes, *np.full((2, len(shapes)), np.nan, np.float32))
