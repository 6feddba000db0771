"""Rules and weak spots in the terminal."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.text import Text

from truerate.measures.table import METRICS
from truerate.render.lookup import ranked_models
from truerate.render.terminal_parts import figure, heading, table, text
from truerate.results.report import Record, Report
from truerate.results.wording import counted, cut, in_prose, number, p_value, percent, shown

_MOST_RULES, _MOST_SPOTS = 5, 3
_DOUBT = "✗"


def rule_blocks(report: Report, everything: bool) -> Iterator[RenderableType]:
    if not report.rules:
        return
    g_values, parts = report.settings["g"], report.tables["parts"]
    by_g = {g: [rule for rule in report.rules if rule["g"] == g] for g in g_values}
    each = None if everything else max(_MOST_RULES // len(g_values), 1)
    rules = [rule for of_g in by_g.values() for rule in of_g[:each]][: None if everything else _MOST_RULES]
    header = ["Rule", "g", "TP", "FP", "Quality", "Precision", "Recall"]
    legend = f"From all {counted(parts[0]['rows'], 'row')}."
    if len(parts) > 1:
        legend = (
            f"TP, FP, quality: {counted(parts[0]['rows'], 'searched row')}. "
            f"Precision, recall: {parts[1]['rows']:,} held out."
        )
    if any(rule["holds"] is False for rule in rules):
        legend += f" {_DOUBT} Does not hold up."
    if len(rules) < len(report.rules):
        legend += f" {counted(len(report.rules) - len(rules), 'more rule')}."
    yield Group(table(header, map(_rule_row, rules)), text(legend, "dim"))
    if everything:
        for name in report.models:
            rows = [
                (METRICS[key.metric].title, figure(*shown(METRICS[key.metric], estimate)))
                for key, estimate in report.estimates
                if key.model == name and key.part == "all"
            ]
            where = "On held-out rows" if len(parts) > 1 else "On all rows"
            yield Group(heading(f"{where}: {name}"), table(("", ""), rows, left=(0, 1)))


def _rule_row(rule: Record) -> list[object]:
    measured = rule["holdout"] or rule
    precision = Text(percent(measured["precision"]) if measured["tp"] + measured["fp"] else "no rows")
    if rule["holdout"] and measured["tp"] + measured["fp"]:
        ends = (percent(measured[f"precision_{end}"]) for end in ("low", "high"))
        # Non-breaking, so that a narrow table wraps the rule and not its figures.
        precision.append(f"\u00a0({next(ends).rstrip('%')}–{next(ends)})", "dim")
    name = text(rule["text"])
    if rule["holds"] is False:
        name = Text.assemble((f"{_DOUBT} ", "red"), name)
    counts = (f"{rule[cell]:,}" for cell in ("tp", "fp"))
    return [name, cut(rule["g"]), *counts, number(rule["quality"]), precision, percent(measured["recall"])]


def weak_spot_blocks(report: Report, everything: bool) -> Iterator[RenderableType]:
    spots = report.weak_spots
    if not everything:
        # Every model's worst comes before any model's second.

        of_models = [[spot for spot in spots if spot["model"] == model] for model in ranked_models(report)]
        spots = [own[place] for place in range(_MOST_SPOTS) for own in of_models if place < len(own)]
        spots = spots[:_MOST_SPOTS]
    metrics = list(dict.fromkeys(METRICS[spot["metric"]] for spot in spots))
    several = len(report.models) > 1
    header = ["Model"] * several + ["Weak spot", "Rows", metrics[0].title if len(metrics) == 1 else "Error"]
    header += ["Elsewhere"] + ["Adjusted p"] * everything
    rows = [
        [spot["model"]] * several
        + [
            spot["text"],
            f"{spot['rows']:,} ({percent(spot['share'])})",
            number(spot["error"]) + f" {in_prose(METRICS[spot['metric']])}" * (len(metrics) > 1),
            number(spot["rest"]),
        ]
        + [p_value(spot["p_adjusted"])] * everything
        for spot in spots
    ]
    more = len(report.weak_spots) - len(spots)
    closing = [text(f"{counted(more, 'more weak spot')}.", "dim")] if more else []
    yield Group(table(header, rows, left=(0, 1) if several else (0,)), *closing)
