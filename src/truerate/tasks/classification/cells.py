"""Count metrics from the four cells of a confusion matrix."""

import operator
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, cast

import numpy as np

from truerate.engine import units
from truerate.engine.batch import Array, Batch
from truerate.engine.passes import Slices, UnitTotals
from truerate.engine.sums import cell_codes, cell_masses
from truerate.measures import formula
from truerate.measures.family import Family, Measured, Resampler, over_groups, scaled
from truerate.measures.metric import CountMetric, Metric, Parameters
from truerate.stats import intervals
from truerate.stats.design import Design, unbiased
from truerate.tasks.classification.counts import COUNTS, denominator_cells, gradients, named_cells

# From a batch to which rows are positive, and which are predicted so.
Truths = Callable[[Batch], tuple[Array, Array]]


def cell_values(cells: Array, parameters: Parameters, metrics: Iterable[CountMetric]) -> list[Measured]:
    """The metrics' values, from an array with TP, FP, FN and TN along its first axis."""
    names, measured = named_cells(cells, parameters), []
    for metric in metrics:
        value = formula.evaluate(metric.tree, names)
        measured.append(Measured(metric, value, formula.reasons(metric.tree, names, np.isnan(value))))
    return measured


def _metric(each: Measured) -> CountMetric:
    return cast(CountMetric, each.metric)


def share_behind(metric: CountMetric) -> CountMetric:
    """The metric whose interval gives this one's."""
    return COUNTS[metric.interval_through[0]] if metric.interval_through else metric


def with_unseen_rows(value: Array, variance: Array, down: Array, up: Array, critical: Any) -> intervals.Ends:
    """A score interval for a mean that one more row could move so far down, or up.

    Each end is the Poisson score bound for such rows, so it holds when the sample has few of them or none.
    """
    below, above = (
        critical * (critical * step / 2 + np.sqrt(variance + np.square(critical * step / 2)))
        for step in (down, up)
    )
    return value - below, value + above


class CellSpread:
    """How the four cells vary from sample to sample, and the intervals that follow."""

    def __init__(
        self, masses: Array, design: Design, parameters: Parameters, groups: tuple[Array, Array] | None = None
    ) -> None:
        """`groups` holds the sums of products of the groups' cells (four by four first), and their number."""
        self.cells, self.squares, self.rows = masses[0], masses[1], masses[2].sum(axis=0)
        self.design, self.parameters, self.groups = design, parameters, groups
        # For each metric that is a sum: how far it moves if one row of the dearer class is flagged or not.
        self.steps: dict[str, Array] = {}

    def add_intervals(self, measured: list[Measured]) -> None:
        rates = [each for each in measured if each.metric.has_interval]
        shares = [each for each in rates if denominator_cells(share_behind(_metric(each)))]
        others = [each for each in rates if not any(each is share for share in shares)]
        if shares:
            self._add_score_intervals(shares)
        if others:
            self._add_smoothed_intervals(others)

    def _slopes(self, metrics: list[CountMetric], cells: Array) -> Array:
        return gradients([metric.tree for metric in metrics], named_cells(cells, {}), self.parameters)

    def _variance(self, slopes: Array) -> Array:
        if self.groups is None:
            return self.design.of_rows((slopes * slopes * self.squares).sum(axis=1))
        return self.design.of_groups(
            np.maximum(self._over_groups(self._centred(slopes)), 0.0), self.groups[1]
        )

    def _centred(self, slopes: Array) -> Array:
        """The slopes less their mean over the rows, since a group's size alone moves no rate."""
        return slopes - (slopes * self.cells).sum(axis=1, keepdims=True) / self.cells.sum(axis=0)

    def _size_for_ends(self, share: Array, slopes: Array, variance: Array, size: Array) -> Array:
        return size

    def _over_groups(self, factors: Array) -> Array:
        assert self.groups is not None
        return np.einsum("mi...,ij...,mj...->m...", factors, self.groups[0], factors)

    def _sizes(self, counted: Array) -> tuple[Array, Array, Array, Array | None]:
        """For each choice of cells: their weight, effective rows, effective groups and degrees of freedom."""
        counted = np.broadcast_to(
            counted.reshape(*counted.shape, *[1] * self.rows.ndim), (len(counted), *self.cells.shape)
        )
        weight = (counted * self.cells).sum(axis=1)
        rows = self.design.rows(weight, (counted * self.squares).sum(axis=1))
        if self.groups is None:
            return weight, rows, rows, None
        groups = weight * weight / self._over_groups(counted)
        return weight, rows, groups / self.design.inflation, groups - 1

    def _add_score_intervals(self, measured: list[Measured]) -> None:
        metrics = [share_behind(_metric(each)) for each in measured]
        names = named_cells(self.cells, {})
        share = np.array([formula.evaluate(metric.tree, names) for metric in metrics])
        variance = self._variance(slopes := self._slopes(metrics, self.cells))
        weight, rows, groups, freedom = self._sizes(
            np.array([denominator_cells(m) for m in metrics], dtype=float)
        )
        size = intervals.effective_size(share, variance, rows, groups)
        low, high = intervals.proportion(
            share, self._size_for_ends(share, slopes, variance, size), self.design.level, freedom
        )
        for at, each in enumerate(measured):
            each.variance, each.ends, each.method = variance[at], (low[at], high[at]), "Wilson"
            each.size, each.mass, each.freedom = (
                size[at],
                weight[at],
                None if freedom is None else freedom[at],
            )
            if through := _metric(each).interval_through:
                tree = formula.parse(through[1])
                each.variance = (
                    variance[at] * gradients([tree], {"end": share[at]}, {})[0, 0] ** 2 * self._correction
                )
                each.ends = (
                    formula.evaluate(tree, {"end": low[at]}),
                    formula.evaluate(tree, {"end": high[at]}),
                )

    @property
    def _correction(self) -> Array | float:
        return unbiased(self.rows) if self.groups is None else 1.0

    def _add_smoothed_intervals(self, measured: list[Measured]) -> None:
        metrics = list(map(_metric, measured))
        variance = self._variance(plain := self._slopes(metrics, self.cells)) * self._correction
        # Half an independent row goes into each cell. A row of the rarer class may weigh far more or less.
        classes = np.array([[1.0, 0, 1, 0], [0, 1, 0, 1]])
        weight, rows, groups, freedom = self._sizes(classes)
        rates = [COUNTS["recall"], COUNTS["specificity"]]
        share = np.array([self.cells[0], self.cells[3]]) / weight
        size = intervals.effective_size(share, self._variance(self._slopes(rates, self.cells)), rows, groups)
        row = weight / size
        row = np.where(np.isnan(row), row[::-1], row)[[0, 1, 0, 1]]
        smoothed = self.cells + row / 2
        slopes = self._slopes(metrics, smoothed)
        spread = self._variance(slopes) + (slopes * slopes * row * row).sum(axis=1) / 2
        freedom = None if freedom is None else np.fmin(*freedom)
        names = named_cells(smoothed, self.parameters)
        centres = np.array(
            [[each.value for each in measured], [formula.evaluate(m.tree, names) for m in metrics]]
        )
        critical = self.design.level.critical(freedom)
        reach = critical * np.sqrt([variance, spread])
        floor, ceiling = np.array([m.bounds for m in metrics]).T.reshape(2, -1, *[1] * self.rows.ndim)
        low, high = intervals.within(centres, reach, floor, ceiling)
        # Smoothing alone pulls too hard on a table with one or two errors, so the plain interval is joined to it.
        low, high = np.fmin(np.fmin(*low), centres[0]), np.fmax(np.fmax(*high), centres[0])
        for at, each in enumerate(measured):
            each.variance, each.ends, each.method = variance[at], (low[at], high[at]), "smoothed delta"
            each.size, each.freedom = np.fmin(*size) * 2, freedom
            if metrics[at].is_sum:
                self.steps[each.metric.id] = (np.abs(plain[at, :2] - plain[at, 2:]) * row[:2]).max(axis=0)
            if each.metric.bounds[0] == -np.inf:
                # Gains less losses have no scale on which they are symmetric.
                steps = plain[at] * row
                ends = with_unseen_rows(
                    each.value, variance[at], -steps.min(axis=0), steps.max(axis=0), critical
                )
                each.ends, each.method = (
                    (ends[0], np.minimum(ends[1], each.metric.bounds[1])),
                    "score, for a sum",
                )


