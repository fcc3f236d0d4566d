"""Which mapped things a sketch's items mean at one pose, and how well they fit."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from locator.matching.index import CityIndex
from locator.witness.fitting import fit_items
from locator.witness.habits import MIDDLING, fitted_habits
from locator.witness.likeness import tabulate_likeness
from locator.witness.options import HEADINGS
from locator.witness.packing import pack_items
from locator.witness.ranking import mapped_items
from locator.witness.scoring import SCENE_BLUR_M
from locator.witness.sketch import Sketch
from locator.witness.surroundings import BEARING_DEG, NEAREST_M, look_around


@dataclass(frozen=True)
class Match:
    fit: float  # from 0 to 1
    xy_m: list[list[float]]  # of the things meant; for a denial, of the one that most belies it


def match_items(
    index: CityIndex, xy_m: NDArray, grid_heading_deg: float, sketch: Sketch
) -> dict[int, Match]:
    """By item id. An item whose class the map lacks has no match."""
    items = mapped_items(index, sketch)
    packed, habit = pack_items(items), fitted_habits()[MIDDLING]
    likeness = tabulate_likeness(packed, habit, SCENE_BLUR_M)
    around = look_around(index.world, xy_m.astype(np.float32)[None], likeness.reach_m, 1)
    headings_deg = np.full(HEADINGS, grid_heading_deg, np.float32)
    _, pairing = fit_items(around, packed, habit, likeness, headings_deg, SCENE_BLUR_M)
    bearings_rad = np.radians(around.things[:, BEARING_DEG])
    offsets_m = around.things[:, [NEAREST_M]] * np.c_[np.sin(bearings_rad), np.cos(bearings_rad)]
    is_free, matches = np.ones(len(around.things), bool), {}
    for at, item in enumerate(items):
        rows = np.arange(*around.spans[0, packed.code[at]])
        agreement = pairing.agreement[at, : len(rows)].clip(0, 1) * is_free[rows]
        claims = agreement * pairing.shares[at, : len(rows), 0] if item.count else agreement
        wanted = max(int(packed.count[at]), 1)
        meant = np.argsort(-claims)[: min(wanted, np.count_nonzero(claims))]
        found = float(agreement[meant].sum()) / wanted
        if item.count and not packed.is_surface[at]:
            is_free[rows[meant]] = False
        places_m = (xy_m + offsets_m[rows[meant]]).tolist()
        # Half of a group is a poorer fit than half of the score.
        matches[item.id] = Match(found ** min(wanted, 2) if item.count else 1 - found, places_m)
    return matches
