"""Metrics of a confusion matrix with several classes."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from truerate.engine.batch import Array, Batch, Layout
from truerate.engine.passes import Slices, UnitTotals
from truerate.engine.sums import KeyedSums
from truerate.measures.family import (
    Family,
    Measured,
    Resampler,
    group_variances,
    left_out,
    scaled,
    undefined_reasons,
)
from truerate.measures.metric import CASES, CountMetric, Metric, Parameters
from truerate.results.rows import Record, records
from truerate.stats import intervals
from truerate.stats.design import Design, unbiased
from truerate.tasks.classification.cells import CellSpread, cell_values, group_cells, share_behind
from truerate.tasks.classification.counts import denominator_cells
from truerate.tasks.multiclass.matrix import Margins, MatrixMetric, averaged_classes


class FilledCells(NamedTuple):
    """The cells of each slice's table of actual by predicted codes that hold any rows, slice after slice."""

    owner: Array
    actual: Array
    predicted: Array
    # Weight, squared weight and rows, by cell.
    masses: Array

    @classmethod
    def of(cls, slices: Slices, predict: Callable[[Batch], Array], height: int, width: int) -> "FilledCells":
        def summarise(_: int, batch: Batch) -> KeyedSums:
            codes = batch.actual.astype(np.intp) * width + predict(batch)
            return KeyedSums.of(codes, batch.mass(), batch.mass(2), batch.count, below=height * width)

        codes, masses = zip(*(sums.totals() for sums in slices.reduce(summarise, operator.add)), strict=True)
        owner = np.repeat(np.arange(len(slices)), [*map(len, codes)])
        actual, predicted = np.divmod(np.concatenate(codes), width)
        return cls(owner, actual, predicted, np.concatenate(masses, axis=1))

    def table(self, actual: Sequence[str], predicted: Sequence[str], *, weighted: bool) -> list[Record]:
        """The report's table "confusion", with these names for the codes."""
        return records(
            actual=[actual[code] for code in self.actual.tolist()],
            predicted=[predicted[code] for code in self.predicted.tolist()],
            count=self.masses[0],
            **({"rows": self.masses[2].astype(int)} if weighted else {}),
        )


def groups_by_class(
    slices: Slices, design: Design, truths: Callable[[int, Batch], tuple[Array, Array]], classes: int
) -> tuple[Array, Array] | None:
    """What `CellSpread` needs to know about groups. `truths` says which rows are, and are predicted as, one class."""
    if not design.grouped:
        return None
    found = [group_cells(slices, partial(truths, code)) for code in range(classes)]
    return np.stack([products for products, _ in found], axis=-1), found[0][1][:, None]


def _one_class(predict: Callable[[Batch], Array], code: int, batch: Batch) -> tuple[Array, Array]:
    return batch.actual == code, predict(batch) == code


def _margins(owner: Array, actual: Array, predicted: Array, weight: Array, shape: tuple[int, int]) -> Margins:
    def total(code: Array, of_cells: Array) -> Array:
        return np.bincount(owner * shape[1] + code, of_cells, shape[0] * shape[1]).reshape(shape)

    return Margins(
        total(actual, weight * (actual == predicted)), total(actual, weight), total(predicted, weight)
    )


def _influence(slopes: Margins, index: int | Array, actual: Array, predicted: Array) -> Array:
    agreeing = slopes.right[index, actual] * (actual == predicted)
    return agreeing + slopes.actual[index, actual] + slopes.predicted[index, predicted]


def _influences(slopes: list[Margins], predict: Callable[[Batch], Array], index: int, batch: Batch) -> Array:
    predicted = predict(batch)
    return np.array([_influence(of_metric, index, batch.actual, predicted) for of_metric in slopes])


