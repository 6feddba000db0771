"""Telling a column that names its rows from one that describes them."""

import re

import polars as pl

from truerate.limits import MAX_INFERRED_CLASSES

_ID_ENDINGS = frozenset({"id", "uuid", "guid", "key", "identifier", "ssn", "mrn", "email", "phone", "iban"})
# These also end the names of quantities, so they count only where no value comes twice.
_NUMBER_ENDINGS = frozenset({"no", "nr", "code", "row", "rownames", "idx"})
_NUMBERED_THINGS = frozenset(
    {"account", "case", "customer", "invoice", "order", "patient", "phone", "record", "row", "serial"}
)
# A series with one row for each of these is evenly spaced, and still a measurement.
_SCALES = frozenset({"age", "date", "day", "hour", "minute", "month", "second", "time", "week", "year"})
# Fewer rows than this can all differ by chance.
_FEWEST_ROWS = 10
# An identifier may repeat, as a customer's does; with more rows each than this, it is a category.
_MOST_ROWS_EACH = 50
# Measurements that are expected to tie this often, and never do, were handed out and not measured.
_EXPECTED_TIES = 10
_GLANCE = 50_000


def is_identifier(series: pl.Series) -> bool:
    """Whether a column holds names, ids, row numbers, free text or other codes of single cases."""
    is_text = series.dtype in (pl.String, pl.Categorical, pl.Enum)
    if not (is_text or series.dtype.is_numeric()):
        return False
    if series.dtype.is_float() and len(series) and (series[0] or 0) % 1 > 0:
        # One fraction settles it, which keeps a table of thousands of measurements quick.
        return False
    values = series.drop_nulls().drop_nans() if series.dtype.is_float() else series.drop_nulls()
    if len(values) < _FEWEST_ROWS:
        return False
    words = _words(series.name)
    named_id = words[-1] in _ID_ENDINGS or words[0] == "id"
    if is_text:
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
    glance = values.head(_GLANCE)
    if series.dtype.is_float() and (glance != glance.floor()).any():
        return False
    if named_id:
        distinct = values.n_unique()
        return distinct > max(MAX_INFERRED_CLASSES, len(values) / _MOST_ROWS_EACH) or distinct == len(values)
    if glance.n_unique() < len(glance) or values.n_unique() < len(values):
        return False
    if words[-1] in _NUMBER_ENDINGS or (words[-1] in ("number", "num") and words[0] in _NUMBERED_THINGS):
        return True
    if any(word.removesuffix("s") in _SCALES for word in words):
        return False
    span = float(values.max()) - float(values.min()) + 1  # type: ignore[arg-type]
    return span == len(values) or len(values) ** 2 / (2 * span) > _EXPECTED_TIES


def _words(name: str) -> list[str]:
    """The words of customer_id, CustomerID and "Customer id" alike."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)] or [""]
