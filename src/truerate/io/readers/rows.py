"""The rows of a sheet or a text file that are not data: blanks, repeated headers, units, totals and notes."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from truerate.errors import InputError, quoted
from truerate.io.readers.fields import first_unsafe_row
from truerate.io.readers.header import HEAD_ROWS, NO_HEADER_REMEDY, NUMBER, ROWS_BELOW, Rows, has_content
from truerate.io.readers.names import choose_columns
from truerate.io.readers.numbers import NumberReader, is_gap, is_numeric, looks_numeric, marks_in
from truerate.io.readers.raw_rows import RawRows
from truerate.io.readers.read_state import Locate, ReadState
from truerate.io.readers.totals import Mask, RunningSums, Summaries
from truerate.io.series import is_blank
from truerate.results.wording import counted

MOST_UNIT_ROWS = 3
# So many columns are searched for decimal marks, units and summaries.
TELLING_COLUMNS = 20
# So many columns are summed in search of a total that has no name.
SUMMED_COLUMNS = 3
# What a calculation leaves in place of a number, which is no unit.
FAILED_NUMBER = r"(?i)^\s*(?:#[A-Z/0]+[!?]|[-+]?inf(?:inity)?)\s*$"
HEADER_DRESS = ("{}", " {}", "{} ", " {} ", "\ufeff{}", "# {}")

# The line of the first row when the others follow it one by one, or else the line of each.
Lines = int | NDArray[np.int64]


def text_frame(rows: Rows, positions: Iterable[int]) -> pl.DataFrame:
    """Rows as columns of text, named by position. An empty or absent field is null."""
    columns = {str(at): [row[at] or None if at < len(row) else None for row in rows] for at in positions}
    return pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))


def locator(prefix: str, lines: Lines) -> Locate:
    return lambda row: f"{prefix} {lines + row if isinstance(lines, int) else lines[row]}"


@dataclass
class TextRows:
    """The table below a header, which arrives as frames with columns named by position."""

    state: ReadState
    name: str
    # What stands before a line's number in a message, such as "churn.csv, line".
    prefix: str
    header: Sequence[str]
    header_line: int
    sample: Rows
    separator: str | None = None
    # Names that were made up, or declared elsewhere, have no units below them and never come again.
    has_header: bool = True
    only_cases: bool = False
    chosen: dict[str, int] = field(init=False)
    numbers: NumberReader = field(init=False)
    # How many rows below the header continue it, with units or the like, and have not been passed yet.
    unit_rows: int = field(init=False)
    # The positions that the first rows show to hold numbers, and the labels of the other outcomes there.
    numeric: list[int] = field(init=False)
    labels: dict[int, pl.Series] = field(init=False)

    def __post_init__(self) -> None:
        state, unit = self.state, self.prefix.rpartition(" ")[2]
        place = f"{self.prefix} {self.header_line}" if self.has_header else self.prefix.rpartition(",")[0]
        self.chosen = choose_columns(self.header, state, place)
        if self.header_line > 1:
            state.found(f"skipped {counted(self.header_line - 1, unit)} above the header")
        self._outcomes = [self.chosen[name] for name in state.request.outcomes]
        # The named columns come first, so that a wide file is not searched through.
        named = [self.chosen[name] for name in state.request.columns]
        order = [*self._outcomes, 0, *named, *self.chosen.values(), *range(len(self.header))]
        self._telling = list(dict.fromkeys(order))[:TELLING_COLUMNS]
        sample = text_frame([row for row in self.sample[: 4 * ROWS_BELOW] if has_content(row)], self._telling)
        self.unit_rows = self._count_unit_rows(sample) if self.has_header else 0
        body = sample.slice(self.unit_rows)
        # A short table may have as many lines of summaries and notes as of cases.
        self.numeric = [
            at
            for at in self._telling
            if is_numeric(body[str(at)], state.options) or is_numeric(body[:3, str(at)], state.options)
        ]
        body = body.filter(~body["0"].str.starts_with("# ").fill_null(False))
        self.labels = {at: body[str(at)].str.strip_chars() for at in self._outcomes if str(at) in body}
        read = {at for name, at in self.chosen.items() if state.role(name) in ("number", "auto")}
        seen = marks_in(body[str(at)] for at in self.numeric if at in read)
        self.numbers = NumberReader(state.options, state.found, self.separator, seen)
        self._sums, self._first = RunningSums(), True
        names = {
            form(name.strip()) for name in self.header for form in (str, str.lower, str.upper, str.title)
        }
        spellings = [dress.format(name) for name in names - {""} for dress in HEADER_DRESS]
        self._spellings = pl.Series(spellings, dtype=pl.String).implode()

    def refuse_cases_above(self, above: Mapping[int, Sequence[str]]) -> None:
        """What stands above the header is passed over, so none of it may be a row of the table."""
        rows = {
            line: row
            for line, row in above.items()
            if len(row) == len(self.header) and list(row) != [str(at) for at in range(len(row))]
        }
        if not rows or not self._outcomes:
            return
        frame, like = text_frame(list(rows.values()), self._telling), np.ones(len(rows), bool)
        for at in {*self.numeric, *self.labels}:
            cells = frame[str(at)].str.strip_chars()
            fits = looks_numeric(cells) if at in self.numeric else cells.is_in(self.labels[at].implode())
            like &= fits.fill_null(False).to_numpy()
        if like.any():
            raise InputError(
                f"{self.prefix} {list(rows)[like.argmax()]} is like the rows of the table, but stands above "
                f"its header in line {self.header_line}. Move the header to the top, or delete this line. "
                f"{NO_HEADER_REMEDY}"
            )

    def cells(
        self,
        frame: pl.DataFrame,
        lines: Lines,
        *,
        whole: bool,
        last: bool,
        lengths: NDArray[np.int64] | None = None,
    ) -> RawRows:
        """`whole` says that the frame has every column, as text. Only then can rows be told apart.

        `lengths` is the number of fields in each row, if some may be short.
        """
        if whole and (noise := self._noise(frame, locator(self.prefix, lines))).any():
            lines, frame = _each_line(lines, frame)[~noise], frame.filter(~noise)
            lengths = None if lengths is None else lengths[~noise]
        locate = locator(self.prefix, lines)
        aside = np.zeros(len(frame), bool)
        if whole and not self.only_cases:
            aside = self._asides(frame, locate, last=last)
        if lengths is not None:
            self._check_short_rows(frame, lengths, aside, locate)
        if (total := self._unnamed_total(frame, aside, locate, last=last)) is not None:
            aside[total] = True
            self.state.skipped("summary row", 1, locate(total))
        self._first = False
        frame = frame.select(pl.col(str(position)).alias(name) for name, position in self.chosen.items())
        if aside.any():
            if self._outcomes and not self.state.request.only_cases:
                frame = frame.select(pl.when(pl.Series(~aside)).then(pl.all()).name.keep())
            else:
                locate, frame = locator(self.prefix, _each_line(lines, frame)[~aside]), frame.filter(~aside)
        return RawRows(frame, locate, self.numbers, self.name)

    def may_repeat_header(self, frame: pl.DataFrame) -> bool:
        """Judged by some of the columns. A label may equal its column's name, so only all can settle it."""
        numbers = [name for name, dtype in frame.schema.items() if dtype != pl.String]
        if not self.has_header or not all(
            NUMBER.fullmatch(self.header[int(name)].strip()) for name in numbers
        ):
            return False
        return len(numbers) == frame.width or bool(len(self._header_rows(frame.drop(numbers))))

    def _header_rows(self, frame: pl.DataFrame) -> pl.Series:
        """The rows that hold nothing but names from the header, in the columns that have one."""
        rows = None
        for column in frame:
            if self.header[int(column.name)].strip() and (rows is None or len(rows)):
                fits = (column if rows is None else column.gather(rows)).is_in(self._spellings)
                rows = fits.arg_true() if rows is None else rows.filter(fits)
        return pl.Series(dtype=pl.UInt32) if rows is None else rows

    def _repeated_headers(self, frame: pl.DataFrame, locate: Locate) -> Mask:
        """Files joined end to end repeat their header. But under a header such as 0,1 that row is a case."""
        repeats, rows = np.zeros(len(frame), bool), self._header_rows(frame)
        named = {str(at): name.strip() for at, name in enumerate(self.header) if name.strip()}
        if not self.has_header or len(self.header) < 2 or not len(rows):
            return repeats
        like = frame[rows].select(pl.col(list(named)).str.strip_chars(" #\ufeff").str.to_lowercase())
        names = [name.strip(" #").lower() for name in named.values()]
        all_names = pl.concat_list(pl.all()).list.sort() == pl.lit(sorted(names))
        rows, like = rows.filter(like.select(all_names).to_series()), like.filter(all_names)
        repeats[rows.to_numpy()] = True
        others = frame.filter(~repeats)

        def is_value(at: str, name: str) -> bool:
            if NUMBER.fullmatch(name):
                return bool(looks_numeric(others[at].drop_nulls().head(HEAD_ROWS)).any()) or not len(others)
            return any((others[column].str.strip_chars() == name).any() for column in named)

        if not len(rows) or all(is_value(at, name) for at, name in named.items()):
            # Where the cases have row labels, the header is still known by having none.
            labelled = "0" not in named and not is_blank(others["0"]).any()
            return repeats & is_blank(frame["0"]).to_numpy() & labelled
        for row, cells in zip(rows, like.iter_rows(), strict=True):
            if list(cells) != names:
                raise InputError(
                    f"{locate(row)} repeats the header with its columns in another order. "
                    "Give the tables as separate files."
                )
        return repeats

    def _noise(self, frame: pl.DataFrame, locate: Locate) -> Mask:
        """Repeats of the header, and rows with nothing in them but, at most, a comment or a code fence."""
        first, alone = frame.to_series(), _first_alone(frame)
        remark = first.str.contains(r"^\s*(?:# |#$|```)").fill_null(False).to_numpy()
        # A comment may hold separators, and a case may begin like one.
        if (rows := np.flatnonzero(remark & ~alone)).size and self.numeric:
            is_case = [looks_numeric(frame[rows, at]) for at in self.numeric]
            is_case += [frame[rows, at].is_in(labels.implode()) for at, labels in self.labels.items() if at]
            alone[rows] = ~np.logical_or.reduce([each.fill_null(False).to_numpy() for each in is_case])
        repeats = self._repeated_headers(frame, locate)
        return (
            self._counted("repeated header", repeats, locate)
            | self._counted("blank row", alone & is_blank(first).to_numpy(), locate)
            | self._counted("comment", alone & remark & (frame.width > 1), locate)
        )

    def _counted(self, kind: str, rows: Mask, locate: Locate) -> Mask:
        if rows.any():
            self.state.skipped(kind, int(rows.sum()), locate(int(rows.argmax())))
        return rows

    def _count_unit_rows(self, sample: pl.DataFrame) -> int:
        most = max(0, min(MOST_UNIT_ROWS, len(sample) - 2))
        return next((row for row in range(most) if not self._is_unit_row(sample.slice(row))), most)

    def _is_unit_row(self, rows: pl.DataFrame) -> bool:
        """Whether the first row continues the header: it has words or dashes above numbers."""
        options, cells = self.state.options, pl.Series(rows.row(0), dtype=pl.String)
        if (looks_numeric(cells) | cells.str.contains(FAILED_NUMBER)).any():
            return False
        # Any word in these columns may be a case's own: its outcome or, in a table without outcomes, its id.
        keys = self._outcomes or [self.chosen[name] for name in self.state.request.columns]
        only_dashes, above_numbers = all(map(_is_dash, cells)), False
        for column, cell, is_empty in zip(rows.slice(1), cells, is_gap(cells, options), strict=True):
            if cell is None:
                continue
            filled = column.filter(~is_gap(column, options))
            numeric, is_key = is_numeric(filled, options), int(column.name) in keys
            if only_dashes and not numeric and cell in column:
                return False
            if not _is_unit(cell):
                is_code = re.search("[0-9]", cell) and len(filled) and filled.str.contains("[0-9]").all()
                if (is_key and cell in filled) or (not numeric and (is_key or is_code or cell in filled)):
                    return False
            above_numbers |= numeric and (only_dashes or not is_empty)
        return above_numbers

    def _asides(self, frame: pl.DataFrame, locate: Locate, *, last: bool) -> Mask:
        """The rows of units, notes and summaries. See `Request.only_cases` for what becomes of them."""
        aside = self._counted("units row", np.arange(len(frame)) < self.unit_rows, locate)
        self.unit_rows -= int(aside.sum())
        if frame.width < 2 or not len(frame):
            return aside
        aside = aside | self._counted("note", _notes(frame) & ~aside, locate)
        summaries = Summaries(
            frame,
            [str(at) for at in sorted({*self._telling, *range(min(frame.width, TELLING_COLUMNS))})],
            [str(at) for at in self._outcomes],
            [str(at) for at in self.numeric],
            self._figures,
            self._first,
            last,
        )
        return aside | self._counted("summary row", summaries.find(aside, locate) & ~aside, locate)

    def _figures(self, column: pl.Series) -> pl.Series:
        """A column's numbers for comparing rows, which neither settles a decimal mark nor refuses a cell."""
        if column.dtype != pl.String:
            return column
        if self.numbers.file_mark() == ".":
            plain = column.cast(pl.Float64, strict=False)
            if plain.null_count() == column.null_count():
                return plain
        numbers = replace(self.numbers, found=lambda finding: None, marks={})
        with suppress(InputError):
            return numbers.parse(column, str)[0]
        return replace(numbers, marks={column.name: "," if self.separator == ";" else "."}).parse(
            column, str
        )[0]

    def _unnamed_total(self, frame: pl.DataFrame, aside: Mask, locate: Locate, *, last: bool) -> int | None:
        summed = [at for at in self.numeric if at in self.chosen.values()][:SUMMED_COLUMNS]
        # Among labels a sum is one more class, which is not worth a second reading of a large file.
        worth = (self._first and last) or any(
            self.state.role(y) != "label" for y in self.state.request.outcomes
        )
        if self.only_cases or len(summed) < 2 or summed[0] not in self._outcomes or not worth:
            return None
        columns = [self._figures(frame[str(at)]).to_numpy() for at in summed]
        columns = [np.where(aside, np.nan, column) for column in columns] if aside.any() else columns
        return self._sums.find(columns, locate, last=last)

    def _check_short_rows(
        self, frame: pl.DataFrame, lengths: NDArray[np.int64], aside: Mask, locate: Locate
    ) -> None:
        width = len(self.header)
        if ((lengths >= width) | aside).all():
            return
        earlier = [] if self._first else [row for row in self.sample if len(row) >= width]
        full = pl.concat([frame.filter((lengths >= width) & ~aside), text_frame(earlier, range(width))])
        lengths = np.where(aside, width, lengths)
        row = first_unsafe_row(frame, lengths, full, self.header, self.chosen, self.state)
        if row is not None:
            text = (self.separator or ",").join(cell or "" for cell in frame.row(row)[: lengths[row]])
            raise InputError(
                f"{locate(row)} has {counted(int(lengths[row]), 'field')}, and the header has {width}: "
                f"{quoted(text, 100)}. Add the separator of the field that is missing."
            )


