"""Train the matching weights: python -m locator.matching.training STAGE WORK [MAP ...]"""

import argparse
from pathlib import Path

import torch

from locator.matching.stamps import PROBABILITY_PATH, SHORTLISTER_PATH, VERIFIER_PATH
from locator.matching.training.examples import GROUP, Examples
from locator.matching.training.rivals import Rivals
from locator.matching.training.shortlisting import train_shortlister
from locator.matching.training.verifying import train_verifier


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stage", choices=["maps", "networks", "probability"], help="in this order")
    parser.add_argument("work", type=Path, help="folder for the prepared maps and the networks")
    parser.add_argument("maps", type=Path, nargs="*", help="for the first and last stages")
    parser.add_argument("--minutes", type=float, default=9, help="for each network")
    parser.add_argument("--examples", type=int, default=3_400_000, help="in memory, 15 kB each")
    parser.add_argument("--batch", type=int, default=6144, help="poses in a step, for each network")
    parser.add_argument("--searches", type=int, default=1600, help="to fit the probability on")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args(arguments)
    if options.stage != "networks" and len(options.maps) < 2:
        parser.error(f"The stage {options.stage} needs the maps of at least two towns.")
    if not 4 * GROUP <= options.batch <= options.examples // 2:
        parser.error(f"A batch must hold from {4 * GROUP} to half of the examples.")

    # The imports wait, so that the networks train on a machine with no GIS library.
    if options.stage == "maps":
        from locator.matching.training.maps import prepare_worlds

        prepare_worlds(options.maps, options.work / "worlds")
    elif options.stage == "networks":
        if not (options.work / "worlds").is_dir():
            parser.error(f"{options.work} holds no prepared maps. Run the stage maps first.")
        torch.manual_seed(options.seed)
        examples = Examples(options.work / "worlds", options.examples, options.seed)
        checkpoint = options.work / SHORTLISTER_PATH.name
        shortlister = train_shortlister(examples, options.batch, options.minutes, checkpoint)
        checkpoint = options.work / VERIFIER_PATH.name
        train_verifier(
            Rivals(examples, shortlister), options.batch // 8, options.minutes, checkpoint
        )
    else:
        from locator.matching.build import open_or_build
        from locator.matching.training.calibrating import (
            fit_probability,
            simulate_look_alikes,
            simulate_searches,
        )

        indexes = [
            open_or_build(path, options.work / "indexes" / f"{number:02}")
            for number, path in enumerate(options.maps)
        ]
        searches = simulate_searches(indexes, options.searches, options.seed)
        # Fewer, but they count as much as the real maps.
        searches += 3 * simulate_look_alikes(options.searches // 3, options.seed)
        fit_probability(searches, PROBABILITY_PATH)


if __name__ == "__main__":
    main()
