"""The passes over rows that every metric is built from.

`local` runs them on one machine and `truerate.spark` on a cluster. The functions handed to a pass may be
pickled and sent elsewhere, so they close over small values only, never over rows.
"""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeVar

from truerate.engine.batch import Array, Batch

if TYPE_CHECKING:
    from truerate.engine.sorted_run import SortedRun

T = TypeVar("T")


class Totals(NamedTuple):
    """Influence values, summed over the rows of each of some units."""

    # An array for each output.
    outputs: list[Array]
    # How many independent units each entry stands for; None for one.
    copies: Array | None = None


# A sum over units, such as `units.squares`.
Summary = Callable[[Totals], Array]
# From a run and one output's influence values to sums over its rows, such as `SortedRun.row_squares`.
RunSummary = Callable[["SortedRun", Array], tuple[float, ...]]


class Scored(NamedTuple):
    """What a ranking sorts: one score and one truth per row of a batch."""

    score: Array
    positive: Array
    # Whole numbers that travel with the rows, where the sort keeps the row order.
    tag: Array | None = None


class SortedRows(Protocol):
    """Each slice's rows in falling order of one score."""

    # Slices by two: the weight of the positives and of the negatives.
    totals: Array

    def map(self, visit: "Callable[[int, SortedRun], T]", *, is_lookup: bool = False) -> list[list[T]]:
        """For each slice, `visit(slice, run)` of its runs from the top down.

        Every call sees the same runs, and no run splits a tie. `is_lookup` says that `visit` only searches
        them at a few scores.
        """


class UnitTotals(Protocol):
    """Influence values summed by independent unit: `Batch.unit` where there is one, and otherwise the row.

    An influence function gives an array for each output. A row adds its value times its weight to its unit.
    """

    def add_rows(self, influence: Callable[[int, Batch], Iterable[Array]]) -> None:
        """Add influence values that a batch's rows give. They are computed later, by `reduce`."""

    def add_ranked(
        self,
        ranking: Any,
        influence: "Callable[[int, SortedRun], Iterable[Array]]",
        summarise: RunSummary | None = None,
    ) -> list[list[Array]]:
        """Add influence values from a ranking of these slices, which was made with `keep_row_order=True`.

        For each slice and run it returns `summarise` of the outputs, if that is given, which spares a pass.
        """

    def reduce(self, summarise: Summary, minus: Any = None) -> Array:
        """For each slice, `summarise` of the units' totals, after those of `minus` are subtracted from them."""


class Slices(Protocol):
    """Rows cut into disjoint slices: all rows as one, or the folds, or the segments. A slice may be empty."""

    def __len__(self) -> int: ...

    def reduce(self, summarise: Callable[[int, Batch], T], merge: Callable[[T, T], T]) -> list[T]:
        """For each slice, `summarise(slice, batch)` of its batches, merged in any order.

        An empty slice has one empty batch.
        """

    def units(self) -> Array:
        """How many distinct values of `Batch.unit` each slice has."""

    def whole(self, index: int) -> Batch:
        """A slice's rows as one batch. A cluster refuses this."""

    def split(self, code: Callable[[Batch], Array], count: int) -> "Slices":
        """The rows of the only slice, cut into `count` slices by an integer code."""

    def where(self, kept: Callable[[Batch], Array]) -> "Slices":
        """The rows of the only slice that a mask keeps."""

    def rank(self, scored: Callable[[int, Batch], Scored], *, keep_row_order: bool = False) -> SortedRows:
        """Sort each slice. With `keep_row_order`, the sort remembers which row each score came from."""

    def unit_totals(self, outputs: int, *, pooled: bool = False) -> UnitTotals:
        """Empty totals. Pooled ones add a unit's rows across slices, and count as one slice."""
