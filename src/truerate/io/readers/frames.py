"""Columns and frames that are already in memory."""

import numbers
from collections.abc import Mapping, Set
from contextlib import suppress
from datetime import datetime
from typing import Any

import numpy as np
import polars as pl

from truerate.errors import HoldsLists, InputError, quoted
from truerate.forks import require_polars_threads
from truerate.io.distributed import refuse_spark
from truerate.io.readers.label_sets import sets_as_text
from truerate.io.readers.lists import only_items
from truerate.io.readers.names import choose_columns
from truerate.io.readers.numbers import NumberReader
from truerate.io.readers.raw_rows import RawRows
from truerate.io.readers.read_state import Locate, ReadState
from truerate.io.readers.zones import allow_offsets, offset_as_text
from truerate.io.table import locate_row
from truerate.options import ReadOptions

POLARS_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException)
_FEW_LABELS = 12


def as_numbers(series: pl.Series, locate: Locate, options: ReadOptions) -> pl.Series:
    """Floats with null for a gap. Anything else is an error that names its row."""
    return NumberReader(options).read(series, locate)


def as_series(values: Any, name: str) -> pl.Series:
    """One column from a sequence, an array, a series or a tensor. NaN stays only among floats."""
    require_polars_threads()
    refuse_spark(values, quoted(name))
    if isinstance(values, pl.Series):
        series = values if values.dtype != pl.Object else _from_objects(values.to_list(), name)
    elif isinstance(values, pl.DataFrame) and values.width == 1:
        series = as_series(values.to_series(), name)
    elif _library(values) == "pandas":
        series = _from_pandas(values, name)
    elif isinstance(values, np.ndarray):
        series = _from_numpy(values, name)
    elif hasattr(values, "__arrow_c_stream__") or hasattr(values, "__arrow_c_array__"):
        series = _from_arrow(values, name)
    elif hasattr(values, "detach") or hasattr(values, "__array__"):
        series = _from_numpy(_tensor_as_array(values, name), name)
    elif isinstance(values, str | bytes | Mapping | Set) or not hasattr(values, "__iter__"):
        raise InputError(
            f"{quoted(name)} must be a list, an array or a series, not {type(values).__name__}. "
            "Give one value for each row."
        )
    else:
        series = _from_objects(list(values), name)
    if (series := only_items(series)).dtype.is_nested():
        raise _not_one_column(name)
    return series.alias(name)


def read_frame(source: Any, state: ReadState) -> RawRows:
    """The wanted columns of a frame. The others are not touched."""
    refuse_spark(source, "The table")
    if isinstance(source, Mapping):
        labels, column = list(source), list(source.values()).__getitem__
    elif _library(source) == "pandas" and hasattr(source, "columns"):
        labels, column = _pandas_columns(source, state)
    elif isinstance(source, np.ndarray) and source.dtype.names:
        labels, column = list(source.dtype.names), lambda position: source[labels[position]]
    elif _library(source) == "pyarrow" and hasattr(source, "schema"):
        table = source.read_all() if hasattr(source, "read_all") else source
        labels, column = table.schema.names, table.column
    else:
        labels, column = _polars_columns(source, state)
    chosen = choose_columns([str(label) for label in labels], state, "The table")
    columns = [
        sets_as_text(column(position), name)
        if name in state.sets
        else as_frame_column(column(position), str(name), is_named=name in state.roles)
        for name, position in chosen.items()
    ]
    for other in columns[1:]:
        if len(other) != len(columns[0]):
            raise InputError(
                f"{quoted(columns[0].name)} has {len(columns[0]):,} rows and {quoted(other.name)} has "
                f"{len(other):,}. Give each one value for every row."
            )
    return RawRows(pl.DataFrame(columns), locate_row, NumberReader(state.options, state.found), typed=True)


def as_frame_column(values: Any, name: str, *, is_named: bool = True) -> pl.Series:
    """Like `as_series`, but keeps a named column's lists. Those of any other will be left out."""
    if isinstance(values, pl.Series) and values.dtype != pl.Object:
        return values.alias(name)
    try:
        return as_series(values, name)
    except HoldsLists:
        with suppress(*POLARS_ERRORS, TypeError, ValueError):
            if is_named and (lists := _from_lists(values)).dtype.is_nested():
                return lists.alias(name)
        return pl.Series(name, [None] * len(values), dtype=pl.List(pl.Null))


