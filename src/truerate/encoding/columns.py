"""One column as numbers, or as codes into its distinct values. NumPy arrays never pass through Polars."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from truerate.encoding.labels import is_number, missing_among, spelling
from truerate.engine import threads
from truerate.engine.batch import Array
from truerate.engine.sums import extent
from truerate.engine.threads import map_chunks
from truerate.limits import MAX_COUNT
from truerate.options import ReadOptions, as_list

# So many rows are enough to see that a column has too many distinct values, or has fractions.
_GLANCE = 50_000
_FEW_LABELS = 3
# Up to so many rows, a Python loop takes less time than starting Polars' engine.
_FEW_ROWS = 2_000


class Coded(NamedTuple):
    codes: Array
    # Python values, with None for a gap. Some may have no row.
    values: list[Any]

    def counts(self) -> list[int]:
        if len(self.values) == 2:
            ones = int(np.count_nonzero(self.codes))
            return [len(self.codes) - ones, ones]
        parts = map_chunks(
            lambda rows: np.bincount(self.codes[rows], minlength=len(self.values)), len(self.codes)
        )
        return np.sum(parts, axis=0).tolist()

    def looked_up(self, table: Sequence[Any], dtype: Any) -> Array:
        """Each row's entry in a table that has one per value."""
        entries = np.array(table, dtype)
        if entries.itemsize == self.codes.itemsize == 1 and list(table) == list(range(len(table))):
            return self.codes.view(dtype)
        found = np.empty(len(self.codes), dtype)
        map_chunks(lambda rows: entries.take(self.codes[rows], out=found[rows], mode="clip"), len(found))
        return found

    def with_gaps(self, missing_values: Iterable[Any]) -> "Coded":
        gaps = missing_among(self.values, missing_values)
        return Coded(self.codes, [None if gap else each for each, gap in zip(self.values, gaps, strict=True)])

    def rows_with(self, chosen: Callable[[Any], bool]) -> Array | None:
        """A mask of the rows whose value is chosen; None if there are none."""
        table = [chosen(value) for value in self.values]
        mask = self.looked_up(table, bool) if any(table) else None
        return mask if mask is not None and mask.any() else None


def as_column(values: Any, name: str) -> Any:
    """A plain NumPy vector of numbers or booleans where the values already are one, and else a Polars series."""
    plain = values
    if type(values) is list and values and type(values[0]) is float:
        plain = np.array(values) if set(map(type, values)) == {float} else values
    elif type(values).__name__ == "Series" and isinstance(values.dtype, np.dtype):
        plain = values.to_numpy()
    if type(plain) is np.ndarray and plain.ndim == 1 and plain.dtype.kind in "biuf" and plain.dtype.isnative:
        return plain
    from truerate.io.readers.frames import as_series

    return as_series(values, name)


def as_bits(values: Array) -> Array | None:
    """An array of nothing but 0 and 1 as booleans; None for any other."""
    if values.dtype.kind == "b":
        return values
    bits = np.empty(len(values), bool)

    def convert(rows: slice) -> bool:
        part = values[rows]
        return np.count_nonzero(np.equal(part, 1, out=bits[rows])) == np.count_nonzero(part)

    if len(values) > threads.CHUNK and not convert(slice(0, 1024)):
        return None
    return bits if all(map_chunks(convert, len(values))) else None


def is_numeric(column: Any) -> bool:
    return column.dtype.kind in "iuf" if isinstance(column, np.ndarray) else column.dtype.is_numeric()


def numbers(column: Any, name: str, locate: Callable[[int], str], options: ReadOptions) -> Array:
    """Float32 stays, all else becomes float64, and a gap is NaN."""
    if isinstance(column, np.ndarray) and options.missing_values is None:
        if column.dtype in (np.float32, np.float64):
            return column
        if column.dtype.kind not in "iu" or column.itemsize < 8 or max(map(abs, extent(column))) < MAX_COUNT:
            return column.astype(float)
    from truerate.io.readers.frames import as_numbers, as_series

    return as_numbers(as_series(column, name), locate, options).to_numpy()


