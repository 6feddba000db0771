"""What readers and joins ask of a Polars series, and how they put its parts together."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from contextlib import suppress

import polars as pl

from truerate.errors import unequal_entries


def is_text(series: pl.Series) -> bool:
    # A categorical type with categories of its own does not equal `pl.Categorical`.
    return isinstance(series.dtype, pl.String | pl.Categorical | pl.Enum)


def without_nulls(series: pl.Series) -> pl.Series:
    """`drop_nulls` plans a query even where there are none, which adds up over many columns."""
    return series.drop_nulls() if series.has_nulls() else series


def is_blank(text: pl.Series) -> pl.Series:
    if text.dtype != pl.String:
        return text.is_null()
    return (text.str.strip_chars() == "").fill_null(True)


def end_to_end(parts: Sequence[pl.Series]) -> pl.Series:
    """One column of several tables or batches, in a type that holds them all."""
    if len(parts) == 1:
        return parts[0]
    name, types = parts[0].name, [*dict.fromkeys(part.dtype for part in parts if part.dtype != pl.Null)]
    if any(dtype.is_nested() for dtype in types):
        # A part of nothing but gaps does not show the entries, so its type must not count.
        parts = [part if part.count() else pl.Series(name, [None] * len(part)) for part in parts]
        with suppress(pl.exceptions.PolarsError):
            if (whole := _concatenated(parts)).dtype != pl.List:
                return whole
        raise unequal_entries(name)
    enums = [dtype for dtype in types if isinstance(dtype, pl.Enum)]
    if len(enums) == len(types) > 1:
        labels = pl.Enum([*dict.fromkeys(label for dtype in enums for label in dtype.categories)])
        parts = [part if part.dtype == labels else part.cast(pl.String).cast(labels) for part in parts]
    elif len(types) > 1 and not _have_common_type(types):
        parts = [part.cast(pl.String) for part in parts]
    return _concatenated(parts)


def _have_common_type(types: Sequence[pl.DataType]) -> bool:
    """Numbers have, and so have dates and time stamps in one time zone."""
    if all(dtype in (pl.Date, pl.Datetime) for dtype in types):
        return len({getattr(dtype, "time_zone", None) for dtype in types}) == 1
    return all(dtype.is_numeric() for dtype in types)


def _concatenated(parts: Sequence[pl.Series]) -> pl.Series:
    return pl.concat([part.to_frame(parts[0].name) for part in parts], how="vertical_relaxed").to_series()


def locate_among(locators: Sequence[Callable[[int], str]], starts: Sequence[int]) -> Callable[[int], str]:
    """Where a row stands, from the same for each part and the row at which each part starts."""

    def locate(row: int) -> str:
        part = bisect_right(starts, row) - 1
        return locators[part](row - starts[part])

    return locate
