"""A binary model's counts at each of its thresholds: what the curves and the slider go through."""

import math
from typing import NamedTuple

import numpy as np

from truerate.measures import formula
from truerate.measures.formula import CELLS, Tree
from truerate.render.lookup import colour_of, column, figure, rows_of
from truerate.results.report import Record, Report
from truerate.summaries.batch import Array

# Without costs the two errors count the same, and the reader can change that.
_DEFAULTS = {"g": 1.0, "beta": 2.0, "cost_fn": 1.0, "cost_fp": 1.0}
_PROFIT = ("revenue", "unit_cost", "fixed_cost")


class Sweep(NamedTuple):
    model: str
    colour: int
    # "threshold" and the four cells, from flagging nothing to flagging everything.
    points: dict[str, Array]
    parameters: dict[str, float]
    # The report's own threshold among the points; None where no threshold met its constraint.
    chosen: int | None

    def values(self, tree: Tree) -> Array:
        with np.errstate(all="ignore"):
            return formula.evaluate(tree, {**self.parameters, **self.points})

    @property
    def positives(self) -> float:
        return float(self.points["tp"][-1])

    @property
    def negatives(self) -> float:
        return float(self.points["fp"][-1])

    @property
    def is_probability(self) -> bool:
        return bool(self.points["threshold"][-1] >= 0 and self.points["threshold"][1:].max(initial=0) <= 1)


def points_of(rows: list[Record]) -> dict[str, Array]:
    """Rows of the `curve` table, led by the point that flags nothing."""
    if rows[0]["tp"] or rows[0]["fp"]:
        # No threshold leaves out a score of infinity.
        above = math.inf if rows[0]["threshold"] < math.inf else math.nan
        rows = [{"threshold": above, "tp": 0, "fp": 0, "fn": rows[-1]["tp"], "tn": rows[-1]["fp"]}, *rows]
    return {name: column(rows, name) for name in ("threshold", *CELLS)}


def sweeps(report: Report, models: list[str]) -> list[Sweep]:
    """One for each of the models that has scores."""
    found = []
    for model in models:
        rows = [row for row in rows_of(report, "curve", model) if row["label"] is None]
        if rows:
            points = points_of(rows)
            threshold = figure(rows_of(report, "thresholds", model)[0]["threshold"])
            chosen = next(iter(np.flatnonzero(points["threshold"] == threshold).tolist()), None)
            parameters = _parameters(report, rows[-1]["tp"] + rows[-1]["fp"])
            found.append(Sweep(model, colour_of(report, model) or 0, points, parameters, chosen))
    return found


def _parameters(report: Report, cases: float) -> dict[str, float]:
    defaults = _DEFAULTS | dict.fromkeys(_PROFIT, 0.0) | {"population": cases}
    return {name: report.settings.get(name, default) for name, default in defaults.items()}
