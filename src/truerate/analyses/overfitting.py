"""The note that a model does far better on its training rows than in validation."""

import math
from collections.abc import Iterator

from truerate.measures.registry import METRICS
from truerate.results import wording
from truerate.results.data import ReportData
from truerate.results.estimates import Estimate, Key
from truerate.results.notes import Note

# How much worse than on its training rows a model must do: in points of a rate, or as a share of a loss.
_OVERFIT_POINTS, _OVERFIT_SHARE = 0.08, 0.25


def overfitting(report: ReportData) -> Iterator[Note]:
    if overfitted := [text for model in report.models if (text := _overfitting(report, model))]:
        name = wording.in_prose(METRICS[report.settings["metric"]])
        yield Note(
            "overfitting",
            f"Overfitting: {name} is far better on training rows than in validation for "
            f"{wording.joined(overfitted, 4)}. Trust only the validation value.",
        )


def _overfitting(report: ReportData, model: str) -> str | None:
    metric = METRICS[report.settings["metric"]]
    training = (report.estimates.find(Key(model, metric.id, "training")) or Estimate(math.nan)).value
    validation = report.decisive(metric.id, model)[1]
    gap = (training - validation.value) * metric.direction
    far = _OVERFIT_POINTS if metric.bounds[1] == 1 else _OVERFIT_SHARE * abs(validation.value)
    if metric.has_interval and gap > far and not validation.low <= training <= validation.high:
        return f"{model} ({wording.number(training)} against {wording.number(validation.value)})"
    return None
