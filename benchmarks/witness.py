"""Measures witness mode: python -m benchmarks.witness [--count N] [--seed S] [--index FOLDER]

Simulated witnesses stand on Helsinki's ways and describe what they see. Their words go through the
parser and the ranking. What they see is worked out from the map's own geometry, not from the index.
"""

import argparse
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray

from gisdata.classes import CLASSES
from gisdata.geometry import CityMap
from gisdata.readers import read_city_map
from locator.matching.build import build_index
from locator.matching.index import CityIndex
from locator.matching.results import HIT_RADIUS_M, Hints
from locator.witness.parsing import parse_description
from locator.witness.ranking import rank_sketch
from locator.witness.sketch import DIRECTIONS

OSM = Path(__file__).resolve().parents[2] / "shared" / "data" / "osm"
FOUND_M, SQUARE_M = 25, 500
BEARING_NOISE_DEG, DISTANCE_NOISE, SIZE_NOISE = 15.0, 0.3, 0.5
NEAR_M, FAR_M, SMALL_M2, LARGE_M2 = 15.0, 40.0, 200.0, 1500.0
SEEN_WITHIN_M = {
    "building": 100, "water": 80, "bridge": 80, "tree": 50, "grass": 30, "transit_stop": 50,
    "traffic_light": 40, "lamp_post": 40, "bench": 25, "traffic_sign": 25, "bike_rack": 25,
    "bin": 20, "bollard": 20,
}  # fmt: skip


@dataclass(frozen=True)
class Seen:
    class_name: str
    bearing_deg: float
    distance_m: float
    area_m2: float


class Witnesses:
    def __init__(self, city_map: CityMap, seed: int) -> None:
        self.rng, self.frame = np.random.default_rng(seed), city_map.frame
        found = {name: objects.geometries for name, objects in city_map.objects.items()}
        self.things = {
            name: shapely.STRtree(found[name]) for name in SEEN_WITHIN_M if name in found
        }
        self.ways = np.concatenate([found["road"], found["path"]])
        self.ways = self.ways[shapely.get_dimensions(self.ways) == 1]

    def describe(self) -> tuple[NDArray, str]:
        """A position, and 5 to 8 things seen from it, of which one is wrong."""
        count, seen = self.rng.integers(5, 9), []
        while len(seen) < count:
            lengths_m = shapely.length(self.ways)
            way = self.rng.choice(self.ways, p=lengths_m / lengths_m.sum())
            on_way = way.interpolate(self.rng.random(), normalized=True)
            xy_m = shapely.get_coordinates(on_way)[0] + self.rng.normal(0, 1.5, 2)
            seen = self.look(xy_m)
        # Each class in view is as likely as another, and within it the nearer things.
        pull = np.array([1 / (5 + thing.distance_m) for thing in seen])
        names = np.array([thing.class_name for thing in seen])
        for name in set(names):
            pull[names == name] /= pull[names == name].sum()
        told = [seen[at] for at in self.rng.choice(len(seen), count, False, pull / pull.sum())]
        wrong = self.rng.integers(count)
        told[wrong] = self.mistaken(told[wrong])
        heading_deg = self.rng.uniform(0, 360)
        return xy_m, ". ".join(self.phrase(thing, heading_deg) for thing in told)

    def look(self, xy_m: NDArray) -> list[Seen]:
        here, walls, seen = shapely.Point(xy_m), self.things["building"], []
        if walls.query(here, "intersects").size:
            return []
        for name, tree in self.things.items():
            for shape in tree.geometries[tree.query(here, "dwithin", SEEN_WITHIN_M[name])]:
                offset_m = shapely.get_coordinates(shapely.shortest_line(here, shape))[1] - xy_m
                distance_m = float(np.hypot(*offset_m))
                if distance_m < 1:
                    continue
                sightline = shapely.LineString([xy_m, xy_m + offset_m * (1 - 0.5 / distance_m)])
                if not walls.query(sightline, "intersects").size:
                    seen.append(
                        Seen(name, np.degrees(np.arctan2(*offset_m)), distance_m, shape.area)
                    )
        return seen

    def mistaken(self, thing: Seen) -> Seen:
        """The thing in the wrong direction, or of the wrong class, or both: an invention."""
        kind = self.rng.integers(3)
        if kind != 0:
            others = [name for name in self.things if name != thing.class_name]
            thing = replace(thing, class_name=str(self.rng.choice(others)), area_m2=500)
        if kind != 1:
            thing = replace(thing, bearing_deg=thing.bearing_deg + self.rng.uniform(90, 270))
        return thing

    def phrase(self, thing: Seen, heading_deg: float) -> str:
        bearing_deg = thing.bearing_deg - heading_deg + self.rng.normal(0, BEARING_NOISE_DEG)
        distance_m = thing.distance_m * self.rng.lognormal(0, DISTANCE_NOISE)
        area_m2 = thing.area_m2 * self.rng.lognormal(0, SIZE_NOISE)
        size = "small" if area_m2 < SMALL_M2 else "large" if area_m2 > LARGE_M2 else ""
        words = [
            "A",
            size if thing.class_name == "building" else "",
            CLASSES[thing.class_name].label,
            DIRECTIONS[round(bearing_deg / 45) % 8],
            "close by" if distance_m < NEAR_M else "far off" if distance_m > FAR_M else "",
        ]
        return " ".join(filter(None, words))


