"""Measures `estimate_camera`: python -m benchmarks.calibration [--towns]

By default, on views with known cameras cut from panoramas, and on photos that are all perspective.
With --towns, on the towns' photos, which are for checking and never for tuning.
"""

import argparse
import csv
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from locator.vision.calibration import estimate_camera
from locator.vision.camera import FULL_PANORAMA, Camera
from locator.vision.reproject import cut_view

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
KITTI_HFOV_DEG = 81.4  # a focal length of 721.5 px across 1,242 px
COLUMNS = (
    "Images",
    "Count",
    "Right projection",
    "Horizon error: median, 90th percentile",
    "Horizon within 1°",
    "Focal error: median",
    "Focal within 1, 2 spreads",
    "CPU s",
)


@dataclass(frozen=True)
class Case:
    rgb: NDArray[np.uint8]
    truth: Camera
    knows_tilt: bool = True
    knows_focal: bool = True


def read_rgb(path: Path) -> NDArray[np.uint8]:
    return np.asarray(Image.open(path).convert("RGB"))


def tilt_deg(rng: np.random.Generator) -> list[float]:
    """Pitch and roll of a panorama that is up to 10 degrees off level."""
    off_level_deg, towards = rng.uniform(0, 10), rng.uniform(0, 2 * np.pi)
    return [off_level_deg * np.cos(towards), off_level_deg * np.sin(towards)]


def full_panorama(rng: np.random.Generator) -> Camera:
    return Camera("equirectangular", 360, 2, *tilt_deg(rng))


def cropped_panorama(rng: np.random.Generator) -> Camera:
    above_deg, below_deg = rng.uniform(40, 90), rng.uniform(25, 60)
    vfov_deg = above_deg + below_deg
    pitch_deg, roll_deg = tilt_deg(rng)
    return Camera("equirectangular", 360, 360 / vfov_deg, pitch_deg, roll_deg, above_deg / vfov_deg)


def partial_panorama(rng: np.random.Generator) -> Camera:
    hfov_deg = rng.uniform(120, 240)
    aspect = rng.choice([2, hfov_deg / 60])
    return Camera("equirectangular", hfov_deg, aspect, *rng.normal(0, 2, 2))


def photo(rng: np.random.Generator) -> Camera:
    aspect = rng.choice([4 / 3, 16 / 9, 2, 1, 3 / 4, 9 / 16])
    half_width = np.tan(np.radians(rng.uniform(50, 110)) / 2) * min(1, aspect)
    hfov_deg = 2 * np.degrees(np.arctan(half_width))
    return Camera("perspective", hfov_deg, aspect, rng.uniform(-8, 15), rng.normal(0, 3))


def action_photo(rng: np.random.Generator) -> Camera:
    hfov_deg, aspect = rng.uniform(100, 130), rng.choice([4 / 3, 16 / 9])
    tilt = rng.uniform(-15, 10), rng.normal(0, 3)
    return Camera("perspective", hfov_deg, aspect, *tilt, is_fisheye=True)


def level_crop(rng: np.random.Generator) -> Camera:
    return Camera("perspective", 90, rng.choice([1, 4 / 3]))


