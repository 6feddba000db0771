"""Which rows of the joined tables belong to the same case."""

from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from truerate.encoding import case_ids
from truerate.encoding.case_ids import FEW_MATCHES, named_id, numbered, repeated, together
from truerate.encoding.column_roles import Ref
from truerate.encoding.join_rules import (
    model_names,
    models_note,
    outcomes_note,
    same_label,
    two_values,
)
from truerate.encoding.join_tables import Stack
from truerate.encoding.labels import spelling
from truerate.engine.batch import Array
from truerate.errors import InputError, quoted
from truerate.io.readers.frames import as_series
from truerate.io.repeated_files import SAME_ROWS, check_same_ids
from truerate.limits import MAX_MODELS
from truerate.options import EvaluateOptions
from truerate.results.notes import Note
from truerate.results.wording import counted


class ModelRows(NamedTuple):
    name: str
    # Its rows in the stack.
    rows: slice | Array


class Matching:
    """Pairs the models' rows and finds each case's outcome. A subclass says what becomes of rows without a partner."""

    def __init__(self, stack: Stack, options: EvaluateOptions) -> None:
        self.stack, self.rows, self.roles, self.options = stack, stack.rows, stack.roles, options
        self.has_models = options.model_per_file or options.model_column is not None
        self.averages = self.roles.declared(self.roles.models[0].option).averaged
        self.notes: list[Note] = []
        self.unmatched = 0
        self.models = self._models()
        names = stack.sides[0].ids
        self.ids = {name: case_ids.in_one_type([side.ids[name] for side in stack.sides]) for name in names}
        # A number below `size` for each row of the stack, the same for the same id.
        self.codes, self.size = self._id_codes() if self.ids else self._positions()
        # The case of each prediction, and the first row of each case. None where each row is a case.
        self.case: Array | None = None
        self.first: Array | None = None
        self._pair_models()
        # Each case's row among the outcomes, or -1: for the outcome itself, and for that table's other columns.
        self.outcome_rows = self.other_rows = None if stack.outcomes is None else self._outcome_rows()
        self._account_for_unmatched()

    def _needing_ids(self, rows: pl.Series) -> pl.Series:
        """Which of the rows without an id are errors."""
        return rows

    def _account_for_unmatched(self) -> None:
        raise NotImplementedError

    def _id(self, row: int) -> str:
        found = {name: ids[int(row)] for name, ids in self.ids.items()}
        return named_id(found) if found else f"position {self.codes[row] + 1}"

    def _positions(self) -> tuple[Array, int]:
        first = self.stack.sides[0]
        for other in self.stack.sides[1:]:
            if other.rows != first.rows:
                raise InputError(
                    f"There are {first.rows:,} rows in {first.name}, but {other.rows:,} in {other.name}. {SAME_ROWS}"
                )
        models = {ref.name for _, ref in self.roles.model_slots}
        check_same_ids(
            [(side.name, side.source, side.request) for side in self.stack.sides], models, self.options
        )
        return np.tile(np.arange(first.rows), len(self.stack.sides)), first.rows

    def _id_codes(self) -> tuple[Array, int]:
        found, empty = None, pl.Series(dtype=pl.UInt32)
        for name, ids in self.ids.items():
            found = numbered(ids) if found is None else together(found, numbered(ids))
            if ids.has_nulls():
                empty = empty.append(rows := ids.is_null().arg_true())
                if len(rows := self._needing_ids(rows)):
                    raise InputError(
                        f"{self.stack.place(rows[0])}: {quoted(name)} is empty. {case_ids.FILL_IN}"
                    )
        assert found is not None
        codes, size = found
        # Rows without an id match nothing, not even each other.
        codes[empty.to_numpy()] = size + np.arange(len(empty))
        return codes, size + len(empty)

    def _models(self) -> list[ModelRows]:
        if self.options.model_column is None:
            names = _file_names([side.source for side in self.stack.predictions]) if self.has_models else [""]
            return [ModelRows(name, slice(*self.stack.starts[at : at + 2])) for at, name in enumerate(names)]
        column = self.stack.predictions[0].table.frame[str(self.options.model_column)]
        if column.has_nulls():
            raise InputError(
                f"{self.stack.place(column.is_null().arg_true()[0])}: {quoted(column.name)} is empty. "
                "Name the model of every row."
            )
        values = column.unique().head(MAX_MODELS + 1)
        names = model_names(values.to_list(), column.name, self.options)
        positions = [names.index(spelling(value)) for value in values]
        model = column.replace_strict(values, positions, return_dtype=pl.UInt16).to_numpy()
        rows = np.split(model.argsort(kind="stable"), np.bincount(model).cumsum()[:-1])
        return [*map(ModelRows, names, rows)]

    def _pair_models(self) -> None:
        keys, extras = (self.codes[: self.rows], self.size), self.roles.extras
        if "repeat" in extras:
            keys = together(keys, self._label_codes(extras["repeat"]))
        twice = None if self.averages else self._twice(*keys)
        # A fold's name may include its repeat, as in Fold1.Rep2.
        if twice and "fold" in extras:
            keys = together(keys, self._label_codes(extras["fold"]))
            twice = self._twice(*keys)
        if twice:
            name, first, second = twice
            whose = f" by {quoted(name)}" * self.has_models
            raise case_ids.predicted_twice(self._id(first), whose, self.stack.both(first, second), extras)
        if len(self.models) == 1 and not (self.averages and self.has_models):
            return
        codes, size = keys
        first_rows = _first_rows(codes, size)[codes]
        opens = first_rows == np.arange(self.rows)
        self.first, self.case = np.flatnonzero(opens), (np.cumsum(opens) - 1)[first_rows]

    def _twice(self, codes: Array, size: int) -> tuple[str, int, int] | None:
        for model in self.models:
            if pair := repeated(codes[model.rows], size):
                first, second = np.arange(self.rows)[model.rows][[*pair]]
                return model.name, first, second
        return None

    def _label_codes(self, ref: Ref) -> tuple[Array, int]:
        if ref.array is None and not all(ref.name in side.table.frame for side in self.stack.predictions):
            raise InputError(f"{quoted(ref.name)} tells predictions apart, so it must stand beside them all.")
        return numbered(case_ids.plain_ids(as_series(self.stack.column(ref)[0], ref.name)))

    def _require_matches(
        self, codes: Array, size: int, pair: list[tuple[str, slice | Array]], *, of_models: bool = False
    ) -> int:
        """How many ids both have."""
        present = [np.zeros(size, bool), np.zeros(size, bool)]
        for has, (_, rows) in zip(present, pair, strict=True):
            has[codes[rows]] = True
        matched, counts = int(np.count_nonzero(present[0] & present[1])), [*map(np.count_nonzero, present)]
        if matched >= FEW_MATCHES * min(counts):
            return matched
        sides = [
            (name, int(count), self._id(np.arange(len(codes))[rows][other[codes[rows]].argmin()]))
            for (name, rows), count, other in zip(pair, counts, present[::-1], strict=True)
        ]
        raise case_ids.few_matches(matched, sides, of_models=of_models)

    def _both_sides(self) -> list[tuple[str, slice | Array]]:
        *ours, theirs = self.stack.sides
        name = ours[0].name if len(ours) == 1 else "the predictions"
        return [(name, slice(self.rows)), (theirs.name, slice(self.rows, None))]

    def _outcome_rows(self) -> Array:
        theirs, ours = self.codes[self.rows :], self.codes[: self.rows]
        at = np.full(self.size, -1, self.codes.dtype)
        at[theirs] = np.arange(len(theirs), dtype=at.dtype)
        if np.count_nonzero(at >= 0) < len(theirs) and (pair := repeated(theirs, self.size)):
            first, second = (self.rows + row for row in pair)
            raise case_ids.two_outcomes(self._id(first), self.stack.both(first, second))
        return at[ours if self.first is None else ours[self.first]]

    def agreed_rows(self, ref: Ref, values: Any, per_id: bool) -> Array | None:
        """The row that gives each case its value, on which all of the case's rows must agree."""
        if self.case is None and not (per_id and "fold" in self.roles.extras):
            return None
        if getattr(values, "ndim", 1) > 1:
            return self.first
        values = as_series(values, ref.name) if not isinstance(values, pl.Series) else values
        values = values.fill_nan(None) if values.dtype.is_float() else values
        codes = self.codes[: self.rows] if per_id or self.case is None else self.case
        filled = values.is_not_null().arg_true().to_numpy()
        source = np.full(int(codes.max()) + 1, -1)
        source[codes[filled[::-1]]] = filled[::-1]
        rows = source[codes]
        rows = np.where(rows < 0, np.arange(self.rows), rows)
        pairs = pl.DataFrame({"first": values.gather(rows), "own": values}).with_row_index()
        differing = pairs.filter(pl.col("first") != pl.col("own"))
        # The same label may be spelt differently.
        for row, first, own in differing.unique(["first", "own"], keep="first").sort("index").iter_rows():
            if not same_label(first, own):
                places = self.stack.both(rows[row], row)
                raise two_values(self._id(row), ref.name, first, own, places, "" if self.ids else SAME_ROWS)
        return rows if self.first is None else rows[self.first]


