"""The batch of rows that the reader of each format hands on."""

from dataclasses import dataclass, field

import polars as pl

from truerate.io.readers.numbers import NumberReader
from truerate.io.readers.read_state import Locate
from truerate.io.table import InputTable


@dataclass
class RawRows:
    """Rows as a format holds them, under the user's column names, before each column gets its role."""

    frame: pl.DataFrame
    locate: Locate
    numbers: NumberReader
    name: str | None = None
    # Whether the source declares types, so that its text is meant as text.
    typed: bool = False
    # The share of the file that has been read.
    done: float = 1.0
    # By column and row, the first few words that were taken for gaps among numbers.
    gap_words: dict[tuple[str, int], str] = field(default_factory=dict)

    def as_table(self) -> InputTable:
        return InputTable(self.frame, self.locate, self.name, gap_words=self.gap_words)
