"""Asking a fitted model for its predictions, and checking them."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from truerate.crossval.candidates import Response, response_of
from truerate.crossval.chosen import chosen_parameters
from truerate.crossval.labels import label_probabilities
from truerate.crossval.own_threshold import Threshold, may_have_threshold, threshold_of
from truerate.engine.batch import Array
from truerate.errors import cut_short, quoted
from truerate.tasks.classification.probability_sums import first_bad_sum

_MESSAGE_WIDTH = 240


class Question(NamedTuple):
    """The rows to predict, and the form that the answers are to take."""

    # Makes them anew for each call, because an estimator may write to what it is given.
    features: Callable[[], Any]
    rows: int
    # The option of `evaluate` that is to take the answers, or "anything" for whatever `predict` gives.
    gives: str
    # The labels of the model's columns of probabilities, and the code of each label that it may answer.
    classes: Any = None
    codes: Mapping[Any, int] | None = None


class Fitted(NamedTuple):
    """The predictions, or why there are none."""

    predictions: Array | None = None
    response: Response = "predict"
    threshold: Threshold | None = None
    failure: str | None = None
    warning: str | None = None
    seconds: float = 0.0
    # What the searches inside the model settled on: each parameter, and its value as text.
    chosen: tuple[tuple[str, str], ...] = ()


def described(error: BaseException | str) -> str:
    text = " ".join(str(error).split()).rstrip(".")
    text = cut_short(text, _MESSAGE_WIDTH)
    return f"{type(error).__name__}: {text}".rstrip(": ")


def label_answers_of(model: Any, features: Any, shape: tuple[int, int]) -> Fitted:
    """For several labels a row: each one's probability, or else whether it is predicted."""
    response = response_of(model, binary=False)
    answers = label_probabilities(getattr(model, response)(features), getattr(model, "classes_", None))
    if answers.shape != shape:
        raise ValueError(
            f"{response} gave the shape {answers.shape} for {shape[0]:,} rows of {shape[1]:,} labels"
        )
    answers = _finite(answers, response)
    if answers.min() < 0 or answers.max() > 1 + 1e-6 or (response == "predict" and (answers % 1).any()):
        raise ValueError(
            f"{response} gave other values than {'0 and 1' if response == 'predict' else 'probabilities'}"
        )
    found = answers == 1 if response == "predict" else np.minimum(answers, 1)
    return Fitted(found, response, chosen=chosen_parameters(model))


def answers_of(model: Any, question: Question) -> Fitted:
    """What a fitted model predicts."""
    codes, is_binary = question.codes, question.gives == "score"

    def ask(response: Response) -> Array:
        answers = np.asarray(getattr(model, response)(question.features()))
        if len(answers) != question.rows:
            raise ValueError(f"{response} gave {len(answers):,} answers for {question.rows:,} rows")
        if response == "predict" and answers.size > len(answers):
            raise ValueError("predict gave several answers for each row, and only one outcome is measured")
        return answers if response == "predict_proba" else answers.reshape(len(answers))

    if codes is None:
        return Fitted(_finite(ask("predict"), "predict") if question.gives == "predicted" else ask("predict"))

    def predicted() -> Array:
        distinct, which = np.unique(ask("predict"), return_inverse=True)
        return _codes(distinct, codes)[which]

    # A margin or a threshold parts two classes, and says nothing of one class against several.
    has_two = is_binary and sorted(codes.values()) == [0, 1]
    response = response_of(model, binary=has_two)
    if response == "predict":
        return Fitted(predicted())
    scores, columns = _finite(ask(response), response), _codes(question.classes, codes)
    if response == "decision_function":
        scores = scores * (1 if columns[-1] == 1 else -1)
    else:
        scores = _arranged(scores, columns, None if is_binary else max(codes.values()) + 1)
    if has_two and may_have_threshold(model):
        positive = max(codes, key=codes.__getitem__)
        return Fitted(scores, response, threshold_of(model, scores, predicted() == 1, response, positive))
    return Fitted(scores, response)


def _finite(answers: Array, response: Response) -> Array:
    answers = answers.astype(float, copy=False)
    if not -1e150 < answers.min() <= answers.max() < 1e150:
        raise ValueError(f"{response} gave NaN or an infinite value")
    return answers


def _codes(answers: Any, codes: Mapping[Any, int]) -> Array:
    for answer in (answers := np.asarray(answers).tolist()):
        if answer not in codes:
            raise ValueError(f"it answers {quoted(answer)}, which is not one of the classes")
    return np.array([codes[answer] for answer in answers])


def _arranged(probabilities: Array, columns: Array, width: int | None) -> Array:
    """A column for every class, even one that the training rows lacked; without a `width`, the positive's alone."""
    if probabilities.shape[1:] != columns.shape:
        raise ValueError(f"predict_proba gave the shape {probabilities.shape} for {len(columns)} classes")
    if probabilities.min() < 0 or probabilities.max() > 1 + 1e-6 or first_bad_sum(probabilities):
        raise ValueError("predict_proba gave rows that are not probabilities with the sum 1")
    if width is None:
        return np.minimum(probabilities[:, columns == 1].sum(axis=1), 1)
    if np.array_equal(columns, np.arange(width)):
        return probabilities
    arranged = np.zeros((len(probabilities), width))
    np.add.at(arranged.T, columns, probabilities.T)
    return arranged
