"""The real photos of the accuracy benchmark, as observations with their true positions."""

import csv
import pickle
import zlib
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

import numpy as np
from scipy.cluster.hierarchy import fclusterdata

from gisdata.geometry import CityFrame
from locator.vision.camera import FULL_PANORAMA, Camera
from locator.vision.detector import load_detector
from locator.vision.observation import Observation
from locator.vision.photos import read_photo
from locator.vision.reproject import cut_view
from locator.vision.seeing import NO_OVERRIDES
from locator.vision.segments import find_segments, working_image

PANORAMA_TOWNS = ("amsterdam", "stuttgart", "orleans", "strasbourg", "lyon", "toulouse")
PHOTO_TOWNS = ("stuttgart", "orleans", "larochelle")
# As the data's README lists them.
INDOORS = {"stuttgart": ("003", "004"), "orleans": ("001", "003", "004", "006", "016")}
SPOT_LINK_M = 100.0
CROP = Camera("perspective", 90.0, 1.0)


@dataclass(frozen=True)
class Query:
    town: str
    name: str
    spot: str
    lonlat: tuple[float, float]
    observations: tuple[Observation, ...]
    heading_deg: float | None = None

    def rng(self, purpose: str) -> np.random.Generator:
        return seeded(self.town, self.name, purpose)


def seeded(*words: str) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32("/".join(words).encode()))


class RealQueries:
    """Detections are kept in `cache`: empty it when the way of seeing changes."""

    def __init__(self, towns: Path, cache: Path) -> None:
        self.towns, self.cache = towns, cache

    def panoramas(self, towns: tuple[str, ...] = PANORAMA_TOWNS) -> list[Query]:
        queries = []
        for town in towns:
            for row in self._rows(town, "equirectangular"):
                rgb, turn_deg = self._turned(town, row)
                heading_deg = (float(row["heading"]) + turn_deg) % 360 if row["heading"] else None
                queries.append(_query(town, row, [self._see(rgb)], heading_deg))
        return queries

    def crop_sets(self) -> list[Query]:
        """Four crops of each panorama, shuffled."""
        queries = []
        for town in PANORAMA_TOWNS:
            for row in self._rows(town, "equirectangular"):
                rgb, _ = self._turned(town, row)
                bearings_deg = 90.0 * seeded(town, row["file"], "order").permutation(4)
                crops = [cut_view(rgb, FULL_PANORAMA, CROP, b, 640) for b in bearings_deg]
                queries.append(_query(town, row, [self._see(crop) for crop in crops]))
        return queries

    def crops(self) -> list[Query]:
        return [
            Query(query.town, f"{query.name}#{number}", query.spot, query.lonlat, (observation,))
            for query in self.crop_sets()
            for number, observation in enumerate(query.observations)
        ]

    def other_crops(self) -> list[Query]:
        """Between the bearings of `crops`, and through narrower lenses."""
        queries = []
        for town in PANORAMA_TOWNS:
            for row in self._rows(town, "equirectangular"):
                rgb, _ = self._turned(town, row)
                for n, hfov_deg in enumerate(seeded(town, row["file"], "lens").uniform(60, 90, 4)):
                    camera = Camera("perspective", hfov_deg, 4 / 3)
                    crop = cut_view(rgb, FULL_PANORAMA, camera, 45 + 90 * n, 640)
                    query = _query(town, row, [self._see(crop)])
                    queries.append(replace(query, name=f"{query.name}+{n}"))
        return queries

    def photos(self) -> list[Query]:
        return [
            _query(town, row, [self._see(self._read(town, row))])
            for town in PHOTO_TOWNS
            for row in self._rows(town, "perspective")
            if Path(row["file"]).stem not in INDOORS.get(town, ())
        ]

    def sites(self, town: str = "capferret") -> list[Query]:
        rows = sorted(self._rows(town, "perspective"), key=lambda row: row["site"])
        queries = []
        for site, group in groupby(rows, key=lambda row: row["site"]):
            views = list(seeded(town, site).permutation(list(group)))
            queries.append(_query(town, views[0], [self._see(self._read(town, v)) for v in views]))
        return queries

    def _rows(self, town: str, projection: str) -> list[dict]:
        rows = list(csv.DictReader((self.towns / town / "truth.csv").read_text().splitlines()))
        lonlat = np.array([[row["lon"], row["lat"]] for row in rows], float)
        spots = fclusterdata(CityFrame(*lonlat[0]).to_xy_m(lonlat), SPOT_LINK_M, "distance")
        return [
            row | {"spot": f"{town}-{spot}"}
            for row, spot in zip(rows, spots, strict=True)
            if row["projection"] == projection
        ]

    def _read(self, town: str, row: dict) -> np.ndarray:
        return read_photo(self.towns / town / row["file"])

    def _turned(self, town: str, row: dict) -> tuple[np.ndarray, float]:
        rgb = self._read(town, row)
        shift_px = int(seeded(town, row["file"], "turn").integers(rgb.shape[1]))
        return np.roll(rgb, -shift_px, axis=1), 360 * shift_px / rgb.shape[1]

    def _see(self, rgb: np.ndarray) -> Observation:
        path = self.cache / f"{zlib.crc32(rgb.tobytes()):08x}.pickle"
        if not path.exists():
            observation = load_detector().observe(rgb, NO_OVERRIDES.camera_for(rgb))
            self.cache.mkdir(parents=True, exist_ok=True)
            path.write_bytes(pickle.dumps(observation))
        edges = find_segments(working_image(rgb)).ends_uv
        return replace(pickle.loads(path.read_bytes()), edges=edges)


def _query(
    town: str, row: dict, observations: list[Observation], heading_deg: float | None = None
) -> Query:
    lonlat = (float(row["lon"]), float(row["lat"]))
    return Query(
        town, Path(row["file"]).stem, row["spot"], lonlat, tuple(observations), heading_deg
    )
