"""Every name of a scikit-learn scorer, on every kind of model and outcome for which scikit-learn has a value."""

import pickle
import warnings
from functools import cache, partial

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import datasets, metrics
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC

import truerate as tr

X, FOUR = datasets.make_classification(
    300, 6, n_informative=4, n_classes=4, weights=[0.4, 0.3, 0.2], flip_y=0.15, random_state=0
)
RANDOM = np.random.default_rng(0)
TWO, AMOUNTS = FOUR % 2, 30 + X[:, :2] @ [[2, 1], [1, -1]] + RANDOM.normal(size=(300, 2))
LABELS = (X[:, :3] + RANDOM.normal(size=(300, 3)) > 0).astype(int)
# Every row has a label and is given one, so that no row's precision or recall is undefined.
LABELS = np.column_stack([LABELS, RANDOM.random(300) < 0.93])
LABELS[LABELS.sum(axis=1) == 0, 3] = 1
WEIGHT = RANDOM.lognormal(size=300)
OF_CLUSTERS = [
    name for name in metrics.get_scorer_names() if name.endswith("_score") and name[:3] not in ("d2_", "neg")
]
OF_NUMBERS = [
    name
    for name in metrics.get_scorer_names()
    if name.endswith(("_error", "_deviance", "_error_score")) or name in ("r2", "explained_variance")
]
OF_CLASSES = [name for name in metrics.get_scorer_names() if name not in OF_NUMBERS]
CASES = {
    "two classes": (LogisticRegression(), TWO, OF_CLASSES),
    "two classes, no margins": (GaussianNB(), TWO, OF_CLASSES),
    "two classes, margins only": (LinearSVC(), 2 * TWO - 1, OF_CLASSES),
    "four classes": (LogisticRegression(), FOUR, OF_CLASSES),
    "four words": (GaussianNB(), pd.Series(np.array(["d", "b", "a", "c"])[FOUR]), OF_CLASSES),
    "four classes, margins only": (LinearSVC(), FOUR, OF_CLASSES),
    "labels": (OneVsRestClassifier(LogisticRegression(C=0.1)), LABELS, OF_CLASSES),
    "sparse labels": (
        OneVsRestClassifier(LogisticRegression(C=0.1)),
        sparse.csr_array(LABELS),
        ["f1_samples", "f1_macro"],
    ),
    "labels in pairs": (
        RandomForestClassifier(20, max_depth=3, random_state=0),
        LABELS,
        ["roc_auc", "average_precision"],
    ),
    "numbers": (Ridge(), AMOUNTS[:, 0], OF_NUMBERS),
    "whole numbers": (Ridge(), AMOUNTS[:, 0].astype(int), OF_NUMBERS),
    "one column": (Ridge(), AMOUNTS[:, :1], OF_NUMBERS),
    "two outputs": (Ridge(), AMOUNTS, OF_NUMBERS),
    "clusters": (KMeans(6, n_init=1, random_state=0), np.array(["d", "b", "a", "c"])[FOUR], OF_CLUSTERS),
}
# scikit-learn reads several labels' probabilities as those of one class a row, which they are not.
NOT_FOR_LABELS = ("neg_log_loss", "neg_brier_score", "d2_log_loss_score", "d2_brier_score")


@cache
def fitted(case):
    model, outcome, _ = CASES[case]
    return model.fit(X, outcome)


def theirs(name, case, **weights):
    """None where scikit-learn refuses."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return metrics.get_scorer(name)(fitted(case), X, CASES[case][1], **weights)
        except (ValueError, AttributeError, TypeError):
            return None


@pytest.mark.parametrize("name", metrics.get_scorer_names())
def test_each_name_gives_scikit_learns_score(name):
    scorer, compared = pickle.loads(pickle.dumps(tr.scorer(name))), 0
    for case, (_, outcome, names) in CASES.items():
        for weights in ({}, {"sample_weight": WEIGHT}):
            if name not in names or ("labels" in case and name in NOT_FOR_LABELS):
                continue
            if (expected := theirs(name, case, **weights)) is not None:
                found = scorer(fitted(case), X, outcome, **weights)
                assert found == pytest.approx(expected, rel=1e-9, abs=1e-12), (case, [*weights])
                compared += 1
    assert compared


def test_a_misspelt_name_gets_the_nearest():
    with pytest.raises(tr.InputError, match="neg_mean_absolute_error"):
        tr.scorer("neg_mean_absolute_eror")


@pytest.mark.parametrize("weights", [{}, {"sample_weight": WEIGHT}])
@pytest.mark.parametrize("average", ["macro", "weighted", "samples"])
def test_a_model_gains_no_precision_by_predicting_little(average, weights):
    timid = OneVsRestClassifier(LogisticRegression(C=0.005, class_weight={0: 20, 1: 1}))
    # Every case has a label, and the last label is rare.
    rare = np.column_stack([LABELS, X[:, 5] > 1.8])
    cases = [(timid, rare), (LogisticRegression(C=0.002), FOUR)]
    for model, outcome in cases[: 1 if average == "samples" else 2]:
        predicted = model.fit(X, outcome).predict(X)
        score = partial(metrics.precision_score, outcome, predicted, average=average, **weights)
        assert score(zero_division=0) < score(zero_division=1)
        found = tr.scorer(f"precision_{average}")(model, X, outcome, **weights)
        assert found == pytest.approx(score(zero_division=0))


def test_an_output_without_a_deviance_is_not_left_out():
    counts = np.column_stack([AMOUNTS[:, 0], np.exp(X[:, 1])])
    model = Ridge().fit(X, counts)
    assert model.predict(X)[:, 1].min() < 0
    assert np.isnan(tr.scorer("neg_mean_poisson_deviance")(model, X, counts))
