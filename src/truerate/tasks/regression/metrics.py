"""The metrics of predicted numbers."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from truerate.engine.batch import Array
from truerate.engine.threads import lazy
from truerate.measures.mean_metric import Loss, LossSums, MeanMetric, Rows
from truerate.measures.metric import ANY, FROM_ZERO, LOWER, NEITHER
from truerate.stats import intervals
from truerate.tasks.regression.median import MEDIAN_ERROR


class ErrorRows(Rows):
    """`summary` is each slice's mean outcome."""

    @lazy
    def error(self) -> Array:
        return self.predicted - self.actual

    @lazy
    def deviation(self) -> Array:
        return self.actual - self.summary[self.index]


def _signed(rows: ErrorRows) -> Array:
    return rows.error


def _squared(rows: ErrorRows) -> Array:
    return rows.error * rows.error


def absolute_error(rows: ErrorRows) -> Array:
    return np.abs(rows.error)


def _relative(rows: ErrorRows) -> Array:
    relative = rows.error / rows.actual
    return np.abs(relative, out=relative)


def squared_log_error(rows: ErrorRows) -> Array:
    values = rows.actual + 1
    if not rows.predicted.strides[0]:
        # The no-model prediction is one number for all rows, so its logarithm is taken once.
        np.log(values, out=values)
        values -= np.log(rows.predicted[:1] + 1)
        return np.square(values, out=values)
    above = rows.predicted + 1
    # An outcome below −1 as well would leave a ratio that looks sound.
    if above.min(initial=0) < 0:
        np.maximum(above, 0, out=above)
    np.divide(above, values, out=values)
    return np.square(np.log(values, out=values), out=values)


def _deviation(rows: ErrorRows) -> Array:
    return rows.deviation


def _spread(rows: ErrorRows) -> Array:
    return rows.deviation * rows.deviation


def _cross(rows: ErrorRows) -> Array:
    """A loss whose square is the product of `_squared` and `_spread`, for their covariance."""
    return rows.error * rows.deviation


class ExplainedShare(MeanMetric):
    """One less the ratio of two means: the squared error's and the outcome's spread."""

    def value(self, totals: Mapping[Loss, Any], weight: Any) -> Any:
        spread = totals[_spread] - totals[_deviation] ** 2 / weight
        # A constant outcome leaves only the rounding of its mean, which the second term takes away.
        return np.where(spread > 1e-9 * totals[_spread], 1 - np.divide(totals[_squared], spread), np.nan)

    def slopes(self, sums: LossSums) -> dict[Loss, Array]:
        spread = sums.totals[_spread]
        return {_squared: -1 / spread, _spread: sums.totals[_squared] / spread / spread}

    def spread(self, sums: LossSums) -> tuple[Array, Array, Array | float]:
        a, b = self.slopes(sums).values()
        squared, cross, spread = (sums.powers[loss][1, 2] for loss in (_squared, _cross, _spread))
        return np.maximum(a * a * squared + 2 * a * b * cross + b * b * spread, 0.0), np.zeros(len(a)), 0.0

    def interval(
        self, sums: LossSums, value: Array, se: Array, skew: Array, critical: Array, size: Array
    ) -> tuple[intervals.Ends, str]:
        # A ratio of two skewed means: the variance itself rests on the few largest errors.
        low, high = intervals.on_log_scale(1 - value, critical * se * (1 + 3 / size))
        return (np.where(value == 1, 1.0, 1 - high), np.where(value == 1, 1.0, 1 - low)), "log t"


_error = partial(MeanMetric, bounds=FROM_ZERO, direction=LOWER, group=MEDIAN_ERROR.group)

# fmt: off
REGRESSION_METRICS = (
    _error("rmse", "RMSE", "The typical error, with large ones counting more.", "√mean (predicted−actual)²",
           loss=_squared, transform="root"),
    _error("mae", "MAE", "The mean size of the errors.", "mean |predicted−actual|",
           loss=absolute_error),
    _error("mse", "MSE", "The mean squared error.", "mean (predicted−actual)²", loss=_squared),
    ExplainedShare("r2", "R²", "The share of the outcome's variance that is explained.", "1−SSE/SST",
                   (-math.inf, 1.0), group=MEDIAN_ERROR.group, loss=_squared, also=(_spread, _deviation),
                   also_for_interval=(_cross,), undefined="the outcome is constant", no_model=0.0),
    _error("bias", "Bias", "How much too high the predictions run.", "mean (predicted−actual)", bounds=ANY,
           direction=NEITHER, loss=_signed, no_model=0.0),
    MEDIAN_ERROR,
    _error("mape", "MAPE", "The mean error as a share of the outcome.", "mean |predicted−actual|/|actual|",
           loss=_relative, undefined="an outcome is 0", no_model=None),
    _error("msle", "MSLE", "The mean squared error of the logarithms, so that errors count by their ratio.",
           "mean (ln(1+predicted)−ln(1+actual))²", undefined="an outcome or a prediction is −1 or less",
           loss=squared_log_error),
    _error("rmsle", "RMSLE", "The typical error of the logarithms.", "√mean (ln(1+predicted)−ln(1+actual))²",
           undefined="an outcome or a prediction is −1 or less", loss=squared_log_error, transform="root"),
)
# fmt: on
