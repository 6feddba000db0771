"""Room in the intervals of errors for rows that the sample lacks.

Most samples from a heavy tail lack its largest rows, and so understate both a mean of squares and its standard
error. The kurtosis that they do show tells how far. Normal values get next to no room.
"""

from dataclasses import dataclass

import numpy as np

from truerate.engine.batch import Array
from truerate.measures.mean_metric import Loss, LossSums, MeanMetric
from truerate.measures.ratio_metric import RatioMetric
from truerate.stats.intervals import Ends

# Both were chosen by simulation, on log-normal, gamma and zero-inflated outcomes.
_ROW_FACTOR, _RATIO_FACTOR = 20, 3.5


def _relative_covariance(sums: LossSums, first: Loss, second: Loss) -> Array:
    """The covariance of two losses, each divided by its mean."""
    x, y = sums.powers[first], sums.powers[second]
    products = x[1, 2] if first is second else sums.products[first, second]
    mean_x, mean_y = x[0, 1] / sums.weight, y[0, 1] / sums.weight
    return (products / mean_x / mean_y - x[1, 1] / mean_x - y[1, 1] / mean_y) / x[1, 0] + 1


def _excess_kurtosis(sums: LossSums, squares: Loss) -> Array:
    """Of the values behind a loss that is their square; 0 where it is negative or undefined."""
    return np.nan_to_num(np.maximum(_relative_covariance(sums, squares, squares) - 2, 0.0), posinf=0.0)


def unseen_square(squares: Loss, sums: LossSums) -> Array:
    """The `worst_row` of a mean of squares."""
    return _ROW_FACTOR * _excess_kurtosis(sums, squares) * sums.totals[squares] / sums.weight


@dataclass(frozen=True, eq=False, kw_only=True)
class VarianceRatio(RatioMetric):
    """A mean of squared errors, set against the outcome's variance."""

    def widening(self, sums: LossSums, size: Array) -> tuple[Array, Array]:
        """Unseen outcomes would lower the ratio, and unseen errors raise it.

        Where the two go together, as for a weak model, such rows leave it as it is.
        """
        losses = self.denominator, self.loss
        of_outcomes, of_errors = (_relative_covariance(sums, each, each) for each in losses)
        shared = np.maximum(_relative_covariance(sums, self.loss, self.denominator), 0.0)
        apart = np.fmax(1 - shared * shared / (of_outcomes * of_errors), 0.0)
        excess = np.array([_excess_kurtosis(sums, each) for each in losses])
        down, up = super().widening(sums, size) + _RATIO_FACTOR * np.sqrt(excess * apart / size)
        return down, up


@dataclass(frozen=True, eq=False, kw_only=True)
class SignedMean(MeanMetric):
    """With a tail on each side, a sample's skew may only show which of the two it happened to draw from."""

    def interval(
        self, sums: LossSums, value: Array, se: Array, skew: Array, critical: Array, size: Array
    ) -> tuple[Ends, str]:
        (low, high), method = super().interval(sums, value, se, skew, critical, size)
        return (np.minimum(low, value - critical * se), np.maximum(high, value + critical * se)), method
