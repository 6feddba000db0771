"""The metric table for people: `truerate metrics`, and the reference in the docs."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from truerate.measures.table import METRICS, Metric
from truerate.results.strict_json import encode

FAMILY_TITLES = {
    "counts": "From four counts",
    "ranking": "From a binary model's scores",
    "probabilities": "From probabilities",
    "calibration": "Calibration",
    "classes": "Averages over several classes",
    "class_ranking": "From a probability for each of several classes",
    "numbers": "From predicted numbers",
    "clusters": "From a clustering",
}
_BETTER = {1: "higher", -1: "lower", 0: "neither"}


def _range(metric: Metric) -> str:
    return " to ".join(f"{end:g}".replace("inf", "∞") for end in metric.bounds)


def as_records(metrics: Sequence[Metric]) -> list[dict[str, Any]]:
    return [
        {
            "id": metric.id,
            "aliases": list(metric.aliases),
            "title": metric.title,
            "meaning": metric.meaning,
            "formula": metric.written,
            "range": encode(metric.bounds),
            "direction": _BETTER[metric.direction],
            "family": metric.family,
        }
        for metric in metrics
    ]


def show(metrics: Sequence[Metric]) -> None:
    from rich.console import Group
    from rich.padding import Padding
    from rich.text import Text

    from truerate.render.terminal_parts import console, rendered, text

    def entry(metric: Metric) -> Group:
        aliases = f" ({', '.join(metric.aliases)})" if metric.aliases else ""
        better = f", {_BETTER[metric.direction]} is better" if metric.direction else ""
        first = Text.assemble((metric.id, "bold"), aliases, (f"  {_range(metric)}{better}", "dim"))
        return Group(
            first,
            Padding(text(metric.meaning), (0, 0, 0, 4)),
            Padding(text(metric.written, "cyan"), (0, 0, 0, 4)),
        )

    blocks = [
        Group(text(FAMILY_TITLES[family], "bold underline"), *map(entry, members))
        for family, members in groupby(metrics, lambda metric: metric.family)
    ]
    print(rendered(console(), blocks))


def as_markdown() -> str:
    lines = []
    for family, members in groupby(METRICS.values(), lambda metric: metric.family):
        lines += [
            f"### {FAMILY_TITLES[family]}",
            "",
            "| Id (aliases) | Meaning | Formula | Range | Better |",
            "|---|---|---|---|---|",
        ]
        for metric in members:
            names = f"`{metric.id}`" + (
                f" ({', '.join(f'`{alias}`' for alias in metric.aliases)})" if metric.aliases else ""
            )
            cells = (
                names,
                metric.meaning,
                metric.written.replace("|", "\\|"),
                _range(metric),
                _BETTER[metric.direction],
            )
            lines.append(f"| {' | '.join(cells)} |")
        lines.append("")
    return "\n".join(lines)
