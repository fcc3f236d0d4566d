"""The detector's own mistakes, made on a simulated view."""

import numpy as np
from numpy.random import lognormal, normal, poisson, randint, random, uniform
from numpy.typing import NDArray

from locator.compiled import compiled
from locator.evaluation.clutter import chance
from locator.evaluation.noise import draw, draw_wave
from locator.vision.level_view import HORIZON_ROW, ROWS
from locator.vision.observation import Label

_MISTAKES = np.array(
    [
        Label[name]
        for name in ["BUILDING", "BUILDING", "TREE", "FENCE", "VEHICLE", "VEHICLE", "PATH", "ROAD"]
    ]
    + [Label.GRASS, Label.WATER, Label.SKY, Label.UNKNOWN],
    np.uint8,
)


@compiled
def mislabel(view: NDArray[np.uint8], harshness: float) -> None:
    """Wrong blotches, mostly near the horizon, and edges that are a little off."""
    columns = len(view)
    for _ in range(poisson(30 * harshness * random() ** 2)):
        label = _MISTAKES[randint(len(_MISTAKES))]
        row = normal(HORIZON_ROW - 8, 12) if chance(0.85) else uniform(0, ROWS)
        if row > HORIZON_ROW + 4:
            label = _MISTAKES[randint(4)] if chance(0.7) else Label.SKY.value
        elif label == Label.SKY:
            continue
        centre, half = uniform(0, columns), lognormal(0, 0.7) * columns / 128
        half_rows = lognormal(1.1, 0.5)
        for column in range(int(centre - half), int(centre + half) + 1):
            view[column % columns, max(int(row - half_rows), 0) : max(int(row + half_rows), 0)] = (
                label
            )
    _blur_skyline(view)
    drift, roughness = 0.0, harshness * uniform(0.1, 0.8)
    for column in view:
        drift = 0.7 * drift + roughness * normal()
        _shift_rows(column, round(drift))


@compiled
def _blur_skyline(view: NDArray[np.uint8]) -> None:
    """A detector fills narrow gaps, rounds corners and lets things spill into the sky."""
    columns, tops = len(view), _skyline(view)
    reach, filling, rounding, spill = columns // 128, random(), 0.4 * random(), uniform(0, 2.5)
    for column in range(columns):
        top, left, right = tops[column], tops[column - reach], tops[(column + reach) % columns]
        blurred = top + filling * max(min(left, right) - top, 0) + spill
        blurred += rounding * min(max((left + right) / 2 - top, -12), 12)
        label = view[column, top - 1]
        if label == Label.TREE:
            blurred += normal(0, 0.035 * (top - HORIZON_ROW))
        if label == Label.TREE or label == Label.BUILDING:
            view[column, top : int(blurred)] = label
            view[column, max(int(blurred), HORIZON_ROW) : top] = Label.SKY.value


@compiled
def _shift_rows(column: NDArray[np.uint8], up: int) -> None:
    """Move a column's labels up or down, repeating the end that comes free."""
    if up > 0:
        for row in range(ROWS - 1, 0, -1):
            column[row] = column[max(row - up, 0)]
    elif up < 0:
        for row in range(ROWS - 1):
            column[row] = column[min(row - up, ROWS - 1)]


@compiled
def smudge(view: NDArray[np.uint8], harshness: float, seed: int) -> None:
    """Edges that wander, as a detector's do: it sees in patches of about three degrees."""
    _smudge_bases(view, (0.5 + harshness) * (0.5 + draw(seed, 20)), seed)
    _smudge_roofs(view, (0.4 + harshness) * (0.2 + draw(seed, 21)), seed)
    columns, source = len(view), view.copy()
    for column in range(columns):
        sway = draw_wave(column / columns * 20, seed, 22) * harshness * draw(seed, 23)
        view[column] = source[(column + round(sway * columns / 128)) % columns]


@compiled
def _smudge_bases(view: NDArray[np.uint8], strength: float, seed: int) -> None:
    columns = len(view)
    dips = np.zeros(columns, np.int64)  # rows of wall below the horizon
    for column in range(columns):
        while dips[column] < HORIZON_ROW - 1:
            if view[column, HORIZON_ROW - 1 - dips[column]] != Label.BUILDING:
                break
            dips[column] += 1
    step, spill = columns // 128, 2.5 * draw(seed, 24) - 0.5
    for column in range(columns):
        if view[column, HORIZON_ROW] != Label.BUILDING:
            continue
        dip = 0.0
        for offset in range(-2, 3):
            dip += dips[(column + offset * step) % columns] * (3 - abs(offset)) / 9
        turn = column / columns
        dip *= 1 + 0.14 * strength * draw_wave(turn * 7, seed, 25)
        dip += spill + strength * (
            1.3 * draw_wave(turn * 11, seed, 26) + draw_wave(turn * 45, seed, 27)
        )
        old, new = HORIZON_ROW - dips[column], HORIZON_ROW - min(max(round(dip), 0), HORIZON_ROW)
        view[column, new:old] = Label.BUILDING.value
        view[column, old:new] = view[column, old - 1]


@compiled
def _smudge_roofs(view: NDArray[np.uint8], strength: float, seed: int) -> None:
    columns, tops = len(view), _skyline(view)
    for column in range(columns):
        top, turn = tops[column], column / columns
        if view[column, top - 1] != Label.BUILDING:
            continue
        ripple = 0.7 * draw_wave(turn * 90, seed, 28) + draw_wave(turn * 25, seed, 29)
        new = top + strength * ripple * min(0.5 + 0.03 * (top - HORIZON_ROW), 1.8)
        # Eaves and balconies reach past a corner.
        beside = max(tops[column - columns // 128], tops[(column + columns // 128) % columns])
        if beside > top + 12 and draw(seed + int(turn * 32), 30) < 0.4 * strength:
            new += (beside - top) * draw(seed + int(turn * 32), 31)
        view[column, top : round(new)] = Label.BUILDING.value
        view[column, max(round(new), HORIZON_ROW + 1) : top] = Label.SKY.value


@compiled
def _skyline(view: NDArray[np.uint8]) -> NDArray[np.int64]:
    """Each column's first row of sky."""
    tops = np.full(len(view), HORIZON_ROW)
    for column in range(len(view)):
        while tops[column] < ROWS and view[column, tops[column]] != Label.SKY:
            tops[column] += 1
    return tops
