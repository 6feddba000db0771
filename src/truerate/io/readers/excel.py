"""Excel and OpenDocument workbooks."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from truerate.errors import InputError, flag, listing, quoted, suggestion
from truerate.io.readers.header import (
    HEAD_ROWS,
    Header,
    Rows,
    find_header,
    nearest_header,
    numbered,
    refuse_case_as_header,
)
from truerate.io.readers.names import folded
from truerate.io.readers.raw_rows import RawRows
from truerate.io.readers.read_state import ReadState
from truerate.io.readers.rows import TextRows
from truerate.io.readers.sheet_xml import Markup, read_markup
from truerate.io.readers.streams import Opened
from truerate.io.series import is_blank


class Sheet(NamedTuple):
    name: str
    text: pl.DataFrame
    head: Rows
    header: Header
    # Empty columns on the left are not loaded.
    first_column: int


@contextmanager
def _workbook(file: Opened, content: bytes) -> Iterator[Any]:
    import fastexcel

    try:
        yield fastexcel.read_excel(content)
    except fastexcel.FastExcelError as error:
        raise InputError(
            f"{file.name} is not a workbook that can be read: {str(error).splitlines()[0]}. It may be cut "
            "short or locked by a password. Save the table again."
        ) from None


def _header(sheet: Sheet, file: str, state: ReadState) -> tuple[Sequence[str], int, str]:
    """The names, their row or else -1, and what stands before a row's number in a message."""
    prefix = f"{file}, sheet {quoted(sheet.name)}, row"
    if not state.options.header:
        return numbered(sheet.text.width), -1, prefix
    row = nearest_header(sheet.head, state.request, sheet.header)
    refuse_case_as_header(sheet.head, row, f"{prefix} {row + 1}", state.request)
    return sheet.head[row], row, prefix


def top_of_sheet(file: Opened, state: ReadState, most: int) -> tuple[Sequence[str], Rows]:
    """The names and the first rows."""
    with _workbook(file, file.stream.read()) as book:
        sheet = _choose_sheet(book, file.name, state)
    names, row, _ = _header(sheet, file.name, state)
    return names, sheet.text.slice(row + 1, most).fill_null("").rows()


def read_excel(file: Opened, state: ReadState) -> Iterator[RawRows]:
    content = file.stream.read()
    with _workbook(file, content) as book:
        sheet = _choose_sheet(book, file.name, state)
        text = _with_all_digits(book, sheet, state.options.decimal)
    names, row, prefix = _header(sheet, file.name, state)
    markup = read_markup(content, sheet.name)
    below = _unmerged(text, markup, sheet.first_column, row).slice(row + 1)
    text_rows = TextRows(state, file.name, prefix, names, row + 1, _first_rows(below), has_header=row >= 0)
    text_rows.refuse_cases_above({at + 1: sheet.head[at] for at in range(row)})
    if state.options.decimal is None:
        numeric = [at for name, at in text_rows.chosen.items() if state.role(name) != "label"]
        below = _with_plain_points(below, numeric, book, sheet, row)
    for name, position in text_rows.chosen.items():
        formulas = markup.uncalculated[sheet.first_column + position]
        below_header = [(at - row - 1, formula) for at, formula in formulas if at > row]
        for at, formula in below_header:
            if not _sums_own_column(formula, sheet.first_column + position):
                raise InputError(
                    f"{prefix} {at + row + 2}, column {quoted(name)}: the formula was never calculated, so the "
                    "file holds 0 or nothing for it. Recalculate and save the workbook, or write the values."
                )
        column = below.to_series(position)
        below = below.with_columns(column.scatter([at for at, _ in below_header if at < len(below)], None))
    yield text_rows.cells(below, row + 2, whole=True, last=True)


def _unmerged(text: pl.DataFrame, markup: Markup, first_column: int, header: int) -> pl.DataFrame:
    """Below the header, a merged cell holds for each of its rows that has anything else."""
    if not markup.merged:
        return text
    filled = text.select(pl.any_horizontal(pl.all().is_not_null())).to_series().to_numpy()
    for column, ranges in markup.merged.items():
        if 0 <= column - first_column < text.width:
            cells = text.to_series(column - first_column)
            rows, empty = np.arange(len(text)), cells.is_null().to_numpy()
            for first, last in ranges:
                if first > header and empty[first + 1 : last + 1].all():
                    rows[first : last + 1][filled[first : last + 1]] = first
            text = text.with_columns(cells.gather(rows))
    return text


