"""Rules found on one part of the rows, and measured on the other."""

import numpy as np

from truerate.analysis.families.base import Design
from truerate.analysis.families.cells import CellSpread, cell_values
from truerate.analysis.long_table import write
from truerate.errors import InputError, flag, quoted
from truerate.measures.formula import CELLS
from truerate.results.notes import Note
from truerate.results.report import Record, Report
from truerate.results.wording import counted, percent
from truerate.rules import covering
from truerate.rules.conditions import covered, described
from truerate.rules.options import RulesOptions
from truerate.rules.table import Labelled
from truerate.rules.verdict import rules_verdict
from truerate.summaries.batch import Array
from truerate.summaries.sums import four_counts
from truerate.uncertainty.intervals import Level

_SETTINGS = ("g", "max_conditions", "beam", "min_support", "top", "holdout", "confidence", "seed")


def rules_report(table: Labelled, options: RulesOptions) -> Report:
    dataset, positive = table.dataset, table.positive
    held = _held_out(table, options)
    found, notes = covering.find(table.features, positive, np.flatnonzero(~held), options, table.categorical)
    settings = dataset.settings | {name: getattr(options, name) for name in _SETTINGS}
    classes = dataset.layout.classes
    settings |= {"models": [], "metric": "covering_quality", "classes": list(classes), "positive": classes[1]}
    rows = {"read": dataset.read, "used": dataset.used, "skipped": dataset.read - dataset.used}
    report = Report("rules", settings, rows, notes=dataset.notes + notes, input_files=dataset.files)
    parts = report.tables["parts"] = [_part("search", positive[~held])]
    parts += [_part("holdout", positive[held])] if options.holdout else []

    held_rows = np.flatnonzero(held)
    used = dict.fromkeys(condition.column for each in found for condition in each.conditions)
    held_features = table.features[list(used)][held_rows] if used else table.features
    for each in found:
        rule = described(each.conditions, options)
        cells = [each.tp, each.fp, parts[0]["positives"] - each.tp, parts[0]["negatives"] - each.fp]
        rule |= {
            "g": each.g,
            **_measures(cells, each.g),
            "new_tp": each.new_tp,
            "holdout": None,
            "holds": None,
        }
        if options.holdout:
            predicted = covered(held_features, each.conditions, options)
            rule["holdout"] = _measures(list(map(int, four_counts(positive[held_rows], predicted))), each.g)
        if rule["text"] not in settings["models"]:
            _add_estimates(report, rule)
        if options.holdout:
            _judge(report, rule)
        report.rules.append(rule)
    if not options.holdout:
        message = "Nothing was held out, so the figures flatter the rules and have no intervals."
        report.notes.append(Note("no_holdout", message))
    report.verdict = rules_verdict(report)
    return report


def _held_out(table: Labelled, options: RulesOptions) -> Array:
    """The same share of each class, drawn at random."""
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


def _part(name: str, positive: Array) -> Record:
    rows, positives = len(positive), int(np.count_nonzero(positive))
    counts = {"rows": rows, "positives": positives, "negatives": rows - positives}
    return {"part": name, **counts, "prevalence": positives / rows}


def _measures(cells: list[int], g: float) -> Record:
    names = {"covering_quality": "quality", "precision": "precision", "recall": "recall", "fpr": "fpr"}
    measured = cell_values(np.array(cells, float), {"g": g}, names)
    values = {names[each.metric]: float(each.value) for each in measured}
    return dict(zip(CELLS, cells, strict=True)) | values | {"support": (cells[0] + cells[1]) / sum(cells)}


def _add_estimates(report: Report, rule: Record) -> None:
    """Only held-out rows earn an interval: on the searched rows it would not hold."""
    report.settings["models"].append(rule["text"])
    parameters = {"g": rule["g"]}
    parts = {"all": rule["holdout"], "training": rule} if rule["holdout"] else {"all": rule}
    for part, counts in parts.items():
        cells = np.array([[counts[cell]] for cell in CELLS], float)
        with np.errstate(all="ignore"):
            measured = cell_values(cells, parameters)
            if counts is not rule:
                design = Design(Level(report.settings["confidence"]))
                CellSpread(np.array([cells] * 3), design, parameters).add_intervals(measured)
            write(report.estimates, rule["text"], measured, cells.sum(axis=0), part)


def _judge(report: Report, rule: Record) -> None:
    """A rule holds up if its whole interval of precision lies above the share of positives."""
    for metric in ("precision", "recall"):
        estimate = report.get(metric, rule["text"])
        rule["holdout"] |= {f"{metric}_low": estimate.low, f"{metric}_high": estimate.high}
    rule["holds"] = bool(rule["holdout"]["precision_low"] > report.tables["parts"][1]["prevalence"])
