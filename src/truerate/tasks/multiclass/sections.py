"""What a report shows of several classes."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from truerate.measures import formula
from truerate.measures.registry import METRICS
from truerate.results.data import ReportData
from truerate.results.estimates import Estimate, Key
from truerate.results.rows import Record
from truerate.results.wording import number
from truerate.tasks.classification.calibration_chart import calibration
from truerate.tasks.classification.charts import FPR, RECALL, ROC_AXES, confusion, points_of
from truerate.tasks.classification.sections import (
    CONFUSION_LEAD,
    cases,
    curves_section,
    matrix_tables,
    rows_behind,
)
from truerate.tasks.multiclass.confused_pairs import confused_pairs, in_one_line
from truerate.tasks.task import Charts
from truerate.views.chart import Chart, Series, guide
from truerate.views.table import Cell, Table, estimate_cell
from truerate.views.view import Section, View, titled

_CLASS_METRICS = ("recall", "precision", "f1", "specificity", "auc")
# A terminal has room for a matrix of so many classes: on one screen, and at all.
_CLASSES_ON_SCREEN, _CLASSES_ACROSS = 6, 12
_NAME_THE_POSITIVE = "Name the class to find with --positive, for its recall, precision and curves."


def class_roc(report: ReportData, models: list[str]) -> list[Chart]:
    charts = []
    for model in models:
        by_class: dict[str, list[Record]] = {}
        for row in report.rows_of("curve", model):
            if row["label"] is not None:
                by_class.setdefault(row["label"], []).append(row)
        series = []
        for colour, (label, rows) in enumerate(list(by_class.items())[:12]):
            x, y = (formula.evaluate(tree, points_of(rows)) for tree in (FPR, RECALL))
            area = f"AUC {number(report.get('auc', model, label=label).value)}"
            series.append(Series(label, x, y, colour, figure=area))
        if series:
            title = titled(report, model, "ROC curve of each class")
            caption = "Each class against all the others. The nearer the top left corner, the better."
            charts.append(Chart("roc", title, caption, *ROC_AXES, [*series, guide("random", [0, 1], [0, 1])]))
    return charts


_CURVES: Charts = {
    "roc": class_roc,
    "calibration": partial(
        calibration, titles=("Probability of the likeliest class", "Share that were right")
    ),
}
MULTICLASS_CHARTS: Charts = {**_CURVES, "confusion": partial(confusion, positive_first=False)}


def multiclass_sections(view: View) -> Iterator[Section]:
    classes = len(view.report.settings["classes"])
    fits = view.detail == "full" or classes <= (_CLASSES_ON_SCREEN if view.is_brief else _CLASSES_ACROSS)
    tables = matrix_tables(view, view.models * fits, positive_first=False)
    if tables and classes == 2 and view.detail != "full" and not view.report.settings.get("positive"):
        tables[0].footnotes.append(_NAME_THE_POSITIVE)
    for place, model in enumerate(view.models):
        pairs = confused_pairs(view, model)
        if view.is_brief and tables:
            # One screen has no room for a second table, and a matrix of two classes speaks for itself.
            tables[0].footnotes += in_one_line(pairs) * (classes > 2)
            continue
        own = [pairs] * bool(pairs.rows) + ([] if view.is_brief else [_classes(view, model)])
        tables += [replace(table, folded=bool(place)) for table in own]
    yield Section("confusion", "Confusion matrix", CONFUSION_LEAD, tables)
    yield curves_section(view, _CURVES)


def _classes(view: View, model: str) -> Table:
    def find(metric: str, label: str) -> Estimate | None:
        return view.report.estimates.find(Key(model, metric, label=label))

    def total(label: str, *cells: str) -> float:
        return sum((find(cell, label) or Estimate(0)).value for cell in cells)

    sizes = rows_behind(view, model, lambda row: row["actual"])
    labels = every = view.report.settings["classes"]
    if len(every) > (most := view.most(0, 25)):
        labels = sorted(every, key=lambda label: -total(label, "fn", "fp"))[:most]
    metrics = [METRICS[name] for name in _CLASS_METRICS if find(name, labels[0])][
        : 5 if view.detail == "full" else 3
    ]
    rows = [
        [
            Cell(label),
            Cell(cases(view, total(label, "tp", "fn"), sizes[label])),
            *(estimate_cell(each, find(each.id, label)) for each in metrics),
        ]
        for label in labels
    ]
    footnotes = view.left_out(len(labels), len(every), "those with the most errors", "class", "classes")
    headers = ["Class", "Cases", *(metric.title for metric in metrics)]
    return Table(view.titled(model, "Each class against the rest"), headers, rows, "", footnotes, stacks=True)
