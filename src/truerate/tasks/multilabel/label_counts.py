"""Metrics of each label's four counts. A row's influence sums over its labels, so shared rows are allowed for."""

import operator
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from truerate.engine.batch import Array, Batch
from truerate.engine.passes import Slices, UnitTotals
from truerate.engine.sums import weighted
from truerate.measures import formula
from truerate.measures.family import (
    Family,
    Measured,
    Resampler,
    group_variances,
    left_out,
    scaled,
    undefined_reasons,
)
from truerate.measures.metric import CountMetric, Metric
from truerate.stats import intervals
from truerate.stats.design import Design, unbiased
from truerate.tasks.classification.cells import CellSpread, cell_values, share_behind
from truerate.tasks.classification.counts import denominator_cells, gradients, named_cells
from truerate.tasks.multiclass.confusion import groups_by_class
from truerate.tasks.multiclass.matrix import class_average
from truerate.tasks.multilabel.metrics import LabelMetric

# From a batch, and perhaps one label's code, to what is predicted.
Predict = Callable[..., Array]
# From actual + 2·predicted to the cell: 0 for TP, 1 for FP and 2 for FN. True negatives are never looked up.
_CELL = np.array([0, 2, 1, 0])


def _of(metric: LabelMetric, cells: Any) -> Array:
    return formula.evaluate(metric.of.tree, named_cells(cells, {}))


def _is_of_rows(metric: LabelMetric) -> bool:
    return metric.average in ("samples", "exact")


def _terms(predict: Predict, of_rows: list[LabelMetric], batch: Batch) -> tuple[Any, Array]:
    """What each row adds to the sums.

    First a sparse matrix, with a 1 for each true positive, false positive and false negative, label by label. Then
    for each metric of rows, its value and whether it has one, and last a 1.
    """
    from scipy.sparse import csr_array

    rows, labels = batch.actual.shape
    codes = (batch.actual.view(np.uint8) + predict(batch).view(np.uint8) * np.uint8(2)).ravel()
    filled = np.flatnonzero(codes != 0)
    (row, label), cell = np.divmod(filled, labels), _CELL.take(codes.take(filled))
    counts = np.bincount(cell * rows + row, minlength=3 * rows).reshape(3, rows).astype(float)
    starts = np.append(0, counts.sum(axis=0).cumsum()).astype(np.intp)
    marks = csr_array((np.ones(len(filled)), cell * labels + label, starts), (rows, 3 * labels))
    cells, dense = [*counts, labels - counts.sum(axis=0)], np.ones((2 * len(of_rows) + 1, rows))
    for at, metric in enumerate(of_rows):
        value = _of(metric, cells) if metric.average == "samples" else counts[1] + counts[2] == 0
        dense[2 * at + 1] = defined = value == value
        dense[2 * at] = np.where(defined, value, 0.0)
    return marks, dense


def _sums(terms: tuple[Any, Array], weights: Array) -> Array:
    """The sums of `_terms`, once for each row of `weights`."""
    return np.hstack([weights @ terms[0], weights @ terms[1].T])


def _influence(terms: Callable[[Batch], Any], slopes: Array, index: int, batch: Batch) -> Array:
    """`slopes` is slices by outputs by sums."""
    (marks, dense), own = terms(batch), slopes[index]
    return (marks @ own[:, : marks.shape[1]].T).T + own[:, marks.shape[1] :] @ dense


def _one_label(predict: Predict, code: int, batch: Batch) -> tuple[Array, Array]:
    return batch.actual[:, code].copy(), predict(batch, code)


