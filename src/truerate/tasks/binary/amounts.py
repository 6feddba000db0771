"""Cost and profit where each case has amounts of its own.

A metric's formula gives a row's own value when that row is all there is, and the metric is the mean of those values.
"""

import math
import operator
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from truerate.engine.batch import Array, Batch
from truerate.engine.passes import Slices, Totals, UnitTotals
from truerate.engine.sums import dot, weighted
from truerate.measures import formula
from truerate.measures.family import Family, Measured, Resampler, over_groups, scaled, undefined_reasons
from truerate.measures.metric import CountMetric, Metric, Parameters
from truerate.stats.design import Design, unbiased
from truerate.tasks.binary.budget import Cuts, Flagged
from truerate.tasks.binary.moving_cut import MovingCut
from truerate.tasks.classification.case_amounts import AMOUNTS
from truerate.tasks.classification.cells import with_unseen_rows
from truerate.tasks.classification.counts import named_cells

# Among fewer effective amounts than this, the largest that could occur has seldom been seen. Set by simulation.
_FEW_AMOUNTS = 24


def by_case(parameters: Parameters) -> list[str]:
    """The names of the amounts that are given case by case."""
    return [name for name in AMOUNTS if math.isnan(parameters.get(name, 0.0))]


def is_by_case(metric: Metric, parameters: Parameters) -> bool:
    return any(name in metric.reads for name in by_case(parameters))


def amounts_of(name: str, batch: Batch) -> Array:
    """A column of amounts, with 0 for the empty ones, which were checked not to count."""
    values = batch.columns[name]
    return np.where(np.isnan(values), 0.0, values)


def row_values(metric: CountMetric, parameters: Parameters, batch: Batch) -> tuple[Array, Array]:
    """Each row's value if it is left alone, and if it is flagged."""
    own = {name: amounts_of(name, batch) for name in by_case(parameters) if name in metric.reads}
    positive = batch.actual.astype(float)
    negative = 1 - positive
    left, flagged = (
        formula.evaluate(metric.tree, named_cells(cells, parameters) | own)
        for cells in ((0.0, 0.0, positive, negative), (positive, negative, 0.0, 0.0))
    )
    return left, flagged


def gains(metrics: list[CountMetric], parameters: Parameters, batch: Batch) -> Array:
    """What flagging each row adds: metrics by rows."""
    return np.array(
        [flagged - left for left, flagged in (row_values(each, parameters, batch) for each in metrics)]
    )


def _powers(totals: Totals) -> Array:
    """Outputs by two: the sums of squares and of fourth powers."""
    squares = (each * each for each in totals.outputs)
    return np.array([[dot(totals.copies, each), dot(totals.copies, each * each)] for each in squares])


def _unseen_step(rows: Array, total: Array, squares: Array) -> Array:
    """The mean of steps that are weighted by their size, raised where they are few and uneven."""
    step, effective = squares / total, total * total / squares
    return np.nan_to_num(step * (1 + _FEW_AMOUNTS * (1 / effective - 1 / rows)))


