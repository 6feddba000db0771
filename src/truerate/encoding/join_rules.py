"""The options, names and messages that a join on one machine and one on Spark have in common."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from truerate.encoding.column_roles import ColumnRoles, Ref
from truerate.encoding.labels import Labels, missing_among, natural_order, spelling
from truerate.encoding.task_choice import key_option, possible_tasks
from truerate.errors import InputError, flag, quoted
from truerate.limits import MAX_MODELS
from truerate.options import EvaluateOptions, as_list
from truerate.results.notes import Note
from truerate.results.wording import counted


def without_joins(options: EvaluateOptions, ids: Sequence[str], tasks: Sequence[Any]) -> EvaluateOptions:
    """The options for the joined table. Only among folds does an id bear on the intervals."""
    if options.model_column is not None:
        options.refuse(["model_per_file"], f"and {flag('model_column')} both name the models")
        if not isinstance(options.model_column, str | int):
            raise InputError(f"{flag('model_column')} takes the name of one column.")
        if str(options.model_column) in ids:
            raise InputError(
                f"{flag('row')} must be the same for every model. Leave {flag('model_column')} out of it."
            )
        if not ids:
            raise InputError(f"{flag('model_column')} needs {flag('row')} too, to pair the models' rows.")
    if options.row is not None and not ids:
        raise InputError(f"In a join, {flag('row')} takes the names of columns. Add the ids to the tables.")
    if options.outcomes is not None and options.actual is None:
        raise InputError(f"{flag('outcomes')} needs {flag('actual')} too. Name the column of outcomes.")
    has_key = key_option(possible_tasks(options, tasks)) is not None
    row = ids[0] if ids and options.fold is not None and not has_key else None
    return replace(options, row=row, outcomes=None, model_column=None, model_per_file=False)


def model_names(values: Sequence[Any], column: str, options: EvaluateOptions) -> list[str]:
    """From the distinct values of a long table's column, in an order that the rows' order does not change."""
    if len(values) > MAX_MODELS:
        raise InputError(
            f"{quoted(column)} has more than {MAX_MODELS:,} different values, the limit for models. "
            "Is it the right column?"
        )
    if not all(map(spelling, values)) or any(missing_among(values, as_list(options.missing_values))):
        raise InputError(f"{quoted(column)} is empty in some rows. Name the model of every row.")
    return sorted({*map(spelling, values)}, key=natural_order)


def paired_name(model: str, column: str, columns: int) -> str:
    """What a model's predictions are called. `model` is empty where the table is of one model."""
    return f"{model}:{column}" if model and columns > 1 else model or column


def for_each_model(
    roles: ColumnRoles, names: Sequence[str], ref_of: Callable[[Ref, int], Ref]
) -> ColumnRoles:
    models = [
        model._replace(
            name=paired_name(name, model.name, len(roles.models)),
            refs=tuple(ref_of(ref, position) for ref in model.refs),
        )
        for position, name in enumerate(names)
        for model in roles.models
    ]
    return replace(roles, models=models)


def models_note(rows: int, models: int, cases: int) -> Note:
    return Note(
        "joined", f"Paired {counted(rows, 'row')} of {counted(models, 'model')} as {counted(cases, 'case')}."
    )


def outcomes_note(outcomes: int, unmatched: int) -> Note:
    return Note(
        "joined",
        f"Of {counted(outcomes, 'row')} of outcomes, {outcomes - unmatched:,} matched a prediction and "
        f"{unmatched:,} did not.",
    )


def no_document_ids() -> InputError:
    return InputError(f"These tables are joined by their ids. Name the documents' with {flag('row')}.")


def two_values(case: str, name: str, first: Any, second: Any, places: str, remedy: str = "") -> InputError:
    return InputError(
        f"The case with {case} has two values of {quoted(name)}, {quoted(spelling(first))} and "
        f"{quoted(spelling(second))}{places}. "
        + (remedy or f"Make them agree, or add a column to {flag('row')}.")
    )


def same_label(first: Any, second: Any) -> bool:
    labels = Labels([{str(first): 1}, {str(second): 1}], is_outcome=True)
    return labels.key(str(first)) == labels.key(str(second))
