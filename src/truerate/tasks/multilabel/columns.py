"""The forms that outcomes and predictions with several labels come in."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from truerate.encoding.column_roles import Column, ColumnRoles, NamedColumns, Ref
from truerate.encoding.given_columns import as_float_matrix
from truerate.errors import InputError, quoted, unequal_lengths
from truerate.io.table import locate_row
from truerate.limits import MAX_LABEL_CELLS, MAX_LABELS

_LISTS = (list, tuple, set, frozenset, np.ndarray)


def _is_names(given: Any) -> bool:
    return (
        isinstance(given, list | tuple)
        and 0 < len(given) <= MAX_LABELS
        and all(type(x) is str for x in given)
    )


def _first_cells(given: Any) -> list[Any]:
    if isinstance(given, str | Mapping) or not hasattr(given, "__getitem__"):
        return []
    top = given.iloc[:50] if hasattr(given, "iloc") else given[:50]
    return top.to_list() if hasattr(top, "to_list") else list(top)


def is_several(given: Any) -> bool:
    """Whether one model's predictions, or the outcomes, plainly have several entries a row."""
    if isinstance(given, str):
        return "," in given or "*" in given
    if len(getattr(given, "shape", ())) == 2:
        return bool(given.shape[1] > 1)
    is_plain = getattr(getattr(given, "dtype", None), "kind", "O") != "O"
    return not is_plain and any(isinstance(cell, _LISTS) and len(cell) > 1 for cell in _first_cells(given))


def are_labels(actual: Any) -> bool:
    return is_several(actual) or (_is_names(actual) and 1 < len({*actual}) == len(actual))


def is_not_one_hot(actual: Any) -> bool:
    """Of an array with several entries a row."""
    if not is_several(actual) or isinstance(actual, str):
        return False
    try:
        matrix = np.asarray(actual.toarray() if hasattr(actual, "toarray") else actual, float)
    except (ValueError, TypeError):
        return True
    sums = matrix.sum(axis=-1)
    return bool(((sums != 1) & (sums == sums)).any())


def specs_of(given: Any, actual: Any) -> Iterator[tuple[str, Any]]:
    """Each model's name and columns."""
    if isinstance(given, Mapping):
        yield from ((str(name), spec) for name, spec in given.items())
    elif _is_names(given) and not (are_labels(actual) and given[1:] and not any(map(is_several, given))):
        for position, spec in enumerate(given, 1):
            named = re.fullmatch(r"([^,=*:]+):([^:]*[,*][^:]*)", spec)
            plain = spec if not is_several(spec) else f"model {position}" if given[1:] else "model"
            yield (named[1], named[2]) if named else (plain, spec)
    elif isinstance(given, str):
        yield from specs_of([given], actual)
    elif isinstance(given, list | tuple) and given and len(getattr(given[0], "shape", ())) == 2:
        yield from ((f"model {position}", spec) for position, spec in enumerate(given, 1))
    else:
        yield "model", given


def check_size(rows: int, labels: int, name: str) -> None:
    if labels > MAX_LABELS:
        raise InputError(
            f"{quoted(name)} has {labels:,} labels, and the limit is {MAX_LABELS:,}. Keep the common ones."
        )
    if rows * labels > MAX_LABEL_CELLS:
        raise InputError(
            f"{rows:,} rows by {labels:,} labels is over the limit of {MAX_LABEL_CELLS:,}. Evaluate a sample."
        )


def _ref(roles: ColumnRoles, column: Column, name: str, spec: Any) -> tuple[Ref, tuple[Any, ...] | None]:
    """With the labels, where an array names them."""
    is_sets, called = column.holds == "sets", column.option if name == "model" else name
    if isinstance(spec, str) or (roles.has_table and _is_names(spec)):
        text = spec if isinstance(spec, str) else ",".join(spec)
        return roles.ref(text, called, "label_sets" if is_sets else "vector"), None
    if len(getattr(spec, "shape", ())) == 2:
        check_size(spec.shape[0], spec.shape[1], called)
        matrix = spec.toarray() if hasattr(spec, "toarray") else spec
        names = tuple(getattr(spec, "columns", ()))
        if not (is_sets and type(matrix) is np.ndarray and matrix.dtype.kind in "biu"):
            matrix = as_float_matrix(matrix, f"{column.option} of {quoted(name)}")
        return roles.array_ref(matrix, spec, called), None if names == tuple(range(len(names))) else names
    if not is_sets:
        cells = spec.to_list() if hasattr(spec, "to_list") else list(spec)
        sizes = [len(cell) if isinstance(cell, _LISTS) else 0 for cell in cells]
        if len({*sizes}) > 1:
            row = next(row for row, size in enumerate(sizes) if size != max(sizes))
            raise unequal_lengths(locate_row(row), called, sizes[row], max(sizes), "scores")
        return roles.array_ref(as_float_matrix(cells, f"scores of {quoted(name)}"), spec, called), None
    from truerate.io.readers.label_sets import sets_as_text

    return roles.array_ref(sets_as_text(spec, called), spec, called), None


def label_columns(roles: ColumnRoles, column: Column, given: Any, options: Any) -> Iterator[NamedColumns]:
    for name, spec in [("actual", given)] if column.role == "outcome" else specs_of(given, options.actual):
        ref, keys = _ref(roles, column, name, spec)
        is_one_column = column.role == "outcome" and isinstance(spec, str) and not is_several(spec)
        yield NamedColumns(ref.name if is_one_column else name, column.option, (ref,), keys)
