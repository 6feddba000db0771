"""The first look at a column that gives each row several labels."""

from collections.abc import Callable
from typing import Any

import numpy as np

from truerate.encoding import columns
from truerate.encoding.class_columns import entries_of
from truerate.encoding.columns import Coded
from truerate.encoding.labels import GAP_WORDS, bit_key, missing_among, spelling
from truerate.engine.batch import Array
from truerate.errors import ColumnError, InputError, quoted
from truerate.limits import MAX_CLASSES
from truerate.options import ReadOptions, as_list

_BITS = {"0": 0.0, "no": 0.0, "1": 1.0, "yes": 1.0, **dict.fromkeys(("", *GAP_WORDS), np.nan)}
# In `Scan.facts`, the prefixes of a label that occurs, and of a set's size that does.
LABEL, SIZE = "label ", "size "


class OneColumn(ColumnError):
    """A name with a comma or a star was taken for several columns, but one column has that very name."""


def scan_sets(column: Any, locate: Callable[[int], str], options: ReadOptions) -> Array | Coded:
    """A matrix where there is a column for each label, and else a code for each distinct set."""
    if isinstance(column, np.ndarray) and column.ndim == 2:
        return column if options.missing_values is None else columns.without_missing(column * 1.0, options)
    if not entries_of(column):
        found = columns.coded(column, len(column) + 1)
        assert found is not None
        return found.with_gaps(as_list(options.missing_values) or GAP_WORDS)
    return _bits(column.struct.unnest(), locate, options)


def set_items(cells: list[Any]) -> tuple[Array, Any]:
    """How many labels each cell has, and all of them in a row."""
    from truerate.io.readers.label_sets import split_sets

    lists = split_sets(cells)
    lengths = lists.list.len().to_numpy()
    return lengths, lists.filter(lengths > 0).explode()


def set_facts(sets: Coded) -> set[str]:
    """The labels and the sizes that occur. Unlike the distinct sets, these do not grow with the rows."""
    present = (
        cell for cell, times in zip(sets.values, sets.counts(), strict=True) if times and spelling(cell)
    )
    lengths, items = set_items([*present])
    return {*(f"{LABEL}{name}" for name in items.unique()), *(f"{SIZE}{size}" for size in np.unique(lengths))}


def _bits(labels: Any, locate: Callable[[int], str], options: ReadOptions) -> Array:
    """A frame's columns are read as one, since there may be thousands of them with a few rows each."""
    from truerate.io.series import end_to_end

    def bit(value: Any) -> float:
        if missing_among([value], as_list(options.missing_values))[0] or value != value:
            return np.nan
        return _BITS.get(bit_key(value), -1.0)

    cells = end_to_end(labels.get_columns())
    found = columns.coded(cells, MAX_CLASSES)
    if found is None or found.rows_with(lambda value: bit(value) < 0) is not None:
        value = next((each for each in cells.unique(maintain_order=True) if bit(each) < 0), cells[0])
        at, row = divmod(cells.index_of(value) or 0, len(labels))
        raise InputError(
            f"{locate(row)}: {quoted(labels.columns[at])} is {quoted(value)}, but a label's column holds 0 and 1. "
            "Mend it; a model's scores go in --score."
        )
    bits = found.looked_up([*map(bit, found.values)], np.float32)
    return np.ascontiguousarray(bits.reshape(labels.width, len(labels)).T)
