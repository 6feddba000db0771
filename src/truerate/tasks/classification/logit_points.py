"""Probabilities and outcomes, reduced to one mergeable histogram of the logits.

Each of its narrow cells keeps a mean and a variance, and stands in as two points, which reproduces a fit on the
rows to about eight digits.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from truerate.engine.batch import Array, Batch
from truerate.engine.sums import KeyedSums, dot, weighted
from truerate.tasks.classification.losses import clipped

CELLS_PER_LOGIT = 64
# Stands for the infinite logit of 0 or 1; no other probability comes near it.
CERTAIN = 750.0

# From a batch to the stated probability of an event, and whether it happened.
Forecasts = Callable[[Batch], tuple[Array, Array]]


def odds_of(probability: Array, clip: float | None) -> Array:
    probability = clipped(probability.astype(float, copy=False), clip)
    odds = np.subtract(1.0, probability)
    return np.divide(probability, odds, out=odds)


def logits(odds: Array, out: Array | None = None) -> Array:
    found: Array = np.log(odds, out=out)
    return found.clip(-CERTAIN, CERTAIN, out=found)


def expit(logit: Array) -> Array:
    return 1 / (1 + np.exp(-logit))


def histogram(forecasts: Forecasts, clip: float | None, _: int, batch: Batch) -> tuple[KeyedSums, float]:
    """A batch's histogram, and its exact sum of probabilities. A key is twice the cell, plus the outcome."""
    probability, happened = forecasts(batch)
    odds = odds_of(probability, clip)
    offset = logits(odds, out=odds)
    offset *= CELLS_PER_LOGIT
    cell = np.rint(offset)
    offset -= cell
    key = cell.astype(np.int32)
    key += key
    key += happened
    mass = batch.mass()
    first = weighted(offset, mass)
    sums = KeyedSums.of(key, mass, batch.mass(2), first, first * offset)
    return sums, dot(mass, probability.astype(float, copy=False))


@dataclass
class Points:
    """The points that stand for the rows, in the order of slice and cell."""

    # Where each slice's points start, and then their number.
    starts: Array
    cell: Array
    logit: Array
    probability: Array
    # 0.0 or 1.0.
    happened: Array
    weight: Array
    squared: Array

    def __post_init__(self) -> None:
        self.sizes = np.diff(self.starts)
        self._filled = self.sizes.nonzero()[0]

    def spread(self, by_slice: Array) -> Array:
        """One value for each slice, repeated for each of its points."""
        return by_slice if len(by_slice) == 1 else by_slice.repeat(self.sizes)

    def by_slice(self, combine: np.ufunc, values: Array, empty: float) -> Array:
        found = np.full(len(self.sizes), empty)
        found[self._filled] = combine.reduceat(values, self.starts[self._filled], dtype=float)
        return found

    def sums(self, values: Array) -> Array:
        return (
            np.add.reduce(values, keepdims=True)
            if len(self.sizes) == 1
            else self.by_slice(np.add, values, 0.0)
        )

    def where(self, kept: Array) -> "Points":
        if kept.all():
            return self
        at = kept.nonzero()[0]
        columns = self.cell, self.logit, self.probability, self.happened, self.weight, self.squared
        return Points(at.searchsorted(self.starts), *(column.take(at) for column in columns))

    def uncertain(self) -> "Points":
        """Without the probabilities of exactly 0 or 1."""
        return self.where(np.abs(self.cell) < CERTAIN * CELLS_PER_LOGIT)


def histogram_points(histograms: Sequence[KeyedSums]) -> Points:
    totals = [each.totals() for each in histograms]
    keys = np.concatenate([keys for keys, _ in totals])
    weight, squared, first, second = np.concatenate([sums for _, sums in totals], axis=1)
    mean = first / weight
    spread = np.sqrt(np.maximum(second / weight - mean * mean, 0.0))
    cell = (keys >> 1).astype(float)
    logit = np.column_stack([cell + mean - spread, cell + mean + spread]).ravel() / CELLS_PER_LOGIT
    return Points(
        2 * np.cumsum([0, *(len(keys) for keys, _ in totals)]),
        cell.repeat(2),
        logit,
        expit(logit),
        (keys & 1).astype(float).repeat(2),
        (weight / 2).repeat(2),
        (squared / 2).repeat(2),
    )
