"""The top of a report: what was measured, the verdict, the ranking and the gate."""

import math
import re
from itertools import pairwise
from typing import NamedTuple

from truerate.measures.table import METRICS, Metric
from truerate.render.axis import around
from truerate.render.grid import Cell, Grid, Span, estimate_cell
from truerate.render.lookup import colour_of, figure, left_out, no_model, ranked_models
from truerate.render.sections.rules import rule_grids, weak_spot_grids
from truerate.results import wording
from truerate.results.estimates import Estimate, Key
from truerate.results.report import Record, Report
from truerate.results.wording import (
    counted,
    in_prose,
    joined,
    level,
    number,
    p_value,
    shown,
    with_ends,
)

_MOST_ROWS, _MOST_NOTES = 40, 20
_HEADLINES = {
    "binary": ("recall", "precision", "cost", "f1", "accuracy"),
    "multiclass": ("f1_macro", "auc_hand_till", "kappa", "balanced_accuracy"),
    "regression": ("mae", "r2", "bias", "rmse"),
    "clustering": ("case_likelihood", "log_likelihood", "silhouette"),
}
_PARTS = {"all": "", "cross_fitted": "cross-fitted", "fold_mean": "mean of the folds"}
_PARTS_EXPLAINED = {
    "cross_fitted": "Cross-fitted, on rows that did not choose the threshold",
    "fold_mean": "Averaged over the folds",
}
_OUTCOMES = {"pass": "good", "fail": "bad", "inconclusive": "unsure"}


class Headline(NamedTuple):
    metric: Metric
    cell: Cell
    part: str
    no_model: str


def title(report: Report) -> str:
    settings, models = report.settings, report.models
    outcome = settings.get("target") or settings.get("columns", {}).get("actual")
    if report.task == "rules":
        return f"Rules for {outcome}" if outcome else "Rules"
    one = len(models) == 1
    subject = counted(len(models), "model") if not one else "the model" if models == ["model"] else models[0]
    if outcome not in (None, "actual", "target"):
        return f"How well {subject} predict{'s' * one} {outcome}"
    return f"How good {subject} is" if one else f"{subject} compared"


def facts(report: Report) -> list[str]:
    return list(filter(None, (wording.title(report), joined(report.settings.get("source", ())))))


def sentences(report: Report) -> list[str]:
    """The verdict, split at its full stops but not at those in users' names."""
    names = [*report.models, *report.settings.get("classes", ())]
    names += [row["segment"] for row in report.tables.get("segments", ()) if row["flag"]]
    names += [row["text"] for row in (*report.rules, *report.weak_spots)]
    masked = report.verdict
    for name in names:
        if "." in name:
            masked = masked.replace(f"{name} ", "_" * len(name) + " ").replace(name, "_" * len(name))
    cuts = [0, *(stop.end() for stop in re.finditer(r"\. ", masked)), len(masked)]
    return [report.verdict[start:stop].strip() for start, stop in pairwise(cuts)]


def notes(report: Report) -> list[str]:
    shown = [note.message for note in report.notes[:_MOST_NOTES]]
    return shown + left_out(_MOST_NOTES, len(report.notes), "the first", "note")


def conclusions(report: Report) -> list[Grid]:
    """The tables that a short view has room for."""
    grids = [requirements(report), ranking(report), *comparisons(report)]
    return [grid for grid in grids if grid] + rule_grids(report) + weak_spot_grids(report)


def headline_metrics(report: Report, model: str) -> list[Metric]:
    wanted = dict.fromkeys((report.settings["metric"], *_HEADLINES.get(report.task, ())))
    return [METRICS[name] for name in wanted if report.estimates.find(Key(model, name))][:4]


def headlines(report: Report) -> list[Headline]:
    """The best model's main figures, as the verdict takes them."""
    found = []
    for best in ranked_models(report)[:1]:
        for metric in headline_metrics(report, best):
            part, estimate = report.decisive(metric.id, best)
            guess = no_model(report, metric.id)
            # No model has perfect recall or none, which tells nobody anything.
            telling = math.isfinite(guess) and metric.id not in ("recall", "precision", "f1", "bias")
            found.append(Headline(metric, estimate_cell(metric, estimate), part, number(guess) * telling))
    return found


def small_print(report: Report) -> str:
    """Whose the headline figures are, and how they were taken."""
    if not (figures := headlines(report)):
        return ""
    whose = f" for {ranked_models(report)[0]}" * (len(report.models) > 1)
    said = [f"Each figure{whose} stands above its {level(report.settings['confidence'])} interval."]
    for part, words in _PARTS_EXPLAINED.items():
        if names := [in_prose(each.metric) for each in figures if each.part == part]:
            said.append(f"{words}: {joined(names, 4)}.")
    return " ".join(said)


def _span(row: Record, value: str, reference: float) -> Span:
    return Span(figure(row[value]), figure(row["low"]), figure(row["high"]), reference)


