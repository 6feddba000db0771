"""The set of labels that does best if every case gets it."""

import operator
from typing import Any

import numpy as np

from truerate.engine.batch import Array, Batch
from truerate.engine.passes import Slices
from truerate.engine.sums import KeyedSums
from truerate.measures import formula
from truerate.tasks.classification.counts import named_cells
from truerate.tasks.multiclass.matrix import class_average
from truerate.tasks.multilabel.metrics import LabelMetric


def _by_size(_: int, batch: Batch) -> tuple[KeyedSums, KeyedSums]:
    """The rows' weight by their number of labels and by label, with a last column for any; and by their set's hash."""
    (rows, labels), mass = batch.actual.shape, batch.mass()
    row, label = np.divmod(np.flatnonzero(batch.actual), labels)
    sizes, mass = np.bincount(row, minlength=rows), np.ones(rows) if mass is None else mass
    keys = np.append(sizes[row] * (labels + 1) + label, sizes * (labels + 1) + labels)
    hashes = np.bincount(row, np.random.default_rng(0).integers(2**52 // labels, size=labels)[label], rows)
    return KeyedSums.of(keys, np.append(mass[row], mass)), KeyedSums.of(hashes.astype(np.int64), mass)


class ConstantSets:
    """For each metric, the best set to give every case. The candidates are the k commonest labels, for each k."""

    def __init__(self, rows: Slices, labels: int) -> None:
        by_size, by_set = rows.reduce(_by_size, lambda a, b: (*map(operator.add, a, b),))[0]
        keys, (weights,) = by_size.totals()
        self.sizes, size = np.unique(keys // (labels + 1), return_inverse=True)
        table = np.zeros((len(self.sizes), labels + 1))
        table[size, keys % (labels + 1)] = weights
        self.by_label, self.weight = table[:, :-1], table[:, -1].sum()
        self.positives = self.by_label.sum(axis=0)
        self.commonest_set = by_set.totals()[1].max() / self.weight

    def best(self, metric: LabelMetric) -> tuple[Any, Array | None]:
        """The value, and the set where that is known. Precision and recall have no level worth comparing with."""
        labels, positives = len(self.positives), self.positives
        if metric.average == "exact":
            return self.commonest_set, None
        if metric.direction < 0:
            wrong = np.minimum(positives, self.weight - positives)
            return wrong.mean() / self.weight, 2 * positives > self.weight
        if metric.of.id in ("precision", "recall"):
            return np.nan, None

        def of(tp: Array, predicted: Array, actual: Array) -> Array:
            return formula.evaluate(
                metric.of.tree, named_cells([tp, predicted - tp, actual - tp, 0 * tp], {})
            )

        if metric.average in ("macro", "weighted"):
            by_label = np.where(positives > 0, of(positives, np.full(labels, self.weight), positives), np.nan)
            sizes = positives if metric.average == "weighted" else None
            return class_average(by_label, sizes)[0], positives > 0
        order, taken = np.argsort(-positives, kind="stable"), np.arange(1, labels + 1)
        if metric.average == "micro":
            values = of(positives[order].cumsum(), taken * self.weight, positives.sum())
        elif metric.of.interval_through:
            # A row's F1 is linear in its true positives, given the sizes of both sets.
            values = (2 * self.by_label[:, order].cumsum(axis=1) / (self.sizes[:, None] + taken)).sum(axis=0)
            values /= self.weight
        else:
            return np.nan, None
        return values.max(), np.isin(taken - 1, order[: values.argmax() + 1])
