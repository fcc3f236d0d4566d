"""Estimating a photo's camera from its pixels: projection, field of view and tilt.

Each kind of image offers a few lenses. Each lens is scored by its prior and by how well the
photo's straight edges meet at vanishing points through it. docs/cameras.md has the method.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import Akima1DInterpolator
from scipy.special import expit

from locator.vision.camera import Camera, Floats, Projection
from locator.vision.seam import seam_likeness
from locator.vision.segments import Segments, find_segments, working_image
from locator.vision.vanishing import TiltFit, TiltPrior, fit_tilt

WIDEST_PERSPECTIVE_DEG = 170.0
NARROWEST_DEG = 1.0
PANORAMA_ASPECT = 1.9  # a squarer image is a panorama only when the user says so
CROPPED_ASPECT = 2.02
SEAM_POSSIBLE, SEAM_EVEN, SEAM_CERTAIN = 0.25, 0.4, 0.6  # likeness of the two edges

PHOTO_TILT = TiltPrior(pitch_spread_deg=6.0, roll_spread_deg=2.0)
PANORAMA_TILT = TiltPrior(pitch_spread_deg=2.5, roll_spread_deg=2.5)
PINNED_SPREAD_DEG = 0.02
EVEN_HANDED_TILT = replace(PANORAMA_TILT, most_per_sector=6.0)
LEVELLED_LOG_ODDS = 2.5  # many full panoramas were levelled by their camera's gyroscope

# Focal length in long sides: 75 degrees, and 95% of photos between 43 and 112.
PHOTO_FOCAL, PHOTO_FOCAL_SPREAD = 0.65, 0.33
# An action camera's fisheye is about 115 degrees on its long side.
FISHEYE_DEG, FISHEYE_FOCAL_SPREAD, FISHEYE_LOG_ODDS = 115.0, 0.15, -5.0
FISHEYE_STEPS = np.linspace(-1.5, 1.5, 5)
# A sweep with a phone is about 60 degrees high, a part of a full panorama up to 180.
STRIP_VFOV_DEG, STRIP_FOCAL_SPREAD = 70.0, 0.4
LEAST_FOCAL_SPREAD = 0.05  # lenses distort and corners are not quite square
# One leaning facade bends all its edges alike, which passes for another focal length.
FOCAL_EVIDENCE = 0.35
FOCAL_STEPS = np.linspace(-2.5, 2.5, 9)  # in spreads of the prior


def estimate_camera(
    rgb: NDArray[np.uint8],
    *,
    projection: Projection | None = None,
    hfov_deg: float | None = None,
    horizon_v: float | None = None,
    segments: Segments | None = None,
) -> Camera:
    """The camera that took `rgb`. The user's overrides are kept exactly.

    `horizon_v` is the row of the horizon at the centre column, from 0 at the top to 1.
    `segments` spares finding them again.
    """
    _check(rgb, projection, hfov_deg, horizon_v)
    grey = working_image(rgb)
    segments = find_segments(grey) if segments is None else segments
    photo = _Photo(segments, rgb.shape[1] / rgb.shape[0], horizon_v)
    curved = projection if projection not in (None, "perspective") else None
    is_wide = photo.aspect >= PANORAMA_ASPECT

    if hfov_deg is not None and (projection or hfov_deg > WIDEST_PERSPECTIVE_DEG):
        return photo.settled(photo.with_horizon_row(projection or "equirectangular", hfov_deg))
    fits = []
    if hfov_deg is None and (curved or (is_wide and projection is None)):
        seam = seam_likeness(grey)
        if seam >= SEAM_CERTAIN:
            return photo.settled(photo.with_horizon_row(curved or "equirectangular", 360.0))
        # Whoever calls a 2:1 image equirectangular nearly always means the whole sphere.
        is_sphere = curved == "equirectangular" and abs(photo.aspect - 2) < 0.02
        if seam >= SEAM_POSSIBLE or photo.aspect < CROPPED_ASPECT:
            circle = photo.with_horizon_row(curved or "equirectangular", 360.0)
            fits.append(_favoured(circle, 10.0 if is_sphere else max(30 * (seam - SEAM_EVEN), -8)))
    if not curved:
        fits.append(photo.with_focal("perspective", hfov_deg))
    if projection is None and not is_wide:
        fits.append(_favoured(photo.as_fisheye(hfov_deg), FISHEYE_LOG_ODDS))
    if curved or (is_wide and projection is None):
        strip = photo.with_focal(curved or "equirectangular", hfov_deg)
        # Wider than 3.5:1, a strip is more often a panorama than a cropped photo.
        fits.append(_favoured(strip, 8 * np.log(photo.aspect / 3.5) - 1))
    return photo.settled(max(fits, key=lambda fit: fit.log_score))


def _check(
    rgb: NDArray[np.uint8], projection: str | None, hfov_deg: float | None, horizon_v: float | None
) -> None:
    if rgb.ndim != 3 or rgb.shape[2] != 3 or rgb.dtype != np.uint8 or not rgb.size:
        raise ValueError(f"The image must be 8-bit RGB, not {rgb.dtype} of shape {rgb.shape}.")
    if projection not in (None, *get_args(Projection)):
        choices = ", ".join(get_args(Projection))
        raise ValueError(f"The projection must be one of {choices}, not {projection!r}.")
    widest_deg = WIDEST_PERSPECTIVE_DEG if projection == "perspective" else 360.0
    if hfov_deg is not None and not NARROWEST_DEG <= hfov_deg <= widest_deg:
        raise ValueError(
            f"The field of view of {'a perspective' if widest_deg < 360 else 'an'} image must be "
            f"from {NARROWEST_DEG:g} to {widest_deg:g} degrees, not {hfov_deg:g}."
        )
    if horizon_v is not None and not 0 <= horizon_v <= 1:
        raise ValueError(
            f"The horizon must be from 0 (the top row) to 1 (the bottom row), not {horizon_v:g}."
        )


def _favoured(fit: TiltFit, log_odds: float) -> TiltFit:
    return replace(fit, log_score=fit.log_score + log_odds)


def _posterior(
    steps: Floats,
    log_score: Callable[[float], float],
    log_prior: Callable[[Floats], Floats],
    zooms: int = 0,
) -> tuple[Floats, Floats]:
    """A fine grid between `steps`, and its probabilities. Each zoom adds two near the best."""
    fine = np.linspace(steps[0], steps[-1], 201)
    known = {step: log_score(step) for step in steps}
    for zoom in range(1, zooms + 1):
        best, gap = max(known, key=known.__getitem__), (steps[1] - steps[0]) / 2**zoom
        known |= {at: log_score(at) for at in (best - gap, best + gap) if steps[0] < at < steps[-1]}
    curve = Akima1DInterpolator(*np.transpose(sorted(known.items())), method="makima")
    scores = curve(fine) + log_prior(fine)
    odds = np.exp(scores - scores.max())
    return fine, odds / odds.sum()


@dataclass(frozen=True)
class _Photo:
    segments: Segments
    aspect: float
    horizon_v: float | None

    def with_focal(self, projection: Projection, hfov_deg: float | None) -> TiltFit:
        """The fit at the mean of the log focal length's posterior, unless it is given."""
        if hfov_deg is not None:
            return self.with_horizon_row(projection, hfov_deg)
        is_flat = projection == "perspective"
        if is_flat:
            spread, steps = PHOTO_FOCAL_SPREAD, FOCAL_STEPS
            usual_focal = PHOTO_FOCAL * max(1, 1 / self.aspect)
        else:
            spread = STRIP_FOCAL_SPREAD
            usual_focal = 1 / np.radians(min(STRIP_VFOV_DEG * self.aspect, 240))
            widest_rad = np.radians(min(180 * self.aspect, 355))
            steps = np.linspace(-np.log(widest_rad * usual_focal) / spread, 2, 7)

        def hfov_at(step: float) -> float:
            span = 1 / (usual_focal * np.exp(step * spread))
            return float(np.degrees(2 * np.arctan(span / 2) if is_flat else span))

        fine, chances = _posterior(
            steps,
            lambda step: FOCAL_EVIDENCE * self.fit(self.lens(projection, hfov_at(step))).log_score,
            lambda step: -0.5 * step**2,
        )
        mean = float(chances @ fine)
        fit = self.with_horizon_row(projection, hfov_at(mean))
        focal_spread = np.hypot(spread * np.sqrt(chances @ (fine - mean) ** 2), LEAST_FOCAL_SPREAD)
        camera = replace(fit.camera, focal_spread=float(focal_spread))
        return TiltFit(camera, fit.log_score - 0.5 * mean**2)

    def as_fisheye(self, hfov_deg: float | None) -> TiltFit:
        """The best of a few focal lengths, since such cameras are much alike."""
        wide = Camera("perspective", FISHEYE_DEG, self.aspect, is_fisheye=True)
        usual = wide.zoomed(max(-np.log(self.aspect), 0))
        lenses = [usual.zoomed(step * FISHEYE_FOCAL_SPREAD) for step in FISHEYE_STEPS]
        if hfov_deg is not None:
            lenses = [replace(usual, hfov_deg=float(hfov_deg))]
        fits = []
        for lens in lenses:
            step = np.log(lens.focal_widths / usual.focal_widths) / FISHEYE_FOCAL_SPREAD
            spread = FISHEYE_FOCAL_SPREAD if hfov_deg is None else 0.0
            fits.append(_favoured(self.fit(replace(lens, focal_spread=spread)), -0.5 * step**2))
        return max(fits, key=lambda fit: fit.log_score)

    def with_horizon_row(self, projection: Projection, hfov_deg: float) -> TiltFit:
        """The fit of one field of view. A panorama may have lost more at the top or the bottom."""
        lens = self.lens(projection, hfov_deg)
        centred = self.fit(lens)
        if not _is_cropped(lens) or self.horizon_v is not None or not len(self.segments):
            return centred
        # Neither edge of the image can lie beyond a pole.
        pole_v = 90 * lens.aspect / hfov_deg if projection == "equirectangular" else 1.0
        lowest_v = min(pole_v, 0.85)
        fine, chances = _posterior(
            np.linspace(1 - lowest_v, lowest_v, 9 if lens.is_full_circle else 5),
            lambda axis_v: self.fit(replace(lens, axis_v=axis_v)).log_score,
            np.zeros_like,
            zooms=3 if lens.is_full_circle else 1,
        )
        shifted = _favoured(self.fit(replace(lens, axis_v=float(chances @ fine))), -3.0)
        return max(centred, shifted, key=lambda fit: fit.log_score)

    def settled(self, fit: TiltFit) -> Camera:
        """The camera, but a full panorama keeps its tilt only as far as all its sides agree."""
        if not fit.camera.is_full_circle or self.horizon_v is not None:
            return fit.camera
        lens = replace(fit.camera, pitch_deg=0.0, roll_deg=0.0)
        tilted = fit_tilt(self.segments, lens, EVEN_HANDED_TILT)
        pinned = TiltPrior(PINNED_SPREAD_DEG, PINNED_SPREAD_DEG, EVEN_HANDED_TILT.most_per_sector)
        gain = tilted.log_score - fit_tilt(self.segments, lens, pinned).log_score
        chance = float(expit(gain - LEVELLED_LOG_ODDS))
        pitch_deg, roll_deg = tilted.camera.pitch_deg, tilted.camera.roll_deg
        return replace(lens, pitch_deg=chance * pitch_deg, roll_deg=chance * roll_deg)

    def lens(self, projection: Projection, hfov_deg: float) -> Camera:
        aspect = self.aspect
        if projection == "equirectangular":
            # No image is higher than pole to pole: one that seems so has been stretched.
            aspect = max(aspect, hfov_deg / 180)
        return Camera(projection, float(hfov_deg), aspect)

    def fit(self, lens: Camera) -> TiltFit:
        prior = PHOTO_TILT if lens.projection == "perspective" else PANORAMA_TILT
        if self.horizon_v is None:
            return fit_tilt(self.segments, lens, prior)
        if _is_cropped(lens):
            lens = replace(lens, axis_v=self.horizon_v)
        below_axis_deg = -float(lens.to_angles(0.5, self.horizon_v)[1])
        fit = fit_tilt(
            self.segments,
            replace(lens, pitch_deg=below_axis_deg),
            replace(prior, pitch_spread_deg=PINNED_SPREAD_DEG),
        )
        slope = np.tan(np.radians(below_axis_deg)) * np.cos(np.radians(fit.camera.roll_deg))
        return replace(
            fit, camera=replace(fit.camera, pitch_deg=float(np.degrees(np.arctan(slope))))
        )


def _is_cropped(lens: Camera) -> bool:
    """Whether the lens is a panorama that stops short of the poles."""
    if lens.projection == "equirectangular":
        return 360 * lens.aspect / lens.hfov_deg > CROPPED_ASPECT
    return lens.projection == "cylindrical"
