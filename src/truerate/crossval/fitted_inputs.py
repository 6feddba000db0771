"""Which columns a fitted model is given, and in what kind of container."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from importlib import import_module
from typing import Any

import numpy as np
import polars as pl
from sklearn.compose import ColumnTransformer
from sklearn.utils import _safe_indexing

from truerate.crossval.features import columns_at, is_table
from truerate.crossval.nested import fitted_parts
from truerate.encoding.column_roles import column_options
from truerate.errors import InputError, listing, quoted
from truerate.io.identifiers import is_identifier
from truerate.io.readers.frames import as_series
from truerate.io.readers.names import UNNAMED, loosely
from truerate.io.sources import read_table, source_files
from truerate.io.table import Request
from truerate.options import EvaluateOptions
from truerate.tasks.registry import TASKS


class Inputs:
    """The table or the matrix that `evaluate` was given."""

    def __init__(self, data: Any, options: EvaluateOptions) -> None:
        self.options, self.is_table = options, is_table(data)
        self.is_read = self.is_table and bool(source_files(data))
        if self.is_read:
            data = _as_written(data, options)
        elif self.is_table and not hasattr(data, "iloc"):
            data = data.collect() if isinstance(data, pl.LazyFrame) else data
            data = pl.DataFrame(dict(data) if isinstance(data, Mapping) else data)
        elif not hasattr(data, "__len__") and not hasattr(data, "shape"):
            raise InputError("model= needs rows to predict. Give a file, a frame or an array first.")
        self.data = data
        self.rows: int = data.shape[0] if hasattr(data, "shape") else len(data)
        if not self.rows:
            raise InputError("There are no rows to predict. Give at least one.")
        self.header = [str(name) for name in data.columns] if self.is_table else []
        self.outcomes = self._named(options.actual) | self._copies_of(options.actual)

    def _position(self, name: str) -> int | None:
        for key in (str, loosely):
            if key(name) in (keys := list(map(key, self.header))):
                return keys.index(key(name))
        return None

    def _column(self, position: int) -> Any:
        return self.data.iloc[:, position] if hasattr(self.data, "iloc") else self.data[:, position]

    def _named(self, given: Any) -> set[int]:
        """The columns that an option names, or whose series it holds."""
        found: set[int] = set()
        for name in _names(given, self.rows):
            if (position := self._position(name)) is not None:
                found.add(position)
                continue
            for part in re.split("[,=:]", name):
                found |= {
                    at for at, each in enumerate(self.header) if fnmatchcase(loosely(each), loosely(part))
                }
        return found

    def _copies_of(self, outcomes: Any) -> set[int]:
        """An array of outcomes has no name to tell which column it was taken from."""
        found: set[int] = set()
        if self.header and not self._named(outcomes) and np.shape(outcomes)[:1] == (self.rows,):
            for position in range(len(self.header)):
                with suppress(InputError, pl.exceptions.PolarsError):
                    if as_series(self._column(position), "").equals(as_series(outcomes, "")):
                        found.add(position)
        return found

    def columns_for(self, name: str, model: Any) -> dict[str, int]:
        """The position of each of the model's features, by the name that the model knows it by."""
        if (known := feature_names(model)) is None:
            return {self.header[position]: position for position in self._by_count(name, model)}
        found = {each: self._position(each) for each in known}
        needed = _used_columns(model, known)
        if leaked := [each for each in needed if found[each] in self.outcomes]:
            raise InputError(
                f"{quoted(name)} was fitted with the outcome {quoted(leaked[0])} among its features, so it would "
                "be told the answer. Fit it without that column."
            )
        if lacking := [each for each in needed if found[each] is None]:
            raise InputError(
                f"{quoted(name)} was fitted on {listing(lacking)}, which the table lacks. "
                f"Its columns are {listing(self.header, 20)}."
            )
        return {each: at for each, at in found.items() if at is not None and at not in self.outcomes}

    def _by_count(self, name: str, model: Any) -> list[int]:
        """The columns that no option names. Segments and identifiers go too, if that gives the right number."""
        parts = [option for option in column_options(TASKS) if option != "by"]
        taken = self.outcomes.union(*(self._named(getattr(self.options, option)) for option in parts))
        taken |= {at for at, each in enumerate(self.header) if UNNAMED.fullmatch(each)}
        free = [position for position in range(len(self.header)) if position not in taken]
        count = getattr(model, "n_features_in_", None)
        if free and count in (None, len(free)):
            return free
        segments, identifiers = self._named(self.options.by), set()
        for position in free:
            with suppress(InputError):
                if is_identifier(as_series(self._column(position), self.header[position])):
                    identifiers.add(position)
        choices = {
            tuple(at for at in free if at not in out)
            for out in (segments, identifiers, segments | identifiers)
        }
        if len(fitting := [each for each in choices if len(each) == count]) == 1:
            return list(fitting[0])
        raise InputError(
            f"{quoted(name)} does not know the names of its {f'{count:,} ' if count else ''}features, and beside "
            f"the outcome the table has {listing([self.header[at] for at in free], 20) or 'no column'}. "
            "Give just its features, in their order, and any other column as an array."
        )

    def containers(self, model: Any, columns: dict[str, int]) -> Iterator[Any]:
        """The features in the form that the model was likeliest fitted on, and then in any other."""
        if not self.is_table:
            yield self.data
            return
        frame, is_named = columns_at(self.data, list(columns.values())), feature_names(model) is not None
        if is_named:
            frame.columns = list(columns)
        elif hasattr(model, "n_features_in_"):
            yield frame.to_numpy()
        elif len(columns) == 1:
            # A vectoriser takes one column of text, and would take a frame's header for its only document.
            values = self._column(*columns.values()).to_list()
            yield from [values] if isinstance(values[0], str) else []
        # A gap in text is NaN in pandas and None in Polars, and an encoder knows only the one that it saw.
        if self.is_read and not _knows_none(model):
            with suppress(ImportError):
                pandas = import_module("pandas")
                yield pandas.DataFrame({each.name: each.to_numpy() for each in frame}).fillna(np.nan)
        yield frame


