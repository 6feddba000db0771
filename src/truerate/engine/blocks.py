"""Slices whose independent units are a few large blocks, such as stretches of time.

A block's rows may lie anywhere. Each pass sums by block where the rows are, so none has to be moved.
"""

import operator
from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from truerate.engine.batch import Array, Batch
from truerate.engine.passes import RunSummary, Scored, Slices, SortedRows, Summary, Totals
from truerate.engine.sorted_run import SortedRun
from truerate.engine.sums import weighted

T = TypeVar("T")
OfRows = Callable[[int, Batch], Iterable[Array]]
OfRun = Callable[[int, SortedRun], Iterable[Array]]


class Blocks(NamedTuple):
    column: str
    # Where each block but the first starts. There are fewer than 256.
    edges: Array

    def of(self, batch: Batch) -> Array:
        values = batch.columns[self.column]
        first, last = self.edges.searchsorted(
            [values.min(initial=np.inf), values.max(initial=-np.inf)], "right"
        )
        codes = np.full(len(values), first, np.uint8)
        for edge in self.edges[first:last]:
            codes += (values >= edge).view(np.uint8)
        return codes

    def sums(self, codes: Array, outputs: Iterable[Array], mass: Array | None) -> Array:
        """The weighted sum of each output in each block, as outputs by blocks."""
        terms = (weighted(each, mass) for each in outputs)
        count = len(self.edges) + 1
        changes = codes[1:] != codes[:-1]
        if np.count_nonzero(changes) < len(codes) // 64:
            # Rows in the order of time are summed stretch by stretch, which is several times faster.
            starts = np.append(0, changes.nonzero()[0] + 1)
            codes = codes[starts]
            terms = (np.add.reduceat(each, starts, dtype=float) for each in terms)
        places = codes.astype(np.intp)
        return np.array([np.bincount(places, each, count) for each in terms])


def _tagged(scored: Callable[[int, Batch], Scored], blocks: Blocks, index: int, batch: Batch) -> Scored:
    """The block travels with each row in the lowest byte of its tag."""
    found, codes = scored(index, batch), blocks.of(batch)
    return found._replace(tag=codes if found.tag is None else found.tag.astype(np.int32) << 8 | codes)


def _untagged(visit: Callable[[int, SortedRun], T], index: int, run: SortedRun) -> T:
    if run.tag is not None and run.tag.itemsize > 1:
        tag, run = run.tag >> 8, copy(run)
        run.tag = tag
    return visit(index, run)


class _Ranking:
    def __init__(self, inner: SortedRows) -> None:
        self.inner, self.totals = inner, inner.totals

    def map(self, visit: Callable[[int, SortedRun], T], *, is_lookup: bool = False) -> list[list[T]]:
        return self.inner.map(partial(_untagged, visit), is_lookup=is_lookup)


@dataclass
class InBlocks:
    inner: Slices
    blocks: Blocks
    _present: Array | None = None

    def __len__(self) -> int:
        return len(self.inner)

    def reduce(self, summarise: Callable[[int, Batch], T], merge: Callable[[T, T], T]) -> list[T]:
        return self.inner.reduce(summarise, merge)

    def units(self) -> Array:
        if self._present is None:
            ones = partial(_row_sums, self.blocks, [_ones], [])
            self._present = np.count_nonzero(np.array(self.reduce(ones, operator.add))[:, 0], axis=1)
        return self._present.astype(float)

    def whole(self, index: int) -> Batch:
        batch = self.inner.whole(index)
        return batch.with_columns(unit=self.blocks.of(batch))

    def split(self, code: Callable[[Batch], Array], count: int) -> "InBlocks":
        return replace(self, inner=self.inner.split(code, count), _present=None)

    def where(self, kept: Callable[[Batch], Array]) -> "InBlocks":
        return replace(self, inner=self.inner.where(kept), _present=None)

    def rank(self, scored: Callable[[int, Batch], Scored], *, keep_row_order: bool = False) -> SortedRows:
        if not keep_row_order:
            return self.inner.rank(scored)
        return _Ranking(self.inner.rank(partial(_tagged, scored, self.blocks), keep_row_order=True))

    def unit_totals(self, outputs: int, *, pooled: bool = False) -> "BlockTotals":
        return BlockTotals(self, outputs, pooled)


def _ones(_: int, batch: Batch) -> list[Array]:
    return [np.ones(len(batch))]


def _row_sums(blocks: Blocks, added: list[OfRows], taken: list[OfRows], index: int, batch: Batch) -> Array:
    codes, mass = blocks.of(batch), batch.mass()
    signed = [(1, each) for each in added] + [(-1, each) for each in taken]
    return reduce(np.add, (sign * blocks.sums(codes, each(index, batch), mass) for sign, each in signed))


def _run_sums(
    blocks: Blocks, influence: OfRun, summarise: RunSummary | None, index: int, run: SortedRun
) -> tuple[Array, Array]:
    outputs = list(_untagged(influence, index, run))
    summaries = np.array([summarise(run, each) for each in outputs] if summarise else [])
    return blocks.sums(cast(Array, run.tag).astype(np.uint8, copy=False), outputs, run.mass), summaries


class BlockTotals:
    def __init__(self, slices: InBlocks, outputs: int, pooled: bool) -> None:
        self._slices, self._pooled = slices, pooled
        self._of_rows: list[OfRows] = []
        self._ranked = np.zeros((len(slices), outputs, len(slices.blocks.edges) + 1))

    def add_rows(self, influence: OfRows) -> None:
        self._of_rows.append(influence)

    def add_ranked(
        self, ranking: Any, influence: OfRun, summarise: RunSummary | None = None
    ) -> list[list[Array]]:
        found = ranking.inner.map(partial(_run_sums, self._slices.blocks, influence, summarise))
        for totals, runs in zip(self._ranked, found, strict=True):
            totals += sum(sums for sums, _ in runs)
        return [[summaries for _, summaries in runs] for runs in found] if summarise else []

    def reduce(self, summarise: Summary, minus: "BlockTotals | None" = None) -> Array:
        totals, taken = (
            (self._ranked, []) if minus is None else (self._ranked - minus._ranked, minus._of_rows)
        )
        if self._of_rows or taken:
            of_batch = partial(_row_sums, self._slices.blocks, self._of_rows, taken)
            totals = totals + self._slices.reduce(of_batch, operator.add)
        by_slice = totals.sum(axis=0, keepdims=True) if self._pooled else totals
        return np.array([summarise(Totals(list(each))) for each in by_slice])
