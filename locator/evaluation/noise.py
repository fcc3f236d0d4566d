"""Random numbers that depend only on a key, so that every ray meets the same invented thing."""

import numpy as np

from locator.compiled import inlined


@inlined
def draw(key: int, salt: int) -> float:
    """In [0, 1)."""
    mixed = (key * 0x9E3779B1 + salt * 0x85EBCA6B) & 0xFFFFFFFF
    mixed = ((mixed ^ (mixed >> 15)) * 0x2C1B3C6D) & 0xFFFFFFFF
    mixed = ((mixed ^ (mixed >> 13)) * 0x297A2D39) & 0xFFFFFFFF
    return (mixed ^ (mixed >> 16)) / 2**32


@inlined
def draw_spread(key: int, salt: int) -> float:
    """With a deviation of about 1 around 0, and long tails."""
    share = 0.002 + 0.996 * draw(key, salt)
    return 0.55 * np.log(share / (1 - share))


@inlined
def draw_wave(position: float, key: int, salt: int) -> float:
    """Like `draw_spread`, changing smoothly over one unit of position."""
    knot = int(np.floor(position))
    low, high = draw_spread(key + 7919 * knot, salt), draw_spread(key + 7919 * (knot + 1), salt)
    return low + (position - knot) * (high - low)
