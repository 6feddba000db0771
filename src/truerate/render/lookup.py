"""What every view asks of a Report. Its tables hold NaN when it is fresh, and None when it was loaded."""

import math
from collections.abc import Sequence

import numpy as np

from truerate.results.report import Record, Report
from truerate.results.wording import counted
from truerate.summaries.batch import Array

# As many models as colours can be told apart.
MOST_MODELS = 6


def ranked_models(report: Report) -> list[str]:
    return [row["model"] for row in report.tables.get("ranking", ())]


def leading_models(report: Report) -> list[str]:
    """The models that are shown in detail: the best few, and a named baseline wherever it ranks."""
    ranked, baseline = ranked_models(report), report.settings.get("baseline")
    return (
        [*ranked[: MOST_MODELS - 1], baseline] if baseline in ranked[MOST_MODELS:] else ranked[:MOST_MODELS]
    )


def colour_of(report: Report, model: str) -> int | None:
    leading = leading_models(report)
    return leading.index(model) if model in leading else None


def rows_of(report: Report, table: str, model: str) -> list[Record]:
    return [row for row in report.tables.get(table, ()) if row["model"] == model]


def column(rows: Sequence[Record], name: str) -> Array:
    return np.array([row[name] for row in rows], dtype=float)


def figure(value: float | None) -> float:
    return math.nan if value is None else value


def no_model(report: Report, metric: str) -> float:
    rows = report.tables.get("no_model", ())
    return figure(next((row["value"] for row in rows if row["metric"] == metric), None))


def fold_names(report: Report) -> list[str]:
    return [name for name in dict.fromkeys(report.estimates.columns["fold"]) if name is not None]


def left_out(shown: int, total: int, which: str, noun: str, plural: str = "") -> list[str]:
    """The footnote of a view that was cut short; none if it is whole."""
    if shown >= total:
        return []
    return [
        f"Shown: {shown:,} of {counted(total, noun, plural)}, {which}. The Excel and JSON exports hold all."
    ]
