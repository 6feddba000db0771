"""The range in which most values lie, from a histogram whose cells grow with the distance from a centre."""

import numpy as np

from truerate.engine.batch import Array
from truerate.engine.sums import KeyedSums

# A cell is a float's sign, exponent and first four bits, so it needs no range to be known beforehand.
_DROPPED_BITS = 48
_SIGN = 1 << 15
_TAIL = 0.05


def cell_counts(values: Array, count: Array | None) -> KeyedSums:
    """The rows in each cell of the histogram. It overwrites `values`."""
    keys = values.view(np.uint64)
    keys >>= _DROPPED_BITS
    return KeyedSums.of(keys.view(np.int64), count, below=2 * _SIGN)


def usual_range(histogram: KeyedSums) -> Array:
    """The extent of the values that lie no further from the middle nine tenths than those are wide."""
    keys, (rows,) = histogram.totals()
    sizes = ((keys % _SIGN + np.array([[0], [1]])) << _DROPPED_BITS).view(float)
    lows, highs = np.where(keys < _SIGN, sizes, -sizes[::-1])
    order = np.argsort(lows)
    order = order[np.isfinite(lows + highs)[order]]
    if not len(order):
        return np.zeros(2)
    lows, highs, rows = lows[order], highs[order], rows[order]
    first, last = _middle(rows)
    # Where nearly all values are 0, as claims are, the others set the scale.
    is_zero = np.minimum(np.abs(lows), np.abs(highs)) == 0
    if is_zero[first : last + 1].all() and rows[~is_zero].any():
        others = _middle(rows * ~is_zero)
        first, last = min(first, others[0]), max(last, others[1])
    width = highs[last] - lows[first]
    near = (highs >= lows[first] - width) & (lows <= highs[last] + width)
    return np.array([lows[near][0], highs[near][-1]])


def _middle(rows: Array) -> tuple[int, int]:
    """The cells of the two quantiles. Even a small table leaves a row beyond each."""
    through = rows.cumsum()
    tail = min(max(_TAIL * through[-1], 1), through[-1] / 4)
    return int(through.searchsorted(tail, "right")), int(through.searchsorted(through[-1] - tail))
