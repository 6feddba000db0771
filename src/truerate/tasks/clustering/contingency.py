"""The table of classes by clusters, and the sums that every measure of agreement is made of."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from truerate.engine.batch import Array, Batch
from truerate.limits import MAX_CLASSES
from truerate.tasks.multiclass.confusion import FilledCells

# From a batch to each row's cluster.
Clusters = Callable[[Batch], Array]
# The three partitions of the rows: by cell, by class and by cluster. Arrays hold them in this order.
PARTITIONS = ("both", "actual", "predicted")
# A cell's key is its class times this, plus its cluster.
_WIDTH = MAX_CLASSES + 2


def cell_keys(clusters: Clusters, batch: Batch) -> Array:
    return batch.actual.astype(np.intp) * _WIDTH + clusters(batch)


class Parts(NamedTuple):
    """The filled cells, the classes or the clusters, slice after slice."""

    # Each part's slice, its weight and its squared weight.
    owner: Array
    weight: Array
    squared: Array
    # For each filled cell, the part that it lies in.
    of_cell: Array


class Contingency:
    def __init__(self, cells: FilledCells, slices: int) -> None:
        owner, actual, predicted, masses = self.cells = cells
        self.owner, self.keys, self.masses, self.slices = owner, actual * _WIDTH + predicted, masses, slices
        self.weight, self.squared, self.rows = map(self.total, masses)
        self.partitions = [Parts(owner, masses[0], masses[1], np.arange(len(owner)))]
        for codes in (actual, predicted):
            parts, of_cell = np.unique(owner * _WIDTH + codes, return_inverse=True)
            sums = (np.bincount(of_cell, each, len(parts)) for each in masses[:2])
            self.partitions.append(Parts(parts // _WIDTH, next(sums), next(sums), of_cell))

    def total(self, per_cell: Array, owner: Array | None = None) -> Array:
        """Each slice's sum over its cells, or over other parts whose slices `owner` gives."""
        return np.bincount(self.owner if owner is None else owner, per_cell, self.slices).astype(float)

    def by_slice(self, partition: Parts) -> list[Array]:
        """The weights of each slice's parts."""
        return np.split(partition.weight, partition.owner.searchsorted(np.arange(1, self.slices)))

    def pair_shares(self) -> tuple[Array, Array]:
        """For each partition: by slice, the share of the pairs of distinct rows that lie in one part; and by cell, the
        influence on it. A pair counts by the product of its weights."""
        everyone = self.weight * self.weight - self.squared
        others = (self.weight - self.squared / self.weight)[self.owner]
        shares, influence = [], []
        for each in self.partitions:
            pairs = each.weight * each.weight - each.squared
            # A part of one row has no pairs, but the subtraction leaves a rounding error.
            pairs[pairs < 1e-13 * each.squared] = 0
            share = np.where(self._is_whole(each), 1.0, self.total(pairs, each.owner) / everyone)
            shares.append(np.where(self.rows > 1, share, np.nan))
            partners = (pairs / each.weight)[each.of_cell]
            influence.append(2 * (partners - share[self.owner] * others) / everyone[self.owner])
        return np.array(shares), np.array(influence)

    def entropies(self) -> tuple[Array, Array]:
        """For each partition: by slice, its entropy; and by cell, the influence on it."""
        entropies, influence = [], []
        for each in self.partitions:
            share = np.where(self._is_whole(each)[each.owner], 1.0, each.weight / self.weight[each.owner])
            surprise = 0.0 - np.log(share)
            entropies.append(entropy := self.total(share * surprise, each.owner))
            influence.append((surprise[each.of_cell] - entropy[self.owner]) / self.weight[self.owner])
        return np.where(self.rows > 0, entropies, np.nan), np.array(influence)

    def entropy_shortfalls(self) -> Array:
        """Partitions by two by slices: how far a sample's entropy runs low, at least and at most.

        The least is the jackknife's estimate. At most, rows like the lone ones spread over all the empty cells.
        """

        def jackknife(weight: Array, squared: Array) -> Array:
            # From 1 for a single row down to a half for many, in units of one row's weight.
            rows = (weight * weight / squared).clip(1 + 1e-9, 1e6)
            return rows * (1 + (rows - 1) * np.log1p(-1 / rows)) * squared / weight

        found = [self.total(jackknife(each.weight, each.squared), each.owner) for each in self.partitions]
        least = (np.array(found) - jackknife(self.weight, self.squared)) / self.weight
        filled, classes, clusters = (
            np.bincount(each.owner, minlength=self.slices) for each in self.partitions
        )
        most, lone = least.copy(), self.total(self.masses[2] == 1)
        most[0] += self.lone_share() * np.log1p((classes * clusters - filled) / np.maximum(lone, 1))
        return np.stack([least, most], axis=1)

    def lone_share(self) -> Array:
        """By slice, the share of rows alone in their cell: Good and Turing's chance of a new row in an empty one."""
        return self.total(self.masses[0] * (self.masses[2] == 1)) / self.weight

    def _is_whole(self, partition: Parts) -> Array:
        return np.bincount(partition.owner, minlength=self.slices) == 1
