"""A raw table as a matrix of numbers, with everything learnt from the training rows alone."""

from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, TransformerMixin

from truerate.engine.batch import Array

# Rarer values of a text column share one level, so that the matrix stays narrow.
MOST_CATEGORIES = 50


def is_quantity(column: pl.Series) -> bool:
    return column.dtype.is_numeric() or column.dtype.is_temporal() or column.dtype == pl.Boolean


def as_quantity(column: pl.Series) -> Array:
    """Float64, with NaN for a gap and for an infinity."""
    values = (column.to_physical() if column.dtype.is_temporal() else column).cast(pl.Float64).to_numpy()
    return np.where(np.isfinite(values), values, np.nan) if np.isinf(values).any() else values


def _as_text(column: pl.Series) -> pl.Series:
    column = column.to_physical() if column.dtype.is_temporal() else column
    return column.cast(pl.String).fill_null("").alias("value")


def _as_category(text: pl.Series) -> pl.Series:
    """It is slow, so it is given each spelling once."""
    return text.str.strip_chars().str.normalize("NFC").str.to_lowercase()


class Levels(NamedTuple):
    """The commonest values of a column, a gap among them."""

    values: list[str]

    @classmethod
    def of(cls, column: pl.Series) -> Self:
        counts = _as_text(column).value_counts()
        counts = counts.with_columns(_as_category(counts["value"])).group_by("value").sum()
        return cls(
            counts.sort(["count", "value"], descending=[True, False])["value"].head(MOST_CATEGORIES).to_list()
        )

    def codes(self, column: pl.Series) -> Array:
        """Any other value gets the code after the last."""
        text = _as_text(column)
        spellings = text.unique()
        known = _as_category(spellings).cast(pl.Enum(self.values), strict=False).to_physical().cast(pl.Int64)
        return text.replace_strict(
            spellings, known.fill_null(len(self.values)), return_dtype=pl.Int64
        ).to_numpy()


class Scale(NamedTuple):
    median: float
    mean: float
    deviation: float
    has_gaps: bool

    @classmethod
    def of(cls, values: Array) -> Self:
        present = values[~np.isnan(values)]
        if not len(present):
            return cls(0.0, 0.0, np.inf, has_gaps=False)
        # An infinite deviation turns a constant column into zeros, whatever later rows hold.
        deviation = present.std() if present.min() < present.max() else np.inf
        return cls(float(np.median(present)), present.mean(), deviation, len(present) < len(values))

    def standardised(self, values: Array) -> Array:
        return (values - self.mean) / self.deviation


def _with_calendar(frame: pl.DataFrame) -> list[pl.Series]:
    """A date is a trend, and also a month and a day of the week; a time stamp is an hour too."""
    columns = frame.get_columns()
    for column in frame.get_columns():
        if column.dtype in (pl.Date, pl.Datetime):
            columns += [column.dt.month().cast(pl.String), column.dt.weekday().cast(pl.String)]
            columns += [column.dt.hour().cast(pl.String)] if column.dtype == pl.Datetime else []
    return columns


class TableEncoder(TransformerMixin, BaseEstimator):
    """Quantities are standardised, with the median and a mark for a gap. Categories get a column each."""

    def __init__(self, standardise: bool = True) -> None:
        """Without `standardise`, quantities and their gaps stay as they are."""
        self.standardise = standardise

    def fit(self, X: pl.DataFrame, y: Any = None) -> Self:
        self.parts_ = [self._part(column) for column in _with_calendar(X)]
        return self

    def _part(self, column: pl.Series) -> Scale | Levels:
        if not is_quantity(column):
            return Levels.of(column)
        return Scale.of(as_quantity(column)) if self.standardise else Scale(np.nan, 0.0, 1.0, has_gaps=False)

    def transform(self, X: pl.DataFrame) -> Array:
        widths = [len(part.values) if isinstance(part, Levels) else 1 + part.has_gaps for part in self.parts_]
        matrix, start = np.zeros((len(X), sum(widths)), order="F"), 0
        for part, column, width in zip(self.parts_, _with_calendar(X), widths, strict=True):
            if isinstance(part, Levels):
                codes = part.codes(column)
                rows = np.flatnonzero(codes < width)
                matrix[rows, start + codes[rows]] = 1
            else:
                values = as_quantity(column)
                gaps = np.isnan(values)
                matrix[:, start] = part.standardised(np.where(gaps, part.median, values))
                if part.has_gaps:
                    matrix[:, start + 1] = gaps
            start += width
        return matrix
