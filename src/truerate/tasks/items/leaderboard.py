"""Which models cannot be told from the best."""

from collections.abc import Iterator

import numpy as np

from truerate.measures.registry import METRICS
from truerate.results.data import ReportData
from truerate.results.rows import Finding
from truerate.results.wording import counted, finding, in_prose, joined, level
from truerate.tasks.task import Charts
from truerate.views.axis import Axis, around
from truerate.views.chart import Chart, Series
from truerate.views.table import Cell, Table
from truerate.views.view import Section, View, column, ranked_models

# For so few models the ranking draws the same intervals, and with their names.
_LEGIBLE_IN_RANKING = 15


def contenders(report: ReportData) -> list[str]:
    """The best model and those that are not clearly behind it; none where a named baseline is what they face."""
    if report.settings["baseline"] is not None or len(report.models) < 2:
        return []
    behind = {
        row["model"]
        for row in report.comparisons
        if row["metric"] == report.settings["metric"]
        and row["p_adjusted"] <= 1 - report.settings["confidence"]
    }
    return [model for model in ranked_models(report) if model not in behind]


def findings(report: ReportData, best: str) -> Iterator[Finding]:
    if len(close := contenders(report)) > 2:
        text = f"On these items, any of {len(close):,} models may be the best: {joined(close, 8)}"
        yield {**finding("contenders", text, model=best), "models": close}


def leaderboard(report: ReportData, models: list[str]) -> list[Chart]:
    rows, metric, close = report.rows_of("ranking"), METRICS[report.settings["metric"]], contenders(report)
    rank, value, low, high = (column(rows, name) for name in ("rank", "value", "low", "high"))
    is_close = np.array([row["model"] in close for row in rows])
    kinds = [("may be the best", is_close), ("clearly behind", ~is_close)] if close else [("", ~is_close)]
    series = [
        Series(name, rank[mask], value[mask], colour, "points", (low[mask], high[mask]))
        for colour, (name, mask) in enumerate(kinds)
        if mask.any()
    ]
    caption = (
        f"Each model's {in_prose(metric)} with its {level(report.settings['confidence'])} interval. Models are "
        "compared item by item, so one can be clearly behind although the bars overlap."
    )
    names = ("", *(str(row["rank"]) for row in rows)) if len(rows) < 10 else ()
    across = Axis("Rank", 0.5, len(rows) + 0.5, names=names)
    return [
        Chart(
            "leaderboard", "Leaderboard", caption, across, around(metric.title, [*value, *low, *high]), series
        )
    ]


CHARTS: Charts = {"leaderboard": leaderboard}


def section(view: View) -> Section:
    close, tables = contenders(view.report), []
    if len(close) > 1 and not view.is_brief:
        ranks, most = (
            {model: rank for rank, model in enumerate(ranked_models(view.report), 1)},
            view.most(0, 200),
        )
        title = f"{counted(len(close), 'model')} of {len(ranks):,} may be the best"
        rows = [[Cell(model), Cell(f"{ranks[model]:,}")] for model in close[:most]]
        caption = "Every other model is clearly behind the first, allowing for the number of comparisons."
        footnotes = view.left_out(most, len(close), "the first", "model")
        tables = [Table(title, ["Model", "Rank"], rows, caption, footnotes, folded=len(rows) > 12)]
    charts = view.charts(CHARTS.values()) if len(view.report.models) > _LEGIBLE_IN_RANKING else []
    return Section("leaderboard", "Leaderboard", tables=tables, charts=charts)
