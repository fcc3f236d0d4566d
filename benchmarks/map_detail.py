"""What heights, lamps and signs in a map are worth: python -m benchmarks.map_detail OSM_FILE

Simulated views of the whole map are searched in copies of it that lack those details.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from gisdata.geometry import CityMap
from gisdata.readers import read_city_map
from locator.evaluation.simulation import simulate_observation
from locator.matching.build import build_index
from locator.matching.index import CityIndex
from locator.matching.ranking import rank
from locator.matching.results import HIT_RADIUS_M
from locator.matching.scenes import ON_ROAD
from locator.vision.camera import Camera

POLES = ("lamp_post", "traffic_sign", "traffic_light")
PHOTO = Camera("perspective", 90.0, 1.0)  # a panorama is nearly always found in so small a map


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("map", type=Path)
    parser.add_argument("--count", type=int, default=200)
    options = parser.parse_args()
    whole = read_city_map([options.map])
    buildings = whole.objects["building"]
    flat = {"building": replace(buildings, heights_m=np.full_like(buildings.heights_m, np.nan))}
    maps = {
        "Everything": whole.objects,
        "No heights": whole.objects | flat,
        "No lamps or signs": {k: v for k, v in whole.objects.items() if k not in POLES},
        "Only outlines and roads": flat | {"road": whole.objects["road"]},
    }
    rng, views = np.random.default_rng(0), []
    print("| Map | Rank 1 | First 10 |\n|---|---|---|")
    for name, objects in maps.items():
        with tempfile.TemporaryDirectory() as folder:
            build_index(CityMap(whole.frame, objects), Path(folder))
            index = CityIndex.open(Path(folder))
            if not views:
                spots_m = rng.choice(index.scene_xy_m[index.scene_kind == ON_ROAD], options.count)
                spots_m = spots_m + rng.normal(0, 1.5, spots_m.shape)
                views = [
                    simulate_observation(index.world, xy_m, rng.uniform(0, 360), PHOTO, rng)
                    for xy_m in spots_m
                ]
            found = [[(c.lon, c.lat) for c in rank(index, [view]).candidates] for view in views]
        errors_m = np.linalg.norm(whole.frame.to_xy_m(found) - spots_m[:, None], axis=-1)
        is_hit = errors_m <= HIT_RADIUS_M
        print(f"| {name} | {is_hit[:, 0].mean():.0%} | {is_hit.any(1).mean():.0%} |", flush=True)


if __name__ == "__main__":
    main()
