"""The charts of a regression, as histograms so that no row's values are given."""

import numpy as np

from truerate.measures.metric import FROM_ZERO
from truerate.results.data import ReportData
from truerate.results.rows import Record
from truerate.results.wording import joined, percent
from truerate.views.axis import Axis, around
from truerate.views.chart import Chart, Patch, Series, bars, guide
from truerate.views.view import colour_of, column, titled

_EDGES = ("actual_low", "actual_high", "predicted_low", "predicted_high")


def predicted_actual(report: ReportData, models: list[str]) -> list[Chart]:
    by_model = {model: rows for model in models if (rows := report.rows_of("density", model))}
    if not by_model:
        return []
    # One scale for all, so that the models can be compared by eye.
    edges = [row[edge] for rows in by_model.values() for row in rows for edge in _EDGES]
    low, high = min(edges), max(edges)
    charts = []
    for model, rows in by_model.items():
        counts = column(rows, "count")
        # A cell with a single row must still be seen.
        heats = (0.25 + 0.75 * np.sqrt(counts / counts.max())).tolist()
        caption = "The stronger the colour, the more cases. Good predictions hug the diagonal."
        chart = Chart(
            "predicted_actual",
            titled(report, model, "Predicted against actual"),
            caption + _outside(report, {model: rows}),
            Axis("Actual", low, high),
            Axis("Predicted", low, high),
            [guide("perfect", [low, high], [low, high], dotted=True)],
            patch_colour=colour_of(report, model) or 0,
        )
        chart.patches = [
            Patch._make([*(row[edge] for edge in _EDGES), heat, ""])
            for row, heat in zip(rows, heats, strict=True)
        ]
        charts.append(chart)
    return charts


def residuals(report: ReportData, models: list[str]) -> list[Chart]:
    series, drawn = [], {}
    for model in models:
        if rows := report.rows_of("residuals", model):
            # The first and the last bin reach to infinity.
            edges, counts = column(rows[1:], "low"), column(rows, "count")
            shares = counts / counts.sum()
            drawn[model] = rows[1:-1]
            outline = bars(edges, shares[1:-1] / np.diff(edges))
            series.append(Series(model, *outline, colour_of(report, model) or 0, "area"))
    if not series:
        return []
    up = around("Density", [0, *(each.y.max() for each in series)], FROM_ZERO)
    across = Axis("Predicted − actual", min(s.x[0] for s in series), max(s.x[-1] for s in series))
    caption = "How far off the predictions are. Narrow and centred on 0 is best." + _outside(report, drawn)
    return [
        Chart(
            "residuals", "Residuals", caption, across, up, [*series, guide("no error", [0, 0], [0, up.high])]
        )
    ]


def _outside(report: ReportData, drawn: dict[str, list[Record]]) -> str:
    """How many lie beyond each model's drawn cells. In rows, since a share of the weight could be one row's."""
    amounts, whole = {}, ""
    for model, cells in drawn.items():
        # The first release saved only the weights.
        has_rows = "rows" in cells[0]
        total, inside = (
            column(rows, "rows" if has_rows else "count").sum()
            for rows in (report.rows_of("residuals", model), cells)
        )
        whole = f"{total:,.0f} predictions" if has_rows else "cases"
        if total - inside > 1e-12 * total:
            amounts[model] = f"{total - inside:,.0f}" if has_rows else percent(1 - inside / total)
    if not amounts:
        return ""
    first, *others = dict.fromkeys(amounts.values())
    if len(amounts) == len(drawn) and not others:
        each = ", for each model" * (len(drawn) > 1)
        return f" {first} of {whole} lie{'s' * (first == '1')} outside the chart{each}."
    parts = [f"{amount} for {model}" for model, amount in amounts.items()]
    return f" Of {whole}, these lie outside the chart: {joined(parts, len(parts))}."
