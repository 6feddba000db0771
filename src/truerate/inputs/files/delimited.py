"""CSV and its kin, read block by block."""

import csv
import io
from collections.abc import Generator, Iterator
from contextlib import closing
from typing import NamedTuple

import numpy as np
import polars as pl

from truerate.errors import InputError, flag, quoted
from truerate.inputs.files.ahead import one_ahead
from truerate.inputs.files.dialect import Dialect, detect_dialect, split_rows
from truerate.inputs.files.header import has_content
from truerate.inputs.files.numbers import has_large
from truerate.inputs.files.reading import Cells, Reading, is_blank
from truerate.inputs.files.rows import SUMMARY_WORDS, Grid, Lines, text_frame
from truerate.inputs.files.shape import count_byte, is_regular
from truerate.inputs.files.streams import HEAD_BYTES, Opened, check_utf8, read_block
from truerate.results.wording import counted

# So much of a file's end is searched for a totals row.
TAIL_BYTES = 1 << 12
# A quoted field that is still open after so many more lines is taken to be a stray quote.
MOST_LINES_IN_FIELD = 100_000


class Block(NamedTuple):
    data: bytes
    has_quotes: bool
    regular: bool
    last: bool
    done: float


def read_delimited(file: Opened, reading: Reading) -> Iterator[Cells]:
    head = file.head
    if len(head) >= HEAD_BYTES - 3:
        head = head[: head.rfind(b"\n") + 1]
    if not head:
        raise InputError(
            f"{file.name}, line 1 is longer than {HEAD_BYTES >> 20} MB, the most that a header may be. "
            "Save fewer columns, or save the table as Parquet."
        )
    dialect = detect_dialect(head.decode(), reading)
    grid = Grid(
        reading,
        file.name,
        f"{file.name}, line",
        dialect.header,
        dialect.header_line,
        dialect.sample,
        dialect.separator,
    )
    for _ in range(dialect.first_line - 1):
        file.stream.readline()
    parser = _Parser(dialect, grid)
    all_columns = len(set(grid.chosen.values())) == len(dialect.header)
    with closing(one_ahead(_blocks(file, dialect, all_columns=all_columns))) as blocks:
        for block in blocks:
            cells = parser.parse(block)
            cells.done = block.done
            yield cells


def _blocks(file: Opened, dialect: Dialect, *, all_columns: bool) -> Generator[Block, None, None]:
    ragged = _is_ragged(dialect)

    def checked(data: bytes) -> Block:
        has_quotes = b'"' in data
        # Polars itself refuses a row with too many fields when it reads them all.
        regular = all_columns and not has_quotes
        regular = regular or is_regular(
            data, dialect.separator, len(dialect.header), has_quotes=has_quotes, ragged=ragged
        )
        # Polars would take each space of a run for a separator.
        return Block(data, has_quotes, regular and dialect.separator != " ", last=False, done=file.done())

    data = read_block(file)
    while data:
        block = checked(data)
        if not block.regular and count_byte(data, b'"') % 2:
            block = checked(data + _rest_of_field(file))
        data = read_block(file)
        # Totals are known by the rows above them, so a short end stays with those.
        if 0 < len(data) < TAIL_BYTES and not file.stream.peek(1):
            block, data = checked(block.data + data), b""
        yield block._replace(last=not data)


def _is_ragged(dialect: Dialect) -> bool:
    """Whether the file's writer leaves off empty fields at the end, so that a short row is no fault."""
    short = sum(1 < len(row) < len(dialect.header) for row in dialect.sample)
    return short > 1 or 4 * short > len(dialect.sample)


def _rest_of_field(file: Opened) -> bytes:
    lines: list[bytes] = []
    while len(lines) < MOST_LINES_IN_FIELD and (line := file.stream.readline()):
        lines.append(line)
        if line.count(b'"') % 2:
            break
    return b"".join(lines)


