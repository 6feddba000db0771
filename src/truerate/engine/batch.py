"""Checked rows in the one form that all computation reads."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from truerate.engine.adjacent_units import Units
from truerate.engine.threads import lazy, map_chunks

Array = NDArray[Any]


class Model(NamedTuple):
    name: str
    # The task's word for what the model's array in `Batch.predictions` holds, such as "score" or "label".
    kind: str


@dataclass(frozen=True)
class Layout:
    """What the arrays of every batch mean."""

    task: str
    models: tuple[Model, ...]
    # The name of each code in the outcome. Of two classes, the positive one is second.
    classes: tuple[str, ...] = ()
    # Whether several of the outcome's labels form one class.
    merges_labels: bool = False
    # The codes that form a multiclass outcome's target state.
    target: tuple[int, ...] = ()
    folds: tuple[str, ...] = ()
    # For each segment column, its name and the name of each code.
    segments: tuple[tuple[str, tuple[str, ...]], ...] = ()
    # What the column "time" holds, if there is one: "dates", as seconds from 1970 by the local clock, or "numbers".
    time: str = ""
    has_outcome: bool = True
    weighted: bool = False
    # Whether `Batch.unit` holds groups. Otherwise it holds the ids of repeated rows, or is absent.
    grouped: bool = False
    # Whether those groups are only blocks of time, which the user did not name.
    in_time_blocks: bool = False
    # Predictions per distinct row: above 1 when cross-validation was repeated.
    repetition: float = 1.0
    # The codes of the classes that averages go over, where that is not all.
    averaged: tuple[int, ...] = ()


class Batch:
    """Aligned rows. The arrays may be the caller's own, so nothing writes to them."""

    def __init__(
        self, predictions: tuple[Array, ...] = (), segments: tuple[Array, ...] = (), **columns: Array | None
    ) -> None:
        """`columns` go by the option that brought them: "actual", "weight" and whatever the task declares."""
        self.predictions, self.segments = predictions, segments
        self.columns = {name: array for name, array in columns.items() if array is not None}
        # Float64 above 0; a count is a whole number.
        self.weight, self.count = columns.get("weight"), columns.get("count")
        # Integer codes from 0, given in the sorted order of the labels so that row order never matters.
        self.unit, self.fold = columns.get("unit"), columns.get("fold")

    @property
    def actual(self) -> Array:
        return self.columns["actual"]

    @lazy
    def units(self) -> Units | None:
        """The units, for summing by them. Their rows must lie together, as in any batch that a pass hands out."""
        return None if self.unit is None else Units(self.unit)

    def once(self, compute: Callable[[Array], Array], prediction: Array) -> Array:
        """`compute(prediction)`. For one of the batch's own predictions, the result is kept for later passes."""
        model = next((at for at, own in enumerate(self.predictions) if own is prediction), None)
        if model is None:
            return compute(prediction)
        if (compute, model) not in self._kept:
            self._kept[compute, model] = compute(prediction)
        return self._kept[compute, model]

    @lazy
    def _kept(self) -> dict[tuple[Any, int], Array]:
        return {}

    @property
    def arrays(self) -> tuple[Array, ...]:
        return (*self.columns.values(), *self.predictions, *self.segments)

    def __len__(self) -> int:
        return len(next(iter(self.columns.values() or self.arrays), ()))

    def __getitem__(self, rows: slice | Array) -> "Batch":
        """The rows in a slice, at some positions or under a mask."""
        if isinstance(rows, slice):
            return self._like([array[rows] for array in self.arrays])
        positions = np.flatnonzero(rows) if rows.dtype == bool else rows
        return self._like([array.take(positions, axis=0) for array in self.arrays])

    def gathered(self, positions: Array) -> "Batch":
        """The rows at many positions, copied on every core."""
        return self._like([gather(array, positions) for array in self.arrays])

    @staticmethod
    def joined(batches: "list[Batch]") -> "Batch":
        if len(batches) == 1:
            return batches[0]
        return batches[0]._like([*map(np.concatenate, zip(*(each.arrays for each in batches), strict=True))])

    def _like(self, arrays: list[Array]) -> "Batch":
        """A batch of other rows, from arrays in the order of `self.arrays`."""
        named, models = len(self.columns), len(self.columns) + len(self.predictions)
        return Batch(
            tuple(arrays[named:models]),
            tuple(arrays[models:]),
            **dict(zip(self.columns, arrays, strict=False)),
        )

    def with_columns(self, **columns: Array | None) -> "Batch":
        """A batch with these columns added or replaced. None takes a column out."""
        return Batch(self.predictions, self.segments, **self.columns | columns)

    def mass(self, power: int = 1) -> Array | None:
        """Each row's sum of weight**power over the copies it stands for; None where that is always 1."""
        if self.weight is None:
            return self.count
        powered = self.weight
        for _ in range(power - 1):
            powered = powered * self.weight
        return powered if self.count is None else powered * self.count

    @property
    def rows(self) -> float:
        """How many rows these stand for."""
        return float(len(self) if self.count is None else self.count.sum())

    def masses(self) -> Array:
        """The sums of the weights and of their squares, and the rows."""
        return np.array(
            [self.rows if mass is None else mass.sum() for mass in (self.mass(), self.mass(2), None)]
        )

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.arrays)


def contiguous(array: Array) -> Array:
    """`np.ascontiguousarray`, on every core."""
    if array.flags.c_contiguous:
        return array
    target = np.empty(array.shape, array.dtype)
    map_chunks(lambda part: np.copyto(target[part], array[part]), len(array))
    return target


def gather(array: Array, positions: Array) -> Array:
    """`take`, on every core."""
    source, target = contiguous(array), np.empty((len(positions), *array.shape[1:]), array.dtype)
    # In any other mode, NumPy writes to a buffer first.
    map_chunks(lambda part: source.take(positions[part], 0, target[part], "clip"), len(positions))
    return target
