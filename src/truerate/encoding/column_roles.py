"""Which column or array plays which part, from the options of `evaluate`."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np

from truerate.encoding.columns import as_column
from truerate.encoding.given_columns import (
    as_float_matrix,
    holds_vectors,
    is_name,
    is_one_model,
    keyed_columns,
    keyed_matrix,
    named_columns,
    several_models,
)
from truerate.encoding.reference import named_sample, reference_kind
from truerate.encoding.task_choice import key_option, no_predictions, possible_tasks
from truerate.engine.batch import Array
from truerate.errors import InputError, flag, quoted
from truerate.io.distributed import refuse_spark
from truerate.io.table import Request, Role
from truerate.limits import MAX_CLASSES, MAX_MODELS, MAX_QUANTILE_LEVELS
from truerate.options import EvaluateOptions, ReadOptions

# "either" is labels or numbers, whichever the task that is chosen later needs.
# "times" are moments, which order the rows; "local times" are what the clock showed, which sets a row's day.
# "sets" are any number of labels a row.
Holds = Literal["labels", "sets", "numbers", "either", "ids", "times", "local times"]
_READ_AS: dict[Holds, Role] = {
    "labels": "label",
    "sets": "label_sets",
    "numbers": "number",
    "either": "auto",
    "ids": "label",
    "times": "date",
    "local times": "label",
}
_NUMERIC = {"number", "vector"}


class Column(NamedTuple):
    """A task's declaration of what one option brings."""

    option: str
    # The outcome, each model's predictions, a further column for each model of labels, or something about each case.
    # Rows with the same "key" make one case, which `Encoding.merge` works out.
    role: Literal["outcome", "model", "beside", "case", "key"]
    holds: Holds
    # Whether there is a column for each class, label or level.
    several: bool = False
    # Whether the one column may hold an entry for each class, or be one-hot columns.
    by_class: bool = False
    # Whether one number may stand for every case, in place of a column.
    or_number: bool = False
    # Whether a long table may have several of a model's rows for one case, which are then averaged.
    averaged: bool = False
    # If the user must give each of several columns a key, its description for messages. One column is then enough.
    keyed_by: str = ""
    # Whether true and false may stand for 1 and 0 in a text file.
    or_boolean: bool = False
    # What stands in for a row that one of the joined tables lacks, and for an empty outcome. Such rows then count.
    absent: float | None = None
    # The task's own parser: from the roles, this column, the option's value and all options, to `NamedColumns`.
    parse: Callable[..., Iterable[Any]] | None = None


# What the key is called among the extras and in a batch, whichever option brought it.
CASE = "case"


AMOUNT_COLUMNS = {
    option: Column(option, "case", "numbers", or_number=True)
    for option in ("cost_fn", "cost_fp", "revenue", "unit_cost")
}
# Every task takes these.
SHARED_COLUMNS = (
    *AMOUNT_COLUMNS.values(),
    Column("weight", "case", "numbers"),
    Column("count", "case", "numbers"),
    Column("group", "case", "ids"),
    Column("fold", "case", "labels"),
    Column("repeat", "case", "labels"),
    Column("row", "case", "ids"),
    Column("time", "case", "local times"),
)


class Matrix(NamedTuple):
    """Several numbers for each row, where a user would give one column."""

    values: Array


class Ref(NamedTuple):
    """A column of the table, or one of the caller's arrays."""

    name: str
    # The array's position in `ColumnRoles.arrays`. A join uses negative numbers to keep like names apart.
    array: int | None = None


# A column, with the option that brought it.
Slot = tuple[str, Ref]


class NamedColumns(NamedTuple):
    """The outcome, or one model's predictions."""

    name: str
    option: str
    # One column, or several, or one matrix.
    refs: tuple[Ref, ...]
    # The class, label or level of each of several columns.
    keys: tuple[Any, ...] | None = None
    # The option that brought the last column, if that is another.
    beside: str | None = None

    @property
    def slots(self) -> list[Slot]:
        *first, last = self.refs
        return [*((self.option, ref) for ref in first), (self.beside or self.option, last)]


