"""What a condition says, and which rows meet it."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import partial
from itertools import islice
from typing import Any, NamedTuple, cast

import numpy as np
import polars as pl

from truerate.encoding.columns import Coded, coded
from truerate.encoding.labels import GAP_WORDS, Labels, spelling
from truerate.engine.batch import Array
from truerate.errors import InputError, quoted
from truerate.io.readers.dates import read_dates
from truerate.io.readers.frames import as_numbers
from truerate.io.readers.numbers import NumberReader, is_gap
from truerate.io.series import is_text, without_nulls
from truerate.io.table import locate_row
from truerate.options import ReadOptions, as_list
from truerate.results.rows import Record
from truerate.rules.text import FEW_VALUES


class Condition(NamedTuple):
    column: str
    # "=", "!=", "<=", ">" or "missing".
    op: str
    # A category, a number, a date in ISO form, or None.
    value: Any = None

    def __str__(self) -> str:
        return f"{self.column} is missing" if self.op == "missing" else " ".join(map(str, self))


def described(conditions: Sequence[Condition], options: ReadOptions) -> Record:
    """A rule as a report holds it, with all that `rule_expression` needs."""
    rule: Record = {
        "text": " and ".join(map(str, conditions)),
        "conditions": [condition._asdict() for condition in conditions],
    }
    if options.missing_values is not None:
        rule["missing_values"] = [str(each) for each in as_list(options.missing_values)]
    return rule


def rule_expression(rule: Mapping[str, Any]) -> pl.Expr:
    """One of `report.rules` or `report.weak_spots` as a Polars expression that is true or false, never null.

        frame.filter(rule_expression(report.rules[0]))

    Gaps, spellings of a category, and numbers or dates held as text are read as they were in the search.
    """
    if not isinstance(rule, Mapping) or not rule.get("conditions"):
        raise InputError(
            f"{quoted(rule)} is not a rule. Give one entry of report.rules or report.weak_spots."
        )
    options = ReadOptions(missing_values=rule.get("missing_values"))
    conditions = [Condition(**each) for each in rule["conditions"]]
    return pl.all_horizontal(
        pl.selectors.by_name(each.column).map_batches(partial(_meets_as_series, each, options), pl.Boolean)
        for each in conditions
    ).alias("rule")


def _meets_as_series(condition: Condition, options: ReadOptions, series: pl.Series) -> pl.Series:
    return pl.Series(meets(series, condition, options))


def covered(frame: pl.DataFrame, conditions: Sequence[Condition], options: ReadOptions) -> Array:
    return np.logical_and.reduce([meets(frame[each.column], each, options) for each in conditions])


def meets(series: pl.Series, condition: Condition, options: ReadOptions) -> Array:
    _, op, value = condition
    if not series.count():
        return np.full(len(series), op == "missing")
    if series.dtype.is_numeric():
        series = NumberReader(options).without_gaps(series)
    if op in ("<=", ">"):
        if isinstance(value, str):
            series, value = _dates(series, options), datetime.fromisoformat(value)
        elif is_text(series):
            series = as_numbers(series, locate_row, options)
        series = quantities(series)
        met = series <= value if op == "<=" else series > value
        return (met.fill_null(False) if met.has_nulls() else met).to_numpy()
    if op == "missing" and not is_text(series):
        return series.is_null().to_numpy()
    values, labels = categories(series), Labels([{}])
    keys = category_keys(values, labels, options)
    if op == "missing":
        return values.looked_up([not key for key in keys], bool)
    wanted = labels.key(value)
    return values.looked_up([bool(key) and (key == wanted) == (op == "=") for key in keys], bool)


def quantities(series: pl.Series) -> pl.Series:
    """Dates as time stamps in UTC, times of day and durations as seconds, and numbers as they are."""
    if isinstance(series.dtype, pl.Datetime) and series.dtype.time_zone:
        series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    if series.dtype in (pl.Date, pl.Datetime):
        return series.cast(pl.Datetime("us"))
    if series.dtype in (pl.Time, pl.Duration):
        return series.cast(pl.Duration("us")).cast(pl.Int64) / 1e6
    return (
        series.cast(pl.Float64) if series.dtype in (pl.Decimal, pl.Int128, pl.Float16, pl.Boolean) else series
    )


def _dates(series: pl.Series, options: ReadOptions) -> pl.Series:
    if series.dtype in (pl.Date, pl.Datetime):
        return series
    text = series.cast(pl.String).str.strip_chars()
    text = text.set(is_gap(text, options), None)
    dates = read_dates(text, locate_row, required=True) if text.count() else None
    return text.cast(pl.Date) if dates is None else dates


def categories(series: pl.Series) -> Coded:
    if not is_text(series) and not series.dtype.is_temporal():
        return coded(series, len(series))  # type: ignore[return-value]
    if not isinstance(series.dtype, pl.Categorical | pl.Enum):
        series = series.cast(pl.String).cast(pl.Categorical(pl.Categories.random()))
    # Polars has coded the text already, so only the distinct values need looking at.
    codes, names = series.to_physical(), cast(pl.Categorical | pl.Enum, series.dtype).categories
    gap = int(cast(int, codes.max()) if codes.count() else -1) + 1
    rows = (codes.cast(pl.UInt32).fill_null(gap) if codes.has_nulls() else codes).to_numpy()
    if gap <= FEW_VALUES:
        return Coded(rows, [*islice(names, gap), None])
    # Columns may share their categories, so most of these may have no row.
    distinct = without_nulls(series.unique(maintain_order=True))
    positions = np.full(gap + 1, len(distinct), np.min_scalar_type(len(distinct)))
    positions[distinct.to_physical().to_numpy()] = np.arange(len(distinct))
    return Coded(positions.take(rows), [*distinct.to_list(), None])


def category_keys(values: Coded, labels: Labels, options: ReadOptions) -> list[str]:
    """For each raw value, a key that all its spellings share. It is empty for a gap."""
    given = options.missing_values
    gaps = GAP_WORDS if given is None else {spelling(each).casefold() for each in as_list(given)}
    return ["" if spelling(value).casefold() in gaps else labels.key(value) for value in values.values]
