"""The chart of observed against predicted rates."""

import math

import numpy as np

from truerate.engine.batch import Array
from truerate.measures.metric import UNIT
from truerate.results.data import ReportData
from truerate.results.rows import FEWEST_ROWS, Record
from truerate.stats.intervals import Level
from truerate.tasks.classification.charts import is_weighted
from truerate.views.axis import Axis, around
from truerate.views.chart import Chart, Series, guide
from truerate.views.view import colour_of, column


def _fewest_rows(report: ReportData, row: Record) -> float:
    """A lower bound on a bin's rows. With weights, it is the size that the bin's score interval implies."""
    if not is_weighted(report):
        return float(row["cases"])
    share = row["observed"]
    end = row["low"] if share > 0.5 else row["high"]
    size = Level(report.settings["confidence"]).z ** 2 * end * (1 - end) / ((share - end) ** 2 or math.inf)
    return float(size) if size > 1 else 1.0


def _dots(report: ReportData, model: str) -> Array:
    """Score, observed, low and high, by dots. A bin of a few rows joins its neighbour, and has no interval then."""
    pools: list[list[Record]] = [[]]
    rows = 0.0
    for row in report.rows_of("reliability", model):
        pools[-1].append(row)
        if (rows := rows + _fewest_rows(report, row)) >= FEWEST_ROWS:
            pools, rows = [*pools, []], 0.0
    rest = pools.pop()
    dots = []
    for pool in [*pools[:-1], pools[-1] + rest] if pools else []:
        means = [
            np.average(column(pool, name), weights=column(pool, "cases")) for name in ("score", "observed")
        ]
        dots.append([*means, *(pool[0][end] if len(pool) == 1 else math.nan for end in ("low", "high"))])
    return np.array(dots).reshape(-1, 4).T


def _axis(series: list[Series], typical: float) -> Axis:
    """Rare outcomes have small probabilities, which a whole axis would squeeze into one corner."""
    lines = [each for each in series if each.kind != "band"]
    values = np.concatenate([[0], *(np.append(each.x, each.y) for each in lines)])
    highest = around("", np.concatenate([values, *(each.ends[1] for each in lines if each.ends)]), UNIT).high
    reach = highest if highest < 0.6 else 1.0
    if not 0 < typical < min(reach / 20, 0.02):
        return Axis("", 0, reach, percent=True)
    low = 10.0 ** math.floor(math.log10(max(min(each.x.min() for each in lines), typical / 10, 1e-6)))
    high = 10.0 ** math.ceil(math.log10(reach))
    return Axis("", min(low, high / 100), high, percent=True, logarithmic=True)


def calibration(report: ReportData, models: list[str], *, titles: tuple[str, str]) -> list[Chart]:
    series: list[Series] = []
    medians = []
    for model in models:
        curve, colour = report.rows_of("calibration", model), colour_of(report, model) or 0
        score, observed, low, high = _dots(report, model)
        medians += [float(np.median(score))] if len(score) else []
        if curve:
            x, lower, upper = (column(curve, name) for name in ("score", "low", "high"))
            series.append(Series(model, x, column(curve, "observed"), colour))
            series.append(Series("", np.append(x, x[::-1]), np.append(lower, upper[::-1]), colour, "band"))
            if len(models) == 1 and len(score):
                series.append(Series("", score, observed, colour, "points"))
        elif len(score):
            series.append(Series(model, score, observed, colour, "joined", (low, high)))
    if not series:
        return []
    axis, kinds = _axis(series, medians[0] if medians else 0.0), {each.kind for each in series}
    has_dots = bool(kinds & {"points", "joined"})
    caption = ["On the diagonal, a probability means what it says; below it, the model promises too much."]
    if "band" in kinds:
        caption.append(
            "The band is the curve's interval." if len(models) == 1 else "A band is its curve's interval."
        )
    caption += ["A dot is a group of cases with similar scores."] * has_dots
    caption += ["Bars are intervals."] * ("joined" in kinds)
    if axis.logarithmic:
        caption.append(
            "Both axes are logarithmic" + ", and a dot with no positives lies on the floor" * has_dots + "."
        )
        series = [each._replace(y=np.maximum(each.y, axis.low)) for each in series]
        series = [_from(each, axis.low) for each in series]
    series.append(guide("perfect", [axis.low, axis.high], [axis.low, axis.high], dotted=True))
    across, up = (axis._replace(title=title) for title in titles)
    return [Chart("calibration", "Calibration", " ".join(caption), across, up, series)]


def _from(series: Series, low: float) -> Series:
    """The series without its points left of the axis, which would pile up on the edge."""
    kept = series.x >= low
    ends = series.ends and (series.ends[0][kept], series.ends[1][kept])
    return series._replace(x=series.x[kept], y=series.y[kept], ends=ends)
