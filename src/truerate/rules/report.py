"""Rules found on one part of the rows, and measured on the other."""

from collections.abc import Iterator
from typing import Any, cast

import numpy as np
import polars as pl

from truerate.engine.batch import Array
from truerate.engine.sums import four_counts
from truerate.errors import InputError, flag, quoted
from truerate.measures.family import Measured
from truerate.measures.formula import CELLS
from truerate.measures.metric import Parameters
from truerate.results.data import ReportData
from truerate.results.long_table import write
from truerate.results.notes import Note
from truerate.results.rows import Record, Settings, record
from truerate.results.wording import counted, percent
from truerate.rules.conditions import described, meets
from truerate.rules.covering import Found, find
from truerate.rules.options import RulesOptions
from truerate.rules.table import Labelled
from truerate.rules.verdict import rule_findings
from truerate.stats.design import Design
from truerate.stats.intervals import Level
from truerate.tasks.classification.cells import CellSpread, cell_values
from truerate.tasks.classification.counts import count_metrics

_SETTINGS = ("g", "max_conditions", "beam", "min_support", "top", "holdout", "confidence", "seed")


def rules_report(table: Labelled, options: RulesOptions) -> ReportData:
    dataset, positive = table.dataset, table.positive
    held = _held_out(table, options)
    found, notes = find(table.features, positive, np.flatnonzero(~held), options, table.categorical)
    settings = dataset.settings | {name: getattr(options, name) for name in _SETTINGS}
    classes = dataset.layout.classes
    settings |= {"models": [], "metric": "covering_quality", "classes": list(classes), "positive": classes[1]}
    report = ReportData("rules", cast(Settings, settings), dataset.row_counts, notes=dataset.notes + notes)
    report.input_files = dataset.files
    parts = report.tables["parts"] = [_part("search", positive, ~held)]
    parts += [_part("holdout", positive, held)] if options.holdout else []

    if found:
        with np.errstate(all="ignore"):
            _measure(report, table, found, held, options)
    if not options.holdout:
        message = "Nothing was held out, so the figures flatter the rules and have no intervals."
        report.notes.append(Note("no_holdout", message))
    report.findings = rule_findings(report)
    return report


def _held_out(table: Labelled, options: RulesOptions) -> Array:
    """Which rows are held out: the same share of each class, drawn at random."""
    random, held = np.random.default_rng(options.seed), np.zeros(len(table.positive), bool)
    target, classes = quoted(table.dataset.settings["target"]), table.dataset.layout.classes
    for name, members in zip(classes, (~table.positive, table.positive), strict=True):
        rows = np.flatnonzero(members)
        if not len(rows):
            raise InputError(
                f"No row of {target} is {quoted(name)}, so there is nothing for a rule to tell apart. "
                f"Give rows of both classes, or check {flag('positive')}."
            )
        size = round(options.holdout * len(rows))
        if options.holdout and not 0 < size < len(rows):
            raise InputError(
                f"{target} has {counted(len(rows), 'row')} of {quoted(name)}, too few to hold out "
                f"{percent(options.holdout)}. Set {flag('holdout')} to 0 to search all rows."
            )
        held[random.choice(rows, size, replace=False, shuffle=False)] = True
    return held


def _part(name: str, positive: Array, inside: Array) -> Any:
    rows, positives = int(np.count_nonzero(inside)), int(np.count_nonzero(positive & inside))
    counts = {"rows": rows, "positives": positives, "negatives": rows - positives}
    return {"part": name, **counts, "prevalence": positives / rows}


def _measure(
    report: ReportData, table: Labelled, found: list[Found], held: Array, options: RulesOptions
) -> None:
    """Only held-out rows earn an interval: on the searched rows it would not hold."""
    parts, parameters = report.tables["parts"], cast(Parameters, {"g": np.array([each.g for each in found])})
    tp, fp = np.array([(each.tp, each.fp) for each in found], float).T
    cells = np.array([tp, fp, parts[0]["positives"] - tp, parts[0]["negatives"] - fp])
    measured = {
        "training" if options.holdout else "all": cell_values(cells, parameters, count_metrics(parameters))
    }
    for each, figures in zip(found, _figures(*measured.values()), strict=True):
        rule = described(each.conditions, options) | {"g": each.g} | figures
        report.rules.append(record(**rule, new_tp=each.new_tp, holds=None, holdout=None))
    if options.holdout:
        cells = _held_cells(table, found, np.flatnonzero(held), options)
        measured["all"] = cell_values(cells, parameters, count_metrics(parameters))
        spread = CellSpread(np.array([cells] * 3), Design(Level(options.confidence)), parameters)
        spread.add_intervals(measured["all"])
        for rule, figures in zip(cast(list[Record], report.rules), _figures(measured["all"]), strict=True):
            rule |= {"holdout": figures, "holds": figures["precision_low"] > parts[1]["prevalence"]}
    texts = [rule["text"] for rule in report.rules]
    report.settings["models"] = list(dict.fromkeys(texts))
    # A rule that was found for several values of g is written once.
    is_first = np.array([texts.index(text) == at for at, text in enumerate(texts)])
    for counts, (part, of_rules) in zip(parts, measured.items(), strict=True):
        write(report.estimates, texts, of_rules, counts["rows"] * is_first, part)


def _held_cells(table: Labelled, found: list[Found], rows: Array, options: RulesOptions) -> Array:
    """Each rule's four cells on the held-out rows, counted by its conditions as they are printed."""
    conditions = {condition for each in found for condition in each.conditions}
    positions = pl.Series(rows, dtype=pl.get_index_type())
    columns = {name: table.features[name].gather(positions) for name in {each.column for each in conditions}}
    masks = {each: meets(columns[each.column], each, options) for each in conditions}
    positive = table.positive[rows]
    covers = (np.logical_and.reduce([masks[condition] for condition in each.conditions]) for each in found)
    return np.array([four_counts(positive, cover) for cover in covers], float).T


def _figures(measured: list[Measured]) -> Iterator[Record]:
    by_id = {each.metric.id: each for each in measured}
    for at in range(len(measured[0].value)):
        figures: Record = {cell: int(by_id[cell].value[at]) for cell in CELLS}
        figures["support"] = (figures["tp"] + figures["fp"]) / sum(figures.values())
        figures["quality"] = float(by_id["covering_quality"].value[at])
        for metric in ("precision", "recall", "fpr"):
            figures[metric] = float(by_id[metric].value[at])
            for end, values in zip(("low", "high"), by_id[metric].ends or (), strict=False):
                figures[f"{metric}_{end}"] = float(values[at])
        yield record(**figures)