@dataclass
class ColumnRoles:
    has_table: bool
    # The tasks that such columns can be for.
    tasks: Sequence[Any]
    holds: dict[str, Holds] = field(default_factory=dict)
    outcome: NamedColumns | None = None
    models: list[NamedColumns] = field(default_factory=list)
    by: list[Ref] = field(default_factory=list)
    # The columns about each case, by option.
    extras: dict[str, Ref] = field(default_factory=dict)
    read_as: dict[str, Role] = field(default_factory=dict)
    arrays: list[Any] = field(default_factory=list)
    # The index of each pandas object, with its name.
    indexes: list[tuple[str, Any]] = field(default_factory=list)

    @property
    def outcome_slots(self) -> list[Slot]:
        return self.outcome.slots if self.outcome else []

    @property
    def model_slots(self) -> list[Slot]:
        return [slot for model in self.models for slot in model.slots]

    @property
    def slots(self) -> list[Slot]:
        return [
            *self.outcome_slots,
            *self.model_slots,
            *(("by", ref) for ref in self.by),
            *self.extras.items(),
        ]

    @property
    def names(self) -> dict[str, str]:
        """The column behind the outcome and each extra."""
        outcome = {self.outcome.option: self.outcome.name} if self.outcome else {}
        key = key_option(self.tasks) or CASE
        return outcome | {key if option == CASE else option: ref.name for option, ref in self.extras.items()}

    def request(self, *, others: bool) -> Request:
        skipping = [] if self.absent_outcome is not None else self.outcome_slots
        outcomes = tuple(ref.name for _, ref in skipping if ref.array is None)
        dates = tuple(ref.name for option, ref in self.extras.items() if self.holds[option] == "local times")
        return Request(self.read_as, others, outcomes, dates=dates)

    def declared(self, option: str) -> Column:
        return next(column for task in self.tasks for column in task.columns if column.option == option)

    @property
    def absent_outcome(self) -> float | None:
        declared = (column for task in self.tasks for column in task.columns if column.role == "outcome")
        return next((column.absent for column in declared), None)

    def uses(self, *options: str) -> bool:
        return any(model.option in options for model in self.models)

    def add(self, column: Column, given: Any, options: ReadOptions, name: str = "") -> None:
        """`name` is what an array is called."""
        option, name = column.option, name or column.option
        option = CASE if column.role == "key" else option
        self.holds[option], role = column.holds, "auto" if column.or_boolean else _READ_AS[column.holds]
        if column.role in ("case", "key"):
            self.extras[option] = self.ref(given, name, role)
            return
        if column.role == "beside":
            self._add_beside(
                option, [value for _, value in named_columns(given, option, self.has_table)], role
            )
            return
        if column.by_class:
            role = "vector" if column.role == "model" else role
        if column.parse:
            found = list(column.parse(self, column, given, options))
        elif column.several:
            specs = [("model", given)] if is_one_model(given, self.has_table) else several_models(given)
            found = [self._several(column, *each, getattr(options, "classes", None)) for each in specs]
            if (
                column.keyed_by
                and (most := max((len(each.keys or ()) for each in found), default=0)) > MAX_QUANTILE_LEVELS
            ):
                raise InputError(
                    f"{flag(option)} has {most:,} levels, and the limit is {MAX_QUANTILE_LEVELS}. Give fewer."
                )
        elif column.role == "outcome":
            ref = (column.by_class and self._one_hot(given, name)) or self.ref(given, name, role)
            found = [NamedColumns(ref.name, option, (ref,))]
        else:
            found = [
                NamedColumns(own, option, (self.ref(value, option if own == "model" else own, role),))
                for own, value in named_columns(given, "model", self.has_table)
            ]
        if column.role == "outcome":
            self.outcome = found[0]._replace(name=name) if column.several else found[0]
        else:
            self.models += found

    def _several(self, column: Column, name: str, spec: Any, classes: Any) -> NamedColumns:
        """One model's columns, of which there is one for each class or level."""
        option, (name, pairs) = column.option, keyed_columns(name, spec)
        if pairs is None:
            if column.by_class and holds_vectors(spec):
                return NamedColumns(name, option, (self.ref(spec, name, "vector"),))
            if column.keyed_by and not hasattr(spec, "columns"):
                raise InputError(f"{flag(option)} takes columns by {column.keyed_by}; in Python, a dict.")
            matrix, keys = keyed_matrix(spec, option, name, classes)
            return NamedColumns(name, option, (self.array_ref(matrix, spec, name),), keys)
        if len(pairs) < (1 if column.by_class or column.keyed_by else 2):
            raise InputError(
                f"{flag(option)} needs a column for each class, as in 'VF,F,M'. For one column, use --score."
            )
        role = "vector" if column.by_class else _READ_AS[column.holds]
        refs = tuple(self.ref(each, str(key), role) for key, each in pairs)
        if len(pairs) > 1 or column.keyed_by:
            return NamedColumns(name, option, refs, tuple(key for key, _ in pairs))
        # One column holds all the classes, so its key names the model.
        ((key, each),) = pairs
        return NamedColumns(str(key) if isinstance(spec, Mapping) or key != each else name, option, refs)

    def _add_beside(self, option: str, given: list[Any], role: Role) -> None:
        labelled = [at for at, model in enumerate(self.models) if model.option == "predicted"]
        if len(labelled) != len(given):
            raise InputError(
                f"{flag(option)} needs one column for each model in {flag('predicted')}, in order."
            )
        for at, value in zip(labelled, given, strict=True):
            model = self.models[at]
            self.models[at] = model._replace(refs=(*model.refs, self.ref(value, option, role)), beside=option)

    def _one_hot(self, given: Any, name: str) -> Ref | None:
        """None for an outcome that is plainly one column."""
        is_list = type(given) in (list, tuple) and len(given) > 1
        if (
            is_list
            and self.has_table
            and len(given) <= MAX_CLASSES
            and all(isinstance(x, str) for x in given)
        ):
            given = ",".join(given) if len({*given}) == len(given) else given
        if isinstance(given, str):
            return self.ref(given, name, "one_hot") if "," in given or "*" in given else None
        shape = (
            (0, *np.shape(given[0]))
            if is_list and hasattr(given[0], "__len__")
            else getattr(given, "shape", ())
        )
        if len(shape) != 2 or shape[1] < 2:
            return None
        names = [str(each) for each in getattr(given, "columns", ())]
        if is_list and len({len(row) for row in given if hasattr(row, "__len__")}) > 1:
            raise InputError(
                f"The rows of {quoted(name)} are lists of different lengths. If each is a set of labels, "
                f"set {flag('task')} to multilabel."
            )
        if names == [*map(str, range(len(names)))]:
            return self.array_ref(as_float_matrix(given, "one-hot outcomes"), given, name)
        from truerate.io.sources import read_table

        table = read_table(given, Request(dict.fromkeys(names, "label")), ReadOptions())
        return self.array_ref(table.frame.to_struct(name), given, name)

    def add_segments(self, given: Any, *, are_features: bool) -> None:
        """Columns that are features too keep their numbers."""
        single: Role = "auto" if are_features else "label"
        self.holds["by"] = "labels"
        self.by = [
            # "a,b" stands for several columns, as it does for a one-hot outcome.
            self.ref(value, name, "one_hot" if isinstance(value, str) and "," in value else single)
            for name, value in dict(named_columns(given, "segment", self.has_table)).items()
        ]

    def ref(self, value: Any, name: str, role: Role) -> Ref:
        """`name` is what an array is called."""
        if is_name(value):
            if not self.has_table:
                raise InputError(
                    f"{quoted(value)} is a column's name, but there is no table. Give a file or a frame first."
                )
            column = str(value)
            roles = {role, self.read_as.get(column, role)}
            self.read_as[column] = role if len(roles) == 1 else "number" if roles == _NUMERIC else "auto"
            return Ref(column)
        if role == "vector" and holds_vectors(value):
            from truerate.io.sources import read_table

            table = read_table({name: value}, Request({name: role}), ReadOptions())
            return self.array_ref(table.frame[name], value, name)
        return self.array_ref(
            value.values if isinstance(value, Matrix) else as_column(value, name), value, name
        )

    def array_ref(self, array: Any, given: Any, name: str) -> Ref:
        if hasattr(given, "iloc"):
            self.indexes.append((name, given.index))
        self.arrays.append(array)
        return Ref(name, len(self.arrays) - 1)