def _sums_own_column(formula: str, column: int) -> bool:
    """Such a cell is a total, and no case, so it needs no result."""
    from xlsxwriter.utility import xl_col_to_name

    cell = rf"\$?{xl_col_to_name(column)}\$?\d+"
    return re.fullmatch(rf"SUBTOTAL\(.*\)|[A-Z]+\({cell}:{cell}\)", formula) is not None


def _load(book: Any, sheet: str, dtype: str) -> Any:
    return book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype)


def _frame(loaded: Any) -> pl.DataFrame:
    frame: pl.DataFrame = loaded.to_polars()
    return frame.rename({name: str(position) for position, name in enumerate(frame.columns)})


def _first_rows(text: pl.DataFrame) -> Rows:
    return text.head(HEAD_ROWS).fill_null("").rows()


def _choose_sheet(book: Any, file: str, state: ReadState) -> Sheet:
    """The sheet that was asked for, or else the first visible one that has the named columns."""
    names, given = book.sheet_names, state.options.sheet
    sheets, hidden = [], []
    for name in names if given is None else [_named_sheet(names, given, file)]:
        loaded = _load(book, name, "string")
        text = _frame(loaded)
        if all(is_blank(column).all() for column in text):
            continue
        head = _first_rows(text)
        header = find_header(head if state.options.header else [numbered(text.width)], state.request)
        sheet = Sheet(name, text, head, header, loaded.selected_columns[0].absolute_index)
        if given is None and loaded.visible != "visible":
            hidden.append(sheet)
            continue
        sheets.append(sheet)
        if header.is_certain(state.request):
            break
    most = max((each.header.names for each in sheets), default=-1)
    if better := [each.name for each in hidden if each.header.names > most]:
        raise InputError(
            f"{file}: the sheet {quoted(better[0])} is hidden, and no visible one has the named columns. "
            f"To read it, name it with {flag('sheet')}."
        )
    if not sheets:
        where = file if given is None else f"{file}, sheet {quoted(given)}"
        raise InputError(f"{where} is empty. Give a table with a header and at least one row.")
    sheet = max(sheets, key=lambda each: each.header[:2])
    if given is None and len(names) > 1:
        state.found(f"took sheet {quoted(sheet.name)} of {len(names)}")
    return sheet


def _named_sheet(names: list[str], given: str | int, file: str) -> str:
    by_number = {str(number): name for number, name in enumerate(names, 1)}
    by_name = {} if isinstance(given, int) else {folded(name): name for name in names}
    if name := by_name.get(folded(given)) or by_number.get(str(given)):
        return name
    raise InputError(
        f"{file} has no sheet {quoted(given)}.{suggestion(given, names)} {flag('sheet')} takes one of "
        f"{listing(names)}, or a number from 1 to {len(names)}."
    )


def _with_all_digits(book: Any, sheet: Sheet, decimal: str | None) -> pl.DataFrame:
    """A number read as text is rounded to nine decimals, so its digits come from a second reading."""
    numbers = _frame(_load(book, sheet.name, "float"))
    # Only cells that are truly numbers have a value as booleans; text such as '1.278' has none.
    true_numbers = _frame(_load(book, sheet.name, "boolean")) if decimal == "," else None
    columns = []
    for text, number in zip(sheet.text, numbers, strict=True):
        rounded = (text.cast(pl.Float64, strict=False) != number).fill_null(False)
        exact = number.cast(pl.String).zip_with(rounded, text)
        if true_numbers is not None:
            exact = exact.str.replace(".", ",", literal=True).zip_with(
                true_numbers[text.name].is_not_null(), exact
            )
        columns.append(exact.replace("", None))
    return pl.DataFrame(columns)


def _with_plain_points(
    below: pl.DataFrame, positions: list[int], book: Any, sheet: Sheet, header: int
) -> pl.DataFrame:
    """Beside text such as '0,5', the number 1.278 is written 1.2780, lest its point pass for a thousands mark."""
    if not any(column.str.contains(r"[0-9],[0-9]").any() for column in below):
        return below
    true_numbers = _frame(_load(book, sheet.name, "boolean")).slice(header + 1)
    return below.with_columns(
        text.str.replace(r"\.[0-9]{3}$", "${0}0").zip_with(true_numbers[text.name].is_not_null(), text)
        for text in map(below.to_series, set(positions))
    )
