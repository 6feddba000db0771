"""Scores of which the lower ones mean positive. They are measured negated, and reported on their own scale."""

from typing import NamedTuple, TypeVar

from truerate.engine.batch import Array, Batch
from truerate.options import ReportOptions
from truerate.results.data import ReportData
from truerate.results.rows import Record, record

T = TypeVar("T", float, Array)
_CUTS = {"threshold": "threshold", "below": "below", "near_low": "near_high", "near_high": "near_low"}
# For each table, the columns that hold scores, and the column that each becomes when it is negated.
_SCORE_COLUMNS = {
    **dict.fromkeys(("thresholds", "curve", "gains", "profit"), _CUTS),
    "distribution": {"low": "high", "high": "low"},
}


class Scores(NamedTuple):
    """Reads a model's scores so that higher means positive."""

    model: int
    negated: bool

    def __call__(self, batch: Batch) -> Array:
        return turned(batch.predictions[self.model], self.negated)


def turned(scores: T, negated: bool) -> T:
    """Scores as measured from scores as given, or the reverse. A plain minus sign would turn 0 into -0."""
    return 0 - scores if negated else scores


def turned_rows(table: str, rows: list[Record], negated: bool) -> list[Record]:
    if not negated or not (columns := _SCORE_COLUMNS.get(table)):
        return rows
    rows = [
        record(**row | {to: 0 - row[name] for name, to in columns.items() if name in row}) for row in rows
    ]
    return rows[::-1] if table == "distribution" else rows


def as_measured(report: ReportData, table: str, model: str) -> list[Record]:
    """A table's rows on the scale where higher means positive."""
    return turned_rows(table, report.rows_of(table, model), report.lower_is_positive)


def lower_is_positive(options: ReportOptions) -> bool:
    """Cross-validation has no such option, since a model's classes say which way its scores run."""
    return bool(getattr(options, "lower_is_positive", False))
