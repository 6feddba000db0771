"""Counting some of a table's rows in the bins of all its columns at once."""

import math
from collections.abc import Sequence
from functools import reduce

import numpy as np

from truerate.engine.batch import Array
from truerate.engine.threads import chunks

# So many of the table's cells stay in the cache together.
_CELLS = 1 << 16
# Columns of few bins are counted together, by their combinations, where they have no more than this.
_COMBINATIONS = 512


def _sets(widths: Sequence[int]) -> list[list[int]]:
    """The columns that are counted together. Those of one bin stay alone, or any number would fit in a set."""
    sets: list[list[int]] = []
    for column in np.argsort(widths, kind="stable").tolist():
        combined = math.prod(widths[each] for each in sets[-1]) if sets else 1
        if combined > 1 and combined * widths[column] <= _COMBINATIONS:
            sets[-1].append(column)
        else:
            sets.append([column])
    return sets


class Histogram:
    """One histogram for all columns: the bins of the first, then those of the second, and so on."""

    def __init__(self, codes: Sequence[Array], widths: Sequence[int]) -> None:
        """For each column, its rows' bins and how many bins it has."""
        starts, sets = np.cumsum([0, *widths]), _sets(widths)
        self._bins = self._size = int(starts[-1])
        # The combinations are counted after the bins. Each adds to one bin of each of its columns.
        offsets, sources, targets = [], [np.empty(0, np.intp)], [np.empty(0, np.intp)]
        for members in sets:
            offsets.append(self._size if members[1:] else starts[members[0]])
            if members[1:]:
                combinations = np.indices([widths[each] for each in members]).reshape(len(members), -1)
                sources += [np.arange(combinations.shape[1]) + self._size] * len(members)
                targets += list(combinations + starts[members, None])
                self._size += combinations.shape[1]
        target = np.concatenate(targets)
        order = target.argsort(kind="stable")
        self._sources = np.concatenate(sources)[order]
        self._targets, self._firsts = np.unique(target[order], return_index=True)

        def combined(members: list[int], part: slice) -> Array:
            return reduce(
                lambda code, each: code * widths[each] + codes[each][part],
                members[1:],
                codes[members[0]][part],
            )

        self._by_row = np.empty((len(codes[0]), len(sets)), np.min_scalar_type(self._size))
        shifts = np.array(offsets, self._by_row.dtype)
        for part in chunks(len(self._by_row), _CELLS // 4):
            for at, members in enumerate(sets):
                self._by_row[part, at] = combined(members, part) + shifts[at]

    def of(self, positions: Array, weights: Array | None = None) -> Array:
        """The rows at these positions in each bin, or the sum of their weights."""
        width = self._by_row.shape[1]

        def of_chunk(part: slice) -> Array:
            rows = positions[part]
            repeated = None if weights is None else weights.take(rows).repeat(width)
            return np.bincount(self._by_row.take(rows, axis=0).ravel(), repeated, self._size)

        size = max(_CELLS, 8 * self._size) // width
        parts = [slice(None)] if len(positions) <= size else chunks(len(positions), size)
        counts = reduce(np.add, map(of_chunk, parts))
        counts[self._targets] = np.add.reduceat(counts.take(self._sources), self._firsts)
        return counts[: self._bins]
