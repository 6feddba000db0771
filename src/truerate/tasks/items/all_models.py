"""Every model's mean at once. On a long leaderboard, measuring them one by one is mostly overhead."""

import operator
from dataclasses import replace
from typing import Any

import numpy as np

from truerate.engine.adjacent_units import unit_borders
from truerate.engine.batch import Array, Batch
from truerate.engine.passes import Slices
from truerate.engine.sums import PowerSums, dot, weighted
from truerate.measures.family import Measured
from truerate.measures.loss_sums import RowsOf
from truerate.measures.mean_metric import LossSums, MeanMetric
from truerate.measures.means import Means, mean_values
from truerate.stats.design import Design


class AllModels(Means):
    """For all the rows as one slice. Its arrays have an entry for each model, where `Means` has one for each slice."""

    def __init__(self, slices: Slices, metrics: list[MeanMetric], design: Design) -> None:
        # In the slices' own order, each unit's rows lie together.
        batch = Batch.joined(slices.reduce(lambda _, piece: [piece], operator.add)[0])
        self.slices, self.metrics, self.needed = slices, metrics, [metrics[0].loss]
        (loss,), results, mass = self.needed, batch.predictions, batch.mass()
        highest = 2 if metrics[0].counting else 3
        of_batch = PowerSums(batch)
        powers = np.stack([of_batch.of(each, highest) for each in results], axis=-1)
        self.sums = LossSums(
            {loss: powers}, {loss: powers[0, 1]}, powers[0, 0], np.full(len(results), batch.rows)
        )
        self.measured = mean_values(metrics, self.sums.totals, self.sums.weight)
        # What a model's influence values are made of: its sum in each independent unit, and the units' weights.
        if batch.unit is None:
            self.copies, self.weights, self.by_unit = batch.count, batch.weight, None
            self.results = results
        else:
            starts = unit_borders(batch.unit)[:-1]
            self.copies = None
            self.weights = np.add.reduceat(np.ones(len(batch)) if mass is None else mass, starts)
            terms = (weighted(each, mass) for each in results)
            by_unit = np.array(
                [np.add.reduceat(x, starts, dtype=np.promote_types(x.dtype, np.int32)) for x in terms]
            )
            self.by_unit = (by_unit - self.measured[0].value[:, None] * self.weights) / self.sums.weight[0]
        self._add_intervals(slices, design)

    def _over_groups(
        self, slices: Slices, design: Design, metrics: list[MeanMetric]
    ) -> tuple[list[Array], Array]:
        assert self.by_unit is not None and self.weights is not None
        variance = design.of_groups(np.vecdot(self.by_unit, self.by_unit), np.array(len(self.weights)))
        return [variance] * len(metrics), np.full(len(variance), dot(self.weights, self.weights))

    def difference_squares(self, model: int, other: int) -> float:
        """The sum over the units of the squared influence on the difference of two means."""
        if self.by_unit is not None:
            influence = self.by_unit[model] - self.by_unit[other]
            return dot(influence, influence)
        means = self.measured[0].value
        influence = np.subtract(self.results[model], self.results[other], dtype=float)
        influence -= means[model] - means[other]
        influence = influence if self.weights is None else influence * self.weights
        return dot(weighted(influence, self.copies), influence) / self.sums.weight[0] ** 2


class OneModel(Means):
    """One model's part of `AllModels`, which serves as if it had been measured alone."""

    def __init__(self, every: AllModels, model: int, view: RowsOf) -> None:
        self.every, self.view, self.metrics, self.needed = every, view, every.metrics, every.needed
        (loss,), own = every.needed, slice(model, model + 1)
        powers = every.sums.powers[loss][..., own]
        self.sums = LossSums({loss: powers}, {loss: powers[0, 1]}, powers[0, 0], every.sums.rows[own])
        self.measured = [_part(each, own) for each in every.measured]


def _part(each: Measured, own: slice) -> Measured:
    arrays: dict[str, Any] = {name: x[own] for name, x in vars(each).items() if isinstance(x, np.ndarray)}
    return replace(each, **arrays, ends=each.ends and (each.ends[0][own], each.ends[1][own]))
