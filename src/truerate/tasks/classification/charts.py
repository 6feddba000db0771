"""The charts of class probabilities and labels."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from truerate.engine.batch import Array
from truerate.measures.formula import CELLS
from truerate.results.data import ReportData
from truerate.results.rows import Record
from truerate.results.wording import amount
from truerate.tasks.classification.counts import COUNTS
from truerate.views.axis import Axis, categories
from truerate.views.chart import Chart, Patch
from truerate.views.view import colour_of, column, titled

_MOST_CLASSES = 15
RECALL, FPR = COUNTS["recall"].tree, COUNTS["fpr"].tree
ROC_AXES = (
    Axis("Negatives flagged (false positive rate)", percent=True),
    Axis("Positives found (recall)", percent=True),
)


def points_of(rows: list[Record]) -> dict[str, Array]:
    """Rows of the `curve` table, led by the point that flags nothing."""
    if rows[0]["tp"] or rows[0]["fp"]:
        # No threshold leaves out a score of infinity.
        above = math.inf if rows[0]["threshold"] < math.inf else math.nan
        rows = [{"threshold": above, "tp": 0, "fp": 0, "fn": rows[-1]["tp"], "tn": rows[-1]["fp"]}, *rows]
    return {name: column(rows, name) for name in ("threshold", *CELLS)}


def is_weighted(report: ReportData) -> bool:
    return "weight" in report.settings.get("columns", {})


class ShownMatrix(NamedTuple):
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


def confusion_matrix(report: ReportData, model: str, *, positive_first: bool) -> ShownMatrix | None:
    if not (rows := report.rows_of("confusion", model)):
        return None
    classes = report.settings["classes"][:: -1 if positive_first else 1]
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
    return ShownMatrix(classes + [f"{merged:,} others"] * bool(merged), counts, merged)


def confusion(report: ReportData, models: list[str], *, positive_first: bool) -> list[Chart]:
    charts = []
    for model in models:
        if matrix := confusion_matrix(report, model, positive_first=positive_first):
            last, shares = len(matrix.classes) - 1, matrix.shares
            patches = [
                Patch(x - 0.5, x + 0.5, last - y - 0.5, last - y + 0.5, shares.item(y, x), amount(count))
                for (y, x), count in np.ndenumerate(matrix.counts)
            ]
            axes = categories("Predicted", matrix.classes), categories("Actual", matrix.classes[::-1])
            title, colour = titled(report, model, "Confusion matrix"), colour_of(report, model) or 0
            charts.append(Chart("confusion", title, "", *axes, patches=patches, patch_colour=colour))
    return charts