def with_logo(case: Case) -> Case:
    """A nadir patch with bold stripes, as capture apps add."""
    rgb, rows = case.rgb.copy(), len(case.rgb) // 6
    rgb[-rows:] = np.where(np.arange(rgb.shape[1])[:, None] // 40 % 2, 255, 30)
    return replace(case, rgb=rgb)


def two_to_one_cases() -> Iterator[Case]:
    """The middle band of real ordinary photos, in the shape of a full panorama."""
    paths = sorted(DATA.glob("segmentation/*/images/*"))[::10]
    for path in [*paths, *sorted(DATA.glob("globe/images/*/*"))[::10]]:
        rgb = read_rgb(path)
        rows = min(len(rgb), rgb.shape[1] // 2)
        band = rgb[(len(rgb) - rows) // 2 :][:rows, : 2 * rows]
        yield Case(band, Camera("perspective", 60, 2), knows_tilt=False, knows_focal=False)


def cut_cases(draw: Callable[[np.random.Generator], Camera], each: int) -> Iterator[Case]:
    """Views of the municipality's panoramas, which are taken to be level."""
    rng = np.random.default_rng(0)
    for path in sorted((DATA / "towns/amsterdam/unlocated").iterdir()):
        panorama = read_rgb(path)
        for _ in range(each):
            view = draw(rng)
            width_px = min(2048, round(500 * max(view.aspect, 1.5)))
            yield Case(cut_view(panorama, FULL_PANORAMA, view, rng.uniform(0, 360), width_px), view)


def kitti_cases() -> Iterator[Case]:
    for path in sorted(DATA.glob("segmentation/kitti/images/*"))[::3]:
        rgb = read_rgb(path)
        truth = Camera("perspective", KITTI_HFOV_DEG, rgb.shape[1] / rgb.shape[0])
        yield Case(rgb, truth, knows_tilt=False)


def town_cases(towns: Iterable[Path], projection: str) -> Iterator[Case]:
    for town in towns:
        for row in csv.DictReader((town / "truth.csv").read_text().splitlines()):
            if row["projection"] == projection:
                truth = FULL_PANORAMA
                if projection == "perspective":
                    truth = Camera("perspective", float(row["hfov"] or 60), 1)
                yield Case(read_rgb(town / row["file"]), truth, False, bool(row["hfov"]))


def horizon_error_deg(camera: Camera, truth: Camera) -> float:
    """The largest elevation that `camera` gives to a point of the true horizon."""
    u, v = truth.to_uv(np.linspace(-0.5, 0.5, 37) * truth.hfov_deg, 0)
    return float(np.abs(camera.to_angles(u, v)[1]).max())


def kind_of(camera: Camera) -> tuple[str, bool, bool]:
    return camera.projection, camera.is_full_circle, camera.is_fisheye


def measure(cases: Iterable[Case]) -> list[str]:
    right, horizons_deg, focal_errors, spreads, seconds = [], [], [], [], []
    for case in cases:
        started = time.process_time()
        camera, truth = estimate_camera(case.rgb), case.truth
        seconds.append(time.process_time() - started)
        right.append(kind_of(camera) == kind_of(truth))
        if case.knows_tilt:
            horizons_deg.append(horizon_error_deg(camera, truth))
        if case.knows_focal and right[-1] and not truth.is_full_circle:
            focal_errors.append(abs(np.log(camera.focal_widths / truth.focal_widths)))
            spreads.append(camera.focal_spread)
    horizon, focal = ["", ""], ["", ""]
    if horizons_deg:
        median, worse = np.percentile(horizons_deg, [50, 90])
        horizon = [f"{median:.2f}°, {worse:.2f}°", f"{np.less(horizons_deg, 1).mean():.0%}"]
    if focal_errors:
        within = [f"{np.less(focal_errors, np.multiply(spreads, n)).mean():.0%}" for n in (1, 2)]
        focal = [f"{np.median(focal_errors):.0%}", ", ".join(within)]
    return [str(len(right)), str(sum(right)), *horizon, *focal, f"{np.mean(seconds):.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--towns", action="store_true")
    cv2.setNumThreads(1)
    if parser.parse_args().towns:
        towns = [town for town in sorted((DATA / "towns").iterdir()) if town.name != "capferret"]
        rows = {
            "Towns' panoramas": town_cases(towns, "equirectangular"),
            "Towns' ordinary photos": town_cases(towns, "perspective"),
        }
    else:
        rows = {
            "Full panoramas, simulated": cut_cases(full_panorama, 1),
            "The same with a nadir logo": map(with_logo, cut_cases(full_panorama, 1)),
            "Cropped panoramas, simulated": cut_cases(cropped_panorama, 1),
            "Partial panoramas, simulated": cut_cases(partial_panorama, 1),
            "Ordinary photos, simulated": cut_cases(photo, 4),
            "Action cameras, simulated": cut_cases(action_photo, 2),
            "Level 90° crops, simulated": cut_cases(level_crop, 2),
            "Real photos cut to 2:1": two_to_one_cases(),
            "KITTI, 3.3:1": kitti_cases(),
        }
    print("|", " | ".join(COLUMNS), "|\n" + "|---" * len(COLUMNS) + "|")
    for name, cases in rows.items():
        print("|", " | ".join([name, *measure(cases)]), "|", flush=True)


if __name__ == "__main__":
    main()
