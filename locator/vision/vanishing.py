"""The tilt of a known lens, from the vanishing points of its straight edges.

An edge is upright, runs along one of two level directions, or is clutter. Its error is the angle,
in the image, between it and the way to its vanishing point, so scores compare across lenses.
A pose is four angles in radians: pitch, roll and the bearings of the two level directions.
"""

from dataclasses import dataclass, replace

import numpy as np

from locator.vision.camera import Camera, Floats
from locator.vision.segments import Segments

# Shares of upright edges and of each level direction, against clutter's 1.
SHARES = np.array([0.6, 0.35, 0.35], np.float32)
# Old facades lean, while their sills stay level.
BASE_ERRORS_RAD = np.radians([[1.0], [0.4], [0.4]]).astype(np.float32)
END_ERROR_PX = 0.4
# Neighbouring edges share their errors, so each counts for less than one observation.
EVIDENCE_PER_EDGE = 0.3
FULL_WEIGHT_PX = 30.0
SECTORS = 8
# Below this a panorama shows its own vehicle, tripod or logo, which tilt with the camera.
NADIR_RAD = np.radians(-50)
# Most corners are square, but a street may also bend or fork at any angle.
SQUARE_ODDS, SQUARE_SPREAD_RAD = 40.0, np.radians(2.5)
PRIOR_FREEDOM = 4.0

SEED_EDGES, SEED_ERROR_RAD, SEEDS = 160, np.radians(1.5), 3
SEED_STEPS = np.sinh(np.linspace(-2.2, 2.2, 25)) * 1.1  # in spreads of the prior
SEED_BEARINGS_RAD = np.radians(np.arange(0, 180, 3))
REFINEMENT_BLURS_RAD = np.radians([1.5, 1.0, 0.6, 0.3, 0.0, 0.0, 0.0])


@dataclass(frozen=True)
class TiltPrior:
    """Student's t around the lens's own pitch and roll."""

    pitch_spread_deg: float
    roll_spread_deg: float
    most_per_sector: float = np.inf  # caps the evidence of one side, which may be a leaning facade


@dataclass(frozen=True)
class TiltFit:
    camera: Camera
    log_score: float  # against every edge being clutter


def fit_tilt(segments: Segments, lens: Camera, prior: TiltPrior) -> TiltFit:
    """The most probable pitch and roll of `lens`."""
    if not len(segments):
        return TiltFit(lens, float(np.log1p(SQUARE_ODDS)))
    model = _EdgeModel(segments, lens, prior)
    poses = model.seed_poses()
    for blur_rad in REFINEMENT_BLURS_RAD:
        poses = model.refine(poses, blur_rad)
    scores = model.log_score(poses)
    pitch_deg, roll_deg = np.degrees(poses[scores.argmax(), :2]).tolist()
    return TiltFit(replace(lens, pitch_deg=pitch_deg, roll_deg=roll_deg), float(scores.max()))


def _directions(poses: Floats) -> Floats:
    """Up, then each level direction, in the camera's axes: (..., 2 + k) to (..., 1 + k, 3)."""
    sin, cos = np.sin(poses), np.cos(poses)
    sin_pitch, cos_pitch, sin_roll, cos_roll = sin[..., 0], cos[..., 0], sin[..., 1], cos[..., 1]
    # The rows of Camera.rotation, for many poses at once.
    right = np.stack([cos_roll, np.zeros_like(cos_roll), sin_roll], -1)
    forward = np.stack([sin_pitch * sin_roll, cos_pitch, -sin_pitch * cos_roll], -1)
    up = np.stack([-cos_pitch * sin_roll, sin_pitch, cos_pitch * cos_roll], -1)
    level = sin[..., 2:, None] * right[..., None, :] + cos[..., 2:, None] * forward[..., None, :]
    return np.concatenate([up[..., None, :], level], -2).astype(np.float32)


def error_density(errors_rad: Floats, variances: Floats) -> Floats:
    """Of an error, against clutter's uniform one: Student's t with 3 degrees of freedom."""
    return (2 / np.sqrt(3 * variances)) / np.square(1 + np.square(errors_rad) / (3 * variances))


def _square_odds(poses: Floats) -> tuple[Floats, Floats]:
    """Odds that the two level directions form a square corner, and how far they are from one."""
    skew_rad = (poses[:, 3] - poses[:, 2]) % np.pi - np.pi / 2
    return SQUARE_ODDS * np.exp(-0.5 * (skew_rad / SQUARE_SPREAD_RAD) ** 2), skew_rad


