"""What the page's threshold slider starts from, and what its script needs."""

from typing import Any, NamedTuple

import numpy as np

from truerate.engine.batch import Array
from truerate.measures.formula import CELLS
from truerate.measures.metric import CountMetric, Metric
from truerate.results.data import ReportData
from truerate.results.estimates import Key
from truerate.results.rows import Record
from truerate.results.saved import encode
from truerate.results.wording import amount, cut, in_prose, number, percent
from truerate.tasks.binary.direction import turned
from truerate.tasks.binary.findings import money
from truerate.tasks.binary.steps import GOALS, steps
from truerate.tasks.binary.sweep import FLAGGED, PROFIT, Sweep
from truerate.tasks.classification.browser_formulas import shipped_metrics
from truerate.tasks.classification.counts import COUNT_METRICS, COUNTS
from truerate.views.chart import Chart
from truerate.views.names import shortened
from truerate.views.view import leading_models

_PICKER_ROOM = 30
_MAIN = ("recall", "precision", "specificity", "accuracy", "f1", "cost")


class Slider(NamedTuple):
    """The slider as it stands before any script runs, and what the script needs to move it."""

    sweeps: list[Sweep]
    # The models' names, shortened to fit the picker.
    names: list[str]
    threshold: str
    values: dict[str, str]
    main: list[CountMetric]
    others: list[CountMetric]
    goals: list[tuple[str, str]]
    data: dict[str, Any]


def slider(report: ReportData, charts: list[Chart]) -> Slider | None:
    if not (swept := steps(report, leading_models(report))):
        return None
    first, start = swept[0], _start(report, swept[0])
    names = shortened([sweep.model for sweep in swept], _PICKER_ROOM)
    data = {
        "metrics": shipped_metrics()
        | {"profit": {"tree": PROFIT, "direction": 1}, "flagged": {"tree": FLAGGED}},
        "parameters": first.parameters,
        "lowerIsPositive": first.negated,
        "models": [_shipped(report, sweep) for sweep in swept],
        "charts": [
            {"trees": c.trees, "x": [c.x.low, c.x.high, c.x.logarithmic], "y": [c.y.low, c.y.high]}
            for c in charts
            if c.trees
        ],
    }
    values = {
        m.id: (amount if m.shown_as == "amount" else number)(float(first.values(m.tree)[start]))
        for m in COUNT_METRICS
    }
    values["flagged"] = percent(float(first.values(FLAGGED)[start]))
    goals = [(name, _best(COUNTS[name])) for name in GOALS]
    if "profit" in report.tables:
        values["profit"] = money(float(first.values(PROFIT)[start]))
        goals.insert(0, ("profit", "highest profit"))
    return Slider(
        swept,
        names,
        cut(turned(float(first.points["threshold"][start]), first.negated)),
        values,
        [COUNTS[name] for name in _MAIN],
        [metric for metric in COUNT_METRICS if metric.id not in (*_MAIN, *CELLS)],
        goals,
        data,
    )


def _best(metric: Metric) -> str:
    return f"{'best' if metric.direction > 0 else 'lowest'} {in_prose(metric)}"


def _start(report: ReportData, sweep: Sweep) -> int:
    """The report's own threshold, or else the step that flags most nearly as many."""
    if sweep.chosen is not None:
        return sweep.chosen
    offered, own = (
        np.flatnonzero(sweep.points["offered"]),
        report.estimates.find(Key(sweep.model, "selection_rate")),
    )
    if own is None or np.isnan(own.value):
        return int(offered[len(offered) // 2])
    return int(offered[np.abs(sweep.values(FLAGGED)[offered] - own.value).argmin()])


def _shipped(report: ReportData, sweep: Sweep) -> Record:
    offered = sweep.points["offered"]
    tp, fp = (_compact(np.append(sweep.points[c][offered], sweep.points[c][-1])) for c in ("tp", "fp"))
    return {
        "name": sweep.model,
        "colour": sweep.colour,
        "start": int(offered[: _start(report, sweep)].sum()),
        "chosen": sweep.chosen is not None,
        "threshold": encode(turned(sweep.points["threshold"][offered], sweep.negated).tolist()),
        "tp": tp[:-1],
        "fp": fp[:-1],
        "amounts": {name: _compact(sweep.points[name][offered]) for name in sweep.amounts},
        "positives": tp[-1],
        "negatives": fp[-1],
    }


def _compact(counts: Array) -> list[float]:
    """Whole counts exactly; sums of weights without the last digits, which the order of adding decides."""
    if np.all(counts == np.rint(counts)):
        return [int(count) for count in counts.tolist()]
    return [float(f"{count:.12g}") for count in counts.tolist()]