def _first_alone(frame: pl.DataFrame) -> Mask:
    """The rows with nothing past their first cell."""
    rows = pl.int_range(len(frame), eager=True)
    for column in frame.get_columns()[1:]:
        if len(rows):
            rows = rows.filter(is_blank(column if len(rows) == len(frame) else column.gather(rows)))
    alone = np.zeros(len(frame), bool)
    alone[rows.to_numpy()] = True
    return alone


def _notes(frame: pl.DataFrame) -> Mask:
    """The rows that hold only a remark of several words, which no fuller row begins with."""
    alone = _first_alone(frame)
    if alone.any():
        first = frame.to_series().str.strip_chars()
        words, others = first.filter(alone), first.filter(~alone).implode()
        remark = words.str.contains(" ", literal=True) & ~looks_numeric(words) & ~words.is_in(others)
        alone[alone.copy()] = remark.fill_null(False).to_numpy()
    return alone


def _each_line(lines: Lines, frame: pl.DataFrame) -> NDArray[np.int64]:
    return np.arange(lines, lines + len(frame)) if isinstance(lines, int) else lines


def _is_unit(cell: str) -> bool:
    return re.fullmatch(r"\s*(?:-*|\(.*\)|\[.*\])\s*", cell) is not None


def _is_dash(cell: str | None) -> bool:
    return not (cell or "").strip(" -–—")
