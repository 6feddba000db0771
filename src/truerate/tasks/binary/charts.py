"""The charts of binary models' scores, with the models overlaid."""

from functools import partial

import numpy as np

from truerate.measures.formula import Tree
from truerate.measures.metric import FROM_ZERO
from truerate.results.data import ReportData
from truerate.results.rows import FEWEST_ROWS
from truerate.results.wording import number, percent
from truerate.tasks.binary.decision_chart import decision
from truerate.tasks.binary.direction import turned
from truerate.tasks.binary.findings import money
from truerate.tasks.binary.histograms import histograms
from truerate.tasks.binary.steps import steps
from truerate.tasks.binary.sweep import FLAGGED, PROFIT, Sweep, SweepsOf, sweeps
from truerate.tasks.classification.calibration_chart import calibration
from truerate.tasks.classification.charts import FPR, RECALL, ROC_AXES, confusion
from truerate.tasks.classification.counts import COUNTS
from truerate.tasks.task import Charts
from truerate.views.axis import Axis, around, categories
from truerate.views.chart import Chart, Mark, Series, bars, guide, stepped
from truerate.views.view import column

PRECISION, COST = COUNTS["precision"].tree, COUNTS["cost"].tree
_LIFT = ("/", RECALL, FLAGGED)


def _top_axis(report: ReportData) -> Axis:
    return Axis(
        f"Cases flagged, {'lowest' if report.lower_is_positive else 'highest'} scores first", percent=True
    )


def _at_threshold(sweep: Sweep, tree: Tree) -> float:
    return np.nan if sweep.chosen is None else float(sweep.values(tree)[sweep.chosen])


def _marked(chart: Chart, swept: list[Sweep], x: Tree, y: Tree) -> list[Chart]:
    chart.trees = x, y
    chart.marks = [Mark(s.colour, _at_threshold(s, x), _at_threshold(s, y)) for s in swept]
    return [chart]


def _of_both_classes(report: ReportData, models: list[str]) -> list[Sweep]:
    return [sweep for sweep in sweeps(report, models) if sweep.positives and sweep.negatives]


def _prevalence(sweep: Sweep) -> float:
    return float(sweep.values(COUNTS["prevalence"].tree)[0])


def _figure(report: ReportData, sweep: Sweep, metric: str, name: str) -> str:
    """The value that belongs to the drawn curve, which pools any folds."""
    return f"{name} {number(report.get(metric, sweep.model).value)}"


def _probability_axis(title: str, swept: list[Sweep]) -> Axis:
    """Logarithmic where the outcome is rare, or else nearly all scores would lie on the left edge."""
    tenth, last = (
        [sweep.points["threshold"][sweep.values(FLAGGED).searchsorted(top)] for sweep in swept]
        for top in (0.1, 0.99)
    )
    if max(tenth) > 0.1:
        return Axis(title)
    low = 10.0 ** np.floor(np.log10(np.clip(min(last), 1e-8, 1e-3)))
    return Axis(f"{title} (logarithmic)", float(low), 1.0, logarithmic=True)


def roc(report: ReportData, models: list[str]) -> list[Chart]:
    if not (swept := _of_both_classes(report, models)):
        return []
    series = [
        Series(s.model, s.values(FPR), s.values(RECALL), s.colour, figure=_figure(report, s, "auc", "AUC"))
        for s in swept
    ]
    caption = "Towards the top left, more is found for fewer false alarms."
    chart = Chart("roc", "ROC curve", caption, *ROC_AXES, [*series, guide("random", [0, 1], [0, 1])])
    return _marked(chart, swept, FPR, RECALL)


def precision_recall(report: ReportData, models: list[str]) -> list[Chart]:
    if not (swept := _of_both_classes(report, models)):
        return []
    series = [
        Series(
            s.model,
            *stepped(s.values(RECALL), s.values(PRECISION)),
            s.colour,
            figure=_figure(report, s, "average_precision", "AP"),
        )
        for s in swept
    ]
    chart = Chart(
        "precision_recall",
        "Precision and recall",
        "How many alarms are right as more is found. Higher is better.",
        ROC_AXES[1],
        Axis("Alarms that are right (precision)", percent=True),
        [*series, guide("random", [0, 1], [_prevalence(swept[0])] * 2)],
    )
    return _marked(chart, swept, RECALL, PRECISION)


def gain(report: ReportData, models: list[str]) -> list[Chart]:
    if not (swept := _of_both_classes(report, models)):
        return []
    series = [Series(s.model, s.values(FLAGGED), s.values(RECALL), s.colour) for s in swept]
    series.append(guide("random", [0, 1], [0, 1]))
    series.append(guide("perfect", [0, _prevalence(swept[0]), 1], [0, 1, 1], dotted=True))
    caption = "The positives that you reach by acting on the top of the list."
    return _marked(
        Chart("gain", "Gain", caption, _top_axis(report), ROC_AXES[1], series), swept, FLAGGED, RECALL
    )


def lift(report: ReportData, models: list[str]) -> list[Chart]:
    if not (swept := _of_both_classes(report, models)):
        return []
    series = []
    for sweep in swept:
        tops = sweep.values(FLAGGED)
        # The very top is a handful of rows; and inside a tie it is the gain that runs straight, not the lift.
        across = np.union1d(tops[tops >= 0.005], np.linspace(0.005, 1, 100))
        series.append(
            Series(sweep.model, across, np.interp(across, tops, sweep.values(RECALL)) / across, sweep.colour)
        )
    chart = Chart(
        "lift",
        "Lift",
        "How many times the top of the list beats a random pick.",
        _top_axis(report),
        around("Times better than random", [0, *(each.y.max() for each in series)], FROM_ZERO),
        [*series, guide("random", [0, 1], [1, 1])],
    )
    return _marked(chart, swept, FLAGGED, _LIFT)


