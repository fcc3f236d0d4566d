"""What a search is told, and what it answers."""

from dataclasses import dataclass

from locator.vision.camera import Camera

HIT_RADIUS_M = 10.0
PLACE_SEPARATION_M = 20.0
RELIABLE_PROBABILITY = 0.5


class EmptyArea(ValueError):
    def __init__(self) -> None:
        super().__init__(
            "The search area holds no place where a camera can stand. "
            "Check that it lies in this city, as west, south, east, north."
        )


@dataclass(frozen=True)
class Hints:
    heading_deg: float | None = None  # of the first photo's centre column, from true north
    heading_tolerance_deg: float = 5.0  # to either side
    within: tuple[float, float, float, float] | None = None  # west, south, east, north


@dataclass(frozen=True)
class ViewPose:
    heading_deg: float
    camera: Camera


@dataclass(frozen=True)
class Candidate:
    lat: float
    lon: float
    heading_deg: float
    probability: float  # that the camera stood within HIT_RADIUS_M
    score: float  # higher is better; comparable between searches of the same observations
    camera_height_m: float
    views: tuple[ViewPose, ...]  # one per observation


@dataclass(frozen=True)
class Ranking:
    candidates: tuple[Candidate, ...]
    heat: tuple[tuple[float, float, float], ...]  # latitude, longitude, weight in (0, 1]
    reliable: bool
    model_version: str
