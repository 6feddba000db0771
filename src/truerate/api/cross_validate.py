"""`truerate.cross_validate`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack, overload

from truerate.crossval import features, predictions
from truerate.crossval.candidates import candidates
from truerate.crossval.cases import read_cases, target_roles
from truerate.crossval.experiment import Experiment
from truerate.crossval.options import CrossvalOptions
from truerate.errors import ColumnError, HoldsLists, InputError, flag, listing
from truerate.forks import require_polars_threads
from truerate.io.distributed import refuse_spark
from truerate.io.readers.names import loosely
from truerate.io.repeated_files import can_read_twice
from truerate.keywords import CrossvalKeywords
from truerate.options import takes
from truerate.render.save import check_destination, write_whole
from truerate.report import Report
from truerate.results.notes import Note
from truerate.tasks.classification.case_amounts import amounts_by_case
from truerate.tasks.registry import TASKS

# A longer command is left to the report's settings.
_LONGEST_COMMAND = 500
# The task whose one target is several columns.
_OF_LABELS = next(task.name for task in TASKS if task.goal == "labels")


@overload
def cross_validate(  # type: ignore[overload-overlap]
    models: Any = None, data: Any = None, *, target: list[str], **options: Unpack[CrossvalKeywords]
) -> dict[str, Report]: ...
@overload
def cross_validate(
    models: Any = None, data: Any = None, *, target: object = None, **options: Unpack[CrossvalKeywords]
) -> Report: ...
@takes(CrossvalOptions)
def cross_validate(models: Any = None, data: Any = None, **options: Any) -> Any:
    """Fit models on some rows and measure them on the others, with the same folds for all.

        cross_validate({"logit": pipeline, "forest": "forest"}, frame, target="churn", folds=4)
        cross_validate({"logit": pipeline}, X, target=y, group=customers)

    `models` are scikit-learn-compatible estimators or the names of built-in models: one, a list, or a dict
    by name. They are cloned, never changed. `data` is a file, a frame, an array, a sparse matrix or a list.
    The result is a Report; for a list of several targets, a dict with a Report for each. A model that fails
    is left out with a note, and `exit_code` is 4. Bad input raises `InputError` before any fitting.
    """
    if options.get("model") is not None:
        if data is not None and models is not None:
            raise InputError("The models are given twice. Give them first, or as model=.")
        models, data = options["model"], models if data is None else data
    reports = list(validate(models, data, CrossvalOptions.from_keywords(options)))
    return reports[0] if len(reports) == 1 else {report.settings["target"]: report for report in reports}


def validate(models: Any, data: Any, options: CrossvalOptions) -> Iterator[Report]:
    """A report for each target. Nothing is fitted until all targets have passed their checks."""
    require_polars_threads()
    if data is None:
        raise InputError("There is no data. Give the models first, and then a file, a frame or an array.")
    refuse_spark([data, options.target, options.time], "An argument")
    has_table, given, models = features.is_table(data), models, candidates(models)
    targets = [options.target] if options.task == _OF_LABELS else _targets(options.target, has_table)
    of_targets = [target_roles(target, options, has_table=has_table) for target in targets]
    if has_table:
        read_as = {name: role for roles in of_targets for name, role in roles.read_as.items()}
        named = [name for roles in of_targets for name in roles.request(others=False).outcomes]
        parts = [(part, getattr(options, part)) for part in ("weight", "count", "group")]
        # An amount may have been written down once the outcome was known, and would then give it away.
        parts += [(part, getattr(options, part)) for part in amounts_by_case(options)]
        # A series taken from the table, as in target=frame["churn"], must not stay among the features.
        reserved = {
            str(name): part
            for part, given in (*parts, *(("target", target) for target in targets))
            for name in getattr(given, "columns", [getattr(given, "name", given)])
            if isinstance(name, str | int)
        }
        reserved |= dict.fromkeys(named, "target")
        try:
            inputs = features.of_table(data, options, read_as, named, reserved)
        except InputError as error:
            if not (options.task is None and _names_labels(targets, error) and can_read_twice(data)):
                raise
            yield from validate(given, data, replace(options, target=targets[0], task=_OF_LABELS))
            return
    else:
        inputs = features.of_matrix(data, options)
    paths: Sequence[Path | None] = [None] * len(targets)
    if options.save_predictions is not None:
        paths = paths_by_target(Path(options.save_predictions), targets)
        for path in paths:
            check_destination(path, inputs.files, predictions.SUFFIXES)
    experiments = [
        Experiment(read_cases(data, inputs, roles, models, options, alone=len(targets) == 1), options)
        for roles in of_targets
    ]
    for destination in paths:
        experiment = experiments.pop(0)
        report = Report(**vars(experiment.run()))
        if destination is not None and experiment.predictions is not None:
            report.notes.append(_save(experiment.predictions, experiment.options, destination, report))
        yield report


def _names_labels(targets: list[Any], error: InputError) -> bool:
    """Whether reading the only target failed because it is several columns, or a column of lists."""
    if len(targets) > 1 or not isinstance(name := targets[0], str):
        return False
    return (
        isinstance(error, ColumnError)
        and error.column == name
        and (isinstance(error, HoldsLists) or "," in name)
    )


def _targets(given: Any, has_table: bool) -> list[Any]:
    """A list is names of columns, unless it is the outcomes themselves, which repeat."""
    is_names = has_table and isinstance(given, list | tuple) and all(isinstance(each, str) for each in given)
    if not is_names or len(set(given)) < len(given) > 3:
        return [given]
    if len(set(map(loosely, given))) < len(given):
        raise InputError(f"{flag('target')} names a column twice: {listing(given)}. Give each once.")
    return list(given) or [None]


def paths_by_target(path: Path, targets: Sequence[Any]) -> list[Path]:
    """With several targets, report.html becomes report-churn.html and so on."""
    if len(targets) < 2:
        return [path]
    names = [re.sub(r"[^\w-]+", "_", target) for target in targets]
    if len({name.casefold() for name in names}) < len(names):
        names = [f"{number}-{name}" for number, name in enumerate(names, 1)]
    return [path.parent / f"{path.stem}-{name}{path.suffix}" for name in names]


def _save(made: predictions.Predictions, options: CrossvalOptions, path: Path, report: Report) -> Note:
    table, reading = made.table(options.threshold)
    write_whole(path, lambda unfinished: predictions.write_table(table, unfinished))
    report.settings["saved_predictions"] = reading
    command = predictions.command(path, reading)
    how = f"`{command}`" if len(command) <= _LONGEST_COMMAND else "the options in settings.saved_predictions"
    return Note(
        "predictions_saved", f"Wrote the out-of-fold predictions to {path}. Evaluate them with {how}."
    )