class LabelCounts(Family):
    def __init__(
        self,
        slices: Slices,
        predict: Predict,
        labels: tuple[str, ...],
        metrics: list[LabelMetric],
        per_label: list[CountMetric],
        design: Design | None,
    ) -> None:
        self.labels, self.metrics, self.per_label = labels, metrics, per_label
        self.of_rows = [metric for metric in metrics if _is_of_rows(metric)]
        self.terms = terms = partial(_terms, predict, self.of_rows)

        def summarise(_: int, batch: Batch) -> Array:
            masses = (batch.mass(), batch.mass(2), batch.count)[: 1 if batch.weight is None else 3]
            weights = np.array([np.ones(len(batch)) if mass is None else mass for mass in masses])
            return _sums(terms(batch), weights).repeat(3 // len(masses), axis=0)

        # Weight, squared weight and rows, by slice, by sum.
        self.sums = np.stack(slices.reduce(summarise, operator.add), axis=1)
        self.measured = self._values(self.sums[0])
        if design is not None:
            self._add_intervals(slices, design)
        if design is not None and per_label:
            groups = groups_by_class(slices, design, partial(_one_label, predict), len(labels))
            spread = CellSpread(np.array([*map(self._cells, self.sums)]), design, {}, groups)
            spread.add_intervals(self.measured[len(metrics) :])

    def _cells(self, sums: Array) -> Array:
        """Four by slices by labels."""
        three, total = sums[:, : 3 * len(self.labels)].reshape(len(sums), 3, -1).swapaxes(0, 1), sums[:, -1:]
        rest = total - three.sum(axis=0)
        # Subtracting sums of weights can leave a rounding error in place of 0.
        return np.array([*three, np.where(rest > 1e-13 * total, rest, 0.0)])

    def _place(self, metric: LabelMetric) -> int:
        """Where a per-row metric's total stands among the sums. Next to it is the weight of the rows that have it."""
        return 3 * len(self.labels) + 2 * self.of_rows.index(metric)

    def _values(self, sums: Array) -> list[Measured]:
        cells, measured = self._cells(sums), []
        for metric in self.metrics:
            if _is_of_rows(metric):
                total, weight = sums[:, self._place(metric) :][:, :2].T
                value, is_part = total / weight, weight < sums[:, -1] * (1 - 1e-12)
                reason = undefined_reasons((is_part, "leaves out the cases where it is undefined"))
            elif metric.average == "micro":
                value = _of(metric, cells.sum(axis=-1))
                reason = formula.reasons(metric.of.tree, named_cells(cells.sum(axis=-1), {}), np.isnan(value))
            else:
                by_label = _of(metric, cells)
                value, reason = self._averaged(metric, cells)[0], left_out(np.isnan(by_label), self.labels)
            measured.append(Measured(metric, value.clip(0, 1), reason))
        return measured + [
            replace(each, labels=self.labels) for each in cell_values(cells, {}, self.per_label)
        ]

    def _averaged(self, metric: LabelMetric, cells: Array) -> tuple[Array, Array]:
        return class_average(
            _of(metric, cells), cells[0] + cells[2] if metric.average == "weighted" else None
        )

    def _slopes(self, each: Measured) -> Array:
        """Slices by sums: how each moves the value."""
        metric, sums = each.metric, self.sums[0]
        assert isinstance(metric, LabelMetric)
        slopes, cells = np.zeros(sums.shape), self._cells(sums)
        if _is_of_rows(metric):
            at = self._place(metric)
            slopes[:, at], slopes[:, at + 1] = 1 / sums[:, at + 1], -each.value / sums[:, at + 1]
            return np.nan_to_num(slopes, posinf=0.0, neginf=0.0)
        is_micro = metric.average == "micro"
        counted = cells.sum(axis=-1, keepdims=True) if is_micro else cells
        shares = np.ones(len(self.labels)) if is_micro else self._averaged(metric, cells)[1]
        by_cell = np.nan_to_num(gradients([metric.of.tree], named_cells(counted, {}), {})[0, :3] * shares)
        if metric.average == "weighted":
            # An actual label also adds to its own share.
            by_label, sizes = _of(metric, cells), cells[0] + cells[2]
            total = (sizes * (by_label == by_label)).sum(axis=1, keepdims=True)
            by_cell[[0, 2]] += np.nan_to_num((by_label - each.value[:, None]) / total)
        slopes[:, : by_cell[:, 0].size] = by_cell.swapaxes(0, 1).reshape(len(sums), -1)
        return slopes

    def _most_rows(self, metric: LabelMetric, design: Design) -> tuple[Array, Array | float]:
        """The independent decisions that a metric would rest on if labels shared no rows, and its bias."""
        if _is_of_rows(metric):
            rows = design.rows(*self.sums[:2, :, self._place(metric) + 1])
            if metric.average == "exact":
                return rows, 0.0
        cells = np.array([*map(self._cells, self.sums[:2])])
        counted = denominator_cells(share_behind(metric.of))
        behind = cells[:, list(counted or ())].sum(axis=1)
        # F1 counts a true positive twice, and varies less than the share that it comes from.
        factor = 1.5 if metric.of.interval_through else 1.0
        if metric.average in ("micro", "samples"):
            return factor * behind[0].sum(axis=-1) ** 2 / design.of_rows(behind[1].sum(axis=-1)), 0.0
        shares, sizes, bias = self._averaged(metric, cells[0])[1], design.rows(*behind), np.zeros(1)
        if metric.average == "macro" and metric.of.interval_through:
            # A label's F1 runs low by about this, and averaging labels does not shrink that as it does the spread.
            jaccard = (cells[0, 0] / behind[0] * sizes + 0.5) / (sizes + 1)
            bias = np.nansum(shares * 2 * jaccard * (1 - jaccard) / (1 + jaccard) ** 3 / sizes, axis=1)
        return factor / np.nansum(shares * shares / sizes, axis=1), bias

    def _add_intervals(self, slices: Slices, design: Design) -> None:
        whole = self.measured[: len(self.metrics)]
        influence = partial(_influence, self.terms, np.stack([*map(self._slopes, whole)], axis=1))
        weight, squared, rows = self.sums[:, :, -1]
        units, freedom = design.rows(weight, squared), None
        if design.grouped:
            variances, squares = group_variances(slices, design, influence, len(whole))
            units, freedom = design.groups(weight, squares)
        else:

            def summarise(index: int, batch: Batch) -> Array:
                values, mass = influence(index, batch), batch.mass(2)
                return np.vecdot(values, weighted(values, mass))

            variances = design.of_rows(np.array(slices.reduce(summarise, operator.add)).T)
        for metric, each, variance in zip(self.metrics, whole, variances, strict=True):
            is_share = metric.average == "exact"
            each.variance = variance if design.grouped or is_share else variance * unbiased(rows)
            most, bias = self._most_rows(metric, design)
            each.size = intervals.effective_size(each.value, each.variance, most, units)
            each.freedom = freedom if design.grouped or is_share else np.minimum(units, most) - 1
            low, high = intervals.proportion(each.value, each.size, design.level, each.freedom)
            each.ends, each.method = (low, np.minimum(high + bias, 1.0)), "Wilson"

    def add_influence(self, metric: Metric, totals: UnitTotals, scale: Array) -> None:
        each = next(each for each in self.measured if each.metric.id == metric.id)
        totals.add_rows(partial(scaled, partial(_influence, self.terms, self._slopes(each)[:, None]), scale))

    def resampler(self, index: int, batch: Batch) -> Resampler:
        return Resampler(partial(_sums, self.terms(batch)), self._values)
