"""The segments of a `by` column: its labels, ranges of its numbers, or two columns crossed."""

import math
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from truerate.encoding.columns import Coded, coded, has_fractions
from truerate.encoding.labels import GAP_WORDS, Labels, is_number, natural_order, spelling
from truerate.engine.batch import Array
from truerate.errors import quoted
from truerate.limits import MAX_INFERRED_CLASSES, MAX_SEGMENTS
from truerate.options import ReportOptions
from truerate.results.notes import Note

NO_SEGMENT = "(missing)"
_RANGES = 5
# Whole numbers are codes, such as a store's, unless they are named as a measurement. Their type says nothing, since
# one gap makes floats of a pandas column.
_MEASUREMENT = re.compile(
    r"(?i)(?<![a-z])(age(?!n)|amount|balance|bmi|count(?![ery])|days|distance|duration|height|hours|income|length"
    r"|minutes|months|price|revenue|salary|score|spend|tenure|weight|years)"
)
_CODE = re.compile(r"(?i:(?<![a-z])(id|code|zip|no|hour|day|week|month|year)(?![a-z]))|I[dD]$")
# Numbers are rounded down to the fewest digits that leave this many different ones, so that counting them takes
# little room. The cuts have no more digits than any chunk kept, so no row is on the wrong side of one.
_ENOUGH, _MOST_DIGITS, _GLANCE = 100, 15, 5000
_FRACTION = re.compile(r"\s*[-+]?[0-9]*([.,][0-9]*[1-9][0-9]*([eE].*)?|[eE]-[0-9]+)\s*")
_RANGE = re.compile(r"under \S+|(-?[0-9.]+) (?:to under \S+|and over)")


class Partition(NamedTuple):
    names: tuple[str, ...]
    # Each raw value's position among the names.
    codes: dict[Any, int]
    notes: list[Note]


