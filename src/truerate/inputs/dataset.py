"""Input that has passed every check."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from truerate.results.notes import Note
from truerate.summaries.batch import Layout
from truerate.summaries.passes import Slices

if TYPE_CHECKING:
    import polars as pl


@dataclass
class Dataset:
    layout: Layout
    # All usable rows, as one slice.
    rows: Slices
    read: int
    used: int
    notes: list[Note] = field(default_factory=list)
    # The names of the files and columns that the rows came from.
    settings: dict[str, Any] = field(default_factory=dict)
    files: tuple[Path, ...] = ()
    # The table's remaining columns, row for row, when weak spots are asked for.
    others: "pl.DataFrame | None" = None