def column_options(tasks: Iterable[Any]) -> list[str]:
    """The options that name a column or hold one."""
    declared = (*(column for task in tasks for column in task.columns), *SHARED_COLUMNS)
    return [*dict.fromkeys(column.option for column in declared), "by"]


def column_roles(options: EvaluateOptions, tasks: Sequence[Any], *, has_table: bool) -> ColumnRoles:
    for option, value in vars(options).items():
        if value is not None:
            refuse_spark(value, option + "=")
    roles = ColumnRoles(has_table, possible_tasks(options, tasks))
    declared: dict[str, Column] = {}
    for column in (*(column for task in roles.tasks for column in task.columns), *SHARED_COLUMNS):
        # Where the possible tasks disagree about a column, its values must settle it.
        first = declared.get(column.option, column)
        declared[column.option] = first if first.holds == column.holds else first._replace(holds="either")
    for option, column in declared.items():
        given = getattr(options, option)
        if given is not None and not (column.or_number and isinstance(given, Real)):
            roles.add(column, given, options)
        elif column.role == "outcome":
            raise InputError(f"The true outcomes are missing. Name them with {flag(option)}.")
    roles.add_segments(options.by, are_features=options.weak_spots)
    if reference_kind(options.reference) == "sample":
        roles.add(Column("reference", "case", "labels"), named_sample(options.reference)[0], options)
    if not roles.models:
        raise no_predictions(tasks)
    if len(roles.models) > MAX_MODELS:
        raise InputError(
            f"There are {len(roles.models):,} models, and the limit is {MAX_MODELS:,}. Evaluate fewer at a time."
        )
    if CASE in roles.extras and "row" in roles.extras:
        raise InputError(f"{flag('row')} pairs whole tables here, which only evaluate does. Leave it out.")
    if CASE in roles.extras:
        options.refuse(
            ["count", "repeat"], f"is for single rows, but in {roles.tasks[0].name} several make a case"
        )
    for name, times in Counter(model.name for model in roles.models).items():
        if times > 1:
            raise InputError(
                f"Two models are called {quoted(name)}. Give each once; in Python a dict names them."
            )
    for needed in ("fold", "row"):
        if "repeat" in roles.extras and needed not in roles.extras:
            raise InputError(f"{flag('repeat')} needs {flag(needed)} too. Name that column.")
    return roles
