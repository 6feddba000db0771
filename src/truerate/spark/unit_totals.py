"""Influence values added up by unit on a cluster."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from truerate.engine.adjacent_units import codes_of
from truerate.engine.batch import Array, Batch
from truerate.engine.passes import RunSummary, Summary, Totals
from truerate.engine.sorted_run import SortedRun
from truerate.engine.units import pooled, unit_sums
from truerate.spark.blocks import Block, Slicing
from truerate.spark.cached_rows import CachedRows
from truerate.spark.cluster import merged, tasks
from truerate.spark.ranking import Returned, Scorer, SparkSortedRows
from truerate.spark.sorted_scores import sort_batch

# The influence values that have come back to a block from the sort, by the ranking's position and the slice.
ReturnedParts = dict[tuple[int, int], list[Returned]]


@dataclass
class _Sum:
    """The terms of each row's total, each with its sign."""

    slicing: Slicing
    outputs: int
    pooled: bool
    summarise: Summary
    of_rows: list[tuple[int, Callable[[int, Batch], Iterable[Array]]]] = field(default_factory=list)
    of_rankings: list[tuple[int, Scorer]] = field(default_factory=list)

    def of_block(self, block: Block, returned_parts: ReturnedParts) -> Array:
        nothing = self.summarise(Totals([np.zeros(0)] * self.outputs))
        by_slice, spread = np.zeros((1 if self.pooled else self.slicing.slices, *nothing.shape)), []
        for index, batch in self.slicing.filled(block):
            totals = np.zeros((self.outputs, len(batch)))
            for sign, influence in self.of_rows:
                totals += sign * np.array([*influence(index, batch)])
            for position, (sign, scored) in enumerate(self.of_rankings):
                parts = sorted(returned_parts[position, index], key=lambda part: part.start)
                # Sorting the block again is cheaper than sending each row's position there and back.
                ordered = sort_batch(scored(index, batch), batch)
                totals += sign * ordered.per_row(np.hstack([part.values for part in parts]))
            sums = unit_sums(totals, batch)
            if self.pooled and batch.unit is not None:
                spread.append((codes_of(batch.unit), sums.outputs))
            else:
                by_slice[0 if self.pooled else index] += self.summarise(sums)
        if spread:
            # A unit may have rows in several slices, but all are in this block.
            by_slice[0] += self.summarise(pooled(spread))
        return by_slice


class SparkUnitTotals:
    """Records what is to be added, and does it all in one job in `reduce`."""

    def __init__(self, slices: CachedRows, outputs: int, pooled: bool) -> None:
        self._slices, self._outputs, self._pooled = slices, outputs, pooled
        self._of_rows: list[Callable[[int, Batch], Iterable[Array]]] = []
        # Holding the RDD and not the ranking lets the ranking's cache go. Its shuffle files remain.
        self._of_rankings: list[tuple[Scorer, Any]] = []

    def add_rows(self, influence: Callable[[int, Batch], Iterable[Array]]) -> None:
        self._of_rows.append(influence)

    def add_ranked(
        self,
        ranking: SparkSortedRows,
        influence: Callable[[int, SortedRun], Iterable[Array]],
        summarise: RunSummary | None = None,
    ) -> list[list[Array]]:
        self._of_rankings.append((ranking.scored, ranking.returned(influence)))
        if summarise is None:
            return []
        return ranking.map(
            lambda index, run: np.array([summarise(run, each) for each in influence(index, run)])
        )

    def reduce(self, summarise: Summary, minus: "SparkUnitTotals | None" = None) -> Array:
        slices = self._slices
        terms = _Sum(slices.slicing, self._outputs, self._pooled, summarise)
        returned: list[Any] = []
        for sign, totals in [(1, self), *([(-1, minus)] if minus else [])]:
            terms.of_rows += [(sign, influence) for influence in totals._of_rows]
            for scored, values in totals._of_rankings:
                returned.append(values.mapValues(partial(_numbered, len(returned))))
                terms.of_rankings.append((sign, scored))
        if not returned:
            return merged(slices.blocks, partial(terms.of_block, returned_parts={}), np.add)
        everything = slices.cluster.context.union(
            [slices.blocks.keyBy(lambda block: block.number), *returned]
        )
        size = slices.nbytes + 8 * slices.rows * self._outputs * len(returned)
        # Block numbers have gaps, which a prime modulus spreads evenly.
        together = everything.partitionBy(
            slices.cluster.tasks_for(size), lambda number: number * 40_503 % 65_521
        )
        return merged(tasks(together, _with_returned_parts), lambda pair: terms.of_block(*pair), np.add)


def _numbered(position: int, returned: Returned) -> tuple[int, Returned]:
    return position, returned


def _with_returned_parts(_: int, items: Iterator[tuple[int, Any]]) -> Iterator[tuple[Block, ReturnedParts]]:
    blocks = []
    returned_parts: dict[int, ReturnedParts] = defaultdict(lambda: defaultdict(list))
    for number, item in items:
        if isinstance(item, Block):
            blocks.append(item)
        else:
            returned_parts[number][item[0], item[1].slice].append(item[1])
    for block in sorted(blocks, key=lambda block: block.number):
        # Nothing comes back to a block whose rows were all left out.
        yield block, returned_parts.pop(block.number, {})
