"""Where to cut the scores: the thresholds, the slider's data and the gains table."""

import math
from typing import Any, NamedTuple

import numpy as np

from truerate.measures.formula import CELLS
from truerate.measures.table import COUNT_METRICS, METRICS, Metric
from truerate.render.browser_formulas import is_tally, shipped_metrics
from truerate.render.charts.shapes import Chart
from truerate.render.grid import Cell, Grid
from truerate.render.lookup import colour_of, figure, leading_models, rows_of
from truerate.render.sweep import Sweep, sweeps
from truerate.results.report import Record, Report
from truerate.results.strict_json import encode
from truerate.results.wording import amount, cut, in_prose, number, percent
from truerate.summaries.batch import Array

_MAIN = ("recall", "precision", "specificity", "accuracy", "f1", "cost")
# Those whose best threshold is a corner of the ROC hull, and so among the slider's steps.
_GOALS = (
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


class Slider(NamedTuple):
    """The slider as it stands before any script runs, and what the script needs to move it."""

    sweeps: list[Sweep]
    threshold: float
    values: dict[str, str]
    main: list[Metric]
    others: list[Metric]
    goals: list[tuple[str, str]]
    data: dict[str, Any]


def slider(report: Report, charts: list[Chart]) -> Slider | None:
    if not (swept := sweeps(report, leading_models(report))):
        return None
    first, start = swept[0], _start(swept[0])
    data = {
        "metrics": shipped_metrics(),
        "parameters": first.parameters,
        "models": [_shipped(sweep) for sweep in swept],
        "charts": [
            {"trees": c.trees, "x": [c.x.low, c.x.high, c.x.logarithmic], "y": [c.y.low, c.y.high]}
            for c in charts
            if c.trees
        ],
    }
    return Slider(
        swept,
        float(first.points["threshold"][start]),
        {
            m.id: (amount if is_tally(m) else number)(float(first.values(m.tree)[start]))
            for m in COUNT_METRICS
        },
        [METRICS[name] for name in _MAIN],
        [metric for metric in COUNT_METRICS if metric.id not in (*_MAIN, *CELLS)],
        [(name, _best(METRICS[name])) for name in _GOALS],
        data,
    )


def _best(metric: Metric) -> str:
    return f"{'best' if metric.direction > 0 else 'lowest'} {in_prose(metric)}"


def _start(sweep: Sweep) -> int:
    return len(sweep.points["tp"]) // 2 if sweep.chosen is None else sweep.chosen


def _shipped(sweep: Sweep) -> Record:
    # A point with no threshold is drawn, but the slider cannot go there.
    first = int(math.isnan(sweep.points["threshold"][0]))
    return {
        "name": sweep.model,
        "colour": sweep.colour,
        "start": _start(sweep) - first,
        "chosen": sweep.chosen is not None,
        "threshold": encode(sweep.points["threshold"][first:].tolist()),
        **{cell: _compact(sweep.points[cell][first:]) for cell in ("tp", "fp")},
    }


def _compact(counts: Array) -> list[float]:
    """Whole counts exactly; sums of weights without the last digits, which the order of adding decides."""
    if np.all(counts == np.rint(counts)):
        return [int(count) for count in counts.tolist()]
    return [float(f"{count:.12g}") for count in counts.tolist()]


def thresholds(report: Report) -> Grid | None:
    """How each threshold was chosen. Nothing where all are fixed, because the slider says as much."""
    every = [row for model in leading_models(report) for row in rows_of(report, "thresholds", model)]
    if all(row["rule"] == "fixed" for row in every):
        return None
    rows = []
    for row in every:
        near = (
            "–"
            if math.isnan(figure(row["near_low"]))
            else f"{number(row['near_low'])} to {number(row['near_high'])}"
        )
        figures = [figure(row[name]) for name in ("value", "cross_fitted", "at_half")]
        rows.append(
            [
                Cell(row["model"], colour=colour_of(report, row["model"])),
                Cell(cut(row["threshold"]), row["reason"] or row["rule"], tone="strong"),
                Cell(near),
                *(Cell("–" if math.isnan(value) else number(value)) for value in figures),
            ]
        )
    goal = next((METRICS[row["metric"]].title for row in every if row["metric"]), "Value")
    caption = (
        "A threshold looks better on the rows that chose it than it will on new ones. "
        "The cross-fitted value chooses on four fifths and measures on the rest, and the verdict uses it."
    )
    headers = ["Model", "Threshold", "Nearly as good", f"{goal} here", "Cross-fitted", "At 0.5"]
    return Grid("How the threshold was chosen", headers, rows, caption, stacks=True)


def gains(report: Report) -> list[Grid]:
    grids: list[Grid] = []
    for model in leading_models(report):
        rows = [
            [
                Cell(percent(row["top"])),
                Cell(_share(row["gain"]), tone="strong"),
                Cell(
                    f"{_share(row['low'])} to {_share(row['high'])}" if row["top"] < 1 else "", tone="quiet"
                ),
                Cell(f"{row['lift']:.2f}×", heat=1 - 1 / max(row["lift"], 1)),
                Cell(amount(row["positives"])),
                Cell(amount(row["cases"])),
                Cell(cut(row["threshold"])),
            ]
            for row in rows_of(report, "gains", model)
        ]
        if rows:
            headers = ["Top", "Gain", "Interval", "Lift", "Positives", "Cases", "Lowest score"]
            grids.append(Grid(model if len(report.models) > 1 else "", headers, rows, folded=bool(grids)))
    return grids


def _share(share: float | None) -> str:
    return "undefined" if math.isnan(figure(share)) else f"{share:.1%}"
