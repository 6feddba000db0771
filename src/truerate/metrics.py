"""One function for each metric and alias. Each returns one float, and computes nothing else.

    metrics.auc(y, p)
    metrics.f1(y, labels, positive="churn")
    metrics.cost(y, p, threshold=0.2, cost_fn=5, cost_fp=1)
    metrics.log_loss(y, probabilities, classes=["a", "b", "c"])

An undefined value is NaN; `truerate.estimate` also gives the reason and an interval.
"""

from typing import Any, Protocol

import numpy as np

from truerate.api.estimate import value_of
from truerate.api.plain_arrays import shortcut_for
from truerate.errors import suggestion
from truerate.measures.table import METRICS, NAMES, Metric


class _Function(Protocol):
    def __call__(
        self, actual: Any, prediction: Any = None, weight: Any = None, positive: Any = None, **options: Any
    ) -> float: ...


def _function(metric: Metric) -> _Function:
    shortcut = shortcut_for(metric)

    def measure(
        actual: Any, prediction: Any = None, weight: Any = None, positive: Any = None, **options: Any
    ) -> float:
        if shortcut and weight is None and positive is None and not options:
            outcomes, predictions = _vector(actual), _vector(prediction)
            if outcomes is not None and predictions is not None and 0 < len(outcomes) == len(predictions):
                aligned = not (
                    hasattr(actual, "iloc") and hasattr(prediction, "iloc")
                ) or actual.index.equals(prediction.index)
                if aligned and (value := shortcut(outcomes, predictions)) is not None:
                    return value
        return value_of(metric, actual, prediction, {"weight": weight, "positive": positive, **options})

    measure.__name__ = measure.__qualname__ = metric.id
    measure.__doc__ = f"{metric.title}. {metric.meaning}\n\n{metric.written}"
    return measure


def _vector(values: Any) -> np.ndarray | None:
    if type(values) is not np.ndarray:
        if type(values).__name__ != "Series" or not (
            getattr(values.dtype, "is_numeric", bool)() or isinstance(values.dtype, np.dtype)
        ):
            return None
        values = values.to_numpy()
    return values if values.ndim == 1 and values.dtype.kind in "biuf" and values.dtype.isnative else None


_FUNCTIONS = {metric.id: _function(metric) for metric in METRICS.values()}
globals().update({name: _FUNCTIONS[metric.id] for name, metric in NAMES.items()})
__all__ = list(NAMES)


def __getattr__(name: str) -> _Function:
    raise AttributeError(f"There is no metric {name!r}.{suggestion(name, NAMES)}")
