"""Dates and time stamps written as text. The order of day and month is never guessed."""

import polars as pl

from truerate.errors import InputError, quoted
from truerate.io.readers.read_state import Locate

_OFFSET = r"(?:Z|UTC|GMT|[+-][0-9]{2}(?::?[0-9]{2})?)"
STAMP = (
    r"^(?<a>[0-9]{1,4}|[A-Za-z]{3,9})(?<between>[-/. ]) ?(?<b>[0-9]{1,2}|[A-Za-z]{3,9})"
    r"(?:(?:[-/. ]|, ) ?(?<c>[0-9]{1,4}))?"
    r"(?:(?:T|,? +)(?<hour>[0-9]{1,2}):(?<minute>[0-5][0-9])(?::(?<second>[0-5][0-9](?:[.,][0-9]+)?))?"
    rf" ?(?<half>[AaPp][Mm])? ?(?<zone>{_OFFSET})?)?$"
)
_ISO = (
    rf"^[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}(?:[T ][0-9]{{2}}:[0-9]{{2}}:[0-9]{{2}}(?:\.[0-9]+)? ?{_OFFSET}?)?$"
)
_ZONE = rf"(:[0-9.,]+(?: ?[AaPp][Mm])?) ?{_OFFSET}$"
# Each way to read a date's parts, which are joined by spaces. A month alone stands for its first day.
FULL_YEAR_FORMATS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %B %Y", "%B %d %Y", "%Y %B %d")
SHORT_YEAR_FORMATS = ("%d %m %y", "%m %d %y", "%y %m %d", "%d %B %y", "%B %d %y")
MONTH_FORMATS = ("%Y %m", "%m %Y", "%B %Y", "%Y %B")
REMEDY = "Write dates year first, such as 2024-01-31."


def looks_like_date(text: pl.Series) -> pl.Series:
    parts = text.str.extract_groups(STAMP).struct.unnest()
    # Without a year of four digits, 1.2.10 and 10-15 are more likely a version and a range.
    has_year = text.str.contains("[12][0-9]{3}") | (parts["c"].is_not_null() & (parts["between"] != "."))
    return (parts["a"].is_not_null() & has_year).fill_null(False)


def read_dates(text: pl.Series, locate: Locate, *, required: bool) -> pl.Series | None:
    """Stripped text with null for gaps, as dates or time stamps. None if it is neither and need not be."""
    distinct = text.drop_nulls().unique(maintain_order=True)
    parts = distinct.str.extract_groups(STAMP).struct.unnest()
    days = parts.select(pl.concat_str("a", "b", "c", separator=" ", ignore_nulls=True)).to_series()
    readings = _readings(days)
    fewest = min(state.null_count() for state in readings.values())
    best = [state for state in readings.values() if state.null_count() == fewest]
    stamps = _with_time(best[0], parts)

    def refusal(wrong: pl.Series, cause: str) -> InputError:
        cell = distinct.filter(wrong)[0]
        place = f"{locate(text.index_of(cell) or 0)}, column {quoted(text.name)}"
        return InputError(f"{place}: {quoted(cell)} {cause}. {REMEDY}")

    if stamps.has_nulls():
        if not required:
            return None
        raise refusal(stamps.is_null(), "is not a date" + " like the others" * (fewest < len(days)))
    for other in best[1:]:
        if (differs := other != best[0]).any():
            raise refusal(
                differs, "can be read in more than one order of day and month, as can the whole column"
            )
    return text.replace_strict(distinct, stamps, default=None, return_dtype=stamps.dtype)


def read_local_times(text: pl.Series, locate: Locate) -> pl.Series:
    """Like `read_dates`, but as the local clock showed them: offsets are dropped, so no row changes its day."""
    if text.str.contains(_ISO).all():
        # Most logs are written so, and a million different stamps need no pattern taken apart.
        width = text.str.len_bytes().max()
        form = "%Y-%m-%d" + " %H:%M:%S" * (width != len("2024-01-31"))
        stamps = text.str.slice(0, 19).str.replace("T", " ", literal=True).str.to_datetime(form, strict=False)
        if stamps.null_count() == text.null_count():
            return stamps
    found = read_dates(text.str.replace(_ZONE, "${1}"), locate, required=True)
    assert found is not None
    return found


def _readings(days: pl.Series) -> dict[str, pl.Series]:
    distinct = days.unique()
    readings: dict[str, pl.Series] = {}
    for form in (*FULL_YEAR_FORMATS, *SHORT_YEAR_FORMATS, *MONTH_FORMATS):
        shape = form.replace("%Y", "[0-9]{4}").replace("%y", "[0-9]{2}").replace("%B", "[A-Za-z]+")
        fits = distinct.str.contains(
            "^" + shape.replace("%d", "[0-9]{1,2}").replace("%m", "[0-9]{1,2}") + "$"
        )
        if readings and not fits.any():
            continue
        fitting, no_day = distinct.filter(fits), "%d" not in form
        dates = (fitting + " 1" * no_day).str.to_date(form + " %d" * no_day, strict=False)
        readings[form] = days.replace_strict(fitting, dates, default=None, return_dtype=pl.Date)
    return readings


def _with_time(dates: pl.Series, parts: pl.DataFrame) -> pl.Series:
    """Adds the time of day, if any cell has one. Times with an offset become UTC."""
    if parts["hour"].null_count() == len(parts):
        return dates
    hour, half = pl.col("hour").cast(pl.Int64).fill_null(0), pl.col("half").str.to_lowercase()
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
    offset = pl.col("zone").str.replace(":", "").str.pad_end(5, "0").cast(pl.Int64, strict=False).fill_null(0)
    offset_minutes = offset.sign() * (offset.abs() // 100 * 60 + offset.abs() % 100)
    minutes = hour * 60 + pl.col("minute").cast(pl.Int64).fill_null(0) - offset_minutes
    seconds = pl.col("second").str.replace(",", ".").cast(pl.Float64).fill_null(0)
    elapsed = pl.duration(minutes=minutes, microseconds=(seconds * 1e6).round().cast(pl.Int64))
    stamps = parts.select(
        pl.when(hour < 24).then(pl.lit(dates).cast(pl.Datetime("us")) + elapsed)
    ).to_series()
    # A spreadsheet gives each plain date a time of midnight.
    return stamps.dt.date() if (stamps == stamps.dt.truncate("1d")).all() else stamps