def scan_segments(
    column: Any, name: str, code: Callable[[Any], Coded | None], ranges: int | None
) -> tuple[Coded | None, set[str]]:
    """The labels, or None for too many; and the facts that `segment_partition` needs. Crossed labels are tuples."""
    is_crossed = hasattr(column.dtype, "fields") and not isinstance(column, np.ndarray)
    parts = [(each, each.name) for each in column.struct.unnest()] if is_crossed else [(column, name)]
    found, facts = [], set[str]()
    for at, (part, title) in enumerate(parts):
        labels = code(part)
        facts |= {f"float32 {at}"} if _is_float32(part) else set()
        if labels is None or (
            len(labels.values) > MAX_INFERRED_CLASSES and _may_be_cut(labels.values, title, ranges)
        ):
            numbers = _as_numbers(part)
            if numbers is not None and _is_cut(title, has_fractions(numbers), ranges):
                glance = numbers[:: len(numbers) // _GLANCE + 1]
                is_varied = len(np.unique(glance)) > 2 * _ENOUGH
                digits = _digits(glance if is_varied else numbers, 2 / 3, is_crossed=is_crossed)
                labels = coded(_rounded_down(numbers, digits), MAX_SEGMENTS)
                facts.add(f"digits {at} {digits}")
        if labels is None:
            return None, facts
        found.append(labels)
    return _crossed(found) if is_crossed else found[0], facts


def _may_be_cut(values: Iterable[Any], name: str, ranges: int | None) -> bool:
    """Judged by the distinct values alone, which saves a pass over the rows of codes and names."""
    texts = (str(value) for value in values if type(value) is not int)
    return _is_cut(name, any(map(_FRACTION.fullmatch, texts)), ranges)


def _is_float32(column: Any) -> bool:
    return str(column.dtype).lower() == "float32"


def _as_numbers(column: Any) -> Array | None:
    """None if any cell is a word."""
    if _is_float32(column):
        return np.asarray(column)
    if isinstance(column, np.ndarray) or column.dtype.is_numeric():
        return np.asarray(column if isinstance(column, np.ndarray) else column.cast(float), float)
    if column.dtype.to_python() is not str:
        return None
    text = column.cast(str).str.strip_chars()
    numbers = text.str.replace(",", ".", literal=True).cast(float, strict=False)
    words = text.filter(numbers.is_null()).drop_nulls().str.to_lowercase()
    return numbers.to_numpy() if words.is_in(["", *GAP_WORDS]).all() else None


def _is_cut(name: str, has_fraction: bool, ranges: int | None) -> bool:
    if ranges is not None:
        return ranges > 0
    return has_fraction or bool(_MEASUREMENT.search(name) and not _CODE.search(name))


def _digits(numbers: Array, share: float, *, is_crossed: bool) -> int:
    """The fewest digits that keep `share` of the numbers apart. Crossed columns multiply, so get fewer."""
    distinct = np.unique(numbers)
    for digits in range(3 - is_crossed, _MOST_DIGITS):
        if len(np.unique(_rounded_down(distinct, digits))) >= min(_ENOUGH, share * len(distinct)):
            return digits
    return _MOST_DIGITS


def _rounded_down(numbers: Array, digits: int) -> Array:
    """To so many significant digits. The result is compared in the numbers' own type, lest 0.29 become 0.289."""
    with np.errstate(all="ignore"):
        wide = numbers.astype(float, copy=False)
        places = np.clip(digits - 1 - np.floor(np.log10(np.abs(wide))), -300, 300)
        # Only whole powers of ten are exact, so one of these is 1.
        up, down = 10.0 ** np.maximum(places, 0), 10.0 ** np.maximum(-places, 0)
        nearest = np.rint(wide * up / down)
        nearest -= (nearest * down / up).astype(numbers.dtype, copy=False) > numbers
        return np.where(np.isfinite(wide), nearest * down / up + 0.0, wide)


def _crossed(columns: list[Coded]) -> Coded | None:
    codes, values = np.zeros(len(columns[0].codes), np.int64), [tuple[Any, ...]()]
    for column in columns:
        pairs = coded(codes * len(column.values) + column.codes, MAX_SEGMENTS)
        if pairs is None:
            return None
        codes = pairs.codes.astype(np.int64)
        places = (divmod(pair, len(column.values)) for pair in pairs.values)
        values = [(*values[earlier], column.values[own]) for earlier, own in places]
    return Coded(codes.astype(np.min_scalar_type(len(values))), values)


def _place(name: str) -> tuple[Any, ...]:
    if found := _RANGE.fullmatch(name):
        return -1, float(found[1]) if found[1] and is_number(found[1]) else -math.inf
    return (2,) if name == NO_SEGMENT else natural_order(name)


def label_partition(counts: Counter[Any], name: str, spellings: str | None) -> Partition:
    if all(type(value) is int for value in counts):
        # Whole numbers have one spelling each.
        codes = {value: code for code, value in enumerate(sorted(counts))}
        return Partition(tuple(map(str, codes)), codes, [])
    labels = Labels([counts], spellings=spellings)
    keys = labels.in_order(labels.counts[0])
    if len(keys) < MAX_SEGMENTS // 10 and any("under " in key for key in keys):
        # Ranges come back as labels from cross-validation, and from its saved predictions.
        keys.sort(key=lambda key: [*map(_place, labels.name(key).split(","))])
    keys += [""] * any(not spelling(value) for value in counts)
    positions = {key: code for code, key in enumerate(keys)}
    names = tuple(labels.name(key) or NO_SEGMENT for key in keys)
    return Partition(
        names, {value: positions[labels.key(value)] for value in counts}, labels.notes(quoted(name))
    )


def segment_partition(counts: Counter[Any], name: str, facts: set[str], options: ReportOptions) -> Partition:
    is_crossed = isinstance(next(iter(counts), None), tuple)

    def of_column(own: Counter[Any], title: str, at: int) -> Partition:
        kept = [int(fact.split()[2]) for fact in facts if fact.startswith(f"digits {at} ")]
        numbers = _numbers_to_cut(own, title, options.ranges, is_rounded=bool(kept))
        if numbers is None:
            return label_partition(own, title, options.spellings)
        numbers = numbers.astype(np.float32 if f"float32 {at}" in facts else float)
        digits = min([*kept, _digits(numbers, 1, is_crossed=is_crossed)])
        return _ranges(own, _rounded_down(numbers, digits), options.ranges)

    if not is_crossed:
        return of_column(counts, name, 0)
    parts = []
    for at, title in enumerate(name.split(",")):
        own = Counter[Any]()
        for value, rows in counts.items():
            own[value[at]] += rows
        parts.append(of_column(own, title.strip(), at))
    cells = {
        value: tuple(part.codes[each] for part, each in zip(parts, value, strict=True)) for value in counts
    }
    positions = {cell: code for code, cell in enumerate(sorted({*cells.values()}))}
    names = (",".join(part.names[code] for part, code in zip(parts, cell, strict=True)) for cell in positions)
    notes = [note for part in parts for note in part.notes]
    return Partition(tuple(names), {value: positions[cell] for value, cell in cells.items()}, notes)


def _numbers_to_cut(counts: Counter[Any], name: str, ranges: int | None, *, is_rounded: bool) -> Array | None:
    """None for a column that is not cut."""
    if len(counts) <= MAX_INFERRED_CLASSES and not is_rounded:
        return None
    if not (is_rounded or _may_be_cut(counts, name, ranges)):
        return None
    texts = [spelling(value).replace(",", ".") for value in counts]
    if not all(is_number(text) or text.lower() in ("", "inf", "-inf", *GAP_WORDS) for text in texts):
        return None
    numbers = np.array(
        [float(text) if is_number(text) or "inf" in text.lower() else math.nan for text in texts]
    )
    return numbers if is_rounded or _is_cut(name, has_fractions(numbers), ranges) else None


def _ranges(counts: Counter[Any], numbers: Array, ranges: int | None) -> Partition:
    """About equally many rows in each."""
    order = np.argsort(numbers)[: np.count_nonzero(numbers == numbers)]
    through, count = np.array([*counts.values()])[order].cumsum(), ranges or _RANGES
    starts = numbers[order][through.searchsorted(through[-1] * np.arange(1, count) / count, "right")]
    cuts = sorted({*starts.tolist()} - {numbers[order[0]], math.inf})
    shown = [np.format_float_positional(cut, _MOST_DIGITS, fractional=False, trim="-") for cut in cuts]
    names = [f"{low} to under {high}" for low, high in pairwise(shown)]
    names = [f"under {shown[0]}", *names, f"{shown[-1]} and over"] if cuts else ["any number"]
    codes = [bisect_right(cuts, each) if each == each else len(names) for each in numbers.tolist()]
    return Partition(
        (*names, *[NO_SEGMENT] * (len(order) < len(codes))), dict(zip(counts, codes, strict=True)), []
    )
