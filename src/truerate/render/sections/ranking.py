"""The models ranked, and whether their differences are real."""

import math

from truerate.measures.metric import Metric
from truerate.measures.registry import METRICS
from truerate.render.sections.overview import described, headline_metrics
from truerate.results.data import ReportData
from truerate.results.rows import Comparison
from truerate.results.wording import in_prose, joined, level, or_dash, p_value, shown, with_ends
from truerate.views.axis import around
from truerate.views.table import Cell, Span, Table, estimate_cell
from truerate.views.view import Section, View, colour_of, fold_names, ranked_models

_PARTS = {"all": "", "cross_fitted": "on new cases", "fold_mean": "mean of the folds"}
# The characters of a screen's line that are left for the model's name and the further metrics.
_SPARE_WIDTH = 42


def models(view: View) -> Section:
    report, several = view.report, len(view.report.models) > 1
    by_metric: dict[str, list[Comparison]] = {}
    for row in [] if view.is_brief else report.comparisons:
        by_metric.setdefault(row["metric"], []).append(row)
    tables = [_ranking(view) if several or view.detail == "full" else _figures_of_one(view)]
    tables += [_comparison(view, METRICS[name], rows) for name, rows in by_metric.items()]
    if view.is_page:
        more = view.left_out(len(view.models), len(report.models), "the best", "model")
        tables[-1].footnotes += [f"From here on, only the leading models appear. {text}" for text in more]
    is_drawn_against = view.detail == "full" and math.isfinite(report.no_model(report.settings["metric"]))
    title = "Models ranked" if several else "Against no model" if is_drawn_against else "Main figures"
    return Section("models", title, tables=tables, is_conclusion=True)


def _no_model_cell(report: ReportData, metric: Metric) -> Cell:
    return Cell(or_dash(report.no_model(metric.id)), tone="quiet")


def _figures_of_one(view: View) -> Table:
    report, (model,) = view.report, view.report.models
    # Each of these adds a table to the screen, which takes the place of two metrics.
    others = sum(
        map(bool, (fold_names(report), report.requirements, report.weak_spots, report.rows_of("segments")))
    )
    rows, reasons = [], dict[str, list[str]]()
    for metric in headline_metrics(report, model)[: view.most(max(7 - 2 * others, 1), 0)]:
        estimate = report.decisive(metric.id, model)[1]
        rows.append([Cell(metric.title), *map(Cell, shown(metric, estimate)), _no_model_cell(report, metric)])
        if estimate.reason and not math.isfinite(estimate.value):
            reasons.setdefault(estimate.reason, []).append(metric.title)
    footnotes = [f"{joined(names, 4)}: {reason}." for reason, names in reasons.items()]
    headers = ["", "Value", f"{level(report.settings['confidence'])} interval", "No model"]
    filled = [at for at in range(4) if at < 2 or any(row[at].text not in ("", "–") for row in rows)]
    return Table(
        "", [headers[at] for at in filled], [[row[at] for at in filled] for row in rows], "", footnotes
    )


def _ranking(view: View) -> Table:
    report, every, most = view.report, view.report.tables["ranking"], view.most(6, 40)
    metric, confidence = described(report)[report.settings["metric"]], level(report.settings["confidence"])
    guess, rows = report.no_model(metric.id), []
    others = headline_metrics(report, every[0]["model"])[1:] if len(every) > 1 else []
    # How many further metrics fit, at ten characters each.
    room = (
        3 if view.detail == "full" else max((_SPARE_WIDTH - min(max(map(len, report.models)), 28)) // 10, 1)
    )
    others = [other for other in others if view.detail == "full" or len(other.title) < 11][:room]
    # A screen has no room for the comparisons, so their p-values stand here.
    compared = {
        row["model"]: row for row in report.comparisons if row["metric"] == metric.id and view.is_brief
    }
    for row in every[:most]:
        model, colour = row["model"], colour_of(report, row["model"])
        estimate = report.decisive(metric.id, model)[1]
        rows.append(
            [
                Cell(model, colour=colour),
                estimate_cell(metric, estimate._replace(reason=None) if view.is_brief else estimate)._replace(
                    tone="strong"
                ),
                Cell(span=Span(row["value"], row["low"], row["high"], guess), colour=colour),
                *[Cell(p_value(compared[model]["p_adjusted"]) if model in compared else "–")]
                * bool(compared),
                *(
                    Cell(shown(other, report.decisive(other.id, model)[1]._replace(low=math.nan))[0])
                    for other in others
                ),
            ]
        )
    if math.isfinite(guess):
        rows.append(
            [
                Cell("No model", tone="quiet"),
                _no_model_cell(report, metric),
                Cell(span=Span(guess, math.nan, math.nan, guess)),
                *[Cell()] * bool(compared),
                *(_no_model_cell(report, other) for other in others),
            ]
        )
    part = _PARTS[every[0]["part"]]
    has_ends = any(row["low"] <= row["high"] for row in every)
    better = f"{'Higher' if metric.direction > 0 else 'Lower'} is better."
    caption = metric.meaning + f" {better}" * (better.lower() not in metric.meaning.lower())
    caption += f" The true value lies within the bar, with {confidence} confidence." * (
        has_ends and view.is_page
    )
    if has_ends and "choices" in report.settings:
        caption += " The best of several is partly lucky, so each interval reaches further on its bad side."
    axis = around(
        f"{confidence} interval" if has_ends else "Drawn",
        [x for row in rows for x in row[2].span or ()],
        metric.bounds,
    )
    headers = [
        "Model",
        metric.title + f" ({axis.title})" * (view.detail != "full" and metric.has_interval),
        axis.title,
        *["p"] * bool(compared),
        *(other.title for other in others),
    ]
    footnotes = view.left_out(most, len(every), "the best", "model")
    return Table(
        metric.title + f" ({part})" * bool(part), headers, rows, caption, footnotes, axis, stacks=True
    )


def _comparison(view: View, metric: Metric, every: list[Comparison]) -> Table:
    report, most = view.report, view.most(0, 40)
    order = {model: rank for rank, model in enumerate(ranked_models(report))}
    rows = []
    for row in sorted(every, key=lambda row: order[row["model"]])[:most]:
        colour = colour_of(report, row["model"])
        value, ends = with_ends(row["difference"], row["low"], row["high"])
        rows.append(
            [
                Cell(row["model"], colour=colour),
                Cell(value, ends or row["reason"] or "", tone="strong"),
                Cell(span=Span(row["difference"], row["low"], row["high"], 0.0), colour=colour),
                Cell(p_value(row["p_adjusted"])),
                _reading(report, metric, row),
            ]
        )
    axis = around("Difference, drawn", [x for row in rows for x in row[2].span or ()])
    caption = (
        f"Each model's {in_prose(metric)} less that of {every[0]['baseline']}, on the same rows. "
        "The p-value and the interval allow for the number of models compared."
    )
    return Table(
        f"Is the difference in {in_prose(metric)} real?",
        ["Model", "Difference", axis.title, "p-value", "Reading"],
        rows,
        caption,
        view.left_out(most, len(every), "the best", "model"),
        axis,
        stacks=True,
    )


def _reading(report: ReportData, metric: Metric, row: Comparison) -> Cell:
    adjusted = row["p_adjusted"]
    if math.isnan(adjusted):
        return Cell("cannot be tested", tone="quiet")
    if adjusted > 1 - report.settings["confidence"]:
        return Cell("too close to call", tone="unsure")
    if not metric.direction:
        return Cell("clearly different", tone="strong")
    better = row["difference"] * metric.direction > 0
    return Cell("clearly better", tone="good") if better else Cell("clearly worse", tone="bad")
