"""From a run's answered queries to its figures: overall, by area, and the paper's analyses."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from django.db import transaction

from gisdata.classes import CLASSES
from gisdata.progress import Progress
from locator.analysis.asking import CANDIDATES, error_m
from locator.analysis.models import Query, Run, RunStage, outcomes_of
from locator.analysis.planning import positions_m
from locator.evaluation import paper
from locator.evaluation.areas import NO_AREA
from locator.evaluation.metrics import ERROR_DIGITS, Outcomes, rank_curve, summarise
from locator.matching.index import CityIndex
from locator.matching.pyramid import CLASS_NAMES, FINEST_LEVEL, Boxes, class_of

OBJECT_STEPS = (0, 5, 10, 15, 20, 25, 30, 40, 60)
Row = dict[str, Any]  # a name, and the figures of `summarise`


def report_on(run: Run, index: CityIndex, progress: Progress) -> None:
    """Ends the run."""
    queries, notes = list(run.queries.defer("candidates")), list(run.notes)
    answered: list[Query] = []
    if run.paper_protocol:
        methods, ablation, finest = _paper_analyses(run, queries, index, progress)
        faults = [query.error for query in queries if query.error and query.box_codes is not None]
        if run.method == "pyramid":
            answered = _answer_by_pyramid(queries, index, finest)
            if faults:
                notes.append(f"Sightline failed on {len(faults):,} queries. {faults[0]}")
    else:
        methods, ablation = [_method_row(run.method, outcomes_of(queries), CANDIDATES)], []

    outcomes, areas = outcomes_of(queries), np.array([query.area for query in queries])

    def area_row(area: int) -> Row:
        own = np.flatnonzero(areas == area)
        return summarise(outcomes.of(own)) | {"mapped": _mean_mapped([queries[at] for at in own])}

    report = {
        "areas": [area_row(area) for area in range(len(run.areas))],
        "outside": area_row(NO_AREA),
        "mapped": _mean_mapped(queries),
        "methods": methods,
        "ablation": ablation,
        "objects": _by_objects(queries, outcomes),
    }
    with transaction.atomic():
        results = ["error", "error_m", "rank", "candidates"]
        Query.objects.bulk_create(  # as an update, many times quicker than bulk_update
            answered, 2000, update_conflicts=True, update_fields=results, unique_fields=["id"]
        )
        run.advance(RunStage.DONE, overall=summarise(outcomes), report=report, notes=notes)


def _paper_analyses(
    run: Run, queries: Sequence[Query], index: CityIndex, progress: Progress
) -> tuple[list[Row], list[Row], paper.SceneRanks]:
    """The table of methods, the ablation, and how the finest pyramid ranked the queries seen."""
    seen = np.flatnonzero([query.box_codes is not None for query in queries])
    codes = [np.frombuffer(queries[at].box_codes, np.uint16).copy() for at in seen.tolist()]
    own = np.array([queries[at].scene for at in seen.tolist()], np.int64)
    truths_xy_m = positions_m(queries, index)
    kinds = np.unique(class_of(np.hstack([index.boxes.codes, *codes])))
    steps = iter(range(total := FINEST_LEVEL + 2 + len(kinds)))

    def ranked(boxes: Boxes, asked: list, among: Any, level: int) -> tuple[Outcomes, Any]:
        progress("Ranking by pyramids", next(steps), total)
        found = paper.rank_scenes(boxes, asked, own[among], level, run.seed)
        outcomes = Outcomes(*np.full((2, len(queries)), np.inf))
        apart_m = index.scene_xy_m[found.firsts] - truths_xy_m[seen[among]]
        outcomes.errors_m[seen[among]] = np.hypot(*apart_m.T).round(ERROR_DIGITS)
        outcomes.ranks[seen[among]] = found.ranks
        return outcomes, found

    methods = [{"name": "Random"} | paper.random_guess(index.scene_xy_m, truths_xy_m)]
    for level in range(FINEST_LEVEL + 1):
        outcomes, finest = ranked(index.boxes, codes, slice(None), level)
        methods.append(_method_row(f"L = {level}", outcomes, index.scene_count))
    if searched := [query for query in queries if query.is_searched]:
        methods.append(_method_row("sightline", outcomes_of(searched), 100))

    sample = np.random.default_rng(run.seed).permutation(len(queries))[: paper.ABLATION_QUERIES]
    among = np.flatnonzero(np.isin(seen, sample))
    whole = index.boxes, [codes[at] for at in among]
    ablation = []
    for kind in [None, *kinds.tolist()]:
        boxes, asked = whole if kind is None else paper.without_class(*whole, kind)
        name = "All classes" if kind is None else f"No {CLASSES[CLASS_NAMES[kind]].label}"
        outcomes, _ = ranked(boxes, asked, among, paper.ABLATION_LEVEL)
        ablation.append({"name": name} | summarise(outcomes.of(sample)))
    return methods, ablation, finest


def _answer_by_pyramid(
    queries: Sequence[Query], index: CityIndex, finest: paper.SceneRanks
) -> list[Query]:
    """Puts the finest pyramid's answers in place of the sample's sightline answers."""
    seen = [query for query in queries if query.box_codes is not None]
    firsts = index.frame.to_lonlat(index.scene_xy_m[finest.firsts]).tolist()
    for query, (lon, lat), rank in zip(seen, firsts, finest.ranks, strict=True):
        query.error, query.error_m, query.rank = "", error_m(query, lon, lat), int(rank)
        pose = {"lat": lat, "lon": lon, "heading_deg": query.heading_deg}
        query.candidates = [pose | {"probability": None, "error_m": query.error_m}]
    return seen


def _method_row(name: str, outcomes: Outcomes, longest: int) -> Row:
    return {"name": name, **summarise(outcomes), "curve": rank_curve(outcomes.ranks, longest)}


def _mean_mapped(queries: Sequence[Query]) -> dict[str, float]:
    total = Counter[str]()
    for query in queries:
        total.update(query.mapped)
    return {name: round(count / len(queries), 1) for name, count in total.items()}


def _by_objects(queries: Sequence[Query], outcomes: Outcomes) -> list[Row]:
    counts, rows = np.array([sum(query.mapped.values()) for query in queries]), []
    for low, high in pairwise((*OBJECT_STEPS, np.inf)):
        own = outcomes.of((counts >= low) & (counts < high))
        if len(own.ranks):
            quartiles = np.percentile(own.ranks, [25, 50, 75], method="inverted_cdf").tolist()
            rows.append(
                {
                    "name": f"{low}–{high - 1}" if high < np.inf else f"{low}+",
                    **summarise(own),
                    "rank_quartiles": [rank if rank < np.inf else None for rank in quartiles],
                }
            )
    return rows
