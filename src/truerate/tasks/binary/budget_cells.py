"""Count metrics under a budget, where a row may be flagged in part and the cut moves from sample to sample."""

import operator
from functools import partial

import numpy as np

from truerate.engine import units
from truerate.engine.batch import Array, Batch
from truerate.engine.passes import Slices, UnitTotals
from truerate.engine.sums import dot
from truerate.measures.family import over_groups, scaled
from truerate.measures.metric import CountMetric, Metric, Parameters
from truerate.stats.design import Design
from truerate.tasks.binary.budget import Cuts, Flagged
from truerate.tasks.binary.moving_cut import MovingCut
from truerate.tasks.classification.cells import Cells, CellSpread, cell_values

# How TP, FP, FN and TN change when a flagged negative gives its place to a positive.
_SWAP = np.array([1.0, -1.0, -1.0, 1.0])[:, None]


def in_cells(positive: Array, flagged: Array) -> Array:
    """Four by rows: each row's share in TP, FP, FN and TN."""
    tp = positive * flagged
    return np.array([tp, flagged - tp, positive - tp, (1.0 - positive) * (1.0 - flagged)])


def _cells(flagged: Flagged, _: int, batch: Batch) -> Array:
    return in_cells(batch.actual, flagged(batch))


def _masses(flagged: Flagged, index: int, batch: Batch) -> Array:
    cells = _cells(flagged, index, batch)
    return np.array(
        [[dot(mass, cell) for cell in cells] for mass in (batch.mass(), batch.mass(2), batch.count)]
    )


def _gains(batch: Batch) -> Array:
    positive = batch.actual.astype(float)
    return np.array([positive, 1 - positive])


def _influence(flagged: Flagged, moving: MovingCut | None, index: int, batch: Batch) -> Array:
    cells = _cells(flagged, index, batch)
    if moving:
        pushed_out = moving.pushed_out(index, batch)
        cells[:2] -= pushed_out
        cells[2:] += pushed_out
    return cells


def _whole_where_near(masses: Array) -> Array:
    """The parts of a tie add up to whole rows but for rounding."""
    whole = np.rint(masses)
    return np.where(np.abs(masses - whole) < 1e-12 * whole, whole, masses)


class _BudgetSpread(CellSpread):
    # Four by four by slices: the sums of products of the units' influences on the cells.
    products: Array

    def _variance(self, slopes: Array) -> Array:
        squares = np.einsum(
            "mi...,ij...,mj...->m...", self._centred(slopes), self.products, self._centred(slopes)
        )
        squares = np.maximum(squares, 0.0)
        if self.groups is None:
            return squares * self.design.inflation
        return self.design.of_groups(squares, self.groups[1])

    def _size_for_ends(self, share: Array, slopes: Array, variance: Array, size: Array) -> Array:
        """A fixed number of alarms can make a share vary less than its rows would.

        The rows near the cut may happen to be of one class, so one of them is allowed to be of the other.
        """
        row = self.design.of_rows(self.squares.sum(axis=0)) / self.cells.sum(axis=0)
        variance = variance + np.square((slopes * _SWAP).sum(axis=1) * row)
        implied = share * (1 - share) / np.maximum(variance, 1e-40)
        return np.where((share > 0) & (share < 1), np.fmax(implied, size), size)


class BudgetCells(Cells):
    def __init__(
        self,
        slices: Slices,
        flagged: Flagged,
        cuts: Cuts | None,
        parameters: Parameters,
        metrics: list[CountMetric],
        design: Design | None,
    ) -> None:
        """Without `cuts`, what is flagged does not depend on the other rows."""
        self.flagged, self.parameters, self.metrics = flagged, parameters, metrics
        self.masses = _whole_where_near(
            np.stack(slices.reduce(partial(_masses, flagged), operator.add), axis=-1)
        )
        self.measured = cell_values(self.masses[0], parameters, metrics)
        self.moving = MovingCut(slices, cuts, _gains) if cuts and design else None
        if design is None or self.moving is None:
            return
        self.groups = None
        if design.grouped:
            self.groups = over_groups(slices, partial(_cells, flagged), 4, units.products), slices.units()
        spread = _BudgetSpread(self.masses, design, parameters, self.groups)
        signs = np.vstack([np.eye(2), -np.eye(2)])
        outside = np.einsum("ia,abs,jb->ijs", signs, self.moving.outside, signs) * design.repetition
        spread.products = outside + over_groups(
            slices, partial(_influence, flagged, self.moving), 4, units.products
        )
        spread.add_intervals(self.measured)
        self.steps = spread.steps
        for each in self.measured:
            each.method = each.method and f"{each.method}, at a quantile"

    def add_influence(self, metric: Metric, totals: UnitTotals, scale: Array) -> None:
        slopes, cells = self.slopes(metric), partial(_influence, self.flagged, self.moving)
        totals.add_rows(partial(scaled, lambda index, batch: slopes[index] @ cells(index, batch), scale))

    def resampler(self, index: int, batch: Batch) -> None:  # type: ignore[override]
        """There is no bootstrap, because resampled sums would not move the cut as a new sample does."""
