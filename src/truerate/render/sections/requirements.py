"""The gate's requirements, and how each came out."""

from truerate.measures.registry import METRICS
from truerate.results.estimates import Estimate
from truerate.results.rows import Requirement
from truerate.views.table import Cell, Table, estimate_cell
from truerate.views.view import Section, View, colour_of

_OUTCOMES = {"pass": "good", "fail": "bad", "inconclusive": "unsure"}


def _needed(row: Requirement) -> str:
    needed = row.get("cases_needed")
    return f"needs about {needed:,} rows" if needed else ""


def _measured(row: Requirement) -> Cell:
    estimate = Estimate(row["value"], low=row["low"], high=row["high"], reason=row["reason"])
    cell = estimate_cell(METRICS[row["metric"]], estimate)
    against = f" from the {row.get('against', 'baseline')}" * row["relative"]
    where = f" {'by' if row.get('scope') == 'gap' else 'in'} {row['where']}" if "where" in row else ""
    return cell._replace(text=cell.text + against + where)


def requirements(view: View) -> Section:
    report, most = view.report, view.most(6, 40)
    worst_first = sorted(
        report.requirements, key=lambda row: ("fail", "inconclusive", "pass").index(row["outcome"])
    )
    rows = []
    for row in worst_first[:most]:
        rows.append(
            [
                Cell(row["model"], colour=colour_of(report, row["model"])),
                Cell(row["text"]),
                _measured(row),
                Cell(row["outcome"], "" if view.is_brief else _needed(row), tone=_OUTCOMES[row["outcome"]]),
            ]
        )
    table = Table(
        "Requirements",
        ["Model", "Requirement", "Measured", "Outcome"],
        rows,
        "A requirement passes or fails only when the whole interval lies on one side of it.",
        view.left_out(most, len(worst_first), "failures first", "requirement"),
        stacks=True,
    )
    return Section("requirements", "Requirements", tables=[table] * bool(rows), is_conclusion=True)