def ranking(report: Report) -> Grid | None:
    if not (every := report.tables.get("ranking")):
        return None
    metric, confidence = METRICS[report.settings["metric"]], level(report.settings["confidence"])
    guess, rows = no_model(report, metric.id), []
    others = headline_metrics(report, every[0]["model"])[1:] if len(every) > 1 else []
    for row in every[:_MOST_ROWS]:
        model, colour = row["model"], colour_of(report, row["model"])
        rows.append(
            [
                Cell(model, colour=colour),
                estimate_cell(metric, report.decisive(metric.id, model)[1])._replace(tone="strong"),
                Cell(span=_span(row, "value", guess), colour=colour),
                *(Cell(shown(other, report.decisive(other.id, model)[1])[0]) for other in others),
            ]
        )
    if math.isfinite(guess):
        guesses = [no_model(report, other.id) for other in others]
        rows.append(
            [
                Cell("No model", tone="quiet"),
                Cell(number(guess), tone="quiet"),
                Cell(span=Span(guess, math.nan, math.nan, guess)),
                *(Cell("–" if math.isnan(each) else number(each), tone="quiet") for each in guesses),
            ]
        )
    part = _PARTS[every[0]["part"]]
    caption = (
        f"{metric.meaning} {'Higher' if metric.direction > 0 else 'Lower'} is better. "
        f"The true value lies within the bar, with {confidence} confidence."
    )
    axis = around(f"{confidence} interval", [x for row in rows for x in row[2].span or ()], metric.bounds)
    headers = ["Model", metric.title, axis.title, *(other.title for other in others)]
    footnotes = left_out(_MOST_ROWS, len(every), "the best", "model")
    return Grid(
        metric.title + f" ({part})" * bool(part), headers, rows, caption, footnotes, axis, stacks=True
    )


def comparisons(report: Report) -> list[Grid]:
    by_metric: dict[str, list[Record]] = {}
    for row in report.comparisons:
        by_metric.setdefault(row["metric"], []).append(row)
    return [_comparison(report, METRICS[name], rows) for name, rows in by_metric.items()]


def _comparison(report: Report, metric: Metric, every: list[Record]) -> Grid:
    order = {model: rank for rank, model in enumerate(ranked_models(report))}
    rows = []
    for row in sorted(every, key=lambda row: order[row["model"]])[:_MOST_ROWS]:
        colour = colour_of(report, row["model"])
        value, ends = with_ends(row["difference"], row["low"], row["high"])
        rows.append(
            [
                Cell(row["model"], colour=colour),
                Cell(value, ends or row["reason"] or "", tone="strong"),
                Cell(span=_span(row, "difference", 0.0), colour=colour),
                Cell(p_value(row["p_adjusted"])),
                _reading(report, metric, row),
            ]
        )
    axis = around("Difference, drawn", [x for row in rows for x in row[2].span or ()])
    caption = (
        f"Each model's {in_prose(metric)} less that of {every[0]['baseline']}, on the same rows. "
        "The p-value allows for the number of models compared; the bar does not."
    )
    return Grid(
        f"Is the difference in {in_prose(metric)} real?",
        ["Model", "Difference", axis.title, "p-value", "Reading"],
        rows,
        caption,
        left_out(_MOST_ROWS, len(every), "the best", "model"),
        axis,
        stacks=True,
    )


def _reading(report: Report, metric: Metric, row: Record) -> Cell:
    adjusted = figure(row["p_adjusted"])
    if math.isnan(adjusted):
        return Cell("cannot be tested", tone="quiet")
    if adjusted > 1 - report.settings["confidence"]:
        return Cell("too close to call", tone="unsure")
    if not metric.direction:
        return Cell("clearly different", tone="strong")
    better = row["difference"] * metric.direction > 0
    return Cell("clearly better", tone="good") if better else Cell("clearly worse", tone="bad")


def requirements(report: Report) -> Grid | None:
    if not report.requirements:
        return None
    worst_first = sorted(
        report.requirements, key=lambda row: ("fail", "inconclusive", "pass").index(row["outcome"])
    )
    rows = []
    for row in worst_first[:_MOST_ROWS]:
        value, low, high = (figure(row[name]) for name in ("value", "low", "high"))
        found = estimate_cell(
            METRICS[row["metric"]], Estimate(value, low=low, high=high, reason=row["reason"])
        )
        rows.append(
            [
                Cell(row["model"], colour=colour_of(report, row["model"])),
                Cell(row["text"]),
                found._replace(text=found.text + " from the baseline" * row["relative"]),
                Cell(row["outcome"], tone=_OUTCOMES[row["outcome"]]),
            ]
        )
    return Grid(
        "Requirements",
        ["Model", "Requirement", "Measured", "Outcome"],
        rows,
        "A requirement passes or fails only when the whole interval lies on one side of it.",
        left_out(_MOST_ROWS, len(worst_first), "failures first", "requirement"),
        stacks=True,
    )
