"""What a report shows of two classes: thresholds, confusion matrices, curves and the gains table."""

import math
from collections.abc import Iterator

from truerate.measures.registry import METRICS
from truerate.results.rows import Record
from truerate.results.wording import amount, cut_of, number, or_dash, percent, shown, with_ends
from truerate.tasks.binary.charts import CURVES
from truerate.tasks.binary.criteria import constrained_metric
from truerate.tasks.binary.findings import flagged_scores, is_budget, rule_in_words
from truerate.tasks.binary.slider import slider
from truerate.tasks.binary.sweep import is_on_curve
from truerate.tasks.classification.counts import NET_BENEFIT
from truerate.tasks.classification.sections import CONFUSION_LEAD, curves_section, matrix_tables
from truerate.views.table import Cell, Table
from truerate.views.view import Section, View, colour_of

_FRACTIONS = (
    "Positives are not whole where rows have weights, or where a share ends within one row or among equal scores: "
    "each of those counts in part."
)


def binary_sections(view: View) -> Iterator[Section]:
    report = view.report
    scored = [model for model in view.models if report.rows_of("thresholds", model)]
    curves = curves_section(view, CURVES, "A dot marks each model at its threshold. " * bool(scored))
    if report.settings["metric"] == NET_BENEFIT.id:
        curves.charts = sorted(curves.charts, key=lambda chart: chart.name != "decision")
    section = Section("threshold", "Threshold", tables=_thresholds(view))
    if view.is_page and scored:
        section.template, section.controls = "threshold.html", slider(report, list(curves.charts))
    yield section
    # On the page, the slider has the matrix of the models with scores.
    models = [
        model
        for model in view.models
        if not (view.is_page and model in scored and is_on_curve(report, model))
    ]
    matrices = matrix_tables(view, models, positive_first=True)
    if view.is_brief and matrices and report.decisive("recall", models[0])[0] == "cross_fitted":
        matrices[0].footnotes.append("These counts chose the threshold; the rates above are for new cases.")
    yield Section("confusion", "Confusion matrix", CONFUSION_LEAD, matrices)
    yield curves
    lead = (
        f"Sort the cases by score{', lowest first,' * report.lower_is_positive} and act on the top. Gain is the share "
        "of all positives that you reach; lift is how many times that beats a random pick."
    )
    yield Section("gains", "Gains table", lead, [] if view.is_brief else _gains(view))


def _thresholds(view: View) -> list[Table]:
    """How each threshold was chosen. Nothing where all are fixed, because the verdict says as much."""
    report = view.report
    every = [row for model in view.models for row in report.rows_of("thresholds", model)]
    if all(row["rule"] == "fixed" for row in every):
        return []
    if is_budget(every[0]["rule"]):
        return [_of_budget(view, every)]
    rows = [
        [
            Cell(row["model"], colour=colour_of(report, row["model"])),
            Cell(cut_of(row), row["reason"] or _why(row), tone="strong"),
            Cell(_nearly_as_good(row)),
            *(Cell(or_dash(row[name])) for name in ("value", "cross_fitted", "at_half")),
        ]
        for row in every
    ]
    goal = next((METRICS[row["metric"]].title for row in every if row["metric"]), "Value")
    caption = (
        "A threshold looks better on the rows that chose it than it will on new ones. "
        "The value on new cases allows for that, and the verdict uses it."
    )
    headers = ["Model", "Threshold", "Nearly as good", f"{goal} here", "On new cases", "At 0.5"]
    kept = 3 if view.is_brief else None
    if bounded := constrained_metric(report):
        headers.insert(2, bounded.title)
        for cells, row in zip(rows, every, strict=True):
            estimate = report.decisive(bounded.id, row["model"])[1]
            cells.insert(2, Cell(shown(bounded, estimate._replace(low=math.nan))[0]))
        kept = kept and kept + 1
    return [
        Table(
            "How the threshold was chosen", headers[:kept], [row[:kept] for row in rows], caption, stacks=True
        )
    ]


def _of_budget(view: View, every: list[Record]) -> Table:
    report, (_, _, unit) = view.report, every[0]["rule"].partition(" each ")
    rows = [
        [
            Cell(row["model"], colour=colour_of(report, row["model"])),
            Cell(number(row["threshold"]) if unit else cut_of(row), _why(row), tone="strong"),
            Cell(percent(report.get("selection_rate", row["model"]).value)),
        ]
        for row in every
    ]
    caption = f"Each {unit} has its own threshold. The slider and the curves use one for all." * bool(unit)
    headers = ["Model", "Mean threshold" if unit else "Threshold", "Flagged"]
    return Table("Where the budget runs out", headers, rows, caption, stacks=True)


def _why(row: Record) -> str:
    return "fixed" if row["rule"] == "fixed" else rule_in_words(row["rule"])


def _nearly_as_good(row: Record) -> str:
    low, high = row["near_low"], row["near_high"]
    return "–" if math.isnan(low) else "no other" if low == high else with_ends(low, low, high)[1] or "any"


def _gains(view: View) -> list[Table]:
    report, tables = view.report, list[Table]()
    for model in view.models:
        steps = _apart(view, report.rows_of("gains", model))
        rows = [
            [
                Cell(percent(row["top"])),
                Cell(_share(row["gain"]), tone="strong"),
                Cell(
                    f"{_share(row['low'])} to {_share(row['high'])}" if row["top"] < 1 else "", tone="quiet"
                ),
                Cell(f"{row['lift']:.2f}×", heat=1 - 1 / max(row["lift"], 1)),
                Cell(amount(row["positives"])),
                Cell(amount(row["cases"])),
                Cell(cut_of(row)),
            ]
            for row in steps
        ]
        if rows:
            headers = ["Top", "Gain", "Interval", "Lift", "Positives", "Cases", flagged_scores(report)]
            is_whole = all(float(row["positives"]).is_integer() for row in steps)
            tables.append(
                Table(
                    view.titled(model),
                    headers,
                    rows,
                    footnotes=[_FRACTIONS] * (not is_whole),
                    folded=bool(tables),
                )
            )
    return tables


def _apart(view: View, rows: list[Record]) -> list[Record]:
    """The steps that lie enough rows from each other and from both ends, and the last."""
    kept, reached, least = [], 0.0, view.fewest_rows / view.report.measured_rows - 1e-12
    for row in rows:
        if row["top"] == 1 or min(row["top"] - reached, 1 - row["top"]) >= least:
            kept.append(row)
            reached = row["top"]
    return kept


def _share(share: float) -> str:
    return "undefined" if math.isnan(share) else f"{share:.1%}"