class InnerMatching(Matching):
    """A case needs a prediction, so outcomes without one are only counted."""

    def _needing_ids(self, rows: pl.Series) -> pl.Series:
        """A row without an outcome counts for nothing, so it needs no id."""
        if self.stack.outcomes or not self.roles.outcome:
            return rows
        outcome = self.stack.column(self.roles.outcome.refs[0])[0]
        if not isinstance(outcome, pl.Series):
            outcome = pl.Series(outcome, nan_to_null=True)
        return rows.filter(outcome.gather(rows).is_not_null())

    def _account_for_unmatched(self) -> None:
        if self.first is not None and len(self.first) * len(self.models) > self.rows:
            for model in self.models[1:]:
                pair = [(f"the model {quoted(each.name)}", each.rows) for each in (self.models[0], model)]
                self._require_matches(self.codes, self.size, pair, of_models=not self.options.model_per_file)
        if self.first is not None and self.ids:
            self.notes.append(models_note(self.rows, len(self.models), len(self.first)))
        if (rows := self.outcome_rows) is None:
            return
        outcomes = len(self.codes) - self.rows
        if "fold" in self.roles.extras or len(rows) != outcomes or rows.min() < 0:
            self.unmatched = outcomes - self._require_matches(self.codes, self.size, self._both_sides())
        if self.unmatched:
            self.notes.append(outcomes_note(outcomes, self.unmatched))


