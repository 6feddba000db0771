"""The top of a report: what was measured, the main figures and the notes."""

import math
from typing import NamedTuple

from truerate.measures.metric import Metric
from truerate.measures.registry import METRICS
from truerate.results.data import ReportData
from truerate.results.estimates import Key
from truerate.results.wording import counted, in_prose, is_telling, joined, level, number
from truerate.tasks.binary.criteria import constrained_metric
from truerate.tasks.registry import REPORT_KINDS
from truerate.views.table import Cell, estimate_cell
from truerate.views.view import View, ranked_models

_PARTS_EXPLAINED = {
    "cross_fitted": "As expected on new cases, which did not choose the threshold",
    "fold_mean": "Averaged over the folds",
}


class Headline(NamedTuple):
    metric: Metric
    cell: Cell
    part: str
    no_model: str


def _outcome(report: ReportData) -> str | None:
    return report.settings.get("target") or report.settings.get("columns", {}).get("actual")


def heading(report: ReportData) -> str:
    return REPORT_KINDS[report.task].heading(report, _outcome(report))


def first_line(report: ReportData) -> str:
    """What was evaluated, starting with the task."""
    kind, settings, rows, outcome = REPORT_KINDS[report.task], report.settings, report.rows, _outcome(report)
    left_out = [f"{rows['skipped']:,} skipped"] * bool(rows["skipped"])
    if reference := rows.get("reference"):
        left_out.append(f"{reference:,} more as the reference")
    if unmatched := rows.get("unmatched"):
        left_out.append(f"{counted(unmatched, 'outcome')} unmatched")
    parts = [
        counted(report.measured_rows, "row") + f" ({', '.join(left_out)})" * bool(left_out),
        *kind.facts(report),
    ]
    if "scheme" in settings:
        parts.append(settings["scheme"])
    elif "folds" in settings:
        parts.append("leave-one-out" if "leave_one_out" in settings else counted(settings["folds"], "fold"))
    return f"{kind.title}{'' if outcome in (None, 'actual') else f' of {outcome}'}: {', '.join(parts)}"


def facts(report: ReportData) -> list[str]:
    return list(filter(None, (first_line(report), joined(report.settings.get("source", ())))))


def notes(view: View) -> list[str]:
    most, every = view.most(6, 20), view.report.notes
    return [note.message for note in every[:most]] + view.left_out(most, len(every), "the first", "note")


def described(report: ReportData) -> dict[str, Metric]:
    """Every metric by its id, in the task's own words where it has any."""
    return METRICS | {metric.id: metric for metric in REPORT_KINDS[report.task].metrics}


def headline_metrics(report: ReportData, model: str) -> list[Metric]:
    kind = REPORT_KINDS[report.task]
    bounded = [metric.id] if (metric := constrained_metric(report)) else []
    wanted = dict.fromkeys(
        (report.settings["metric"], *bounded, *(kind.headline or (metric.id for metric in kind.metrics)))
    )
    return [METRICS[name] for name in wanted if report.estimates.find(Key(model, name))]


def headlines(report: ReportData) -> list[Headline]:
    """The best model's main figures, as the verdict takes them."""
    found: list[Headline] = []
    for best in ranked_models(report)[:1]:
        for metric in headline_metrics(report, best)[:4]:
            part, estimate = report.decisive(metric.id, best)
            if found and math.isnan(estimate.value) and not report.settings.get("classes"):
                continue
            guess = report.no_model(metric.id)
            telling = is_telling(metric, guess)
            found.append(Headline(metric, estimate_cell(metric, estimate), part, number(guess) * telling))
    return found


def small_print(report: ReportData) -> str:
    """Whose the headline figures are, and how they were taken."""
    if not (figures := headlines(report)):
        return ""
    best = ranked_models(report)[0]
    said = [f"The figures are those for {best}."] * (len(report.models) > 1)
    if not all(math.isnan(report.decisive(each.metric.id, best)[1].low) for each in figures):
        said.append(f"Under each figure is its {level(report.settings['confidence'])} interval.")
    for part, words in _PARTS_EXPLAINED.items():
        if names := [in_prose(each.metric) for each in figures if each.part == part]:
            said.append(f"{words}: {joined(names, 4)}.")
    return " ".join(said)
