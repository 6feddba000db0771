"""A table's bins side by side, so that one histogram counts every way to extend a rule."""

from collections.abc import Collection, Sequence
from itertools import accumulate

import numpy as np
import polars as pl

from truerate.engine.batch import Array
from truerate.engine.threads import thread_map
from truerate.options import ReadOptions
from truerate.rules.bins import ColumnBins, Exact, category_bins, is_category, ordered_bins
from truerate.rules.conditions import Condition
from truerate.rules.histogram import Histogram

_KEPT_BYTES = 1 << 24


def packed(mask: Array) -> Array:
    """A set of rows as a cover: 64 rows to a word."""
    words = np.zeros(-(-len(mask) // 64), np.uint64)
    words.view(np.uint8)[: -(-len(mask) // 8)] = np.packbits(mask)
    return words


def positions_in(cover: Array) -> Array:
    return np.unpackbits(cover.view(np.uint8)).view(bool).nonzero()[0]


def count_of(cover: Array) -> int:
    return int(np.add.reduce(np.bitwise_count(cover)))


class BinnedTable:
    """A candidate is a number: a bin, for `<=`, `=` and `missing`, or `bins` plus a bin, for `>` and `!=`."""

    def __init__(
        self,
        frame: pl.DataFrame,
        rows: Array,
        options: ReadOptions,
        *,
        categorical: Collection[str] = (),
        exact: Exact | None = None,
        groups: Array | None = None,
    ) -> None:
        """`rows` are the positions in `frame` to search, and `groups` has a code for each of them."""

        def binned(series: pl.Series) -> ColumnBins:
            if series.name in categorical or is_category(series):
                return category_bins(series, rows, exact, options, groups)
            return ordered_bins(series, rows, exact)

        columns = thread_map(binned, frame.get_columns(), len(rows) * frame.width)
        # By name, so that the table's order does not decide between equally good rules.
        self.columns = sorted(columns, key=lambda column: (not column.is_ordered, column.name.casefold()))
        self.rows, self._names = len(rows), frame.columns
        self.everything = packed(np.ones(self.rows, bool))
        self._present = {column.name: packed(column.codes != column.count) for column in columns}
        self._covers: dict[int, Array] = {}
        self._widths = np.array([column.count + 1 for column in self.columns])
        *starts, self.bins = accumulate(self._widths.tolist(), initial=0)
        self._starts = np.array(starts)
        self._gaps = self._starts + self._widths - 1
        self._ordered = sum(column.is_ordered for column in columns)
        self._ordered_bins = int(self._widths[: self._ordered].sum())
        # Each column has two runs of candidates, one for each direction.
        self.runs = np.concatenate([self._starts, self.bins + self._starts, [2 * self.bins]])
        self.is_offered = np.concatenate([_offered(c, negated) for negated in (0, 1) for c in self.columns])
        self.histogram = Histogram([column.codes for column in self.columns], self._widths.tolist())

    def sums(self, cover: Array, weights: Array | None = None) -> Array:
        """For each candidate, the covered rows that meet it, or the sum of their weights."""
        return self.by_candidate(self.histogram.of(positions_in(cover), weights))

    def by_candidate(self, histogram: Array) -> Array:
        """From a sum for each bin, which it overwrites, to one for each candidate."""
        sums = np.empty(2 * self.bins, histogram.dtype)
        direct, negated = sums[: self.bins], sums[self.bins :]
        total, gaps = histogram[: self._widths[0]].sum(), histogram[self._gaps]
        # Every column adds up to the same total, so taking that off lets one running sum serve them all.
        histogram[self._starts[1 : self._ordered]] -= total
        ordered = histogram[: self._ordered_bins]
        np.add.accumulate(ordered, out=ordered)
        direct[:] = histogram
        direct[self._gaps] = gaps
        np.subtract((total - gaps).repeat(self._widths), direct, out=negated)
        return sums

    def _located(self, candidate: int) -> tuple[ColumnBins, int, bool]:
        negated, position = divmod(candidate, self.bins)
        column = int(self._starts.searchsorted(position, "right")) - 1
        return self.columns[column], position - int(self._starts[column]), bool(negated)

    def cover(self, candidates: Sequence[int], within: Array | None = None) -> Array:
        cover = self.everything if within is None else within
        for candidate in candidates:
            cover = cover & self._cover_of(candidate)
        return cover

    def _cover_of(self, candidate: int) -> Array:
        if (cover := self._covers.get(candidate)) is None:
            column, code, negated = self._located(candidate)
            cover = packed(column.rows_meeting(code))
            if negated:
                cover ^= self._present[column.name]
            if len(self._covers) * cover.nbytes < _KEPT_BYTES:
                self._covers[candidate] = cover
        return cover

    def conditions(self, candidates: Sequence[int]) -> list[Condition]:
        """A rule's conditions in the table's order, lower bounds first, so that it has one spelling."""
        located = [self._located(candidate) for candidate in candidates]
        located.sort(key=lambda each: (self._names.index(each[0].name), not each[2], each[1]))
        return [column.condition(code, negated) for column, code, negated in located]


def _offered(column: ColumnBins, negated: int) -> Array:
    offered = np.arange(column.count + 1) < column.named
    offered[-1] = not negated
    # With two categories, each `!=` is the other's `=`.
    return offered & (not negated or column.is_ordered or not column.count == column.named == 2)
