"""The measures of agreement from a contingency table, with their intervals."""

from functools import partial

import numpy as np

from truerate.engine.batch import Array, Batch
from truerate.engine.passes import Slices, UnitTotals
from truerate.measures import formula
from truerate.measures.family import Family, Measured, Resampler, group_variances, scaled, undefined_reasons
from truerate.measures.metric import Metric
from truerate.stats import intervals
from truerate.stats.chance_information import expected_information
from truerate.stats.design import Design, unbiased
from truerate.stats.intervals import Level
from truerate.tasks.classification.counts import gradients
from truerate.tasks.clustering.agreement_metrics import AgreementMetric
from truerate.tasks.clustering.contingency import PARTITIONS, Clusters, Contingency, cell_keys
from truerate.tasks.multiclass.confusion import FilledCells

# Where more of the rows than this are alone in their cell, the sample cannot tell how biased its information is.
_MOST_LONE = 0.5
_SPARSE = "too few rows for so many clusters to give an interval"


def _per_row(clusters: Clusters, keys: list[Array], outputs: list[Array], index: int, batch: Batch) -> Array:
    """For each slice, `keys` are its filled cells, and `outputs` has a column for each of them."""
    return outputs[index].take(keys[index].searchsorted(cell_keys(clusters, batch)), axis=1)


def _add_interval(biases: Array, each: Measured, level: Level) -> None:
    """`biases` is the least and the most that the value runs high. `other_size` is one over the distance that one
    row moves it by changing its cluster."""
    assert each.variance is not None and each.size is not None and each.other_size is not None
    floor, ceiling = each.metric.bounds
    critical = level.critical(each.size - 1 if each.freedom is None else each.freedom)
    (upper, lower), step = np.clip(each.value - biases, floor, ceiling), critical / each.other_size
    agreement = upper.clip(0, 1)
    if each.metric.counting:
        span = ceiling - floor
        size = np.fmax((upper - floor) * (ceiling - upper) / each.variance, each.size)
        low, high = intervals.wilson((upper - floor) / span, np.where(size < 1e30, size, each.size), critical)
        below, above = upper - floor - span * low, floor + span * high - upper
    else:
        # Adjusted information can be negative in a sample, but the true value cannot.
        floor, below = 0.0, critical * np.sqrt(each.variance)
        above = below
        # As in a score interval, the spread grows away from either extreme.
        lower, upper = lower - step * (1 + agreement) / 4, upper.clip(min=0) + step * (1 - agreement) / 2
    # At chance and at full agreement the influence values vanish, and the spread is that of a few rows' moves.
    low, high = lower - np.hypot(below, step * np.sqrt(agreement)), upper + np.hypot(above, step)
    each.ends = np.minimum(low.clip(min=floor), each.value), np.maximum(high.clip(max=ceiling), each.value)
    each.method = "delta over pairs" if each.metric.counting else "bias-corrected delta"


