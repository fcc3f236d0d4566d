"""Sets the forecasts' noise from real panoramas: python -m benchmarks.forecast_noise DATA CACHE

It writes locator/evaluation/forecast_noise.json, which every forecast shows. Run it again when
the detector, the simulator or the matching weights change.
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.accuracy import Bench, print_row
from benchmarks.real_queries import Query
from locator.evaluation.detector_errors import ERRORS, measure_errors, mismatch
from locator.evaluation.forecast import (
    CALIBRATION_PATH,
    grid_pose,
    matching_version,
    simulate_panorama,
)
from locator.evaluation.metrics import SHARES, Outcomes, summarise
from locator.evaluation.scoring import first_hit_rank
from locator.vision.detector import load_detector

HARSHNESSES = (0.2, 0.4, 0.6, 0.8, 1.0, 1.3)
DRAWS = 3  # at each position, while the noise is being set


def simulated_twin(bench: Bench, query: Query, harshness: float, draw: str) -> Query:
    rng = query.rng(f"twin {draw}")
    heading_deg, seed = rng.uniform(0, 360), int(rng.integers(2**31))
    seen = simulate_panorama(bench.index(query.town), query.lonlat, heading_deg, harshness, seed)
    return replace(query, observations=(seen,), heading_deg=heading_deg)


def errors_of(bench: Bench, queries: list[Query]) -> np.ndarray:
    rows = []
    for query in queries:
        index = bench.index(query.town)
        pose = grid_pose(index, query.lonlat, query.heading_deg)
        rows.append(measure_errors(index.world, *pose, query.observations[0]))
    return np.array(rows)


def accuracy_of(bench: Bench, name: str, queries: list[Query]) -> dict:
    errors_m = [answer.errors_m for answer in bench.ask(queries)]
    firsts_m, ranks = [each[0] for each in errors_m], list(map(first_hit_rank, errors_m))
    return {"name": name} | summarise(Outcomes(np.array(firsts_m), np.array(ranks)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder with towns/")
    parser.add_argument("cache", type=Path, help="folder for the indexes and detections")
    options = parser.parse_args()
    bench = Bench(options.data, options.cache)
    panoramas = bench.real.panoramas()
    posed = [query for query in panoramas if query.heading_deg is not None]

    real, simulated = errors_of(bench, posed), {}
    print_row("Noise", *ERRORS, "Mismatch")
    print_row("real", *(f"{value:.2f}" for value in np.nanmean(real, axis=0)), "")
    for level in HARSHNESSES:
        twins = [simulated_twin(bench, q, level, str(draw)) for q in posed for draw in range(DRAWS)]
        simulated[level] = errors = errors_of(bench, twins)
        means = (f"{value:.2f}" for value in np.nanmean(errors, axis=0))
        print_row(str(level), *means, f"{mismatch(real, errors):.2f}")
    mismatches = {level: mismatch(real, errors) for level, errors in simulated.items()}
    # Forecasts flatter, so a near tie goes to the harsher setting.
    harshness = max(at for at, off in mismatches.items() if off < 1.1 * min(mismatches.values()))

    twins = [simulated_twin(bench, query, harshness, "ranked") for query in panoramas]
    accuracy = [accuracy_of(bench, "Real", panoramas), accuracy_of(bench, "Simulated", twins)]
    means = np.nanmean(real, axis=0), np.nanmean(simulated[harshness], axis=0)
    calibration = {
        "harshness": harshness,
        "model": matching_version(),
        "detector": load_detector().version,
        "towns": len({query.town for query in panoramas}),
        "errors": [
            {"name": name, "real": round(ours, 2), "simulated": round(theirs, 2)}
            for name, ours, theirs in zip(ERRORS, *means, strict=True)
        ],
        "accuracy": accuracy,
    }
    CALIBRATION_PATH.write_text(json.dumps(calibration, indent=1) + "\n")
    print(f"\nThe noise is {harshness}, from {len(posed)} panoramas with a heading.\n")
    print_row("Panoramas", *SHARES.values())
    for row in accuracy:
        print_row(f"{row['name']}, {row['queries']}", *(f"{row[s]['value']:g}" for s in SHARES))


if __name__ == "__main__":
    main()
