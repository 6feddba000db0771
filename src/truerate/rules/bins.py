"""One column as a few bins, so that every condition on it is a run of bins or all but one."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from truerate.encoding.labels import Labels, spelling
from truerate.engine.batch import Array
from truerate.engine.binning import bin_codes
from truerate.errors import quoted
from truerate.io.series import is_text
from truerate.options import ReadOptions
from truerate.results.notes import Note
from truerate.rules import cuts
from truerate.rules.conditions import Condition, categories, category_keys, quantities


class Exact(NamedTuple):
    """What it takes to keep the best single condition among the bins, however many values a column has."""

    positive: Array
    g_values: Sequence[float]
    least_rows: int


@dataclass
class ColumnBins:
    name: str
    is_ordered: bool
    # Each row's bin. The bin after the last of `count` holds the gaps.
    codes: Array
    count: int
    # The cut above a bin, or its category.
    value: Callable[[int], Any]
    # How many bins a condition may name. One more may hold all the rarest categories.
    named: int
    notes: list[Note] = field(default_factory=list)

    def condition(self, code: int, negated: bool) -> Condition:
        if code == self.count:
            return Condition(self.name, "missing")
        ops = ("<=", ">") if self.is_ordered else ("=", "!=")
        return Condition(self.name, ops[negated], self.value(code))

    def rows_meeting(self, code: int) -> Array:
        """Which rows meet a bin's plain condition: `<=`, `=` or `missing`."""
        return self.codes <= code if self.is_ordered and code < self.count else self.codes == code


def is_category(series: pl.Series) -> bool:
    return is_text(series) or series.dtype == pl.Boolean


def ordered_bins(series: pl.Series, rows: Array, exact: Exact | None) -> ColumnBins:
    """Bin a column of numbers or dates. `rows` are the positions to search."""
    numbers = quantities(series)
    numbers = numbers if numbers.dtype.is_numeric() else numbers.to_physical()
    present: Array | slice = slice(None)
    if numbers.has_nulls():
        present = np.flatnonzero(numbers.is_not_null().to_numpy().take(rows))
        numbers = numbers.fill_null(0)
    values = numbers.to_numpy().take(rows[present])
    if not len(values):
        return ColumnBins(series.name, True, np.zeros(len(rows), np.uint16), 0, int, 0)
    ordered = _sorted(values)
    is_cut = ordered[1:] != ordered[:-1]
    if np.count_nonzero(is_cut) < cuts.MOST_CUTS:
        inner = np.flatnonzero(is_cut) + 1
    else:
        best = cuts.best_cuts(ordered, _sorted(values[exact.positive[present]]), *exact[1:]) if exact else []
        inner = np.append(cuts.quantile_cuts(ordered), np.array(best, np.intp))
    borders = np.unique(np.append(inner, [0, len(values)]))
    count = len(borders) - 1
    below, above = ordered[borders[1:] - 1], ordered[borders[1:-1]]
    codes = np.full(len(rows), count, np.uint16)
    codes[present] = bin_codes(values, below[:-1], np.uint16)
    dtype = series.dtype

    def value(code: int) -> Any:
        low, high = below[code], above[code] if code < len(above) else None
        if dtype in (pl.Date, pl.Datetime):
            return cuts.short_date(low, high, with_time=dtype != pl.Date)
        return cuts.short_number(low, high)

    return ColumnBins(series.name, True, codes, count, value, count)


def _sorted(values: Array) -> Array:
    # The stable sort of short integers is a radix sort, and much the faster.
    return np.sort(values, kind="stable" if values.itemsize <= 2 else None)


def category_bins(
    series: pl.Series, rows: Array, exact: Exact | None, options: ReadOptions, groups: Array | None = None
) -> ColumnBins:
    values = categories(series)
    counts = Counter(dict(zip(values.values, values.counts(), strict=True)))
    labels = Labels([+counts])
    keys = category_keys(values, labels, options)
    distinct = sorted(set(keys) - {""})
    position = {key: code for code, key in enumerate(distinct)}
    of_value = np.array([position.get(key, len(distinct)) for key in keys])
    raw = values.codes.take(rows)

    def sizes_of(codes: Array) -> Array:
        return np.bincount(of_value, np.bincount(codes, minlength=len(keys)), len(distinct) + 1)[:-1]

    sizes = sizes_of(raw)
    # A category that is all one group's would point to that group.
    offered = sizes if groups is None else sizes * _is_shared(of_value.take(raw), groups, len(distinct))
    kept = np.argsort(-offered, kind="stable")[: cuts.MOST_CUTS]
    if exact and len(distinct) > cuts.MOST_CUTS:
        kept = np.union1d(kept, _best_categories(sizes, sizes_of(raw[exact.positive]), exact))
    kept = np.sort(kept[offered[kept] > 0])
    count = len(kept) + bool(sizes[kept].sum() < sizes.sum())
    bin_of = np.full(len(distinct) + 1, len(kept), np.uint16)
    bin_of[kept], bin_of[-1] = np.arange(len(kept)), count

    def value(code: int) -> Any:
        key = distinct[kept[code]]
        example = values.values[keys.index(key)]
        if isinstance(example, float) and example.is_integer():
            return int(spelling(example))
        return example if isinstance(example, int | float) else labels.name(key)

    codes = bin_of[of_value].take(raw)
    return ColumnBins(series.name, False, codes, count, value, len(kept), labels.notes(quoted(series.name)))


def _is_shared(codes: Array, groups: Array, count: int) -> Array:
    """For each of `count` categories, whether its rows come from two groups or more."""
    example = np.zeros(count + 1, groups.dtype)
    example[codes] = groups
    return np.bincount(codes[groups != example[codes]], minlength=count + 1)[:count] > 0


def _best_categories(sizes: Array, tp: Array, exact: Exact) -> list[int]:
    """For each g, the categories of the best `=` and the best `!=`."""
    return [
        int(np.where((rows >= exact.least_rows) & (sizes > 0), hits / (rows - hits + g), -1).argmax())
        for rows, hits in ((sizes, tp), (sizes.sum() - sizes, tp.sum() - tp))
        for g in exact.g_values
    ]
