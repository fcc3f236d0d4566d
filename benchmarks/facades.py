"""What the walls' directions add to single views: python -m benchmarks.facades DATA CACHE"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.special import softmax
from tqdm import tqdm

from benchmarks.accuracy import Bench, print_row
from benchmarks.real_queries import Query
from locator.matching.facades import facade_scores
from locator.matching.lenses import Lenses
from locator.matching.places import best_first, likeliest_places
from locator.matching.probability import weigh_places
from locator.matching.results import HIT_RADIUS_M
from locator.matching.sightline import LEAST_PLACES, search, total_scores

WEIGHTS = (0.0, 0.35, 0.7, 1.0, 1.4)
LEAST_SHARE = 0.002  # so that a hopeless photo does not choose the weight


def outcomes(bench: Bench, query: Query) -> list[tuple[bool, bool, float]]:
    """Per weight: a hit at rank 1, one in the first 10, and the log share of the true place."""
    index, (seen,) = bench.index(query.town), query.observations
    labels, cameras = [np.asarray(seen.labels)], [seen.camera]
    found = search(index, labels, cameras, bench.square(query), 10)
    poses, lenses, rows = found.considered, Lenses(labels, cameras), []
    is_hit = np.hypot(*(poses.xy_m - index.frame.to_xy_m(query.lonlat)).T) <= HIT_RADIUS_M
    for weight in WEIGHTS:
        walls = facade_scores(index.world, poses, [seen.edges], labels, lenses.cameras, weight)
        scores = total_scores(poses) + walls
        places, log_masses = likeliest_places(poses.xy_m, scores, LEAST_PLACES)
        final, _ = weigh_places(replace(found, places=poses[places], log_masses=log_masses))
        hits = is_hit[places[best_first(final, 10)]]
        rows.append((hits[0], hits.any(), np.log(softmax(scores) @ is_hit + LEAST_SHARE)))
    return rows


def compare(bench: Bench, name: str, queries: list[Query]) -> None:
    """Each town gets the weight that is best in the others."""
    results = np.array([outcomes(bench, query) for query in tqdm(queries, name, disable=None)])
    towns, spots = np.array([(query.town, query.spot) for query in queries]).T
    chosen = [results[towns != town, :, 2].sum(axis=0).argmax() for town in towns]
    before, after = results[:, 0], results[np.arange(len(queries)), chosen]
    gains = after - before
    by_spot = np.array([gains[spots == spot, 2].sum() for spot in np.unique(spots)])
    counts = (
        "{:.0f} / {:.0f}".format(*each.sum(axis=0))
        for each in (before, after, gains > 0, gains < 0)
    )
    errors = by_spot.mean() / by_spot.std(ddof=1) * np.sqrt(len(by_spot))
    share = f"× {np.exp(gains[:, 2].mean()):.2f}, {errors:.1f} standard errors"
    weights = ", ".join(str(WEIGHTS[number]) for number in sorted(set(chosen)))
    print_row(f"{len(queries)} {name}", *counts, share, weights)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder with towns/")
    parser.add_argument("cache", type=Path, help="folder for the indexes and detections")
    options = parser.parse_args()
    bench = Bench(options.data, options.cache)
    print_row("Views", "Labels alone", "With walls", "Won", "Lost", "True place's share", "Weights")
    print_row(*["---"] * 7)
    compare(bench, "crops and photos", bench.real.crops() + bench.real.photos())
    compare(bench, "other crops", bench.real.other_crops())


if __name__ == "__main__":
    main()