def copied(features: Any) -> Any:
    return features.copy() if hasattr(features, "copy") else features


def feature_names(model: Any) -> list[str] | None:
    for _, part in fitted_parts(model):
        names = getattr(part, "feature_names_in_", getattr(part, "feature_names_", None))
        if names is not None:
            # LightGBM and CatBoost number the columns of an array.
            is_made_up = all(name in (f"Column_{at}", str(at)) for at, name in enumerate(names))
            is_booster = type(part).__module__.startswith(("lightgbm", "catboost"))
            return None if is_made_up and is_booster else list(names)
        if hasattr(part, "n_features_in_"):
            break
    return None


def _used_columns(model: Any, known: list[str]) -> list[str]:
    """A ColumnTransformer that comes first can do without the columns that it drops."""
    first = next((part for _, part in fitted_parts(model) if "feature_names_in_" in vars(part)), None)
    if first is not None and hasattr(first, "best_estimator_"):
        return _used_columns(first.best_estimator_, known)
    if not isinstance(first, ColumnTransformer):
        return known
    # A step names its columns in any of several ways, so each picks them from a row that holds their positions.
    row = pl.DataFrame({name: [at] for at, name in enumerate(known)})
    picks = (
        _safe_indexing(row, columns, axis=1) for _, step, columns in first.transformers_ if step != "drop"
    )
    return [known[at] for at in sorted({at for pick in picks for at in np.ravel(pick).tolist()})]


def _knows_none(model: Any) -> bool:
    return any(
        getattr(part, "missing_values", 0) is None
        or any(None in list(each) for each in getattr(part, "categories_", ()))
        for _, part in fitted_parts(model)
    )


def _names(given: Any, rows: int) -> Iterator[str]:
    """A list with an entry for each row holds values, and not names."""
    if isinstance(given, str | int):
        yield str(given)
    elif isinstance(given, Mapping) or (isinstance(given, list | tuple) and len(given) != rows):
        for each in given.values() if isinstance(given, Mapping) else given:
            yield from _names(each, rows)
    elif isinstance(getattr(given, "name", None), str | int):
        yield str(given.name)
    else:
        yield from map(str, getattr(given, "columns", ()))


def _as_written(source: Any, options: EvaluateOptions) -> pl.DataFrame:
    """A model knows its categories as the file spells them, with their spaces, and dates as text."""
    frame = read_table(source, Request({}, others=True), options).frame
    texts = [each.name for each in frame if each.dtype == pl.String or each.dtype.is_temporal()]
    if not texts:
        return frame
    written = read_table(source, Request(dict.fromkeys(texts, "label")), replace(options, decimal=None)).frame
    return frame.with_columns(
        pl.when(pl.col(each.name).is_not_null()).then(each).alias(each.name) for each in written
    )
