"""The rows of a sheet or a text file that are not data: blanks, repeated headers, units, totals and notes."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import or_

import numpy as np
import polars as pl
from numpy.typing import NDArray

from truerate.errors import quoted
from truerate.inputs.files.header import ROWS_BELOW, Rows, has_content
from truerate.inputs.files.names import choose_columns
from truerate.inputs.files.numbers import NumberReader, is_gap, looks_numeric, marks_in
from truerate.inputs.files.reading import Cells, Locate, Reading, is_blank
from truerate.limits import MAX_INFERRED_CLASSES
from truerate.results.wording import counted

TOTAL_WORDS = (
    r"(?:grand |sub[- ]?)?totals?|totale|totaal|sum|summe|gesamt|gesamtergebnis|total général|合計|合计"
)
MEAN_WORDS = r"average|mean|median|overall"
SUMMARY_WORDS = re.compile(rf"\b(?:{TOTAL_WORDS}|{MEAN_WORDS})\b", re.IGNORECASE)
# Totals and notes are looked for among so many last rows.
LAST_ROWS = 8
MOST_UNIT_ROWS = 3
# So many columns are searched for decimal marks and units.
TELLING_COLUMNS = 20

# The line of the first row when the others follow it one by one, or else the line of each.
Lines = int | NDArray[np.int64]


def text_frame(rows: Rows, positions: Iterable[int]) -> pl.DataFrame:
    """Rows as columns of text, named by position. An empty or absent field is null."""
    columns = {str(at): [row[at] or None if at < len(row) else None for row in rows] for at in positions}
    return pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))


def locator(prefix: str, lines: Lines) -> Locate:
    return lambda row: f"{prefix} {lines + row if isinstance(lines, int) else lines[row]}"


@dataclass
class Grid:
    """The table below a header, which arrives as frames with columns named by position."""

    reading: Reading
    name: str
    # What stands before a line's number in a message, such as "churn.csv, line".
    prefix: str
    header: Sequence[str]
    header_line: int
    sample: Rows
    separator: str | None = None
    chosen: dict[str, int] = field(init=False)
    numbers: NumberReader = field(init=False)
    # How many rows below the header continue it, with units or the like, and have not been passed yet.
    unit_rows: int = field(init=False)

    def __post_init__(self) -> None:
        reading, unit = self.reading, self.prefix.rpartition(" ")[2]
        self.chosen = choose_columns(self.header, reading, f"{self.prefix} {self.header_line}")
        if self.header_line > 1:
            reading.found(f"skipped {counted(self.header_line - 1, unit)} above the header")
        # The named columns come first, so that a wide file is not searched through.
        telling = list(dict.fromkeys([*self.chosen.values(), *range(len(self.header))]))[:TELLING_COLUMNS]
        sample = text_frame([row for row in self.sample[: 4 * ROWS_BELOW] if has_content(row)], telling)
        seen = marks_in(sample, reading.options)
        self.numbers = NumberReader(reading.options, reading.found, self.separator, seen)
        self.unit_rows = self._count_unit_rows(sample)

    def cells(self, frame: pl.DataFrame, lines: Lines, *, whole: bool, last: bool) -> Cells:
        """`whole` says that the frame has every column, as text. Only then can rows be told apart."""
        if whole and (noise := self._repeated_headers(frame) | self._blank_rows(frame)).any():
            lines = _each_line(lines, frame)[~noise.to_numpy()]
            frame = frame.filter(~noise)
        locate = locator(self.prefix, lines)
        asides = self._asides(frame, locate, last=last) if whole else []
        frame = frame.select(pl.col(str(position)).alias(name) for name, position in self.chosen.items())
        if asides:
            aside = pl.int_range(pl.len()).is_in(asides)
            if self.reading.request.outcomes:
                frame = frame.select(pl.when(~aside).then(pl.all()).name.keep())
            else:
                locate = locator(self.prefix, np.delete(_each_line(lines, frame), asides))
                frame = frame.filter(~aside)
        return Cells(frame, locate, self.numbers, self.name)

    def may_repeat_header(self, frame: pl.DataFrame) -> bool:
        """Judged by some of the columns. A label may equal its column's name, so only all can settle it."""
        return all(dtype == pl.String for dtype in frame.dtypes) and bool(self._like_header(frame).any())

    def _like_header(self, frame: pl.DataFrame) -> pl.Series:
        same = pl.repeat(len(self.header) > 1, len(frame), eager=True)
        for column in frame:
            name = self.header[int(column.name)]
            if name and same.any():
                spellings = (name, f" {name}", f"\ufeff{name}")
                same = same & reduce(or_, (column.eq_missing(spelling) for spelling in spellings))
        return same

    def _repeated_headers(self, frame: pl.DataFrame) -> pl.Series:
        """Files joined end to end repeat their header."""
        same = self._like_header(frame)
        if same.any():
            self.reading.found("skipped repeats of the header")
        return same

    def _blank_rows(self, frame: pl.DataFrame) -> pl.Series:
        """Rows with nothing in them but, at most, a comment or a code fence."""
        first, *others = frame.get_columns()
        blank = is_blank(first)
        if others:
            blank = blank | first.str.contains(r"^\s*(?:# |```)").fill_null(False)
        for column in others:
            if blank.any():
                blank = blank & is_blank(column)
        if blank.any():
            self.reading.found(
                "skipped blank rows" if is_blank(first.filter(blank)).all() else "skipped comments"
            )
        return blank

    def _count_unit_rows(self, sample: pl.DataFrame) -> int:
        """A row continues the header if it has words above numbers, and no label of the rows below."""
        for row in range(min(MOST_UNIT_ROWS, len(sample) - 2)):
            cells = pl.Series(sample.row(row), dtype=pl.String)
            if looks_numeric(cells).any():
                return row
            above_numbers = False
            for column, cell in zip(sample.slice(row + 1), cells, strict=True):
                filled = column.filter(~is_gap(column, self.reading.options))
                if 2 * looks_numeric(filled).sum() > len(filled):
                    above_numbers |= not is_gap(pl.Series([cell], dtype=pl.String), self.reading.options)[0]
                elif (
                    cell is not None
                    and (cell in filled or self._is_outcome(column.name))
                    and not _is_unit(cell)
                ):
                    return row
            if not above_numbers:
                return row
        return max(0, min(MOST_UNIT_ROWS, len(sample) - 2))

    def _is_outcome(self, position: str) -> bool:
        return any(self.chosen.get(name) == int(position) for name in self.reading.request.outcomes)

    def _asides(self, frame: pl.DataFrame, locate: Locate, *, last: bool) -> list[int]:
        """The rows of units, totals and closing notes. They stay as rows without an outcome."""
        rows = list(range(min(self.unit_rows, len(frame))))
        self.unit_rows -= len(rows)
        for row in rows:
            self.reading.found(f"took {locate(row).removeprefix(self.name + ', ')} for units")
        if not last or frame.width < 2:
            return rows
        for row in range(len(frame) - 1, max(len(rows), len(frame) - LAST_ROWS - 1), -1):
            kind = self._closing_kind(frame, row, locate)
            if kind is None:
                break
            rows.append(row)
            self.reading.found(f"took {locate(row).removeprefix(self.name + ', ')} for {kind}")
            if kind == "totals":
                rows += self._subtotals(frame, row)
        return sorted(set(rows))

    def _closing_kind(self, frame: pl.DataFrame, row: int, locate: Locate) -> str | None:
        cells = pl.Series(frame.row(row), dtype=pl.String)
        filled = (~is_blank(cells)).arg_true()
        word, above = cells[filled[0]].strip(), frame[:row, filled[0]]
        if len(filled) == 1 and filled[0] == 0 and " " in word and not looks_numeric(cells.head(1))[0]:
            return None if word in above.str.strip_chars() else "a note"
        if not self._is_figure(cells.gather(filled[1:])).all():
            return None
        # "Average" may be a class.
        words = TOTAL_WORDS if self._is_outcome(str(filled[0])) else f"{TOTAL_WORDS}|{MEAN_WORDS}"
        if re.fullmatch(rf"(?:{words}) ?(?:\(.*\))?:?", word, re.IGNORECASE):
            return None if word in above.str.strip_chars() else "totals"
        return "totals" if self._sums_rows_above(frame.head(row + 1), locate) else None

    def _is_figure(self, text: pl.Series) -> pl.Series:
        return looks_numeric(text) | is_gap(text, self.reading.options)

    def may_sum_outcomes(self) -> bool:
        return any(self.reading.role(name) != "label" for name in self.reading.request.outcomes)

    def _sums_rows_above(self, frame: pl.DataFrame, locate: Locate) -> bool:
        """Whether the last row is a total by its figures alone: the outcome and another column add up."""
        if not self.may_sum_outcomes() or len(frame) < 4:
            return False
        numbers = replace(self.numbers, found=lambda finding: None, marks={})

        def adds_up(name: str) -> bool:
            text = frame[str(self.chosen[name])].alias(name)
            if not looks_numeric(text.tail(1))[0]:
                return False
            values = numbers.parse(text, locate)[0]
            # Among few different values, such as 0 and 1, a sum can come about by chance.
            by_chance = values.head(1000).n_unique() <= MAX_INFERRED_CLASSES and not lacks_name
            return (
                bool(values[-1])
                and not by_chance
                and math.isclose(values.head(-1).sum(), values[-1], rel_tol=1e-4)
            )

        names = frame.to_series()
        lacks_name = names[-1] is None and names.null_count() == 1
        outcome = self.reading.request.outcomes[0]
        return adds_up(outcome) and any(adds_up(name) for name in self.chosen if name != outcome)

    def _subtotals(self, frame: pl.DataFrame, total: int) -> list[int]:
        """Above a grand total, a spreadsheet writes "North Total" or "Subtotal" below each group."""
        position = next(at for at, cell in enumerate(frame.row(total)) if cell and cell.strip())
        words = frame[:total, position]
        rows = words.str.contains(r"(?i)^\s*(?:sub[- ]?total|.+ total:?\s*$)").arg_true()
        for column in frame.drop(words.name):
            rows = rows.filter(self._is_figure(column.gather(rows))) if len(rows) else rows
        if len(rows):
            self.reading.found(
                f"took {counted(len(rows), 'row')} like {quoted(words[rows[0]])} for subtotals"
            )
        return rows.to_list()


def _each_line(lines: Lines, frame: pl.DataFrame) -> NDArray[np.int64]:
    return np.arange(lines, lines + len(frame)) if isinstance(lines, int) else lines


def _is_unit(cell: str) -> bool:
    return re.fullmatch(r"\s*(?:-*|\(.*\)|\[.*\])\s*", cell) is not None
