"""CSV and its kin, read block by block."""

import csv
import io
import re
from collections.abc import Generator, Iterator
from contextlib import closing
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from truerate.errors import InputError, flag, quoted
from truerate.io.readers.dialect import Dialect, detect_dialect, split_rows
from truerate.io.readers.fields import first_swallowing_line
from truerate.io.readers.header import NUMBER, has_content
from truerate.io.readers.numbers import has_large
from truerate.io.readers.prefetch import prefetched
from truerate.io.readers.raw_rows import RawRows
from truerate.io.readers.read_state import ReadState
from truerate.io.readers.rows import Lines, TextRows, text_frame
from truerate.io.readers.shape import Shape, count_byte, fields_by_line, shape_of, with_doubled_quotes
from truerate.io.readers.streams import Opened, check_utf8, first_lines, read_block
from truerate.io.readers.suspects import needs_a_look
from truerate.io.series import is_blank
from truerate.results.wording import counted

# An end of a file that is shorter than this joins the block before it.
TAIL_BYTES = 1 << 12
# A quoted field that is still open after so many more lines is taken to be a stray quote.
MOST_LINES_IN_FIELD = 100_000


class TextBlock(NamedTuple):
    data: bytes
    has_quotes: bool
    regular: bool
    full: bool
    done: float
    needs_a_look: bool = False
    last: bool = False


def read_delimited(file: Opened, state: ReadState) -> Iterator[RawRows]:
    dialect = detect_dialect(first_lines(file), file.name, state)
    for _ in range(dialect.first_line - 1):
        file.stream.readline()
    yield from read_rows(file, dialect, state)


def read_rows(file: Opened, dialect: Dialect, state: ReadState) -> Iterator[RawRows]:
    """`file` stands at the first row."""
    text_rows = TextRows(
        state,
        file.name,
        f"{file.name}, line",
        dialect.header,
        dialect.header_line,
        dialect.sample,
        dialect.separator,
        dialect.has_header,
        dialect.only_cases,
    )
    text_rows.refuse_cases_above(dialect.above)
    parser = _Parser(dialect, text_rows)
    all_columns = len(set(text_rows.chosen.values())) == len(dialect.header)
    has_names = all(text_rows.chosen[name] for name in state.request.outcomes)
    with closing(
        prefetched(
            _blocks(
                file, dialect, all_columns=all_columns, has_names=has_names, small=state.request.small_batches
            )
        )
    ) as blocks:
        for block in blocks:
            cells = parser.parse(block)
            cells.done = block.done
            yield cells


def _blocks(
    file: Opened, dialect: Dialect, *, all_columns: bool, has_names: bool, small: bool
) -> Generator[TextBlock, None, None]:
    separator, width = dialect.separator, len(dialect.header)

    def checked(data: bytes) -> TextBlock:
        has_quotes = b'"' in data
        if separator == " ":
            # Polars would take each space of a run for a separator.
            shape = Shape(regular=False, full=False)
        elif all_columns and not has_quotes:
            # Polars itself refuses a row with too many fields when it reads them all, and pads a short one.
            shape = Shape(regular=True, full=True)
        else:
            shape = shape_of(data, separator, width, has_quotes=has_quotes)
        return TextBlock(data, has_quotes, *shape, done=file.done())

    data = read_block(file, small=small)
    while data:
        block = checked(data)
        if not block.regular and block.has_quotes:
            doubled = with_doubled_quotes(data, separator)
            if count_byte(doubled, b'"') % 2:
                data += _rest_of_field(file, escaped=doubled != data)
                doubled = with_doubled_quotes(data, separator)
            block = block if doubled == block.data else checked(doubled)
        data = read_block(file, small=small)
        # Totals are known by the rows above them, so a short end stays with those.
        if 0 < len(data) < TAIL_BYTES and not file.stream.peek(1):
            block, data = checked(block.data + with_doubled_quotes(data, separator)), b""
        yield block._replace(
            needs_a_look=needs_a_look(block.data, separator, has_names=has_names), last=not data
        )


def _rest_of_field(file: Opened, *, escaped: bool) -> bytes:
    lines: list[bytes] = []
    while len(lines) < MOST_LINES_IN_FIELD and (line := file.stream.readline()):
        lines.append(line)
        if (re.sub(rb"\\.", b"", line) if escaped else line).count(b'"') % 2:
            break
    return b"".join(lines)


