"""Prints the accuracy table: python -m benchmarks.accuracy DATA CACHE"""

import argparse
import csv
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from tqdm import tqdm

from benchmarks.real_queries import PANORAMA_TOWNS, Query, RealQueries
from locator.evaluation.simulation import simulate_observation
from locator.evaluation.streetscape import TRAINING_HARSHNESS
from locator.matching.build import open_or_build
from locator.matching.ranking import rank
from locator.matching.results import HIT_RADIUS_M, Hints
from locator.vision.camera import FULL_PANORAMA

SQUARE_M = 500.0
SIMULATED_HARSHNESS = 1.1 * TRAINING_HARSHNESS[1]


@dataclass(frozen=True)
class Answer:
    query: Query
    errors_m: np.ndarray  # of each candidate
    probability: float  # of the first
    seconds: float

    def hit(self, within_first: int = 1) -> bool:
        return bool((self.errors_m[:within_first] <= HIT_RADIUS_M).any())


class Bench:
    def __init__(self, data: Path, cache_folder: Path) -> None:
        self.towns = data / "towns"
        self.real = RealQueries(self.towns, cache_folder / "seen")
        self.index = cache(
            lambda town: open_or_build(self.towns / town / "map", cache_folder / "index" / town)
        )

    def ask(
        self,
        queries: Sequence[Query],
        hints_for: Callable[[Query], Hints] = lambda _: Hints(),
        method: str = "sightline",
        city: str | None = None,
    ) -> list[Answer]:
        answers = []
        for query in tqdm(queries, method, leave=False, disable=None):
            index, hints = self.index(city or query.town), hints_for(query)
            started = time.perf_counter()
            found = rank(index, query.observations, hints, method).candidates
            seconds = time.perf_counter() - started
            xy_m = index.frame.to_xy_m([query.lonlat, *((c.lon, c.lat) for c in found)])
            errors_m = np.hypot(*(xy_m[1:] - xy_m[0]).T)
            answers.append(Answer(query, errors_m, found[0].probability, seconds))
        return answers

    def square(self, query: Query) -> Hints:
        frame = self.index(query.town).frame
        corner_m = frame.to_xy_m(query.lonlat) - query.rng("square").uniform(0, SQUARE_M, 2)
        return Hints(within=tuple(frame.to_lonlat([corner_m, corner_m + SQUARE_M]).ravel()))

    def simulated(self, count: int) -> list[Query]:
        text = (self.towns / "amsterdam" / "camera_positions.csv").read_text()
        rows = list(csv.DictReader(text.splitlines()))
        index, rng, queries = self.index("amsterdam"), np.random.default_rng(0), []
        for number in rng.permutation(len(rows))[:count]:
            lonlat = (float(rows[number]["lon"]), float(rows[number]["lat"]))
            xy_m, heading_deg = index.frame.to_xy_m(lonlat), rng.uniform(0, 360)
            seen = simulate_observation(
                index.world, xy_m, heading_deg, FULL_PANORAMA, rng, SIMULATED_HARSHNESS
            )
            queries.append(Query("amsterdam", str(number), str(number), lonlat, (seen,)))
        return queries


def hits(answers: Sequence[Answer]) -> str:
    first, ten = (sum(answer.hit(k) for answer in answers) for k in (1, 10))
    count = len(answers)
    return f"{first} / {ten} of {count} ({first / count:.0%} / {ten / count:.0%})"


def per_spot(answers: Sequence[Answer]) -> str:
    spots = defaultdict(list)
    for answer in answers:
        spots[answer.query.spot].append([answer.hit(1), answer.hit(10)])
    means = np.array([np.mean(spot, axis=0) for spot in spots.values()])
    first, ten = means.mean(axis=0)
    return f"{first:.0%} / {ten:.0%}; rank 1 at {(means[:, 0] > 0).sum()} of {len(spots)}"


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder with towns/")
    parser.add_argument("cache", type=Path, help="folder for the indexes and detections")
    parser.add_argument("--simulated", type=int, default=1000, help="number of simulated views")
    parser.add_argument(
        "--slow-pyramids", type=int, default=8, help="most whole-city searches by pyramid in a row"
    )
    parser.add_argument("--only", choices=["real", "simulated"], help="to run the two side by side")
    options = parser.parse_args()
    bench = Bench(options.data, options.cache)
    real, everything = bench.real, []

    def row(
        name: str,
        queries: list[Query],
        hints_for: Callable = lambda _: Hints(),
        pyramid_queries: int | None = None,
    ) -> list[Answer]:
        answers = bench.ask(queries, hints_for)
        baseline = (
            bench.ask(queries[:pyramid_queries], hints_for, "pyramid")
            if pyramid_queries != 0
            else []
        )
        seconds = np.median([answer.seconds for answer in answers])
        beside = (hits(baseline), per_spot(baseline)) if baseline else ("", "")
        print_row(name, hits(answers), per_spot(answers), f"{seconds:.1f}", *beside)
        everything.extend(answers)
        return answers

    print_row("Work", "Sightline: rank 1 / first 10", "Per spot", "Seconds", "Pyramid", "Per spot")
    print_row(*["---"] * 6)
    if options.only != "real":
        row(
            "Simulated panoramas, whole city",
            bench.simulated(options.simulated),
            pyramid_queries=options.slow_pyramids,
        )
        everything.clear()
    if options.only == "simulated":
        return
    amsterdam, others = real.panoramas(PANORAMA_TOWNS[:1]), real.panoramas(PANORAMA_TOWNS[1:])
    whole = row("Amsterdam's panoramas, whole city", amsterdam)
    row("The same, heading given", amsterdam, lambda query: Hints(query.heading_deg))
    whole = whole + row("Other towns' panoramas, each in its own map", others)
    narrow = row(
        "90° crops and ordinary photos, 500 m square", real.crops() + real.photos(), bench.square
    )
    joined = row("Four shuffled crops together, whole map", real.crop_sets(), pyramid_queries=0)
    row("Cap Ferret, four views together, 500 m square", real.sites(), bench.square)

    print(
        "\n- Of the narrow views, ordinary photos:",
        hits([a for a in narrow if "#" not in a.query.name]),
    )
    print(f"- Four crops together, beside the panoramas' own {hits(whole)}: {hits(joined)}")
    right = sum(answer.hit() for answer in everything)
    for low, high in [(0.8, 1.01), (0.5, 0.8), (0.2, 0.5), (0.0, 0.2)]:
        band = [answer.hit() for answer in everything if low <= answer.probability < high]
        print(
            f"- Probability {low} to {min(high, 1)}: {sum(band)} of {len(band)} real answers "
            f"are right, of {right} rank-1 hits"
        )
    strangers = bench.ask(others + real.photos(), city="amsterdam")
    sure = sum(answer.probability >= 0.5 for answer in strangers)
    print(
        f"- Other towns' photos searched in Amsterdam: {sure} of {len(strangers)} get 0.5 or more"
    )


if __name__ == "__main__":
    main()
