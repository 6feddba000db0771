"""The forms in which an option gives columns: a name, an array, a matrix, text such as 'a=p1,b=p2', or several."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from truerate.encoding.labels import Labels
from truerate.engine.batch import Array
from truerate.errors import InputError, listing, quoted
from truerate.options import as_list


def is_name(value: Any) -> bool:
    return isinstance(value, str | int) and not isinstance(value, bool)


def holds_vectors(value: Any) -> bool:
    """Whether a series or a vector of objects starts with lists of several items."""
    if len(getattr(value, "shape", ())) != 1 or getattr(value.dtype, "kind", "O") != "O":
        return False
    first = value.iloc[:20] if hasattr(value, "iloc") else value[:20]
    return any(
        hasattr(each, "__len__") and not isinstance(each, str | bytes) and len(each) > 1 for each in first
    )


def _is_values(value: Any, has_table: bool) -> bool:
    """Whether a list holds one column's values, and not several columns."""
    if not value or (
        has_table and all(map(is_name, value[:100])) and (isinstance(value[0], str) or len(value) < 3)
    ):
        return not value
    return (
        isinstance(value[0], str | bytes)
        or not hasattr(value[0], "__len__")
        or np.shape(value[0]) in ((), (1,))
    )


def named_columns(given: Any, default: str, has_table: bool) -> Iterator[tuple[str, Any]]:
    """Each column that an option gives, with its name."""
    if isinstance(given, Mapping):
        yield from ((str(name), value) for name, value in given.items())
    elif given is not None:
        several = type(given) in (list, tuple) and not _is_values(given, has_table)
        if several and not has_table and len(given) > len(given[0]):
            raise InputError(
                f"{default} has several values for each row, and must have one. Give a dict for several."
            )
        for position, value in enumerate(given if several else [given], 1):
            own = value if is_name(value) else getattr(value, "name", None)
            fallback = f"{default} {position}" if several and len(given) > 1 else default
            yield str(own) if is_name(own) and own != "" else fallback, value


def is_one_model(given: Any, has_table: bool) -> bool:
    if isinstance(given, Mapping):
        return all(_is_one_column(value) for value in given.values())
    if isinstance(given, list | tuple) and given:
        if isinstance(given[0], str):
            # Several "VF=p1" are one model, and several "VF,F" are not.
            return not any(
                re.search(r",|^[^=]+:(.+\*|0?\.\d+=)", each) for each in given if isinstance(each, str)
            )
        return (
            np.ndim(given[0]) < 2
            and not holds_vectors(given[0])
            and not isinstance(given[0], Mapping)
            and not (has_table and isinstance(given[0], list | tuple) and isinstance(given[0][0], str))
        )
    return True


def _is_one_column(value: Any) -> bool:
    if isinstance(value, str):
        return not re.search(r",|^0?\.\d+=", value)
    if isinstance(value, list | tuple):
        return not value or not hasattr(value[0], "__len__")
    return not isinstance(value, Mapping) and len(getattr(value, "shape", ())) < 2


def several_models(given: Any) -> list[tuple[str, Any]]:
    """Each model's name and columns, from a dict or a list of them."""
    if isinstance(given, Mapping):
        return [(str(name), spec) for name, spec in given.items()]
    return [(f"model {at}" if len(given) > 1 else "model", spec) for at, spec in enumerate(given, 1)]


def keyed_columns(name: str, spec: Any) -> tuple[str, list[tuple[Any, Any]] | None]:
    """A model's name and each key with its column, from 'a,b', 'name:a=p1,b=p2', a list or a dict. None for arrays."""
    if isinstance(spec, list | tuple) and len(spec) == 1 and isinstance(spec[0], str):
        spec = spec[0]
    if isinstance(spec, str):
        spec = [item.strip() for item in spec.split(",")]
        prefix, colon, rest = spec[0].partition(":")
        # Weka's classes are "1:absent" and "2:present": a colon in every item is part of the class.
        is_class = all(":" in item for item in spec[1:]) if spec[1:] else rest.startswith("*")
        if colon and "=" not in prefix and not is_class:
            name, spec[0] = prefix, rest
    if isinstance(spec, list | tuple) and spec and isinstance(spec[0], str):
        return name, [(item.partition("=")[0], item.partition("=")[2] or item) for item in spec]
    return name, list(spec.items()) if isinstance(spec, Mapping) else None


def column_classes(headers: list[Any], classes: list[Any] | None, model: str) -> list[Any]:
    """A column that is named after a class is that class's, whatever the order of `classes`."""
    if classes is None:
        return headers
    key = Labels([{}], classes).key
    ours, theirs = [*map(key, headers)], [*map(key, classes)]
    if sorted(ours) == sorted(theirs):
        return [classes[theirs.index(each)] for each in ours]
    if any(header in theirs and header != listed for header, listed in zip(ours, theirs, strict=False)):
        raise InputError(
            f"The columns of {quoted(model)} are {listing(headers)}, but the classes are "
            f"{listing(classes)}. Give the classes in the columns' order."
        )
    return classes


def as_float_matrix(given: Any, what: str) -> Array:
    try:
        matrix = np.asarray(given.detach() if hasattr(given, "detach") else given)
        matrix = matrix if matrix.dtype in (np.float32, np.float64) else matrix.astype(float)
        return np.where(np.ma.getmask(given), np.nan, matrix) if np.ma.isMaskedArray(given) else matrix
    except (ValueError, TypeError) as error:
        raise InputError(f"The {what} must be a table of numbers: {error}") from error


def keyed_matrix(given: Any, option: str, model: str, listed: Any) -> tuple[Array, tuple[Any, ...] | None]:
    """A 2-D array or a frame as floats, with the class of each column if its name or `listed` gives one."""
    classes, what = None if listed is None else as_list(listed), f"{option} of {quoted(model)}"
    # The numbers that pandas gives to unnamed columns name no class.
    if hasattr(given, "columns") and (classes is None or type(given.columns).__name__ != "RangeIndex"):
        classes = column_classes(list(given.columns), classes, model)
    matrix = as_float_matrix(given, what)
    if matrix.ndim != 2 or matrix.shape[1] < 2:
        raise InputError(f"The {what} need a column for each class. For one column, use score=.")
    if classes is not None and len(classes) != matrix.shape[1]:
        raise InputError(
            f"The {what} have {matrix.shape[1]} columns, but classes= has {len(classes)}. "
            "Name each column's class, in order."
        )
    return matrix, tuple(classes) if classes else None
