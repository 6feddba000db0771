"""P-values, and their adjustment for many tests."""

import math
from typing import Any

import numpy as np

from truerate.engine.batch import Array


def two_sided(difference: Any, se: Any, freedom: Any = None) -> Array:
    """A t test, or a z test without `freedom`. No difference at all is no evidence, even with no spread."""
    from scipy.special import ndtr, stdtr

    statistic = -np.abs(np.where(difference == 0, 0.0, np.divide(difference, se)))
    return 2 * (ndtr(statistic) if freedom is None else stdtr(np.maximum(freedom, 1.0), statistic))


def unskewed(statistic: float, skew: float) -> float:
    """Hall's transformation of the t statistic of a mean with this skew. `intervals.skewed_mean` inverts it."""
    skew = min(max(skew, -1.0), 1.0)
    return statistic + skew * (statistic**2 / 3 + 1 / 6) + skew**2 * statistic**3 / 27


def mcnemar_mid_p(first_only: float, second_only: float) -> float:
    """From the rows that only the first model, or only the second, gets right."""
    fewer, rows = min(first_only, second_only), first_only + second_only
    # Summed here, so that four counts need no SciPy. Terms further out than this add nothing.
    counts = fewer - np.arange(min(fewer, 5 * math.sqrt(rows) + 20))
    last = math.lgamma(rows + 1) - math.lgamma(fewer + 1) - math.lgamma(rows - fewer + 1) - rows * math.log(2)
    return min(math.exp(last) * (1 + 2 * float(np.cumprod(counts / (rows - counts + 1)).sum())), 1.0)


def binomial_tail(share: Array, expected: Array, size: Array) -> Array:
    """The two-sided mid-p of a share this far from the expected one, for any real sample size."""
    from scipy.special import betainc

    above = share > expected
    events, chance = size * np.where(above, share, 1 - share), np.where(above, expected, 1 - expected)
    return np.minimum(2 * betainc(events + 0.5, size - events + 0.5, chance), 1.0)


def gamma_tail(value: Array, expected: Array, variance: Array) -> Array:
    """The two-sided p-value of a mean of losses, which is skewed as a gamma variable is."""
    from scipy.special import gammainc, gammaincc

    shape, scaled = expected * expected / variance, value * expected / variance
    return np.minimum(2 * np.minimum(gammainc(shape, scaled), gammaincc(shape, scaled)), 1.0)


def holm(p_values: Array, tests: int) -> Array:
    """Holm's adjustment of the given p-values among `tests` in all."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * (tests - np.arange(len(order))))
    return np.minimum(adjusted, 1.0)


def weighted_holm(p_values: Array, weights: Array) -> Array:
    """Holm's adjustment where each test has its weight's share of the level."""
    order = np.argsort(p_values / weights)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate((p_values / weights)[order] * weights[order][::-1].cumsum()[::-1])
    return np.minimum(adjusted, 1.0)


def simes(p_values: Array) -> float:
    """The p-value that any of these tests has something to find."""
    return float(benjamini_hochberg(p_values).min())


def benjamini_hochberg(p_values: Array) -> Array:
    """Adjusted so that flagging those below a level keeps the false discovery rate there. NaN is no test."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = np.full(len(p_values), np.nan)
    scaled = p_values[order] * len(order) / np.arange(1, len(order) + 1)
    adjusted[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return np.minimum(adjusted, 1.0)