def group_cells(slices: Slices, truths: Truths) -> tuple[Array, Array]:
    """What `CellSpread` needs to know about groups."""

    def in_cells(_: int, batch: Batch) -> Array:
        return cell_codes(*truths(batch)) == np.arange(4, dtype=np.uint8)[:, None]

    return over_groups(slices, in_cells, 4, units.products), slices.units()


class Cells(Family):
    def __init__(
        self,
        slices: Slices,
        truths: Truths,
        parameters: Parameters,
        metrics: list[CountMetric],
        design: Design | None,
    ) -> None:
        self.truths, self.parameters, self.metrics = truths, parameters, metrics
        # Weight, squared weight and rows, by cell, by slice.
        self.masses = np.stack(
            slices.reduce(lambda _, batch: cell_masses(*truths(batch), batch), operator.add), axis=-1
        )
        self.measured = cell_values(self.masses[0], parameters, metrics)
        self.groups = group_cells(slices, truths) if design and design.grouped else None
        if design is not None:
            spread = CellSpread(self.masses, design, parameters, self.groups)
            spread.add_intervals(self.measured)
            self.steps = spread.steps

    def class_weights(self) -> Array:
        """The weight of the negatives and of the positives, as slices by two."""
        tp, fp, fn, tn = self.masses[0]
        return np.array([fp + tn, tp + fn]).T

    def slopes(self, metric: Metric) -> Array:
        """The metric's derivative in each cell, as slices by cells."""
        return gradients([COUNTS[metric.id].tree], named_cells(self.masses[0], {}), self.parameters)[0].T

    def add_influence(self, metric: Metric, totals: UnitTotals, scale: Array) -> None:
        slopes, truths = self.slopes(metric), self.truths
        totals.add_rows(
            partial(scaled, lambda index, batch: slopes[index].take(cell_codes(*truths(batch))), scale)
        )

    def resampler(self, index: int, batch: Batch) -> Resampler:
        indicators = (cell_codes(*self.truths(batch))[:, None] == np.arange(4)).astype(float)
        return Resampler(
            lambda weights: weights @ indicators,
            lambda sums: cell_values(sums.T, self.parameters, self.metrics),
        )
