"""Whole numbers for the identifiers of groups and rows, of which there may be millions."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from truerate.encoding.labels import spelling
from truerate.engine.batch import Array, Batch
from truerate.engine.units import without_gaps
from truerate.errors import InputError, quoted

if TYPE_CHECKING:
    import polars as pl


def unit_codes(
    column: Any, name: str, locate: Callable[[int], str], missing_values: Sequence[Any] = ()
) -> Array:
    """From 0, in the identifiers' sorted order and not the rows'."""
    import polars as pl

    from truerate.encoding.case_ids import as_integers
    from truerate.io.readers.frames import as_series

    def plain(ids: pl.Series) -> pl.Series:
        return whole if ids.dtype == pl.String and (whole := as_integers(ids)) is not None else ids

    given = plain(as_series(column, name))
    if given.dtype.is_integer() and len(given) and not (missing_values or given.has_nulls()):
        low, high = cast(int, given.min()), cast(int, given.max())
        if high - low < 16 * len(given) and -(2**62) < low < 2**62:
            codes = given.cast(pl.Int64).to_numpy()
            return without_gaps(codes - low if low else codes)
    return _numbered(given, lambda ids: plain(ids).rank("dense") - 1, name, locate, missing_values)


def unit_hashes(
    column: Any, name: str, locate: Callable[[int], str], missing_values: Sequence[Any] = ()
) -> Array:
    """The same 64 bits in every chunk, for rows that never come together."""
    from truerate.io.readers.frames import as_series

    def hashes(ids: "pl.Series") -> "pl.Series":
        return ids.hash().reinterpret(signed=True).set(ids.is_null(), None)

    return _numbered(as_series(column, name), hashes, name, locate, missing_values)


def _numbered(
    given: "pl.Series",
    number: "Callable[[pl.Series], pl.Series]",
    name: str,
    locate: Callable[[int], str],
    missing_values: Sequence[Any],
) -> Array:
    import polars as pl

    from truerate.encoding.case_ids import FILL_IN
    from truerate.io.series import is_text

    # Text is slow to clean and to sort, so that is done for each distinct value once.
    ids = distinct = given.alias("").unique() if is_text(given) else given.alias("")
    if ids.dtype.is_float():
        ids = ids.fill_nan(None)
    elif is_text(given):
        ids = ids.cast(pl.String).str.strip_chars().str.normalize("NFC").replace("", None)
    if missing_values:
        text = ids.cast(pl.String).str.to_lowercase().str.strip_suffix(".0")
        ids = ids.set(text.is_in([spelling(each).lower() for each in missing_values]), None)
    numbers = (
        given.alias("").replace_strict(distinct, number(ids))
        if is_text(given) and len(given)
        else number(ids)
    )
    if numbers.has_nulls():
        raise InputError(
            f"{locate(int(numbers.is_null().arg_max() or 0))}: {quoted(name)} is empty. {FILL_IN}"
        )
    return numbers.to_numpy().astype(np.int64)


def distinct_rows(batch: Batch) -> float:
    """How many rows the repeated predictions are of. NaN if an id comes twice in one fold."""
    row, fold = without_gaps(cast(Array, batch.columns.get("row", batch.unit))), cast(Array, batch.fold)
    pairs = np.sort(row * (int(fold.max(initial=0)) + 1) + fold)
    copies = np.zeros(len(row))
    copies[row] = 1.0 if batch.count is None else batch.count
    return np.nan if (pairs[1:] == pairs[:-1]).any() else float(copies.sum())


def repetition(predictions: float, distinct: float, name: str) -> float:
    if np.isnan(distinct):
        raise InputError(
            f"{quoted(name)} has the same id twice in one fold. If the folds were repeated, add --repeat."
        )
    return predictions / distinct


def without_ids(batch: Batch, name: str) -> Batch:
    """Without folds, ids only tell the cases apart."""
    option = "row" if "row" in batch.columns else "unit"
    if int(without_gaps(batch.columns[option]).max(initial=-1)) + 1 < len(batch):
        raise InputError(
            f"{quoted(name)} has the same id twice. Give each case once, or add --fold and --repeat."
        )
    return batch.with_columns(**{option: None})
