"""Which tasks the options can be for."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from truerate.errors import InputError, flag, listing, quoted
from truerate.options import EvaluateOptions


def key_option(tasks: Sequence[Any]) -> str | None:
    """Of the possible tasks, the option whose column says which rows make one case."""
    return next((column.option for task in tasks for column in task.columns if column.role == "key"), None)


def no_predictions(tasks: Sequence[Any]) -> InputError:
    ways = [f"--{option}" for option in _particular_options(tuple(tasks))[0]]
    return InputError(
        f"There are no predictions to evaluate. Give one of {', '.join(ways)}, or its keyword in Python."
    )


@cache
def _particular_options(tasks: tuple[Any, ...]) -> tuple[list[str], list[str]]:
    """The options that bring predictions; and all options that only some tasks take, with those first."""
    ways = [*{each.option: 0 for task in tasks for each in task.columns if each.role == "model"}]
    return ways, [*dict.fromkeys([*ways, *(name for task in tasks for name in task.takes)])]


def possible_tasks(options: EvaluateOptions, tasks: Sequence[Any]) -> list[Any]:
    """The tasks that take all the given options."""
    named = [task for task in tasks if options.task in (None, task.name)]
    if options.task is None:
        meant = {task: task.is_meant(options) for task in tasks}
        named = [task for task in tasks if meant[task]][-1:] or [
            task for task in tasks if meant[task] is None
        ]
    if not named:
        raise InputError(
            f"{flag('task')} must be one of {listing(task.name for task in tasks)}, not {quoted(options.task)}."
        )
    ways, particular = _particular_options(tuple(tasks))
    if options.certainty is not None and options.predicted is None:
        raise InputError(
            f"{flag('certainty')} needs {flag('predicted')} too. Name the column of predicted classes."
        )
    if not options.changed(*ways):
        raise no_predictions(tasks)
    for option in options.changed(*particular):
        if not (taking := [task for task in named if option in task.takes]):
            whose = " or ".join(task.name for task in tasks if option in task.takes)
            raise InputError(
                f"{flag(option)} is for the task {whose}, but the other options are for {named[0].name}, which "
                f"takes {', '.join(f'--{each.option}' for each in named[0].columns)}. Leave one out."
            )
        named = taking
    _refuse_unpaired(options)
    return named


def _refuse_unpaired(options: EvaluateOptions) -> None:
    """Options that say how to read predictions of a kind that was not given."""
    if options.score is None and options.probabilities is None:
        options.refuse(["logits"], "is for --score and --probabilities")
    if options.score is None or options.changed("probabilities", "certainty", "logits"):
        options.refuse(
            ["lower_is_positive"], "is for --score alone, without --probabilities, --certainty or --logits"
        )