class _Parser:
    """Parses each block in the quickest way that is right for it."""

    def __init__(self, dialect: Dialect, grid: Grid) -> None:
        self.dialect, self.grid, self.reading = dialect, grid, grid.reading
        self.line = dialect.first_line
        self.width = len(dialect.header)
        self.positions = sorted(set(grid.chosen.values()))
        # A file whose numbers Polars keeps refusing is not offered to it again.
        self.tries_left = 2

    def parse(self, block: Block) -> Cells:
        data, first_line = block.data, self.line
        may_sum = first_line == self.dialect.first_line and self.grid.may_sum_outcomes()
        whole = bool(self.grid.unit_rows) or (block.last and (may_sum or _mentions_totals(data)))
        frame = None
        if block.regular and not whole:
            frame = self._with_numbers(block)
            frame = self._by_polars(block, self.positions) if frame is None else frame
            whole = frame is not None and (self._has_sparse_rows(frame) or self.grid.may_repeat_header(frame))
        if block.regular and whole:
            frame = self._by_polars(block, list(range(self.width)))
        lines: Lines = first_line
        if frame is None:
            frame, lines = self._line_by_line(data)
            whole = True
        line_count = len(frame)
        if not isinstance(lines, int) or block.has_quotes:
            line_count = count_byte(data, b"\n") + (not data.endswith(b"\n"))
            if isinstance(lines, int) and line_count != len(frame):
                lines = first_line + _row_starts(data)
        self.line += line_count
        cells = self.grid.cells(frame, lines, whole=whole, last=block.last)
        if block.last and not data.endswith(b"\n"):
            self._refuse_if_cut_short(data, cells)
        return cells

    def _by_polars(
        self, block: Block, positions: list[int], floats: frozenset[int] = frozenset(), mark: str = "."
    ) -> pl.DataFrame | None:
        try:
            scan = pl.scan_csv(
                block.data,
                has_header=False,
                separator=self.dialect.separator,
                schema={str(at): pl.Float64 if at in floats else pl.String for at in range(self.width)},
                null_values=[""] if block.has_quotes else None,
                decimal_comma=mark == ",",
                missing_columns="insert",
            )
            return scan.select(map(str, positions)).collect()
        # Polars takes a block that starts like "x^" for a compressed one, and fails with an OSError.
        except (pl.exceptions.PolarsError, OSError):
            return None

    def _with_numbers(self, block: Block) -> pl.DataFrame | None:
        """Has Polars parse the numbers as it reads, which is right only when all of them are plain."""
        chosen, numbers = self.grid.chosen, self.grid.numbers
        as_text = {at for name, at in chosen.items() if self.reading.role(name) != "number"}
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

    def _line_by_line(self, data: bytes) -> tuple[pl.DataFrame, Lines]:
        """The slow way, which allows stray quotes and can name the line that is wrong."""
        check_utf8(data, self.grid.name, self.line)
        text = io.StringIO(data.decode()).readlines()
        reader = split_rows(text, self.dialect.separator)
        rows, starts, start = [], [], 0
        try:
            for row in reader:
                if reader.line_num > start + 1 or reader.line_num == len(text):
                    self._check_quotes(text[start : reader.line_num], self.line + start)
                if len(row) > self.width and has_content(row) and not row[0].startswith("# "):
                    self._check_extra_fields(row, text[start], self.line + start)
                if 1 < len(row) < self.width and reader.line_num < len(text):
                    self._check_short_row(row, text[start], self.line + start)
                rows.append(row[:1] if len(row) > self.width and row[0].startswith("# ") else row)
                starts.append(start)
                start = reader.line_num
        except csv.Error:
            raise InputError(
                f"{self.grid.prefix} {self.line + start}: {quoted(text[start])} has a line end of another "
                "kind inside it. Save the file with one kind of line end."
            ) from None
        return text_frame(rows, range(self.width)), self.line + np.array(starts, dtype=np.int64)

    def _check_quotes(self, record: list[str], line: int) -> None:
        try:
            list(split_rows(record, self.dialect.separator, strict=True))
        except csv.Error as error:
            if len(record) > 1 or "end of data" in str(error):
                raise InputError(
                    f"{self.grid.prefix} {line}: a quote opens in {quoted(record[0].rstrip())} and does not "
                    "close at the end of a field. Close or remove it, and check that the file is whole."
                ) from None

    def _check_extra_fields(self, row: list[str], text: str, line: int) -> None:
        # Empty fields at the end are harmless, unless one of them may be the last column, pushed along.
        full = (other for other in self.dialect.sample if has_content(other))
        if not has_content(row[self.width :]) and all(has_content(other[self.width - 1 :]) for other in full):
            return
        raise InputError(
            f"{self.grid.prefix} {line} has {len(row)} fields, and the header has {self.width}: "
            f"{quoted(text.rstrip(), 100)}. Put quotes around a value that holds "
            f"{quoted(self.dialect.separator)}, or name the right separator with {flag('separator')}."
        )

    def _check_short_row(self, row: list[str], text: str, line: int) -> None:
        """A field that was lost from the middle would move the later ones into the wrong columns."""
        outcomes = [self.grid.chosen[name] for name in self.reading.request.outcomes]
        is_data = all(at < len(row) and row[at].strip() for at in outcomes) and has_content(row)
        if is_data and not (_is_ragged(self.dialect) or text.startswith("# ") or SUMMARY_WORDS.search(text)):
            raise InputError(
                f"{self.grid.prefix} {line} has {len(row)} fields, and the header has {self.width}: "
                f"{quoted(text.rstrip(), 100)}. Add the separator of the field that is missing."
            )

    def _refuse_if_cut_short(self, data: bytes, cells: Cells) -> None:
        """A last line with too few fields and no line end was broken off, perhaps inside a number."""
        last_line = data[data.rfind(b"\n") + 1 :].decode()
        outcomes = self.reading.request.outcomes or cells.frame.columns
        if not len(cells.frame) or all(is_blank(cells.frame[name].tail(1))[0] for name in outcomes):
            return
        place = cells.locate(len(cells.frame) - 1)
        row: list[str] = next(split_rows([last_line], self.dialect.separator), [])
        shortest = min(
            (len(other) for other in self.dialect.sample[:-1] if len(other) > 1), default=self.width
        )
        if place.endswith(f" {self.line - 1}") and 0 < len(row) < min(shortest, self.width):
            raise InputError(
                f"{place}, column {quoted(self.dialect.header[len(row) - 1].strip())}: the file ends at "
                f"{quoted(row[-1])}, after {counted(len(row), 'field')} of {self.width}, so it seems "
                "cut short. Export it again, or delete this line."
            )


def _mentions_totals(data: bytes) -> bool:
    tail = data[-(1 << 20) :].rstrip(b"\r\n\t ,;|")[-TAIL_BYTES:]
    return SUMMARY_WORDS.search(tail.decode(errors="ignore")) is not None


def _row_starts(data: bytes) -> np.ndarray:
    """The line on which each row starts, counting from 0, when quoted fields hold line ends."""
    raw = np.frombuffer(data, np.uint8)
    quotes_before = np.searchsorted(np.flatnonzero(raw == ord('"')), np.flatnonzero(raw == ord("\n")))
    starts = np.concatenate([[0], np.flatnonzero(quotes_before % 2 == 0) + 1])
    return starts[:-1] if data.endswith(b"\n") else starts
