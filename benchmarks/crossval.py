"""Cross-validation.

scikit-learn does the same fits, four folds and one on all rows, and takes the same measures on the same rows:
each fold, the pooled folds and the training rows. It gives no intervals.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from joblib.externals.loky import get_reusable_executor
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.datasets import make_classification
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.model_selection import cross_validate

import truerate as tr
from benchmarks.harness import Case, scored_rows

OF_SCORES = (
    metrics.roc_auc_score,
    metrics.average_precision_score,
    metrics.log_loss,
    metrics.brier_score_loss,
)
OF_LABELS = (
    metrics.accuracy_score,
    metrics.precision_score,
    metrics.recall_score,
    metrics.f1_score,
    metrics.matthews_corrcoef,
)


class FirstColumn(ClassifierMixin, BaseEstimator):
    """Costs nothing to fit, and still gives every row a score of its own."""

    def fit(self, X, y):
        self.classes_ = np.unique(y[:1000])
        return self

    def predict_proba(self, X):
        return np.column_stack([1 - X[:, 0], X[:, 0]])


def measures(actual: np.ndarray, score: np.ndarray) -> dict[str, float]:
    pairs = [*((each, score) for each in OF_SCORES), *((each, score >= 0.5) for each in OF_LABELS)]
    return {measure.__name__: measure(actual, prediction) for measure, prediction in pairs}


def with_scikit_learn(models: list[BaseEstimator], X: np.ndarray, y: np.ndarray) -> None:
    for model in models:
        tested = []

        def scoring(fitted, X, y, tested=tested):
            tested.append((y, fitted.predict_proba(X)[:, 1]))
            return measures(*tested[-1])

        cross_validate(model, X, y, cv=4, scoring=scoring)
        measures(*map(np.concatenate, zip(*tested, strict=True)))
        measures(y, clone(model).fit(X, y).predict_proba(X)[:, 1])


def with_truerate(models: list[BaseEstimator], X: np.ndarray, y: np.ndarray) -> None:
    assert tr.cross_validate(models, X, target=y).exit_code == 0
    # Every run pays for starting its workers.
    get_reusable_executor(reuse=True).shutdown(wait=False)


def race(name: str, at_least: float, *work: object) -> Case:
    return Case(
        name, partial(with_truerate, *work), {"scikit-learn": partial(with_scikit_learn, *work)}, at_least
    )


def cases() -> Iterator[Case]:
    X, y = make_classification(12_000, 20, n_informative=10, flip_y=0.1, random_state=0)
    slow = [RandomForestClassifier(random_state=0), GradientBoostingClassifier(random_state=0)]
    yield race("Two single-threaded models, 12,000 rows", 1.5, slow, X, y)

    actual, score = scored_rows(1_000_000)
    X = np.column_stack([score, np.random.default_rng(0).normal(size=(len(score), 4))])
    yield race("A trivial model, 1M rows", 3, [FirstColumn()], X, actual.astype(int))
