"""Exact weighted quantiles in little memory, by narrowing a window of values pass after pass.

A sample suggests the first window, so one full pass is mostly enough. It never affects the result.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from truerate.engine.batch import Array, Batch
from truerate.engine.passes import Slices
from truerate.engine.sums import KeyedSums, dot

_HISTOGRAM_BITS = 13
# A slice with more rows than this is sampled first.
_SAMPLED_ROWS = 10_000
# The most rows or values of a slice that a pass should bring back.
_MOST_KEPT = 200_000
# How many of the sample's standard errors the first window reaches beyond the shares.
_REACH = 3


def _ordered(bits: Array) -> Array:
    """From the bits of floats to keys, which are integers in the same order, and back again."""
    return bits ^ ((bits >> 63) & (2**63 - 1))


_LOWEST, _HIGHEST = _ordered(np.array([-np.inf, np.inf]).view(np.int64)).tolist()


class _Window(NamedTuple):
    """The keys from `low` to `high`, in every `step`-th row."""

    # What a pass brings back: the rows themselves, the sums for each value, or those for each cell of a histogram.
    detail: Literal["rows", "values", "cells"]
    low: int = _LOWEST
    high: int = _HIGHEST
    step: int = 1
    # Whether a sample chose it, so that the quantiles may lie outside.
    is_guess: bool = False

    @property
    def shift(self) -> int:
        """A key's cell is the key without this many of its last bits."""
        return max((self.high - self.low).bit_length() - _HISTOGRAM_BITS, 0) if self.detail == "cells" else 0


@dataclass
class _Rows:
    """Keys and their weights. They are sorted once at the end, where `KeyedSums` would sort each batch too."""

    keys: list[Array]
    # Empty where every row weighs 1.
    weights: list[Array]

    def __add__(self, other: "_Rows") -> "_Rows":
        return _Rows(self.keys + other.keys, self.weights + other.weights)

    def totals(self) -> tuple[Array, tuple[Array, Array]]:
        keys = np.concatenate(self.keys)
        ones = np.broadcast_to(1, len(keys))
        if not self.weights:
            keys.sort()
            return keys, (ones, ones)
        order = keys.argsort()
        return keys[order], (np.concatenate(self.weights)[order], ones)


def quantiles(slices: Slices, values: Callable[[Batch], Array], shares: Array, rows: Array) -> Array:
    """For each slice, its quantiles at a row of `shares`. Where a share falls between two values, their mean.

    `values` gives float64, and `rows` is each slice's number of rows.
    """
    found, inside = np.full(shares.shape, np.nan), rows.astype(float)
    windows = {index: _Window("rows", step=_step(rows[index])) for index in np.flatnonzero(rows).tolist()}
    while windows:
        passed = slices.reduce(
            partial(_within, values, dict(windows)), lambda a, b: (a[0] + b[0], a[1] + b[1], a[2] + b[2])
        )
        for index, window in list(windows.items()):
            contents, below, total = passed[index]
            cells, (weight, count) = contents.totals()
            through = weight.cumsum()
            if window.step > 1:
                windows[index] = _guess(cells, through, shares[index], window.step)
                continue
            # The slack keeps rounding in the weights from deciding whether a share falls between two values.
            targets = shares[index] * total * np.array([[1 - 1e-12], [1 + 1e-12]]) - below
            is_too_high = window.low > _LOWEST and targets.min() <= 0
            is_too_low = window.high < _HIGHEST and targets.max() > through[-1]
            if window.is_guess and (is_too_high or is_too_low):
                windows[index] = _Window("cells")
                continue
            hits = through.searchsorted(targets).clip(max=len(cells) - 1)
            if not window.shift:
                lower, upper = _ordered(cells[hits]).view(float)
                found[index] = lower + (upper - lower) / 2
                del windows[index]
                continue
            first, last = hits.min(), hits.max()
            remaining = count[first : last + 1].sum()
            # Ties can keep a window full however narrow it gets, and they make few values.
            are_tied = remaining > 0.9 * inside[index] and first < last
            inside[index] = remaining
            windows[index] = _Window(
                _detail(remaining, 0 if are_tied else remaining),
                max(int(cells[first]) << window.shift, window.low),
                min((int(cells[last]) + 1 << window.shift) - 1, window.high),
            )
    return found


def _detail(rows: float, values: float) -> Literal["rows", "values", "cells"]:
    return "rows" if rows <= _MOST_KEPT else "values" if values <= _MOST_KEPT else "cells"


def _step(rows: float) -> int:
    """The step at which the sample has about as many rows as the window that it gives."""
    if rows <= _SAMPLED_ROWS:
        return 1
    step = int(max(rows ** (1 / 3), rows / _MOST_KEPT))
    # A step with small factors would always land on the same hour, weekday or month.
    while math.gcd(step, 2 * 3 * 5 * 7) > 1:
        step += 1
    return step


def _guess(keys: Array, through: Array, shares: Array, step: int) -> _Window:
    """From a sample's rising keys, and its weight up to each."""
    reach = _REACH * 0.5 / math.sqrt(len(keys))
    first, last = through.searchsorted(np.array([shares.min() - reach, shares.max() + reach]) * through[-1])
    low = int(keys[first]) if shares.min() > reach else _LOWEST
    high = int(keys[last]) if last < len(keys) else _HIGHEST
    inside = keys[keys.searchsorted(low) : keys.searchsorted(high, "right")]
    values = 1 + int(np.count_nonzero(inside[1:] != inside[:-1]))
    return _Window(_detail(len(inside) * step, values * step), low, high, is_guess=True)


def _within(
    values: Callable[[Batch], Array], windows: dict[int, _Window], index: int, batch: Batch
) -> tuple[Any, float, float]:
    """What lies in the slice's window, the weight below it, and all the weight."""
    if index not in windows:
        return _Rows([], []), 0.0, 0.0
    window = windows[index]
    batch = batch[:: window.step] if window.step > 1 else batch
    found, mass = values(batch), batch.mass()
    below, total = 0.0, len(batch) if mass is None else dot(None, mass)
    if (window.low, window.high) != (_LOWEST, _HIGHEST):
        low, high = _ordered(np.array([window.low, window.high])).view(float)
        is_below = found < low
        below = int(np.count_nonzero(is_below)) if mass is None else dot(mass, is_below.astype(float))
        kept = np.flatnonzero(is_below != (found <= high))
        found, mass = found[kept], None if mass is None else mass[kept]
    keys = _ordered(found.view(np.int64))
    if window.detail == "rows":
        # A copy, lest a sample keep its whole batch in memory.
        return _Rows([keys], [] if mass is None else [mass.copy()]), below, total
    return KeyedSums.of(keys >> window.shift, mass, None), below, total
