"""Whether a target's models predict classes, labels, numbers or clusters."""

from typing import Any

import numpy as np
import polars as pl

from truerate.crossval import builtin
from truerate.crossval.builtin import Goal
from truerate.crossval.candidates import Candidate, candidates
from truerate.crossval.options import CrossvalOptions
from truerate.encoding import columns
from truerate.errors import InputError, flag, listing, quoted
from truerate.limits import MAX_INFERRED_CLASSES
from truerate.results.notes import Note
from truerate.tasks.registry import TASKS


def settle_goal(
    possible: list[Goal],
    outcome: Any,
    name: str,
    models: list[Candidate],
    options: CrossvalOptions,
    *,
    alone: bool,
) -> tuple[Goal, list[Candidate], list[Note]]:
    """What is predicted, and by which of the models."""
    if options.task is not None:
        goals = {task.name: task.goal for task in TASKS if task.goal}
        if options.task not in goals:
            raise InputError(f"{flag('task')} must be one of {listing(goals)}, not {quoted(options.task)}.")
        if (goals[options.task] == "clusters") != (outcome is None):
            raise InputError(
                f"Clustering, and only clustering, goes without {flag('target')}. Change one of the two."
            )
        possible = [goals[options.task]]
    goal = next((goal for goal in possible if all(goal in model.goals for model in models)), possible[0])
    suited = [model for model in models if goal in model.goals]
    if unsuited := [model for model in models if goal not in model.goals]:
        problem = f"{listing(model.name for model in unsuited)} cannot predict {goal}"
        if outcome is None:
            raise InputError(
                f"{quoted(unsuited[0].name)} needs something to predict. Name it with {flag('target')}."
            )
        if unsuited[0].goals == ("clusters",):
            raise InputError(f"{quoted(unsuited[0].name)} finds clusters, so leave {flag('target')} out.")
        if alone or not suited:
            raise InputError(
                f"{quoted(name)} holds {goal}, and {problem}. Choose models for {goal}, such as "
                f"{builtin.DEFAULTS[goal][0]} or forest, or set {flag('task')}."
            )
        return goal, suited, [Note("model_skipped", f"Skipped for {quoted(name)}: {problem}.")]
    return goal, models or candidates(builtin.DEFAULTS[goal]), []


def possible_goals(outcome: Any, models: list[Candidate]) -> list[Goal]:
    """The likeliest first."""
    if outcome is None:
        return ["clusters"]
    if not columns.is_numeric(outcome):
        return ["classes"]
    if columns.has_fractions(
        outcome if isinstance(outcome, np.ndarray) else outcome.cast(pl.Float64).to_numpy()
    ):
        return ["numbers"]
    if columns.coded(outcome, MAX_INFERRED_CLASSES) is not None:
        return ["classes", "numbers"]
    return ["numbers", "classes"] if any(not model.is_builtin for model in models) else ["numbers"]
