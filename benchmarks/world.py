"""Cross-validates the small worldwide model: python -m benchmarks.world TRUTH.csv CACHE"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold
from tqdm import tqdm

from locator.world.configurations import SMALL
from locator.world.features import Features, cache_features
from locator.world.partition import NO_CELL
from locator.world.photo_lists import PhotoList, read_photo_list
from locator.world.scoring import RADII_KM, percent_within
from locator.world.sphere import distance_km
from locator.world.training import Trainer

FOLDS = 5
MODEL = "GeoDecoder, small"
LINEAR_C = 10.0


def guesses_lonlat(
    photos: PhotoList, features: Features, known: NDArray, held_out: NDArray
) -> dict[str, NDArray]:
    """The partition, the scenes and the weights all come from the known photos alone."""
    lonlat = photos.lonlat[known]
    trainer = Trainer(SMALL, known, lonlat, features.cluster_scenes(known), [])
    for _ in trainer.run(features):
        pass
    model, partition = trainer.model.eval(), trainer.model.partition
    decoded = model(torch.stack([features[row][1] for row in held_out]))

    seen, asked = features.summaries(known), features.summaries(held_out)
    fullest, linear_logs = [], []
    for level, cells in zip(partition.levels, partition.cells_at(lonlat).T, strict=True):
        kept = cells != NO_CELL
        fullest.append(level.lonlat[np.bincount(cells[kept]).argmax()])
        head = LogisticRegression(C=LINEAR_C).fit(seen[kept], cells[kept])
        linear_logs.append(head.predict_log_proba(asked))
    near = distance_km(lonlat[:, None], lonlat) <= 750
    return {
        MODEL: model.predicted_lonlat(decoded),
        "The densest cell, of the coarsest level": fullest[0],
        "The densest cell, of the finest level": fullest[-1],
        "The point with most photos within 750 km": lonlat[near.sum(1).argmax()],
        "Nearest neighbour": lonlat[(asked @ seen.T).argmax(1)],
        "A linear head on the finest cells": partition.finest.lonlat[linear_logs[-1].argmax(1)],
        "A linear head for each level, multiplied": partition.finest.lonlat[
            partition.log_products(linear_logs).argmax(1)
        ],
    }


def lead_interval(leads: NDArray, groups: NDArray) -> str:
    """Of 95%, in points, resampling whole groups."""
    sums, sizes = np.bincount(groups, leads), np.bincount(groups)
    drawn = np.random.default_rng(0).integers(len(sizes), size=(2000, len(sizes)))
    low, high = np.percentile(100 * sums[drawn].sum(1) / sizes[drawn].sum(1), [2.5, 97.5])
    return f"{low:+.0f} to {high:+.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("cache", type=Path)
    options = parser.parse_args()
    photos = read_photo_list(options.table)
    options.cache.mkdir(parents=True, exist_ok=True)
    features = cache_features(photos, options.cache)

    errors_km: dict[str, NDArray] = defaultdict(lambda: np.zeros(len(photos)))
    folds = GroupKFold(FOLDS, shuffle=True, random_state=0).split(
        photos.lonlat, None, photos.groups
    )
    for known, held_out in tqdm(folds, "Folds", FOLDS):
        for name, lonlat in guesses_lonlat(photos, features, known, held_out).items():
            errors_km[name][held_out] = distance_km(lonlat, photos.lonlat[held_out])

    radii = " | ".join(f"{radius_km} km" for radius_km in RADII_KM)
    print(f"| % within | {radii} | GeoDecoder's lead at 750 km | at 2500 km |\n{'|---' * 8}|")
    for name, errors in errors_km.items():
        cells = [percent for percent, _ in percent_within(errors, photos.is_precise).values()]
        for radius_km in RADII_KM[-2:]:
            leads = 1.0 * (errors_km[MODEL] <= radius_km) - (errors <= radius_km)
            cells.append("" if name == MODEL else lead_interval(leads, photos.groups))
        print(f"| {name} | {' | '.join(map(str, cells))} |")


if __name__ == "__main__":
    main()
