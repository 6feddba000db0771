"""What would settle a comparison or a requirement. The measured power is in studies/claims.py."""

import math
from datetime import date

import numpy as np
import polars as pl
import pytest
from scipy.stats import norm

import truerate as tr
from studies import settling

Z, POWER_Z = norm.ppf([0.975, 0.8])


def said(report):
    return " ".join(each["text"] for each in report.findings if each["code"] == "cases_needed")


def test_a_paired_difference_needs_the_textbook_sample():
    random = np.random.default_rng(1)
    first, second = random.normal(size=(2, 2000)) * [[1], [1.03]]
    report = tr.evaluate(
        actual=np.zeros(2000), predicted={"a": first, "b": second}, metric="mae", task="regression"
    )
    apart, (row,) = np.abs(first) - np.abs(second), report.comparisons
    assert row["cases_needed"] == pytest.approx(((Z + POWER_Z) * apart.std() / apart.mean()) ** 2, rel=0.05)
    assert row["detectable"] == pytest.approx((Z + POWER_Z) * apart.std() / math.sqrt(2000), rel=0.01)
    assert f"about {row['cases_needed']:,} rows in all would settle it" in said(report)


@pytest.mark.parametrize(
    ("right", "rows", "bound"), [(85, 100, 0.8), (76, 100, 0.8), (48, 50, 0.9), (10, 10, 0.9)]
)
def test_a_proportion_needs_the_score_test_s_sample(right, rows, bound):
    actual, share = np.arange(rows) % 2, right / rows
    predicted = np.where(np.arange(rows) < right, actual, 1 - actual)
    (row,) = tr.evaluate(actual=actual, predicted=predicted, require=f"accuracy>={bound}").requirements
    spread = Z * math.sqrt(bound * (1 - bound)) + POWER_Z * math.sqrt(share * (1 - share))
    assert row["cases_needed"] == pytest.approx((spread / (share - bound)) ** 2, rel=0.04)


def test_nothing_is_needed_once_settled_and_nothing_settles_a_tie():
    data = settling.table(np.random.default_rng(0), 400).with_columns(same="a", noise=pl.col("weight") / 100)
    clear = tr.evaluate(data, actual="y", score=["a", "noise"], require="auc>=0.1")
    assert [row["cases_needed"] for row in clear.comparisons + clear.requirements] == [None] * 3
    assert not said(clear)
    tie = tr.evaluate(data, actual="y", score=["a", "same"])
    assert tie.comparisons[0]["cases_needed"] is None
    assert "would settle" not in tie.verdict


def test_no_new_rows_make_up_for_a_small_reference():
    random = np.random.default_rng(0)
    months = [
        settling.table(random, rows).with_columns(day=date(2024, at, 1)) for at, rows in ((1, 80), (2, 4000))
    ]
    report = tr.evaluate(
        pl.concat(months), actual="y", score="a", time="day", reference="2024-02-01", require="auc>=reference"
    )
    assert report.requirements[0]["cases_needed"] is None
    assert "the reference is too uncertain" in said(report)


def test_repeats_and_counts_are_not_taken_for_rows():
    data = settling.table(np.random.default_rng(3), 300).with_row_index("row")
    options = {"actual": "y", "score": ["a", "b"], "metric": "brier"}
    folded = data.with_columns(fold=pl.col("row") % 3)
    repeated = pl.concat(folded.with_columns(repeat=at) for at in range(4))
    once = tr.evaluate(folded, **options, fold="fold").comparisons[0]["cases_needed"]
    again = tr.evaluate(repeated, **options, fold="fold", repeat="repeat", row="row").comparisons[0]
    assert again["cases_needed"] == pytest.approx(once * 1.75 / 1.35, rel=0.1)
    (counted,) = tr.evaluate(data.with_columns(n=2), **options, count="n").comparisons
    assert (
        counted["cases_needed"]
        == tr.evaluate(pl.concat([data, data]), **options).comparisons[0]["cases_needed"]
        > 600
    )


@pytest.mark.parametrize("setting", ["two models by AUC", "specificity>=0.8, 60 rows"])
def test_so_many_rows_settle_it_about_four_times_in_five(setting):
    random = np.random.default_rng(0)
    seen = [settling.settled(random, None, **settling.SETTINGS[setting])["settled"] for _ in range(60)]
    assert 0.68 <= np.mean(seen) <= 0.93
