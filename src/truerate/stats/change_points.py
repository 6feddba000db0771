"""Whether a series of independent estimates has a step, a trend, or single values that stand apart."""

from typing import Literal, NamedTuple

import numpy as np
from scipy.special import chdtrc, ndtr, ndtri, owens_t, stdtr, stdtrit

from truerate.engine.batch import Array
from truerate.stats.power import POWER_Z

# With fewer values, one that stands apart cannot be told from a step.
_FEWEST_FOR_SINGLES = 5
_MOST_SINGLES, _MOST_STARTS = 10, 300
# Starts whose squared statistic comes this close to the best are as likely: −2·ln(1 − √0.95).
_AS_LIKELY = 7.35
# The correlation of neighbouring periods is capped here, or a real step would pass for correlated noise.
_MOST_CORRELATION = 0.6
# The variation between periods is allowed tails as heavy as Student's with so many degrees of freedom.
_SHARED_TAILS = 8


class Series(NamedTuple):
    # Whole numbers that rise, with gaps where there is no value.
    position: Array
    value: Array
    # What each value's variance would be if nothing changed, and what its own rows say.
    variance: Array
    own_variance: Array
    # The values as they are reported, where `value` is on a scale with less skew.
    plain: Array

    def only(self, kept: Array) -> "Series":
        return Series(*(each[kept] for each in self))


class Change(NamedTuple):
    """The step or trend that fits best, whether or not it is real."""

    kind: Literal["step", "trend"]
    # The first position that it moves, and the range in which that may lie.
    start: int
    earliest: int
    latest: int
    # Where the series divides best into a before and an after.
    split: int
    # The level at the first position, and at the last.
    before: float
    after: float
    # How far the interval of their difference reaches, at the level at which the test decides.
    reach: float
    p_value: float
    # The step in the middle that would be found with 80% power.
    detectable: float


def _residuals(series: Series, shape: Array | None, spread: float) -> tuple[Array, Array]:
    """The residuals of a weighted fit of a level and the shape, and each value's leverage."""
    weight = 1 / (series.variance + spread)
    residual, leverage = series.value - weight @ series.value / weight.sum(), weight / weight.sum()
    if shape is not None:
        centred = shape - weight @ shape / weight.sum()
        if (size := weight @ centred**2) > 0:
            residual = residual - centred * ((weight * centred) @ residual / size)
            leverage = leverage + weight * centred**2 / size
    return residual, leverage


def _between_variance(
    series: Series, shape: Array | None, most_freedom: float = np.inf
) -> tuple[float, float]:
    """The variance between periods beyond that of sampling (DerSimonian and Laird), and its degrees of freedom."""
    residual, leverage = _residuals(series, shape, 0.0)
    weight, freedom = 1 / series.variance, len(residual) - (1 if shape is None else 2)
    if freedom < 1 or not (spread := (weight @ residual**2 - freedom) / (weight @ (1 - leverage))) > 0:
        return 0.0, 1e9
    # Satterthwaite: only this part of the variance was estimated from so few values.
    return spread, min(freedom, most_freedom) / np.mean(spread / (series.variance + spread)) ** 2


def _persistence(series: Series, shape: Array, spread: float) -> float:
    """How much more a mean varies because neighbouring periods are correlated, as in an AR(1) series."""
    if not spread:
        return 1.0
    variance = series.variance + spread
    scaled = _residuals(series, shape, spread)[0] / np.sqrt(variance)
    alike = np.clip(np.mean(scaled[1:] * scaled[:-1]) / np.mean(spread / variance), 0.0, _MOST_CORRELATION)
    return float((1 + alike) / (1 - alike))


def _shapes(position: Array, starts: Array) -> Array:
    """A step at each start, and then a trend from each start backwards, so that neighbours are alike."""
    since = position - starts[:, None] + 1.0
    return np.vstack([since > 0, np.maximum(since, 0.0)[::-1]])


def _contrasts(shapes: Array, variance: Array) -> Array:
    """For each shape, the factors that take the values to a statistic of variance 1."""
    weight = 1 / variance
    centred = shapes - (shapes @ weight / weight.sum())[:, None]
    return centred * weight / np.sqrt(centred**2 @ weight)[:, None]


def _p_of_maximum(z: float, slopes: Array) -> float:
    """Hunter and Worsley's bound on any of a chain of correlated statistics exceeding z."""
    return min(float(2 * ndtr(-z) + 4 * owens_t(z, slopes).sum()), 1.0)


def _critical(alpha: float, slopes: Array) -> float:
    z = 3.0
    for _ in range(8):
        z = max(z + np.log(_p_of_maximum(z, slopes) / alpha) / (z + 0.3), 0.1)
    return z


