"""Sums over rows that merge by addition."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from truerate.engine import threads
from truerate.engine.batch import Array, Batch
from truerate.engine.threads import map_chunks

# Above this length BLAS starts threads of its own, which fight ours.
_BLAS_LENGTH = 8192
_ONES = np.ones(_BLAS_LENGTH)


def dot(left: Array | None, right: Array) -> float:
    """The sum of products; a missing factor is 1."""
    # NumPy lets other threads run only during a product of many rows, so a long one is cut into short ones.
    length = 256 if len(right) > 1 << 17 else _BLAS_LENGTH
    rest = len(right) % length
    total: Any = 0.0
    if rest:
        total = (_ONES[:rest] if left is None else left[:rest]) @ right[:rest]
    if rest < len(right):
        factors = _ONES[:length] if left is None else left[rest:].reshape(-1, length)
        sums = np.vecdot(factors, right[rest:].reshape(-1, length))
        # `sum` would hand the interpreter's lock over for a microsecond's work, and then wait for it.
        total += _ONES[: len(sums)] @ sums if len(sums) <= _BLAS_LENGTH else sums.sum()
    return float(total)


def extent(values: Array) -> tuple[float, float]:
    """The least and greatest value; NaN if any value is."""
    if len(values) <= threads.CHUNK:
        return (float(values.min()), float(values.max())) if values.size else (np.inf, -np.inf)
    ends = np.array(map_chunks(lambda rows: (values[rows].min(), values[rows].max()), len(values)))
    return float(ends[:, 0].min()), float(ends[:, 1].max())


def widest(left: Array, right: Array) -> Array:
    """Merge extents, which are held along the last axis."""
    return np.stack(
        [np.minimum(left[..., 0], right[..., 0]), np.maximum(left[..., 1], right[..., 1])], axis=-1
    )


def weighted(values: Array, mass: Array | None) -> Array:
    return values if mass is None else values * mass


def cell_codes(actual: Array, predicted: Array) -> Array:
    """0 for a true positive, 1 for a false positive, 2 for a false negative and 3 for a true negative."""
    return 3 - actual.view(np.uint8) - 2 * predicted.view(np.uint8)


def four_counts(actual: Array, predicted: Array) -> tuple[int, int, int, int]:
    tp = int(np.count_nonzero(actual & predicted))
    fp, fn = int(np.count_nonzero(predicted)) - tp, int(np.count_nonzero(actual)) - tp
    return tp, fp, fn, len(actual) - tp - fp - fn


def cell_masses(actual: Array, predicted: Array, batch: Batch) -> Array:
    """Three by four: the weight, the squared weight and the rows of TP, FP, FN and TN."""
    if batch.weight is None and batch.count is None:
        return np.array([four_counts(actual, predicted)] * 3, dtype=float)
    # With so few codes, `bincount` would wait at each row for the sum before it.
    codes, masses = cell_codes(actual, predicted), (batch.mass(), batch.mass(2), batch.count)
    cells = ((codes == code).astype(float) for code in range(4))
    return np.array([[dot(mass, cell) for mass in masses] for cell in cells]).T


class PowerSums:
    """Over one batch's rows. Entry [j, k] of a table is the sum of weight**(j+1) * x**k, as far as it is needed."""

    def __init__(self, batch: Batch) -> None:
        self._masses = [batch.mass(power) for power in ((1,) if batch.weight is None else (1, 2, 3))]
        self._totals = [len(batch) if mass is None else dot(None, mass) for mass in self._masses]

    def of(self, x: Array, highest: int, known: tuple[Array, Array] | None = None) -> Array:
        """The table up to a highest power. `known` is the square of `x` and its table, if those are at hand."""
        masses, sums = self._masses, np.zeros((3, 4))
        if x.dtype == bool and masses[0] is None:
            # Every power of 0 or 1 is itself, so those only need counting.
            sums[:, 0], sums[:, 1:] = len(x), np.count_nonzero(x)
            return sums
        x = x.astype(float, copy=False)
        needs_square = highest > 2 or (highest > 1 and masses[0] is not None)
        square = known[0] if known else np.square(x) if needs_square else None
        for j, mass in enumerate(masses[:highest]):
            sums[j, :2] = self._totals[j], dot(mass, x)
            if highest > 1:
                sums[j, 2] = known[1][j, 1] if known else dot(x, x) if square is None else dot(mass, square)
            if square is not None and highest > 2 and j == len(masses) - 1:
                sums[j, 3] = dot(weighted(x, mass), square)
        if len(masses) == 1:
            sums[1:] = sums[0]
        return sums

    def of_product(self, x: Array, y: Array) -> float:
        """The sum of weight**2 * x * y."""
        return dot(weighted(x, self._masses[:2][-1]), y)


@dataclass
class KeyedSums:
    """Sums for the integer keys that occur, such as the filled cells of a histogram."""

    # Pieces of (keys, columns by keys), added up only when they pile up or are asked for.
    pieces: list[tuple[Array, Array]]

    @classmethod
    def of(cls, keys: Array, *columns: Array | None, below: int | None = None) -> "KeyedSums":
        """A column of None counts the rows. The first column is positive for every row.

        `below` promises that the keys lie from 0 up to it, which spares looking.
        """
        if not len(keys):
            return cls([(keys.astype(np.int64), np.zeros((len(columns), 0)))])
        low, high = (0, below) if below and below < len(keys) else (int(keys.min()), int(keys.max()))
        if high - low > 4 * len(keys) + 1024:
            present, positions = np.unique(keys, return_inverse=True)
            return cls([(present.astype(np.int64), np.array(_sums_at(positions, columns), float))])
        sums = _sums_at(np.subtract(keys, low, dtype=np.intp) if low else keys, columns)
        filled = np.flatnonzero(sums[0] > 0)
        return cls([(filled + low, np.array([each[filled] for each in sums], float))])

    def __add__(self, other: "KeyedSums") -> "KeyedSums":
        merged = KeyedSums(self.pieces + other.pieces)
        if len(merged.pieces) > 64:
            merged.pieces = [merged.totals()]
        return merged

    def totals(self) -> tuple[Array, Array]:
        """The rising keys, and their sums as columns by keys."""
        if len(self.pieces) == 1:
            return self.pieces[0]
        keys = np.concatenate([keys for keys, _ in self.pieces])
        return KeyedSums.of(keys, *np.concatenate([sums for _, sums in self.pieces], axis=1)).pieces[0]


def _sums_at(positions: Array, columns: tuple[Array | None, ...]) -> list[Array]:
    # Unweighted rows ask for the plain count several times over.
    distinct = {id(column): column for column in columns}
    sums = {key: np.bincount(positions, column) for key, column in distinct.items()}
    return [sums[id(column)] for column in columns]