def cost(report: ReportData, models: list[str], points: SweepsOf = sweeps) -> list[Chart]:
    if not (swept := points(report, models)):
        return []
    # Scores on different scales share only their order.
    by_threshold = all(sweep.is_probability for sweep in swept)
    series = []
    for sweep in swept:
        drawn = sweep.points.get("offered", slice(None))
        line = sweep.values(FLAGGED)[drawn], sweep.values(COST)[drawn]
        if by_threshold:
            thresholds = sweep.points["threshold"][drawn][::-1].clip(0, 1)
            line = stepped(np.append(0.0, thresholds), np.append(np.nan, line[1][::-1]))
        series.append(Series(sweep.model, *line, sweep.colour))
    extremes = swept[0].values(COST)[[0, -1]]
    # The dearer extreme would flatten the valley, which is what matters.
    reach = min(extremes.max(), 2 * extremes.min()) or extremes.max()
    chart = Chart(
        "cost",
        "Cost",
        "What misses and false alarms cost at each cut. Lower is better.",
        _probability_axis("Threshold", swept) if by_threshold else _top_axis(report),
        around("Cost per case", [0, reach], FROM_ZERO),
        [*series, guide("no model", [0, 1], [extremes.min()] * 2)],
    )
    return _marked(chart, swept, "threshold" if by_threshold else FLAGGED, COST)


def profit(report: ReportData, models: list[str], points: SweepsOf = sweeps) -> list[Chart]:
    if "profit" not in report.tables or not (swept := sweeps(report, models)):
        return []
    tables = [report.rows_of("profit", sweep.model) for sweep in swept]
    lines = [(column(rows, "top"), column(rows, "profit")) for rows in tables]
    if swept[0].amounts:
        # The exact curve would rise by one case's amount at a time.
        lines = [(sweep.values(FLAGGED), sweep.values(PROFIT)) for sweep in points(report, models)]
    # With a rare outcome, the loss of acting on everyone would flatten the peak.
    reach = min(3 * max(tops[profits.argmax()] for tops, profits in lines), 1.0) or 1.0
    series = []
    for sweep, (tops, profits) in zip(swept, lines, strict=True):
        best, across = profits.max(), np.append(tops[tops < reach], reach)
        peak = f"peak {money(best)} at {percent(tops[profits.argmax()])}"
        up = np.append(profits[tops < reach], np.interp(reach, tops, profits))
        series.append(Series(sweep.model, across, up, sweep.colour, figure=peak))
    heights, idle = np.concatenate([each.y for each in series]), lines[0][1][0]
    rise = heights.max() - idle
    chart = Chart(
        "profit",
        "Profit",
        "What acting on the top of the list earns, after its costs. Stop at the peak.",
        _top_axis(report)._replace(high=float(reach)),
        around("Profit", [0, heights.max(), max(heights.min(), idle - rise / 2) if rise else heights.min()]),
        [*series, guide("break even", [0, reach], [0, 0])],
    )
    return _marked(chart, swept, FLAGGED, PROFIT)


def distribution(report: ReportData, models: list[str], points: SweepsOf = sweeps) -> list[Chart]:
    swept = points(report, models) if points is sweeps or report.measured_rows >= FEWEST_ROWS else []
    together = all(sweep.is_probability for sweep in swept)
    groups = [swept] if swept and together else [[sweep] for sweep in swept]
    return [_distribution(report, group) for group in groups]


def _distribution(report: ReportData, swept: list[Sweep]) -> Chart:
    """A lane for each model, because histograms on top of one another cannot be read."""
    series, marks = [], []
    axis = _probability_axis("Score", swept) if swept[0].is_probability else Axis("Score")
    for lane, sweep in enumerate(reversed(swept)):
        edges, above, below = histograms(report, sweep, axis)
        if sweep.negated:
            edges, above, below = 0 - edges[::-1], above[::-1], below[::-1]
        above, below = above / (above.sum() or 1), below / (below.sum() or 1)
        scale = 0.9 / (above.max() + below.max())
        floor = lane - 0.45 + scale * below.max()
        across, up = bars(edges, scale * above)
        series.append(
            Series("" if lane else "negatives", across, floor - bars(edges, scale * below)[1], None, "area")
        )
        series.append(Series(sweep.model, across, floor + up, sweep.colour, "area", figure="positives"))
        marks.append(Mark(sweep.colour, turned(_at_threshold(sweep, "threshold"), sweep.negated), floor))
    return Chart(
        "distribution",
        "Score distributions",
        "Positives above each line, negatives below. Less overlap is better.",
        axis._replace(low=float(edges[0]), high=float(edges[-1])),
        categories("Share of each class", [""] * len(swept)),
        series[::-1],
        marks[::-1],
        trees=("threshold", None),
    )


_CURVES: Charts = {
    "roc": roc,
    "precision_recall": precision_recall,
    "gain": gain,
    "lift": lift,
    "cost": cost,
    "profit": profit,
    "decision": decision,
    "distribution": distribution,
    "calibration": partial(calibration, titles=("Predicted probability", "Share that were positive")),
}
# A page is passed on, so there the charts with scores or amounts on an axis go through the slider's steps only.
CURVES: Charts = {
    **_CURVES,
    "cost": partial(cost, points=steps),
    "profit": partial(profit, points=steps),
    "decision": partial(decision, points=steps),
    "distribution": partial(distribution, points=steps),
}
BINARY_CHARTS: Charts = {**_CURVES, "confusion": partial(confusion, positive_first=True)}
