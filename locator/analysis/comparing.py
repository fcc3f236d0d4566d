"""Two runs of one city side by side: what changed, where, and whether by more than chance."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely.geometry

from locator.analysis.models import Query, Run, RunStage, outcomes_of
from locator.analysis.results import Row
from locator.evaluation.areas import areas_of
from locator.evaluation.metrics import LEAST_QUERIES, changes, summarise


@dataclass(frozen=True)
class Comparison:
    differences: list[dict[str, str]]  # in how the runs were made
    notes: list[str]
    overall: Row
    areas: list[Row]  # those of the later run


def compare(before: Run, after: Run) -> Comparison:
    _check(before, after)
    fields = ("run", "sha256", "lat", "lon", "area", "error_m", "rank")
    earlier, later = (list(run.queries.only(*fields)) for run in (before, after))
    old, new = outcomes_of(earlier), outcomes_of(later)
    twins = _twins(earlier, later)

    def row(olds: np.ndarray, news: np.ndarray) -> Row:
        is_paired = np.isin(twins[news], olds)
        pairs = np.column_stack([olds.searchsorted(twins[news][is_paired]), *is_paired.nonzero()])
        return {
            "queries": min(len(olds), len(news)),
            "paired": len(pairs),
            **changes(old.of(olds), new.of(news), pairs),
            "before": summarise(old.of(olds)),
            "after": summarise(new.of(news)),
        }

    overall = row(np.arange(len(earlier)), np.arange(len(later)))
    old_areas, new_areas = _areas_in(after, before, earlier), _areas_in(after, after, later)
    areas = []
    for at, area in enumerate(after.areas):
        own = row(np.flatnonzero(old_areas == at), np.flatnonzero(new_areas == at))
        known = own["queries"] >= LEAST_QUERIES
        areas.append({"area": at, "name": area["name"], "known": known} | own)

    was, now = before.describe(), after.describe()
    differences = [
        {"name": name, "before": was[name], "after": now[name]}
        for name in now
        if was[name] != now[name]
    ]
    notes = []
    if overall["paired"] < max(len(earlier), len(later)):
        notes.append(
            f"The runs share {overall['paired']:,} of their {len(earlier):,} and {len(later):,} "
            "queries, so part of a change may come from the queries."
        )
    return Comparison(differences, notes, overall, areas)


def _check(before: Run, after: Run) -> None:
    faults = {
        "Both runs must have finished.": {before.stage, after.stage} != {RunStage.DONE},
        "The runs are of different cities.": before.release.city_id != after.release.city_id,
        "Real and simulated results are never mixed. Compare two of one kind.": (
            before.is_simulated != after.is_simulated
        ),
        "Only one run follows the paper's protocol, so their figures mean different things.": (
            before.paper_protocol != after.paper_protocol
        ),
    }
    if fault := next((text for text, applies in faults.items() if applies), None):
        raise ValueError(fault)


def _twins(earlier: list[Query], later: list[Query]) -> np.ndarray:
    """For each later query the position of the same one among the earlier, or -1."""
    places: dict[Any, int] = {(q.sha256, q.lat, q.lon): at for at, q in enumerate(earlier)}
    return np.array([places.pop((q.sha256, q.lat, q.lon), -1) for q in later])


def _areas_in(drawn: Run, run: Run, queries: list[Query]) -> np.ndarray:
    if run.areas == drawn.areas:
        return np.array([query.area for query in queries])
    outlines = [shapely.geometry.shape(area["geometry"]) for area in drawn.areas]
    return areas_of(outlines, np.array([query.lonlat for query in queries]))
