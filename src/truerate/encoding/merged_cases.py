"""Rows that together make one case, as the samples of an item and the documents of a query do."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from truerate.encoding.column_roles import CASE, ColumnRoles, Ref
from truerate.engine.batch import Array, Batch
from truerate.engine.code_order import stable_order
from truerate.errors import InputError, flag, quoted

# The keys of a tally for all cases, and for those that are measured.
ALL_CASES, USED_CASES = "cases", "used"


class Merged(NamedTuple):
    """What a task makes of the rows of some cases."""

    # The predictions and the task's own columns, with a row for each case.
    batch: Batch
    # Whatever the task wants counted for its notes.
    tally: Counter[str]
    # Masks of the cases that are measured, and of those that stay, which adds any that await their outcomes.
    used: Array | None = None
    kept: Array | None = None


# From rows whose cases lie together, and where each case starts and the last one ends.
Merge = Callable[[Batch, Array], Merged]


def merge_cases(
    rows: Batch, roles: ColumnRoles, merge: Merge, place: Callable[[Ref, int], str]
) -> tuple[Batch, Array, Counter[str]]:
    """A row for each case, the position of each one's first row, and the tally. No case may have rows elsewhere."""
    codes, order = rows.columns[CASE], None
    if (codes[1:] < codes[:-1]).any():
        opens = np.flatnonzero(np.append(True, codes[1:] != codes[:-1]))
        if len(opens) > len(codes) // 4 or len(np.unique(codes[opens])) < len(opens):
            order, codes = stable_order(codes.astype(np.min_scalar_type(int(codes.max()))))
            rows = rows.gathered(order)
    starts = np.flatnonzero(np.append(len(codes) > 0, codes[1:] != codes[:-1]))
    borders = np.append(starts, len(codes))

    def shared(option: str, ref: Ref, values: Array) -> Array:
        if (differs := values != values[starts].repeat(np.diff(borders))).any():
            row = int(differs.argmax() if order is None else order[differs].min())
            raise InputError(
                f"{place(ref, row)}: {quoted(ref.name)} differs from an earlier row with the same "
                f"{quoted(roles.extras[CASE].name)}. Such rows are one case, so give them one value for {flag(option)}."
            )
        return values[starts]

    columns = {}
    for option, ref in roles.extras.items():
        name = "unit" if option == "group" else option
        if option == "time":
            columns[name] = np.minimum.reduceat(rows.columns[name], starts)
        elif option != CASE:
            columns[name] = shared(option, ref, rows.columns[name])
    segments = tuple(shared("by", *each) for each in zip(roles.by, rows.segments, strict=True))
    own, tally, used, kept = merge(rows, borders)
    cases = Batch(own.predictions, segments, **own.columns, **columns)
    first = starts if order is None else order[starts]
    tally.update({ALL_CASES: len(starts), USED_CASES: len(starts) if used is None else int(used.sum())})
    return (cases, first, tally) if kept is None else (cases[kept], first[kept], tally)
