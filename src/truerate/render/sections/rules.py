"""The tables of rules and weak spots, and what the g slider needs."""

import math
from typing import Any, NamedTuple

from truerate.measures.formula import CELLS
from truerate.measures.table import METRICS
from truerate.render.charts.rules import QUALITY, ranked_rules, rule_space
from truerate.render.charts.scores import FPR, RECALL
from truerate.render.charts.shapes import Chart
from truerate.render.grid import Cell, Grid
from truerate.render.lookup import left_out, ranked_models
from truerate.results.report import Record, Report
from truerate.results.wording import counted, cut, in_prose, level, number, p_value, percent

_MOST_SPOTS = 30
_STEPS_IN_TEN = (1, 1.5, 2, 3, 5, 7)


class RuleSlider(NamedTuple):
    chart: Chart
    data: dict[str, Any]


def rule_slider(report: Report) -> RuleSlider | None:
    if not report.rules:
        return None
    (chart,), searched = rule_space(report, []), report.tables["parts"][0]
    powers = range(math.ceil(math.log10(searched["negatives"])) + 1)
    steps = sorted({*report.settings["g"], *(step * 10**power for power in powers for step in _STEPS_IN_TEN)})
    data = {
        "rules": [{cell: rule[cell] for cell in CELLS} for rule in ranked_rules(report)],
        "trees": {"quality": QUALITY, "x": FPR, "y": RECALL},
        "reach": {"x": chart.x.high, "y": chart.y.high},
        "steps": steps,
        "start": steps.index(report.settings["g"][0]),
    }
    return RuleSlider(chart, data)


def rule_grids(report: Report) -> list[Grid]:
    if not report.rules:
        return []
    rules, parts = ranked_rules(report), report.tables["parts"]
    headers = ["Rule", "Quality", "TP", "FP", "Precision", "Recall"]
    caption = f"All figures are from the {counted(parts[0]['rows'], 'row')} that were searched."
    footnotes = left_out(len(rules), len(report.models), "the first", "rule")
    if len(parts) > 1:
        headers += ["Holds up"]
        caption = (
            f"Quality, TP and FP are from the {counted(parts[0]['rows'], 'searched row')}. Precision and "
            f"recall are from {counted(parts[1]['rows'], 'held-out row')}, with "
            f"{level(report.settings['confidence'])} intervals."
        )
        footnotes.append(
            "A rule holds up when its whole interval of precision lies above the share of positives, "
            f"{percent(parts[1]['prevalence'])}."
        )
    rows = [_rule_row(place, rule) for place, rule in enumerate(rules, 1)]
    return [
        Grid(f"Ranked at g = {cut(report.settings['g'][0])}", headers, rows, caption, footnotes, stacks=True)
    ]


def _rule_row(place: int, rule: Record) -> list[Cell]:
    measured = rule["holdout"] or rule

    def share(metric: str) -> Cell:
        if metric == "precision" and not measured["tp"] + measured["fp"]:
            return Cell("undefined", "covers no row", tone="quiet")
        ends = [percent(measured[f"{metric}_{end}"]) for end in ("low", "high") if rule["holdout"]]
        return Cell(percent(measured[metric]), " to ".join(ends))

    searched = f"; {percent(rule['precision'])} precise there" if rule["holdout"] else ""
    row = [
        Cell(rule["text"], f"R{place}: covers {percent(rule['support'])} of the searched rows{searched}"),
        Cell(number(rule["quality"]), tone="strong"),
        *(Cell(f"{rule[cell]:,}") for cell in ("tp", "fp")),
        share("precision"),
        share("recall"),
    ]
    standing = Cell("yes", tone="good") if rule["holds"] else Cell("no", tone="bad")
    return [*row, standing] if rule["holdout"] else row


def weak_spot_grids(report: Report) -> list[Grid]:
    """One for each model that has any, in the order of the ranking."""
    if not report.weak_spots:
        return []
    ranked = ranked_models(report)
    spots = sorted(report.weak_spots, key=lambda spot: ranked.index(spot["model"]))[:_MOST_SPOTS]
    grids = []
    for model in dict.fromkeys(spot["model"] for spot in spots):
        own = [spot for spot in spots if spot["model"] == model]
        rows = [
            [
                Cell(spot["text"]),
                Cell(f"{spot['rows']:,}", f"{percent(spot['share'])} of all"),
                Cell(number(spot["error"]), tone="strong"),
                Cell(number(spot["rest"])),
                Cell(p_value(spot["p_adjusted"])),
            ]
            for spot in own
        ]
        metric = METRICS[own[0]["metric"]]
        title = f"Where {'the model' if report.models == ['model'] else model} errs most"
        caption = f"The {in_prose(metric)} on held-out rows; lower is better."
        grids.append(
            Grid(
                title, ["Where", "Rows", metric.title, "Elsewhere", "Adjusted p"], rows, caption, stacks=True
            )
        )
    grids[-1].footnotes = left_out(len(spots), len(report.weak_spots), "the first", "weak spot")
    return grids
