"""Exact weighted quantiles in a fixed amount of memory, by narrowing a histogram pass after pass."""

import operator
from collections.abc import Callable
from functools import partial

import numpy as np

from truerate.engine.batch import Array, Batch
from truerate.engine.passes import Slices
from truerate.engine.sums import KeyedSums

_HISTOGRAM_BITS = 13
# With no more rows than this in the window, each distinct value gets a cell of its own.
_EXACT_ROWS = 50_000
# The first histogram spans 32 powers of two, and its first cell also takes whatever lies below.
_FIRST_SPAN = (32 << 52) - 1


def quantiles(
    slices: Slices, values: Callable[[Batch], Array], shares: Array, extents: Array, rows: Array
) -> Array:
    """For each slice, its quantiles at a row of `shares`. Where a share falls between two values, their mean.

    `values` must make a new float64 array with none negative, whose bits then sort as the values do.
    `extents` has a lower and an upper bound on each slice's values.
    """
    found = np.full(shares.shape, np.nan)
    low, high = np.ascontiguousarray(np.abs(extents).T).view(np.int64).tolist()
    # The low end, the high end and the cell width in bits of each unfinished slice's window.
    windows = {
        index: _window(low[index], high[index], True)
        if rows[index] <= _EXACT_ROWS
        else _window(max(low[index], high[index] - _FIRST_SPAN), high[index], False)
        for index in np.flatnonzero(rows).tolist()
    }
    inside, below, totals = rows.astype(float), np.zeros(len(rows)), np.zeros(len(rows))
    whole = True
    while windows:
        histograms = slices.reduce(partial(_histogram, values, dict(windows), whole), operator.add)
        for index, (start, _, width) in list(windows.items()):
            cells, (weight, count) = histograms[index].totals()
            through = below[index] + weight.cumsum()
            totals[index] = totals[index] or through[-1]
            # The slack keeps rounding in the weights from deciding whether a share falls between two values.
            targets = shares[index] * totals[index] * np.array([[1 - 1e-13], [1 + 1e-13]])
            hits = through.searchsorted(targets).clip(max=len(cells) - 1)
            if width == 0 and not (whole and start > low[index]):
                lower, upper = (cells[hits] + start).view(float)
                found[index] = lower + (upper - lower) / 2
                del windows[index]
                continue
            first, last = hits.min(), hits.max()
            remaining = count[first : last + 1].sum()
            # Ties can keep a window full however narrow it gets, and they make few cells.
            exact = remaining <= _EXACT_ROWS or (remaining > 0.9 * inside[index] and first < last)
            inside[index] = remaining
            below[index] = through[first - 1] if first else below[index]
            floor = low[index] if whole and not cells[first] else start + (int(cells[first]) << width)
            windows[index] = _window(floor, start + (int(cells[last] + 1) << width) - 1, exact)
        whole = False
    return found


def _window(low: int, high: int, exact: bool) -> tuple[int, int, int]:
    return low, high, 0 if exact else max((high - low).bit_length() - _HISTOGRAM_BITS, 0)


def _histogram(
    values: Callable[[Batch], Array],
    windows: dict[int, tuple[int, int, int]],
    whole: bool,
    index: int,
    batch: Batch,
) -> KeyedSums:
    if index not in windows:
        return KeyedSums([])
    low, high, width = windows[index]
    keys, mass, count = values(batch).view(np.int64), batch.mass(), batch.count
    keys -= low
    if whole:
        # With both bounds, NumPy takes its vector instructions.
        keys.clip(np.int64(0), np.int64(2**63 - 1), out=keys)
    else:
        kept = np.flatnonzero(keys.view(np.uint64) <= high - low)
        keys, mass, count = (
            keys[kept],
            None if mass is None else mass[kept],
            None if count is None else count[kept],
        )
    keys >>= width
    return KeyedSums.of(keys, mass, count, below=((high - low) >> width) + 1)