class _Parser:
    """Parses each block in the quickest way that is right for it."""

    def __init__(self, dialect: Dialect, text_rows: TextRows) -> None:
        self.dialect, self.text_rows, self.state = dialect, text_rows, text_rows.state
        self.line = dialect.first_line
        self.width = len(dialect.header)
        self.positions = sorted(set(text_rows.chosen.values()))
        # A file whose numbers Polars keeps refusing is not offered to it again.
        self.tries_left = 2

    def parse(self, block: TextBlock) -> RawRows:
        data, first_line = block.data, self.line
        whole = bool(self.text_rows.unit_rows) or block.needs_a_look or not block.full
        frame, lengths = None, None
        if block.regular and not whole:
            frame = self._with_numbers(block)
            frame = self._by_polars(block, self.positions) if frame is None else frame
            whole = frame is not None and (
                self._has_sparse_rows(frame)
                or self._was_padded(frame, block)
                or self.text_rows.may_repeat_header(frame)
            )
        if block.regular and whole:
            frame = self._by_polars(block, list(range(self.width)))
            if frame is not None and frame[:, -1].has_nulls():
                lengths = fields_by_line(data, self.dialect.separator, has_quotes=block.has_quotes)
                frame = frame if len(lengths) == len(frame) else None
        lines: Lines = first_line
        if frame is None:
            frame, lines, lengths = self._line_by_line(data)
            whole = True
        line_count = len(frame)
        if not isinstance(lines, int) or block.has_quotes:
            line_count = count_byte(data, b"\n") + (not data.endswith(b"\n"))
            if line_count != len(frame):
                lines = first_line + _row_starts(data) if isinstance(lines, int) else lines
                self._refuse_swallowed_rows(data, lines - first_line)
        self.line += line_count
        broken_off = None
        if (
            lengths is not None
            and block.last
            and not data.endswith(b"\n")
            and _ends_short(lengths, self.width)
        ):
            broken_off, lengths[-1] = frame.row(-1)[: lengths[-1]], self.width
        cells = self.text_rows.cells(frame, lines, whole=whole, last=block.last, lengths=lengths)
        if broken_off:
            self._refuse_if_cut_short(broken_off, cells)
        return cells

    def _was_padded(self, frame: pl.DataFrame, block: TextBlock) -> bool:
        """Whether a block whose fields were not counted, since all of them are read, has a short row."""
        if block.has_quotes or frame.width < self.width or not frame[:, -1].has_nulls():
            return False
        return count_byte(block.data, self.dialect.separator.encode()) != len(frame) * (self.width - 1)

    def _refuse_swallowed_rows(self, data: bytes, starts: NDArray[np.int64]) -> None:
        text_rows = self.text_rows
        line = first_swallowing_line(
            data, starts, self.dialect.separator, self.width, text_rows.numeric, text_rows.labels, self.state
        )
        if line is not None:
            text = data.split(b"\n", line + 1)[line].decode().rstrip()
            raise InputError(
                f"{text_rows.prefix} {self.line + line}: a quote opens in {quoted(text)} and takes in later lines "
                "that look like rows of the table. Remove the stray quote, or put its field in quotes and "
                "double it."
            )

    def _by_polars(
        self, block: TextBlock, positions: list[int], floats: frozenset[int] = frozenset(), mark: str = "."
    ) -> pl.DataFrame | None:
        try:
            scan = pl.scan_csv(
                block.data,
                has_header=False,
                separator=self.dialect.separator,
                schema={str(at): pl.Float64 if at in floats else pl.String for at in range(self.width)},
                # Polars is faster if it need not look for quotes.
                quote_char='"' if block.has_quotes else None,
                null_values=[""] if block.has_quotes else None,
                decimal_comma=mark == ",",
                missing_columns="insert",
            )
            return scan.select(map(str, positions)).collect()
        # Polars takes a block that starts like "x^" for a compressed one, and fails with an OSError.
        except (pl.exceptions.PolarsError, OSError):
            return None

    def _with_numbers(self, block: TextBlock) -> pl.DataFrame | None:
        """Has Polars parse the numbers as it reads, which is right only when all of them are plain."""
        chosen, numbers = self.text_rows.chosen, self.text_rows.numbers
        as_text = {at for name, at in chosen.items() if self.state.role(name) != "number"}
        floats = {name: at for name, at in chosen.items() if at not in as_text}
        mark = numbers.shared_mark(floats)
        # Told of decimal commas, Polars still takes the point in 1.278 for a decimal mark.
        if mark is None or not self.tries_left or (mark == "," and b"." in block.data):
            return None
        frame = self._by_polars(block, self.positions, frozenset(floats.values()), mark)
        if frame is None or any(has_large(frame[str(at)]) for at in floats.values()):
            self.tries_left -= 1
            return None
        for name, at in floats.items():
            if name not in numbers.marks and (frame[str(at)] != frame[str(at)].floor()).any():
                numbers.settle(name, mark)
        return frame

    def _has_sparse_rows(self, frame: pl.DataFrame) -> bool:
        """Whether some row may be blank or a note, which only its other columns can tell."""
        later = [column for column in frame if column.name != "0"]
        if not later:
            return self.width > 1 or bool(is_blank(frame["0"]).any())
        # A line of bare separators and spaces has no nulls, but is rare enough to look for only at the end.
        ends_blank = all(is_blank(column.tail(1)).all() for column in later)
        if not ends_blank and not all(column.has_nulls() for column in later):
            return False
        return ends_blank or bool(
            pl.DataFrame(later).select(pl.all_horizontal(pl.all().is_null()).any()).item()
        )

    def _line_by_line(self, data: bytes) -> tuple[pl.DataFrame, Lines, NDArray[np.int64]]:
        """The slow way, which allows stray quotes and can name the line that is wrong."""
        check_utf8(data, self.text_rows.name, self.line)
        text = io.StringIO(data.decode()).readlines()
        reader = split_rows(text, self.dialect.separator)
        rows, starts, start = [], [], 0
        try:
            for row in reader:
                if reader.line_num > start + 1 or reader.line_num == len(text):
                    self._check_quotes(text[start : reader.line_num], self.line + start)
                too_long = len(row) > self.width and not NUMBER.fullmatch(row[-1].strip())
                if text[start].startswith("# ") and (too_long or self.dialect.separator == " "):
                    row[1:] = []
                elif len(row) > self.width and has_content(row):
                    self._check_extra_fields(row, text[start], self.line + start)
                rows.append(row)
                starts.append(start)
                start = reader.line_num
        except csv.Error:
            raise InputError(
                f"{self.text_rows.prefix} {self.line + start}: {quoted(text[start])} has a line end of another "
                "kind inside it. Save the file with one kind of line end."
            ) from None
        lengths = np.array([len(row) for row in rows], dtype=np.int64)
        return text_frame(rows, range(self.width)), self.line + np.array(starts, dtype=np.int64), lengths

    def _check_quotes(self, record: list[str], line: int) -> None:
        try:
            list(split_rows(record, self.dialect.separator, strict=True))
        except csv.Error as error:
            if len(record) > 1 or "end of data" in str(error):
                raise InputError(
                    f"{self.text_rows.prefix} {line}: a quote opens in {quoted(record[0].rstrip())} and does not "
                    "close at the end of a field. Close or remove it, and check that the file is whole."
                ) from None

    def _check_extra_fields(self, row: list[str], text: str, line: int) -> None:
        # Empty fields at the end are harmless, unless one of them may be the last column, pushed along.
        full = (other for other in self.dialect.sample if has_content(other))
        if not has_content(row[self.width :]) and all(has_content(other[self.width - 1 :]) for other in full):
            return
        raise InputError(
            f"{self.text_rows.prefix} {line} has {len(row)} fields, and the header has {self.width}: "
            f"{quoted(text.rstrip(), 100)}. Put quotes around a value that holds "
            f"{quoted(self.dialect.separator)}, or name the right separator with {flag('separator')}."
        )

    def _refuse_if_cut_short(self, row: tuple[str | None, ...], cells: RawRows) -> None:
        """A last line with too few fields and no line end was broken off, perhaps inside a number."""
        outcomes = self.state.request.outcomes or cells.frame.columns
        if not len(cells.frame) or all(is_blank(cells.frame[name].tail(1))[0] for name in outcomes):
            return
        place = cells.locate(len(cells.frame) - 1)
        if place.endswith(f" {self.line - 1}"):
            raise InputError(
                f"{place}, column {quoted(self.dialect.header[len(row) - 1].strip())}: the file ends at "
                f"{quoted(row[-1] or '')}, after {counted(len(row), 'field')} of {self.width}, so it seems "
                "cut short. Export it again, or delete this line."
            )


def _ends_short(lengths: NDArray[np.int64], width: int) -> bool:
    """Whether the last row has fewer fields than the header, and than any row above it."""
    above = lengths[:-1]
    return bool(0 < lengths[-1] < above[above > 1].min(initial=width))


def _row_starts(data: bytes) -> np.ndarray:
    """The line on which each row starts, counting from 0, when quoted fields hold line ends."""
    raw = np.frombuffer(data, np.uint8)
    quotes_before = np.searchsorted(np.flatnonzero(raw == ord('"')), np.flatnonzero(raw == ord("\n")))
    starts = np.concatenate([[0], np.flatnonzero(quotes_before % 2 == 0) + 1])
    return starts[:-1] if data.endswith(b"\n") else starts
