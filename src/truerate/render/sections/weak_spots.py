"""The weak spots."""

from collections.abc import Mapping
from typing import Any

from truerate.measures.registry import METRICS
from truerate.results.wording import in_prose, name_of, number, p_value, percent
from truerate.views.table import Cell, Table
from truerate.views.view import Section, View, ranked_models

# For each way to find a spot, the rows that its errors are measured on, and what was done.
_WAYS = {
    "split": (
        "held-out rows",
        "was found on half of the rows and confirmed on the other half, allowing for how many were tested",
    ),
    "scan": (
        "all rows",
        "stands out more than chance explains: the same search, on shuffled errors, seldom found as much",
    ),
}


def weak_spots(view: View) -> Section:
    """A table for each model that has any, in the order of the ranking."""
    report, ranked = view.report, ranked_models(view.report)
    spots = sorted(report.weak_spots, key=lambda spot: ranked.index(spot["model"]))[: view.most(3, 30)]
    tables = []
    for model in dict.fromkeys(spot["model"] for spot in spots):
        own = [spot for spot in spots if spot["model"] == model]
        rows = [
            [
                Cell(spot["text"]),
                Cell(f"{spot['rows']:,}", percent(spot["share"]) + " of all" * (not view.is_brief)),
                Cell(number(spot["error"]), tone="strong"),
                Cell(number(spot["rest"])),
                Cell(p_value(spot["p_adjusted"])),
            ]
            for spot in own
        ]
        metric = METRICS[own[0]["metric"]]
        title = f"Where {name_of(report, model)} errs most"
        measured_on = _WAYS[_found_by(own[0])][0]
        caption = f"The {in_prose(metric)} on {measured_on}; lower is better."
        tables.append(
            Table(
                title,
                [
                    "Weak spot" if view.is_brief else "Where",
                    "Rows",
                    metric.title,
                    "Elsewhere",
                    "Adjusted p",
                ],
                rows,
                caption,
                stacks=True,
                model=model,
            )
        )
    for table in tables[-1:]:
        table.footnotes = view.left_out(len(spots), len(report.weak_spots), "the first", "weak spot")
    lead = "Rows where a model errs more than its own predictions lead one to expect."
    ways = dict.fromkeys(map(_found_by, spots))
    for way in ways:
        rows_named, how = _WAYS[way]
        lead += f" {'Each' if len(ways) == 1 else f'A spot measured on {rows_named}'} {how}."
    return Section("weak-spots", "Weak spots", lead, tables, is_conclusion=True)


def _found_by(spot: Mapping[str, Any]) -> str:
    """A report of format 1 does not say."""
    return "scan" if spot.get("found_by") == "scan" else "split"
