"""A column of dates, time stamps or numbers as one scale of time."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from truerate.encoding import columns
from truerate.engine.batch import Array
from truerate.errors import InputError, quoted
from truerate.options import ReadOptions

# Dates are held as the seconds from 1970 that the local clock showed.
TimeKind = Literal["dates", "numbers"]
_PER_SECOND = {"ms": 1e3, "us": 1e6, "ns": 1e9}


def local_times(
    column: Any, name: str, locate: Callable[[int], str], options: ReadOptions
) -> tuple[Array, TimeKind | None]:
    """With NaN for a gap. Nothing but gaps is of no kind."""
    if isinstance(column, np.ndarray) or column.dtype.is_numeric():
        return columns.numbers(column, name, locate, options).astype(float, copy=False), "numbers"
    import polars as pl

    from truerate.io.readers.dates import looks_like_date, read_local_times
    from truerate.io.readers.numbers import is_gap, looks_numeric
    from truerate.io.series import is_text

    if is_text(column) or column.dtype == pl.Null:
        text = column.cast(pl.String).str.strip_chars().alias(name)
        text = text.set(is_gap(text, options), None)
        if not len(first := text.drop_nulls().head(200)):
            return np.full(len(text), np.nan), None
        if looks_numeric(first).any() and not looks_like_date(first).any():
            return columns.numbers(text, name, locate, options).astype(float, copy=False), "numbers"
        column = read_local_times(text, locate)
    if column.dtype == pl.Date:
        return column.to_physical().to_numpy() * 86_400.0, "dates"
    if not isinstance(column.dtype, pl.Datetime):
        raise InputError(f"{quoted(name)} holds {column.dtype}. Give dates, time stamps or numbers.")
    local = column.dt.replace_time_zone(None) if column.dtype.time_zone else column
    return (local.to_physical() // int(_PER_SECOND[column.dtype.time_unit])).cast(float).to_numpy(), "dates"
