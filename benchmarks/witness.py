"""Measures witness mode: python -m benchmarks.witness [--count N] [--seed S] [--kind KIND]

Simulated witnesses stand on Helsinki's ways and describe what they see. Their words go through the
parser and the ranking.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.simulated_witnesses import OSM, PlainWitnesses, VariedWitnesses, Witnesses
from gisdata.geometry import CityMap
from gisdata.readers import read_city_map
from locator.matching.build import build_index
from locator.matching.index import CityIndex
from locator.matching.results import HIT_RADIUS_M, RELIABLE_PROBABILITY, Hints
from locator.witness.parsing import parse_description
from locator.witness.ranking import rank_sketch

KINDS = {"thorough": Witnesses, "varied": VariedWitnesses, "plain": PlainWitnesses}
OTHER_CITIES = ("munich", "london", "porto", "berlin_miraustr")
FOUND_M, SQUARE_M = 25, 500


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
    parser.add_argument("--kind", choices=KINDS, default="thorough", help="of witness")
    parser.add_argument("--index", type=Path, help="Helsinki's index, if it is built already")
    options = parser.parse_args()
    helsinki = read_city_map([OSM / "helsinki.osm.pbf"])
    with tempfile.TemporaryDirectory() as folder:
        if not options.index:
            build_index(helsinki, Path(folder))
        index = CityIndex.open(options.index or Path(folder))
        report(index, helsinki, KINDS[options.kind], options.count, options.seed)


def report(
    index: CityIndex, helsinki: CityMap, kind: type[Witnesses], count: int, seed: int
) -> None:
    print(f"{count} simulated descriptions, {index.scene_count:,} scenes\n")
    print(f"| Search area | Within {FOUND_M:g} m: first | Among the first 10 | CPU s |")
    print("|---|---|---|---|")
    results = []
    for area, in_square in (("The whole map", False), (f"A {SQUARE_M} m square", True)):
        started = time.process_time()
        results.append(search(index, kind(helsinki, seed), count, in_square))
        seconds = (time.process_time() - started) / count
        found = results[-1][..., 0] <= FOUND_M
        print(f"| {area} | {found[:, 0].mean():.1%} | {found.any(1).mean():.1%} | {seconds:.2f} |")
    error_m, chance = np.concatenate(results).T
    print("\n| Probability | Candidates | Mean probability | Within 10 m |\n|---|---|---|---|")
    for low, high in ((0, 0.02), (0.02, 0.1), (0.1, 0.5), (0.5, 1)):
        if (band := (chance > low) & (chance <= high)).any():
            right = (error_m[band] <= HIT_RADIUS_M).mean()
            print(f"| {low} to {high} | {band.sum()} | {chance[band].mean():.1%} | {right:.1%} |")
    strangers = (kind(read_city_map([OSM / f"{city}.osm.pbf"]), seed) for city in OTHER_CITIES)
    chance = np.concatenate([search(index, crowd, count // 5 + 1)[:, 0, 1] for crowd in strangers])
    reliable = np.count_nonzero(chance >= RELIABLE_PROBABILITY)
    print(f"\nOf {len(chance)} descriptions of other cities, {reliable} passed for reliable.")
    print(f"The highest probability was {chance.max():.2f}.")


if __name__ == "__main__":
    main()
