"""Outcomes and predictions that come with an entry for each class."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from truerate.encoding import columns
from truerate.encoding.column_roles import ColumnRoles, NamedColumns, Slot
from truerate.encoding.columns import Coded
from truerate.encoding.given_columns import column_classes
from truerate.encoding.labels import GAP_WORDS, bit_key
from truerate.engine.batch import Array
from truerate.errors import InputError, flag, listing, quoted
from truerate.limits import MAX_CLASSES
from truerate.options import ReadOptions, as_list

# Each entry's name, or its position where entries have no names.
Entries = tuple[Any, ...]


def entries_of(column: Any) -> Entries:
    """Empty for a column with one value a row."""
    if isinstance(column, np.ndarray):
        return tuple(range(column.shape[1])) if column.ndim == 2 else ()
    if not column.dtype.is_nested():
        return ()
    return tuple(column.struct.fields if hasattr(column.dtype, "fields") else range(column.dtype.size))


def as_matrix(column: Any) -> Array:
    if isinstance(column, np.ndarray):
        return column
    is_struct = hasattr(column.dtype, "fields")
    matrix: Array = column.struct.unnest().to_numpy(order="c") if is_struct else column.to_numpy()
    return matrix


def one_hot_classes(entries: Entries, roles: ColumnRoles, options: ReadOptions) -> Entries:
    """The class of each one-hot column."""
    listed = as_list(getattr(options, "classes", None))
    if len(listed) == len(entries):
        return tuple(listed if entries[0] == 0 else column_classes(list(entries), listed, "actual"))
    named = (model.keys for model in roles.models if len(model.keys or ()) == len(entries))
    return (entries[0] == 0 and next(named, None)) or entries


def from_one_hot(
    column: Any, classes: Entries, name: str, locate: Callable[[int], str], options: ReadOptions
) -> Coded:
    """A row with nothing but gaps has no outcome."""
    parts = column.T if isinstance(column, np.ndarray) else column.struct.unnest().get_columns()
    declared = options.missing_values
    gaps = {"", *(GAP_WORDS if declared is None else map(bit_key, as_list(declared)))}
    known = {"0", "1", *gaps}
    codes = np.full(len(column), len(classes), np.min_scalar_type(len(classes)))
    ones, empty = np.zeros(len(column), np.int32), np.zeros(len(column), np.int32)
    for code, part in enumerate(parts):
        part = np.ascontiguousarray(part) if isinstance(part, np.ndarray) else part
        found = columns.coded(part, MAX_CLASSES)
        if found is None or found.rows_with(lambda value: bit_key(value) not in known) is not None:
            row, value = next(
                each for each in enumerate(part) if each[1] == each[1] and bit_key(each[1]) not in known
            )
            raise InputError(
                f"{locate(row)}: {quoted(name)} holds {quoted(value)}, but one-hot columns hold 0 and 1. "
                f"Give the outcomes as {flag('actual')}, and the predictions as --probabilities."
            )
        is_one = found.looked_up([bit_key(value) == "1" for value in found.values], bool)
        codes[is_one] = code
        ones += is_one
        empty += found.looked_up([bit_key(value) in gaps for value in found.values], bool)
    if (faulty := (ones != 1) & (empty < len(classes))).any():
        row = int(faulty.argmax())
        raise InputError(
            f"{locate(row)}: {ones[row]} of the columns of {quoted(name)} hold 1, but one-hot columns have "
            "exactly one 1 in each row. Name a column for every class; for several labels a row, add --task multilabel."
        )
    return Coded(codes, [*classes, None])


def with_classes(roles: ColumnRoles, entries: Mapping[Slot, Entries], listed: Any) -> ColumnRoles:
    """The roles once the rows have shown which columns hold several entries, and for which classes."""
    if not entries and not roles.uses("probabilities"):
        return roles
    one_hot = next((entries[slot] for slot in roles.outcome_slots if slot in entries), None)
    models = [
        _keyed(each, entries, as_list(listed), one_hot) if each.option == "probabilities" else each
        for model in roles.models
        for each in _separate(model, entries)
    ]
    return replace(roles, models=models)


def _separate(model: NamedColumns, entries: Mapping[Slot, Entries]) -> Iterator[NamedColumns]:
    """Columns that were taken for one model's classes are a model each, if each holds all classes."""
    whole = [slot in entries for slot in model.slots]
    if model.keys is None or len(model.keys) != len(model.refs) or not any(whole):
        yield model
        return
    for key, ref in zip(model.keys, model.refs, strict=True):
        name = str(key) if model.name == "model" else f"{model.name}:{key}"
        yield NamedColumns(name, model.option, (ref,))


def _keyed(
    model: NamedColumns, entries: Mapping[Slot, Entries], listed: list[Any], one_hot: Entries | None
) -> NamedColumns:
    own, keys = entries.get(model.slots[0], ()), model.keys
    if len(model.refs) == 1 and len(own) < 2:
        raise InputError(
            f"{flag(model.option)} needs a column for each class, as in 'VF,F,M' or 'prob_*', or one column of "
            f"lists. {quoted(model.refs[0].name)} holds none. For one number a row, use --score."
        )
    if keys is None and own[0] != 0:
        keys = own
    width, order = len(keys or own), list(one_hot or (listed if model.keys is None else ()))
    if not order:
        return model._replace(keys=keys)
    if len(order) != width:
        raise InputError(
            f"The probabilities of {quoted(model.name)} have {width} entries, but the classes are "
            f"{listing(order)}. Give each class one, in the same order."
        )
    return model._replace(keys=tuple(column_classes(list(keys), order, model.name) if keys else order))