class OuterMatching(Matching):
    """An outcome that no model predicted is a case too, as a document never retrieved is. The first id is the key."""

    def _account_for_unmatched(self) -> None:
        """Only the outcomes of a key that was never predicted are left out."""
        if self.outcome_rows is None:
            return
        keys, size = numbered(next(iter(self.ids.values())))
        ours, theirs = keys[: self.rows], keys[self.rows :]
        self._require_matches(keys, size, self._both_sides())
        if self.outcome_rows.max() < 0:
            self._require_matches(self.codes, self.size, self._both_sides())
        predicted, judged = _first_rows(ours, size), _first_rows(theirs, size)
        is_free = np.ones(len(theirs), bool)
        is_free[self.outcome_rows[self.outcome_rows >= 0]] = False
        added = np.flatnonzero(is_free & (predicted[theirs] >= 0))
        if self.first is None:
            self.first = self.case = np.arange(self.rows)
        self.first = np.append(self.first, predicted[theirs[added]])
        self.outcome_rows, self.other_rows = np.append(self.outcome_rows, added), judged[ours[self.first]]
        self.unmatched = int(is_free.sum()) - len(added)
        if lacking := np.count_nonzero((judged >= 0) & (predicted < 0)):
            key = quoted(next(iter(self.ids)))
            message = f"Left out {counted(int(lacking), 'value')} of {key} that only {self.stack.sides[-1].name} has."
            self.notes.append(Note("joined", message))


def _first_rows(codes: Array, size: int) -> Array:
    """The first row with each code, or -1."""
    first = np.full(size, -1)
    first[codes[::-1]] = np.arange(len(codes))[::-1]
    return first


def _file_names(files: list[Path]) -> list[str]:
    names = [path.name.partition(".csv")[0].partition(".tsv")[0].removesuffix(path.suffix) for path in files]
    if max(Counter(names).values()) > 1:
        names = [f"{path.resolve().parent.name}/{path.name}" for path in files]
    if max(Counter(names).values()) > 1:
        raise InputError(
            "Two of the files have the same name, and so would their models. Give each file once."
        )
    return names