class Agreement(Family):
    def __init__(
        self,
        slices: Slices,
        table: Contingency,
        clusters: Clusters,
        metrics: list[AgreementMetric],
        design: Design | None,
    ) -> None:
        self.table, self.clusters, self.metrics = table, clusters, metrics
        # For each kind of metric: the three partitions' sums by slice, and each cell's influence on them.
        self.sums = {"pairs": table.pair_shares(), "entropies": table.entropies()}
        self.chance = np.zeros(table.slices)
        if any(metric.is_adjusted for metric in metrics):
            self.chance = np.array([*map(expected_information, *map(table.by_slice, table.partitions[1:]))])
        self.measured = [self._value(metric, self.sums[metric.over][0]) for metric in metrics]
        # What each metric's influence values are stretched by in a comparison.
        self.stretch: dict[str, Array] = {}
        if design is not None:
            self._add_intervals(slices, design)

    def _value(self, metric: AgreementMetric, sums: Array) -> Measured:
        names = {**dict(zip(PARTITIONS, sums, strict=True)), "chance": self.chance}
        value = formula.evaluate(metric.tree, names)
        if metric.is_adjusted:
            # With each case alone on both sides, chance gives all there is, and only rounding is left to divide.
            value = np.where(sums[1:].mean(axis=0) - self.chance > 1e-11 * self.chance, value, np.nan)
        value = np.where(np.isfinite(value), value, np.nan).clip(*metric.bounds)
        return Measured(metric, value, undefined_reasons((np.isnan(value), metric.undefined)))

    def _slopes(self, metric: AgreementMetric) -> Array:
        """The metric's derivative in each partition's sum, as partitions by slices."""
        names = dict(zip(PARTITIONS, self.sums[metric.over][0], strict=True))
        return gradients([metric.tree], {**names, "chance": self.chance}, {})[0][: len(PARTITIONS)]

    def _by_cell(self, metric: AgreementMetric) -> Array:
        """The influence of a row in each cell."""
        return np.nan_to_num(
            (self._slopes(metric)[:, self.table.owner] * self.sums[metric.over][1]).sum(axis=0)
        )

    def _influence(self, by_cell: list[Array]) -> partial[Array]:
        borders = self.table.owner.searchsorted(np.arange(1, self.table.slices))
        outputs = np.split(np.array(by_cell), borders, axis=1)
        return partial(_per_row, self.clusters, np.split(self.table.keys, borders), outputs)

    def _add_intervals(self, slices: Slices, design: Design) -> None:
        table, by_cell, freedom = self.table, [*map(self._by_cell, self.metrics)], None
        rows = units = design.rows(table.weight, table.squared)
        variances = of_rows = design.of_rows(
            np.array([table.total(table.masses[1] * each * each) for each in by_cell]) * unbiased(table.rows)
        )
        if design.grouped:
            variances, squares = group_variances(slices, design, self._influence(by_cell), len(by_cell))
            groups, freedom = design.groups(table.weight, squares)
            units = np.minimum(groups, rows)
        shortfalls, is_sparse = table.entropy_shortfalls(), table.lone_share() > _MOST_LONE
        for metric, each, variance, plain in zip(
            self.metrics, self.measured, variances, of_rows, strict=True
        ):
            # Rows that come in groups make the sample as biased, and as coarse, as a smaller one.
            size = np.where(plain > 1e-24, rows * plain / variance, units).clip(units, rows)
            biases, step = self._biases_and_step(metric, each.value, shortfalls, rows, size)
            each.variance, each.size, each.other_size, each.freedom = variance, size, 1 / step, freedom
            if metric.counting:
                floor, ceiling = metric.bounds
                share, span = (each.value - floor) / (ceiling - floor), ceiling - floor
                each.size = intervals.effective_size(share, variance / span**2, rows, units)
            else:
                assert each.reason is not None
                each.variance = np.where(is_sparse, np.nan, variance)
                each.reason[is_sparse & ~np.isnan(each.value)] = _SPARSE
            _add_interval(biases, each, design.level)
            # The mean over folds has the mean of their biases, however many there are.
            mean_biases = biases.sum(axis=1, keepdims=True) / np.isfinite(each.value).sum()
            each.add_interval = partial(_add_interval, mean_biases)
            if not metric.counting:
                # Smaller segments and finer clusters have more of the bias, which no test may take for a difference.
                each.variance = each.variance + np.square(biases).max(axis=0)
                self.stretch[metric.id] = np.sqrt(each.variance / np.where(variance > 1e-24, variance, 1.0))

    def _biases_and_step(
        self, metric: AgreementMetric, value: Array, shortfalls: Array, rows: Array, size: Array
    ) -> tuple[Array, Array]:
        """The least and the most that the value runs high, and how far one row moves it by changing its cluster."""
        slopes, sums = self._slopes(metric), self.sums[metric.over][0]
        if metric.over == "pairs":
            # A pair within a group counts as any other, although it is likelier to lie together.
            bias = (slopes * (1 - sums) * (1 / size - 1 / rows)).sum(axis=0)
            step = np.abs(slopes).max(axis=0) * np.minimum(1.5 * (sums[1] + sums[2]), 2.5) / size
            return np.nan_to_num([bias, bias]), np.fmax(step, 1 / size)
        corrected = dict(zip(PARTITIONS, sums[:, None] + shortfalls * rows / size, strict=True))
        biases = value - formula.evaluate(metric.tree, {**corrected, "chance": 0.0})
        # The closer the agreement, the likelier a row that moves opens a cell of its own, which costs a logarithm.
        closeness = np.nan_to_num(2 - 2 * sums[0] / (sums[1] + sums[2]))
        return np.nan_to_num(biases), np.abs(slopes[0]) * (1 + np.log(size) * (0.5 + closeness**4)) / size

    def add_influence(self, metric: Metric, totals: UnitTotals, scale: Array) -> None:
        """Stretched by the bias, so that two models which differ in that alone are not told apart."""
        by_cell = [self._by_cell(each) for each in self.metrics if each.id == metric.id]
        stretch = np.where(scale != 0, self.stretch.get(metric.id, 1.0), 1.0)
        totals.add_rows(partial(scaled, self._influence(by_cell), scale * stretch))

    def resampler(self, index: int, batch: Batch) -> Resampler:
        """For the measures of pairs only: resampling would double the bias of information."""
        keys, first, cell = np.unique(cell_keys(self.clusters, batch), return_index=True, return_inverse=True)
        actual, predicted = batch.actual[first].astype(np.intp), self.clusters(batch)[first]
        metrics, copies = [each for each in self.metrics if each.over == "pairs"], batch.count

        def sums(weights: Array) -> Array:
            # Two draws of the same row must not count as a pair that lies together.
            squared = np.square(weights, dtype=float) / (1 if copies is None else copies)
            kinds = weights, squared, weights > 0
            masses = np.array([[np.bincount(cell, row, len(keys)) for row in each] for each in kinds])
            owner, at = np.nonzero(masses[0])
            cells = FilledCells(owner, actual[at], predicted[at], masses[:, owner, at])
            return Contingency(cells, len(weights)).pair_shares()[0].T

        return Resampler(sums, lambda shares: [self._value(metric, shares.T) for metric in metrics])
