"""Several classes, and regression."""

from functools import partial

import numpy as np
from sklearn import metrics as sk

import truerate as tr
from benchmarks.harness import Case


def class_rows(rows, classes, seed=0):
    random = np.random.default_rng(seed)
    actual = random.permutation(np.arange(rows) % classes)
    odds = random.normal(size=(rows, classes))
    odds[np.arange(rows), actual] += 2
    np.exp(odds, out=odds)
    return actual, odds / odds.sum(axis=1, keepdims=True)


def classes_by_scikit_learn(actual, probabilities, *, pairs=True):
    predicted = probabilities.argmax(axis=1)
    for measure in (
        sk.confusion_matrix,
        sk.accuracy_score,
        sk.cohen_kappa_score,
        sk.matthews_corrcoef,
        sk.classification_report,
    ):
        measure(actual, predicted)
    for measure in (sk.log_loss, sk.brier_score_loss, sk.top_k_accuracy_score, sk.average_precision_score):
        measure(actual, probabilities)
    # The macro and weighted averages follow from the classes' values at no cost.
    sk.roc_auc_score(actual, probabilities, multi_class="ovr", average=None)
    if pairs:
        sk.roc_auc_score(actual, probabilities, multi_class="ovo")


def numbers_by_scikit_learn(actual, predicted):
    for measure in (
        sk.mean_absolute_error,
        sk.mean_squared_error,
        sk.root_mean_squared_error,
        sk.r2_score,
        sk.median_absolute_error,
        sk.mean_absolute_percentage_error,
        sk.mean_squared_log_error,
    ):
        measure(actual, predicted)
    np.mean(predicted - actual)


def numbers_and_no_model_by_scikit_learn(actual, predicted):
    """Every value in the report, which also says what predicting the mean would score."""
    numbers_by_scikit_learn(actual, predicted)
    mean = np.full(len(actual), actual.mean())
    # Its RMSE follows from its MSE at no cost.
    for measure in (sk.mean_absolute_error, sk.mean_squared_error, sk.mean_squared_log_error):
        measure(actual, mean)


def report(**options):
    return lambda: tr.evaluate(**options).to_dict()


def cases():
    actual, matrix = class_rows(1_000_000, 10)
    peers = {"scikit-learn": partial(classes_by_scikit_learn, actual, matrix)}
    yield Case(
        "Whole report, 1M rows by 10 classes", report(actual=actual, probabilities=matrix), peers, 5, 10
    )

    actual, matrix = class_rows(50_000, 1000)
    # Its half a million pairs of classes would take scikit-learn many minutes.
    peers = {"scikit-learn without Hand-Till": partial(classes_by_scikit_learn, actual, matrix, pairs=False)}
    yield Case(
        "Whole report, 50,000 rows by 1,000 classes", report(actual=actual, probabilities=matrix), peers, 1
    )

    random = np.random.default_rng(0)
    actual = random.normal(200, 10, 10_000_000)
    predicted = actual + random.standard_t(5, len(actual))
    ours = report(actual=actual, predicted=predicted)
    peers = {"scikit-learn": partial(numbers_by_scikit_learn, actual, predicted)}
    yield Case("Whole regression report, 10M rows, against the model's values alone", ours, peers, 4, 5)
    peers = {"scikit-learn": partial(numbers_and_no_model_by_scikit_learn, actual, predicted)}
    yield Case("The same, against all of its values, those of no model too", ours, peers, 4, 5)
