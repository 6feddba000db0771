"""What the models predict from: a table's columns, or a matrix or list just as it came."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import issparse
from sklearn.utils import _safe_indexing

from truerate.crossval.nested import first_to_see_features, library_of
from truerate.crossval.options import CrossvalOptions
from truerate.engine.batch import Array
from truerate.errors import InputError, flag, listing, quoted
from truerate.io.identifiers import is_identifier
from truerate.io.readers.frames import as_series
from truerate.io.readers.names import choose_columns, loosely
from truerate.io.readers.read_state import ReadState
from truerate.io.sources import read_table, source_files
from truerate.io.table import InputTable, Request, Role
from truerate.options import FILE_OPTIONS, as_list
from truerate.results.notes import Note

# Text with this many words a row is prose, which a user's own pipeline may well want.
_PROSE_WORDS = 4
_FILE_ENDINGS = (
    ".csv", ".tsv", ".txt", ".gz", ".bz2", ".xz", ".zip", ".xlsx", ".parquet", ".arrow", ".feather", ".arff", ".json",
    ".jsonl", ".ndjson",
)  # fmt: skip


@dataclass
class Features:
    # For the user's own models, in the kind of container that the user gave.
    own: Any
    # For built-in models and the checks. None where the values form no table.
    frame: pl.DataFrame | None
    table: InputTable | None = None
    files: tuple[Path, ...] = ()
    # Why each of the table's other columns is no feature.
    left_out: dict[str, str] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)

    def __len__(self) -> int:
        return self.own.shape[0] if hasattr(self.own, "shape") else len(self.own)

    def only(self, rows: Array) -> "Features":
        frame = None if self.frame is None else self.frame[rows]
        return replace(self, own=frame if self.own is self.frame else take(self.own, rows), frame=frame)


def take(container: Any, rows: Array) -> Any:
    """A copy of some rows, in the same kind of container."""
    if isinstance(container, np.ndarray) and container.flags.c_contiguous:
        return container.take(rows, axis=0)
    return container[rows] if isinstance(container, pl.DataFrame) else _safe_indexing(container, rows)


def pairwise_matrix(features: Features, read: int, model: str) -> Any:
    """A row for each case, and a column for each row that was read."""
    own = features.own
    matrix = own if issparse(own) else np.asarray(own)
    if matrix.shape[1:] != (read,):
        raise InputError(
            f"{quoted(model)} takes kernel values or distances, so the features need a column for each of the "
            f"{read:,} rows, and they have {np.prod(matrix.shape[1:], dtype=int):,}. Give the square matrix."
        )
    return matrix


def needs_encoding(estimator: Any, features: Features) -> bool:
    """Whether XGBoost or LightGBM would get a table that it cannot take."""
    boosters = [
        each for each in first_to_see_features(estimator) if library_of(each) in ("xgboost", "lightgbm")
    ]
    if not boosters or features.frame is None:
        return False
    if features.table is None:
        return pl.String in features.frame.dtypes
    own, names = features.own, "".join(features.frame.columns)
    if set(names) & set('[]<{}":,') or len(set(map(loosely, features.frame.columns))) < own.shape[1]:
        return True
    if not hasattr(own, "iloc"):
        return not all(kind.is_integer() or kind.is_float() for kind in features.frame.dtypes)
    takes_categories = all(getattr(each, "enable_categorical", True) for each in boosters)
    return not all(kind.kind in "biuf" or (kind == "category" and takes_categories) for kind in own.dtypes)


def is_table(data: Any) -> bool:
    """Whether the data is files or a frame, whose columns have names."""
    if isinstance(data, list | tuple):
        return bool(data) and all(isinstance(each, PathLike) or _is_file_name(each) for each in data)
    if isinstance(data, np.ndarray):
        return bool(data.dtype.names)
    return isinstance(data, str | PathLike | Mapping | pl.LazyFrame) or any(
        hasattr(data, attribute) for attribute in ("columns", "schema")
    )


def _is_file_name(text: Any) -> bool:
    """A list of text may be documents to classify."""
    return isinstance(text, str) and text.lower().endswith(_FILE_ENDINGS)


def of_matrix(data: Any, options: CrossvalOptions) -> Features:
    options.refuse([*FILE_OPTIONS, "decimal"], "is for files, and the data is an array")
    features = _of_matrix(data, options)
    if options.missing_values is None or features.frame is None:
        return features
    frame = read_table(features.frame, Request({}, others=True), options).frame
    if frame.null_count().equals(features.frame.null_count()):
        return features
    return Features(frame.to_numpy().reshape(np.shape(data)), frame)


def _of_matrix(data: Any, options: CrossvalOptions) -> Features:
    for name in ("features", "ignore"):
        if getattr(options, name) is not None:
            raise InputError(f"{flag(name)} names columns, so it needs a file or a frame. Slice the array.")
    if issparse(data):
        return Features(data.tocsr(), None)
    if not hasattr(data, "__len__") or not hasattr(data, "__getitem__") or not len(data):
        raise InputError(
            f"There are no rows to cross-validate in a {type(data).__name__}. After the models, give a file, "
            "a frame, an array or a list with one entry for each row."
        )
    first = next(iter(data))
    if isinstance(first, str):
        return Features(data, pl.DataFrame({"text": pl.Series(list(data), dtype=pl.String, strict=False)}))
    try:
        matrix = np.asarray(data)
        matrix = (matrix if matrix.dtype.kind in "biuf" else np.asarray(data, object)).reshape(
            len(matrix), -1
        )
        names = [f"column {position}" for position in range(matrix.shape[1])]
        if matrix.dtype in (np.float32, np.float64):
            return Features(data, pl.from_numpy(matrix, names, orient="row"))
        return Features(data, pl.DataFrame(list(map(as_series, matrix.T, names))))
    except ValueError:
        # Ragged lists, dicts and the like are for the user's own pipeline alone.
        return Features(data, None)


def of_table(
    data: Any,
    options: CrossvalOptions,
    roles: Mapping[str, Role],
    targets: Sequence[str],
    reserved: Mapping[str, str],
) -> Features:
    """`roles` are the columns that options name; `reserved` gives the part of those that are no features."""
    chosen, ignored = ([str(name) for name in as_list(names)] for names in (options.features, options.ignore))
    why = {loosely(name): part for name, part in reserved.items()}
    for name in chosen:
        if why.get(loosely(name)) == "target":
            raise InputError(
                f"{quoted(name)} is a target, so it cannot be among {flag('features')}. Remove it."
            )
    columns: dict[str, Role] = {**roles, **dict.fromkeys(chosen, "auto")}
    columns |= {name: role for name, role in roles.items() if role in ("number", "date")}
    request = Request(columns, options.features is None, tuple(targets), tuple(ignored))
    files = tuple(source_files(data))
    options.refuse_unless_files(data)
    data = data.collect() if isinstance(data, pl.LazyFrame) else data
    table = read_table(data, request, options)

    labels = list(data.columns) if hasattr(data, "iloc") else list(getattr(data, "schema", None) or ())
    labels = [getattr(label, "name", label) for label in labels]
    # The reader spells names its own way, and drops columns of lists, which a user's pipeline may want.
    index = [name for name in data.index.names if name in columns] if hasattr(data, "iloc") else []
    header = [str(label) for label in labels + [name for name in index if name not in labels]]
    positions = choose_columns(header, ReadState(request, options), "The table") if labels else {}
    available = [name for name, place in positions.items() if place < len(labels)] or table.frame.columns

    why |= dict.fromkeys(map(loosely, ignored), "ignored")
    left_out = dict.fromkeys(ignored, "ignored")
    if options.features is None:
        left_out |= {name: why[loosely(name)] for name in available if loosely(name) in why}
        suspects = [column for column in table.frame if column.name not in left_out and is_identifier(column)]
        left_out |= {column.name: "free text" if _is_prose(column) else "identifier" for column in suspects}
    else:
        available = [name for name in dict.fromkeys(chosen) if why.get(loosely(name)) != "ignored"]
    kept = [name for name in available if left_out.get(name, "free text") == "free text"]
    if not kept:
        raise InputError(
            f"No column is left to predict from, after leaving out {listing(left_out)}. "
            f"Name some with {flag('features')}."
        )
    plain = {column.name: column for column in table.frame if column.dtype != pl.Binary}
    frame = pl.DataFrame([plain[name] for name in kept if name in plain and name not in left_out])
    own = columns_at(data, [positions[name] for name in kept]) if labels else table.frame[kept]
    if labels and options.missing_values is not None:
        own = _with_gaps(own, [plain.get(name) for name in kept])
    own = frame if not labels and frame.width == len(kept) else own
    return Features(own, frame if frame.width else None, table, files, left_out, list(table.notes))


def _is_prose(column: pl.Series) -> bool:
    if column.dtype != pl.String:
        return False
    return column.drop_nulls().head(1000).str.count_matches(r"\S+").to_numpy().mean() >= _PROSE_WORDS


def _with_gaps(own: Any, read: list[pl.Series | None]) -> Any:
    """The user's frame, with a gap wherever the reader found one."""
    gaps = [np.zeros(len(own), bool) if column is None else column.is_null().to_numpy() for column in read]
    if hasattr(own, "iloc"):
        return own.mask(np.column_stack(gaps))
    frame = pl.DataFrame(own)
    frame = frame.select(
        pl.when(pl.Series(~gap)).then(column) for column, gap in zip(frame, gaps, strict=True)
    )
    return frame if isinstance(own, pl.DataFrame) else frame.to_arrow()


def columns_at(frame: Any, positions: list[int]) -> Any:
    if hasattr(frame, "iloc"):
        return frame.iloc[:, positions]
    if isinstance(frame, pl.DataFrame):
        return frame[:, positions]
    return frame.select(positions)
