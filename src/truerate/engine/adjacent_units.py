"""Sums by unit, where each unit's rows lie together."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# Units of one size that lie side by side are summed as a matrix, if they have this many rows in all.
MATRIX_ROWS = 4096
# From this size on, a unit is summed as quickly by itself.
LARGE = 64
# Above this many entries BLAS starts threads of its own, which fight ours.
_BLAS_ENTRIES = 8192
_ONES = np.ones(LARGE)


def unit_borders(unit: Array) -> Array:
    """Where each unit starts, and then the number of rows."""
    changes = np.ones(len(unit) + 1, bool)
    np.not_equal(unit[1:], unit[:-1], out=changes[1:-1])
    return changes.nonzero()[0]


class Units:
    """The units of some rows, in the order in which they lie."""

    def __init__(self, unit: Array) -> None:
        borders = unit_borders(unit)
        self.count = len(borders) - 1
        # For each stretch: its units, its rows, and the one size of its units or else where each starts.
        self._stretches: list[tuple[slice, slice, int | Array]] = []
        sizes = np.diff(borders)
        alike = unit_borders(sizes)
        is_matrix = (np.diff(borders[alike]) >= MATRIX_ROWS) & (sizes[alike[:-1]] < LARGE)
        matrices = dict(zip(alike[:-1][is_matrix].tolist(), alike[1:][is_matrix].tolist(), strict=True))
        for first, last in pairwise(sorted({0, *matrices, *matrices.values(), self.count})):
            shape = int(sizes[first]) if first in matrices else borders[first:last] - borders[first]
            self._stretches.append((slice(first, last), slice(borders[first], borders[last]), shape))

    def sums(self, values: Array) -> Array:
        found = np.empty(self.count)
        for units, rows, shape in self._stretches:
            if not isinstance(shape, int):
                np.add.reduceat(values[rows], shape, out=found[units])
            elif shape == 1:
                found[units] = values[rows]
            else:
                _sum_rows(values[rows].reshape(-1, shape), found[units])
        return found


def _sum_rows(matrix: Array, out: Array) -> None:
    size = matrix.shape[1]
    block = _BLAS_ENTRIES // size
    rest = len(matrix) % block
    np.matmul(matrix[:rest], _ONES[:size], out=out[:rest])
    np.matmul(matrix[rest:].reshape(-1, block, size), _ONES[:size], out=out[rest:].reshape(-1, block))


def codes_of(unit: Array) -> Array:
    """Each unit's code once, in the order in which the units lie."""
    return unit.take(unit_borders(unit)[:-1])
