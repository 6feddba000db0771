"""Measuring the metrics that are means, all in one pass over the rows."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from truerate.engine.batch import Array, Batch
from truerate.engine.blocks import InBlocks
from truerate.engine.passes import Slices, UnitTotals
from truerate.engine.sums import dot, power_sums
from truerate.engine.threads import map_chunks
from truerate.engine.units import unit_sums
from truerate.measures.family import Family, Measured, Resampler, group_variances, scaled, undefined_reasons
from truerate.measures.mean_metric import Loss, LossSums, MeanMetric, Rows
from truerate.measures.metric import Metric
from truerate.stats import intervals
from truerate.stats.design import Design, unbiased

# From a slice and one of its batches to what the losses are taken of.
RowsOf = Callable[[int, Batch], Rows]


def _losses(view: RowsOf, needed: list[Loss], index: int, batch: Batch) -> Iterator[Array]:
    """The losses one at a time, so that each is summed while it is still in the cache."""
    rows = view(index, batch)
    return (loss(rows) for loss in needed)


def _combined(
    view: RowsOf, needed: list[Loss], factors: Array, offsets: Array, index: int, batch: Batch
) -> Iterator[Array]:
    """Influence values, which are linear in the losses."""
    values = list(_losses(view, needed, index, batch))
    for row, offset in zip(factors[..., index], offsets[..., index], strict=True):
        terms = [factor * each for factor, each in zip(row, values, strict=True) if factor != 0]
        yield sum(terms, offset) if terms else np.full(len(batch), offset)


def _noting_spreads(losses: Iterator[Array], batch: Batch, spreads: list[Array]) -> Iterator[Array]:
    """Yield the losses, and for each append to `spreads` the batch's mean and the sums of D², DW and W² over groups.
    W is a group's weight, and D its sum of the loss less W times that mean."""
    (weights,) = unit_sums([np.ones(len(batch))], batch).outputs
    weight, squares = dot(None, weights), dot(weights, weights)
    for loss in losses:
        (sums,) = unit_sums([loss], batch).outputs
        mean = dot(None, sums) / weight
        sums -= mean * weights
        spreads.append(np.array([mean, dot(sums, sums), dot(sums, weights), squares]))
        yield loss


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


class Means(Family):
    def __init__(
        self, slices: Slices, view: RowsOf, metrics: list[MeanMetric], design: Design | None
    ) -> None:
        self.view, self.metrics = view, metrics
        further = [loss for metric in metrics for loss in metric.also_for_interval] if design else []
        own = [loss for metric in metrics for loss in (metric.loss, *metric.also)]
        self.needed = needed = list(dict.fromkeys(own + further))
        # Only a mean's own interval needs its skew.
        skewed = {metric.loss for metric in metrics if metric.has_interval and not metric.counting}
        highest = [1 if design is None else 3 if loss in skewed else 2 for loss in needed]

        # A block of time lies in many batches, so its spread needs a pass of its own.
        grouped = design is not None and design.grouped and not isinstance(slices, InBlocks)

        def summarise(index: int, batch: Batch) -> tuple[Array, float, list[Array]]:
            losses, spreads = _losses(view, needed, index, batch), list[Array]()
            if grouped and len(batch):
                losses = _noting_spreads(losses, batch, spreads)
            sums = power_sums(zip(losses, highest, strict=True), batch)
            return sums, batch.rows, [np.array(spreads)] if spreads else []

        found = slices.reduce(summarise, lambda a, b: (a[0] + b[0], a[1] + b[1], a[2] + b[2]))
        sums, rows, spreads = zip(*found, strict=True)
        powers = dict(zip(needed, np.stack(sums, axis=-1), strict=True))
        totals = {loss: each[0, 1] for loss, each in powers.items()}
        self.sums = LossSums(powers, totals, powers[needed[0]][0, 0], np.array(rows))
        self.measured = self._values(totals, self.sums.weight)
        if design is not None:
            self._add_intervals(slices, design, spreads)

    def _values(self, totals: dict[Loss, Array], weight: Array) -> list[Measured]:
        measured = []
        for metric in self.metrics:
            value, causes = metric.value(totals, weight), [(weight == 0, "no rows")]
            if metric.undefined:
                value = np.where(np.isfinite(value), value, np.nan)
                causes.append((np.isnan(value), metric.undefined))
            measured.append(Measured(metric, value, undefined_reasons(*causes)))
        return measured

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

    def _over_groups(
        self, slices: Slices, design: Design, metrics: list[MeanMetric], spreads: Sequence[list[Array]]
    ) -> tuple[list[Array], Array]:
        """What `group_variances` gives, from `spreads`. Only metrics of several losses need another pass."""
        slopes = [metric.slopes(self.sums) for metric in metrics]
        if isinstance(slices, InBlocks):
            by_metric, squares = group_variances(slices, design, self._influence(slopes), len(slopes))
            return list(by_metric), squares
        means = np.array([self.sums.totals[loss] for loss in self.needed]) / self.sums.weight
        of_losses, squares = np.zeros_like(means), np.zeros(len(spreads))
        for index, of_batches in enumerate(spreads):
            mean, own, crossed, of_weights = np.reshape(of_batches, (-1, len(means), 4)).T
            shift = mean - means[:, index, None]
            of_losses[:, index] = np.maximum(own + shift * (2 * crossed + shift * of_weights), 0.0).sum(
                axis=1
            )
            squares[index] = of_weights[0].sum()
        by_loss = dict(zip(self.needed, design.of_groups(of_losses, slices.units()), strict=True))
        mixed = [each for each in slopes if len(each) > 1]
        of_mixed = iter(
            group_variances(slices, design, self._influence(mixed), len(mixed))[0] if mixed else ()
        )
        variances = []
        for each in slopes:
            loss = next(iter(each))
            variances.append(next(of_mixed) if len(each) > 1 else by_loss[loss] * each[loss] * each[loss])
        return variances, squares

    def _add_intervals(self, slices: Slices, design: Design, spreads: Sequence[list[Array]]) -> None:
        pairs = [pair for pair in zip(self.metrics, self.measured, strict=True) if pair[0].has_interval]
        if not pairs:
            return
        sums, freedom = self.sums, None
        rows = units = design.rows(sums.weight, sums.powers[self.needed[0]][1, 0])
        if design.grouped:
            by_group, squares = self._over_groups(slices, design, [metric for metric, _ in pairs], spreads)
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
        values = np.stack([np.ones(len(batch)), *_losses(self.view, self.needed, index, batch)], axis=1)
        return Resampler(
            lambda weights: weights @ values,
            lambda sums: self._values(dict(zip(self.needed, sums.T[1:], strict=True)), sums[:, 0]),
        )
