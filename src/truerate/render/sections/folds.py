"""The results by fold."""

import math
from dataclasses import replace

from truerate.measures.metric import Metric
from truerate.measures.registry import METRICS
from truerate.render.sections.charts import fold_chart
from truerate.results.data import ReportData
from truerate.results.estimates import Key
from truerate.results.wording import as_written, joined, shown
from truerate.views.table import Cell, Table
from truerate.views.view import Section, View, colour_of, fold_names, ranked_models

_MOST_FOOTNOTES, _MOST_VALUES = 6, 12
# The folds that fit across a terminal: beside the other columns, and by themselves.
_FOLDS_ON_SCREEN, _FOLDS_ACROSS = 4, 6
_FOLD_PARTS = {"training": "Training", "all": "Validation", "fold_mean": "Mean", "fold_sd": "SD"}
_OF_UNSEEN_FOLDS = {"fold_mean": "Mean of folds", "fold_sd": "SD of folds"}


def folds(view: View) -> Section:
    """The ranking metric of every model, and then every measure of each leading model."""
    report, most = view.report, view.most(6, 40)
    models, names = ranked_models(report), fold_names(report)
    has_training = "training" in report.estimates.columns["part"]
    lead = (
        "Each fold was predicted by a model that had not seen it. Validation pools those predictions, and the "
        "verdict uses the value in bold."
    ) + " A training value far better than that means overfitting." * has_training
    if not (names or has_training):
        return Section("folds", "Folds")
    metric = METRICS[report.settings["metric"]]
    lines = [(Cell(model, colour=colour_of(report, model)), model, metric) for model in models[:most]]
    tables = _fold_tables(view, f"{metric.title} by fold", metric.title if view.is_brief else "Model", lines)
    tables[-1].footnotes += view.left_out(most, len(models), "the best", "model") * (not view.is_brief)
    for model in [] if view.is_brief else view.models:
        lines = [
            (Cell(each.title), model, each)
            for each in METRICS.values()
            if report.estimates.find(Key(model, each.id))
        ]
        of_model = _fold_tables(view, view.titled(model, "Every measure by fold"), "Measure", lines)
        tables += [replace(table, folded=True) for table in of_model]
    tables += [] if view.is_brief else _chosen_parameters(view)
    return Section("folds", "Folds", lead, tables, view.charts([fold_chart] * (names == _shown_folds(view))))


def _chosen_parameters(view: View) -> list[Table]:
    """Each value that a search chose, with the folds that chose it."""
    rows, report = [], view.report
    for model in view.models:
        choices: dict[str, dict[str, list[str | None]]] = {}
        for row in report.rows_of("chosen_parameters", model):
            choices.setdefault(row["parameter"], {}).setdefault(row["value"], []).append(row["fold"])
        rows += [[Cell(model)]] if choices and len(report.models) > 1 else []
        for parameter, values in choices.items():
            commonest = sorted(values, key=lambda value: -len(values[value]))
            shown_values = commonest[: view.most(_MOST_VALUES, _MOST_VALUES)]
            for value in shown_values:
                chose = ["all rows" if fold is None else fold for fold in values[value]]
                rows.append([Cell(parameter), Cell(value, tone="strong"), Cell(joined(chose, _MOST_VALUES))])
            if more := len(commonest) - len(shown_values):
                rows.append([Cell(parameter), Cell(f"{more:,} more", tone="quiet"), Cell()])
    caption = "Each fold searched its own training rows. Where the folds disagree, the data do not settle the value."
    return [
        Table("Parameters that the searches chose", ["Parameter", "Value", "Folds"], rows, caption)
    ] * bool(rows)


def _shown_folds(view: View) -> list[str]:
    """All, or none where one has so few rows that its figures would be theirs."""
    report, names = view.report, fold_names(view.report)
    found = (
        report.estimates.find(Key(ranked_models(report)[0], report.settings["metric"], "fold", name))
        for name in names
    )
    return [] if any(each and (each.n or 0) < view.fewest_rows for each in found) else names


def _fold_tables(view: View, title: str, corner: str, lines: list[tuple[Cell, str, Metric]]) -> list[Table]:
    """In a terminal, folds that do not fit across are left out, or continue in further tables."""
    report, names = view.report, _shown_folds(view)
    first = lines[0][1], report.settings["metric"]
    parts: list[tuple[str, str, str | None]] = [
        (header, part, None)
        for part, header in _FOLD_PARTS.items()
        if report.estimates.find(Key(*first, part))
    ]
    own: list[tuple[str, str, str | None]] = [
        (f"Fold {name}" if name.isdecimal() else name, "fold", name) for name in names
    ]
    if view.detail == "everything":
        pages = [parts, *(own[start : start + _FOLDS_ACROSS] for start in range(0, len(own), _FOLDS_ACROSS))]
        return [_fold_table(report, title, corner, lines, page) for page in pages]
    fits = len(own) <= _FOLDS_ON_SCREEN and max(len(corner), *(len(line[0].text) for line in lines)) <= 11
    if view.is_brief and not fits:
        # Without the folds beside them, the short headers would not say what they sum up.
        parts = [(_OF_UNSEEN_FOLDS.get(part, header), part, None) for header, part, _ in parts]
    table = _fold_table(report, title, corner, lines, parts + own[: view.most(len(own) * fits, 10)])
    table.footnotes = (
        [] if view.is_brief else table.footnotes + view.left_out(10, len(names), "the first", "fold")
    )
    return [table]


def _fold_table(
    report: ReportData,
    title: str,
    corner: str,
    lines: list[tuple[Cell, str, Metric]],
    columns: list[tuple[str, str, str | None]],
) -> Table:
    """Each column is a header, a part and a fold."""
    find, first = report.estimates.find, (lines[0][1], report.settings["metric"])
    sizes = [None if part.startswith("fold_") else find(Key(*first, part, fold)) for _, part, fold in columns]
    rows = [
        [Cell("Rows", tone="quiet"), *(Cell(f"{size.n:,}" if size else "", tone="quiet") for size in sizes)]
    ]
    reasons: dict[str, list[str]] = {}
    for heading, model, metric in lines:
        rows.append([heading])
        # At a tuned threshold the verdict takes the pooled value, less its optimism.
        used = "fold_mean" if report.decisive(metric.id, model)[0] == "fold_mean" else "all"
        for _, part, fold in columns:
            estimate = find(Key(model, metric.id, part, fold))
            estimate = estimate and as_written(report, model, metric, estimate)
            text = "–" if estimate is None else shown(metric, estimate._replace(low=math.nan))[0]
            rows[-1].append(Cell(text, tone="strong" if part == used else ""))
            if estimate and estimate.reason and part == "fold_mean":
                reasons.setdefault(estimate.reason, []).append(heading.text)
    footnotes = [f"The mean for {joined(whose)} {reason}." for reason, whose in reasons.items()]
    footnotes = footnotes[:_MOST_FOOTNOTES]
    return Table(title, [corner, *(header for header, _, _ in columns)], rows, footnotes=footnotes)
