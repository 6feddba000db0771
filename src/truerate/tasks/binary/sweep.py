"""A binary model's counts at each of its thresholds: what the curves and the slider go through."""

from collections.abc import Callable
from typing import NamedTuple, cast
from weakref import WeakKeyDictionary

import numpy as np

from truerate.engine.batch import Array
from truerate.measures import formula
from truerate.measures.formula import Tree
from truerate.results.data import ReportData
from truerate.results.rows import Record
from truerate.tasks.binary.direction import as_measured
from truerate.tasks.binary.findings import is_budget
from truerate.tasks.classification.case_amounts import AMOUNTS
from truerate.tasks.classification.charts import is_weighted, points_of
from truerate.tasks.classification.counts import COUNTS
from truerate.views.view import colour_of, column

FLAGGED, PROFIT = COUNTS["selection_rate"].tree, COUNTS["profit"].tree

# Without costs the two errors count the same, and the reader can change that.
_DEFAULTS = {"g": 1.0, "beta": 2.0, "cost_fn": 1.0, "cost_fp": 1.0}
_PROFIT = ("revenue", "unit_cost", "fixed_cost")


class Sweep(NamedTuple):
    model: str
    colour: int
    # From flagging nothing to flagging everything: "threshold", the four cells, the rows of each class that are
    # flagged, and the next score "below". Steps also have their "lowest" score, and whether they are "offered".
    # An amount by the case is here too, as its mean over the cases that it counts for.
    points: dict[str, Array]
    parameters: dict[str, float]
    # The report's own threshold among the points; None where no one threshold gives its counts.
    chosen: int | None
    # Whether the points hold the negated scores, because lower is positive.
    negated: bool

    def values(self, tree: Tree) -> Array:
        with np.errstate(all="ignore"):
            return formula.evaluate(tree, {**self.parameters, **self.points})

    @property
    def amounts(self) -> list[str]:
        """The names of the amounts that were given case by case."""
        return [name for name in AMOUNTS if name in self.points]

    @property
    def positives(self) -> float:
        return float(self.points["tp"][-1])

    @property
    def negatives(self) -> float:
        return float(self.points["fp"][-1])

    @property
    def is_probability(self) -> bool:
        cuts = self.points["threshold"]
        return bool(cuts[-1] >= 0 and cuts[1:].max(initial=0) <= 1 and not self.negated)


SweepsOf = Callable[[ReportData, list[str]], list[Sweep]]


def kept_with_report(make: SweepsOf) -> SweepsOf:
    """Every chart asks for the same points, so they are made once."""
    made = WeakKeyDictionary[ReportData, dict[tuple[str, ...], list[Sweep]]]()

    def points(report: ReportData, models: list[str]) -> list[Sweep]:
        known, key = made.setdefault(report, {}), tuple(models)
        if key not in known:
            known[key] = make(report, models)
        return known[key]

    return points


def is_on_curve(report: ReportData, model: str) -> bool:
    """A budget may end among equal scores or differ by period, and then no one threshold gives its counts."""
    (row,) = report.rows_of("thresholds", model)
    if not is_budget(row["rule"]):
        return True
    own = [report.get(cell, model).value for cell in ("tp", "fp")]
    points = [each for each in report.rows_of("curve", model) if each["threshold"] == row["threshold"]]
    return any(np.allclose([each["tp"], each["fp"]], own, rtol=1e-9, atol=0) for each in points)


@kept_with_report
def sweeps(report: ReportData, models: list[str]) -> list[Sweep]:
    """A sweep for each of the models that has scores."""
    found = []
    for model in models:
        rows = [row for row in as_measured(report, "curve", model) if row["label"] is None]
        if rows:
            points = points_of(rows)
            points |= _rows_and_next_scores(report, rows, points)
            led = [rows[0]] * (len(points["tp"]) - len(rows)) + rows
            amounts = {name: column(led, name) for name in AMOUNTS if name in rows[0]}
            points |= amounts
            threshold = as_measured(report, "thresholds", model)[0]["threshold"]
            chosen = next(iter(np.flatnonzero(points["threshold"] == threshold).tolist()), None)
            chosen = chosen if is_on_curve(report, model) else None
            # Repeats count each case several times, and the profit table allows for that.
            cases = (report.rows_of("profit", model) or [{}])[-1].get(
                "cases", rows[-1]["tp"] + rows[-1]["fp"]
            )
            # Of an amount by the case, the mean over all the cases that it can count for.
            means = {name: float(each[0 if name == "cost_fn" else -1]) for name, each in amounts.items()}
            parameters = _parameters(report, cases) | means
            colour = colour_of(report, model) or 0
            found.append(Sweep(model, colour, points, parameters, chosen, report.lower_is_positive))
    return found


def _rows_and_next_scores(
    report: ReportData, rows: list[Record], points: dict[str, Array]
) -> dict[str, Array]:
    added = len(points["tp"]) - len(rows)
    found = {}
    for name, cell in (("positive_rows", "tp"), ("negative_rows", "fp")):
        if name in rows[0]:
            found[name] = np.append([0.0] * added, column(rows, name))
        else:
            # In a report of the first release, each rise of a weight is known to be at least one row.
            rises = np.diff(points[cell], prepend=0) > 1e-9 * points[cell][-1]
            found[name] = np.cumsum(rises) if is_weighted(report) else points[cell]
    if "below" in rows[0]:
        return found | {"below": np.append([rows[0]["threshold"]] * added, column(rows, "below"))}
    # Such a report has no next scores. One is known only where the next point is one row further.
    flagged = found["positive_rows"] + found["negative_rows"]
    is_next = (np.diff(flagged) == 1) & (flagged[-1] == report.measured_rows)
    return found | {"below": np.append(np.where(is_next, points["threshold"][1:], np.nan), -np.inf)}


def _parameters(report: ReportData, cases: float) -> dict[str, float]:
    defaults = _DEFAULTS | dict.fromkeys(_PROFIT, 0.0) | {"population": cases}
    return {name: cast(float, report.settings.get(name, default)) for name, default in defaults.items()}
