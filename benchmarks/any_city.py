"""Real panoramas, searched in six towns at once: python -m benchmarks.any_city DATA CACHE"""

import argparse
from collections import defaultdict
from pathlib import Path

from tqdm import tqdm

from benchmarks.accuracy import Bench
from benchmarks.real_queries import PANORAMA_TOWNS
from locator.matching.ranking import rank
from locator.matching.results import HIT_RADIUS_M, RELIABLE_PROBABILITY
from locator.world.merging import LEAST_PER_CITY, merge_rankings
from locator.world.sphere import distance_km


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("cache", type=Path, help="as for benchmarks.accuracy")
    options = parser.parse_args()
    bench, answers = Bench(options.data, options.cache), defaultdict(list)
    for query in tqdm(bench.real.panoramas(), mininterval=10):
        every = {
            town: rank(bench.index(town), query.observations, top=LEAST_PER_CITY)
            for town in PANORAMA_TOWNS
        }
        wrong = {town: ranking for town, ranking in every.items() if town != query.town}
        firsts = [ranking.candidates[0] for ranking in wrong.values()]
        found_by = {
            "Its own town": [every[query.town].candidates[0]],
            "All six, merged": merge_rankings(every, len(every), 1).candidates,
            "One wrong town": firsts,
            "The five wrong towns, merged": merge_rankings(wrong, len(wrong), 1).candidates,
            "The five wrong towns, taking the surest": [max(firsts, key=lambda c: c.probability)],
        }
        for way, candidates in found_by.items():
            for found in candidates:
                is_right = 1000 * distance_km([found.lon, found.lat], query.lonlat) <= HIT_RADIUS_M
                answers[way].append((bool(is_right), found.probability >= RELIABLE_PROBABILITY))

    print("| Searched in | Searches | Right at rank 1 | Reliable and right | Reliable and wrong |")
    print("|---" * 5 + "|")
    for way, pairs in answers.items():
        right = sum(is_right for is_right, _ in pairs)
        sure = f"{pairs.count((True, True))} | {pairs.count((False, True))}"
        print(f"| {way} | {len(pairs)} | {right} | {sure} |")


if __name__ == "__main__":
    main()
