"""One row a case, from a table of outcomes, a file for each model, or a long table of models."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from truerate.encoding.case_ids import named_id
from truerate.encoding.chunks import check_lengths, check_source, keyed_ids
from truerate.encoding.column_roles import CASE, Ref, column_roles
from truerate.encoding.join_rules import (
    for_each_model,
    no_document_ids,
    without_joins,
)
from truerate.encoding.join_tables import Stack, read_sides
from truerate.encoding.matching import InnerMatching, Matching, OuterMatching
from truerate.encoding.scan import Chunk
from truerate.encoding.scanned_rows import locate_in_array
from truerate.encoding.task_choice import key_option
from truerate.engine.batch import Array
from truerate.errors import InputError, flag, quoted
from truerate.io.readers.frames import as_numbers, as_series
from truerate.io.sources import source_files
from truerate.options import EvaluateOptions
from truerate.results.notes import Note

# As `Ref.array`, this keeps the ids and the outcomes' own columns apart from predictions of the same name.
_OWN = -(2**31)
_OF_MODELS = ("model_column", "model_per_file")


class JoinedChunks:
    """Like `Chunks`, for rows that ids or positions bring together."""

    def __init__(self, data: Any, options: EvaluateOptions, tasks: Sequence[Any]) -> None:
        self.data, self.options, self.ids = data, options, keyed_ids(options, tasks)
        plain = without_joins(options, self.ids, tasks)
        self.roles = column_roles(plain, tasks, has_table=data is not None or options.outcomes is not None)
        if self.ids and key_option(self.roles.tasks) == "row" and not options.changed(*_OF_MODELS):
            self.roles = column_roles(replace(plain, row=self.ids[0]), tasks, has_table=data is not None)
        if data is None and (self.ids or options.model_per_file):
            raise InputError(
                f"{flag('model_per_file' if options.model_per_file else 'row')} needs a table. "
                "Give a file or a frame."
            )
        if self.roles.arrays and options.model_per_file and (self.ids or options.outcomes is not None):
            raise InputError(f"With {flag('model_per_file')}, name columns, and give no arrays.")
        if options.outcomes is not None:
            if any(ref.array is not None for _, ref in self.roles.outcome_slots):
                raise InputError(f"With {flag('outcomes')}, {flag('actual')} takes the name of its column.")
            if not self.ids and hasattr(options.outcomes, "iloc"):
                self.roles.indexes.append(("the outcomes", options.outcomes.index))
        check_source(options.outcomes if data is None else data, self.roles, plain)
        self.notes: list[Note] = []
        self.others: pl.DataFrame | None = None
        self.files: list[Path] = []
        self.unmatched: int | None = None

    def __iter__(self) -> Iterator[Chunk]:
        options = self.options
        predictions, outcomes = read_sides(self.data, self.roles, self.ids, options)
        sides = [*predictions, *filter(None, [outcomes])]
        self.files = [path for side in sides for path in source_files(side.source)]
        self.notes += [note for side in sides for note in side.table.notes]
        if not predictions:
            predictions, outcomes = sides, None
        is_outer = self.roles.absent_outcome is not None
        if is_outer and not self.ids and options.changed("outcomes", *_OF_MODELS):
            raise no_document_ids()
        stack = Stack(predictions, outcomes, self.roles)
        arrays = {
            ref.name: len(self.roles.arrays[ref.array])
            for _, ref in self.roles.slots
            if ref.array is not None
        }
        check_lengths([*arrays.items(), ("the table", predictions[0].rows)])
        matching = (OuterMatching if is_outer else InnerMatching)(stack, options)
        chunk = _Cases(matching).chunk()
        self.others = _other_columns(matching) if options.weak_spots else None
        self.notes += matching.notes
        if options.outcomes is not None or (self.ids and matching.has_models):
            self.unmatched = matching.unmatched
        # The tables would otherwise stay in memory while the chunk is encoded.
        del predictions, outcomes, sides, stack, matching
        yield chunk


class _Origin(NamedTuple):
    """Where the cases' values of one column came from, for messages."""

    # Each case's row, or -1 if there is none. None where each row is a case.
    rows: Array | None
    # Where those rows start in the stack.
    start: int = 0
    # The table or model, if it can lack a case.
    whose: str = ""


