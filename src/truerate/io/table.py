"""What a reader is asked for, and what it hands back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from truerate.results.notes import Note

if TYPE_CHECKING:
    import polars as pl

# number: a float column with null for a gap; any other cell is an error.
# label: text exactly as written, null only where the cell is empty; a typed source keeps its own type.
# date: a date, a time stamp or a number that orders rows.
# auto: numbers (Int64 or Float64), dates, booleans or labels, whichever the whole column is. Labels may
#   lose the spaces around them. A typed source keeps its own types, except that text may be dates.
# vector: as "number", unless the cells hold lists, records or Spark vectors, or the name is a pattern such as
#   "prob_*". Then an Array of floats, or a Struct of them with a field for each class.
# one_hot: as "auto", unless the name is a pattern or stands for several, as "a,b,c" does. Then a Struct of labels.
# label_sets: as "one_hot", except that a list in each cell is kept, as text that `split_sets` takes apart.
Role = Literal["number", "label", "date", "auto", "vector", "one_hot", "label_sets"]


@dataclass(frozen=True)
class Request:
    # The columns that the user named. They locate the header, and keep the user's spelling in the result.
    columns: Mapping[str, Role]
    # Whether to bring all other columns too, as "auto".
    others: bool = False
    # A row with nothing in these columns will be skipped, so its other cells may hold anything.
    outcomes: tuple[str, ...] = ()
    # Columns that `others` leaves out, unread. They must exist.
    ignore: tuple[str, ...] = ()
    # Columns of labels that are dates. Unless the year comes first, their order needs all the rows in one batch.
    dates: tuple[str, ...] = ()
    # Whether to leave out rows of units, notes and totals, which otherwise keep their place as rows of gaps.
    only_cases: bool = False
    # Slower, but it lowers the peak of memory for a caller that keeps only a compact form of each batch.
    small_batches: bool = False


@dataclass(frozen=True)
class InputTable:
    """All the rows of a source, or one batch of them."""

    frame: "pl.DataFrame"
    # Where a row of `frame` stands, such as "churn.csv, line 12". It may be slow: only errors call it.
    locate: Callable[[int], str]
    # The file that the rows came from, if any.
    name: str | None = None
    notes: list[Note] = field(default_factory=list)
    # The text of each named "auto" column whose reading lost something: a gap such as NA that may yet be a
    # class, or the spelling of booleans and dates.
    written: Mapping[str, "pl.Series"] = field(default_factory=dict)

    # Where the rows of several files were joined: each file, with its rows.
    parts: tuple[tuple[str | None, slice], ...] = ()

    # The source's own spelling of each named column that was matched loosely.
    headers: Mapping[str, str] = field(default_factory=dict)
    # By column and row, the first few words that were taken for gaps among numbers, for messages.
    gap_words: Mapping[tuple[str, int], str] = field(default_factory=dict)

    def reinterpret(self, column: str) -> "pl.Series":
        """A named "auto" column as labels."""
        return self.written.get(column, self.frame[column])


def locate_row(row: int) -> str:
    """Where a row of an array or a frame stands."""
    return f"row {row} (counting from 0)"
