"""Intervals and tests of squared errors, where a few rows carry most of the sum."""

import numpy as np
import pytest
from scipy import stats

import truerate as tr
from studies import trials
from studies.populations import Amounts


@pytest.mark.parametrize(
    ("shape", "rows", "metric", "least"),
    [
        ("log-normal with even errors", 100, "r2", 0.89),
        ("log-normal with even errors", 1000, "r2", 0.92),
        ("log-normal", 100, "r2", 0.94),
        ("log-normal", 100, "rmse", 0.91),
        ("mostly zero", 1000, "rmse", 0.94),
    ],
)
def test_intervals_hold(shape, rows, metric, least):
    (found,) = trials.single_sample(Amounts(shape), rows, [metric], 600, np.random.default_rng(3))
    assert found.rate >= least > found.usual


@pytest.mark.parametrize(("metric", "value"), [("wape", "WAPE 3.0"), ("r2", "R² 0.55")])
def test_a_single_outcome_above_0_gives_a_wide_interval_that_can_be_read(metric, value):
    actual, noise = 7.5 * (np.arange(40) == 3), np.random.default_rng(0).random((2, 40))
    predicted = {"a": noise[0], "b": actual / 2 + noise[1]}
    report = tr.evaluate(actual=actual, predicted=predicted, metric=metric)
    found = report.get(metric, "b")
    assert 50 < found.high - found.low < 10_000
    assert value in report.verdict
    assert "clear_lead" not in {each["code"] for each in report.findings}


def test_the_bias_has_room_on_both_sides():
    """Errors with a tail each way: the one that a sample shows says little about the other."""
    errors = np.append(np.random.default_rng(0).normal(size=60), 25.0)
    found, plain = (
        tr.estimate("bias", np.ones(61), 1 + errors),
        stats.ttest_1samp(errors, 0).confidence_interval(),
    )
    assert found.low == pytest.approx(plain.low)
    assert found.high > plain.high


@pytest.mark.parametrize("metric", ["rmse", "r2", "explained_variance"])
def test_normal_outcomes_get_next_to_no_room(metric):
    random = np.random.default_rng(0)
    actual = random.normal(size=5000)
    found = tr.estimate(metric, actual, actual + random.normal(0, 0.5, 5000))
    assert found.high - found.low == pytest.approx(2 * 1.96 * found.se, rel=0.04)


def two_models(rows=80):
    random = np.random.default_rng(1)
    actual = random.lognormal(size=rows)
    return actual, {name: actual * random.lognormal(0, size, rows) for name, size in (("a", 0.2), ("b", 0.4))}


@pytest.mark.parametrize(
    ("metric", "loss"),
    [
        ("rmse", lambda y, p: (p - y) ** 2),
        ("r2", lambda y, p: (p - y) ** 2),
        ("explained_variance", lambda y, p: (p - y - np.mean(p - y)) ** 2),
        ("rmsle", lambda y, p: (np.log1p(p) - np.log1p(y)) ** 2),
        ("wape", lambda y, p: np.abs(p - y)),
        ("d2_absolute_error", lambda y, p: np.abs(p - y)),
    ],
)
def test_a_root_or_a_ratio_is_tested_by_its_losses(metric, loss):
    actual, predicted = two_models()
    report = tr.evaluate(actual=actual, predicted=predicted, metric=metric)
    (row,) = (row for row in report.comparisons if row["baseline"] != "no model")
    expected = stats.ttest_rel(*(loss(actual, each) for each in predicted.values())).pvalue
    assert row["p_value"] == pytest.approx(expected, rel=1e-9)
    assert (row["p_adjusted"] <= 0.05) != (row["low"] <= 0 <= row["high"])


@pytest.mark.parametrize("metric", ["rmse", "r2"])
def test_one_row_makes_no_lead(metric):
    """On the scale of RMSE, that row alone would give a t of 2."""
    random = np.random.default_rng(2)
    actual = np.append(random.normal(size=500), 3000.0)
    close = np.append(actual[:-1] + random.normal(0, 0.1, 500), 0.0)
    predicted = {"a": close + 1000 * (actual > 100), "b": close + 100 * (actual > 100)}
    report = tr.evaluate(actual=actual, predicted=predicted, metric=metric)
    (row,) = (row for row in report.comparisons if row["baseline"] != "no model")
    assert row["p_value"] == pytest.approx(0.32, abs=0.01)
    assert row["low"] < 0 < row["high"]
    # A t of 1 must grow to 2.8.
    assert row["cases_needed"] == pytest.approx(501 * 2.8**2, rel=0.03)
    assert row["detectable"] == pytest.approx(2.8 * abs(row["difference"]), rel=0.01)


@pytest.mark.parametrize("metric", ["r2", "wape", "d2_absolute_error"])
def test_one_row_makes_no_narrow_interval(metric):
    """The ratio is that row's own, so the row seems to have no influence."""
    random = np.random.default_rng(2)
    actual = random.normal(size=500)
    predicted = actual + random.normal(0, 0.1, 500)
    found = tr.estimate(metric, np.append(actual, 3e5), np.append(predicted, 1e5))
    assert found.high - found.low > 0.4
