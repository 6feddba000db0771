"""The gap between each column's highest segment and its lowest."""

import math
from functools import partial

from truerate.analyses.gaps import is_real, severity
from truerate.measures.registry import METRICS
from truerate.results.rows import FEWEST_ROWS, Record
from truerate.results.wording import in_prose, joined, level, number, or_dash, p_value, with_ends
from truerate.views.table import Cell, Table
from truerate.views.view import MOST_MODELS, Section, View, ranked_models

_MOST_ON_SCREEN = 4


def gaps(view: View) -> Section:
    lead = (
        "How far apart the highest and the lowest segment are. Some gap appears by chance, the more so among many "
        "small segments, so go by the interval: where it starts at 0, the segments may all be alike."
    )
    report = view.report
    rows = [
        row
        for row in report.rows_of("gaps")
        if row["highest"] and (is_real(view.report, row) or not view.is_brief)
    ]
    with_gap = [
        model
        for model in ranked_models(report)
        if any(is_real(view.report, row) and row["model"] == model for row in rows)
    ]
    shown = with_gap[: view.most(1, MOST_MODELS)] + ([] if view.is_brief else view.models)
    tables: list[Table] = []
    for model in ranked_models(report):
        if model in shown and (own := [row for row in rows if row["model"] == model]):
            tables.append(_table(view, model, own))
            tables[-1].folded = len(tables) > 1 and model not in with_gap
    return Section("gaps", "Gaps between segments", lead, tables)


def _table(view: View, model: str, every: list[Record]) -> Table:
    confidence = level(view.report.settings["confidence"])
    if view.is_brief:
        kept = sorted(every, key=partial(severity, view.report), reverse=True)[:_MOST_ON_SCREEN]
        headers = ["Gap", "By", f"Size ({confidence} interval)", "Lowest in", "Highest in"]
        rows = [
            [Cell(METRICS[row["metric"]].title), Cell(row["column"]), _size(row), *map(Cell, _extremes(row))]
            for row in kept
        ]
        footnotes = view.left_out(len(kept), len(every), "those in errors first, by size", "real gap")
        if names := [
            *dict.fromkeys(in_prose(METRICS[row["metric"]]) for row in kept if row["follows_prevalence"])
        ]:
            footnotes.append(f"The share of positives differs too, which moves {joined(names)}.")
        return Table("", headers, rows, footnotes=footnotes, model=model)
    rows = []
    for column in dict.fromkeys(row["column"] for row in every):
        rows.append([Cell(f"By {column}")])
        rows += [_row(view, row) for row in every if row["column"] == column]
    caption = (
        f"The gap is the highest less the lowest, with its {confidence} interval, and the ratio the lowest over the "
        "highest. The interval allows for the number of segments, and the p-value also for all metrics, columns "
        "and models. Segments of under "
        f"{FEWEST_ROWS} rows are left out."
    )
    if any(row["follows_prevalence"] and is_real(view.report, row) for row in every):
        caption += (
            " Where the share of positives differs, so do a sound model's precision and selection rate."
        )
    headers = ["Metric", "Gap", "Lowest", "Highest", "Ratio", "p-value", "Reading"]
    return Table(view.titled(model), headers, rows, caption, stacks=True)


def _extremes(row: Record) -> list[str]:
    return [row[end].removeprefix(f"{row['column']}=") for end in ("lowest", "highest")]


def _size(row: Record) -> Cell:
    return Cell(*with_ends(row["difference"], row["low"], row["high"]), tone="strong")


def _row(view: View, row: Record) -> list[Cell]:
    if math.isnan(row["p_adjusted"]):
        reading = Cell("cannot be tested", tone="quiet")
    elif not is_real(view.report, row):
        reading = Cell("could be chance", tone="quiet")
    elif row["follows_prevalence"]:
        reading = Cell("real", "as in prevalence", tone="unsure")
    else:
        reading = Cell("real", tone="bad")
    return [
        Cell(METRICS[row["metric"]].title),
        _size(row),
        *map(Cell, (number(row["lowest_value"]), number(row["highest_value"])), _extremes(row)),
        Cell(or_dash(row["ratio"], partial(number, decimals=2))),
        Cell(or_dash(row["p_adjusted"], p_value)),
        reading,
    ]
