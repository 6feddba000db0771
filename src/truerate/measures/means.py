"""Measuring the metrics that are means, all in one pass over the rows."""

import math
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from functools import partial

import numpy as np

from truerate.engine.batch import Array, Batch
from truerate.engine.blocks import InBlocks
from truerate.engine.passes import Slices, UnitTotals
from truerate.engine.sums import dot
from truerate.engine.threads import map_chunks
from truerate.measures.family import Family, Measured, Resampler, group_variances, scaled, undefined_reasons
from truerate.measures.loss_sums import Needs, RowsOf, loss_sums
from truerate.measures.mean_metric import Loss, MeanMetric, Rows
from truerate.measures.metric import Metric
from truerate.stats import intervals
from truerate.stats.design import Design, unbiased


def _combined(
    view: RowsOf, needed: list[Loss], factors: Array, offsets: Array, index: int, batch: Batch
) -> Iterator[Array]:
    """Influence values, which are linear in the losses."""
    rows = view(index, batch)
    values = [loss(rows) for loss in needed]
    for row, offset in zip(factors[..., index], offsets[..., index], strict=True):
        terms = [factor * each for factor, each in zip(row, values, strict=True) if factor != 0]
        yield sum(terms, offset) if terms else np.full(len(batch), offset)


def quick_mean(
    metric: MeanMetric, view: Callable[[slice], Rows | None], rows: int, weight: Array | None
) -> float | None:
    """One value from plain arrays, for which `Means` would take longer to start than to run.

    None where the value is not finite, or `view` gives None for a chunk.
    """
    needed = (metric.loss, *metric.also)

    def summarise(part: slice) -> list[float]:
        found, mass = view(part), None if weight is None else weight[part]
        totals = [math.nan if found is None else dot(mass, loss(found)) for loss in needed]
        return [part.stop - part.start if mass is None else dot(None, mass), *totals]

    with np.errstate(all="ignore"):
        total, *sums = map(sum, zip(*map_chunks(summarise, rows), strict=True))
        value = float(metric.value(dict(zip(needed, sums, strict=True)), total))
    return value if math.isfinite(value) else None


def mean_values(metrics: list[MeanMetric], totals: dict[Loss, Array], weight: Array) -> list[Measured]:
    measured = []
    for metric in metrics:
        value, causes = metric.value(totals, weight), [(weight == 0, "no rows")]
        if metric.undefined:
            value = np.where(np.isfinite(value), value, np.nan)
            causes.append((np.isnan(value), metric.undefined))
        measured.append(Measured(metric, value, undefined_reasons(*causes)))
    return measured


class Means(Family):
    def __init__(
        self,
        slices: Slices,
        view: RowsOf,
        metrics: list[MeanMetric],
        design: Design | None,
        totalled: Iterable[Loss] = (),
    ) -> None:
        """`totalled` are further losses, whose totals are left in `sums`."""
        self.view, self.metrics = view, metrics
        self.needed = [*dict.fromkeys(loss for metric in metrics for loss in (metric.loss, *metric.also))]
        needs = Needs.of_totals([*(metric.loss for metric in metrics), *totalled, *self.needed])
        if design is not None:
            for metric in metrics:
                # A block of time lies in many batches, so its spread needs a pass of its own.
                needs.add_interval(metric, by_group=design.grouped and not isinstance(slices, InBlocks))
        self.sums = loss_sums(slices, view, needs)
        self.measured = mean_values(metrics, self.sums.totals, self.sums.weight)
        if design is not None:
            self._add_intervals(slices, design)

    def _influence(self, slopes: list[dict[Loss, Array]]) -> Callable[[int, Batch], Iterator[Array]]:
        """The influence function with one output for each metric's `slopes`."""
        totals, weight = self.sums.totals, self.sums.weight
        needed = [loss for loss in self.needed if any(loss in each for each in slopes)]
        factors = np.array([[each.get(loss, 0 * weight) for loss in needed] for each in slopes])
        offsets = np.array([-sum(each[loss] * totals[loss] for loss in each) / weight for each in slopes])
        return partial(_combined, self.view, needed, factors, offsets)

    def add_influence(self, metric: Metric, totals: UnitTotals, scale: Array) -> None:
        influence = self._influence([each.slopes(self.sums) for each in self.metrics if each.id == metric.id])
        totals.add_rows(partial(scaled, lambda index, batch: next(influence(index, batch)), scale))

    def as_mean(self, metric: Metric) -> "Means | None":
        if (mean := next(each for each in self.metrics if each.id == metric.id).as_mean()) is None:
            return None
        family = copy(self)
        family.metrics, family.measured = [mean], mean_values([mean], self.sums.totals, self.sums.weight)
        return family

    def _over_groups(
        self, slices: Slices, design: Design, metrics: list[MeanMetric]
    ) -> tuple[list[Array], Array]:
        """What `group_variances` gives. It makes its pass only for what the first pass did not sum by group."""
        variances, by_group = dict[MeanMetric, Array](), self.sums.by_group
        for metric in metrics:
            if metric.loss in by_group and not metric.also:
                (of_loss, squares), slope = by_group[metric.loss], metric.slopes(self.sums)[metric.loss]
                variances[metric] = design.of_groups(of_loss, slices.units()) * slope * slope
        if others := [metric for metric in metrics if metric not in variances]:
            influence = self._influence([metric.slopes(self.sums) for metric in others])
            found, squares = group_variances(slices, design, influence, len(others))
            variances |= zip(others, found, strict=True)
        return [variances[metric] for metric in metrics], squares

    def _add_intervals(self, slices: Slices, design: Design) -> None:
        pairs = [pair for pair in zip(self.metrics, self.measured, strict=True) if pair[0].has_interval]
        if not pairs:
            return
        sums, freedom = self.sums, None
        rows = units = design.rows(sums.weight, sums.powers[self.needed[0]][1, 0])
        if design.grouped:
            by_group, squares = self._over_groups(slices, design, [metric for metric, _ in pairs])
            groups = sums.weight * sums.weight / squares
            units, freedom = groups / design.inflation, groups - 1
        critical = design.level.critical(rows - 1 if freedom is None else freedom)
        for at, (metric, each) in enumerate(pairs):
            squares, skew, of_one = metric.spread(sums)
            of_rows = design.of_rows(squares) * (1.0 if metric.counting else unbiased(sums.rows))
            each.variance, each.freedom = by_group[at] if design.grouped else of_rows, freedom
            if metric.counting:
                each.size = intervals.effective_size(each.value, each.variance, rows, units)
                each.ends = intervals.proportion(each.value, each.size, design.level, freedom)
                each.method = "Wilson"
                continue
            # A few groups, or the few heaviest rows, can agree by chance: neither may narrow the interval.
            variance = np.maximum(each.variance, np.fmax(of_rows, of_one / rows))
            each.size = rows * np.nan_to_num(of_rows / variance, nan=1.0)
            # Fewer independent rows than there seem to be make the mean more skewed.
            skew = skew * np.sqrt(variance / squares)
            each.ends, each.method = metric.interval(
                sums, each.value, np.sqrt(variance), skew, critical, each.size
            )

    def resampler(self, index: int, batch: Batch) -> Resampler:
        rows = self.view(index, batch)
        values = np.stack([np.ones(len(batch)), *(loss(rows) for loss in self.needed)], axis=1)
        return Resampler(
            lambda weights: weights @ values,
            lambda sums: mean_values(
                self.metrics, dict(zip(self.needed, sums.T[1:], strict=True)), sums[:, 0]
            ),
        )
