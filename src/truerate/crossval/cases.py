"""One target's usable rows, checked by the same code as the outcomes of `evaluate`."""

from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
import polars as pl

from truerate.crossval import splits
from truerate.crossval.builtin import Goal
from truerate.crossval.candidates import Candidate
from truerate.crossval.features import Features
from truerate.crossval.goals import possible_goals, settle_goal
from truerate.crossval.options import CrossvalOptions
from truerate.encoding.chunks import Chunks
from truerate.encoding.column_roles import (
    AMOUNT_COLUMNS,
    SHARED_COLUMNS,
    Column,
    ColumnRoles,
    NamedColumns,
    Ref,
)
from truerate.encoding.prepare import encode_chunks
from truerate.encoding.scan import Chunk
from truerate.engine.batch import Array, Batch, Layout
from truerate.errors import InputError, flag, quoted
from truerate.io.distributed import refuse_spark
from truerate.io.identifiers import is_identifier
from truerate.io.readers.frames import as_series
from truerate.limits import MAX_INFERRED_CLASSES
from truerate.options import EvaluateOptions, ReportOptions
from truerate.results.notes import Note
from truerate.tasks.multilabel.columns import is_several, label_columns
from truerate.tasks.registry import TASKS, task_named

# Counted rows are written out, so that copies can fall into different folds and every estimator sees them.
MAX_COUNTED_ROWS = 20_000_000


@dataclass
class Cases:
    goal: Goal
    models: list[Candidate]
    features: Features
    # Outcomes, weights, groups, times and segments. It has no predictions yet, and no counts any more.
    batch: Batch
    layout: Layout
    roles: ColumnRoles
    # Where each case stands in the table, from 0.
    rows: Array
    # Each class as the user's own models know it.
    labels: Array | None
    # Each case's group as written.
    group: Any
    # Each case's time as written, where periods are asked for.
    time: Any
    read: int
    notes: list[Note]
    # Where some costs or revenues are columns, the others, which are one number each.
    fixed_amounts: dict[str, float] = field(default_factory=dict)

    @property
    def prediction_option(self) -> str:
        """The option of `evaluate` that takes a model's richest answers."""
        if self.goal in ("labels", "numbers"):
            return "probabilities" if self.goal == "labels" else "predicted"
        columns = task_named(self.layout.task).columns
        return next(each.option for each in columns if each.role == "model" and each.option != "predicted")

    @property
    def strata(self) -> Array | None:
        return _codes(self.batch) if self.goal == "classes" else None

    @property
    def own_outcomes(self) -> Array | None:
        if self.labels is not None:
            return self.labels[_codes(self.batch)]
        if self.goal == "labels":
            return self.batch.actual.astype(int)
        return self.batch.actual if self.goal == "numbers" else None


def _codes(batch: Batch) -> Array:
    return batch.actual.view(np.uint8) if batch.actual.dtype == bool else batch.actual


def target_roles(target: Any, options: CrossvalOptions, *, has_table: bool) -> ColumnRoles:
    """Which columns or arrays hold the target, the time, and what `evaluate` also knows."""
    roles = ColumnRoles(has_table, ())
    for column in SHARED_COLUMNS:
        given = getattr(options, column.option, None)
        is_one_number = column.or_number and isinstance(given, float)
        if column.option != "time" and given is not None and not is_one_number:
            refuse_spark(given, f"{column.option}=")
            roles.add(column, given, options)
    roles.add_segments(options.by, are_features=True)
    if target is not None and _has_labels(target, options):
        _add_labels(roles, target)
    elif target is not None:
        name = getattr(target, "name", None)
        name = name if isinstance(name, str) and name else "target"
        roles.add(Column("actual", "outcome", "either"), target, options, name)
    if options.time is not None:
        roles.add(Column("time", "case", "times"), options.time, options)
        roles.read_as |= {ref.name: "date"} if (ref := roles.extras["time"]).array is None else {}
    return roles


def _has_labels(target: Any, options: CrossvalOptions) -> bool:
    """Whether the target is several labels a row. For columns of a table, only the task can say so."""
    if options.task is not None:
        return any(task.name == options.task and task.goal == "labels" for task in TASKS)
    return not isinstance(target, str) and is_several(target)


def _add_labels(roles: ColumnRoles, target: Any) -> None:
    names = [name.strip() for name in target.split(",")] if isinstance(target, str) else target
    if not (roles.has_table and isinstance(names, list | tuple) and all(isinstance(x, str) for x in names)):
        roles.add(Column("actual", "outcome", "sets", parse=label_columns), target, EvaluateOptions())
    else:
        # Each is read by itself, which is what keeps it out of the features.
        refs = tuple(roles.ref(name, name, "label" if names[1:] else "label_sets") for name in names)
        roles.outcome, roles.holds["actual"] = NamedColumns(",".join(names), "actual", refs), "sets"


def _as_one_column(chunk: Chunk) -> Chunk:
    """The columns of several labels, as the scan takes them."""
    outcome = chunk.roles.outcome
    if outcome is not None and len(outcome.refs) > 1:
        frame, whole = (
            pl.DataFrame([chunk.columns[ref].alias(ref.name) for ref in outcome.refs]),
            Ref(outcome.name),
        )
        chunk.columns[whole] = frame.to_struct(outcome.name)
        chunk.roles.outcome = outcome._replace(refs=(whole,))
    return chunk


