"""Spatial pyramids of object boxes, ranked by chi-squared distance through an inverted index.

Glistrup, Rudinac and Jónsson, "Urban Image Geo-Localization Using Open Data on Public Spaces",
CBMI 2022. The cells divide a whole north-aligned panorama. A box is stored as one number: its
class and its centre's cell on the finest level.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gisdata.classes import CLASSES
from locator.compiled import compiled, inlined
from locator.vision.observation import Sighting
from locator.vision.sightings import BOX_LABELS

FINEST_LEVEL = 5
_DRAWN = [label.name.lower() for label in BOX_LABELS]
# Scenes that are drawn from the map have the first few. Those of PanorAMS come with all 24.
CLASS_NAMES = tuple(dict.fromkeys(_DRAWN + [n for n, row in CLASSES.items() if row.panorams_name]))
LEAST_CONFIDENCE = 0.3
MOST_BOXES = 255  # that the inverted index can count in one bin
_SIDE = 2**FINEST_LEVEL
_BLOCK = 2**16  # scenes that one part of the inverted index covers


class Boxes(NamedTuple):
    """The boxes of scene s are codes[starts[s]:starts[s + 1]]."""

    starts: NDArray[np.int64]
    codes: NDArray[np.uint16]


@compiled
def encode(boxes: NDArray[np.float32], heading_deg: float) -> NDArray[np.uint16]:
    """Codes of the rows of `find_boxes`, once turned to north."""
    codes, count = np.empty(len(boxes), np.uint16), 0
    for box in range(len(boxes)):
        if boxes[box, 5] >= LEAST_CONFIDENCE:
            column = int((boxes[box, 1] + heading_deg + 180) % 360 / 360 * _SIDE) % _SIDE
            row = min(max(int((90 - boxes[box, 2]) / 180 * _SIDE), 0), _SIDE - 1)
            codes[count] = (int(boxes[box, 0]) * _SIDE + row) * _SIDE + column
            count += 1
    return codes[:count]


def encode_sightings(sightings: Iterable[Sighting], heading_deg: float) -> NDArray[np.uint16]:
    rows = [
        (CLASS_NAMES.index(s.class_name), s.bearing_deg, s.elevation_deg, 0, 0, s.confidence)
        for s in sightings
        if s.class_name in CLASS_NAMES
    ]
    return encode(np.array(rows, np.float32).reshape(-1, 6), float(heading_deg))


def class_of(codes: NDArray[np.uint16]) -> NDArray:
    """Positions in CLASS_NAMES."""
    return codes // _SIDE**2


@inlined
def _first_bin(level: int) -> int:
    return len(CLASS_NAMES) * (4**level - 1) // 3


@inlined
def _bin(code: int, level: int) -> int:
    shift = FINEST_LEVEL - level
    kind, row, column = code // _SIDE**2, code // _SIDE % _SIDE, code % _SIDE
    return _first_bin(level) + (((kind << level) + (row >> shift) << level) + (column >> shift))


def _bin_weights(levels: int) -> NDArray:
    """What one box adds to each bin, such that it adds 1 in all."""
    weights = 0.5 ** (levels - np.arange(levels + 1))
    return np.repeat(weights / weights.sum(), len(CLASS_NAMES) * 4 ** np.arange(levels + 1))


@compiled
def _count(codes: NDArray[np.uint16], levels: int) -> NDArray:
    counts = np.zeros(_first_bin(levels + 1))
    for code in codes.astype(np.int64):
        for level in range(levels + 1):
            counts[_bin(code, level)] += 1
    return counts


def dense_descriptor(codes: NDArray[np.uint16], levels: int) -> NDArray:
    """The paper's descriptor for L = `levels`. It sums to 1, or to 0 without boxes."""
    return _count(codes, levels) * _bin_weights(levels) / max(len(codes), 1)


class PyramidIndex:
    """For each bin, the scenes that have boxes in it, and how many."""

    def __init__(self, boxes: Boxes, scenes: NDArray[np.integer], levels: int = FINEST_LEVEL):
        if not 0 <= levels <= FINEST_LEVEL:
            raise ValueError(f"A pyramid has levels 0 to {FINEST_LEVEL}, not {levels}.")
        self.levels, self.bin_weights = levels, _bin_weights(levels)
        self.sizes = (boxes.starts[scenes + 1] - boxes.starts[scenes]).astype(np.float64)
        self.parts = {
            first: _invert(boxes.starts, boxes.codes, scenes[first : first + _BLOCK], levels)
            for first in range(0, len(scenes), _BLOCK)
        }
        # A detector's other classes count only where the scenes have them too.
        self.is_counted = np.arange(len(CLASS_NAMES)) < len(_DRAWN)
        for bin_starts, _, _ in self.parts.values():
            self.is_counted |= np.diff(bin_starts[: len(CLASS_NAMES) + 1]) > 0

    def distances(self, codes: NDArray[np.uint16]) -> NDArray[np.float64]:
        """Sum of (a - b)^2 / (a + b) between these boxes' descriptor and each scene's."""
        codes = codes[self.is_counted[class_of(codes)]]
        counts = _count(codes, self.levels)
        bins = np.flatnonzero(counts > 0)
        shares, weights = counts[bins] / max(len(codes), 1), self.bin_weights[bins]
        shared = np.zeros(len(self.sizes))
        for first, part in self.parts.items():
            _add_shared(*part, bins, shares, weights, self.sizes[first:], shared[first:])
        return float(len(codes) > 0) + (self.sizes > 0) - 4 * shared


@compiled
def _invert(starts: NDArray, codes: NDArray, scenes: NDArray, levels: int) -> tuple:
    bin_count = _first_bin(levels + 1)
    bin_starts = np.zeros(bin_count + 1, np.int64)
    members, counts = np.empty(0, np.uint16), np.empty(0, np.uint8)
    for is_filling in (False, True):  # the first pass only measures each bin
        ends, last_member = bin_starts[:-1].copy(), np.full(bin_count, -1)
        for member, scene in enumerate(scenes):
            for box in range(starts[scene], starts[scene + 1]):
                for level in range(levels + 1):
                    at = _bin(codes[box], level)
                    if last_member[at] != member:
                        last_member[at] = member
                        ends[at] += 1
                    if is_filling:
                        members[ends[at] - 1] = member
                        counts[ends[at] - 1] += 1
        if not is_filling:
            bin_starts[1:] = np.cumsum(ends)
            members = np.empty(bin_starts[-1], np.uint16)
            counts = np.zeros(bin_starts[-1], np.uint8)
    return bin_starts, members, counts


@compiled
def _add_shared(
    bin_starts: NDArray,
    members: NDArray,
    counts: NDArray,
    bins: NDArray,
    shares: NDArray,
    weights: NDArray,
    sizes: NDArray,
    shared: NDArray,
) -> None:
    for number, at in enumerate(bins):
        share, weighted = shares[number], weights[number] * shares[number]
        for entry in range(np.uint64(bin_starts[at]), np.uint64(bin_starts[at + 1])):
            member, count = members[entry], counts[entry]
            shared[member] += weighted * count / (share * sizes[member] + count)