def search(index: CityIndex, witnesses: Witnesses, count: int, in_square: bool = False) -> NDArray:
    """The first ten candidates' errors in metres and probabilities: [description, candidate, 2]."""
    rows, squares = [], np.random.default_rng(0)
    for _ in range(count):
        xy_m, text = witnesses.describe()
        corners_m = xy_m - squares.uniform(0, SQUARE_M, 2) + [[0], [SQUARE_M]]
        west, south, east, north = witnesses.frame.to_lonlat(corners_m).ravel()
        hints = Hints(within=(west, south, east, north) if in_square else None)
        candidates = rank_sketch(index, parse_description(text).sketch, hints).candidates
        found_m = witnesses.frame.to_xy_m([(c.lon, c.lat) for c in candidates])
        row = np.full((10, 2), np.nan)
        row[: len(candidates)] = np.c_[
            np.hypot(*(found_m - xy_m).T), [c.probability for c in candidates]
        ]
        rows.append(row)
    return np.array(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--index", type=Path, help="Helsinki's index, if it is built already")
    options = parser.parse_args()
    helsinki = read_city_map([OSM / "helsinki.osm.pbf"])
    with tempfile.TemporaryDirectory() as folder:
        if not options.index:
            build_index(helsinki, Path(folder))
        report(CityIndex.open(options.index or Path(folder)), helsinki, options.count, options.seed)


def report(index: CityIndex, helsinki: CityMap, count: int, seed: int) -> None:
    print(f"{count} simulated descriptions, {index.scene_count:,} scenes\n")
    print(f"| Search area | Within {FOUND_M:g} m: first | Among the first 10 | CPU s |")
    print("|---|---|---|---|")
    results = []
    for area, in_square in (("The whole map", False), (f"A {SQUARE_M} m square", True)):
        started = time.process_time()
        results.append(search(index, Witnesses(helsinki, seed), count, in_square))
        seconds = (time.process_time() - started) / count
        found = results[-1][..., 0] <= FOUND_M
        print(f"| {area} | {found[:, 0].mean():.1%} | {found.any(1).mean():.1%} | {seconds:.1f} |")
    error_m, chance = np.concatenate(results).T
    print("\n| Probability | Candidates | Mean probability | Within 10 m |\n|---|---|---|---|")
    for low, high in ((0, 0.02), (0.02, 0.1), (0.1, 0.5), (0.5, 1)):
        if (band := (chance > low) & (chance <= high)).any():
            right = (error_m[band] <= HIT_RADIUS_M).mean()
            print(f"| {low} to {high} | {band.sum()} | {chance[band].mean():.1%} | {right:.1%} |")
    strangers = Witnesses(read_city_map([OSM / "munich.osm.pbf"]), seed)
    chance = search(index, strangers, count // 10 + 1)[:, 0, 1]
    print(f"\nHighest probability for {len(chance)} descriptions of Munich: {chance.max():.2f}")


if __name__ == "__main__":
    main()
