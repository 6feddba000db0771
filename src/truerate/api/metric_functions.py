"""The function for one metric, with a quicker route for plain arrays."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from truerate.api.estimate import measure_one
from truerate.api.own_function import indexes_agree
from truerate.engine.batch import Array
from truerate.engine.sums import extent
from truerate.io.distributed import refuse_spark
from truerate.measures.metric import PSI, Metric
from truerate.tasks.registry import task_of


@cache
def function_for(metric: Metric) -> Callable[..., float]:
    shortcut = None if metric is PSI else task_of(metric).shortcut(metric)

    def measure(
        actual: Any, prediction: Any = None, weight: Any = None, positive: Any = None, **options: Any
    ) -> float:
        plain = shortcut and positive is None and not options and _plain_arrays(actual, prediction, weight)
        if shortcut and plain and (value := shortcut(*plain)) is not None:
            return value
        given = {"weight": weight, "positive": positive, **options}
        return float(measure_one(metric, actual, prediction, given, with_interval=False)[0].value[0])

    measure.__name__ = measure.__qualname__ = metric.id
    measure.__doc__ = f"{metric.title}. {metric.meaning}\n\n{metric.written}"
    return measure


def _plain_arrays(actual: Any, prediction: Any, weight: Any) -> tuple[Array, Array, Array | None] | None:
    outcomes, predictions = _vector(actual), _vector(prediction)
    if outcomes is None or predictions is None or not 0 < len(outcomes) == len(predictions):
        return None
    if (outcomes is not actual or predictions is not prediction) and not indexes_agree(
        actual, prediction, weight
    ):
        return None
    if weight is None:
        return outcomes, predictions, None
    if (weights := _vector(weight)) is None or len(weights) != len(outcomes):
        return None
    low, high = extent(weights)
    return (outcomes, predictions, weights.astype(float, copy=False)) if 1e-50 < low <= high < 1e40 else None


def _vector(values: Any) -> np.ndarray | None:
    if type(values) is not np.ndarray:
        refuse_spark(values, "An argument")
        if type(values).__name__ != "Series" or not (
            getattr(values.dtype, "is_numeric", bool)() or isinstance(values.dtype, np.dtype)
        ):
            return None
        values = values.to_numpy()
    return values if values.ndim == 1 and values.dtype.kind in "biuf" and values.dtype.isnative else None
