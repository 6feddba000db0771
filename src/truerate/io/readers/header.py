"""Finding the header among the first rows of a file or a sheet."""

import re
from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches
from typing import NamedTuple

from truerate.errors import InputError, flag, quoted
from truerate.io.readers.names import loosely, wanted_in, wanted_names
from truerate.io.table import Request

# The header must be among so many rows.
HEAD_ROWS = 1000
# So many rows below a possible header show how wide the table is.
ROWS_BELOW = 50
NUMBER = re.compile(r"[+-]?[0-9.,]*[0-9]%?")
# Also with an exponent, as NumPy writes every number.
ANY_NUMBER = re.compile(r"[+-]?[0-9.,]*[0-9](?:%|[eE][+-]?[0-9]+)?")
NO_HEADER_REMEDY = f"If there is no header, give {flag('header')}, and call the columns 1, 2, 3 and so on."

Rows = Sequence[Sequence[str]]


class HeaderMissing(InputError):
    """The row that would be the header is a case."""


class Header(NamedTuple):
    """A row that may be the header. Of two, the greater is the likelier."""

    # How many of the named columns it has.
    names: int
    # How nearly it names every column of the rows below, from 0 to 3.
    fit: int
    # The earlier row wins a tie.
    earliness: int

    @property
    def row(self) -> int:
        return -self.earliness

    def is_certain(self, request: Request) -> bool:
        return self.names == len({loosely(name) for name in wanted_names(request)}) and self.fit == 3


def has_content(row: Sequence[str]) -> bool:
    return any(cell.strip() for cell in row)


def usual_rows(rows: Rows, header: int) -> Rows:
    """The rows just below the header that have the commonest number of fields."""
    below = [row for row in rows[header + 1 : header + 1 + ROWS_BELOW] if has_content(row)]
    lengths = Counter(map(len, below))
    usual = max(lengths, key=lambda length: (lengths[length], length == len(rows[header])), default=0)
    return [row for row in below if len(row) == usual]


def find_header(rows: Rows, request: Request) -> Header:
    """The row with the most named columns. A title that repeats them loses to a row as wide as the table."""
    wanted, best = wanted_names(request), Header(0, -1, 0)
    for position, row in enumerate(rows):
        names = wanted_in(row, request)
        if has_content(row) and (names, 3) > best[:2] and (names or position < ROWS_BELOW or not wanted):
            best = max(
                best, Header(names, _fit(rows, position, first=names > best.names or best.fit < 0), -position)
            )
        if best.is_certain(request):
            break
    return best


def nearest_header(rows: Rows, request: Request, header: Header) -> int:
    """The row to list in an error. Where no name matched, one with a near miss is the best guide."""
    if not header.names and wanted_names(request):
        for position, row in enumerate(rows[:ROWS_BELOW]):
            cells = [loosely(cell) for cell in row]
            if any(get_close_matches(loosely(name), cells, 1, 0.75) for name in wanted_names(request)):
                return position if len(row) >= len(rows[header.row]) else header.row
    return header.row


def numbered(width: int) -> list[str]:
    """The names of the columns of a table without a header."""
    return [str(number) for number in range(1, width + 1)]


def refuse_case_as_header(rows: Rows, position: int, place: str, request: Request) -> None:
    row = [cell.strip() for cell in rows[position]]
    # pandas numbers the columns of an array from 0, and leaves its index unnamed.
    if not row or not row[0] or row == ["0", *numbered(len(row) - 1)]:
        return
    below = [other for other in rows[position + 1 :] if len(other) == len(row) and has_content(other)]
    if not all(map(ANY_NUMBER.fullmatch, row)):
        # The header may come again.
        below = [other for other in below if any(loosely(other[at]) != loosely(row[at]) for at in (0, -1))]
    wanted = set(map(loosely, wanted_names(request)))
    found = bool(wanted) and wanted <= set(map(loosely, row))
    # If this row has the names that were asked for, it is the header, unless they may be columns' numbers.
    known = found and not wanted <= set(numbered(len(row)))
    like = False
    for at, cell in enumerate(row if below else ()):
        values = {other[at].strip() for other in below}
        if not cell:
            continue
        if 2 * sum(bool(ANY_NUMBER.fullmatch(value)) for value in values) >= len(values):
            if not ANY_NUMBER.fullmatch(cell):
                return
            like |= not found or not cell.isdecimal()
        elif cell not in values and 2 * len(values) <= len(below):
            return
        like |= cell in values and not known
    if like:
        raise HeaderMissing(
            f"{place} is like the rows below it, and no header: {quoted(', '.join(row))}. {NO_HEADER_REMEDY} "
            "Otherwise give the columns names that are not values."
        )


def _fit(rows: Rows, position: int, *, first: bool) -> int:
    row, below = rows[position], usual_rows(rows, position)
    # A row of data may hold a column's name as a label. Only the first row with the names may hold numbers.
    if not first and (not below or any(NUMBER.fullmatch(cell.strip()) for cell in row)):
        return 0
    filled = sum(bool(cell.strip()) for cell in row)
    used = sum(map(has_content, zip(*below, strict=True)))
    if len(row) < 2 or (below and len(below[0]) < 2):
        return int(len(row) < 2 and used < 2)
    # The column of row labels often has no name, and R leaves out its field too.
    if filled >= used or (filled == used - 1 and not row[0].strip()):
        return 3
    return 2 if 2 * filled > used and len(row) >= used else int(filled == used - 1)
