"""What a report says and shows of rankings."""

from collections.abc import Iterator

from truerate.measures.metric import FROM_ZERO
from truerate.results.data import ReportData
from truerate.results.rows import FEWEST_ROWS, Finding
from truerate.results.wording import finding, percent, subject_of
from truerate.tasks.task import Charts
from truerate.views.axis import Axis, around
from truerate.views.chart import Chart, Series, bars
from truerate.views.view import Section, View, colour_of, column

RANDOM_ORDER = "No model is the same documents in a random order."


def findings(report: ReportData, best: str) -> Iterator[Finding]:
    found, subject = report.get("hit_rate", best), subject_of(report, best)
    ends = f" ({percent(found.low)} to {percent(found.high)})" if found.low >= 0 else ""
    text = f"For {percent(found.value)} of the queries{ends}, {subject} has something relevant in the top "
    yield finding("hit_rate", f"{text}{report.settings['top_k']:,}", model=best)


def by_query(report: ReportData, models: list[str]) -> list[Chart]:
    series = []
    for model in models if report.measured_rows >= FEWEST_ROWS else ():
        rows = report.rows_of("queries", model)
        edges, queries = column([*rows, {"low": 1.0}], "low"), column(rows, "queries")
        series.append(
            Series(model, *bars(edges, queries / queries.sum()), colour_of(report, model) or 0, "area")
        )
    if not series:
        return []
    up = around("Share of queries", [0, *(each.y.max() for each in series)], FROM_ZERO, percent=True)
    caption = "The further right, the better. A heap at the left is queries that fail, which the mean hides."
    return [
        Chart("queries", "nDCG by query", caption, Axis(f"nDCG at {report.settings['top_k']:,}"), up, series)
    ]


CHARTS: Charts = {"queries": by_query}


def section(view: View) -> Section:
    return Section("queries", "Queries", charts=view.charts(CHARTS.values()))