def without_missing(matrix: Array, options: ReadOptions) -> Array:
    """With NaN for the numbers that the user has declared to be gaps."""
    declared = [float(text) for text in map(spelling, as_list(options.missing_values)) if is_number(text)]
    return np.where(np.isin(matrix, np.array(declared, matrix.dtype)), np.nan, matrix) if declared else matrix


def has_fractions(values: Array) -> bool:
    if values.dtype.kind != "f":
        return False

    def within(rows: slice) -> bool:
        return bool((values[rows] > np.floor(values[rows])).any())

    return within(slice(0, 1024)) or (len(values) > 1024 and any(map_chunks(within, len(values))))


def coded(column: Any, limit: int) -> Coded | None:
    """None if there are more distinct values than the limit."""
    if not isinstance(column, np.ndarray):
        import polars as pl

        if column.null_count() or not (
            column.dtype == pl.Boolean or column.dtype.is_float() or _is_plain_integer(column)
        ):
            return _coded_series(column.alias(""), limit)
        column = column.to_numpy()
    if (bits := as_bits(column)) is not None:
        return Coded(bits.view(np.uint8), [False, True] if column.dtype.kind == "b" else [0, 1])
    low, high = extent(column)
    if low > -MAX_COUNT and high < min(low + limit, MAX_COUNT) and not has_fractions(column):
        codes = np.empty(len(column), np.min_scalar_type(int(high - low)))
        wide = float if column.dtype.kind == "f" else np.int64
        map_chunks(
            lambda rows: np.subtract(column[rows], int(low), codes[rows], dtype=wide, casting="unsafe"),
            len(codes),
        )
        return Coded(codes, list(range(int(low), int(high) + 1)))
    from truerate.io.readers.frames import as_series

    return _coded_series(as_series(column, ""), limit)


def _is_plain_integer(series: Any) -> bool:
    return series.dtype.is_integer() and "128" not in str(series.dtype)


def _coded_series(series: Any, limit: int) -> Coded | None:
    import polars as pl

    if series.dtype == pl.Null:
        return Coded(np.zeros(len(series), np.uint8), [None])
    if (
        isinstance(series.dtype, pl.Enum)
        and len(listed := series.dtype.categories) <= limit
        and not series.null_count()
    ):
        return Coded(series.to_physical().to_numpy(), listed.to_list())
    if series.dtype == pl.String and len(series) <= _FEW_ROWS:
        words = series.to_list()
        known = {word: code for code, word in enumerate(dict.fromkeys(words))}
        return (
            Coded(np.array([*map(known.get, words)], np.uint16), list(known)) if len(known) <= limit else None
        )
    series = series.fill_nan(None) if series.dtype.is_float() else series
    values = series.head(_GLANCE).unique()
    if len(values) > limit + 1:
        return None
    if len(series) > _GLANCE and len(values) <= _FEW_LABELS and not series.null_count():
        # Comparing with a few labels is several times faster than hashing every row.
        matches = pl.DataFrame({"": series}).select(
            (pl.first() == pl.lit(value, series.dtype)).alias(str(code)) for code, value in enumerate(values)
        )
        if sum(match.sum() for match in matches) == len(series):
            codes = np.zeros(len(series), np.uint8)
            for code, match in enumerate(matches.get_columns()[1:], 1):
                codes += match.cast(pl.UInt8).to_numpy() * np.uint8(code)
            return Coded(codes, values.to_list())
    values = (series.unique() if len(series) > _GLANCE else values).drop_nulls()
    if len(values) > limit:
        return None
    if series.dtype == pl.String:
        positions = series.cast(pl.Enum(values)).to_physical().cast(pl.UInt32)
    else:
        positions = series.to_physical().replace_strict(
            values.to_physical(), pl.int_range(len(values), eager=True), default=None
        )
    filled = positions.fill_null(len(values)).to_numpy().astype(np.min_scalar_type(len(values)))
    # A float32 label reads as it was written, not as its nearest float64.
    listed = values.cast(pl.String).cast(pl.Float64) if values.dtype == pl.Float32 else values
    return Coded(filled, [*listed.to_list(), None] if series.null_count() else listed.to_list())
