"""Columns and frames that are already in memory."""

from collections.abc import Callable
from typing import Any

import polars as pl

from truerate.options import ReadOptions


def locate_row(row: int) -> str:
    return f"row {row} (counting from 0)"


def as_series(values: Any, name: str) -> pl.Series:
    return pl.Series(name, values, strict=False)


def as_numbers(series: pl.Series, locate: Callable[[int], str], options: ReadOptions) -> pl.Series:
    return series if series.dtype == pl.Float32 else series.cast(pl.Float64)
