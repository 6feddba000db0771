"""A chunk's rows between the scan and the encoder."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, NoReturn

import numpy as np

from truerate.encoding.column_roles import Ref, Slot
from truerate.encoding.columns import Coded
from truerate.encoding.labels import spelling
from truerate.engine.batch import Array
from truerate.engine.sums import extent
from truerate.errors import InputError, quoted
from truerate.io.table import locate_row

# Where a row of a column stands.
Locate = Callable[[Ref, int], str]


def locate_in_array(_: Ref, row: int) -> str:
    return locate_row(row)


def any_of(masks: Iterable[Array | None], rows: int) -> Array:
    """The rows that some mask marks. None marks no row."""
    return reduce(np.logical_or, (mask for mask in masks if mask is not None), np.zeros(rows, bool))


@dataclass
class ScannedRows:
    """The rows of a chunk that may count, as arrays and codes."""

    values: dict[Slot, Any]
    # Each row's position in the chunk; None if all were kept.
    kept: Array | None
    locate: Locate = locate_in_array
    _extents: dict[Slot, tuple[float, float]] = field(default_factory=dict)

    def __len__(self) -> int:
        first = next(iter(self.values.values()), ())
        return len(first.codes if isinstance(first, Coded) else first)

    @property
    def nbytes(self) -> int:
        return sum((each.codes if isinstance(each, Coded) else each).nbytes for each in self.values.values())

    def only(self, mask: Array) -> "ScannedRows":
        rows = np.flatnonzero(mask)
        values = {
            slot: Coded(each.codes[rows], each.values) if isinstance(each, Coded) else each[rows]
            for slot, each in self.values.items()
        }
        return ScannedRows(values, rows if self.kept is None else self.kept[rows], self.locate)

    def extent(self, slot: Slot) -> tuple[float, float]:
        """Of a column of numbers. Several checks ask, and one look serves them all."""
        if slot not in self._extents:
            self._extents[slot] = extent(self.values[slot])
        return self._extents[slot]

    def gaps(self, slot: Slot) -> Array | None:
        """A mask of the rows with nothing in them; None if there are none."""
        values = self.values[slot]
        if isinstance(values, Coded):
            return values.rows_with(lambda value: not spelling(value))
        if not math.isnan(self.extent(slot)[0]):
            return None
        return np.isnan(values) if values.ndim == 1 else np.isnan(values).any(axis=1)

    def gap_counts(self, slots: list[Slot]) -> Counter[Slot]:
        return Counter({slot: int(gaps.sum()) for slot in slots if (gaps := self.gaps(slot)) is not None})

    def place(self, ref: Ref, row: Any) -> str:
        return self.locate(ref, int(row if self.kept is None else self.kept[row]))

    def refuse(self, ref: Ref, row: Any, problem: str) -> NoReturn:
        raise InputError(f"{self.place(ref, row)}: {quoted(ref.name)} {problem}")

    def within(
        self, slot: Slot, floor: float, ceiling: float, problem: str, remedy: str = "Mend it."
    ) -> Array:
        """A column of numbers, all of which must lie in a range."""
        values, (low, high) = self.values[slot], self.extent(slot)
        if low < floor or high > ceiling:
            position = tuple(np.argwhere((values < floor) | (values > ceiling))[0])
            self.refuse(slot[1], position[0], f"is {values[position]:g}, {problem}. {remedy}")
        return values
