"""The metrics of predicted numbers."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from types import MappingProxyType
from typing import Any

import numpy as np

from truerate.engine.batch import Array
from truerate.engine.threads import lazy
from truerate.measures.mean_metric import Loss, MeanMetric, Rows
from truerate.measures.metric import ANY, FROM_ZERO, LOWER, NEITHER
from truerate.tasks.evaluator import at_constant
from truerate.tasks.regression.heavy_tails import SignedMean, VarianceRatio, unseen_square
from truerate.tasks.regression.median import MEDIAN_ERROR


def _signed(rows: "ErrorRows") -> Array:
    return rows.error


def _squared(rows: "ErrorRows") -> Array:
    return rows.squared


def absolute_error(rows: "ErrorRows") -> Array:
    return np.abs(rows.error)


class ErrorRows(Rows):
    """`summary` is each slice's mean outcome."""

    squares = MappingProxyType({_signed: _squared, absolute_error: _squared})

    @lazy
    def error(self) -> Array:
        return self.predicted - self.actual

    @lazy
    def squared(self) -> Array:
        return np.square(self.error)

    @lazy
    def at_mean(self) -> Rows:
        view = partial(ErrorRows, 0, self.options, self.summary)
        return at_constant(view, self.summary[self.index], self.index, self.batch)


@dataclass(frozen=True)
class AtMean:
    """A loss, with the mean outcome in place of the model's predictions."""

    loss: Loss

    def __call__(self, rows: ErrorRows) -> Array:
        return self.loss(rows.at_mean)


_spread, _deviation = AtMean(_squared), AtMean(_signed)


def _relative(rows: ErrorRows) -> Array:
    relative = rows.error / rows.actual
    return np.abs(relative, out=relative)


def squared_log_error(rows: ErrorRows) -> Array:
    is_constant = not rows.predicted.strides[0]
    values = (rows.actual if is_constant else rows.predicted) + 1
    # One such row leaves the metric undefined, and logarithms that fail are slow.
    if values.min(initial=1) <= 0:
        return np.full(len(values), np.nan)
    if is_constant:
        # The no-model prediction is one number for all rows, so its logarithm is taken once.
        np.log(values, out=values)
        values -= np.log(rows.predicted[:1] + 1)
    else:
        values /= rows.actual + 1
        np.log(values, out=values)
    return np.square(values, out=values)


class ExplainedShare(VarianceRatio):
    """One less the ratio of two means: the squared error's and the outcome's spread."""

    def value(self, totals: Mapping[Loss, Any], weight: Any) -> Any:
        spread = totals[_spread] - totals[_deviation] ** 2 / weight
        # A constant outcome leaves only the rounding of its mean, which the second term takes away.
        return np.where(spread > 1e-9 * totals[_spread], 1 - np.divide(totals[_squared], spread), np.nan)


_error = partial(MeanMetric, bounds=FROM_ZERO, direction=LOWER, group=MEDIAN_ERROR.group)
_of_squares = partial(_error, loss=_squared, worst_row=partial(unseen_square, _squared))
_of_logs = partial(
    _error,
    loss=squared_log_error,
    worst_row=partial(unseen_square, squared_log_error),
    undefined="an outcome or a prediction is −1 or less",
)

# fmt: off
REGRESSION_METRICS = (
    _of_squares("rmse", "RMSE", "The typical error, with large ones counting more.", "√mean (predicted−actual)²",
                transform="root"),
    _error("mae", "MAE", "The mean size of the errors.", "mean |predicted−actual|",
           loss=absolute_error),
    _of_squares("mse", "MSE", "The mean squared error.", "mean (predicted−actual)²"),
    ExplainedShare("r2", "R²", "The share of the outcome's variance that is explained.", "1−SSE/SST",
                   (-math.inf, 1.0), group=MEDIAN_ERROR.group, loss=_squared, denominator=_spread,
                   also=(_deviation,), undefined="the outcome is constant"),
    SignedMean("bias", "Bias", "How much too high the predictions run.", "mean (predicted−actual)", ANY, NEITHER,
               group=MEDIAN_ERROR.group, loss=_signed, no_model=0.0),
    MEDIAN_ERROR,
    _error("mape", "MAPE", "The mean error as a share of the outcome.", "mean |predicted−actual|/|actual|",
           loss=_relative, undefined="an outcome is 0", no_model=None),
    _of_logs("msle", "MSLE", "The mean squared error of the logarithms, so that errors count by their ratio.",
             "mean (ln(1+predicted)−ln(1+actual))²"),
    _of_logs("rmsle", "RMSLE", "The typical error of the logarithms.", "√mean (ln(1+predicted)−ln(1+actual))²",
             transform="root"),
)
# fmt: on
