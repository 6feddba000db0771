"""Rows whose outcomes have not arrived. Over time their predictions still say something, so they are carried along."""

from collections import Counter
from typing import Any

import numpy as np

from truerate.encoding.column_roles import AMOUNT_COLUMNS, ColumnRoles, Slot
from truerate.encoding.columns import Coded
from truerate.encoding.scanned_rows import ScannedRows
from truerate.engine.batch import Array

# The column of a batch that marks them.
PENDING = "pending"


def carries_pending(roles: ColumnRoles) -> bool:
    return roles.holds.get("time") == "local times" and "row" not in roles.extras


def lacking_more(rows: ScannedRows, roles: ColumnRoles, ids: list[Any]) -> Array:
    """A mask of the rows that would be of no use even with an outcome. `ids` are the columns not yet among `rows`."""
    from truerate.io.readers.frames import as_series

    lacks = np.zeros(len(rows), bool)
    for slot in (*roles.model_slots, *roles.extras.items()):
        if slot in rows.values and slot[0] not in AMOUNT_COLUMNS and (gaps := rows.gaps(slot)) is not None:
            lacks |= gaps
        if slot[0] in ("weight", "count"):
            lacks |= ~(rows.values[slot] > 0)
    for column in ids:
        empty = as_series(column, "").cast(str).str.strip_chars().fill_null("").is_in(["", "NaN"]).to_numpy()
        lacks |= empty if rows.kept is None else empty[rows.kept]
    return lacks


def with_unknown_labels(rows: ScannedRows, slots: list[Slot], labels: dict[Slot, Counter[Any]]) -> Array:
    """A mask of the rows that predict a label which no row with an outcome does."""
    unknown = np.zeros(len(rows), bool)
    for slot in slots:
        if isinstance(values := rows.values[slot], Coded):
            unknown |= values.looked_up([value not in labels.get(slot, ()) for value in values.values], bool)
    return unknown


def with_stand_in(outcomes: Any, pending: Array, label: Any) -> Any:
    """Gives pending rows some valid outcome, so that they can be encoded like the rest. It is never measured."""
    if isinstance(outcomes, Coded):
        return Coded(
            np.where(pending, len(outcomes.values), outcomes.codes.astype(np.intp)), [*outcomes.values, label]
        )
    filled = outcomes.copy()
    filled[pending] = 0
    return filled