class _EdgeModel:
    def __init__(self, segments: Segments, lens: Camera, prior: TiltPrior) -> None:
        along_px = segments.directions
        across_px = along_px[:, ::-1] * [1, -1]
        points_px = segments.middles_px + np.stack([0 * along_px, along_px, across_px]) / 2
        u, v = np.moveaxis(points_px / segments.size_px, -1, 0)
        bearing, elevation = np.radians(replace(lens, pitch_deg=0, roll_deg=0).to_angles(u, v))
        level = np.cos(elevation)
        middle, along, across = np.stack(
            [np.sin(bearing) * level, np.cos(bearing) * level, np.sin(elevation)], -1
        )
        # Dotted with a direction, these give the way to its vanishing point across and along
        # each edge in the image, whatever the projection.
        self.across = (np.cross(middle, along).T * segments.size_px[0]).astype(np.float32)
        self.along = (np.cross(middle, across).T * segments.size_px[0]).astype(np.float32)
        lengths_px = segments.lengths_px.astype(np.float32)
        self.variances = BASE_ERRORS_RAD**2 + (END_ERROR_PX / lengths_px) ** 2
        weights = EVIDENCE_PER_EDGE * np.sqrt(lengths_px / FULL_WEIGHT_PX)
        weights *= (elevation[0] > NADIR_RAD) | (lens.projection == "perspective")
        sectors = (segments.middles_px[:, 0] / segments.size_px[0] * SECTORS).astype(int)
        crowding = np.bincount(sectors, weights)[sectors] / prior.most_per_sector
        self.weights = (weights / (1 + crowding)).astype(np.float32)
        self.usual_tilt_rad = np.radians([lens.pitch_deg, lens.roll_deg])
        self.spreads_rad = np.radians([prior.pitch_spread_deg, prior.roll_spread_deg])

    def errors_rad(self, poses: Floats, edges: int | None = None) -> Floats:
        """Tangent of each edge's error towards each direction: (..., direction, edge)."""
        directions = _directions(poses)
        flat = directions.reshape(-1, 3)
        along = flat @ self.along[:, :edges]
        tangents = flat @ self.across[:, :edges] / np.where(along == 0, np.float32(1e-9), along)
        return np.clip(tangents, -2, 2).reshape(*directions.shape[:-1], -1)

    def log_tilt_prior(self, poses: Floats) -> Floats:
        offsets = (poses[..., :2] - self.usual_tilt_rad) / self.spreads_rad
        return -(PRIOR_FREEDOM + 1) / 2 * np.log1p(offsets**2 / PRIOR_FREEDOM).sum(-1)

    def log_score(self, poses: Floats) -> Floats:
        fits = SHARES @ error_density(self.errors_rad(poses), self.variances)
        corner = np.log1p(_square_odds(poses)[0])
        return np.log1p(fits) @ self.weights + self.log_tilt_prior(poses) + corner

    def seed_poses(self) -> Floats:
        """Starting points from a coarse grid: each pitch's best roll, then its best bearings."""
        weights = self.weights[:SEED_EDGES]
        variances = self.variances[:, :SEED_EDGES] + np.float32(SEED_ERROR_RAD**2)
        steps = np.stack(np.meshgrid(SEED_STEPS, SEED_STEPS, indexing="ij"), -1)
        tilts = self.usual_tilt_rad + steps * self.spreads_rad
        upright = SHARES[0] * error_density(
            self.errors_rad(tilts, SEED_EDGES)[:, :, 0], variances[0]
        )
        rolls = (np.log1p(upright) @ weights + self.log_tilt_prior(tilts)).argmax(1)
        rows = np.arange(len(rolls))
        poses, fits = tilts[rows, rolls], upright[rows, rolls]

        fans = np.hstack([poses, np.tile(SEED_BEARINGS_RAD, (len(rows), 1))])
        level = SHARES[1] * error_density(self.errors_rad(fans, SEED_EDGES)[:, 1:], variances[1])
        for _ in range(2):
            best = (np.log1p(fits[:, None] + level) @ weights).argmax(1)
            fits = fits + level[rows, best]
            poses = np.column_stack([poses, SEED_BEARINGS_RAD[best]])

        scores = np.log1p(fits) @ weights + self.log_tilt_prior(poses)
        free = poses[[*np.argsort(-scores)[:SEEDS], len(rows) // 2]]
        return np.vstack([free, np.column_stack([free[:, :3], free[:, 2] + np.pi / 2])])

    def refine(self, poses: Floats, blur_rad: float) -> Floats:
        """One reweighted Gauss-Newton step for each pose."""
        nudge_rad = 1e-3
        nudged = self.errors_rad(poses[:, None] + np.eye(5, 4, -1) * nudge_rad)
        errors = nudged[:, 0]
        slopes = ((nudged[:, 1:] - errors[:, None]) / nudge_rad).reshape(len(poses), 4, -1)
        variances = self.variances + np.float32(blur_rad**2)
        fits = SHARES[:, None] * error_density(errors, variances)
        belongs = fits / (1 + fits.sum(1, keepdims=True))
        # An edge on top of a vanishing point swings wildly, and would freeze the step.
        steady = np.abs(slopes).max(1).reshape(errors.shape) < 30
        precisions = steady * self.weights * belongs * 4 / (3 * variances + errors**2)
        weighted = slopes * precisions.reshape(len(poses), 1, -1)
        curvature = weighted @ slopes.transpose(0, 2, 1) + np.eye(4)
        gradient = (weighted @ errors.reshape(len(poses), -1, 1))[..., 0].astype(float)

        offsets_rad = poses[:, :2] - self.usual_tilt_rad
        pulls = (PRIOR_FREEDOM + 1) / (PRIOR_FREEDOM * self.spreads_rad**2 + offsets_rad**2)
        curvature[:, [0, 1], [0, 1]] += pulls
        gradient[:, :2] += pulls * offsets_rad
        odds, skew_rad = _square_odds(poses)
        squaring, opening = odds / (1 + odds) / SQUARE_SPREAD_RAD**2, np.array([0, 0, -1, 1])
        curvature += squaring[:, None, None] * np.outer(opening, opening)
        gradient += (squaring * skew_rad)[:, None] * opening
        return poses - np.linalg.solve(curvature, gradient[..., None])[..., 0]
