"""The fits and bins behind the calibration metrics, for many slices at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from truerate.engine.batch import Array
from truerate.engine.sums import KeyedSums
from truerate.engine.threads import chunks, thread_map
from truerate.tasks.classification.logit_points import Points, expit, histogram_points

BINS = 10
# A thread fits about this many cells at a time.
_CELLS_AT_ONCE = 1 << 16


class EqualBins(NamedTuple):
    """The histogram's cells, grouped into bins of about equal weight. Each array is slices by bins."""

    lowest_cell: Array
    weight: Array
    squared: Array
    observed: Array
    predicted: Array


class Fit(NamedTuple):
    """The sums and logistic fits of calibration. Each array has the slices along its first axis."""

    weight: Array
    squared: Array
    observed: Array
    expected: Array
    has_certain: Array
    # The intercept and slope of a logistic regression on the logit, and the inverse of its information.
    lines: Array
    inverse: Array
    # With the slope fixed at 1: the intercept, and how much the observed count moves with it.
    intercepts: Array
    information: Array
    # Sums of the squared influence values of that intercept, the slope and the ratio.
    squares: Array

    @property
    def ratios(self) -> Array:
        return _ratios(self.observed, self.expected)


def fit_slices(histograms: Sequence[KeyedSums], expected: Array) -> tuple[Fit, EqualBins]:
    """`expected` is each slice's sum of probabilities."""

    def of_slices(part: slice) -> tuple[Array, ...]:
        points = histogram_points(histograms[part])
        fit = _fit(points, expected[part])
        return *fit, *_bins(points, fit.weight)

    cells = sum(len(each.pieces[0][0]) for each in histograms)
    parts = chunks(len(histograms), len(histograms) * _CELLS_AT_ONCE // (cells + 1) + 1)
    found = [*map(np.concatenate, zip(*thread_map(of_slices, parts, 2 * cells), strict=True))]
    return Fit(*found[: len(Fit._fields)]), EqualBins(*found[len(Fit._fields) :])


def _ratios(observed: Array, expected: Array) -> Array:
    return np.where(expected > 0, observed / expected, np.nan)


def _fit(every: Points, expected: Array) -> Fit:
    points = every.uncertain()
    lines, intercepts = _lines(points), _intercepts(points)
    fitted, shifted = _fitted(points, lines), expit(points.spread(intercepts) + points.logit)
    inverse = _inverse(_moments(points, points.weight * fitted * (1 - fitted)))
    information = points.sums(points.weight * shifted * (1 - shifted))
    observed = every.sums(every.weight * every.happened)
    scaled = every.probability * every.spread(_ratios(observed, expected))
    squares = [
        np.maximum(*map(points.sums, _spreads(points, shifted))) / information**2,
        np.maximum(
            *((inverse @ _moments(points, each) @ inverse)[:, 1, 1] for each in _spreads(points, fitted))
        ),
        np.maximum(*map(every.sums, _spreads(every, scaled))) / expected**2,
    ]
    totals = every.sums(every.weight), every.sums(every.squared), observed, expected
    has_certain = points.sizes < every.sizes
    return Fit(*totals, has_certain, lines, inverse, intercepts, information, np.array(squares).T)


def _spreads(points: Points, mean: Array) -> tuple[Array, Array]:
    """The squared residuals, observed and expected. The first run low in small samples, the second if the fit errs."""
    expected = mean * np.maximum(1 - mean, 0.0)
    return np.square(points.happened - mean) * points.squared, expected * points.squared


def _fitted(points: Points, lines: Array) -> Array:
    if not lines.any():
        return np.full(len(points.logit), 0.5)
    return expit(points.spread(lines[:, 0]) + points.spread(lines[:, 1]) * points.logit)


def _moments(points: Points, weight: Array) -> Array:
    """Slices by two by two: the weighted sums of products of 1 and the logit."""
    moved = weight * points.logit
    zeroth, first, second = map(points.sums, (weight, moved, moved * points.logit))
    return np.array([[zeroth, first], [first, second]]).transpose(2, 0, 1)


def _inverse(matrices: Array) -> Array:
    (a, b), (_, d) = matrices.transpose(1, 2, 0)
    return (np.array([[d, -b], [-b, a]]) / (a * d - b * b)).transpose(2, 0, 1)


def _overlapping(points: Points) -> Array:
    """A logistic line exists only where neither class lies wholly beyond the other."""
    classes = [np.where(points.happened == side, points.cell, np.nan) for side in (0, 1)]
    lowest, highest = ([points.by_slice(end, each, np.nan) for each in classes] for end in (np.fmin, np.fmax))
    return (highest[0] > lowest[1]) & (highest[1] > lowest[0])


def _lines(points: Points) -> Array:
    """Each slice's logistic intercept and slope, by Newton's method; NaN where no line fits."""
    exists = _overlapping(points)
    lines, moving = np.zeros((len(exists), 2)), exists.copy()
    for _ in range(100):
        if not moving.any():
            break
        points = points.where(points.spread(moving))
        fitted = _fitted(points, lines)
        residual = points.weight * (points.happened - fitted)
        score = np.array([points.sums(residual), points.sums(residual * points.logit)]).T
        step = np.einsum(
            "sij,sj->si", _inverse(_moments(points, points.weight * fitted * (1 - fitted))), score
        )
        lines[moving] += step[moving]
        moving &= np.abs(step).max(axis=1) > 1e-7
    lines[moving | ~exists] = np.nan
    return lines


def _intercepts(points: Points) -> Array:
    """Each slice's intercept at a slope of 1, by Newton's method; NaN where only one class occurs."""
    observed = points.sums(points.weight * points.happened)
    intercepts = np.where((observed > 0) & (points.sums(1 - points.happened) > 0), 0.0, np.nan)
    fitted = points.probability
    for _ in range(800):
        weighted = fitted * points.weight
        information = np.maximum(points.sums(weighted * (1 - fitted)), 1e-300)
        # Far from the answer the curve is flat, and a whole step would overshoot.
        step = np.clip((observed - points.sums(weighted)) / information, -1.0, 1.0)
        intercepts += step
        if not (np.abs(step[~np.isnan(intercepts)]) > 1e-6).any():
            break
        fitted = expit(points.spread(intercepts) + points.logit)
    return intercepts


def _bins(points: Points, weight: Array) -> EqualBins:
    count, is_first = len(weight), np.ones(len(points.cell) + 1, bool)
    np.not_equal(points.cell[1:], points.cell[:-1], out=is_first[1:-1])
    is_first[points.starts] = True
    firsts = is_first[:-1].nonzero()[0]
    owner = np.arange(count).repeat(np.diff(firsts.searchsorted(points.starts)))
    share = np.add.reduceat(points.weight, firsts) / weight[owner]
    middle = share.cumsum() - share / 2 - (np.cumsum(weight > 0) - 1)[owner]
    # The nudge keeps rounding from deciding on which side of a border a cell falls.
    slots = owner * BINS + (middle * BINS + 1e-7).astype(int).clip(0, BINS - 1)
    filled = np.diff(slots, prepend=-1).nonzero()[0]
    slots, starts = slots[filled], firsts[filled]

    def by_bin(values: Array, empty: float = 0.0) -> Array:
        found = np.full(count * BINS, empty)
        found[slots] = values
        return found.reshape(count, BINS)

    weights, squared, observed, predicted = (
        by_bin(np.add.reduceat(each, starts))
        for each in (
            points.weight,
            points.squared,
            points.weight * points.happened,
            points.weight * points.probability,
        )
    )
    lowest = np.minimum.accumulate(by_bin(points.cell[starts], np.inf)[:, ::-1], axis=1)[:, ::-1]
    return EqualBins(lowest, weights, squared, observed / weights, predicted / weights)
