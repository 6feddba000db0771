"""A run of rows in falling score order, and the views of it that ranking metrics read."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from truerate.engine.batch import Array, Batch
from truerate.engine.sums import dot
from truerate.engine.threads import lazy


class Steps(NamedTuple):
    """The distinct scores that hold a positive. Between two of them, negatives are interchangeable.

    Weights run from the top of the whole ranking, either through a step's tie or up to just before it.
    """

    tp: Array
    fp: Array
    fp_before: Array
    # The weight of each step's own positives; None where that is always 1.
    gained: Array | None

    @property
    def tp_before(self) -> Array:
        return self.tp - (1.0 if self.gained is None else self.gained)


class Influence(NamedTuple):
    """A metric's influence values in one run. Each is an array, or one number for all its entries."""

    # One per step: for its positives, and for the negatives tied with them.
    positive: Any
    tied: Any
    # For the negatives before each step, and after the last.
    between: Any
    # What all three are still to be multiplied by.
    factor: float = 1.0


@dataclass
class SortedRun:
    """Consecutive rows of a ranking, in whole ties. The arrays derived from them are computed on first use."""

    # `actual` says which rows are positive.
    rows: Batch
    # The float64 scores at some row positions.
    score: Callable[[Any], Array]
    # For each row but the last, whether the next score is lower; None when it always is.
    falls: Array | None
    tag: Array | None = None
    # Where the sort kept the row order, each row's position in its slice.
    origin: Array | None = None
    # The run's place in the ranking, and the weights above it.
    index: int = 0
    tp_above: float = 0.0
    fp_above: float = 0.0

    @lazy
    def mass(self) -> Array | None:
        return self.rows.mass()

    def class_sums(self, per_row: Array | None) -> tuple[float, float]:
        """The sum over the positives and over the negatives; None counts the rows."""
        positive = self.rows.actual
        if per_row is None:
            positives = np.count_nonzero(positive)
            return float(positives), float(len(positive) - positives)
        is_positive = positive.astype(float)
        return dot(is_positive, per_row), dot(np.subtract(1.0, is_positive, out=is_positive), per_row)

    @lazy
    def borders(self) -> Array:
        """The positions at which ties start, and then the number of rows."""
        if self.falls is None:
            return np.arange(len(self.rows) + 1)
        return np.concatenate([[True], self.falls, [True]]).nonzero()[0]

    @lazy
    def totals(self) -> tuple[float, float]:
        """The weight of the positives and of the negatives."""
        return self.class_sums(self.rows.mass())

    @lazy
    def _positive_rows(self) -> Array:
        """How many rows above each border are positive."""
        return self._at_borders(running(self.rows.actual, np.int32))

    @lazy
    def levels(self) -> tuple[Array, Array]:
        """TP and FP above each border."""
        if self.mass is None:
            return self._positive_rows + self.tp_above, (self.borders - self._positive_rows) + self.fp_above
        both = self._weights_above
        return both.real + self.tp_above, both.imag + self.fp_above

    @lazy
    def _weights_above(self) -> Array:
        """TP and FP above each border within the run, as the real and imaginary parts of one array."""
        assert self.mass is not None
        of_positives = self.rows.actual.astype(float)
        of_positives *= self.mass
        return self._at_borders(running_pair(of_positives, self.mass - of_positives))

    @property
    def ties(self) -> int:
        return len(self.rows) if self.falls is None else len(self.borders) - 1

    @property
    def is_plain(self) -> bool:
        """Whether each tie is one row of weight 1, so that levels follow from positions."""
        return self.mass is None and self.falls is None

    def levels_at(self, borders: Any) -> Array:
        """TP and FP above the given borders, as two by borders."""
        if not self.is_plain:
            return np.array([level[borders] for level in self.levels])
        positives = self.step_ties.searchsorted(borders)
        return np.array([positives + self.tp_above, borders - positives + self.fp_above])

    def reaching(self, tp: Array, fp: Array, flagged: Array) -> list[Array]:
        """The first borders at which TP, FP and their sum reach some levels, all of which lie within the run."""
        if not self.is_plain:
            tps, fps = self.levels
            return [
                tps.searchsorted(tp),
                fps.searchsorted(fp),
                (tps + fps if len(flagged) else tps).searchsorted(flagged),
            ]
        positives, negatives, rows = (
            np.ceil(more).astype(np.intp)
            for more in (tp - self.tp_above, fp - self.fp_above, flagged - (self.tp_above + self.fp_above))
        )
        return [self.step_ties[positives - 1] + 1, negatives + self.steps.fp.searchsorted(fp), rows]

    def _at_borders(self, per_position: Array) -> Array:
        return per_position if self.falls is None else per_position.take(self.borders)

    @lazy
    def step_ties(self) -> Array:
        """Which ties are steps."""
        if self.falls is None:
            return self.rows.actual.nonzero()[0]
        return (self._positive_rows[1:] != self._positive_rows[:-1]).nonzero()[0]

    @lazy
    def steps(self) -> Steps:
        ties = self.step_ties
        if self.mass is not None:
            before, through = self._weights_above.take(ties), self._weights_above[1:].take(ties)
            tp, fp = through.real + self.tp_above, through.imag + self.fp_above
            fp_before = fp if self.falls is None else before.imag + self.fp_above
            return Steps(tp, fp, fp_before, tp - (before.real + self.tp_above))
        if self.falls is None:
            tp = np.arange(self.tp_above + 1, self.tp_above + len(ties) + 1)
            fp = ties - tp
            fp += self.tp_above + self.fp_above + 1
            return Steps(tp, fp, fp, None)
        # Nothing is gained between two steps, so one step's TP is where the next one's starts.
        through = np.zeros(len(ties) + 1)
        through[1:] = self._positive_rows[1:].take(ties)
        negatives = self.fp_above - through
        fp, fp_before = negatives[1:] + self.borders[1:].take(ties), negatives[:-1] + self.borders.take(ties)
        return Steps(through[1:] + self.tp_above, fp, fp_before, through[1:] - through[:-1])

    @lazy
    def fp_through(self) -> float:
        if self.mass is None:
            return self.fp_above + self.totals[1]
        return float(self._weights_above[-1].imag + self.fp_above)

    def tie_scores(self, ties: Any) -> Array:
        return self.score(ties if self.falls is None else self.borders[ties])

    @lazy
    def _entries(self) -> Array:
        """Each row's place in a table with a line for each step: the negatives before it, its positives, and
        where there are ties, its negatives."""
        if self.falls is None:
            above = running(self.rows.actual, np.intp)
            return above[:-1] + above[1:]
        starts, stops = self.borders.take(self.step_ties), self.borders[1:].take(self.step_ties)
        moves = np.zeros(len(self.rows) + 1, np.intp)
        moves[stops] = 1
        moves[starts] += 2
        return np.add.accumulate(moves, out=moves)[:-1] - self.rows.actual

    def per_row(self, influence: Influence) -> Array:
        """Each row's influence value."""
        width = 2 if self.falls is None else 3
        table = np.empty(width * len(self.step_ties) + 1)
        table[::width], table[1::width] = influence.between, influence.positive
        if self.falls is not None:
            table[2::width] = influence.tied
        if influence.factor != 1:
            table *= influence.factor
        return table.take(self._entries, mode="clip")

    def row_squares(self, values: Array) -> tuple[float, float]:
        """The sum of (weight times value) squared, over the positives and over the negatives."""
        if self.is_plain:
            own = values.take(self.step_ties)
            of_own = dot(own, own)
            return of_own, max(dot(values, values) - of_own, 0.0)
        squared = values * values
        of_positives, of_negatives = self._squared_masses
        return dot(of_positives, squared), dot(of_negatives, squared)

    def squares(self, influence: Influence) -> tuple[float, float]:
        """`row_squares` of a metric's influence values. Without weights, that needs only the steps."""
        if self.rows.weight is not None:
            return self.row_squares(self.per_row(influence))
        steps = self.steps
        tied = 0.0 if self.falls is None else _sum_of_squares(steps.fp - steps.fp_before, influence.tied, 0)
        of_positives = _sum_of_squares(steps.gained, influence.positive, self.totals[0])
        if isinstance(influence.between, np.ndarray) or self.falls is not None:
            of_negatives = _sum_of_squares(self._between, influence.between, 0) + tied
        else:
            of_negatives = influence.between**2 * self.totals[1]
        return of_positives * influence.factor**2, of_negatives * influence.factor**2

    @lazy
    def _squared_masses(self) -> tuple[Array, Array]:
        of_positives, mass = self.rows.actual.astype(float), self.rows.mass(2)
        if mass is None:
            return of_positives, 1.0 - of_positives
        of_positives *= mass
        return of_positives, mass - of_positives

    @lazy
    def _between(self) -> Array:
        """The weight of the negatives before each step, and after the last."""
        _, fp, fp_before, _ = self.steps
        if not len(fp):
            return np.array([self.fp_through - self.fp_above])
        negatives = np.empty(len(fp) + 1)
        negatives[0], negatives[-1] = fp_before[0] - self.fp_above, self.fp_through - fp[-1]
        np.subtract(fp_before[1:], fp[:-1], out=negatives[1:-1])
        return negatives


def running(values: Array, dtype: Any = float) -> Array:
    """Running totals along the last axis, from 0."""
    totals = np.empty((*values.shape[:-1], values.shape[-1] + 1), dtype)
    totals[..., 0] = 0
    np.add.accumulate(values.astype(dtype, copy=False), axis=-1, out=totals[..., 1:])
    return totals


def running_pair(first: Array, second: Array) -> Array:
    """Two running totals for the price of one, as the parts of a complex number."""
    both = np.empty(len(first) + 1, complex)
    both[0], both.real[1:], both.imag[1:] = 0, first, second
    return np.add.accumulate(both, out=both)


def _sum_of_squares(weights: Array | None, values: Any, length: float) -> float:
    if isinstance(values, np.ndarray):
        return dot(values if weights is None else weights * values, values)
    return float(values * values * (length if weights is None else weights.sum()))


def stack(runs: list[SortedRun], tp: float = 0.0, fp: float = 0.0, index: int = 0) -> tuple[float, float]:
    """Tell consecutive runs what lies above them, and return the weights through the last."""
    for position, run in enumerate(runs, index):
        run.index, run.tp_above, run.fp_above = position, tp, fp
        positives, negatives = run.totals
        tp, fp = tp + positives, fp + negatives
    return tp, fp
