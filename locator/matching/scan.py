"""Scoring every scene at every heading.

A descriptor is a short Fourier series of bearing per channel: a constant, HARMONICS cosines and
as many sines. Multiplying two gives the series of their score over headings. Scenes are stored
in blocks, byte by byte, so that one instruction works on many of them.
"""

import numpy as np
from numpy.typing import NDArray

from locator.compiled import compiled, inlined

CHANNELS = 11
HARMONICS = 11
WAVES = 2 * HARMONICS + 1
DESCRIPTOR_BYTES = WAVES * CHANNELS
DESCRIPTOR_SCALE = 360.0
BLOCK = 64
_COSINE, _SINE = 1, 1 + HARMONICS


def to_blocks(descriptors: NDArray[np.int8]) -> NDArray[np.int8]:
    padded = np.pad(descriptors, ((0, -len(descriptors) % BLOCK), (0, 0)))
    return np.ascontiguousarray(padded.reshape(-1, BLOCK, DESCRIPTOR_BYTES).transpose(0, 2, 1))


def from_blocks(blocks: NDArray[np.int8], scenes: NDArray[np.integer]) -> NDArray[np.int8]:
    return blocks[scenes // BLOCK, :, scenes % BLOCK]


def heading_waves(headings_rad: NDArray) -> NDArray[np.float32]:
    """[heading, wave]: a score's series times this is its value at each heading."""
    angles = np.outer(headings_rad, np.arange(1, HARMONICS + 1))
    waves = np.hstack([np.ones((len(angles), 1)), np.cos(angles), np.sin(angles)])
    return (waves / DESCRIPTOR_SCALE).astype(np.float32)


@compiled
def best_scores(
    blocks: NDArray[np.int8], wanted: NDArray[np.int64], view: NDArray, waves: NDArray
) -> NDArray[np.float32]:
    """[wanted block, scene]: the score at the best of the headings."""
    best = np.empty((len(wanted), BLOCK), np.float32)
    series, highest = np.empty((WAVES, BLOCK), np.float32), np.empty(BLOCK, np.float32)
    for number in range(len(wanted)):
        _multiply(blocks[wanted[number]], view, series)
        highest[:] = -1e9
        for heading in range(len(waves)):
            for lane in range(BLOCK):
                score = np.float32(0)
                for wave in range(WAVES):
                    score += waves[heading, wave] * series[wave, lane]
                highest[lane] = score if score > highest[lane] else highest[lane]
        best[number] = highest
    return best


def heading_scores(descriptors: NDArray[np.int8], view: NDArray, waves: NDArray) -> NDArray:
    """[scene, heading] for a few scenes."""
    blocks = to_blocks(descriptors)
    series = np.empty((len(blocks), WAVES, BLOCK), np.float32)
    for block, out in zip(blocks, series, strict=True):
        _multiply(block, view, out)
    return series.transpose(0, 2, 1).reshape(-1, WAVES)[: len(descriptors)] @ waves.T


@inlined
def _multiply(block: NDArray[np.int8], view: NDArray, series: NDArray) -> None:
    """Loops of a fixed length unroll, and the loop over lanes around them becomes vectors."""
    bytes_ = block.reshape(WAVES, CHANNELS, BLOCK)
    for lane in range(BLOCK):
        total = np.float32(0)
        for channel in range(CHANNELS):
            total += view[0, channel] * np.float32(bytes_[0, channel, lane])
        series[0, lane] = total
    for harmonic in range(HARMONICS):
        cosine, sine = _COSINE + harmonic, _SINE + harmonic
        for lane in range(BLOCK):
            even = odd = np.float32(0)
            for channel in range(CHANNELS):
                map_cosine = np.float32(bytes_[cosine, channel, lane])
                map_sine = np.float32(bytes_[sine, channel, lane])
                even += view[cosine, channel] * map_cosine + view[sine, channel] * map_sine
                odd += view[cosine, channel] * map_sine - view[sine, channel] * map_cosine
            series[cosine, lane], series[sine, lane] = even, odd