class _Cases:
    """Gathers each named column with one value a case."""

    def __init__(self, matching: Matching) -> None:
        self.matching, self.stack, self.roles = matching, matching.stack, matching.roles
        self.count = self.stack.rows if matching.first is None else len(matching.first)
        self.columns: dict[Ref, Any] = {}
        self.written: dict[Ref, Any] = {}
        self.origins: dict[Ref, _Origin] = {}

    def chunk(self) -> Chunk:
        matching, roles = self.matching, self.roles
        if self.stack.outcomes and roles.outcome:
            refs = tuple(Ref(ref.name, _OWN) for ref in roles.outcome.refs)
            roles = replace(roles, outcome=roles.outcome._replace(refs=refs))
        of_outcome = {ref for _, ref in roles.outcome_slots}
        # Where each row is a case of the only model, predictions are gathered like any other column.
        by_model = set(roles.model_slots if matching.has_models or matching.case is not None else ())
        for option, ref in roles.slots:
            if option not in ("row", CASE) and (option, ref) not in by_model and ref not in self.columns:
                self._add_shared(ref, is_outcome=ref in of_outcome)
        for ref in dict.fromkeys(ref for _, ref in by_model):
            self._add_models(ref)
        if by_model:
            roles = for_each_model(roles, [model.name for model in matching.models], _of_model)
        ids = matching.ids
        for option in {"row", CASE} & {*roles.extras}:
            is_part = option == CASE and key_option(roles.tasks) != "row"
            ref = Ref(next(iter(ids)) if is_part else ", ".join(ids), _OWN)
            roles = replace(roles, extras=roles.extras | {option: ref})
            self._add(
                ref,
                (ids[ref.name] if is_part else _as_one_id(ids)).head(self.stack.rows),
                None,
                _Origin(matching.first),
            )
        # The ids stay in memory only if a message may have to name a case that some table lacks.
        lacks = any(origin.whose and ref not in of_outcome for ref, origin in self.origins.items())
        locate = partial(_locate, self.origins, self.stack.place, ids if lacks else {}, matching.first)
        return Chunk(roles, self.count, self.columns, locate, self.written)

    def _add(self, ref: Ref, values: Any, text: pl.Series | None, origin: _Origin) -> None:
        self.columns[ref], self.origins[ref] = _taken(values, origin.rows), origin
        if text is not None:
            self.written[ref] = _taken(text, origin.rows)

    def _add_shared(self, ref: Ref, *, is_outcome: bool) -> None:
        """A column with one value for all models. The outcomes' table gives what the predictions lack."""
        matching, stack = self.matching, self.stack
        beside = ref.array is not None or any(ref.name in side.table.frame for side in stack.predictions)
        if stack.outcomes and (is_outcome or not beside):
            rows = matching.outcome_rows if is_outcome else matching.other_rows
            values, text = stack.outcomes.column(ref, as_labels=ref in self.roles.by)
            self._add(ref, values, text, _Origin(rows, stack.rows, stack.outcomes.name))
        elif ref.array is not None and matching.options.model_per_file:
            self._add(ref, *stack.column(ref), _Origin(None))
        else:
            values, text = stack.column(ref)
            self._add(ref, values, text, _Origin(matching.agreed_rows(ref, values, is_outcome)))

    def _add_models(self, ref: Ref) -> None:
        """A column of predictions, once for each model."""
        matching, stack, per_file = self.matching, self.stack, self.matching.options.model_per_file
        absent = self.roles.declared(self.roles.models[0].option).absent
        for position, model in enumerate(matching.models):
            # The models of a long table share one column, which is prepared only once.
            if per_file or not position:
                start, numbers = stack.starts[position], None
                values, text = (
                    stack.predictions[position].column(ref, as_labels=ref in self.roles.by)
                    if ref.array is None
                    else stack.column(ref)
                )
                values, text = (
                    each.rechunk() if isinstance(each, pl.Series) else each for each in (values, text)
                )
            own = np.arange(*model.rows.indices(stack.rows)) if isinstance(model.rows, slice) else model.rows
            cases, rows = own if matching.case is None else matching.case[own], np.full(self.count, -1)
            rows[cases] = own - start
            moved = _of_model(ref, position)
            self._add(moved, values, text, _Origin(rows, start, f"the model {quoted(model.name)}"))
            if matching.averages and len(own) > np.count_nonzero(rows >= 0):
                numbers = self._numbers(values, ref, start) if numbers is None else numbers
                self.columns[moved] = self._means(numbers, own - start, cases, rows)
            if absent is not None:
                self.columns[moved] = as_series(self.columns[moved], ref.name).set(
                    pl.Series(rows < 0), absent
                )

    def _numbers(self, values: Any, ref: Ref, start: int) -> Array:
        place, options = self.stack.place, self.matching.options
        return as_numbers(as_series(values, ref.name), lambda row: place(start + row), options).to_numpy()

    def _means(self, numbers: Array, samples: Array, owners: Array, rows: Array) -> Array:
        """Of each case's samples. Where one is empty, `rows` is changed to point at it, for the message."""
        values = numbers[samples].astype(float, copy=False)
        empty = np.isnan(values)
        rows[owners[empty]] = samples[empty]
        if self.matching.options.missing == "drop":
            values, owners = values[~empty], owners[~empty]
        counts = np.bincount(owners, minlength=len(rows))
        return np.bincount(owners, values, len(rows)) / np.where(counts, counts, np.nan)


