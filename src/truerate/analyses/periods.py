"""Cutting a column of times into periods."""

import math
import re
from datetime import date, datetime
from functools import partial
from itertools import count
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from truerate.encoding.labels import is_number
from truerate.engine.batch import Array, Batch
from truerate.engine.passes import Slices
from truerate.errors import InputError, flag, listing, quoted
from truerate.limits import MAX_PERIODS

UNITS = ("hour", "day", "week", "month", "quarter", "year")
# The default unit gives at most and at least so many periods, with so many rows in each on average.
_READABLE, _FEWEST, _ROWS_EACH = 60, 4, 50
# Up to so many different times are known one by one.
_MOST_DISTINCT = 400
_HOUR, _DAY = 3_600, 86_400
# For each unit: NumPy's own, how many of those it has, and the shift that makes a week start on Monday.
_STEPS = {
    "hour": ("h", 1, 0),
    "day": ("D", 1, 0),
    "week": ("D", 7, 3),
    "month": ("M", 1, 0),
    "quarter": ("M", 3, 0),
    "year": ("Y", 1, 0),
}


class Span(NamedTuple):
    first: float
    last: float
    # The different times; None where there are many.
    distinct: Array | None

    def __or__(self, other: "Span") -> "Span":
        few = self.distinct is not None and other.distinct is not None
        distinct = _if_few(np.union1d(self.distinct, other.distinct)) if few else None  # type: ignore[arg-type]
        return Span(min(self.first, other.first), max(self.last, other.last), distinct)


def _if_few(values: Array) -> Array | None:
    return values if len(values) <= _MOST_DISTINCT else None


