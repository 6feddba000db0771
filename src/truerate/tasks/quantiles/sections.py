"""What a report says and shows of predicted quantiles."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from truerate.measures.metric import FROM_ZERO, Metric
from truerate.results.data import ReportData
from truerate.results.estimates import Estimate
from truerate.results.rows import Finding
from truerate.results.wording import finding, level, number, opening_owner, percent
from truerate.tasks.quantiles.metrics import COVERAGE, PINBALL, SHARE_BELOW, WIDTH
from truerate.tasks.task import Charts
from truerate.views.axis import Axis, around
from truerate.views.chart import Chart, Series, guide
from truerate.views.table import Cell, Table, estimate_cell
from truerate.views.view import Section, View, colour_of, ranked_models

# A wider interval of a share fits nearly any promise.
_TELLING_WIDTH = 0.2
# By finding: the end of the verdict's sentence, and a table's reading with its tone.
_READINGS = {
    "undercovers": (", clearly fewer than it promises", "holds too few", "bad"),
    "overcovers": (", clearly more than it promises", "holds too many", "unsure"),
    "coverage": (", which fits its promise", "fits its promise", "good"),
    "coverage_unclear": (", too uncertain to judge its promise", "too few rows", "unsure"),
}


def levels_of(report: ReportData) -> list[float]:
    return report.settings.get("levels", [])


def _promise(report: ReportData) -> float:
    return round(levels_of(report)[-1] - levels_of(report)[0], 12)


def _standing(found: Estimate, promise: float) -> str:
    """Counts move in steps, and without this slack an honest interval would be accused too often."""
    low, high = found.low - 0.25 / found.n, found.high + 0.25 / found.n
    if low <= promise <= high:
        return "coverage" if found.high - found.low <= _TELLING_WIDTH else "coverage_unclear"
    return "undercovers" if high < promise else "overcovers" if low > promise else "coverage_unclear"


def _share(found: Estimate) -> tuple[str, str]:
    """With a decimal where whole percentages would hide the interval."""
    write = percent if found.high - found.low > 0.04 else lambda share: f"{share:.1%}"
    return write(found.value), f" ({write(found.low)} to {write(found.high)})" if found.low >= 0 else ""


def findings(report: ReportData, best: str) -> Iterator[Finding]:
    whose, levels = opening_owner(report, best), levels_of(report)
    if len(levels) == 1:
        found, promise = report.get(SHARE_BELOW.id, best, label=levels[0]), levels[0]
        text = f"{whose} {level(promise)} quantile is at or above"
    else:
        found, promise = report.get(COVERAGE.id, best), _promise(report)
        text = f"{whose} {level(promise)} prediction interval holds"
    code, (value, ends) = _standing(found, promise), _share(found)
    yield finding(code, f"{text} {value} of the outcomes{ends}{_READINGS[code][0] * bool(ends)}", model=best)


def _by_level(metric: Metric, report: ReportData, models: list[str]) -> list[Chart]:
    levels, series = levels_of(report), []
    for model in models:
        found = [report.get(metric.id, model, label=each) for each in levels]
        value, low, high = np.array([(each.value, each.low, each.high) for each in found]).T
        series.append(
            Series(model, np.array(levels), value, colour_of(report, model) or 0, "joined", (low, high))
        )
    across = Axis("Level", percent=True)
    if metric is PINBALL:
        up = around(
            metric.title, [0, *(end for each in series for end in (each.ends or [[]])[-1])], FROM_ZERO
        )
        return [Chart("pinball", "Pinball loss by level", "Lower is better.", across, up, series)]
    caption = "Honest quantiles lie on the diagonal. Above it they are too high, and below it too low."
    up, series = Axis("Outcomes at or below", percent=True), [*series, guide("honest", [0, 1], [0, 1])]
    return [Chart("calibration", "Do the quantiles keep their levels?", caption, across, up, series)]


CHARTS: Charts = {"calibration": partial(_by_level, SHARE_BELOW), "pinball": partial(_by_level, PINBALL)}


def _intervals(view: View) -> Table:
    report, promise, most, rows = view.report, _promise(view.report), view.most(6, 40), []
    # On one screen the ranking, just above, has it.
    has_width = not view.is_brief
    for model in ranked_models(report)[:most]:
        found = report.get(COVERAGE.id, model)
        _, reading, tone = _READINGS[_standing(found, promise)]
        rows.append(
            [
                Cell(model, colour=colour_of(report, model)),
                estimate_cell(COVERAGE, found),
                *[Cell(number(report.get(WIDTH.id, model).value))] * has_width,
                Cell(reading, tone=tone) if found.low >= 0 else Cell("cannot be tested", tone="quiet"),
            ]
        )
    return Table(
        f"Does the {level(promise)} interval hold {level(promise)}?",
        ["Model", COVERAGE.title, *[WIDTH.title] * has_width, "Reading"],
        rows,
        "Of intervals that keep their promise, the narrowest is best.",
        view.left_out(most, len(report.models), "the best", "model"),
        stacks=True,
    )


def _levels(view: View, model: str) -> Table:
    every, metrics = levels_of(view.report), (SHARE_BELOW, PINBALL)
    levels = every[:: (len(every) - 1) // view.most(1, 25) + 1]
    rows = [
        [Cell(level(each)), *(estimate_cell(of, view.report.get(of.id, model, label=each)) for of in metrics)]
        for each in levels
    ]
    headers = ["Level", *(metric.title for metric in metrics)]
    footnotes, title = view.left_out(len(levels), len(every), "evenly spread", "level"), "Each level"
    return Table(
        view.titled(model, title), headers, rows, "", footnotes, stacks=True, folded=model != view.models[0]
    )


def section(view: View) -> Section:
    has_interval = len(levels_of(view.report)) > 1 and not (view.is_brief and len(view.report.models) == 1)
    tables = [_intervals(view)] if has_interval else []
    tables += [] if view.is_brief else [_levels(view, model) for model in view.models]
    return Section("quantiles", "Quantiles", tables=tables, charts=view.charts(CHARTS.values()))
