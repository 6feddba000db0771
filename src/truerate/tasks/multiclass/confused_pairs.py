"""The pairs of classes that a model confuses most."""

from collections import Counter

import numpy as np

from truerate.errors import cut_short
from truerate.results.wording import percent
from truerate.stats.intervals import Level, wilson
from truerate.tasks.classification.sections import cases
from truerate.views.table import Cell, Table
from truerate.views.view import View, column

_LINE = 80


def confused_pairs(view: View, model: str) -> Table:
    """The commonest, and those that take most of their class, lest large classes crowd out a small one."""
    cells, weights, sizes = view.report.rows_of("confusion", model), Counter[str](), Counter[str]()
    for row in cells:
        weights[row["actual"]] += row["count"]
        sizes[row["actual"]] += row["rows" if "rows" in row else "count"]
    errors = [row for row in cells if row["actual"] != row["predicted"] and row["count"]]
    counts = column(errors, "count")
    shares = counts / [weights[row["actual"]] for row in errors]
    # The interval's low end, so that a class of two rows does not lead by bad luck.
    sure_shares = wilson(shares, np.array([sizes[row["actual"]] for row in errors]), Level(0.95).z)[0]
    most = 3 if view.is_brief else min(max(len(weights) // 3, 3), 10)
    by_cases, by_share = (np.argsort(-key, kind="stable")[:most].tolist() for key in (counts, sure_shares))
    rows = []
    for at in sorted({*by_cases, *by_share}, key=lambda at: (-counts[at] * shares[at], at)):
        row, behind, share = errors[at], errors[at].get("rows", 0), shares.item(at)
        figures = cases(view, row["count"], behind), cases(view, share, behind, percent)
        rows.append([*map(Cell, (row["actual"], row["predicted"], *figures))])
    return Table(
        view.titled(model, "Most confused pairs"),
        ["Actual", "Mistaken for", "Cases", "Share of class"],
        rows,
        "The commonest mistakes, and those that take the largest share of their actual class. "
        "The order goes by both.",
        [] if view.is_brief else view.left_out(len(rows), len(errors), "the most confused", "pair"),
        stacks=True,
        model=model,
    )


def in_one_line(pairs: Table) -> list[str]:
    """As many as fit, and at least one."""
    parts = [
        f"{cut_short(actual.text, 28)} as {cut_short(predicted.text, 28)} ({count.text})"
        for actual, predicted, count, _ in pairs.rows
    ]
    lines = [f"Most confused: {', '.join(parts[:end])}." for end in range(1, len(parts) + 1)]
    return [line for line in lines if len(line) <= _LINE][-1:] or lines[:1]
