"""Excel and OpenDocument workbooks."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import polars as pl

from truerate.errors import InputError, flag, listing, quoted, suggestion
from truerate.inputs.files.header import HEAD_ROWS, Header, Rows, find_header, nearest_header
from truerate.inputs.files.names import folded
from truerate.inputs.files.reading import Cells, Reading, is_blank
from truerate.inputs.files.rows import Grid
from truerate.inputs.files.streams import Opened


class Sheet(NamedTuple):
    name: str
    text: pl.DataFrame
    head: Rows
    header: Header


def read_excel(file: Opened, reading: Reading) -> Iterator[Cells]:
    import fastexcel

    try:
        book = fastexcel.read_excel(file.stream.read())
        sheet = _choose_sheet(book, file.name, reading)
        text = _with_all_digits(book, sheet, reading.options.decimal)
    except fastexcel.FastExcelError as error:
        raise InputError(
            f"{file.name} is not a workbook that can be read: {str(error).splitlines()[0]}. It may be cut "
            "short, locked by a password, or a zip archive. Save the table again, or unpack it."
        ) from None
    row = nearest_header(sheet.head, reading.request, sheet.header)
    prefix = f"{file.name}, sheet {quoted(sheet.name)}, row"
    below = text.slice(row + 1)
    grid = Grid(reading, file.name, prefix, sheet.head[row], row + 1, _first_rows(below))
    yield grid.cells(below, row + 2, whole=True, last=True)


def _load(book: Any, sheet: str, dtype: str) -> pl.DataFrame:
    frame: pl.DataFrame = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype).to_polars()
    return frame.rename({name: str(position) for position, name in enumerate(frame.columns)})


def _first_rows(text: pl.DataFrame) -> Rows:
    return text.head(HEAD_ROWS).fill_null("").rows()


def _choose_sheet(book: Any, file: str, reading: Reading) -> Sheet:
    """The sheet that was asked for, or else the first that has the named columns."""
    names, given = book.sheet_names, reading.options.sheet
    sheets = []
    for name in names if given is None else [_named_sheet(names, given, file)]:
        text = _load(book, name, "string")
        if not all(is_blank(column).all() for column in text):
            head = _first_rows(text)
            sheets.append(Sheet(name, text, head, find_header(head, reading.request)))
            if sheets[-1].header.is_certain(reading.request):
                break
    if not sheets:
        where = file if given is None else f"{file}, sheet {quoted(given)}"
        raise InputError(f"{where} is empty. Give a table with a header and at least one row.")
    sheet = max(sheets, key=lambda each: each.header[:2])
    if given is None and len(names) > 1:
        reading.found(f"took sheet {quoted(sheet.name)} of {len(names)}")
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
    numbers = _load(book, sheet.name, "float")
    # Only cells that are truly numbers have a value as booleans; text such as '1.278' has none.
    true_numbers = _load(book, sheet.name, "boolean") if decimal == "," else None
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
