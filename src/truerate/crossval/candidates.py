"""The models to validate, from names and from the user's own estimators."""

import os
import sys
from collections import Counter
from collections.abc import Mapping
from importlib import import_module
from typing import Any, Literal, NamedTuple, get_args

from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from truerate.crossval import builtin
from truerate.crossval.builtin import Goal
from truerate.crossval.nested import predicts
from truerate.errors import InputError, flag, listing, quoted, suggestion
from truerate.options import as_list

# What is asked of a fitted model.
Response = Literal["predict_proba", "decision_function", "predict"]
_GOALS: dict[str | None, Goal] = {
    "classifier": "classes",
    "regressor": "numbers",
    "clusterer": "clusters",
    "density_estimator": "clusters",
}


class Candidate(NamedTuple):
    name: str
    # The user's estimator, or the name of a built-in model.
    source: Any
    goals: tuple[Goal, ...]

    @property
    def is_builtin(self) -> bool:
        return isinstance(self.source, str)


def candidates(given: Any) -> list[Candidate]:
    return [_candidate(name, model) for name, model in named_models(given)]


def named_models(given: Any) -> list[tuple[str, Any]]:
    """From one model, a list of them, or a dict by name."""
    if isinstance(given, Mapping):
        pairs = [(str(name).strip(), model) for name, model in given.items()]
    else:
        names = Counter[str]()
        pairs = []
        for model in as_list(given):
            name, model = model if isinstance(model, tuple) and len(model) == 2 else (_name(model), model)
            names[name] += 1
            pairs.append(
                (name if names[name] == 1 or isinstance(model, str) else f"{name} {names[name]}", model)
            )
    if given is not None and not pairs:
        raise InputError(f"There are no models. Give at least one, or leave {flag('model')} out.")
    for name, times in Counter(name for name, _ in pairs).items():
        if times > 1 or not name:
            raise InputError(f"{times} models are called {quoted(name)}. Give each once, with a name.")
    return pairs


def _name(model: Any) -> str:
    if isinstance(model, str):
        return model if builtin.goals_of(model) else model.rpartition(":")[2]
    return type(last_step(model)).__name__


def _candidate(name: str, model: Any) -> Candidate:
    if isinstance(model, str):
        if goals := builtin.goals_of(model):
            return Candidate(name, model, goals)
        if ":" not in model:
            raise InputError(
                f"There is no model {quoted(model)}.{suggestion(model, builtin.NAMES)} The built-in ones are "
                f"{listing(builtin.NAMES)}; name your own as package.module:object."
            )
        model = imported(model, "fit")
    if isinstance(model, type):
        raise InputError(f"The model {quoted(name)} is a class. Give an instance: {model.__name__}().")
    # A stack of models has no `predict` until it is fitted.
    is_supervised = estimator_type(model) in ("classifier", "regressor")
    if not hasattr(model, "fit") or not (is_supervised or predicts(model) or hasattr(model, "score_samples")):
        raise InputError(
            f"The model {quoted(name)} cannot be cross-validated: a {type(model).__name__} lacks fit, or "
            "a way to predict new rows. Give scikit-learn-compatible estimators first, and then the data."
        )
    if goal := _GOALS.get(estimator_type(model)):
        return Candidate(name, model, (goal, "labels") if goal == "classes" else (goal,))
    if hasattr(model, "predict_proba"):
        return Candidate(name, model, ("classes", "labels", "clusters"))
    return Candidate(name, model, get_args(Goal) if hasattr(model, "predict") else ("clusters",))


def imported(path: str, method: str) -> Any:
    """The object at package.module:object. A class or a function is called, to make one that has `method`."""
    module, _, attribute = path.partition(":")
    # An installed command does not look in the working directory by itself.
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        found = getattr(import_module(module), attribute)
        return (
            found() if isinstance(found, type) or (callable(found) and not hasattr(found, method)) else found
        )
    except Exception as error:
        raise InputError(
            f"Cannot load {quoted(path)}: {type(error).__name__}: {error}. Write it as "
            "package.module:object, with the module installed or in the working directory."
        ) from error


def last_step(estimator: Any) -> Any:
    return last_step(estimator.steps[-1][1]) if isinstance(estimator, Pipeline) else estimator


def estimator_type(estimator: Any) -> str | None:
    last = last_step(estimator)
    if isinstance(last, BaseEstimator):
        return last.__sklearn_tags__().estimator_type or getattr(last, "_estimator_type", None)
    return getattr(last, "_estimator_type", None)


def response_of(classifier: Any, *, binary: bool) -> Response:
    """The most telling answer that a classifier gives."""
    if hasattr(classifier, "predict_proba"):
        return "predict_proba"
    if binary and hasattr(classifier, "decision_function"):
        return "decision_function"
    return "predict" if hasattr(classifier, "predict") else "predict_proba"
