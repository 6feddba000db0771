"""Results by item."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from helpers import assert_same, results
from statsmodels.stats.proportion import proportion_confint

import truerate as tr

LONG = {"value": "score", "model_column": "model", "row": "question_id"}


def clustered(values, clusters):
    codes = np.unique(clusters, return_inverse=True)[1]
    fit = sm.OLS(np.asarray(values), np.ones(len(codes))).fit(cov_type="cluster", cov_kwds={"groups": codes})
    return pytest.approx((fit.params[0], fit.bse[0]))


def test_livebench_agrees_with_clustered_errors(shared):
    path = shared / "data/livebench.parquet"
    with pytest.raises(tr.InputError, match=r"Of 1,136 results for each model, '.+' lack 136\. .*drop"):
        tr.evaluate(path, **LONG)
    report = tr.evaluate(path, **LONG, group="task", by="category", missing="drop")
    wide = pl.read_parquet(path).pivot(
        "model", index=["question_id", "task"], values="score", aggregate_function="mean"
    )
    wide = wide.drop_nulls()
    assert (report.rows["used"], len(report.comparisons)) == (len(wide), 11)
    for model in report.models:
        assert report.get("mean", model)[:2] == clustered(wide[model], wide["task"])
    for row in report.comparisons:
        assert (row["difference"], row["se"]) == clustered(
            wide[row["model"]] - wide[row["baseline"]], wide["task"]
        )


@pytest.mark.parametrize("right", [0, 7, 15])
def test_right_or_wrong_has_wilsons_interval(right):
    found = tr.estimate("mean", np.arange(15) < right)
    assert (found.low, found.high) == pytest.approx(proportion_confint(right, 15, method="wilson"))


def test_samples_are_averaged_on_every_route():
    random = np.random.default_rng(0)
    rows = pl.DataFrame(
        {"id": random.integers(30, size=200), "a": random.random(200), "b": random.random(200)}
    )
    rows = rows.with_columns(topic=pl.col("id") % 7, part=pl.col("id") // 7)
    items = rows.group_by("id", "topic").mean()
    expected = tr.evaluate(items, value=["a", "b"], group="topic").get("mean", "a")[:]
    wide = {"value": ["a", "b"], "group": "topic"}
    long = rows.unpivot(["a", "b"], index=["id", "topic"])
    for report in (
        tr.evaluate(rows, **wide, row="id"),
        tr.evaluate(rows, **wide, row=["topic", "part"]),
        tr.evaluate(value={"a": rows["a"]}, row=rows["id"], group=rows["topic"]),
        tr.evaluate(long, value="value", model_column="variable", row="id", group="topic"),
        tr.Accumulator(**wide, row="id").update(rows[:90]).update(rows[90:]).report(),
    ):
        assert report.get("mean", "a")[:] == pytest.approx(expected)


def test_right_or_wrong_is_compared_by_mcnemar():
    first, second = np.arange(15) < 12, np.arange(15) < 8
    (row,) = tr.evaluate(value={"a": first, "b": second}).comparisons
    assert (row["method"], row["p_value"]) == ("McNemar, mid-p", pytest.approx(0.5**4))
    (same,) = tr.evaluate(value={"a": first, "b": first}).comparisons
    assert same["low"] < -0.1 < 0.1 < same["high"]


@pytest.mark.parametrize("extra", [(), ("weight", "count"), ("group", "weight", "count")])
@pytest.mark.parametrize("decimals", [0, 2])
def test_all_models_at_once_equal_each_alone(extra, decimals, monkeypatch):
    random = np.random.default_rng(3)
    options = {name: random.integers(1, 20, 100) for name in extra}
    options["value"] = {name: random.random(100).round(decimals) for name in "abc"}
    at_once = results(tr.evaluate(**options))
    monkeypatch.setattr("truerate.tasks.items.evaluator._MOST_AT_ONCE", 0)
    assert_same(at_once, results(tr.evaluate(**options)))


def test_true_and_false_in_a_file(tmp_path):
    (tmp_path / "log.csv").write_text("id,model,ok\n1,a,True\n1,a,false\n2,a,true\n1,b,FALSE\n2,b,true\n")
    report = tr.evaluate(tmp_path / "log.csv", value="ok", model_column="model", row="id")
    assert [report.get("mean", model).value for model in "ab"] == [0.75, 0.5]


def test_where_lower_is_better_the_least_loss_leads():
    loss = np.random.default_rng(1).exponential(size=200)
    models = {"high": loss + 1, "low": loss, "middle": loss * 1.5}
    report = tr.evaluate(value=models, lower_is_better=True, require="mean<=5")
    assert [each["model"] for each in report.findings if each["code"] == "clear_lead"] == ["low"]
    assert (report.get("mean", "low").value, report.exit_code) == (pytest.approx(loss.mean()), 0)


def test_a_leaderboard_names_the_contenders():
    random = np.random.default_rng(2)
    report = tr.evaluate(
        value={f"m{at}": random.random(400) < (0.8 if at < 10 else 0.4) for at in range(100)}
    )
    (found,) = (each for each in report.findings if each["code"] == "contenders")
    assert sorted(found["models"]) == [f"m{at}" for at in range(10)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"value": [1, np.inf, 0]}, "row 1 .* no finite number"),
        ({"value": [1, 0, 0], "row": [1, 2, 1], "group": [1, 1, 2]}, "row 2 .*'group' differs"),
        ({"value": [1, 0, 0], "row": [1, 2, 1], "count": [1, 1, 2]}, "--count"),
        ({"value": [1, 0], "actual": [1, 1]}, "--actual"),
        ({"value": {str(at): [1, 0] for at in range(1001)}}, "limit is 1,000"),
        ({"actual": [1, 0], "score": [1, 0], "lower_is_better": True}, "for the task items"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(tr.InputError, match=message):
        tr.evaluate(**options)


def test_the_ranking_of_right_and_wrong_stays_between_0_and_1():
    right = {f"m{at}": np.arange(15) < 1 for at in range(30)}
    assert all(0 <= row["low"] < row["high"] <= 1 for row in tr.evaluate(value=right).tables["ranking"])
