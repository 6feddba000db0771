"""The thresholds that a page may hold: far enough apart that the difference of two is never one row."""

from bisect import bisect
from collections.abc import Iterable

import numpy as np

from truerate.engine.batch import Array
from truerate.results.data import ReportData
from truerate.results.rows import FEWEST_ROWS
from truerate.results.wording import cut
from truerate.tasks.binary.direction import as_measured
from truerate.tasks.binary.sweep import PROFIT, Sweep, kept_with_report, sweeps
from truerate.tasks.classification.charts import is_weighted
from truerate.tasks.classification.counts import COUNTS
from truerate.tasks.classification.curves import upper_hull
from truerate.views.view import column

# The metrics whose best threshold is a corner of the ROC hull. Those corners are steps where there is room.
GOALS = (
    "cost",
    "f1",
    "f_beta",
    "accuracy",
    "balanced_accuracy",
    "informedness",
    "mcc",
    "kappa",
    "covering_quality",
)


@kept_with_report
def steps(report: ReportData, models: list[str]) -> list[Sweep]:
    """Sweeps of fewer points, between the same two ends. `threshold` is the shortest number with the same counts."""
    return [_thinned(report, sweep) for sweep in sweeps(report, models)]


def _thinned(report: ReportData, sweep: Sweep) -> Sweep:
    points, last = sweep.points, len(sweep.points["tp"]) - 1
    positives, negatives = points["positive_rows"].tolist(), points["negative_rows"].tolist()
    # With weights, a step that holds one row of a class would rise by that row's weight; likewise with amounts.
    is_uneven = is_weighted(report) or sweep.amounts
    guarded = [rows for rows in (positives, negatives) if is_uneven and rows[-1] > 1]

    def are_apart(high: int, low: int) -> bool:
        between = positives[low] - positives[high] + negatives[low] - negatives[high]
        return between >= FEWEST_ROWS and all(rows[low] - rows[high] != 1 for rows in guarded)

    # The report shows the counts at its own threshold in any case.
    kept = sorted({0, last, sweep.chosen or 0})
    for at in _by_importance(report, sweep):
        place = bisect(kept, at)
        if place < len(kept) and are_apart(kept[place - 1], at) and are_apart(at, kept[place]):
            kept.insert(place, at)
    offered = np.ones(len(kept), bool)
    offered[0] = sweep.chosen == 0 or are_apart(0, kept[1])
    offered[-1] = sweep.chosen == last or len(kept) == 2 or are_apart(kept[-2], last)
    # No threshold leaves out a score of infinity.
    offered &= ~np.isnan(points["threshold"][kept])

    thinned = {name: values[kept] for name, values in points.items()}
    lowest, below = thinned["threshold"], thinned["below"]
    shortest = np.array(list(map(_shortest, lowest.tolist(), below.tolist())))
    chosen = None if sweep.chosen is None else kept.index(sweep.chosen)
    if chosen is not None and report.rows_of("thresholds", sweep.model)[0]["rule"] == "fixed":
        shortest[chosen] = lowest[chosen]
    return sweep._replace(
        points=thinned | {"threshold": shortest, "lowest": lowest, "offered": offered}, chosen=chosen
    )


def _shortest(threshold: float, below: float) -> float:
    return float(cut(threshold, below)) if np.isfinite(threshold) else threshold


def _by_importance(report: ReportData, sweep: Sweep) -> Iterable[int]:
    """The points in the order of being kept. Those named elsewhere on the page lead, lest a step lie beside one."""
    points, every = sweep.points, np.arange(len(sweep.points["tp"]))
    merits = [COUNTS[name].direction * sweep.values(COUNTS[name].tree) for name in GOALS]
    tenths = column(as_measured(report, "gains", sweep.model), "threshold")
    return [
        *([_highest(sweep.values(PROFIT))] if "profit" in report.tables else []),
        *np.flatnonzero(np.isin(points["threshold"], tenths)).tolist(),
        *map(_highest, merits),
        *upper_hull(np.array([every, points["tp"], points["fp"]]))[0].astype(int).tolist(),
        *every.tolist(),
    ]


def _highest(merits: Array) -> int:
    return int(np.nan_to_num(merits, nan=-np.inf).argmax())
