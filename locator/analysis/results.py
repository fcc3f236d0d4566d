"""A finished run's figures as rows and tables, the same for pages, exports and commands."""

from dataclasses import dataclass
from typing import Any

from locator.analysis.models import Run
from locator.evaluation.forecast import matching_version
from locator.evaluation.metrics import LEAST_QUERIES, MEDIAN, METRICS, SHARES, figure
from locator.evaluation.paper import ABLATION_LEVEL, PAPER_SCENES, PUBLISHED

Row = dict[str, Any]


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    data: str  # "real", "simulated" or "published"
    heading: str  # of the first column
    rows: list[Row]
    note: str = ""


def area_rows(run: Run) -> list[Row]:
    return [
        {"area": at, "name": area["name"], "known": row["queries"] >= LEAST_QUERIES} | row
        for at, (area, row) in enumerate(zip(run.areas, run.report["areas"], strict=True))
    ]


def feature_collection(run: Run, rows: list[Row]) -> dict[str, Any]:
    features = [
        {"type": "Feature", "geometry": area["geometry"], "properties": row}
        for area, row in zip(run.areas, rows, strict=True)
    ]
    return {"type": "FeatureCollection", "features": features}


def tables(run: Run) -> list[Table]:
    report, data = run.report, run.data
    objects = Table(
        "objects",
        "By the number of objects",
        data,
        "Objects in view",
        report["objects"],
        "Objects are the boxes that the map puts in view of the true position.",
    )
    if not run.paper_protocol:
        note = "Top-k counts a query when one of its first k candidates is within 10 m."
        return [Table("methods", "Accuracy", data, "Method", report["methods"], note), objects]
    published = [
        {"name": name, "queries": PAPER_SCENES}
        | {metric: figure(float("nan")) for metric in METRICS}
        | {metric: figure(value) for metric, value in zip(SHARES, values, strict=False)}
        for name, values in PUBLISHED.items()
    ]
    return [
        Table(
            "methods",
            "Every method",
            data,
            "Method",
            report["methods"],
            "Top-k is the rank of the query's own scene. L = 0 is the global object histogram.",
        ),
        Table(
            "published",
            "The paper's results",
            "published",
            "Method",
            published,
            "Glistrup, Rudinac and Jónsson, CBMI 2022, on real panoramas of Amsterdam. Unless this "
            "run uses their data and detector, its figures do not measure the same thing.",
        ),
        Table(
            "ablation",
            "Without each class",
            data,
            "Classes",
            report["ablation"],
            f"At L = {ABLATION_LEVEL}, with the class taken from the scenes and the queries alike.",
        ),
        objects,
    ]


def reality_check(run: Run) -> dict[str, Any] | None:
    """What must stand beside every simulated figure."""
    if not run.is_simulated:
        return None
    real, simulated = run.calibration["accuracy"]
    text = (
        f"Where {real['queries']} real panoramas were taken, {simulated['top1']['value']:g}% of "
        f"views simulated like these were placed within 10 m at rank 1, and "
        f"{real['top1']['value']:g}% of the real ones (by sightline, with no heading)."
    )
    if run.calibration["model"] != (run.model or matching_version()):
        text += " That was measured with other matching weights than this run's."
    short = (
        f"Top-1 at {real['queries']} real positions: "
        f"{simulated['top1']['value']:g}% simulated, {real['top1']['value']:g}% real"
    )
    measured = {part: run.calibration[part] for part in ("accuracy", "errors", "detector")}
    return {"text": text, "short": short} | measured


def in_words(metric: str, number: float | None, sign: str = "") -> str:
    if number is None:
        return ""
    return f"{number:{sign},.0f} m" if metric == MEDIAN else f"{number:{sign}.2f}"


def as_text(heading: str, rows: list[Row], sign: str = "") -> str:
    """A Markdown table, which also reads well in a terminal."""
    lines = [[heading, "Queries", *METRICS.values()]]
    for row in rows:
        figures = [in_words(metric, row[metric]["value"], sign) for metric in METRICS]
        lines.append([row["name"], f"{row['queries']:,}", *figures])
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    lines.insert(1, ["-" * width for width in (first, *widths)])
    padded = ([name.ljust(first), *map(str.rjust, cells, widths)] for name, *cells in lines)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in padded)
