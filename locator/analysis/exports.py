"""Runs and comparisons as files. Each row and each chart says whether it is real or simulated."""

import csv
import io
import json
from collections.abc import Callable
from functools import partial
from typing import Any

from locator.analysis.comparing import Comparison
from locator.analysis.models import Run
from locator.analysis.results import Row, area_rows, feature_collection, reality_check, tables
from locator.evaluation.metrics import METRICS
from locator.exports import as_cell

CONTENT_TYPES = {"csv": "text/csv", "geojson": "application/geo+json", "svg": "image/svg+xml"}
Files = dict[str, Callable[[], str]]  # by name; each is written only when it is asked for


def files_of(run: Run) -> Files:
    def areas() -> list[Row]:
        return [_flat(row) | _source(run) for row in area_rows(run)]

    return {
        "areas.csv": lambda: _csv(areas()),
        "areas.geojson": lambda: _json(feature_collection(run, areas())),
        "queries.csv": lambda: _csv(_query_rows(run)),
        "queries.geojson": lambda: _json(_query_lines(run)),
        "analyses.csv": lambda: _csv(_analysis_rows(run)),
        **{f"{name}.svg": partial(_chart, run, name) for name in chart_titles(run)},
    }


def files_of_change(before: Run, after: Run, comparison: Comparison) -> Files:
    def areas() -> list[Row]:
        runs = {"data": after.data, "before": str(before.pk), "after": str(after.pk)}
        return [_flat(row, "_change") | runs | _beside_real(after) for row in comparison.areas]

    return {
        "change.csv": lambda: _csv(areas()),
        "change.geojson": lambda: _json(feature_collection(after, areas())),
    }


def chart_titles(run: Run) -> dict[str, str]:
    return {
        "precision": "Precision by distance",
        "ranks": "Cumulative rank",
        **({"ablation": "Without each class, at L = 4"} if run.paper_protocol else {}),
        "spread": f"Spread over {run.area_kind}s",
        "objects": "Rank against the number of objects",
    }


def _chart(run: Run, name: str) -> str:
    from locator.evaluation import charts  # matplotlib is slow to import

    draw, rows = {
        "precision": (charts.precision, run.report["methods"]),
        "ranks": (charts.rank_curves, run.report["methods"]),
        "ablation": (charts.bars, run.report["ablation"]),
        "spread": (charts.spread, [row for row in area_rows(run) if row["known"]]),
        "objects": (charts.by_objects, run.report["objects"]),
    }[name]
    method = f", by {run.method}" if name in ("spread", "objects") else ""
    source = [f"{run.label}{method}. {run.release}", *_beside_real(run).values()]
    return charts.to_svg(draw, rows, chart_titles(run)[name], source)


def _beside_real(run: Run) -> Row:
    return {"beside_real": check["short"]} if (check := reality_check(run)) else {}


def _source(run: Run) -> Row:
    fields = {name: getattr(run, name) for name in ("data", "method", "model", "detector", "seed")}
    return fields | {"release": str(run.release), "run": str(run.pk)} | _beside_real(run)


def _flat(row: Row, suffix: str = "") -> Row:
    """An unknown area has blanks, which a GIS or a spreadsheet will not take for 0%."""
    cells: Row = {key: row[key] for key in ("name", "queries", "known") if key in row}
    for metric in METRICS:
        for part, ending in (("value", ""), ("low", "_low"), ("high", "_high")):
            cells[metric + suffix + ending] = row[metric][part] if row.get("known", True) else None
    return cells


def _analysis_rows(run: Run) -> list[Row]:
    return [
        {"analysis": table.name} | _flat(row) | _source(run) | {"data": table.data}
        for table in tables(run)
        for row in table.rows
    ]


def _query_rows(run: Run) -> list[Row]:
    rows, source = [], _source(run)
    for query in run.queries.defer("box_codes"):
        first = query.candidates[0] if query.candidates else {}
        rows.append(
            {
                "number": query.number,
                "name": query.name,
                "area": run.areas[query.area]["name"] if query.area >= 0 else "",
                "lat": round(query.lat, 7),
                "lon": round(query.lon, 7),
                "estimate_lat": _rounded(first.get("lat"), 7),
                "estimate_lon": _rounded(first.get("lon"), 7),
                "probability": _rounded(first.get("probability"), 4),
                "error_m": _rounded(query.error_m, 2),
                "rank": query.rank,
                "mapped_objects": sum(query.mapped.values()),
                "failure": query.error,
                "photo_sha256": query.sha256,
            }
            | source
        )
    return rows


def _query_lines(run: Run) -> dict[str, Any]:
    """From the truth to the estimate. A query that failed is a line of no length."""
    features = []
    for row in _query_rows(run):
        truth, estimate = [row["lon"], row["lat"]], [row["estimate_lon"], row["estimate_lat"]]
        line = {
            "type": "LineString",
            "coordinates": [truth, truth if None in estimate else estimate],
        }
        features.append({"type": "Feature", "geometry": line, "properties": row})
    return {"type": "FeatureCollection", "features": features}


def _rounded(number: float | None, digits: int) -> float | None:
    return None if number is None else round(number, digits)


def _json(content: dict[str, Any]) -> str:
    return json.dumps(content, ensure_ascii=False)


def _csv(rows: list[Row]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows([rows[0], *(map(as_cell, row.values()) for row in rows)])
    return "\ufeff" + text.getvalue()  # without it, Excel does not read UTF-8
