"""Why a place fits a sketch or does not: each item, with the mapped things that it could be."""

from numpy.typing import NDArray

from locator.matching.evidence import Finding, Status
from locator.matching.index import CityIndex
from locator.witness.explaining import match_items
from locator.witness.sketch import Sketch

GOOD_FIT, POOR_FIT = 0.3, 0.06


def explain_sketch(
    index: CityIndex, xy_m: NDArray, grid_heading_deg: float, sketch: Sketch
) -> list[Finding]:
    matches, findings = match_items(index, xy_m, grid_heading_deg, sketch), []
    for item, said in zip(sketch.items, sketch.summaries(), strict=False):
        status: Status = "unmapped"
        shapes = []
        if match := matches.get(item.id):
            fit = match.fit
            status = "agrees" if fit >= GOOD_FIT else "partly" if fit >= POOR_FIT else "disagrees"
            # A denied thing is shown where it does stand, a remembered one where it fits.
            if status != ("disagrees" if item.count else "agrees"):
                shapes = [[point_m] for point_m in match.xy_m]
        findings.append(
            Finding(item.class_name, status, f"Said: {said}.", [], shapes, None, item.id)
        )
    return findings