def read_cases(
    data: Any,
    features: Features,
    roles: ColumnRoles,
    models: list[Candidate],
    options: CrossvalOptions,
    *,
    alone: bool,
) -> Cases:
    """`alone` says that there is no other target, so every model must suit this one."""
    chunk = _as_one_column(Chunks(data, roles, EvaluateOptions()).chunk(features.table, len(features)))
    features = _without_crossed(features, roles)
    outcome, name = (
        (chunk.columns[roles.outcome.refs[0]], roles.outcome.name) if roles.outcome else (None, "")
    )
    if chunk.rows != len(features):
        raise InputError(
            f"The features have {len(features):,} rows, but {quoted(roles.slots[0][1].name)} has {chunk.rows:,}. "
            "Give one value for each row."
        )
    has_labels = roles.holds.get("actual") == "sets"
    possible: list[Goal] = ["labels"] if has_labels else possible_goals(outcome, models)
    goal, models, notes = settle_goal(possible, outcome, name, models, options, alone=alone)
    roles.tasks = [task for task in TASKS if task.goal == goal and options.task in (None, task.name)]
    roles.holds |= {each.option: each.holds for each in roles.tasks[0].columns if each.role == "outcome"}
    checks = EvaluateOptions(**{each.name: getattr(options, each.name) for each in fields(ReportOptions)})
    if goal != "classes":
        if alone:
            checks.refuse(["positive", "one_vs_rest"], f"is for classes, but the models predict {goal}")
        checks.positive = None
    dataset = encode_chunks([chunk], checks)
    notes += dataset.notes

    rows = np.arange(len(features)) if dataset.kept is None else dataset.kept
    batch = dataset.rows.whole(0).with_columns(position=rows)
    labels = _own_labels(outcome, name, rows, batch, dataset.layout) if goal == "classes" else None
    if (chosen := _chosen(batch, goal, options, notes)) is not None:
        batch, rows = batch[chosen].with_columns(count=None), rows[chosen]
    if chosen is not None or dataset.kept is not None:
        features = features.only(rows)
    group = chunk.columns[roles.extras["group"]][rows] if "group" in roles.extras else None
    time, layout = None, dataset.layout
    if options.every is not None and (ref := roles.extras.get("time")):
        time = (chunk.written or {}).get(ref, chunk.columns[ref])[rows]
        layout = replace(layout, time="dates")
    amounts = options.changed(*AMOUNT_COLUMNS) if roles.extras.keys() & AMOUNT_COLUMNS.keys() else []
    fixed = {name: getattr(options, name) for name in amounts if name not in roles.extras}
    return Cases(
        goal, models, features, batch, layout, roles, rows, labels, group, time, dataset.read, notes, fixed
    )


def _without_crossed(features: Features, roles: ColumnRoles) -> Features:
    """For segments that cross two columns, the reader adds a column of their pairs, which is no feature."""
    table = {} if features.table is None else features.table.frame.schema
    added = [ref.name for ref in roles.by if ref.array is None and table.get(ref.name) == pl.Struct]
    if features.frame is None or not {*added} & {*features.frame.columns}:
        return features
    frame = features.frame.drop(added, strict=False)
    own = frame if features.own is features.frame else features.own.drop(added, strict=False)
    return replace(features, own=own, frame=frame)


def _own_labels(outcome: Any, name: str, rows: Array, batch: Batch, layout: Layout) -> Array:
    example = np.full(len(layout.classes), -1)
    example[_codes(batch)] = rows
    if (example >= 0).sum() < 2:
        raise InputError(
            f"Every row of {quoted(name)} is {quoted(layout.classes[example.argmax()])}, so there is "
            "nothing to learn. Give rows of two or more classes."
        )
    if len(layout.classes) > max(MAX_INFERRED_CLASSES, batch.rows / 2) and is_identifier(
        as_series(outcome, name)
    ):
        raise InputError(
            f"{quoted(name)} has {len(layout.classes):,} different values in {batch.rows:,.0f} rows, so it "
            f"looks like an identifier. Name another column with {flag('target')}; for numbers "
            "written as text, add --task regression."
        )
    if layout.merges_labels:
        # Several labels form one class, which then has no label of its own.
        return np.arange(len(layout.classes))
    values = as_series(outcome, name)[example]
    is_plain = (values.dtype.is_numeric() or values.dtype == pl.Boolean) and not values.null_count()
    return values.to_numpy() if is_plain else np.array(layout.classes)


def _chosen(batch: Batch, goal: Goal, options: CrossvalOptions, notes: list[Note]) -> Array | None:
    """Each case's position among the usable rows, after `count` and `max_rows`; None for all, once each."""
    total, random = int(batch.rows), np.random.default_rng([options.seed, 1])
    size = min(total, options.max_rows or total)
    if size < total:
        notes.append(Note("rows_sampled", f"Used a random {size:,} of {total:,} rows."))
    if batch.count is None:
        strata = _codes(batch) if goal == "classes" else None
        return splits.sample(total, size, strata, random) if size < total else None
    if size > MAX_COUNTED_ROWS:
        raise InputError(
            f"The counts add up to {total:,} rows, and the limit for cross-validation is "
            f"{MAX_COUNTED_ROWS:,}. Take a sample with {flag('max_rows')}."
        )
    copies = np.arange(total) if size == total else np.sort(random.choice(total, size, replace=False))
    return np.searchsorted(batch.count.cumsum(), copies, side="right")