class Confusion(Family):
    def __init__(
        self,
        slices: Slices,
        predict: Callable[[Batch], Array],
        layout: Layout,
        parameters: Parameters,
        metrics: list[MatrixMetric],
        per_class: list[CountMetric],
        design: Design | None,
    ) -> None:
        self.predict, self.parameters, self.metrics, self.per_class = predict, parameters, metrics, per_class
        self.classes, self.among = layout.classes, averaged_classes(layout)
        self.cells = FilledCells.of(slices, predict, len(self.classes), len(self.classes))
        self.masses = self.cells.masses
        self.margins = self._margins_of(self.masses[0], len(slices))
        self.measured = self._values(self.margins)
        if design is not None and metrics:
            self._add_intervals(slices, design)

    def _margins_of(self, per_cell: Array, slices: int) -> Margins:
        return _margins(*self.cells[:3], per_cell, (slices, len(self.classes)))

    def class_masses(self) -> Array:
        """The actual classes' weight, squared weight and rows, by slice, by class."""
        return np.array([self._margins_of(mass, len(self.margins.actual)).actual for mass in self.masses])

    def _values(self, margins: Margins) -> list[Measured]:
        measured = [Measured(CASES, margins.actual.sum(axis=1))]
        for metric in self.metrics:
            value = metric.value(margins, self.among)
            reason = undefined_reasons((np.isnan(value), metric.undefined))
            if not metric.agreement:
                undefined = np.isnan(metric.by_class(margins, None))
                reason = left_out(undefined if self.among is None else undefined & self.among, self.classes)
            measured.append(Measured(metric, value, reason))
        by_class = cell_values(margins.cells(), self.parameters, self.per_class) if self.per_class else []
        return measured + [replace(each, labels=self.classes) for each in by_class]

    def _add_intervals(self, slices: Slices, design: Design) -> None:
        margins = [self.margins, *(self._margins_of(mass, len(slices)) for mass in self.masses[1:])]
        whole = self.measured[1 : 1 + len(self.metrics)]
        slopes = [metric.slopes(self.margins, self.among) for metric in self.metrics]
        weight, squared, rows = (of_mass.actual.sum(axis=1) for of_mass in margins)
        cap = units = design.rows(weight, squared)
        freedom = None
        if design.grouped:
            variances, squares = group_variances(
                slices, design, partial(_influences, slopes, self.predict), len(whole)
            )
            units, freedom = design.groups(weight, squares)
        else:
            at_cells = (_influence(of_metric, *self.cells[:3]) for of_metric in slopes)
            by_slice = [np.bincount(self.cells.owner, self.masses[1] * x * x, len(slices)) for x in at_cells]
            variances = design.of_rows(np.array(by_slice))
        for metric, each, variance in zip(self.metrics, whole, variances, strict=True):
            floor, portion = metric.bounds[0], self._portion(metric, margins[1])
            if not design.grouped and (metric.beyond_chance or not metric.agreement):
                variance = variance * unbiased(rows)
            share = ((each.value - floor) / (1 - floor)).clip(0, 1)
            each.size = intervals.effective_size(
                share, variance / (1 - floor) ** 2, cap * portion, units * portion
            )
            low, high = intervals.proportion(share, each.size, design.level, freedom)
            each.ends = floor + (1 - floor) * low, floor + (1 - floor) * high
            each.variance, each.method, each.freedom = variance, "Wilson", freedom

        labelled = [each for each in self.measured if each.labels is not None]
        if labelled:
            masses = np.array([of_mass.cells() for of_mass in margins])
            groups = groups_by_class(slices, design, partial(_one_class, self.predict), len(self.classes))
            CellSpread(masses, design, self.parameters, groups).add_intervals(labelled)

    def _portion(self, metric: MatrixMetric, squares: Margins) -> Array | float:
        """The most effective rows that a metric can rest on, as a share of the slice's."""
        weight = self.margins.actual.sum(axis=1)
        if metric.beyond_chance:
            return 2 * (1 - (self.margins.actual * self.margins.predicted).sum(axis=1) / (weight * weight))
        if metric.average == "micro" and self.among is not None:
            involved = self.margins.actual + self.margins.predicted - self.margins.right
            return involved[:, self.among].sum(axis=1).clip(max=weight) / weight
        if metric.agreement:
            return 1.0
        shares = metric.averaged(self.margins, self.among)[1]
        counted = denominator_cells(share_behind(metric.of)) or ()
        behind, behind_squared = (of.cells()[list(counted)].sum(axis=0) for of in (self.margins, squares))
        spread = np.nansum(shares * shares * behind_squared / (behind * behind), axis=1)
        return squares.actual.sum(axis=1) / (weight * weight) / spread

    def add_influence(self, metric: Metric, totals: UnitTotals, scale: Array) -> None:
        slopes = [each.slopes(self.margins, self.among) for each in self.metrics if each.id == metric.id]
        influence = partial(_influences, slopes, self.predict)
        totals.add_rows(partial(scaled, influence, scale))

    def resampler(self, index: int, batch: Batch) -> Resampler:
        size = len(self.classes)
        filled, cell = np.unique(
            batch.actual.astype(np.intp) * size + self.predict(batch), return_inverse=True
        )

        def sums(weights: Array) -> Array:
            owner = np.arange(len(weights)).repeat(len(filled))
            by_cell = np.concatenate([np.bincount(cell, of_resample, len(filled)) for of_resample in weights])
            classes = np.divmod(np.tile(filled, len(weights)), size)
            return np.stack(_margins(owner, *classes, by_cell, (len(weights), size)), axis=1)

        return Resampler(sums, lambda margins: self._values(Margins(*margins.swapaxes(0, 1))))
