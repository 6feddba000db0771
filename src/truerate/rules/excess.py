"""Each row's loss beyond what its prediction leads one to expect, and whether some rows have more of it."""

import math
from dataclasses import dataclass

import numpy as np

from truerate.engine.batch import Array, Batch
from truerate.engine.sorting import falling_order
from truerate.stats.significance import two_sided

# With fewer independent rows than this, a mean has no test that holds, and could point to individuals.
FEWEST_UNITS = 10


def strata_of(expectation: Array, units: int) -> Array:
    """Codes for strata of similar `RowLosses.expectation`, as narrow as the rows allow. Equal values share one."""
    order, ordered = falling_order(np.ascontiguousarray(expectation))
    marks = ordered[:: math.ceil(len(ordered) / math.sqrt(units / 2))]
    tied = marks[1:][marks[1:] == marks[:-1]]
    borders = np.union1d(np.searchsorted(-ordered, -marks), np.searchsorted(-ordered, -tied, "right"))
    strata = np.empty(len(order), np.intp)
    strata[order] = np.arange(len(borders)).repeat(np.diff(borders, append=len(order)))
    return strata


@dataclass
class Sample:
    """The rows that are searched, those that are held out, or all."""

    rows: Array
    weight: Array
    copies: Array
    # Codes of the groups or repeated rows; None where each copy is independent.
    unit: Array | None

    @property
    def mass(self) -> Array:
        return self.weight * self.copies

    @property
    def units(self) -> int:
        return int(self.copies.sum() if self.unit is None else np.count_nonzero(np.bincount(self.unit)))

    def centred(self, values: Array, strata: Array, among: Array) -> Array:
        """The values less their stratum's mean, and 0 outside `among`."""
        mass = self.mass * among
        sizes = np.bincount(strata, mass)
        means = np.bincount(strata, mass * values) / np.where(sizes > 0, sizes, 1.0)
        return (values - means[strata]) * among

    def _squares(self, per_copy: Array) -> float:
        if self.unit is None:
            return float((self.copies * per_copy * per_copy).sum())
        return float(np.square(np.bincount(self.unit, self.copies * per_copy)).sum())

    def effective_units(self, among: Array) -> float:
        """Kish's effective number of independent units among some rows."""
        return (
            float((self.mass * among).sum() ** 2 / self._squares(self.weight * among)) if among.any() else 0.0
        )

    def p_higher(self, values: Array, strata: Array, inside: Array, among: Array) -> float:
        """One-sided: within strata, are the values higher `inside` than in the rest of `among`?"""
        units = min(self.effective_units(among & side) for side in (inside, ~inside))
        if units < FEWEST_UNITS:
            return 1.0
        influence = self.weight * self.centred(values, strata, among) * self.centred(inside, strata, among)
        excess = float((self.copies * influence).sum())
        # Where the values do not vary within strata, rounding is all that is left of them.
        if excess <= 1e-9 * float((self.mass * np.abs(values) * (inside & among)).sum()):
            return 1.0
        return float(two_sided(excess, math.sqrt(self._squares(influence)), units - 1)) / 2


def halves(batch: Batch, seed: int) -> tuple[Sample, Sample]:
    """Two random halves. A group or a repeated row stays in one; the copies of a counted row may part."""
    random = np.random.default_rng(seed)
    copies = np.ones(len(batch)) if batch.count is None else batch.count
    if batch.unit is None:
        held = random.binomial(copies.astype(np.int64), 0.5).astype(float)
    else:
        held = copies * (random.permutation(int(batch.unit.max()) + 1) % 2)[batch.unit]
    return _sample(batch, copies - held), _sample(batch, held)


def whole(batch: Batch) -> Sample:
    return _sample(batch, np.ones(len(batch)) if batch.count is None else batch.count)


def _sample(batch: Batch, copies: Array) -> Sample:
    rows = np.flatnonzero(copies)
    weight = np.ones(len(rows)) if batch.weight is None else batch.weight[rows] / batch.weight.mean()
    return Sample(rows, weight, copies[rows], None if batch.unit is None else batch.unit[rows])
