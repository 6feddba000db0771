"""One fit of one model, and its answers for the test rows. This is what runs in a worker."""

import random
import time
import warnings
from typing import Any, NamedTuple

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from truerate.errors import quoted
from truerate.inputs.probabilities import first_bad_sum
from truerate.summaries.batch import Array, Task
from truerate.validation.candidates import Response, response_of
from truerate.validation.features import take
from truerate.validation.splits import Split

_MESSAGE_WIDTH = 240


class Learner(NamedTuple):
    estimator: Any
    task: Task
    # The label that the estimator knows each class's code by.
    labels: Array | None
    seed: int


class Fitted(NamedTuple):
    """The predictions, or why there are none."""

    predictions: Array | None = None
    response: Response = "predict"
    failure: str | None = None
    warning: str | None = None
    seconds: float = 0.0


def fit_and_predict(learner: Learner, *arguments: Any) -> Fitted:
    """Runs `_answers`, and turns whatever goes wrong in it into a result."""
    started = time.perf_counter()
    # For randomness that no parameter reaches, such as that of a search's own splitter.
    np.random.seed(learner.seed)
    random.seed(learner.seed)
    with warnings.catch_warnings(record=True) as caught:
        try:
            predictions, response = _answers(learner, *arguments)
        except (Exception, SystemExit) as error:
            return Fitted(failure=described(error))
    warning = described(caught[0].message) if caught else None
    return Fitted(predictions, response, None, warning, time.perf_counter() - started)


def described(error: BaseException | str) -> str:
    text = " ".join(str(error).split()).rstrip(".")
    text = text if len(text) <= _MESSAGE_WIDTH else text[: _MESSAGE_WIDTH - 1] + "…"
    return f"{type(error).__name__}: {text}".rstrip(": ")


def _answers(
    learner: Learner,
    features: Any,
    outcomes: Array,
    weight: Array | None,
    groups: Array | None,
    split: Split,
    threads: int | None = None,
) -> tuple[Array, Response]:
    """`outcomes` are codes or numbers. `threads` caps the estimator's own `n_jobs`."""
    model, train = _fresh(learner, threads), split.training_rows(len(outcomes))

    def part(rows: Array) -> Any:
        """Always a copy, because an estimator may write to what it is given."""
        if (
            isinstance(model, BaseEstimator)
            and getattr(model, "kernel", getattr(model, "metric", "")) == "precomputed"
        ):
            return features[np.ix_(rows, train)]
        return take(features, rows)

    extras = {}
    if weight is not None and (keyword := weight_keyword(model)):
        extras[keyword] = weight[train]
    if groups is not None and "Group" in type(getattr(model, "cv", None)).__name__:
        extras["groups"] = groups[train]
    if learner.task == "clustering":
        from truerate.validation.clusters import cluster_scores

        model.fit(part(train), **extras)
        of_train = None if weight is None else weight[train]
        return cluster_scores(model, part(train), of_train, part(split.test), learner.seed), "predict"
    known = outcomes[train]
    model.fit(part(train), known if learner.labels is None else learner.labels[known], **extras)
    response = "predict" if learner.labels is None else response_of(model, binary=learner.task == "binary")
    answers = np.asarray(getattr(model, response)(part(split.test)))
    if len(answers) != len(split.test):
        raise ValueError(f"{response} gave {len(answers):,} answers for {len(split.test):,} rows")
    if learner.labels is None:
        return _finite(answers.reshape(len(answers)), response), response
    if response == "predict":
        distinct, which = np.unique(answers.reshape(len(answers)), return_inverse=True)
        return _codes(distinct, learner.labels)[which], response
    columns = _codes(
        model.classes_ if hasattr(model, "classes_") else np.unique(learner.labels[known]), learner.labels
    )
    if response == "decision_function":
        return _finite(answers.reshape(len(answers)), response) * (1 if columns[-1] == 1 else -1), response
    return _arranged(_finite(answers, response), columns, learner), response


def _fresh(learner: Learner, threads: int | None) -> Any:
    """An unfitted copy, with the seed wherever the user set none."""
    model = clone(learner.estimator, safe=False)
    settings = model.get_params(deep=True) if hasattr(model, "set_params") else {}
    changes = {}
    for name, value in settings.items():
        if name.rpartition("__")[2] == "random_state" and value is None:
            changes[name] = learner.seed
        elif name.rpartition("__")[2] == "n_jobs" and threads and value and not 0 < value <= threads:
            changes[name] = threads
    if changes:
        model.set_params(**changes)
    return model


def weight_keyword(estimator: Any) -> str | None:
    """The keyword of `fit` by which weights reach the model itself; None if it takes none."""
    if get_config()["enable_metadata_routing"] and hasattr(get_routing_for_object(estimator), "route_params"):
        return (
            "sample_weight" if get_routing_for_object(estimator).consumes("fit", ["sample_weight"]) else None
        )
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return (inner := weight_keyword(last)) and f"{name}__{inner}"
    if has_fit_parameter(estimator, "sample_weight"):
        return "sample_weight"
    # Searches and transformed targets hand their keywords on.
    if hasattr(estimator, "refit") and hasattr(estimator, "estimator"):
        return weight_keyword(estimator.estimator)
    if getattr(estimator, "regressor", None) is not None:
        return weight_keyword(estimator.regressor)
    if getattr(estimator, "estimators", None) and all(
        weight_keyword(each) == "sample_weight" for _, each in estimator.estimators if each != "drop"
    ):
        return "sample_weight"
    return None


def _finite(answers: Array, response: Response) -> Array:
    answers = answers.astype(float, copy=False)
    if not -1e150 < answers.min() <= answers.max() < 1e150:
        raise ValueError(f"{response} gave NaN or an infinite value")
    return answers


def _codes(answers: Any, labels: Array) -> Array:
    codes = {label: code for code, label in enumerate(labels.tolist())}
    for answer in (answers := np.asarray(answers).tolist()):
        if answer not in codes:
            raise ValueError(f"it answers {quoted(answer)}, which is not one of the classes")
    return np.array([codes[answer] for answer in answers])


def _arranged(probabilities: Array, columns: Array, learner: Learner) -> Array:
    """A column for every class, even one that the training rows lacked; for two, the positive's alone."""
    assert learner.labels is not None
    if probabilities.shape[1:] != columns.shape:
        raise ValueError(f"predict_proba gave the shape {probabilities.shape} for {len(columns)} classes")
    if probabilities.min() < 0 or probabilities.max() > 1 + 1e-6 or first_bad_sum(probabilities):
        raise ValueError("predict_proba gave rows that are not probabilities with the sum 1")
    if learner.task == "binary":
        positive = np.flatnonzero(columns == 1)
        return np.minimum(probabilities[:, positive[0]], 1) if len(positive) else np.zeros(len(probabilities))
    if np.array_equal(columns, np.arange(len(learner.labels))):
        return probabilities
    arranged = np.zeros((len(probabilities), len(learner.labels)))
    arranged[:, columns] = probabilities
    return arranged
