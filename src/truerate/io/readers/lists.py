"""Columns with a list in each cell: an answer in a list of one, or a number for each class."""

import ast
import json
import re
import warnings
from contextlib import suppress
from itertools import islice

import numpy as np
import polars as pl

from truerate.errors import HoldsLists, InputError, flag, quoted, unequal_lengths
from truerate.io.readers.label_sets import sets_as_text
from truerate.io.readers.numbers import USUAL_GAPS, is_gap
from truerate.io.readers.read_state import Locate, ReadState
from truerate.limits import MAX_CLASSES

_NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_ITEM = rf""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|{_NUMBER}|(?i:true|false|null|none|nan)"""
_ONE_ITEM = rf"^\s*\[+\s*({_ITEM})\s*\]+\s*$"
# Two numbers in brackets may be a range that names a class.
_SEVERAL_LABELS = rf"""^\s*\[\s*(["'].*["']\s*,\s*["'].*|(({_ITEM})\s*,\s*){{2,}}({_ITEM})\s*)\]\s*$"""
# As JSON, NumPy and PostgreSQL print a list, or inside the likes of "array(…, dtype=float32)".
_NUMBERS = r"^(?:\w+\()?[\[{]+([^\[\]{}]*)[\]}]+(?:[^\[\]]*\))?$"
_LIST_START = re.compile(r"\s*(\w+\(|\(\d+,\s*)?[\[{]")
_SPARSE = r"^\((\d+),\s*(\[.*\]),\s*(\[.*\])\)$"
_SPARK_FIELDS = {
    "type": pl.Int8(),
    "size": pl.Int32(),
    "indices": pl.List(pl.Int32),
    "values": pl.List(pl.Float64),
}
# So many cells are enough to see that a column holds no lists.
_GLANCE = 20


def holds_lists_as_text(series: pl.Series, state: ReadState) -> bool:
    """The first cells that are no gaps settle it for the whole column."""
    if series.dtype != pl.String:
        return False
    if series.name not in state.listed:
        cells = (cell for cell in series if cell and cell.strip().lower() not in ("", *USUAL_GAPS))
        # Among numbers, one list is enough. Among labels, brackets may be part of a name.
        if not (first := list(islice(cells, 1 if state.role(series.name) == "number" else _GLANCE))):
            return False
        state.listed[series.name] = all(map(_LIST_START.match, first))
    return state.listed[series.name]


def without_lists_of_one(series: pl.Series, state: ReadState) -> pl.Series:
    if series.name in state.sets:
        return sets_as_text(series, series.name)
    _refuse_sets_as_classes(series, state)
    single = only_items(series)
    if holds_lists_as_text(series, state) and (items := series.str.extract(_ONE_ITEM)).count():
        single = _unquoted(items).zip_with(items.is_not_null(), series)
    if single is not series:
        state.found(f"took the one item of each list in {quoted(series.name)}")
    return single


def _refuse_sets_as_classes(series: pl.Series, state: ReadState) -> None:
    """Unless the user names the task, each distinct list would pass for a class."""
    is_open = getattr(state.options, "predicted", None) is not None and not getattr(
        state.options, "task", None
    )
    is_outcome = is_open and series.name in state.request.outcomes
    if not is_outcome or series.dtype != pl.String:
        return
    # One bare label in the first row must not decide for the column.
    are_lists = holds_lists_as_text(series, state) or series.head(200).str.contains(r"^\s*\[").sum() > 1
    if are_lists and series.str.contains(_SEVERAL_LABELS).any():
        raise HoldsLists(
            f"Column {quoted(series.name)} holds lists of labels. Set {flag('task')} to multilabel, or to "
            "multiclass if each list is one class.",
            series.name,
        )


def only_items(series: pl.Series) -> pl.Series:
    """The items, if no list has more than one; and else the series itself."""
    while isinstance(series.dtype, pl.List | pl.Array) and series.dtype.inner != pl.Null:
        lists = series if isinstance(series.dtype, pl.List) else series.head(1).arr.to_list()
        if (lists.list.len() > 1).any():
            break
        series = series.list.first() if lists is series else series.arr.first()
    return series


def _unquoted(items: pl.Series) -> pl.Series:
    items = items.set(items.str.contains("^(?i:null|none|nan)$").fill_null(False), None)
    plain = items.str.replace(r"""(?s)^["'](.*)["']$""", "$1")
    rows = items.str.contains("\\", literal=True).arg_true()
    return plain.scatter(rows, [_unescaped(item) for item in items.gather(rows)]).replace("", None)


def _unescaped(item: str) -> str:
    for read in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError), warnings.catch_warnings(action="ignore"):
            return str(read(item)).encode(errors="replace").decode()
    return item[1:-1]


