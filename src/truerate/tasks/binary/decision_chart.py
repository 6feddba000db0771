"""The chart of net benefit against the threshold probability."""

import math

import numpy as np

from truerate.engine.batch import Array
from truerate.results.data import ReportData
from truerate.results.rows import FEWEST_ROWS, Record
from truerate.stats.intervals import Level
from truerate.tasks.binary.decision_curve import ODDS, THRESHOLDS
from truerate.tasks.binary.histograms import from_steps
from truerate.tasks.binary.sweep import Sweep, SweepsOf, sweeps
from truerate.tasks.classification.cells import with_unseen_rows
from truerate.tasks.classification.counts import NET_BENEFIT
from truerate.views.axis import Axis, around
from truerate.views.chart import Chart, Mark, Series, guide
from truerate.views.view import column

_TREES = "threshold", NET_BENEFIT.tree


def _through_steps(report: ReportData, sweep: Sweep, rows: list[Record]) -> list[Array]:
    """The exact curve, and its band too, would jump at single rows' scores. Both are made from the steps alone."""
    _, *bins = from_steps(sweep, np.arange(101) / 100)
    tp, fp = (each[::-1].cumsum()[-2::-1] / (sweep.positives + sweep.negatives) for each in bins)
    value, size = tp - fp * ODDS, report.measured_rows
    variance = np.maximum(tp + fp * ODDS**2 - value * value, 0.0) / size
    critical = Level(report.settings["confidence"]).z
    low, high = with_unseen_rows(value, variance, (ODDS + value) / size, (1 - value) / size, critical)
    # What weights, groups and folds do to the intervals.
    widening = round(float(np.median((column(rows, "high") - column(rows, "low")) / (high - low))), 1)
    return [value, *(value + (end - value) * widening for end in (low, high))]


def _curve(report: ReportData, sweep: Sweep) -> list[Array]:
    """The values and their intervals' ends."""
    rows = report.rows_of("decision", sweep.model)
    if "offered" in sweep.points:
        return _through_steps(report, sweep, rows)
    return [column(rows, name) for name in ("net_benefit", "low", "high")]


def _mark(sweep: Sweep) -> Mark:
    if sweep.chosen is None:
        return Mark(sweep.colour, math.nan, math.nan)
    threshold, value = (float(sweep.values(tree)[sweep.chosen]) for tree in _TREES)
    return Mark(sweep.colour, threshold, value)


def _treat_all(prevalence: float, across: Axis, up: Axis) -> Series:
    """The line of flagging every case, up to where it leaves the chart."""
    thresholds = np.linspace(0, min((prevalence - up.low) / (1 - up.low), across.high, 0.99), 40)
    return Series("treat all", thresholds, (prevalence - thresholds) / (1 - thresholds), kind="dashed")


def decision(report: ReportData, models: list[str], points: SweepsOf = sweeps) -> list[Chart]:
    swept = points(report, models) if points is sweeps or report.measured_rows >= FEWEST_ROWS else []
    swept = [each for each in swept if each.positives and report.rows_of("decision", each.model)]
    if not swept:
        return []
    curves = np.array([_curve(report, sweep) for sweep in swept])
    prevalence = swept[0].positives / (swept[0].positives + swept[0].negatives)
    last = THRESHOLDS[(curves[:, 0] > 0).any(axis=0)].max(initial=prevalence)
    across = Axis("Threshold probability", 0.0, min(math.ceil(10 * last + 1) / 10, 1.0))
    up = around("Net benefit", [-prevalence / 5, prevalence, *curves[:, 2, 0]])
    # Near a threshold of 1 a single false alarm outweighs everything, so the lines stop at the floor.
    drawn = across.high >= THRESHOLDS
    thresholds, series = THRESHOLDS[drawn], []
    for sweep, (value, low, high) in zip(swept, curves[..., drawn].clip(up.low, up.high), strict=True):
        series.append(Series(sweep.model, thresholds, value, sweep.colour))
        if np.isfinite(low).all():
            outline = np.append(thresholds, thresholds[::-1]), np.append(low, high[::-1])
            series.append(Series("", *outline, sweep.colour, "band"))
    series += [_treat_all(prevalence, across, up), guide("treat none", [0, across.high], [0, 0], dotted=True)]
    caption = (
        "Positives found, less the harm of false alarms, if you would act from each risk. "
        "A model helps above both grey lines. A band is its interval."
    )
    return [
        Chart("decision", "Decision curve", caption, across, up, series, [*map(_mark, swept)], trees=_TREES)
    ]
