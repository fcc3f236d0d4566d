"""Why a place fits a sketch or does not: each item, with the mapped things that it could be."""

import numpy as np
from numpy.typing import NDArray

from locator.matching.evidence import Finding, Status
from locator.matching.index import CityIndex
from locator.matching.rays import cast, fan
from locator.witness import surroundings as seen
from locator.witness.fitting import HEADINGS, fit_items
from locator.witness.packing import pack_items
from locator.witness.ranking import SCENE_SLACK_M, unmapped_classes
from locator.witness.sketch import Sketch, SketchItem

GOOD_FIT, POOR_FIT = 0.4, 0.08


def explain_sketch(
    index: CityIndex, xy_m: NDArray, grid_heading_deg: float, sketch: Sketch
) -> list[Finding]:
    unmapped = unmapped_classes(index, sketch)
    items = [item for item in sketch.items if item.class_name not in unmapped]
    packed, at_m = pack_items(items), xy_m.astype(np.float32)
    heading_deg = np.full(HEADINGS, grid_heading_deg, np.float32)
    fits = fit_items(index.world, at_m[None], packed, heading_deg, SCENE_SLACK_M)[0, :, 0]
    things = np.zeros((len(packed.reach_m), seen.MOST_THINGS, seen.COLUMNS), np.float32)
    counts = np.zeros(len(things), np.int64)
    directions = fan(0.0, 2 * np.pi / seen.RAYS, seen.RAYS)
    seen.look_around(index.world, at_m[0], at_m[1], directions, packed.reach_m, things, counts)

    findings = []
    for item, said in zip(sketch.items, sketch.summaries(), strict=False):
        status: Status = "unmapped"
        shapes = []
        if item in items:
            at = items.index(item)
            code, fit = packed.code[at], fits[at]
            status = "agrees" if fit >= GOOD_FIT else "partly" if fit >= POOR_FIT else "disagrees"
            # A denied thing is shown where it does stand, a remembered one where it fits.
            shown = packed.count[at] * (fit >= POOR_FIT) if item.count else int(fit < GOOD_FIT)
            closest = _closest(things[code, : counts[code]], item, grid_heading_deg)[:shown]
            shapes = [[_position_m(index, xy_m, code, thing)] for thing in closest]
        findings.append(
            Finding(item.class_name, status, f"Said: {said}.", [], shapes, None, item.id)
        )
    return findings


def _closest(things: NDArray, item: SketchItem, grid_heading_deg: float) -> NDArray:
    """The things in order of how near they are to where the witness put them."""
    misses = np.log(things[:, seen.NEAREST_M].clip(1) / (item.distance_m or 10)) ** 2
    if item.bearing_deg is not None:
        said_deg = item.bearing_deg + (0 if item.from_north else grid_heading_deg)
        turn_deg = (things[:, seen.BEARING_DEG] - said_deg + 180) % 360 - 180
        misses = misses + (turn_deg / item.bearing_spread_deg / 2) ** 2
    return things[misses.argsort()]


def _position_m(index: CityIndex, xy_m: NDArray, code: int, thing: NDArray) -> list[float]:
    direction, range_m = (
        fan(np.radians(float(thing[seen.BEARING_DEG])), 0.0, 1),
        thing[seen.NEAREST_M],
    )
    if code == seen.BUILDING:
        range_m = cast(index.world, xy_m[0], xy_m[1], direction, 1)[0][0, 0]
    return (xy_m + range_m * direction[0]).tolist()
