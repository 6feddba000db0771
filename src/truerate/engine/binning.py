"""Which of some bins each value falls in."""

from typing import Any

import numpy as np

from truerate.engine.batch import Array
from truerate.engine.threads import chunks

_GRID_CELLS, _LARGEST = 4096, 1e300


def bin_codes(values: Array, tops: Array, dtype: Any = np.intp) -> Array:
    """How many of the rising `tops` lie below each value: `searchsorted`, which is ten times slower.

    A grid of even cells tells where to start, and a binary search settles the tops that share a cell.
    """
    finite = tops[np.isfinite(tops)]
    if len(values) < _GRID_CELLS or len(finite) == 0:
        return tops.searchsorted(values).astype(dtype)
    low, high = np.clip(finite[[0, -1]].astype(float), -_LARGEST, _LARGEST)
    scale = (_GRID_CELLS - 1) / max(high - low, 1 / _LARGEST)

    def cells(numbers: Array) -> Array:
        cell = numbers.astype(float, copy=False).clip(low, high)
        cell -= low
        cell *= scale
        return cell.astype(np.int32)

    shared = np.bincount(cells(tops), minlength=_GRID_CELLS)
    before, steps = (shared.cumsum() - shared).astype(dtype), int(shared.max()).bit_length()
    codes = np.empty(len(values), dtype)
    for part in chunks(len(values)):
        code = before.take(cells(values[part]), out=codes[part], mode="clip")
        for step in (1 << power for power in reversed(range(steps))):
            is_above = values[part] > tops[min(step, len(tops)) - 1 :].take(code, mode="clip")
            code += is_above if step == 1 else is_above * dtype(step)
    # A value above all the tops has stepped past them.
    return np.minimum(codes, dtype(len(tops)), out=codes)
