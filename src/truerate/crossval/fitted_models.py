"""The predictions of models that come fitted, as the columns that `evaluate` takes."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from truerate.crossval.answers import Fitted, Question, answers_of, described
from truerate.crossval.candidates import estimator_type, named_models
from truerate.crossval.cuts import with_own_thresholds
from truerate.crossval.fitted_inputs import Inputs, copied, feature_names
from truerate.crossval.nested import library_of, predicts, was_fitted
from truerate.crossval.own_threshold import flagged_class
from truerate.encoding.dataset import Dataset
from truerate.encoding.given_columns import is_one_model, named_columns
from truerate.encoding.labels import Labels
from truerate.encoding.prepare import prepare
from truerate.engine.batch import Array, Layout
from truerate.errors import InputError, listing, quoted
from truerate.io.distributed import refuse_spark
from truerate.options import EvaluateOptions, as_list
from truerate.results.notes import Note
from truerate.results.wording import joined
from truerate.tasks.registry import TASKS

_PREDICTIONS = ("score", "predicted", "probabilities")


def with_predictions(data: Any, options: EvaluateOptions) -> tuple[Dataset, EvaluateOptions]:
    """The rows with each model's predictions, and the options with the models' own thresholds."""
    refuse_spark(data, "With model=, the table")
    options.refuse(
        ["logits", "certainty", "lower_is_positive", "model_column", "model_per_file", "likelihood"],
        "is for predictions in columns, and cannot go with model=",
    )
    models = {name: _checked(name, model) for name, model in named_models(options.model)}
    if options.actual is None:
        raise InputError("The true outcomes are missing. Name them with actual=.")
    inputs, options = Inputs(data, options), replace(options, model=None)
    table = data if inputs.is_table else None
    columns, notes = {option: _by_model(options, option, table) for option in _PREDICTIONS}, list[Note]()
    has_others, features = any(columns.values()), {}
    for name, model in models.items():
        if any(name in given for given in columns.values()):
            raise InputError(f"Two models are called {quoted(name)}. Name the fitted one with a dict.")
        chosen = inputs.columns_for(name, model) if inputs.is_table else {}
        features[name] = inputs.containers(model, chosen)
        if chosen and feature_names(model) is None:
            message = f"{name} does not know its features' names, and was given {joined(list(chosen), 12)}."
            notes.append(Note("features_by_position", message))
    classes = {name: own for name, model in models.items() if (own := _classes_of(name, model, options))}
    if regressors := [name for name, model in models.items() if estimator_type(model) == "regressor"]:
        if classes or options.task not in (None, "regression"):
            raise InputError(f"{listing(regressors)} predicts numbers, so measure it apart from any classes.")
        options = replace(options, task="regression")
    # Where a model does not say what it predicts, its answers do, as those in a column would.
    for name in [name for name in models if name not in classes]:
        question = Question(list, inputs.rows, "predicted" if name in regressors else "anything")
        columns["predicted"][name] = _asked(name, models[name], features[name], question).predictions
    if classes:
        layout = _layout(table, inputs.rows, classes, options)
        flagged = [label for name in classes if (label := flagged_class(models[name])) is not None]
        if flagged and len(layout.classes) == 2 and layout.task != "binary" and options.task is None:
            # Without a positive class the likelier one would be predicted, whatever the model's threshold.
            options = replace(options, positive=flagged[:1])
            layout = _layout(table, inputs.rows, classes, options)
        gives, fits = "score" if layout.task == "binary" else "probabilities", {}
        codes, names = _codes(layout, classes, options)
        for name, own in classes.items():
            question = Question(list, inputs.rows, gives, own, codes[name])
            fits[name] = [fitted := _asked(name, models[name], features[name], question)]
            option = "predicted" if fitted.response == "predict" else gives
            columns[option][name] = _as_given(option, np.asarray(fitted.predictions), names)
        threshold = with_own_thresholds(options, fits, (), alone=not has_others)[0]
        options = replace(options, task=layout.task, threshold=threshold)
    changes: dict[str, Any] = {option: given or None for option, given in columns.items()}
    options = replace(options, **changes)
    dataset = prepare(table, options, TASKS)
    dataset.notes += notes
    return dataset, options


def _as_given(option: str, answers: Array, names: Array) -> Any:
    if option != "probabilities":
        return answers if option == "score" else names[answers]
    padded = np.pad(answers, ((0, 0), (0, len(names) - answers.shape[1])))
    return dict(zip(names.tolist(), padded.T, strict=True))


def _checked(name: str, model: Any) -> Any:
    if isinstance(model, type | str) or not predicts(model):
        given = "a class" if isinstance(model, type) else f"a {type(model).__name__}, which cannot predict"
        if not isinstance(model, type) and hasattr(model, "fit") and estimator_type(model):
            raise _unfitted(name)
        raise InputError(f"model= takes fitted estimators, and {quoted(name)} is {given}. Give a fitted one.")
    if estimator_type(model) not in (None, "classifier", "regressor"):
        raise InputError(
            f"model= takes classifiers and regressors, and {quoted(name)} is neither. Give its scores."
        )
    # The sign of being fitted is a convention that a user's own class need not follow.
    if library_of(model) in ("sklearn", "xgboost", "lightgbm", "truerate"):
        try:
            check_is_fitted(model)
        except NotFittedError as error:
            raise _unfitted(name) from error
    return model


def _unfitted(name: str) -> InputError:
    return InputError(f"The model {quoted(name)} is not fitted. Fit it first, or give it to cross_validate.")


def _classes_of(name: str, model: Any, options: EvaluateOptions) -> list[Any] | None:
    """None for a model of numbers, and for one that only has `predict` and does not say."""
    if (classes := getattr(model, "classes_", None)) is not None:
        if any(np.ndim(each) for each in classes):
            raise InputError(
                f"{quoted(name)} predicts several outcomes. Give its predictions for one of them."
            )
        return list(np.asarray(classes).tolist())
    if not hasattr(model, "predict_proba"):
        return None
    if options.classes is None and hasattr(model, "fit") and not was_fitted(model):
        raise InputError(
            f"{quoted(name)} has no classes_, so it seems not fitted. Fit it, or give its classes with classes=."
        )
    return as_list(options.classes) or [0, 1]


def _layout(table: Any, rows: int, classes: Mapping[str, list[Any]], options: EvaluateOptions) -> Layout:
    """The task and its classes. Each model's classes pose as its answers, to be checked against the outcomes."""
    if options.task == "regression":
        raise InputError(
            f"{listing(classes)} predicts classes, so the task cannot be regression. Leave task= out."
        )
    stand_ins = {name: np.resize(np.array(own), rows) for name, own in classes.items()}
    task = "binary" if options.score is not None else options.task
    plain = replace(options, score=None, probabilities=None, predicted=stand_ins, task=task, weak_spots=False)
    return prepare(table, replace(plain, classes=options.classes or ()), TASKS).layout


