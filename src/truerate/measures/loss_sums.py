"""The one pass over the rows from which means and their intervals follow."""

import operator
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from truerate.engine.batch import Array, Batch
from truerate.engine.passes import Slices
from truerate.engine.sums import PowerSums, dot
from truerate.engine.units import unit_sums
from truerate.measures.mean_metric import Loss, LossSums, MeanMetric, Rows

# From a slice and one of its batches to what the losses are taken of.
RowsOf = Callable[[int, Batch], Rows]


class Needs(NamedTuple):
    """What the pass sums: each loss up to its highest power, some products of two, and some losses by group."""

    highest: dict[Loss, int]
    products: list[tuple[Loss, Loss]]
    by_group: list[Loss]

    @classmethod
    def of_totals(cls, losses: Iterable[Loss]) -> "Needs":
        return cls(dict.fromkeys(losses, 1), [], [])

    def add_interval(self, metric: MeanMetric, *, by_group: bool) -> None:
        # Only a plain mean's interval needs its skew.
        is_skewed = metric.has_interval and not metric.counting and not metric.also
        for losses, power in (
            (metric.also_for_interval, 1),
            (metric.also[:1], 2),
            ([metric.loss], 3 if is_skewed else 2),
        ):
            self.highest.update({loss: max(self.highest.get(loss, 0), power) for loss in losses})
        if not metric.has_interval:
            return
        if metric.also:
            self.products.append((metric.loss, metric.also[0]))
        elif by_group and metric.loss not in self.by_group:
            self.by_group.append(metric.loss)


def loss_sums(slices: Slices, view: RowsOf, needs: Needs) -> LossSums:
    found = slices.reduce(partial(_summarise, view, needs), lambda a, b: tuple(map(operator.add, a, b)))
    tables, products, rows, spreads = zip(*found, strict=True)
    powers = dict(zip(needs.highest, np.stack(tables, axis=-1), strict=True))
    totals = {loss: each[0, 1] for loss, each in powers.items()}
    weight = next(iter(powers.values()))[0, 0]
    return LossSums(
        powers,
        totals,
        weight,
        np.array(rows),
        dict(zip(needs.products, np.stack(products, axis=-1), strict=True)),
        _between_groups(needs.by_group, [totals[loss] / weight for loss in needs.by_group], spreads),
    )


def _summarise(
    view: RowsOf, needs: Needs, index: int, batch: Batch
) -> tuple[Array, Array, float, list[Array]]:
    rows, powers = view(index, batch), PowerSums(batch)
    tables, factors, spreads = dict[Loss, Array](), dict[Loss, Array](), dict[Loss, list[float]]()
    spread = _spread_in(batch) if needs.by_group and len(batch) else None
    # One loss at a time, so that each is summed while it is still in the cache.
    for loss, highest in needs.highest.items():
        values, square = loss(rows), rows.squares.get(loss)
        is_known = square is not None and square in tables and needs.highest[square] >= highest
        tables[loss] = powers.of(
            values, highest, (square(rows), tables[square]) if square and is_known else None
        )
        if any(loss in pair for pair in needs.products):
            factors[loss] = values
        if spread and loss in needs.by_group:
            spreads[loss] = spread(values)
        del values
    products = np.array([powers.of_product(factors[x], factors[y]) for x, y in needs.products])
    of_groups = [np.array([spreads[loss] for loss in needs.by_group])] if spreads else []
    return np.array([*tables.values()]), products, batch.rows, of_groups


def _spread_in(batch: Batch) -> Callable[[Array], list[float]]:
    """From a loss to the batch's mean and the sums of D², DW and W² over groups.

    W is a group's weight, and D its sum of the loss less W times that mean.
    """
    (weights,) = unit_sums([np.ones(len(batch))], batch).outputs
    weight, squares = dot(None, weights), dot(weights, weights)

    def spread(loss: Array) -> list[float]:
        (sums,) = unit_sums([loss], batch).outputs
        mean = dot(None, sums) / weight
        sums -= mean * weights
        return [mean, dot(sums, sums), dot(sums, weights), squares]

    return spread


def _between_groups(
    losses: list[Loss], means: list[Array], spreads: tuple[list[Array], ...]
) -> dict[Loss, tuple[Array, Array]]:
    """Move each batch's sums from its own mean to its slice's, and add them up."""
    if not losses:
        return {}
    centres, found = np.array(means), np.zeros((2, len(losses), len(spreads)))
    for index, of_batches in enumerate(spreads):
        mean, own, crossed, of_weights = np.reshape(of_batches, (-1, len(losses), 4)).T
        shift = mean - centres[:, index, None]
        found[..., index] = np.sum(
            [np.maximum(own + shift * (2 * crossed + shift * of_weights), 0.0), of_weights], axis=-1
        )
    return dict(zip(losses, zip(*found, strict=True), strict=True))
