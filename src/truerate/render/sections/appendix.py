"""The end of a report: every metric, the methods and the settings."""

import math
from typing import Any

from truerate.measures.metric import CASES, Group, Metric
from truerate.measures.registry import METRICS, parameter_names
from truerate.render.sections.overview import described
from truerate.results.data import ReportData
from truerate.results.estimates import Estimate, Key
from truerate.results.rows import Record
from truerate.results.wording import as_written, in_prose, joined, level, shown
from truerate.tasks.registry import REPORT_KINDS
from truerate.views.table import Cell, Table, estimate_cell
from truerate.views.view import Section, View, leading_models

_MOST_ITEMS = 30


def _measured(report: ReportData, models: list[str]) -> list[tuple[Metric, list[Estimate | None]]]:
    every = [
        (m, [report.estimates.find(Key(model, m.id)) for model in models]) for m in described(report).values()
    ]
    # Without classes there is no matrix to sum, and the first line gives the rows.
    return [
        (m, found) for m, found in every if any(found) and ("classes" in report.settings or m is not CASES)
    ]


def all_metrics(view: View) -> Section:
    """A terminal has room for one model in a table."""
    side_by_side = [view.models] if view.detail == "full" else [[model] for model in view.models]
    return Section(
        "metrics", "All metrics", tables=[_metric_table(view, models) for models in side_by_side if models]
    )


def _metric_table(view: View, models: list[str]) -> Table:
    report, confidence = view.report, level(view.report.settings["confidence"])
    by_group: dict[Group, list[list[Cell]]] = {METRICS[report.settings["metric"]].group: []}
    for metric, estimates in _measured(report, models):
        guess = report.no_model(metric.id)
        by_group.setdefault(metric.group, []).append(
            [
                Cell(metric.title if view.detail == "full" else metric.id, metric.meaning, metric.written),
                *(
                    estimate_cell(metric, each and as_written(report, model, metric, each))
                    for model, each in zip(models, estimates, strict=True)
                ),
                Cell("–" if math.isnan(guess) else shown(metric, Estimate(guess))[0], tone="quiet"),
            ]
        )
    headers = ["Metric", *models, *["No model"] * bool(report.rows_of("no_model"))]
    rows = [row[: len(headers)] for group, own in by_group.items() for row in ([Cell(group.title)], *own)]
    caption = f"On all rows{f', each with its {confidence} interval' * _has_intervals(report)}."
    if _is_tuned(report):
        caption += (
            " The verdict goes by what to expect on new cases, which is a little less than these rows show."
        )
    elif any(row["part"] != "all" for row in report.tables["ranking"]):
        caption += " The verdict goes by the mean of the folds, which can differ from these."
    caption += REPORT_KINDS[report.task].metrics_caption(report)
    footnotes = view.left_out(len(view.models), len(report.models), "the best", "model")
    return Table("", headers, rows, caption, footnotes, stacks=True)


def _has_intervals(report: ReportData) -> bool:
    return not all(map(math.isnan, report.estimates.columns["low"]))


def _is_tuned(report: ReportData) -> bool:
    return any(row["rule"] != "fixed" for row in report.tables.get("thresholds", ()))


def methods(report: ReportData) -> list[tuple[str, str]]:
    """Each method that was used, with what it was used for."""
    uses: dict[str, dict[str, None]] = {}
    for metric, estimates in _measured(report, leading_models(report)):
        for estimate in estimates:
            if estimate and estimate.method:
                uses.setdefault(estimate.method, {})[in_prose(metric)] = None
    for row in report.comparisons:
        if row["method"]:
            purpose = f"differences in {in_prose(METRICS[row['metric']])}, adjusted for the number of models"
            uses.setdefault(row["method"], {})[purpose] = None
    if "segments" in report.tables:
        uses["Benjamini-Hochberg"] = {"the false discovery rate among flagged segments": None}
    if "gaps" in report.tables:
        uses["MOVER over all pairs of segments, Holm"] = {
            "gaps between segments, over all metrics together": None
        }
    if blocks := report.settings.get("time_blocks"):
        uses[f"{blocks} blocks of time as groups"] = {
            "dependence over time in the overall intervals and tests": None
        }
    if "changes" in report.tables:
        uses["Largest step or trend, Hunter-Worsley"] = {"the test of a lasting change": None}
    if "reference" in report.tables:
        uses["MOVER"] = {"differences from the reference": None}
    return [(method, joined(list(purposes), _MOST_ITEMS)) for method, purposes in uses.items()]


def settings(report: ReportData) -> list[tuple[str, str]]:
    present = [METRICS[name] for name in set(report.estimates.columns["metric"])]
    # A setting that only absent metrics read says nothing.
    unused = set(parameter_names()).difference(*(metric.reads for metric in present)) if present else set()
    unused |= {"choices", "models"} if report.rules else {"choices"}
    unused |= set() if _has_intervals(report) else {"interval", "confidence"}
    given: Record = {f"rows {name}": f"{count:,}" for name, count in report.rows.items()} | dict(
        report.settings
    )
    return [
        (name, text) for name, value in given.items() if (text := _setting_text(value)) and name not in unused
    ]


def _setting_text(value: Any) -> str:
    if isinstance(value, dict):
        return _setting_text([f"{name}: {_setting_text(item)}" for name, item in value.items()])
    if isinstance(value, list | tuple):
        items = [_setting_text(item) for item in value[:_MOST_ITEMS]]
        return ", ".join(items) + f" and {len(value) - len(items):,} more" * (len(value) > len(items))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else f"{value:.12g}" if isinstance(value, float) else str(value)
