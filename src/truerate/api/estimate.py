"""`truerate.estimate`, and the general route of the functions in `truerate.metrics`."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from truerate.analyses.plan import check_given, check_weights
from truerate.api.own_function import estimate_function
from truerate.api.psi import measure_psi
from truerate.encoding.prepare import prepare
from truerate.engine.passes import Slices
from truerate.errors import InputError
from truerate.io.distributed import refuse_spark
from truerate.keywords import OneMetricKeywords
from truerate.measures.family import Measured, slice_masses
from truerate.measures.metric import PSI, Metric
from truerate.measures.registry import METRICS, find_metric
from truerate.options import EvaluateOptions
from truerate.results.estimates import Estimate, Estimates
from truerate.results.long_table import write
from truerate.results.wording import joined
from truerate.stats.design import Design
from truerate.stats.intervals import Level
from truerate.tasks.registry import TASKS, arguments_for, options_for, task_named

# The options of a single metric, beside those of its task.
_OF_ROWS = ("count", "missing", "missing_values", "decimal")
_OF_INTERVALS = ("group", "confidence", "interval", "resamples", "seed")
# All that some metric takes, beside its weight, its positive class and its own parameters. It makes the type stubs.
OPTIONS_OF_ONE_METRIC = (
    *_OF_ROWS, *_OF_INTERVALS, "task", "threshold", "classes", "one_vs_rest", "spellings", "logits",
    "lower_is_positive", "population", "query", "row",
)  # fmt: skip


def estimate(
    metric: str | Callable[..., Any],
    actual: Any,
    prediction: Any = None,
    *,
    weight: Any = None,
    positive: Any = None,
    **options: Unpack[OneMetricKeywords],
) -> Estimate:
    """One metric with its interval, and nothing else computed.

    estimate("auc", y, p, group=customer)
    estimate("auc", y, p, interval="bootstrap")
    estimate(lambda y, p: np.corrcoef(y, p)[0, 1], y, p)

    A function of your own gets a bootstrap interval. It takes `weight` by a parameter `sample_weight` or `weight`.
    """
    given = {"weight": weight, "positive": positive, **options}
    if callable(metric):
        return estimate_function(metric, actual, prediction, given)
    measured, rows = measure_one(find_metric(metric), actual, prediction, given, with_interval=True)
    estimates = Estimates()
    with np.errstate(all="ignore"):
        write(estimates, "model", [measured], slice_masses(rows)[2])
    return next(iter(estimates))[1]


def measure_one(
    metric: Metric,
    actual: Any,
    prediction: Any,
    given: Mapping[str, Any],
    *,
    with_interval: bool,
    **changes: Any,
) -> tuple[Measured, Slices]:
    """With the rows that were measured. `changes` are made to the task's declaration of the metric."""
    if metric is PSI:
        return measure_psi(actual, prediction, given, with_interval=with_interval)
    options = checked_options(metric, given, with_interval=with_interval)
    refuse_spark([actual, prediction], "An argument")
    for name, value in arguments_for(metric, actual, prediction, options).items():
        setattr(options, name, value if getattr(options, name) is None else getattr(options, name))
    dataset = prepare(None, options, TASKS)
    layout, task = dataset.layout, task_named(dataset.layout.task)
    check_given(layout, options, metric, f"You asked for {metric.id}")
    if options.threshold is not None:
        task.check(layout, options)
    # A task leaves out its costlier metrics unless they are named.
    options.metric = metric.id
    if layout.weighted:
        check_weights(slice_masses(dataset.rows)[0, 0])
    design = Design(Level(options.confidence), layout.grouped) if with_interval else None
    evaluator = task.evaluator(layout, options, 0)
    if changes:
        evaluator.metrics = [replace(each, **changes) for each in evaluator.metrics if each.id == metric.id]
    with np.errstate(all="ignore"):
        return evaluator.measure_one(dataset.rows, design, metric), dataset.rows


def checked_options(metric: Metric, given: Mapping[str, Any], *, with_interval: bool) -> EvaluateOptions:
    """Refuses the options that cannot change this one metric."""
    options = EvaluateOptions.from_keywords(given)
    used = {"weight", *_OF_ROWS, *options_for(metric, options), *(_OF_INTERVALS if with_interval else ())}
    for name in options.changed(*(name for name in given if name not in used)):
        readers = joined([each.id for each in METRICS.values() if name in each.reads])
        purpose = "tr.estimate's interval" if name in _OF_INTERVALS else readers
        raise InputError(
            f"{name}= has no effect on {metric.id}{purpose and f'; it is for {purpose}'}. "
            "Leave it out, or use tr.evaluate for a whole report."
        )
    return options
