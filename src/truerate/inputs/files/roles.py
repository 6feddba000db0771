"""Giving each column its role. Numbers are read batch by batch; other types need the whole column."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

import polars as pl

from truerate.errors import InputError, listing, quoted
from truerate.inputs.files.dates import looks_like_date, read_dates
from truerate.inputs.files.numbers import is_gap, looks_numeric
from truerate.inputs.files.reading import Cells, Locate, Reading, is_blank
from truerate.inputs.table import Table
from truerate.limits import MAX_CLASSES, MAX_INFERRED_CLASSES

# So many cells are enough to see that a column is not numbers or dates, never that it is.
GLANCE = 200
# A column of quantities with up to so many different words in it has faulty cells; with more, it holds codes.
MOST_STRAY_WORDS = 3


def apply_row_roles(cells: Cells, reading: Reading) -> None:
    """Applies the roles that one batch is enough for."""
    for series in cells.frame.get_columns():
        role = reading.role(series.name)
        if series.dtype.is_nested() and series.name not in reading.roles:
            reading.found(f"left out {quoted(series.name)}, which holds lists or records")
            cells.frame = cells.frame.drop(series.name)
        elif role == "number":
            numbers = cells.numbers.read(_where_needed(series, cells, reading), cells.locate)
            cells.frame = cells.frame.with_columns(numbers)
        elif series.dtype.is_nested():
            raise InputError(
                f"Column {quoted(series.name)} holds lists or records, and must hold one value a row. "
                "Split it into plain columns."
            )
        elif series.dtype.is_numeric():
            cells.frame = cells.frame.with_columns(cells.numbers.without_gaps(series))
        elif reading.options.missing_values is not None and series.dtype in (
            pl.String,
            pl.Categorical,
            pl.Enum,
        ):
            gaps = is_gap(series.cast(pl.String), reading.options)
            cells.frame = cells.frame.with_columns(pl.when(~gaps).then(series).alias(series.name))


def promote_quantities(cells: Cells, reading: Reading) -> None:
    """Gives the "number" role to named "auto" columns with too many different fractions to be labels."""
    for name, role in reading.roles.items():
        series = cells.frame[name].head(20 * MAX_CLASSES)
        if role != "auto" or len(series) <= MAX_CLASSES:
            continue
        if series.dtype == pl.String and not cells.typed and looks_numeric(_glance(series, reading)).all():
            series = _numbers_if_all(series, cells, reading)
        if series.dtype.is_float() and _has_fractions(series) and series.n_unique() > MAX_CLASSES:
            reading.roles[name] = "number"


def needs_whole_columns(cells: Cells, reading: Reading, *, uniform: bool) -> bool:
    """`uniform` says that every batch has the declared types of this one."""
    return any(
        reading.role(name) in ("auto", "date") and not (uniform and dtype != pl.String)
        for name, dtype in cells.frame.schema.items()
    )


def whole_table(batches: Sequence[Cells], reading: Reading) -> Table:
    """Joins batches into one table, with a type for each column that fits all of it."""
    locate = _locate_among([cells.locate for cells in batches], [len(cells.frame) for cells in batches])
    columns, written = [], {}
    for name in dict.fromkeys(name for cells in batches for name in cells.frame.columns):
        parts = [_part(cells, name) for cells in batches]
        if reading.role(name) in ("label", "number") or all(part.dtype != pl.String for part in parts):
            columns.append(_joined(parts))
            continue
        text = _joined([part.cast(pl.String) for part in parts]).str.strip_chars()
        text = text.set(is_blank(text), None)
        column = _numbers(parts, text, batches, reading, locate)
        if column is None:
            column = _other_type(text, reading, locate, typed=all(cells.typed for cells in batches))
        if name in reading.roles and (
            column.null_count() > text.null_count() or not column.dtype.is_numeric()
        ):
            written[name] = text
        columns.append(column)
    filled = [
        column
        for column in columns
        if not column.name.startswith("(column ") or column.null_count() < len(column)
    ]
    names = {cells.name for cells in batches}
    return Table(pl.DataFrame(filled), locate, names.pop() if len(names) == 1 else None, written=written)


def _locate_among(locators: list[Locate], heights: list[int]) -> Locate:
    starts = [0, *accumulate(heights)][:-1]

    def locate(row: int) -> str:
        batch = bisect_right(starts, row) - 1
        return locators[batch](row - starts[batch])

    return locate


def _part(cells: Cells, name: str) -> pl.Series:
    if name in cells.frame.schema:
        return cells.frame[name]
    return pl.Series(name, dtype=pl.Null).extend_constant(None, len(cells.frame))


def _joined(parts: list[pl.Series]) -> pl.Series:
    types = {part.dtype for part in parts} - {pl.Null}
    if len(types) > 1 and not (all(t.is_numeric() for t in types) or all(t.is_temporal() for t in types)):
        parts = [part.cast(pl.String) for part in parts]
    return pl.concat([part.to_frame() for part in parts], how="vertical_relaxed").to_series()


def _where_needed(series: pl.Series, cells: Cells, reading: Reading) -> pl.Series:
    """Text without the words in rows that have no outcome, since those rows are skipped anyway."""
    outcomes = [name for name in reading.request.outcomes if name in cells.frame.schema]
    if series.dtype != pl.String or not outcomes or series.name in outcomes:
        return series
    skipped = pl.select(pl.all_horizontal(is_blank(cells.frame[name]) for name in outcomes)).to_series()
    rows = skipped.arg_true()
    words = rows.filter(~looks_numeric(series.gather(rows))) if len(rows) else rows
    return series.clone().scatter(words, None) if len(words) else series


def _glance(text: pl.Series, reading: Reading) -> pl.Series:
    first = text.drop_nulls().head(GLANCE)
    return first.filter(~is_gap(first, reading.options))


def _has_fractions(values: pl.Series) -> bool:
    return bool((values != values.floor()).any())


def _numbers_if_all(text: pl.Series, cells: Cells, reading: Reading) -> pl.Series:
    values, strays = cells.numbers.parse(_where_needed(cells.frame[text.name], cells, reading), cells.locate)
    return text if len(strays) else values.head(len(text))


def _numbers(
    parts: list[pl.Series], text: pl.Series, batches: Sequence[Cells], reading: Reading, locate: Locate
) -> pl.Series | None:
    """The whole column as numbers, or None if it is something else."""
    may_be_text = reading.role(text.name) == "auto"
    if may_be_text and any(c.typed and p.dtype == pl.String for c, p in zip(batches, parts, strict=True)):
        return None
    glance = _glance(text, reading)
    if not glance.cast(pl.Float64, strict=False).count() and 2 * looks_numeric(glance).sum() < len(glance):
        return None
    # Nobody writes a quantity as 07: it is a code, and another than 7.
    if may_be_text and text.str.contains(r"^0[0-9]").any():
        return None
    pieces, strays, start = [], [], 0
    for cells, part in zip(batches, parts, strict=True):
        needed = _where_needed(part.cast(pl.String), cells, reading)
        piece, rows = cells.numbers.parse(needed, cells.locate)
        pieces.append(piece)
        strays.append(rows + start)
        start += len(part)
    values, stray_rows = pl.concat(pieces), pl.concat(strays)
    if len(stray_rows):
        _report_strays(text, values, stray_rows, batches[0], reading, locate)
        return None
    # With NA and 1 as its only values, NA is a class.
    if may_be_text and values.null_count() > text.null_count() and values.min() == values.max():
        return None
    if _has_fractions(values):
        return values
    whole = text.set(values.is_null(), None)
    exact = whole.cast(pl.Int64, strict=False)
    if exact.null_count() == values.null_count():
        return exact
    # Identifiers too long for an integer would merge as floats.
    return None if may_be_text and whole.str.contains(r"^[0-9]+$").all() else values


def _report_strays(
    text: pl.Series, values: pl.Series, rows: pl.Series, cells: Cells, reading: Reading, locate: Locate
) -> None:
    """A few words among many different numbers are more likely faults than labels."""
    words = text.gather(rows).unique(maintain_order=True)
    if len(words) > MOST_STRAY_WORDS or values.drop_nulls().n_unique() <= MAX_INFERRED_CLASSES:
        return
    if reading.role(text.name) == "date" or _has_fractions(values):
        raise cells.numbers.refusal(text, rows[0], locate)
    reading.found(f"took {quoted(text.name)} as text because of {listing(words)} ({locate(rows[0])})")


def _other_type(text: pl.Series, reading: Reading, locate: Locate, *, typed: bool) -> pl.Series:
    """Dates, booleans or, failing those, the text itself."""
    required, glance = reading.role(text.name) == "date", _glance(text, reading)
    may_be_dates = len(glance) and text.name not in reading.request.outcomes and looks_like_date(glance).all()
    if required or may_be_dates:
        dates = read_dates(text.set(is_gap(text, reading.options), None), locate, required=required)
        return text if dates is None else dates
    if not typed and glance.str.to_lowercase().is_in(["true", "false"]).all():
        words = text.set(is_gap(text, reading.options), None).str.to_lowercase()
        if words.drop_nulls().n_unique() == 2 and words.is_in(["true", "false"]).all():
            return words == "true"
    return text
