"""How well one thing stands in a relation to another, as a viewer sees them."""

from typing import get_args

import numpy as np
from numpy.typing import NDArray

from locator.compiled import inlined
from locator.witness.sketch import Relation
from locator.witness.surroundings import BEARING_DEG, FARTHEST_M, HALF_WIDTH_DEG, NEAREST_M

BELL_AREA = 2.4  # under `bell`
RELATIONS: tuple[Relation, ...] = get_args(Relation)  # a relation's code is its position here
_NEAR, _LEFT_OF, _RIGHT_OF, _IN_FRONT_OF, _OPPOSITE = (
    RELATIONS.index(name) for name in ("near", "left_of", "right_of", "in_front_of", "opposite")
)


@inlined
def bell(spreads: float) -> float:
    """Close to a normal curve of height 1, but cheaper, and 0 beyond 4 spreads."""
    root = max(np.float32(1) - np.float32(1 / 16) * spreads * spreads, np.float32(0))
    root *= root
    root *= root
    return root * root  # type: ignore[return-value]  # float32 keeps the callers' loops vectorised


@inlined
def turn_deg(from_deg: float, to_deg: float) -> float:
    """The shorter turn, clockwise if positive."""
    turn = to_deg - from_deg
    return turn - np.float32(360) * np.floor(turn * np.float32(1 / 360) + np.float32(0.5))


@inlined
def related(relation: int, guest: NDArray[np.float32], host: NDArray[np.float32]) -> float:
    """From 0 to 1, for "the guest is behind the host" and the like."""
    rightwards_deg = turn_deg(host[BEARING_DEG], guest[BEARING_DEG])
    gap_deg = max(abs(rightwards_deg) - host[HALF_WIDTH_DEG] - guest[HALF_WIDTH_DEG], 0)
    if relation == _OPPOSITE:
        return bell(max(60 - abs(rightwards_deg), 0) / 25)
    if relation == _NEAR:
        across_m = np.radians(gap_deg) * min(guest[NEAREST_M], host[NEAREST_M])
        along_m = max(guest[NEAREST_M] - host[FARTHEST_M], host[NEAREST_M] - guest[FARTHEST_M], 0)
        return bell(np.sqrt(across_m**2 + along_m**2) / 10)
    if relation in (_LEFT_OF, _RIGHT_OF):
        wrong_deg = rightwards_deg if relation == _LEFT_OF else -rightwards_deg
        return bell(max(wrong_deg, 0) / 8) * bell(gap_deg / 45)
    farther_m = guest[NEAREST_M] - host[NEAREST_M]
    wrong_m = farther_m if relation == _IN_FRONT_OF else -farther_m
    return bell(max(wrong_m, 0) / 2) * bell(gap_deg / 20)
