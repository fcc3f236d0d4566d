"""Simulated witnesses, who stand on a map's ways and describe what they see.

What they see is worked out from the map's own geometry, not from the index.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray

from gisdata.classes import CLASSES
from gisdata.geometry import CityMap
from locator.witness.sketch import DIRECTIONS

OSM = Path(__file__).resolve().parents[2] / "shared" / "data" / "osm"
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
            xy_m = self.stand()
            seen = self.look(xy_m, SEEN_WITHIN_M)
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

    def stand(self) -> NDArray:
        lengths_m = shapely.length(self.ways)
        way = self.rng.choice(self.ways, p=lengths_m / lengths_m.sum())
        on_way = way.interpolate(self.rng.random(), normalized=True)
        return shapely.get_coordinates(on_way)[0] + self.rng.normal(0, 1.5, 2)

    def look(
        self,
        xy_m: NDArray,
        within_m: Mapping[str, float],
        through_walls: bool = False,
        at_middles: bool = False,
    ) -> list[Seen]:
        here, walls, seen = shapely.Point(xy_m), self.things["building"], []
        if walls.query(here, "intersects").size:
            return []
        for name, tree in self.things.items():
            for shape in tree.geometries[tree.query(here, "dwithin", within_m.get(name, 0))]:
                offset_m = shapely.get_coordinates(shapely.shortest_line(here, shape))[1] - xy_m
                distance_m = float(np.hypot(*offset_m))
                if distance_m < 1:
                    continue
                sightline = shapely.LineString([xy_m, xy_m + offset_m * (1 - 0.5 / distance_m)])
                if at_middles:
                    offset_m = shapely.get_coordinates(shape.centroid)[0] - xy_m
                if through_walls or not walls.query(sightline, "intersects").size:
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


class VariedWitnesses(Witnesses):
    """Each has habits of its own, so that a ranking cannot lean on those of `Witnesses`."""

    def describe(self) -> tuple[NDArray, str]:
        rng, seen = self.rng, list[Seen]()
        count, radius_m = rng.integers(5, 9), rng.choice([30, 45, 60])
        through_walls, at_middles, counts_alike = rng.random(3) < [0.3, 0.5, 0.5]
        within_m = dict.fromkeys(SEEN_WITHIN_M.keys() - {"water", "bridge", "grass"}, radius_m)
        while len(seen) < count:
            xy_m = self.stand()
            seen = self.look(xy_m, within_m, through_walls, at_middles)
        # Any things at all, or rather the near ones, or all but always the nearest.
        pull = np.array([thing.distance_m for thing in seen]) ** -rng.choice([0.0, 1.0, 4.0])
        told = [seen[at] for at in rng.choice(len(seen), count, False, pull / pull.sum())]
        for wrong in rng.choice(count, rng.choice(3, p=[0.15, 0.7, 0.15]), False):
            told[wrong] = self.mistaken(told[wrong])
        heading_deg, octants = rng.uniform(0, 360), rng.choice([1, 2])
        noise_deg, manner = rng.uniform(0, 20), str(rng.choice(["silent", "vague", "metres"]))
        phrases = []
        for thing in told:
            bearing_deg = thing.bearing_deg - heading_deg + rng.normal(0, noise_deg)
            direction = DIRECTIONS[round(bearing_deg / 45 / octants) * octants % 8]
            phrases.append((self.noun(thing), f"{direction} {self.distance(thing, manner)}"))
        groups = Counter(phrases).items() if counts_alike else [(said, 1) for said in phrases]
        return xy_m, ". ".join(
            f"{number} {noun}{('es' if noun.endswith('ch') else 's') * (number > 1)} {place}"
            for (noun, place), number in groups
        )

    def noun(self, thing: Seen) -> str:
        size = "big " if thing.area_m2 > 800 else "small " if thing.area_m2 < 150 else ""
        is_sized = thing.class_name == "building" and self.rng.random() < 0.4
        return (size if is_sized else "") + CLASSES[thing.class_name].label

    def distance(self, thing: Seen, manner: str) -> str:
        distance_m = thing.distance_m * self.rng.lognormal(0, DISTANCE_NOISE)
        if manner == "metres":
            return f"about {max(5 * round(distance_m / 5), 3)} m away"
        if manner == "silent" or self.rng.random() > 0.6:
            return ""
        return "nearby" if distance_m < 20 else "in the distance" if distance_m > 35 else ""


class PlainWitnesses(Witnesses):
    """The nearest things in view or any of them, with a direction each and nothing more."""

    def describe(self) -> tuple[NDArray, str]:
        rng, seen = self.rng, list[Seen]()
        count, octants = rng.integers(5, 9), rng.choice([1, 2])
        names_nearest, at_middles = rng.random(2) < 0.5
        within_m = dict.fromkeys(SEEN_WITHIN_M.keys() - {"water", "bridge", "grass"}, 50)
        while len(seen) < count:
            xy_m = self.stand()
            seen = self.look(xy_m, within_m, at_middles=at_middles)
        if names_nearest:
            seen = sorted(seen, key=lambda thing: thing.distance_m)[:count]
        told = [seen[at] for at in rng.permutation(len(seen))[:count]]
        wrong = rng.integers(count)
        told[wrong] = self.mistaken(told[wrong])
        heading_deg = rng.uniform(0, 360)
        sectors = [round((thing.bearing_deg - heading_deg) / 45 / octants) for thing in told]
        return xy_m, ", ".join(
            f"a {CLASSES[thing.class_name].label} {DIRECTIONS[sector * octants % 8]}"
            for thing, sector in zip(told, sectors, strict=True)
        )