def _span(_: int, batch: Batch) -> Span:
    time = batch.columns["time"]
    few = _if_few(np.unique(time[:: len(time) // (5 * _MOST_DISTINCT) + 1])) is not None
    distinct = _if_few(np.unique(time)) if few else None
    return Span(time.min(initial=np.inf), time.max(initial=-np.inf), distinct)


def span_of(rows: Slices) -> Span:
    return rows.reduce(_span, Span.__or__)[0]


class Periods(NamedTuple):
    # One of UNITS, or "period" for numbers.
    unit: str
    names: list[str]
    # On the column's own scale.
    starts: Array
    # Whether the rows cover only some of the first period, and of the last.
    part: tuple[bool, bool] = (False, False)
    # A step, such as a day, of which every period is a whole number. A look-up then replaces the binary search.
    tick: float = 0.0

    def code(self, batch: Batch) -> Array:
        time, dtype = batch.columns["time"], np.min_scalar_type(len(self.starts))
        if not self.tick:
            return (self.starts.searchsorted(time, "right") - 1).astype(dtype)
        ticks = np.diff(self.starts / self.tick, append=self.starts[-1] / self.tick + 1).astype(np.intp)
        table = np.arange(len(ticks), dtype=dtype).repeat(ticks)
        return table.take(((time - self.starts[0]) / self.tick).astype(np.intp), mode="clip")


class Calendar(NamedTuple):
    """How a column writes dates: as so many to the second from 1970, or with None as numbers such as 20240131."""

    per_second: float | None = 1.0

    def moment(self, number: float) -> np.datetime64:
        if self.per_second is None:
            return np.datetime64(datetime.strptime(f"{number:.0f}", "%Y%m%d"), "s")
        return np.datetime64(math.floor(number / self.per_second), "s")

    def numbers(self, moments: Any) -> Array:
        if self.per_second is None:
            return np.char.replace(np.datetime_as_string(moments, "D"), "-", "").astype(float)
        return np.asarray(moments).astype("datetime64[s]").astype(float) * self.per_second


def calendar_of(kind: str, span: Span) -> Calendar | None:
    """Numbers are taken for dates only on request, and only in a range in which no other reading is likely."""
    if kind == "dates":
        return Calendar()
    for per_second in (1.0, 1e3, 1e6, 1e9):
        if span.first / per_second >= 5e8 and span.last / per_second < 4e9:
            return Calendar(per_second)
    is_compact = partial(re.fullmatch, r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])\.0")
    return Calendar(None) if all(is_compact(str(end)) for end in span[:2]) else None


def periods_of(span: Span, kind: str, every: Any, column: str, rows: float) -> Periods:
    if not math.isfinite(span.last - span.first):
        raise InputError(f"{quoted(column)} has an infinite value. Mend it.")
    every = parse_every(every)
    if isinstance(every, float) and kind == "dates":
        raise InputError(f"{quoted(column)} holds dates, so {flag('every')} must be one of {listing(UNITS)}.")
    if kind == "dates" and every is None:
        return _readable(span, rows)
    if not isinstance(every, str):
        return _of_numbers(span, every, column)
    if calendar := calendar_of(kind, span):
        return _of_dates(span, calendar, every, column)
    are_years = every == "year" and 1000 <= span.first <= span.last < 3000
    if are_years or re.search(f"(?i)(?<![a-z]){every}", column):
        return _of_numbers(span, 1.0, column)._replace(unit=every)
    raise InputError(
        f"{quoted(column)} holds numbers from {span.first:g} to {span.last:g}, which say nothing of {every}s. "
        f"Give dates, or give {flag('every')} a width such as 7, or leave it out.{_serial_dates(span)}"
    )


def _serial_dates(span: Span) -> str:
    """Excel counts days from 1900, and a CSV file gets those counts where the column was not formatted."""
    hint = " If they are Excel's serial dates, format the column as dates and save the file again."
    return hint if 20_000 <= span.first <= span.last < 80_000 else ""


def parse_every(every: Any) -> str | float | None:
    if every is None or (unit := str(every).strip().lower()) in UNITS:
        return every and unit
    if not (is_number(unit) and float(unit) > 0):
        raise InputError(
            f"{flag('every')} must be one of {listing(UNITS)}, or a number, not {quoted(every)}."
        )
    return float(unit)


def _numbers_of(span: Span, calendar: Calendar, unit: str) -> tuple[int, int]:
    """The numbers of the first and the last period, counted from 1970."""
    code, size, shift = _STEPS[unit]
    first, last = (int(calendar.moment(end).astype(f"datetime64[{code}]").astype(int)) for end in span[:2])
    return (first + shift) // size, (last + shift) // size


def _of_dates(span: Span, calendar: Calendar, unit: str, column: str) -> Periods:
    (code, size, shift), (first, last) = _STEPS[unit], _numbers_of(span, calendar, unit)
    ends = [calendar.moment(end) for end in span[:2]]
    _check_count(last - first + 1, column, *(str(end)[:10] for end in ends))
    borders = (np.arange(first, last + 2) * size - shift).astype(f"datetime64[{code}]")
    names = np.char.replace(np.datetime_as_string(borders[:-1], "m" if unit == "hour" else "D"), "T", " ")
    starts = calendar.numbers(borders[:-1])
    # Rows that are stamped with their period, such as the first of each month, stand for all of it.
    is_stamped = span.distinct is not None and len(span.distinct) <= len(starts)
    slack = np.timedelta64(_HOUR // 12 if unit == "hour" else _HOUR if unit == "day" else _DAY, "s")
    early, late = ends[0] - borders[0] >= slack, borders[-1] - ends[1] > slack
    part = bool(early and not is_stamped), bool(late and not is_stamped)
    tick = (_HOUR if unit == "hour" else _DAY) * (calendar.per_second == 1)
    return Periods(unit, names.tolist(), starts, part, tick)


def _readable(span: Span, rows: float) -> Periods:
    """The shortest period that gives few enough of them, most with rows, and rows enough in each."""
    found = []
    for unit in UNITS:
        first, last = _numbers_of(span, Calendar(), unit)
        if last - first < _READABLE or unit == UNITS[-1]:
            periods = _of_dates(span, Calendar(), unit, "")
            filled = (
                span.distinct is None
                or 2 * len({*periods.starts.searchsorted(span.distinct, "right")}) > last - first
            )
            found += [periods] * (filled or unit == UNITS[-1])
    several = [each for each in found if len(each.names) >= _FEWEST] or found[:1]
    return next((each for each in several if rows >= _ROWS_EACH * len(each.names)), several[-1])


def _of_numbers(span: Span, width: float | None, column: str) -> Periods:
    first, last, distinct = span
    if width is None and distinct is not None and len(distinct) <= 2 * _READABLE:
        if (distinct % 1).any() or last - first >= 2 * len(distinct):
            return Periods("period", [*map(_written, distinct)], distinct)
        width = 1.0
    if width is None:
        power = 10.0 ** math.floor(math.log10((last - first) / _READABLE))
        width = next(step * power for step in (1, 2, 5, 10) if last - first <= step * power * _READABLE)
    _check_count((last - first) / width + 1, column, _written(first), _written(last))
    multiples = (float(f"{number * width:.15g}") for number in count(math.floor(first / width) - 1))
    starts = np.array([next(multiples) for _ in range(int((last - first) / width) + 4)])
    starts = starts[starts.searchsorted(first, "right") - 1 : starts.searchsorted(last, "right")]
    slack = max(width / 10, 1.0 if first % 1 == last % 1 == 0 else 0.0)
    part = bool(first - starts[0] > slack), bool(starts[-1] + width - last > slack)
    return Periods("period", [*map(_written, starts)], starts, part)


def _written(number: float) -> str:
    return np.format_float_positional(number, trim="-")


def _check_count(periods: float, column: str, first: str, last: str) -> None:
    if periods > MAX_PERIODS:
        raise InputError(
            f"{quoted(column)} runs from {first} to {last}, which makes {periods:,.0f} periods, and the limit is "
            f"{MAX_PERIODS:,}. Choose a longer one with {flag('every')}, or check for a wrong date."
        )


def time_of(given: Any, kind: str, span: Span, column: str) -> float:
    """A date or a number that the user gave, on the column's own scale."""
    text = given.isoformat() if isinstance(given, date) else str(given).strip()
    if kind == "numbers" and (isinstance(given, Real) or is_number(text)):
        return float(given)
    try:
        # A year or a month stands for its first day.
        whole = text + "-01" * {4: 2, 7: 1}.get(len(text), 0)
        moment = np.datetime64(datetime.fromisoformat(whole).replace(tzinfo=None))
    except ValueError:
        raise InputError(
            f"{flag('reference')} is {quoted(given)}. Give a date such as 2024-01-31, COLUMN=VALUE, or a report.json."
        ) from None
    if (calendar := calendar_of(kind, span)) is None:
        raise InputError(
            f"{quoted(column)} holds numbers, so {flag('reference')} must be a number too.{_serial_dates(span)}"
        )
    return float(calendar.numbers(moment))
