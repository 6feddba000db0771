"""The options that may give each case an amount of its own, and the check of such a column."""

from numbers import Real

import numpy as np

from truerate.encoding.column_roles import Slot
from truerate.encoding.scanned_rows import ScannedRows
from truerate.engine.batch import Array
from truerate.options import Options

# For each option, whether its amounts count for the positives or for the negatives; None for both.
AMOUNTS = {"cost_fn": True, "cost_fp": False, "revenue": True, "unit_cost": None}
# Fourth powers of larger ones would overflow.
_MOST = 1e50


def amounts_by_case(options: Options) -> list[str]:
    """The amounts that were given as a column or an array, and not as one number."""
    return [name for name in AMOUNTS if not isinstance(getattr(options, name, None), Real | None)]


def checked_amounts(rows: ScannedRows, slot: Slot, positive: Array, known: Array | None) -> Array:
    """A column's amounts. A bad one is refused if it counts for a row with a `known` outcome, and is otherwise NaN."""
    (option, ref), values = slot, np.asarray(rows.values[slot], float)
    if values.ndim > 1:
        rows.refuse(ref, 0, f"holds several numbers, but {option} takes one amount for each case.")
    low, high = rows.extent(slot)
    if low >= 0 and high < _MOST:
        return values
    is_bad = ~((values >= 0) & (values < _MOST))
    matters = is_bad & (True if AMOUNTS[option] is None else positive == AMOUNTS[option])
    if (matters := matters if known is None else matters & known).any():
        value = values[row := matters.argmax()]
        whose = {True: "a positive case", False: "a negative case", None: "every case"}[AMOUNTS[option]]
        held = "is empty" if np.isnan(value) else f"is {value:g}"
        rows.refuse(ref, row, f"{held}, but {whose} needs a finite {option} of 0 or more. Mend it.")
    return np.where(is_bad, np.nan, values)
