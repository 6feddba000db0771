"""`estimate` with a function of the user's."""

import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import class_rows, number_rows
from scipy import stats
from sklearn import metrics as sk

import truerate as tr
from studies import own_functions

ACTUAL, PREDICTED = number_rows(0)


def mae(actual, predicted, sample_weight=None):
    return np.average(np.abs(np.asarray(predicted) - np.asarray(actual)), weights=sample_weight)


def test_it_is_seeded_and_near_scipys_interval():
    found = tr.estimate(mae, ACTUAL, PREDICTED, resamples=4000)
    assert (found.value, found.n, found.reason) == (mae(ACTUAL, PREDICTED), 200, None)
    theirs = stats.bootstrap((np.abs(PREDICTED - ACTUAL),), np.mean, rng=0)
    assert (found.low, found.high) == pytest.approx(theirs.confidence_interval, abs=0.015)
    assert found.se == pytest.approx(theirs.standard_error, rel=0.05)
    once, again, other = (
        tr.estimate(mae, ACTUAL, PREDICTED, resamples=50, seed=seed)[:] for seed in (1, 1, 2)
    )
    assert once == again != other


def test_weights_counts_and_groups():
    weight, count = np.random.default_rng(0).lognormal(size=200), np.arange(200) % 3
    weighted, built_in = (tr.estimate(metric, ACTUAL, PREDICTED, weight=weight) for metric in (mae, "mae"))
    assert weighted.value == pytest.approx(built_in.value)
    assert weighted.se == pytest.approx(built_in.se, rel=0.15)
    rows = np.arange(200).repeat(count)
    assert (
        tr.estimate(mae, ACTUAL, PREDICTED, count=count)[:]
        == tr.estimate(mae, ACTUAL[rows], PREDICTED[rows])[:]
    )
    rows = np.tile(np.arange(200), 5)
    grouped = tr.estimate(mae, ACTUAL[rows], PREDICTED[rows], group=rows)
    assert grouped[:4] == pytest.approx(tr.estimate(mae, ACTUAL, PREDICTED)[:4])


@pytest.mark.parametrize("kind", [np.array, pd.Series, pl.Series])
def test_the_function_gets_what_was_given_without_missing_outcomes(kind):
    seen = []

    def first(actual, predicted):
        seen.append((type(actual), list(actual), list(predicted)))
        return float(predicted[0])

    found = tr.estimate(first, kind(["b", None, "a"]), kind([3, 4, 5]), group=[2, 0, 1], resamples=20)
    assert seen[0] == (type(kind([0])), ["b", "a"], [3, 5])
    assert (found.value, found.n) == (3, 2)


def test_a_matrix_of_predictions_and_a_function_that_writes_to_it():
    def spoiling(actual, matrix):
        matrix *= 2
        return matrix[np.arange(len(actual)), actual].mean()

    actual, matrix = class_rows(0)
    before = matrix.copy()
    assert tr.estimate(spoiling, actual, matrix, resamples=20).value == spoiling(actual, matrix.copy())
    assert (matrix == before).all()


def test_failing_resamples_are_counted_in_the_reason():
    def recall(actual, predicted):
        return int(predicted[actual].sum()) / int(actual.sum())

    actual, predicted = np.arange(40) < 2, np.arange(40) % 2
    found = tr.estimate(recall, actual, predicted)
    assert (found.low, found.high) == (0, 1)
    assert "ZeroDivisionError" in found.reason
    assert 100 < int(found.reason.split(" of ")[0].split()[-1]) < 160
    assert "returned NaN in" in tr.estimate(sk.roc_auc_score, actual, predicted, resamples=40).reason


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda actual, _: 1 / (len({*actual}) == len(actual)), "no interval, since the function failed"),
        (lambda *_: 1.0, "every resample gives the same value"),
        (lambda *_: math.nan, "returns nan"),
    ],
)
def test_no_interval_has_its_reason(function, reason):
    found = tr.estimate(function, ACTUAL, PREDICTED, resamples=20)
    assert math.isnan(found.low)
    assert reason in found.reason


def test_a_fault_on_all_rows_is_the_users_to_see():
    with pytest.raises(KeyError):
        tr.estimate(lambda *_: {}["a"], ACTUAL, PREDICTED)


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"metric": lambda a, b: a - b}, "one number"),
        ({"metric": lambda a, b: 0, "weight": np.ones(200)}, "sample_weight"),
        ({"threshold": 0.5}, "threshold= has no effect"),
        ({"interval": "wald"}, "only have a bootstrap"),
        ({"prediction": PREDICTED[1:]}, "199 predictions"),
        ({"weight": -np.ones(200)}, "row 0"),
        ({"count": np.full(200, 10**6)}, "limit"),
        ({"actual": "y"}, "list, array or series"),
        ({"actual": pd.Series(ACTUAL), "prediction": pd.Series(PREDICTED)[::-1]}, "indexes"),
    ],
)
def test_refusals(changed, message):
    with pytest.raises(tr.InputError, match=message):
        tr.estimate(**{"metric": mae, "actual": ACTUAL, "prediction": PREDICTED, **changed})


def test_the_interval_covers():
    random = np.random.default_rng(0)
    assert (
        own_functions.coverage(own_functions.share_within_one, 60, "groups", 100, random, resamples=200)
        >= 0.9
    )


@pytest.mark.parametrize("groups", [2, 3, 5])
def test_a_mean_over_a_few_groups_gets_students_interval(groups):
    from scipy import stats

    means = np.random.default_rng(groups).normal(size=groups)
    found = tr.estimate(np.mean, means.repeat(10), group=np.arange(groups).repeat(10))
    low, high = stats.ttest_1samp(means, 0).confidence_interval()
    assert (found.low, found.high) == pytest.approx((low, high), abs=0.04 * (high - low))
