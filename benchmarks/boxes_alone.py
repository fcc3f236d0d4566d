"""What sightline loses when it has only boxes: python -m benchmarks.boxes_alone DATA CACHE"""

import argparse
from dataclasses import replace
from pathlib import Path

from benchmarks.accuracy import Bench, hits, per_spot, print_row
from benchmarks.real_queries import Query
from locator.vision.boxes import observe_boxes, to_panorama_box


def as_boxes(query: Query) -> Query:
    """The default detector's boxes, without the labels that they came from."""
    (seen,) = query.observations
    boxes = (to_panorama_box(sighting, seen.camera) for sighting in seen.sightings)
    return replace(query, observations=(observe_boxes(boxes, seen.camera),))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder with towns/")
    parser.add_argument("cache", type=Path, help="as for benchmarks.accuracy")
    options = parser.parse_args()
    bench = Bench(options.data, options.cache)
    answers = bench.ask([as_boxes(query) for query in bench.real.panoramas()])
    sure = [answer.hit() for answer in answers if answer.probability >= 0.5]
    print_row("Boxes alone", hits(answers), per_spot(answers), f"{sum(sure)} of {len(sure)} sure")


if __name__ == "__main__":
    main()