def best_change(series: Series, alpha: float) -> tuple[Change, Array]:
    """The change, and its shape as a column of the regression. There must be two values or more."""
    position, value = series.position, series.value
    edge = 1 + (len(value) >= _FEWEST_FOR_SINGLES)
    every = position[edge : len(value) + 1 - edge]
    # The newest starts matter most, so a long series is thinned from its end.
    starts = every[:: -(len(every) // _MOST_STARTS + 1)][::-1]
    shapes = np.vstack([_shapes(position, starts), position - position[0]])
    first = np.concatenate([starts, starts[::-1], position[:1]])
    if len(value) < 4:
        shapes, first = shapes[: len(starts)], starts
    best = np.abs(_contrasts(shapes, series.variance) @ value).argmax()
    spread, freedom = _between_variance(series, shapes[best])
    spread *= _persistence(series, shapes[best], spread)
    variance = series.variance + spread
    contrasts = _contrasts(shapes, variance)
    statistics = np.abs(contrasts @ value)
    best = statistics.argmax()
    alike = np.clip((contrasts[1:] * contrasts[:-1]) @ variance, 0, 1)
    slopes = np.sqrt((1 - alike) / (1 + alike))
    # Where a few values carry the change, their own spread may be the greater.
    widening = np.sqrt(max(contrasts[best] ** 2 @ (series.own_variance + spread), 1.0))
    p_value = _p_of_maximum(-ndtri(max(stdtr(freedom, -statistics[best] / widening), 1e-300)), slopes)
    critical = -stdtrit(freedom, ndtr(-_critical(alpha, slopes)))
    shape = shapes[best]
    fitted = series.plain - _residuals(series._replace(value=series.plain), shape, spread)[0]
    # What one standard error of the statistic is on the reported scale.
    scale = np.std(series.plain) / np.std(value) if np.std(value) > 0 else 1.0
    se = scale * (shape[-1] - shape[0]) / (contrasts[best] @ shape)
    se = abs(fitted[-1] - fitted[0]) / statistics[best] if statistics[best] > 1 else se
    likely = first[statistics**2 >= statistics[best] ** 2 - _AS_LIKELY * widening**2]
    change = Change(
        "step" if best < len(starts) else "trend",
        int(first[best]),
        int(likely.min()),
        int(likely.max()),
        int(starts[statistics[: len(starts)].argmax()]),
        float(fitted[0]),
        float(fitted[-1]),
        float(critical * se * widening),
        p_value,
        float((critical + POWER_Z) * 2 * scale / np.sqrt((1 / variance).sum())),
    )
    return change, shape


def _furthest(series: Series, shape: Array | None) -> tuple[int, float, float]:
    """The value that lies furthest from a fit to the others: its index, signed statistic and p-value."""

    def statistics(spread: float) -> Array:
        residual, leverage = _residuals(series, shape, spread)
        variance = series.variance + spread
        extra = np.maximum(series.own_variance - series.variance, 0.0) * (1 - leverage)
        return np.where(leverage < 1 - 1e-9, residual / np.sqrt((variance + extra) * (1 - leverage)), 0.0)

    at = int(np.abs(statistics(0.0)).argmax())
    others = np.arange(len(series.value)) != at
    spread, freedom = _between_variance(
        series.only(others), None if shape is None else shape[others], _SHARED_TAILS
    )
    statistic = float(statistics(spread)[at])
    return at, statistic, float(2 * stdtr(freedom, -abs(statistic)))


def find_changes(series: Series, alpha: float, single_alpha: float) -> tuple[Change, dict[int, float], float]:
    """The lasting change; the signed statistic of each position set aside; and the p-value of the rest being alike."""
    singles: dict[int, float] = {}
    tests = len(series.value)
    while True:
        change, shape = best_change(series, alpha)
        if len(series.value) < _FEWEST_FOR_SINGLES or len(singles) == _MOST_SINGLES:
            break
        at, statistic, p_value = _furthest(series, None)
        lasting = abs(_contrasts(shape[None], series.variance)[0] @ series.value)
        # One far value also looks like a short step, and a step makes its values look far. The better fit decides.
        alone = abs(_contrasts(np.eye(1, len(shape), at), series.variance)[0] @ series.value)
        if lasting > alone:
            at, statistic, p_value = _furthest(series, shape)
        if p_value * tests > single_alpha:
            break
        singles[int(series.position[at])] = statistic
        series = series.only(np.arange(len(series.value)) != at)
    cautious = series._replace(variance=np.maximum(series.variance, series.own_variance))
    squares = _residuals(cautious, None, 0.0)[0] ** 2 @ (1 / cautious.variance)
    return change, singles, float(chdtrc(len(series.value) - 1, squares))