def _codes(
    layout: Layout, classes: Mapping[str, list[Any]], options: EvaluateOptions
) -> tuple[dict[str, dict[Any, int]], Array]:
    """For each classifier, the code of each of its classes. And a label for each code."""
    every = [label for own in classes.values() for label in own]
    positive = as_list(options.positive) or layout.classes[1:]
    # Only as separate columns do yes and no match 1 and 0.
    columns = [dict.fromkeys(each, 1) for each in (layout.classes, *classes.values())]
    labels = Labels(columns, positive, is_outcome=True, spellings=options.spellings)
    if layout.task == "binary":
        keys = {*map(labels.key, positive)}
        code = {label: int(labels.key(label) in keys) for label in every}
        names = [
            next((label for label in every if code[label] == side), layout.classes[side]) for side in (0, 1)
        ]
        names = list(map(labels.name, map(labels.key, names)))
    else:
        order = list(dict.fromkeys(map(labels.key, [*layout.classes, *every])))
        code = {label: order.index(labels.key(label)) for label in every}
        names = list(map(labels.name, order))
    return {name: {label: code[label] for label in own} for name, own in classes.items()}, np.array(names)


def _by_model(options: EvaluateOptions, option: str, table: Any) -> dict[str, Any]:
    """The predictions that are given beside the fitted models."""
    if (given := getattr(options, option)) is None:
        return {}
    if option != "probabilities":
        return dict(named_columns(given, "model", table is not None))
    if is_one_model(given, table is not None):
        return {"model": given}
    if isinstance(given, Mapping):
        return dict(given)
    return {f"model {at}": each for at, each in enumerate(given, 1)}


def _asked(name: str, model: Any, containers: Any, question: Question) -> Fitted:
    failures = []
    for features in containers:
        try:
            return answers_of(model, question._replace(features=partial(copied, features)))
        except NotFittedError as error:
            raise _unfitted(name) from error
        except Exception as error:
            failures.append(error)
    raise InputError(
        f"{quoted(name)} could not predict these rows. {described(failures[0])}. Give them as it was fitted on them."
    ) from failures[0]
