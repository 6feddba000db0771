"""Predicted quantiles."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import norm
from sklearn.metrics import mean_pinball_loss

import truerate as tr

LEVELS = (0.05, 0.5, 0.95)


def forecasts(rows=2000, spread=1.0):
    random = np.random.default_rng(0)
    centre = random.normal(size=rows)
    return centre + random.normal(size=rows), {level: centre + spread * norm.ppf(level) for level in LEVELS}


@pytest.mark.parametrize("weighted", [False, True])
def test_values_agree_with_scikit_learn_and_the_definitions(weighted):
    actual, quantiles = forecasts(300)
    weight = np.random.default_rng(1).lognormal(size=300) if weighted else None
    report = tr.evaluate(actual=actual, quantiles=dict(reversed(quantiles.items())), weight=weight)
    losses = [mean_pinball_loss(actual, quantiles[at], alpha=at, sample_weight=weight) for at in LEVELS]
    assert [report.get("pinball", label=at).value for at in LEVELS] == pytest.approx(losses)
    assert tr.metrics.pinball(actual, quantiles, weight) == pytest.approx(np.mean(losses))
    assert tr.metrics.pinball(actual, {0.05: quantiles[0.05]}, weight) == pytest.approx(losses[0])
    low, _, high = quantiles.values()
    outside = np.maximum(low - actual, 0) + np.maximum(actual - high, 0)
    by_row = {"coverage": outside == 0, "width": high - low, "interval_score": high - low + 20 * outside}
    for name, values in by_row.items():
        assert report.get(name).value == pytest.approx(np.average(values, weights=weight))
    constants = np.quantile(actual, LEVELS, weights=weight, method="inverted_cdf")
    plain = [
        mean_pinball_loss(actual, np.full(300, value), alpha=at, sample_weight=weight)
        for at, value in zip(LEVELS, constants, strict=True)
    ]
    assert report.no_model("pinball") == pytest.approx(np.mean(plain))


@pytest.mark.parametrize(("spread", "code"), [(0.8, "undercovers"), (1.0, "coverage"), (1.3, "overcovers")])
def test_the_verdict_says_whether_the_interval_holds(spread, code):
    actual, quantiles = forecasts(spread=spread)
    findings = {
        each["code"]: each["text"] for each in tr.evaluate(actual=actual, quantiles=quantiles).findings
    }
    assert findings[code].startswith("Its 90% prediction interval holds")


def test_models_are_named_and_crossings_counted():
    table = pl.DataFrame({"y": [1, 2, 3, 4], "a": [0, 3, 5, 3], "b": [2, 2, 4, 5], "c": [9, 9, 9, 9]})
    report = tr.evaluate(table, actual="y", quantiles=["tight:0.1=a,0.9=b", "wide:0.9=c,0.1=a"])
    assert [report.get("crossing_rate", model).value for model in report.models] == [0.5, 0]
    assert "of tight cross in 2 rows" in dict(report.notes)["crossed_quantiles"]
    assert tr.evaluate(table, actual="y", quantiles=["one:0.9=b", "two:0.9=c"]).models == ["one", "two"]


@pytest.mark.parametrize(
    ("quantiles", "message"),
    [
        ({10: [1, 2], 90: [2, 3]}, "no level between 0 and 1"),
        (np.ones((2, 3)), "by level"),
        ({0.1: [1, np.nan], 0.9: [2, 3]}, "row 1 .* is empty"),
        ({"a": {0.1: [1, 2]}, "b": {0.2: [1, 2]}}, "levels that all models share"),
        ({at / 300: [1, 2] for at in range(1, 300)}, "limit is 200"),
    ],
)
def test_bad_input(quantiles, message):
    with pytest.raises(tr.InputError, match=message):
        tr.evaluate(actual=[1.0, 2.0], quantiles=quantiles)


def test_a_saved_report_of_other_levels_is_not_compared():
    actual = np.random.default_rng(0).normal(size=2000)

    def report(levels, **options):
        quantiles = {level: np.full(2000, np.quantile(actual, level)) for level in levels}
        return tr.evaluate(actual=actual, quantiles=quantiles, **options)

    wide = report([0.05, 0.95])
    assert report([0.05, 0.95], reference=wide).tables["reference"][0]["difference"] == 0
    narrow = report([0.25, 0.75], reference=wide)
    assert "other levels" in narrow.tables["reference"][0]["reason"]
    assert "worse than the reference" not in narrow.verdict
