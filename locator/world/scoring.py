"""The share of photos placed within a street, a city, a region, a country and a continent."""

import numpy as np
from numpy.typing import NDArray
from torch.utils.data import BatchSampler
from tqdm import tqdm

from locator.world.model import WorldModel
from locator.world.photo_lists import PhotoList
from locator.world.pictures import Pictures, stream
from locator.world.sphere import distance_km

RADII_KM = (1, 25, 200, 750, 2500)
TOWN_KM = 25  # up to here, a position that is only a town's cannot tell right from wrong
_BATCH = 16


def measure_errors_km(model: WorldModel, photos: PhotoList, readers: int = 0) -> NDArray:
    """NaN for a photo that cannot be read."""
    errors_km = np.full(len(photos), np.nan)
    batches = BatchSampler(range(len(photos)), _BATCH, drop_last=False)
    for rows, pixels, is_read in tqdm(stream(Pictures(photos), batches, readers), mininterval=5):
        off_km = distance_km(
            model.predicted_lonlat(model.look(pixels)), photos.lonlat[rows.numpy()]
        )
        errors_km[rows.numpy()] = np.where(is_read, off_km, np.nan)
    return errors_km


def percent_within(errors_km: NDArray, is_precise: NDArray) -> dict[int, tuple[float | None, int]]:
    """For each radius, the percentage and the number of photos that it is of."""
    scores = {}
    for radius_km in RADII_KM:
        scored = errors_km[np.isfinite(errors_km) & (is_precise | (radius_km > TOWN_KM))]
        percent = round(100 * float(np.mean(scored <= radius_km)), 1) if len(scored) else None
        scores[radius_km] = (percent, len(scored))
    return scores
