"""The charts of class probabilities and labels."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from truerate.measures import formula
from truerate.measures.table import UNIT
from truerate.render.axis import Axis, around, categories
from truerate.render.charts.scores import FPR, RECALL, ROC_AXES
from truerate.render.charts.shapes import Chart, Patch, Series, guide
from truerate.render.lookup import colour_of, column, rows_of
from truerate.render.sweep import points_of
from truerate.results.report import Record, Report
from truerate.results.wording import amount, number
from truerate.summaries.batch import Array

_MOST_CLASSES = 15


class Matrix(NamedTuple):
    # With too many classes, those with the most errors, and then the rest as one.
    classes: list[str]
    # Actual by predicted.
    counts: Array
    merged: int

    @property
    def shares(self) -> Array:
        """Each cell's share of its actual class."""
        totals = self.counts.sum(axis=1, keepdims=True)
        return self.counts / np.where(totals > 0, totals, 1)


def confusion_matrix(report: Report, model: str) -> Matrix | None:
    if not (rows := rows_of(report, "confusion", model)):
        return None
    classes = report.settings["classes"][:: -1 if report.task == "binary" else 1]
    merged = len(classes) - _MOST_CLASSES + 1 if len(classes) > _MOST_CLASSES else 0
    if merged:
        errors = Counter(dict.fromkeys(classes, 0))
        for row in rows:
            for side in ("actual", "predicted"):
                errors[row[side]] += row["count"] * (row["actual"] != row["predicted"])
        classes = [name for name, _ in errors.most_common(_MOST_CLASSES - 1)]
    places = {name: place for place, name in enumerate(classes)}
    counts = np.zeros((len(classes) + bool(merged),) * 2)
    for row in rows:
        counts[places.get(row["actual"], -1), places.get(row["predicted"], -1)] += row["count"]
    return Matrix(classes + [f"{merged:,} others"] * bool(merged), counts, merged)


def confusion(report: Report, models: list[str]) -> list[Chart]:
    charts = []
    for model in models:
        if matrix := confusion_matrix(report, model):
            last, shares = len(matrix.classes) - 1, matrix.shares
            patches = [
                Patch(x - 0.5, x + 0.5, last - y - 0.5, last - y + 0.5, shares.item(y, x), amount(count))
                for (y, x), count in np.ndenumerate(matrix.counts)
            ]
            axes = categories("Predicted", matrix.classes), categories("Actual", matrix.classes[::-1])
            title, colour = (
                "Confusion matrix" + f": {model}" * (len(report.models) > 1),
                colour_of(report, model) or 0,
            )
            charts.append(Chart("confusion", title, "", *axes, patches=patches, patch_colour=colour))
    return charts


def class_roc(report: Report, models: list[str]) -> list[Chart]:
    charts = []
    for model in models:
        by_class: dict[str, list[Record]] = {}
        for row in rows_of(report, "curve", model):
            if row["label"] is not None:
                by_class.setdefault(row["label"], []).append(row)
        series = []
        for colour, (label, rows) in enumerate(list(by_class.items())[:12]):
            x, y = (formula.evaluate(tree, points_of(rows)) for tree in (FPR, RECALL))
            area = f"AUC {number(report.get('auc', model, label=label).value)}"
            series.append(Series(label, x, y, colour, figure=area))
        if series:
            title = "ROC curve of each class" + f": {model}" * (len(report.models) > 1)
            caption = "Each class against all the others. The nearer the top left corner, the better."
            charts.append(Chart("roc", title, caption, *ROC_AXES, [*series, guide("random", [0, 1], [0, 1])]))
    return charts


def calibration(report: Report, models: list[str]) -> list[Chart]:
    series = [
        Series(
            model,
            column(rows, "score"),
            column(rows, "observed"),
            colour_of(report, model) or 0,
            "joined",
            (column(rows, "low"), column(rows, "high")),
        )
        for model in models
        if (rows := rows_of(report, "reliability", model))
    ]
    if not series:
        return []
    # Rare outcomes have small probabilities, which a whole axis would squeeze into one corner.
    highest = around("", np.concatenate([[0], *(np.append(s.x, s.ends or ()) for s in series)]), UNIT).high
    reach = highest if highest < 0.6 else 1.0
    titles = ("Predicted probability", "Share that were positive")
    if report.task != "binary":
        titles = ("Probability of the likeliest class", "Share that were right")
    across, up = (Axis(title, 0, reach, percent=True) for title in titles)
    caption = "On the diagonal, a probability means what it says. Upright bars are intervals."
    series.append(guide("perfect", [0, reach], [0, reach], dotted=True))
    return [Chart("calibration", "Calibration", caption, across, up, series)]