class Amounts(Family):
    def __init__(
        self,
        slices: Slices,
        flagged: Flagged,
        parameters: Parameters,
        metrics: list[CountMetric],
        design: Design | None,
        cuts: Cuts | None = None,
    ) -> None:
        """`cuts` are the budget's, if there is one."""
        self.flagged, self.parameters, self.metrics = flagged, parameters, metrics
        self.moving: MovingCut | None = None
        found = slices.reduce(self._sums, lambda a, b: (a[0] + b[0], a[1] + b[1]))
        self.masses, sums = (np.stack(each, axis=-1) for each in zip(*found, strict=True))
        # Each is metrics by slices: the value, that of flagging nothing, and what flagging each class adds to that.
        self.values, self.of_none, *self.class_gains = sums / self.masses[0]
        self.measured = self._measured(self.values)
        if design is not None:
            self.moving = MovingCut(slices, cuts, partial(gains, metrics, parameters)) if cuts else None
            self._add_intervals(slices, design)

    def _measured(self, values: Array) -> list[Measured]:
        return [
            Measured(metric, value, undefined_reasons((np.isnan(value), "no rows")))
            for metric, value in zip(self.metrics, values, strict=True)
        ]

    def _rows(self, batch: Batch) -> Iterator[tuple[Array, Array, Array]]:
        """For each metric: each row's value, and its value if it is left alone and if it is flagged."""
        share = self.flagged(batch)
        for metric in self.metrics:
            left, flagged = row_values(metric, self.parameters, batch)
            yield left * (1.0 - share) + flagged * share, left, flagged

    def _sums(self, _: int, batch: Batch) -> tuple[Array, Array]:
        mass, positive = batch.mass(), batch.actual
        sums = [
            [
                dot(mass, each)
                for each in (value, left, (flagged - left) * positive, (flagged - left) * ~positive)
            ]
            for value, left, flagged in self._rows(batch)
        ]
        return batch.masses(), np.array(sums).T

    def _influence(self, index: int, batch: Batch) -> Array:
        """The influence values, as metrics by rows."""
        values = np.array([value for value, *_ in self._rows(batch)]) - self.values[:, index, None]
        if self.moving:
            values -= self.moving.pushed_out(index, batch)
        return values / self.masses[0, index]

    def _row_squares(self, index: int, batch: Batch) -> Array:
        return np.array([dot(batch.mass(2), each * each) for each in self._influence(index, batch)])

    def _steps(self, index: int, batch: Batch) -> Array:
        """By metric, direction, class and action: the sums of the powers 0 to 2 of how far rows would move the mean."""
        masses = [
            [weighted(side, mass).astype(float) for mass in (batch.count, batch.mass(), batch.mass(2))]
            for side in (batch.actual, ~batch.actual)
        ]
        found = np.empty((len(self.metrics), 2, 2, 2, 3))
        for at, (_, *actions) in enumerate(self._rows(batch)):
            for action, values in enumerate(actions):
                distance = values - self.values[at, index]
                for direction, sign in enumerate((-1, 1)):
                    step = np.maximum(sign * distance, 0.0)
                    powers = np.sign(step), step, step * step
                    found[at, direction, :, action] = [[*map(dot, side, powers)] for side in masses]
        return found

    def _add_intervals(self, slices: Slices, design: Design) -> None:
        """Amounts are heavy-tailed, so a sample often lacks the large error that would move the mean most.

        All of a class's amounts show how large that may be, whether the model got those cases right or not.
        """
        weight, squared, rows = self.masses
        count = len(self.metrics)
        powers = over_groups(
            slices,
            lambda index, batch: [*self._influence(index, batch), np.ones(len(batch))],
            count + 1,
            _powers,
        )
        squares, fourths = powers[:count, 0], powers[:count, 1]
        units = slices.units() if design.grouped else rows / design.repetition
        variance = squares * design.inflation * unbiased(units)
        effect: Array | float = 1.0
        if design.grouped:
            # A few groups can agree by chance, so they never narrow the interval. Where they widen it, what is
            # unseen is a group and not a row.
            of_rows = design.of_rows(np.array(slices.reduce(self._row_squares, operator.add)).T)
            variance = np.maximum(variance, of_rows)
            effect = np.where(of_rows > 0, variance / of_rows, 1.0)[:, None]
        if self.moving:
            variance += design.of_rows(np.einsum("mms->ms", self.moving.outside)) / weight**2
        freedom = weight * weight / powers[count, 0] - 1
        steps = _unseen_step(*np.moveaxis(np.stack(slices.reduce(self._steps, operator.add), axis=-1), -2, 0))
        typical = design.of_rows(steps.max(axis=(2, 3)) / weight) * effect
        # `Family.steps`. These were already raised for unseen amounts, so half of each is enough.
        self.steps = {
            each.id: steps[at].max(axis=(0, 1, 2)) / weight / 2 for at, each in enumerate(self.metrics)
        }
        critical = design.level.critical(freedom if design.grouped else None)
        for at, each in enumerate(self.measured):
            ends = with_unseen_rows(each.value, variance[at], typical[at, 0], typical[at, 1], critical)
            low, high = (np.clip(end, *each.metric.bounds) for end in ends)
            each.variance, each.ends, each.method = variance[at], (low, high), "score, for uneven amounts"
            each.size = design.rows(weight, squared)
            # Satterthwaite's, since a variance that rests on a few large amounts is itself uncertain.
            each.freedom = np.fmin(freedom, 2 * squares[at] ** 2 / fourths[at])

    def add_influence(self, metric: Metric, totals: UnitTotals, scale: Array) -> None:
        at = [each.id for each in self.metrics].index(metric.id)
        totals.add_rows(partial(scaled, lambda index, batch: self._influence(index, batch)[at], scale))

    def parts(self, metric: Metric) -> Callable[[Batch], Array]:
        at = [each.id for each in self.metrics].index(metric.id)
        fixed = self.parameters["fixed_cost"] if "fixed_cost" in metric.reads else 0.0
        return lambda batch: weighted(np.abs([*self._rows(batch)][at][0] + fixed), batch.weight)

    def resampler(self, index: int, batch: Batch) -> Resampler | None:
        if self.moving:
            return None
        values = np.stack([np.ones(len(batch)), *(value for value, *_ in self._rows(batch))], axis=1)
        return Resampler(
            lambda weights: weights @ values, lambda sums: self._measured(sums.T[1:] / sums[:, 0])
        )

    def on_new_cases(self, share_optimism: Array, own: dict[Metric, float], is_wald: bool) -> list[Measured]:
        """The metrics less their optimism: `own` where it has one, or else from that of the flagged shares."""
        found = []
        for each, added in zip(
            self.measured, share_optimism @ np.array(self.class_gains)[..., 0], strict=True
        ):
            shift = np.clip(each.value - own.get(each.metric, added), *each.metric.bounds) - each.value
            adjusted = each.mapped(each.metric, float(shift[0]), 1.0)
            if each.ends and adjusted.ends and not is_wald:
                # The correction is itself uncertain, so the interval reaches from the one value's to the other's.
                low, high = np.fmin(each.ends[0], adjusted.ends[0]), np.fmax(each.ends[1], adjusted.ends[1])
                each.ends = adjusted.ends = np.maximum(low, each.metric.bounds[0]), high
            found.append(adjusted)
        return found


def expected_amounts(
    slices: Slices,
    flagged: Flagged,
    chance: Callable[[Batch], Array],
    metric: CountMetric,
    parameters: Parameters,
) -> Array:
    """A metric's value if the probabilities were right. That needs every row's amounts, whatever its class."""
    names = [name for name in by_case(parameters) if name in metric.reads]

    def sums(_: int, batch: Batch) -> Array:
        positive, share, mass = chance(batch), flagged(batch), batch.mass()
        cells = (
            positive * share,
            (1 - positive) * share,
            positive * (1.0 - share),
            (1 - positive) * (1.0 - share),
        )
        own = {name: batch.columns[name] for name in names}
        values = formula.evaluate(metric.tree, named_cells(cells, parameters) | own)
        unused = [
            own[name][batch.actual != AMOUNTS[name]].sum() for name in names if AMOUNTS[name] is not None
        ]
        return np.array([dot(mass, values), batch.masses()[0], *unused])

    total, weight, *unused = np.array(slices.reduce(sums, operator.add)).T
    # Amounts that are 0 for all of the other class were written down once the outcome was known.
    return total / weight if all(each.any() for each in unused) else np.full(len(weight), np.nan)
