"""Telling a column that names its rows from one that describes them."""

import re
import unicodedata

import numpy as np
import polars as pl

from truerate.io.series import is_text, without_nulls
from truerate.limits import MAX_INFERRED_CLASSES

_ID_ENDINGS = frozenset({"id", "uuid", "guid", "key", "identifier", "ssn", "mrn", "email", "phone", "iban"})
# These also end the names of quantities, so they count only where no value comes twice.
_NUMBER_ENDINGS = frozenset({"no", "nr", "code", "row", "rownames", "idx"})
# Alone or before "number". Writers give the last few to a column of row numbers.
_NUMBERED_THINGS = frozenset(
    {
        *("account", "case", "customer", "invoice", "order", "participant", "patient", "person", "phone"),
        *("record", "respondent", "sample", "serial", "subject", "user", "obs", "observation", "line"),
        *("row", "rowid", "rownum", "index", "unnamed", "index level", ""),
    }
)
# Numbers on these scales may be long and never tie, and are still measurements.
_SCALES = frozenset(
    {
        *("age", "date", "day", "hour", "minute", "month", "second", "time", "week", "year"),
        *("timestamp", "datetime", "epoch", "ts", "at", "created", "updated"),
    }
)
# Fewer rows than this can all differ by chance.
_FEWEST_ROWS = 10
# An identifier may repeat, as a customer's does; with more rows each than this, it is a category.
_MOST_ROWS_EACH = 50
# Numbers that would tie this often by chance, and never do, are no measurements.
_EXPECTED_TIES = 10
_SIX_DIGITS = 100_000
_GLANCE = 50_000


def is_identifier(series: pl.Series) -> bool:
    """Whether a column holds names, ids, row numbers, free text or other codes of single cases."""
    values = possible_codes(series)
    if values is None or len(values) < _FEWEST_ROWS:
        return False
    words = words_of(series.name)
    named_id = words[-1] in _ID_ENDINGS or words[0] == "id"
    if not values.dtype.is_numeric():
        # Codes of single cases would show in any thousand rows.
        if (
            not named_id
            and len(values) > _GLANCE
            and values.gather_every(len(values) // 997).n_unique() < 100
        ):
            return False
        distinct = values.n_unique()
        many = distinct > max(MAX_INFERRED_CLASSES, len(values) / (_MOST_ROWS_EACH if named_id else 2))
        return many or distinct == len(values)
    if named_id:
        distinct = values.n_unique()
        return distinct > max(MAX_INFERRED_CLASSES, len(values) / _MOST_ROWS_EACH) or distinct == len(values)
    glance = values.head(_GLANCE)
    if glance.n_unique() < len(glance) or values.n_unique() < len(values):
        return False
    thing = " ".join(word for word in words if word not in ("number", "num"))
    # The reader calls a column without a header "(column 1)".
    if words[-1] in _NUMBER_ENDINGS or thing in _NUMBERED_THINGS or series.name == "(column 1)":
        return not series.name.isdecimal()
    return not is_scale(words) and _look_assigned(values.cast(pl.Float64).to_numpy())


def possible_codes(series: pl.Series) -> pl.Series | None:
    """The values without their gaps, if they are text or whole numbers."""
    if not series.dtype.is_float():
        return without_nulls(series) if is_text(series) or series.dtype.is_numeric() else None
    if len(series) and (series[0] or 0) % 1 > 0:
        # One fraction settles it, which keeps a table of thousands of measurements quick.
        return None
    values = without_nulls(series).drop_nans()
    glance = values.head(_GLANCE)
    return None if (glance != glance.floor()).any() else values


def _look_assigned(numbers: np.ndarray) -> bool:
    """Whether numbers that all differ are ids. Planned ones, such as doses, are in order or fill their range."""
    if not np.abs(numbers).max() < 2**62:
        return False
    steps = np.diff(numbers).astype(np.int64)
    places = np.ptp(numbers) / max(np.gcd.reduce(steps), 1) + 1
    if len(numbers) ** 2 / (2 * places) <= _EXPECTED_TIES:
        return False
    is_long = numbers.min() >= _SIX_DIGITS and places > np.ptp(numbers)
    return bool(is_long or (places > 2 * len(numbers) and steps.min() < 0 < steps.max()))


def is_scale(words: list[str]) -> bool:
    return any(word in _SCALES or word.removesuffix("s") in _SCALES for word in words)


def words_of(name: str) -> list[str]:
    """The words of customer_id, CustomerID and "Customer id" alike, without accents."""
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name.replace("ß", "ss")))
    words = re.findall(r"IDs\b|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_A-Za-z]+", plain)
    return [word.lower() for word in words] or [""]
