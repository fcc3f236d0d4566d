"""The analyses as SVG. A row is a name and the figures of `metrics.summarise`."""

import io
import threading
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator, StrMethodFormatter

from locator.evaluation.metrics import RADII_M, SHARES

Rows = Sequence[dict[str, Any]]
MOST_NAMED_AREAS = 24
# Lines are told apart by lightness, and by the blue and orange that nearly everyone can see.
_BLUE, _ORANGE, _GREY = "#1f5f9f", "#d55e00", "#6d787e"
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "geoloc",
    "text.parse_math": False,
    "font.family": "sans-serif",
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e6e8e5",
    "legend.frameon": False,
    "legend.fontsize": 8.5,
}
_DRAWING = threading.Lock()  # matplotlib's settings are global


def to_svg(draw: Callable[[Axes, Rows], None], rows: Rows, title: str, source: list[str]) -> str:
    """`source` says whether the figures are real or simulated, wherever the file ends up."""
    with _DRAWING, matplotlib.rc_context(_STYLE):
        height_in = max(3.8, 1.2 + 0.17 * len(rows)) if len(rows) <= MOST_NAMED_AREAS + 1 else 3.8
        figure, text = Figure((5.4, height_in), layout="constrained"), io.StringIO()
        axes = figure.subplots()
        figure.suptitle(title, x=0.015, ha="left", weight="bold", size=11)
        footer = "\n".join(_printable(line, 80) for line in source)
        figure.supxlabel(footer, x=0.015, ha="left", color=_GREY, size=8.5)
        draw(axes, rows)
        figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None, "Title": title})
    return text.getvalue()


def precision(axes: Axes, methods: Rows) -> None:
    for row in methods:
        shares = [row[f"p{radius_m}"]["value"] for radius_m in RADII_M]
        axes.plot(RADII_M, shares, marker="o", markersize=4, clip_on=False, **_line_of(row["name"]))
    axes.set(xscale="log", xlabel="Distance from the truth, m", ylabel="Placed within it, %")
    axes.set_xticks(RADII_M, list(map(str, RADII_M)))
    _finish_lines(axes)


def rank_curves(axes: Axes, methods: Rows) -> None:
    for row in methods:
        axes.plot(*np.transpose(row["curve"]), clip_on=False, **_line_of(row["name"]))
    axes.set(xlabel="Rank k", ylabel="Found in the first k, %")
    if max(row["curve"][-1][0] for row in methods) > 20:
        axes.set_xscale("log")
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    _finish_lines(axes)


def bars(axes: Axes, rows: Rows) -> None:
    values, reaches = _with_intervals(rows, "p10")
    axes.barh(range(len(rows)), values, xerr=reaches, color="#8ab6dc", ecolor=_BLUE, capsize=2)
    axes.set_yticks(range(len(rows)), [_printable(row["name"], 26) for row in rows])
    axes.set(xlabel="P@10, %, with its 95% interval", xlim=(0, None))
    axes.invert_yaxis()
    axes.grid(axis="y", visible=False)


def spread(axes: Axes, areas: Rows) -> None:
    if not areas:
        axes.text(0.5, 0.5, "No area has enough queries.", ha="center", color=_GREY)
        axes.set_axis_off()
    elif len(areas) <= MOST_NAMED_AREAS:
        bars(axes, sorted(areas, key=lambda row: -row["p10"]["value"]))
    else:
        shares = [row["p10"]["value"] for row in areas]
        axes.hist(shares, range(0, 101, 10), color="#8ab6dc", edgecolor="white")
        axes.set(xlabel="P@10, %", ylabel="Number of areas")
        axes.yaxis.set_major_locator(MaxNLocator(integer=True))


def by_objects(axes: Axes, bins: Rows) -> None:
    """The rank itself where every query has one, or else how often it is among the first."""
    places = np.arange(len(bins))
    if all(None not in row["rank_quartiles"] for row in bins):
        low, median, high = np.transpose([row["rank_quartiles"] for row in bins])
        axes.errorbar(places, median, [median - low, high - median], fmt="o-", color=_BLUE)
        axes.set(yscale="log", ylabel="Median rank, with its quartiles", ylim=(0.8, None))
        axes.set_ylim(top=max(axes.get_ylim()[1], 10))
        axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        axes.yaxis.set_minor_locator(NullLocator())
    else:
        for metric, colour, shift in (("top10", _BLUE, 0.06), ("top1", _ORANGE, -0.06)):
            (shares, reaches), label = _with_intervals(bins, metric), SHARES[metric]
            axes.errorbar(places + shift, shares, reaches, fmt="o-", color=colour, label=label)
        axes.set(ylabel="Found, %, with its 95% interval", ylim=(-2, 102))
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    axes.set_xticks(places, [row["name"] for row in bins], size=8)
    axes.set_xlabel("Mapped objects in view")


def _with_intervals(rows: Rows, metric: str) -> tuple[np.ndarray, list]:
    value, low, high = ([row[metric][part] for row in rows] for part in ("value", "low", "high"))
    return np.array(value), [np.subtract(value, low), np.subtract(high, value)]


def _line_of(name: str) -> dict[str, Any]:
    if name.startswith("L = "):
        return {"label": name, "color": matplotlib.colormaps["Blues"](0.3 + 0.14 * int(name[-1]))}
    if name == "Random":
        return {"label": name, "color": _GREY, "linestyle": ":"}
    return {"label": name, "color": _ORANGE, "linewidth": 2.2}


def _finish_lines(axes: Axes) -> None:
    axes.set_ylim(0, 100)
    axes.xaxis.set_minor_locator(NullLocator())
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), reverse=True)


def _printable(text: str, longest: int) -> str:
    text = "".join(filter(str.isprintable, text))
    return text if len(text) <= longest else text[: longest - 1] + "…"
