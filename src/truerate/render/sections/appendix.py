"""The end of a report: every metric, the methods and the settings."""

import math
from typing import Any

from truerate.measures.table import METRICS, Metric
from truerate.render.grid import Cell, Grid, estimate_cell
from truerate.render.lookup import leading_models, left_out, no_model
from truerate.results.estimates import Estimate, Key
from truerate.results.report import Report
from truerate.results.wording import in_prose, joined, level, shown

_FAMILIES = {
    "ranking": "Ranking, at any threshold",
    "class_ranking": "Ranking the classes",
    "counts": "From the confusion matrix",
    "classes": "Averages over the classes",
    "probabilities": "Probabilities",
    "calibration": "Calibration",
    "numbers": "Errors",
    "clusters": "Clusters",
}
# Settings that matter only to one metric.
_PARAMETER_OF = {
    "g": "covering_quality",
    "beta": "f_beta",
    "max_fpr": "partial_auc",
    "top_k": "top_k_accuracy",
    "state_threshold": "pass",
}
# A formula over four counts does not describe a larger matrix.
_OF_A_MATRIX = {
    "n": "sum of all cells",
    "accuracy": "right/n",
    "error_rate": "wrong/n",
    "balanced_accuracy": "mean of the classes' recall",
    "kappa": "(accuracy−chance)/(1−chance)",
    "mcc": "correlation of the actual and predicted class indicators",
}
_MOST_ITEMS = 30


def _measured(report: Report) -> list[tuple[Metric, list[Estimate | None]]]:
    models = leading_models(report)
    every = [(m, [report.estimates.find(Key(model, m.id)) for model in models]) for m in METRICS.values()]
    # Without classes there is no matrix to sum, and the page's head gives the rows.
    has_matrix = "classes" in report.settings
    return [(m, estimates) for m, estimates in every if any(estimates) and (has_matrix or m.id != "n")]


def all_metrics(report: Report) -> Grid | None:
    if not (measured := _measured(report)):
        return None
    models, rows = leading_models(report), []
    for family, heading in _FAMILIES.items():
        of_family = [_metric_row(report, *each) for each in measured if each[0].family == family]
        rows += [[Cell(heading)], *of_family] if of_family else []
    caption = f"On all rows, each above its {level(report.settings['confidence'])} interval."
    if any(row["part"] != "all" for row in report.tables["ranking"]) or _is_tuned(report):
        caption += (
            " The verdict goes by cross-fitted values or the folds' means, which can differ from these."
        )
    if report.task == "multiclass" and report.settings.get("positive"):
        caption += f" The four counts and their rates are for {report.settings['positive']} against the rest."
    footnotes = left_out(len(models), len(report.models), "the best", "model")
    return Grid("", ["Metric", *models, "No model"], rows, caption, footnotes, stacks=True)


def _is_tuned(report: Report) -> bool:
    return any(row["rule"] != "fixed" for row in report.tables.get("thresholds", ()))


def _metric_row(report: Report, metric: Metric, estimates: list[Estimate | None]) -> list[Cell]:
    guess = no_model(report, metric.id)
    of_matrix = report.task == "multiclass" and metric.id in _OF_A_MATRIX
    formula = _OF_A_MATRIX[metric.id] if of_matrix else metric.written
    return [
        Cell(metric.title, metric.meaning, formula),
        *(estimate_cell(metric, estimate) for estimate in estimates),
        Cell("–" if math.isnan(guess) else shown(metric, Estimate(guess))[0], tone="quiet"),
    ]


def methods(report: Report) -> list[tuple[str, str]]:
    """Each method that was used, with what it was used for."""
    uses: dict[str, dict[str, None]] = {}
    for metric, estimates in _measured(report):
        for estimate in estimates:
            if estimate and estimate.method:
                uses.setdefault(estimate.method, {})[in_prose(metric)] = None
    for row in report.comparisons:
        if row["method"]:
            purpose = f"differences in {in_prose(METRICS[row['metric']])}, with Holm's adjustment"
            uses.setdefault(row["method"], {})[purpose] = None
    if "segments" in report.tables:
        uses["Benjamini-Hochberg"] = {"the false discovery rate among flagged segments": None}
    return [(method, joined(list(purposes), _MOST_ITEMS)) for method, purposes in uses.items()]


def settings(report: Report) -> list[tuple[str, str]]:
    present = set(report.estimates.columns["metric"])
    given = {f"rows {name}": f"{count:,}" for name, count in report.rows.items()} | report.settings
    return [
        (name, text)
        for name, value in given.items()
        if (text := _setting_text(value)) and (not present or _PARAMETER_OF.get(name) in (None, *present))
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