def _from_lists(values: Any) -> pl.Series:
    if isinstance(values, np.ndarray) and values.ndim == 2:
        return pl.Series(values)
    if _library(values) == "pyarrow":
        return pl.Series(values)
    # Spark's vectors stay objects in pandas.
    items = [item.toArray() if hasattr(item, "toArray") else item for item in values]
    if any(isinstance(item, dict) for item in items):
        return pl.Series(
            [
                {str(key): each for key, each in item.items()} if isinstance(item, dict) else None
                for item in items
            ],
            strict=False,
        )
    lists = [item.tolist() if hasattr(item, "tolist") else item for item in items]
    return pl.Series(
        [item if isinstance(item, list | tuple) else None for item in lists], dtype=pl.List(pl.Float64)
    )


def _library(value: Any) -> str:
    libraries = [kind.__module__.partition(".")[0] for kind in type(value).__mro__]
    return "pandas" if "pandas" in libraries else libraries[0]


def _pandas_columns(frame: Any, state: ReadState) -> tuple[list[Any], Any]:
    """A level of the index counts as a column when it is asked for by name."""
    labels = list(frame.columns)
    levels = [name for name in frame.index.names if name in state.roles and name not in labels]

    def column(position: int) -> Any:
        if position < frame.shape[1]:
            return frame.iloc[:, position]
        return frame.index.get_level_values(levels[position - frame.shape[1]])

    return labels + levels, column


def _polars_columns(source: Any, state: ReadState) -> tuple[list[Any], Any]:
    if isinstance(source, pl.LazyFrame):
        names = source.collect_schema().names()
        wanted = {names[position] for position in choose_columns(names, state, "The table").values()}
        frame = source.select(pl.selectors.by_name(wanted)).collect()
        return names, lambda position: frame[names[position]]
    if not isinstance(source, pl.DataFrame):
        if not hasattr(source, "__arrow_c_stream__") or _library(source) in ("pandas", "polars"):
            raise InputError(
                f"A table cannot be read from a value of type {type(source).__name__}. "
                "Give a path, a Polars, pandas or Arrow frame, or a dict of columns."
            )
        source = pl.DataFrame(source)
    return source.columns, source.to_series


def _not_one_column(name: str) -> InputError:
    return HoldsLists(
        f"{quoted(name)} has several values for each row, and must have one. "
        "Pick a column, such as probabilities[:, 1], or give all of them as probabilities=.",
        name,
    )


def _from_pandas(values: Any, name: str) -> pl.Series:
    """Goes through NumPy, so that pyarrow is needed only where pandas already uses it."""
    if values.ndim != 1:
        if values.shape[1] != 1:
            raise _not_one_column(name)
        values = values.iloc[:, 0]
    dtype, array = values.dtype, getattr(values, "array", values)
    if isinstance(dtype, np.dtype):
        return _from_numpy(np.asarray(array), name)
    if dtype.name == "category":
        codes = pl.Series(array.codes).cast(pl.Int64)
        return _from_pandas(array.categories, name).gather(codes.set(codes < 0, None))
    if getattr(dtype, "storage", None) == "pyarrow":
        return _from_arrow(array.__arrow_array__(), name)
    if zone := _zone_name(getattr(dtype, "tz", None)):
        moments = pl.Series(np.asarray(array.tz_convert(None)).astype("datetime64[us]"))
        return moments.dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
    if getattr(dtype, "tz", None) is not None:
        codes, stamps = array.factorize()
        distinct = pl.Series([str(stamp) for stamp in stamps], dtype=pl.String)
        return distinct.gather(pl.Series(codes).replace(-1, None))
    if hasattr(dtype, "numpy_dtype"):
        filled = array.to_numpy(dtype.numpy_dtype, na_value=dtype.numpy_dtype.type(0))
        return _from_numpy(np.ma.masked_array(filled, array.isna()), name)
    return _from_objects(list(array), name)


def _zone_name(zone: Any) -> str | None:
    """None for a time zone that Polars does not know, such as a bare offset. Its stamps are kept as text."""
    return "UTC" if str(zone) == "UTC" else getattr(zone, "key", None) or getattr(zone, "zone", None)


def _from_arrow(values: Any, name: str) -> pl.Series:
    if ":" in str(getattr(values, "type", "")).partition("tz=")[2]:
        allow_offsets()
    try:
        return offset_as_text(pl.Series(values))
    except (*POLARS_ERRORS, ValueError) as error:
        raise InputError(
            f"{quoted(name)} has a type that cannot be read: {str(error).partition(chr(10))[0]}. "
            "Convert it to numbers or text, or leave it out."
        ) from None


