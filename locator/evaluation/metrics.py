"""P@k, Top-k and the median error, each with a 95% confidence interval. Shares are in percent.

A query that failed has an infinite error and rank, so it counts as a miss in every figure.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

RADII_M = (10, 100, 500, 1000)
TOPS = (1, 10)
SHARES = {f"p{radius_m}": f"P@{radius_m}" for radius_m in RADII_M} | {
    f"top{top}": f"Top-{top}" for top in TOPS
}
MEDIAN = "median_error_m"
METRICS = SHARES | {MEDIAN: "Median error"}
# Errors are rounded to millimetres: many scenes are exactly 10 m apart, and must all count alike.
ERROR_DIGITS = 3
LEAST_QUERIES = 3  # with fewer, an area's figures are unknown
_Z = 1.959964

Figure = dict[str, float | None]  # "value", "low" and "high"; None where there is no number


class Outcomes(NamedTuple):
    errors_m: NDArray[np.float64]  # of the first candidate
    ranks: NDArray[np.float64]  # of the right answer, from 1

    def of(self, queries: NDArray) -> "Outcomes":
        return Outcomes(self.errors_m[queries], self.ranks[queries])

    def hits(self) -> dict[str, NDArray[np.bool_]]:
        within = [self.errors_m <= radius_m for radius_m in RADII_M]
        return dict(zip(SHARES, within + [self.ranks <= top for top in TOPS], strict=True))


def figure(value: float, low: float = math.nan, high: float = math.nan) -> Figure:
    numbers = {"value": value, "low": low, "high": high}
    return {key: round(float(n), 2) if math.isfinite(n) else None for key, n in numbers.items()}


def summarise(outcomes: Outcomes) -> dict[str, Any]:
    shares = {name: figure(*share_interval(hits)) for name, hits in outcomes.hits().items()}
    median = figure(*median_interval(outcomes.errors_m))
    return {"queries": len(outcomes.ranks), **shares, MEDIAN: median}


def share_interval(hits: NDArray[np.bool_]) -> tuple[float, float, float]:
    """The share and Wilson's interval, which stays honest for a few queries and at 0%."""
    count = len(hits)
    if not count:
        return math.nan, math.nan, math.nan
    share, pull = np.count_nonzero(hits) / count, _Z**2 / count
    centre = (share + pull / 2) / (1 + pull)
    half = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return 100 * share, 100 * max(0.0, centre - half), 100 * min(1.0, centre + half)


def median_interval(values: NDArray) -> tuple[float, float, float]:
    """The median, between the order statistics of a sign test. Under six values have none."""
    from scipy.special import bdtr  # every command imports this module, and few come here

    count, ordered = len(values), np.sort(values)
    if not count:
        return math.nan, math.nan, math.nan
    median = (ordered[count // 2] + ordered[(count - 1) // 2]) / 2
    outer = np.count_nonzero(bdtr(np.arange(count), count, 0.5) <= 0.025)
    return (median, ordered[outer - 1], ordered[-outer]) if outer else (median, math.nan, math.nan)


def rank_curve(ranks: NDArray, longest: int) -> list[list[float]]:
    """Pairs of k and Top-k, in steps that suit a logarithmic axis."""
    tops = rank_steps(longest)
    found = np.searchsorted(np.sort(ranks), tops, side="right")
    return np.column_stack([tops, 100 * found / len(ranks)]).round(2).tolist()


def rank_steps(longest: int) -> NDArray[np.int64]:
    return np.union1d(np.arange(1, min(longest, 10) + 1), np.geomspace(1, longest, 60).round())


def changes(before: Outcomes, after: Outcomes, pairs: NDArray[np.intp]) -> dict[str, Any]:
    """After less before. `pairs` has the two positions of each query that both runs were asked."""
    earlier, later = before.hits(), after.hits()
    shares = {name: figure(*_change(earlier[name], later[name], pairs)) for name in SHARES}
    medians = [float(median_interval(run.errors_m)[0]) for run in (before, after)]
    return shares | {MEDIAN: figure(medians[1] - medians[0])}


def _change(before: NDArray, after: NDArray, pairs: NDArray) -> tuple[float, float, float]:
    """Newcombe's interval for a difference of shares, narrowed by what paired queries share."""
    if not (len(before) and len(after)):
        return math.nan, math.nan, math.nan
    (old, old_low, old_high), (new, new_low, new_high) = map(share_interval, (before, after))
    paired_share = len(pairs) / math.sqrt(len(before) * len(after))
    correlation = paired_share * _phi(before[pairs[:, 0]], after[pairs[:, 1]])

    def reach(a: float, b: float) -> float:
        return math.sqrt(max(a**2 - 2 * correlation * a * b + b**2, 0))

    change = new - old
    low, high = reach(new - new_low, old_high - old), reach(new_high - new, old - old_low)
    return change, change - low, change + high


def _phi(a: NDArray[np.bool_], b: NDArray[np.bool_]) -> float:
    """The correlation of two rows of hits, with a continuity correction."""
    count, in_a, in_b = len(a), int(a.sum()), int(b.sum())
    spread = math.sqrt(in_a * (count - in_a) * in_b * (count - in_b))
    excess: float = count * int((a & b).sum()) - in_a * in_b
    return (max(excess - count / 2, 0) if excess > 0 else excess) / spread if spread else 0.0
