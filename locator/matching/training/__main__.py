"""Train the matching weights: python -m locator.matching.training STAGE WORK [MAP ...]"""

import argparse
from pathlib import Path

from locator.matching.build import open_or_build
from locator.matching.stamps import PROBABILITY_PATH, SHORTLISTER_PATH, VERIFIER_PATH
from locator.matching.training.calibrating import fit_probability, simulate_searches
from locator.matching.training.examples import Examples, prepare_worlds, write_examples
from locator.matching.training.rivals import find_rivals
from locator.matching.training.shortlisting import train_shortlister
from locator.matching.training.verifying import train_verifier

COUNTS = {"examples": 400_000, "shortlister": 5000, "verifier": 8000, "probability": 560}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stage", choices=COUNTS, help="run them in this order")
    parser.add_argument("work", type=Path, help="folder for the examples, 16 kB each")
    parser.add_argument("maps", type=Path, nargs="*", help="for the first and last stages")
    parser.add_argument("--count", type=int, help="examples, steps or searches")
    parser.add_argument("--rate", type=float, default=4e-3, help="peak learning rate")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    count = options.count or COUNTS[options.stage]
    if options.stage in ("examples", "probability") and len(options.maps) < 2:
        parser.error(f"The stage {options.stage} needs the maps of at least two towns.")

    if options.stage == "examples":
        prepare_worlds(options.maps, options.work)
        write_examples(options.work, count, options.seed)
    elif options.stage == "shortlister":
        train_shortlister(Examples.open(options.work), count, SHORTLISTER_PATH, options.rate)
    elif options.stage == "verifier":
        examples = Examples.open(options.work)
        train_verifier(examples, find_rivals(examples), count, VERIFIER_PATH, options.rate)
    else:
        indexes = [
            open_or_build(path, options.work / "indexes" / f"{number:02}")
            for number, path in enumerate(options.maps)
        ]
        fit_probability(simulate_searches(indexes, count, options.seed), PROBABILITY_PATH)


if __name__ == "__main__":
    main()
