"""Each label's ranking metrics, and their means over the labels."""

import operator
from functools import partial

import numpy as np

from truerate.engine import units
from truerate.engine.batch import Array, Batch
from truerate.engine.passes import Scored, Slices, UnitTotals
from truerate.engine.sorted_run import SortedRun
from truerate.measures.family import Family, Measured, Resampler, left_out, slice_masses, stacked
from truerate.measures.metric import Metric
from truerate.stats.design import Design, unbiased
from truerate.tasks.classification.ranking import (
    RankingMetric,
    RankingMetrics,
    RankingSums,
    add_ranking_interval,
)
from truerate.tasks.multiclass.class_ranking import OF_ONE_CLASS
from truerate.tasks.multiclass.matrix import class_average


def _scored(model: int, code: int, _: int, batch: Batch) -> Scored:
    return Scored(batch.predictions[model][:, code].copy(), batch.actual[:, code].copy())


def _influence(sums: RankingSums, shares: Array, index: int, run: SortedRun) -> list[Array]:
    return [
        sums.per_row(base, index, run) * share
        for base, share in zip(sums.bases, shares[:, index], strict=True)
    ]


def _occurrences(_: int, batch: Batch) -> Array:
    return np.append(np.count_nonzero(batch.actual, axis=0), len(batch))


class LabelRanking(Family):
    """Labels are sorted one after another, and each row's influence on the means is summed over them."""

    def __init__(
        self,
        slices: Slices,
        model: int,
        labels: tuple[str, ...],
        metrics: list[RankingMetric],
        design: Design | None,
        *,
        per_label: bool,
    ) -> None:
        self.slices, self.model, self.labels, self.design = slices, model, labels, design
        self.metrics, self.per_label = metrics, per_label
        totals = None if design is None else slices.unit_totals(len(metrics))
        by_label = self._rank(metrics, totals, np.ones(len(slices)))
        self.measured = self._averaged(by_label)
        if design is not None and totals is not None:
            self._add_intervals(by_label, totals, design)

    def _rank(self, metrics: list[RankingMetric], totals: UnitTotals | None, scale: Array) -> list[Measured]:
        counts = np.array(self.slices.reduce(_occurrences, operator.add))
        occurs, varies = counts[:, :-1] > 0, counts[:, :-1] < counts[:, -1:]
        defined = np.array([occurs & (varies | (metric.base == "precisions")) for metric in metrics])
        shares = defined * scale[:, None] / np.maximum(defined.sum(axis=-1, keepdims=True), 1)
        of_label, found = [OF_ONE_CLASS[metric.base] for metric in metrics], []
        for code in range(len(self.labels)):
            scored = partial(_scored, self.model, code)
            ranked = RankingMetrics(
                self.slices, scored, 1.0, of_label, self.design, keep_row_order=bool(totals)
            )
            found.append(ranked.measured)
            if totals is not None:
                totals.add_ranked(ranked.ranking, partial(_influence, ranked.sums, shares[:, :, code]))
        return [stacked([*each], self.labels) for each in zip(*found, strict=True)]

    def _averaged(self, by_label: list[Measured]) -> list[Measured]:
        means = [
            Measured(metric, class_average(each.value, None)[0], left_out(np.isnan(each.value), self.labels))
            for metric, each in zip(self.metrics, by_label, strict=True)
        ]
        return means + by_label * self.per_label

    def _add_intervals(self, by_label: list[Measured], totals: UnitTotals, design: Design) -> None:
        squares, (weight, squared, rows) = totals.reduce(units.squares).T, slice_masses(self.slices)
        if design.grouped:
            variances = design.of_groups(squares, self.slices.units())
        else:
            variances = design.of_rows(squares) * unbiased(rows)
        for each, own, variance in zip(self.measured, by_label, variances, strict=False):
            assert own.size is not None and own.other_size is not None and own.variance is not None
            shares = class_average(own.value, None)[1]
            if_independent = [
                1 / np.nansum(shares * shares / size, axis=1) for size in (own.size, own.other_size)
            ]
            # Labels that err on the same rows count for less than their number.
            overlap = np.fmax(variance / np.nansum(shares * shares * own.variance, axis=1), 1.0)
            sizes = np.array(if_independent) / overlap
            # With no variance to go by, the labels may be copies of each other, so only the rows count.
            most = np.where(variance > 1e-24, np.inf, design.rows(weight, squared) / 2)
            each.size, each.other_size = np.minimum(sizes[0], most), np.minimum(sizes[1], most)
            each.variance = variance
            if own.freedom is not None:
                each.freedom = np.fmax.reduce(own.freedom, axis=1)
            each.add_interval = partial(add_ranking_interval, 1.0)
            each.add_interval(each, design.level)
            if each.metric.counting != "auc" and each.ends is not None:
                # A label's average precision runs high by about this, and averaging labels does not shrink that.
                bias = np.nansum(shares * (1 - own.value) / own.size, axis=1)
                each.ends = np.maximum(each.ends[0] - bias, 0.0), each.ends[1]

    def add_influence(self, metric: Metric, totals: UnitTotals, scale: Array) -> None:
        self._rank([each for each in self.metrics if each.id == metric.id], totals, scale)

    def resampler(self, index: int, batch: Batch) -> Resampler:
        of_label = [OF_ONE_CLASS[metric.base] for metric in self.metrics]
        families = (
            RankingMetrics(self.slices, partial(_scored, self.model, code), 1.0, of_label, None)
            for code in range(len(self.labels))
        )
        parts = [family.resampler(index, batch) for family in families]

        def finish(sums: Array) -> list[Measured]:
            found = (part.finish(sums[:, code]) for code, part in enumerate(parts))
            return self._averaged([stacked([*each], self.labels) for each in zip(*found, strict=True)])

        return Resampler(lambda weights: np.stack([part.sums(weights) for part in parts], axis=1), finish)
