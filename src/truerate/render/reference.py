"""The metric table for people: `truerate metrics`, and the reference in the docs."""

from collections.abc import Iterable, Sequence
from typing import Any

import truerate.tasks.registry  # noqa: F401
from truerate.measures.metric import Metric
from truerate.measures.registry import METRICS
from truerate.results.saved import encode

_BETTER = {1: "higher", -1: "lower", 0: "neither"}


def _range(metric: Metric) -> str:
    return " to ".join(f"{end:g}".replace("inf", "∞") for end in metric.bounds)


def _by_group(metrics: Iterable[Metric]) -> dict[Any, list[Metric]]:
    groups: dict[Any, list[Metric]] = {}
    for metric in metrics:
        groups.setdefault(metric.group, []).append(metric)
    return groups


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
            "family": metric.group.id,
        }
        for metric in metrics
    ]


def show(metrics: Sequence[Metric]) -> None:
    from rich.console import Group
    from rich.padding import Padding
    from rich.text import Text

    from truerate.render.terminal import console, rendered, text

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
        Group(text(group.title, "bold underline"), *map(entry, members))
        for group, members in _by_group(metrics).items()
    ]
    print(rendered(console(), blocks))


def as_markdown() -> str:
    """Names and formulas. The meanings, ranges and directions are left to `truerate metrics`."""
    lines = []
    for group, members in _by_group(METRICS.values()).items():
        lines += [f"### {group.title}", ""]
        for metric in members:
            names = ", ".join(f"`{name}`" for name in (metric.id, *metric.aliases))
            lines.append(f"- {names}: {metric.written}")
        lines.append("")
    return "\n".join(lines)
