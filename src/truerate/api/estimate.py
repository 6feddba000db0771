"""`truerate.estimate`, and the general path of the functions in `truerate.metrics`."""

from dataclasses import replace
from typing import Any

import numpy as np

from truerate.analysis import tuning
from truerate.analysis.criteria import Criterion, parse_threshold
from truerate.analysis.families.base import Design, slice_masses
from truerate.analysis.interval_kinds import apply_interval_kind
from truerate.analysis.long_table import write
from truerate.analysis.plan import check_given, check_weights
from truerate.analysis.study import Reading, Study, score_extent
from truerate.errors import InputError
from truerate.inputs import columns
from truerate.inputs.dataset import Dataset
from truerate.inputs.prepare import prepare
from truerate.measures.counts import parameters_of
from truerate.measures.table import Metric, find_metric
from truerate.options import EvaluateOptions
from truerate.results.estimates import Estimate, Estimates
from truerate.uncertainty.intervals import Level

_CLUSTER_COLUMNS = ("case_likelihood", "log_likelihood", "silhouette")
_ONLY_IN_REPORTS = ("by", "fold", "require", "compare", "baseline", "metric", "weak_spots")


def estimate(metric: str, actual: Any, prediction: Any = None, **options: Any) -> Estimate:
    """One metric with its interval, and nothing else computed.

    estimate("auc", y, p, group=customer)
    estimate("auc", y, p, interval="bootstrap")
    """
    found = find_metric(metric)
    dataset, checked = _prepared(found, actual, prediction, options)
    with np.errstate(all="ignore"):
        reading = _reading(found, dataset, checked)
        if found.family == "counts" and reading.tuned:
            from truerate.analysis.report import analyse

            return analyse(dataset, checked).decisive(found.id, "model")[1]
        design = Design(Level(checked.confidence), dataset.layout.grouped)
        study = Study(dataset.rows, dataset.layout, checked, reading, design, [found.id])
        apply_interval_kind(study, checked)
        estimates = Estimates()
        write(estimates, "model", [study.measured_one(found.id)], slice_masses(dataset.rows)[2])
    return next(iter(estimates))[1]


def value_of(metric: Metric, actual: Any, prediction: Any, options: dict[str, Any]) -> float:
    dataset, checked = _prepared(metric, actual, prediction, options)
    with np.errstate(all="ignore"):
        study = Study(
            dataset.rows, dataset.layout, checked, _reading(metric, dataset, checked), None, [metric.id]
        )
    return float(study.measured_one(metric.id).value[0])


def _prepared(
    metric: Metric, actual: Any, prediction: Any, given: dict[str, Any]
) -> tuple[Dataset, EvaluateOptions]:
    for name in _ONLY_IN_REPORTS:
        if name in given:
            raise InputError(f"{name}= belongs to a whole report. Use truerate.evaluate for it.")
    options = EvaluateOptions.from_keywords(
        _roles(metric, actual, prediction, given)
        | {name: value for name, value in given.items() if value is not None}
    )
    dataset = prepare(None, options)
    check_given(dataset.layout, options, metric, f"You asked for {metric.id}")
    if dataset.layout.weighted:
        check_weights(slice_masses(dataset.rows)[0, 0])
    return dataset, options


def _roles(metric: Metric, actual: Any, prediction: Any, given: dict[str, Any]) -> dict[str, Any]:
    """What the metric and the prediction's shape say that the prediction is."""
    if metric.family == "clusters":
        values = columns.as_column(actual if prediction is None else prediction, metric.id)
        if metric.id == "case_likelihood":
            return {"likelihood": {"model": values}}
        matrix = np.full((len(values), 3), np.nan)
        matrix[:, _CLUSTER_COLUMNS.index(metric.id)] = values
        return {"likelihood": {"model": matrix}}
    if prediction is None or isinstance(prediction, str) or isinstance(actual, str):
        raise InputError(
            f"{metric.id} takes the outcomes and then the predictions, each as a list, array or series."
        )
    roles: dict[str, Any] = {"actual": actual}
    if metric.family == "numbers":
        return roles | {"predicted": {"model": prediction}, "task": "regression"}
    if metric.family in ("classes", "class_ranking") or metric.id == "top_k_accuracy":
        roles["task"] = "multiclass"
    first = prediction[0] if isinstance(prediction, list | tuple) and prediction else None
    shape = (
        np.shape(first)
        if isinstance(first, list | tuple | np.ndarray)
        else getattr(prediction, "shape", ())[1:]
    )
    if len(shape) and shape[0] > 1:
        return roles | {"probabilities": {"model": prediction}}
    if metric.family == "class_ranking" or metric.id == "top_k_accuracy":
        raise InputError(
            f"{metric.id} needs a column of probabilities for each class. Give a 2-D array and classes=."
        )
    if not hasattr(prediction, "iloc"):
        # Converted once, here. A pandas series must keep its index for the check on alignment.
        prediction = columns.as_column(prediction, "prediction")
    may_be_labels = metric.family == "counts" and given.get("threshold") is None
    if metric.family == "classes" or (may_be_labels and not _holds_scores(prediction)):
        return roles | {"predicted": {"model": prediction}, "classes": ()}
    return roles | {"score": {"model": prediction}}


def _holds_scores(column: Any) -> bool:
    column = columns.as_column(column, "prediction")
    if isinstance(column, np.ndarray):
        return columns.has_fractions(column)
    return bool(column.dtype.is_float() and columns.has_fractions(column.to_numpy()))


def _reading(metric: Metric, dataset: Dataset, options: EvaluateOptions) -> Reading:
    if dataset.layout.models[0].kind != "score" or (metric.family == "ranking" and metric.id != "threshold"):
        return Reading(0)
    extent = score_extent(dataset.rows, 0)
    if metric.family in ("probabilities", "calibration"):
        if not tuning.is_probability(extent):
            raise InputError(
                f"{metric.id} needs probabilities, but the scores run from {extent[0]:g} to {extent[1]:g}."
            )
        return Reading(0, 0.5, probabilities=True)
    # Costs that are only the parameters of `cost` do not move the threshold.
    threshold = (
        None if options.threshold is None else parse_threshold(options.threshold, parameters_of(options))
    )
    threshold = tuning.default_threshold(extent, options) if threshold is None else threshold
    if not isinstance(threshold, Criterion):
        return Reading(0, threshold)
    design = Design(Level(options.confidence))
    return replace(
        tuning.score(dataset.rows, 0, threshold, options, design, traced=False).reading, probabilities=False
    )