def _from_numpy(array: np.ndarray, name: str) -> pl.Series:
    if array.ndim == 2 and array.shape[1] == 1:
        array = array.ravel() if np.ma.isMaskedArray(array) else np.asarray(array).ravel()
    if array.ndim == 0:
        raise InputError(f"{quoted(name)} is a single value. Give one value for each row.")
    if array.ndim != 1 or array.dtype.names:
        raise _not_one_column(name)
    if np.ma.isMaskedArray(array):
        series, masked = _from_numpy(np.ma.getdata(array), name), np.ma.getmaskarray(array)
        return pl.select(pl.when(pl.Series(~masked)).then(series)).to_series() if masked.any() else series
    kind = array.dtype.kind
    if kind == "U":
        return _from_fixed_text(array, name)
    if kind in "OTS":
        return _from_objects(array.tolist(), name)
    if kind in "cV":
        raise InputError(f"{quoted(name)} holds values of type {array.dtype}. Give real numbers or labels.")
    if kind in "Mm":
        array = (
            array.astype(f"{kind}8[us]") if np.datetime_data(array.dtype)[0] not in ("ns", "us") else array
        )
    elif kind == "f" and array.itemsize not in (4, 8):
        array = array.astype(np.float32 if array.itemsize < 4 else np.float64)
    return pl.Series(name, array.astype(array.dtype.newbyteorder("="), copy=False))


def _from_fixed_text(array: np.ndarray, name: str) -> pl.Series:
    """Making a Python string of every row is slow, and labels are few: each is found by comparing code points."""
    labels = sorted(set(array[:: len(array) // 500 + 1].tolist()))
    if len(array) > 1000 and array.itemsize and len(labels) <= _FEW_LABELS:
        points = np.ascontiguousarray(array).view(np.uint32).reshape(len(array), -1)
        spelt = np.array(labels, array.dtype).view(np.uint32).reshape(len(labels), -1)
        codes = np.zeros(len(array), np.uint8)
        telling = [at for at in range(points.shape[1]) if len(set(spelt[:, at].tolist())) > 1][:3]
        for code, label in enumerate(spelt[1:], 1):
            matches = np.logical_and.reduce([points[:, at] == label[at] for at in telling])
            np.maximum(codes, matches * np.uint8(code), out=codes)
        if np.array_equal(spelt.take(codes, axis=0), points):
            return pl.Series(name, labels, pl.Enum(labels)).gather(codes)
    return pl.Series(name, array.tolist(), pl.String)


def _tensor_as_array(tensor: Any, name: str) -> np.ndarray:
    if hasattr(tensor, "detach"):
        tensor = tensor.detach()
        # NumPy has no bfloat16.
        tensor = tensor.float() if "bfloat16" in str(tensor.dtype) else tensor
    try:
        return np.asarray(tensor)
    except (TypeError, RuntimeError) as error:
        raise InputError(f"{quoted(name)} cannot be read as an array: {error} Move it to the CPU.") from None


def _from_objects(items: list[Any], name: str) -> pl.Series:
    kinds = set(map(type, items)) - {type(None)}
    if kinds not in ({float}, {int}, {bool}, {str}, set()):
        items = [_plain(item, name) for item in items]
        kinds = set(map(type, items)) - {type(None)}
    if kinds == {int, float} and any(type(item) is int and abs(item) > 2**53 for item in items):
        kinds.add(str)  # As text they keep every digit.
    if any(issubclass(kind, datetime) for kind in kinds):
        zones = {item.tzinfo for item in items if isinstance(item, datetime)}
        if zones != {None} and (len(zones) > 1 or not _zone_name(zones.pop())):
            kinds.add(str)  # Polars would move them to UTC, and some to another day.
    if len(kinds) <= 1 or kinds <= {bool, int, float}:
        try:
            series = pl.Series(name, items, strict=len(kinds) <= 1)
            if series.dtype != pl.Object:
                return series
        except (TypeError, OverflowError, pl.exceptions.PolarsError):
            series = pl.Series(name, items, strict=False) if kinds == {int} else pl.Series()
            if len(series) - series.null_count() == len(items) - items.count(None):
                return series
    return pl.Series(name, [None if item is None else str(item) for item in items], dtype=pl.String)


def _plain(item: Any, name: str) -> Any:
    """A Python value, with None for each kind of gap."""
    if item is None or type(item) in (str, int, bool):
        return item
    if type(item) is float:
        return item if item == item else None
    if isinstance(item, list | tuple | dict) or np.ndim(item):
        if isinstance(item, dict) or len(item) > 1:
            raise _not_one_column(name)
        return _plain(item[0], name) if len(item) else None
    if type(item).__name__ in ("NAType", "NaTType", "MaskedConstant") or item != item:
        return None
    if isinstance(item, np.datetime64):
        return item.astype("datetime64[us]").item()
    if hasattr(item, "item"):
        item = item.item()
    if isinstance(item, bytes):
        return item.decode(errors="backslashreplace")
    if isinstance(item, bool | int):
        return item if isinstance(item, bool) else int(item)
    if isinstance(item, numbers.Real) or type(item).__name__ == "Decimal":
        return float(item)
    return item
