"""One estimate, and the long table of them all."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np


class Estimate(NamedTuple):
    """A value with its uncertainty. What is undefined is NaN, and `reason` says why."""

    value: float
    se: float = math.nan
    low: float = math.nan
    high: float = math.nan
    method: str | None = None
    n: int = 0
    reason: str | None = None

    def __float__(self) -> float:
        return self.value


class Key(NamedTuple):
    model: str
    metric: str
    part: str = "all"
    fold: str | None = None
    segment: str | None = None
    label: str | None = None


COLUMNS = Key._fields + Estimate._fields
FLOAT_COLUMNS = ("value", "se", "low", "high")
_DEFAULTS = Key._field_defaults | Estimate._field_defaults


class Estimates:
    """The long table, held as columns because segments and classes can make it very long."""

    def __init__(self) -> None:
        self.columns: dict[str, list[Any]] = {name: [] for name in COLUMNS}
        self._positions: dict[tuple[Any, ...], int] = {}
        self._indexed = 0

    def __len__(self) -> int:
        return len(self.columns["value"])

    def __iter__(self) -> Iterator[tuple[Key, Estimate]]:
        split = len(Key._fields)
        for row in zip(*self.columns.values(), strict=True):
            yield Key._make(row[:split]), Estimate._make(row[split:])

    def extend(self, rows: int, **cells: Any) -> None:
        """Add rows. Each column is given as a list, an array, or one value for all."""
        for name, column in self.columns.items():
            cell = cells[name] if name in cells else _DEFAULTS[name]
            if isinstance(cell, np.ndarray):
                cell = cell.ravel().tolist()
            column.extend(cell if isinstance(cell, list) else [cell] * rows)

    def find(self, key: Key) -> Estimate | None:
        if key not in self._positions and self._indexed < len(self):
            self._index(until_segments=key.segment is None)
        position = self._positions.get(key)
        if position is None:
            return None
        return Estimate._make(self.columns[name][position] for name in Estimate._fields)

    def _index(self, until_segments: bool) -> None:
        segments = self.columns["segment"]
        end = len(self)
        # Segments come last and are seldom looked up, so they are indexed only when one is.
        while until_segments and end > self._indexed and segments[end - 1] is not None:
            end -= 1
        keys = zip(*(self.columns[name][self._indexed : end] for name in Key._fields), strict=True)
        self._positions.update(zip(keys, range(self._indexed, end), strict=True))
        self._indexed = end
