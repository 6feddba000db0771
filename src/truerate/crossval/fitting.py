"""One fit of one model. This is what runs in a worker."""

import random
import time
import warnings
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from truerate.crossval import metadata
from truerate.crossval.answers import Fitted, Question, answers_of, described, label_answers_of
from truerate.crossval.chosen import chosen_parameters
from truerate.crossval.features import take
from truerate.crossval.nested import library_of, nested
from truerate.crossval.splits import Split
from truerate.engine.batch import Array


class Learner(NamedTuple):
    estimator: Any
    # The option of `evaluate` that takes its richest answers, such as "score" or "likelihood".
    gives: str
    # The label that the estimator knows each class's code by.
    labels: Array | None
    seed: int
    # For a pairwise estimator: the column of the features that belongs to each case.
    columns: Array | None = None


def fit_and_predict(learner: Learner, *arguments: Any) -> Fitted:
    """Runs `_fit`, and turns whatever goes wrong in it into a result."""
    started = time.perf_counter()
    # For randomness that no parameter reaches, such as that of a search's own splitter.
    np.random.seed(learner.seed)
    random.seed(learner.seed)
    with warnings.catch_warnings(record=True) as caught:
        try:
            fitted = _fit(learner, *arguments)
        except (Exception, SystemExit) as error:
            return Fitted(failure=described(error))
    warning = described(caught[0].message) if caught else None
    return fitted._replace(warning=warning, seconds=time.perf_counter() - started)


def _fit(
    learner: Learner,
    features: Any,
    outcomes: Array,
    weight: Array | None,
    groups: Array | None,
    split: Split,
    threads: int | None = None,
) -> Fitted:
    """`outcomes` are codes or numbers. `threads` caps the estimator's own `n_jobs`."""
    model, train = _fresh(learner, threads), split.training_rows(len(outcomes))

    def part(rows: Array) -> Any:
        """Always a copy, because an estimator may write to what it is given."""
        if learner.columns is not None:
            return features[np.ix_(rows, learner.columns[train])]
        return take(features, rows)

    weight, groups = (None if each is None else each[train] for each in (weight, groups))
    if learner.gives == "likelihood":
        from truerate.crossval.clusters import cluster_scores

        metadata.fit(model, part(train), None, weight, groups)
        return Fitted(
            cluster_scores(model, part(train), weight, part(split.test), learner.seed),
            chosen=chosen_parameters(model),
        )
    known = outcomes[train]
    if known.ndim > 1:
        metadata.fit(model, part(train), known.astype(int), weight, groups)
        return label_answers_of(model, part(split.test), (len(split.test), known.shape[1]))
    labels = None if learner.labels is None else _labels_for(model, learner.labels, known)
    metadata.fit(model, part(train), known if labels is None else labels[known], weight, groups)
    codes = None if labels is None else _numbered(labels)
    classes = getattr(model, "classes_", None)
    if classes is None and labels is not None:
        classes = np.unique(labels[known])
    test = Question(partial(part, split.test), len(split.test), learner.gives, classes, codes)
    return answers_of(model, test)._replace(chosen=chosen_parameters(model))


def _labels_for(model: Any, labels: Array, known: Array) -> Array:
    """XGBoost takes only 0, 1, 2 and so on, with none missing from its training rows."""
    if all(library_of(each) != "xgboost" for each in nested(model)):
        return labels
    is_known = np.bincount(known, minlength=len(labels)) > 0
    if set(labels[is_known].tolist()) == set(range(is_known.sum())):
        return labels
    coded = np.argsort(np.argsort(~is_known, kind="stable"))
    for each in nested(model):
        if getattr(each, "pos_label", None) in labels.tolist():
            each.pos_label = int(coded[_numbered(labels)[each.pos_label]])
    return coded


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
    for each in nested(model):
        # To LightGBM, None means every core, whatever the limit on OpenMP.
        if threads and library_of(each) == "lightgbm" and each.n_jobs is None:
            each.set_params(n_jobs=threads)
    return model


def _numbered(labels: Array) -> dict[Any, int]:
    return {label: code for code, label in enumerate(labels.tolist())}
