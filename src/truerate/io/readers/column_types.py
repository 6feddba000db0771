"""Giving each column its role. Numbers are read batch by batch; other types need the whole column."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np
import polars as pl

from truerate.errors import HoldsLists, flag, listing, quoted
from truerate.io.readers.dates import looks_like_date, read_dates
from truerate.io.readers.lists import as_vectors, holds_lists_as_text, without_lists_of_one
from truerate.io.readers.numbers import is_gap, looks_numeric
from truerate.io.readers.raw_rows import RawRows
from truerate.io.readers.read_state import Locate, ReadState
from truerate.io.series import end_to_end, is_text, locate_among
from truerate.io.table import InputTable
from truerate.limits import MAX_CLASSES, MAX_INFERRED_CLASSES

# So many cells are enough to see that a column is not numbers or dates, never that it is.
GLANCE = 200
# A column of quantities with up to so many different words in it has faulty cells; with more, it holds codes.
MOST_STRAY_WORDS = 3


def apply_row_roles(cells: RawRows, state: ReadState) -> None:
    """Applies the roles that one batch is enough for."""
    outcomes, columns = _outcomes(cells, state), []
    for series in cells.frame.get_columns():
        series = without_lists_of_one(series, state) if series.name in state.roles else series
        if series.name in state.roles and _holds_lists(series, state):
            columns.append(_lists(series, cells, state))
        elif state.role(series.name) == "number":
            columns.append(cells.numbers.read(series, cells.locate, outcomes))
            if columns[-1].null_count() > series.null_count():
                rows = (columns[-1].is_null() & series.is_not_null()).arg_true().head(GLANCE)
                cells.gap_words |= {(series.name, row): str(series[row]) for row in rows}
        elif not series.dtype.is_nested():
            columns.append(_with_null_gaps(series, cells, state))
        else:
            state.found(f"left out {quoted(series.name)}, which holds lists or records")
    cells.frame = pl.DataFrame(columns)
    if state.members:
        cells.frame = cells.frame.with_columns(
            pl.DataFrame([cells.frame[column].alias(label) for label, column in members.items()]).to_struct(
                name
            )
            for name, members in state.members.items()
        )
        parts = {column for members in state.members.values() for column in members.values()} - state.named
        cells.frame = cells.frame.drop(parts - _crossed_among_others(state))


def _crossed_among_others(state: ReadState) -> set[str]:
    """Columns that are crossed into segments are still inputs, for rules and models, and take their own types."""
    if not state.request.others:
        return set()
    crossed = {
        column
        for name, members in state.members.items()
        if state.several[name] == "one_hot"
        for column in members.values()
    }.difference(state.request.outcomes, state.named)
    state.roles |= dict.fromkeys(crossed, "auto")
    return crossed


def _holds_lists(series: pl.Series, state: ReadState) -> bool:
    if state.role(series.name) == "number" and holds_lists_as_text(series, state):
        return bool(series.str.contains(r"[\[{]").any())
    return series.dtype.is_nested()


def _lists(series: pl.Series, cells: RawRows, state: ReadState) -> pl.Series:
    role = state.several.get(series.name)
    if role == "vector" and series.dtype != pl.List(pl.Null):
        return as_vectors(series, cells.locate, state)
    if role == "one_hot" and isinstance(series.dtype, pl.Struct):
        return series
    kind = "numbers, one" if state.role(series.name) == "number" else "one value"
    raise HoldsLists(
        f"Column {quoted(series.name)} holds lists or records, and must hold {kind} a row. If it has a number "
        f"for each class, give it as {flag('probabilities')}. Otherwise split it into plain columns; --actual "
        "takes one-hot ones as 'a,b,c'.",
        series.name,
    )


def _with_null_gaps(series: pl.Series, cells: RawRows, state: ReadState) -> pl.Series:
    if isinstance(series.dtype, pl.Decimal):
        series = series.cast(pl.Float64 if series.dtype.scale else pl.Int128)
    if series.dtype.is_numeric():
        return cells.numbers.without_gaps(series)
    if state.options.missing_values is not None and is_text(series):
        gaps = is_gap(series.cast(pl.String), state.options)
        return pl.select(pl.when(~gaps).then(series)).to_series()
    return series


def settle_early(cells: RawRows, state: ReadState) -> None:
    """Gives a plain role to each named "auto" column whose first batch rules out all other types."""
    for name, role in state.roles.items():
        series = cells.frame[name].head(20 * MAX_CLASSES)
        if role != "auto" or len(series) <= MAX_CLASSES or holds_lists_as_text(series, state):
            continue
        if series.dtype == pl.String:
            glance = _glance(series, state)
            numeric = looks_numeric(glance) & (not cells.typed)
            if not (numeric | looks_like_date(glance) | _is_boolean(glance)).any() and glance.n_unique() > 1:
                state.roles[name] = "label"
            elif numeric.all() and not cells.typed:
                values, strays = cells.numbers.parse(series, cells.locate, _outcomes(cells, state))
                series = series if len(strays) else values
        # So many different fractions cannot be classes.
        if series.dtype.is_float() and _has_fractions(series) and series.n_unique() > MAX_CLASSES:
            state.roles[name] = "number"


def needs_whole_columns(cells: RawRows, state: ReadState, *, uniform: bool) -> bool:
    """`uniform` says that every batch has the declared types of this one."""
    return _has_unsettled_dates(cells, state) or any(
        state.role(name) in ("auto", "date") and not (uniform and dtype != pl.String)
        for name, dtype in cells.frame.schema.items()
        if name not in state.members
    )


def _has_unsettled_dates(cells: RawRows, state: ReadState) -> bool:
    columns = [cells.frame[name] for name in state.request.dates if name in cells.frame]
    glances = [_glance(column, state).str.strip_chars() for column in columns if column.dtype == pl.String]
    return any((looks_like_date(text) & ~text.str.contains("^[0-9]{4}")).any() for text in glances)


def starts_with_whole_numbers(cells: RawRows, state: ReadState) -> bool:
    """Whether a long first batch of text has whole numbers or booleans wherever a type is still open."""
    if cells.typed or state.request.others or len(cells.frame) <= MAX_CLASSES:
        return False
    if _has_unsettled_dates(cells, state):
        return False
    glances = [_glance(cells.frame[name], state) for name, role in state.roles.items() if role == "auto"]
    return "date" not in state.roles.values() and all(
        text.dtype == pl.String
        and len(text)
        and (text.str.contains(r"^-?[0-9]+(\.0)?$") | _is_boolean(text)).all()
        for text in glances
    )


def whole_table(batches: Sequence[RawRows], state: ReadState) -> InputTable:
    """Joins batches into one table, with a type for each column that fits all of it."""
    starts = [0, *accumulate(len(cells.frame) for cells in batches)]
    locate = locate_among([cells.locate for cells in batches], starts)
    columns, written = [], {}
    for name in list(dict.fromkeys(name for cells in batches for name in cells.frame.columns)):
        parts = [_part(cells, name, state) for cells in batches]
        # Text takes several times the memory of its numbers, so each column's goes as soon as it is read.
        for cells in batches:
            if cells.frame.width > 1 and name in cells.frame and name not in state.request.outcomes:
                cells.frame.drop_in_place(name)
        if state.role(name) in ("label", "number") or all(part.dtype != pl.String for part in parts):
            columns.append(end_to_end(parts))
            continue
        text = end_to_end([part.cast(pl.String) for part in parts]).str.strip_chars()
        text = text.replace("", None)
        column = _numbers(parts, text, batches, state, locate)
        if column is None:
            column = _other_type(text, state, locate, typed=all(cells.typed for cells in batches))
        if name in state.roles and (column.null_count() > text.null_count() or not column.dtype.is_numeric()):
            written[name] = text
        columns.append(column)
    filled = [
        column
        for column in columns
        if not column.name.startswith("(column ") or column.null_count() < len(column)
    ]
    places = tuple((cells.name, slice(*rows)) for cells, rows in zip(batches, pairwise(starts), strict=True))
    source = batches[0].name if len({cells.name for cells in batches}) == 1 else None
    gap_words = {
        (name, rows.start + row): word
        for cells, (_, rows) in zip(batches, places, strict=True)
        for (name, row), word in cells.gap_words.items()
    }
    return InputTable(pl.DataFrame(filled), locate, source, [], written, places, state.headers, gap_words)


def _part(cells: RawRows, name: str, state: ReadState) -> pl.Series:
    column = cells.frame.get_column(name, default=None)
    if column is not None:
        return column
    state.found(f"{quoted(name)} is absent from some rows")
    return pl.Series(name, dtype=pl.Null).extend_constant(None, len(cells.frame))


def _outcomes(cells: RawRows, state: ReadState) -> list[pl.Series]:
    return [cells.frame[name] for name in state.request.outcomes if name in cells.frame]


def _glance(text: pl.Series, state: ReadState) -> pl.Series:
    first = text.drop_nulls().head(GLANCE)
    return first.filter(~is_gap(first, state.options))


def _is_boolean(text: pl.Series) -> pl.Series:
    return text.str.strip_chars().str.to_lowercase().is_in(["true", "false"])


def _has_fractions(values: pl.Series) -> bool:
    numbers = values.to_numpy()
    return bool((np.floor(numbers) < numbers).any())


def _numbers(
    parts: list[pl.Series], text: pl.Series, batches: Sequence[RawRows], state: ReadState, locate: Locate
) -> pl.Series | None:
    """The whole column as numbers, or None if it is something else."""
    may_be_text = state.role(text.name) == "auto"
    if may_be_text and any(c.typed and p.dtype == pl.String for c, p in zip(batches, parts, strict=True)):
        return None
    # Nobody writes a quantity as 07: it is a code, and differs from 7.
    if may_be_text and text.filter(text.str.len_bytes() > 1).str.contains(r"^0[0-9]+$").any():
        return None
    if state.options.missing_values is None and (plain := _plain(text, batches)) is not None:
        return plain
    glance = _glance(text, state)
    if not glance.cast(pl.Float64, strict=False).count() and 2 * looks_numeric(glance).sum() < len(glance):
        return None
    pieces, strays, start = [], [], 0
    for cells, part in zip(batches, parts, strict=True):
        piece, rows = cells.numbers.parse(part.cast(pl.String), cells.locate, _outcomes(cells, state))
        pieces.append(piece)
        strays.append(rows + start)
        start += len(part)
    values, stray_rows = pl.concat(pieces), pl.concat(strays)
    if len(stray_rows):
        _report_strays(text, values, stray_rows, batches[0], state, locate)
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


def _plain(text: pl.Series, batches: Sequence[RawRows]) -> pl.Series | None:
    """The usual case, which one cast settles."""
    with_points = all(cells.numbers.shared_mark([text.name]) == "." for cells in batches)
    first = text.head(GLANCE)
    for dtype in (pl.Int64, pl.Float64) if with_points else (pl.Int64,):
        if first.cast(dtype, strict=False).count() == first.count() > 0:
            values = text.cast(dtype, strict=False)
            if values.count() == text.count() and (dtype == pl.Int64 or _has_fractions(values)):
                return batches[0].numbers.without_gaps(values)
    return None


def _report_strays(
    text: pl.Series, values: pl.Series, rows: pl.Series, cells: RawRows, state: ReadState, locate: Locate
) -> None:
    """A few words among many different numbers are more likely faults than labels."""
    words = text.gather(rows).unique(maintain_order=True)
    distinct, fractions = values.drop_nulls().n_unique(), _has_fractions(values)
    varied = distinct > MAX_INFERRED_CLASSES or (fractions and distinct > max(2, values.count() / 2))
    if not varied or len(rows) > values.count():
        return
    if state.role(text.name) == "date" or (fractions and len(words) <= MOST_STRAY_WORDS):
        raise cells.numbers.refusal(text, rows[0], locate)
    state.found(f"took {quoted(text.name)} as text because of {listing(words, 3)} ({locate(rows[0])})")


def _other_type(text: pl.Series, state: ReadState, locate: Locate, *, typed: bool) -> pl.Series:
    """Dates, booleans or, failing those, the text itself."""
    required, glance = state.role(text.name) == "date", _glance(text, state)
    may_be_dates = len(glance) and text.name not in state.request.outcomes and looks_like_date(glance).all()
    if required or may_be_dates:
        dates = read_dates(text.set(is_gap(text, state.options), None), locate, required=required)
        return text if dates is None else dates
    if not typed and _is_boolean(glance).all():
        words = text.set(is_gap(text, state.options), None).str.to_lowercase()
        if words.drop_nulls().n_unique() == 2 and _is_boolean(words.unique()).all():
            return words == "true"
    return text
