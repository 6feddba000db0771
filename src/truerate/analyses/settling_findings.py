"""What the verdict says would settle a comparison or a requirement that the rows leave open."""

import math
from collections.abc import Sequence
from typing import TypeVar

from truerate.measures.metric import Metric
from truerate.results.data import ReportData
from truerate.results.rows import Comparison, Finding, Requirement
from truerate.results.wording import finding, roughly

Row = TypeVar("Row", Comparison, Requirement)
# A number beyond this many times the rows says only that the estimate is next to the bound.
_MOST_GROWTH = 1000


def settling_comparison(report: ReportData, metric: Metric) -> Finding | None:
    rows = _open([row for row in report.comparisons if row["metric"] == metric.id])
    if not rows:
        return None
    row = rows[0]
    remedy = _remedy(report, row, "in all", f"it for {row['model']}" if rows[1:] else "it")
    text = f"On these rows a gap under {roughly(row['detectable'])} could be missed{remedy}"
    return finding("cases_needed", text, model=row["model"], metric=metric.id)


def settling_gate(report: ReportData) -> Finding | None:
    """More rows would not help a model that has failed another requirement."""
    failed = {row["model"] for row in report.requirements if row["outcome"] == "fail"}
    rows = _open([row for row in report.requirements if row["model"] not in failed])
    if not rows:
        return None
    row = rows[0]
    subject = row["text"] if len({each["text"] for each in report.requirements}) > 1 else "it"
    subject += f" for {row['model']}" * (len({each["model"] for each in report.requirements}) > 1)
    if row.get("scope") == "latest":
        which = "in a period"
    else:
        which = "besides the reference" if "reference" in report.settings else "in all"
    remedy = _remedy(report, row, which, subject)
    if row["cases_needed"] is None and row.get("against") == "reference":
        remedy = f"; the reference is too uncertain for any number of new rows to settle {subject}"
    text = f"On these rows a margin under {roughly(row['detectable'])} could be missed{remedy}"
    return finding("cases_needed", text, model=row["model"], metric=row["metric"])


def _open(rows: Sequence[Row]) -> list[Row]:
    """The hardest to settle first."""
    found = [row for row in rows if 0 < row["detectable"] < math.inf]
    return sorted(found, key=lambda row: -(row["cases_needed"] or math.inf))


def _remedy(report: ReportData, row: Comparison | Requirement, which: str, subject: str) -> str:
    if (needed := row["cases_needed"]) is None:
        return ""
    if needed > _MOST_GROWTH * report.measured_cases:
        return f"; settling {subject} may take over {_MOST_GROWTH:,} times as many rows"
    return f"; about {needed:,} rows {which} would settle {subject}, if the estimate holds"