def as_vectors(series: pl.Series, locate: Locate, state: ReadState) -> pl.Series:
    """Floats as an Array of one width, or as a Struct with a field for each class."""
    if series.dtype == pl.String:
        series = _from_text(series, locate, state)
    if isinstance(series.dtype, pl.Struct):
        if {"type", "values"} <= {*series.struct.fields}:
            series = _from_spark(series, locate)
        else:
            return _of_floats(series, pl.Struct(dict.fromkeys(series.struct.fields, pl.Float64)))
    if isinstance(series.dtype, pl.List):
        if not series.count():
            return pl.Series(series.name, [None] * len(series))
        lengths = series.list.len()
        width = state.widths.setdefault(series.name, lengths.drop_nulls()[0])
        if len(rows := (lengths != width).arg_true()):
            raise unequal_lengths(locate(rows[0]), series.name, lengths[rows[0]], width)
        if not width:
            raise InputError(f"The lists in {quoted(series.name)} are empty. Name another column.")
        series = series.list.to_array(width)
    assert isinstance(series.dtype, pl.Array)
    return _of_floats(
        series, pl.Array(pl.Float32 if series.dtype.inner == pl.Float32 else pl.Float64, series.dtype.size)
    )


def _of_floats(series: pl.Series, dtype: pl.DataType) -> pl.Series:
    try:
        return series.cast(dtype)
    except pl.exceptions.PolarsError:
        raise InputError(
            f"Column {quoted(series.name)} holds lists or records of other things than numbers. "
            f"Name a column with a number for each class, or give labels as {flag('predicted')}."
        ) from None


def _from_text(text: pl.Series, locate: Locate, state: ReadState) -> pl.Series:
    text = text.set(is_gap(text, state.options), None).str.strip_chars()
    text = text.str.replace_all(r"np\.float\d+\(([^()]*)\)", "$1")
    if text.str.contains(r"""^(\(|\{\s*["'])""").any():
        return _from_records(text, locate)
    cells = text.str.extract(_NUMBERS).str.extract_all(r"""[^\s,"']+""")
    numbers = cells.cast(pl.List(pl.Float64), strict=False)
    faulty = cells.is_null() & text.is_not_null()
    if (lost := numbers.list.drop_nulls().list.len() != cells.list.len()).any():
        is_word = pl.element().cast(pl.Float64, strict=False).is_null()
        is_stray = is_word & ~pl.element().str.contains("^(?i:null|none|n/?a)$")
        faulty |= lost & cells.list.eval(is_stray).list.any()
    if faulty.any():
        raise _no_list(text, faulty.arg_true()[0], locate)
    return numbers


def _from_records(text: pl.Series, locate: Locate) -> pl.Series:
    """Spark's vectors as it prints them or writes them in JSON, and objects with a key for each class."""
    records = (
        text.str.replace(_SPARSE, '{"type":0,"size":$1,"indices":$2,"values":$3}')
        .str.replace(r"^(\[.*\])$", '{"type":1,"values":$1}')
        .str.replace_all(r"([{,]\s*)'([^'\"]*)'\s*:", '$1"$2":')
    )
    row = records.is_not_null().arg_true()[0]
    try:
        keys = json.loads(records[row]).keys()
        fields = pl.Struct(_SPARK_FIELDS) if {"type", "values"} <= keys else None
        return records.str.json_decode(fields, infer_schema_length=None)
    except (ValueError, AttributeError, pl.exceptions.PolarsError):
        with suppress(ValueError):
            for at, record in enumerate(records):
                row = at
                json.loads(record or "0")
        raise _no_list(text, row, locate) from None


def _no_list(text: pl.Series, row: int, locate: Locate) -> InputError:
    return InputError(
        f"{locate(row)}, column {quoted(text.name)}: {quoted(text[row])} is not a whole list of numbers. "
        "Write each row like [0.2, 0.8]."
    )


def _from_spark(vectors: pl.Series, locate: Locate) -> pl.Series:
    """Type 0 is sparse, and type 1 dense."""
    values = vectors.struct["values"].alias(vectors.name)
    rows = (vectors.struct["type"] == 0).arg_true()
    if not len(rows):
        return values
    sparse = vectors.gather(rows).struct.unnest()
    sizes, filled = sparse["size"].fill_null(0), sparse["indices"].list.len()
    faulty = (sizes != sizes[0]) | ~sizes.is_between(1, MAX_CLASSES) | (filled != sparse["values"].list.len())
    faulty |= (sparse["indices"].list.max() >= sizes) | (sparse["indices"].list.min() < 0)
    if faulty.any():
        raise InputError(
            f"{locate(rows.filter(faulty)[0])}: the sparse vector in {quoted(vectors.name)} does not have one "
            "entry for each class. Check that it is the right column."
        )
    matrix = np.zeros((len(rows), sizes[0]))
    indices, numbers = (
        sparse.filter(filled > 0)[name].explode().to_numpy() for name in ("indices", "values")
    )
    matrix[np.repeat(np.arange(len(rows)), filled.to_numpy()), indices] = numbers
    positions = np.arange(len(values))
    positions[rows.to_numpy()] = len(values) + np.arange(len(rows))
    return values.cast(pl.List(pl.Float64)).append(pl.Series(matrix).arr.to_list()).gather(positions)