def _locate(
    origins: dict[Ref, _Origin],
    place: Callable[[int, Ref], str],
    ids: dict[str, pl.Series],
    first: Array | None,
    ref: Ref,
    case: int,
) -> str:
    rows, start, whose = origins[ref]
    row = case if rows is None else int(rows[case])
    if row < 0:
        own = case if first is None else int(first[case])
        return f"No row of {whose} has {named_id({name: each[own] for name, each in ids.items()})}"
    is_array = ref.array is not None and ref.array >= 0
    return locate_in_array(ref, row) if is_array else place(start + row, ref)


def _as_one_id(ids: dict[str, pl.Series]) -> pl.Series:
    joined = pl.concat_str(pl.all(), separator="\x1f") if len(ids) > 1 else pl.all()
    return pl.DataFrame(ids).select(joined).to_series()


def _other_columns(matching: Matching) -> pl.DataFrame:
    """Those that no option names, for weak spots."""
    stack, roles, model_column = matching.stack, matching.roles, matching.options.model_column
    named = {ref.name for _, ref in roles.slots if ref.array is None} | {*matching.ids}
    named |= set() if model_column is None else {str(model_column)}
    named -= {ref.name for ref in roles.by}
    found: dict[str, pl.Series] = {}
    for name in dict.fromkeys(name for side in stack.predictions for name in side.table.frame.columns):
        if name not in named:
            found[name] = _taken(stack.column(Ref(name))[0], matching.first).alias(name)
    for column in stack.outcomes.table.frame if stack.outcomes else ():
        if column.name not in named and column.name not in found:
            found[column.name] = _taken(column, matching.outcome_rows)
    return pl.DataFrame(found)


def _of_model(ref: Ref, position: int) -> Ref:
    """A negative `Ref.array` keeps the models' columns apart, from each other and from the caller's arrays."""
    return Ref(ref.name, -1 - position)


def _taken(values: Any, rows: Array | None) -> Any:
    """With a gap for the row -1."""
    if rows is None:
        return values
    absent = rows < 0
    if isinstance(values, np.ndarray):
        if not absent.any():
            return values[rows]
        if values.ndim > 1:
            return np.where(absent[:, None], np.nan, values[rows])
        values = pl.Series(values)
    positions = pl.Series(rows)
    return values.rechunk().gather(positions.set(pl.Series(absent), None) if absent.any() else positions)
