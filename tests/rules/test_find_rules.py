import json
import re
import tracemalloc
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import binomtest

import truerate as tr
from truerate.cli.main import main


@pytest.fixture(scope="module")
def customers():
    random, rows = np.random.default_rng(1), 1500
    age, plan = random.integers(18, 90, rows), random.choice(["basic", "plus", "pro"], rows)
    churn = random.random(rows) < np.where((age > 60) & (plan == "basic"), 0.8, 0.1)
    columns = {"customer_id": np.arange(rows), "age": age, "plan": plan, "spend": random.random(rows)}
    return pl.DataFrame(columns | {"churn": np.where(churn, "yes", "no")})


@pytest.fixture(scope="module")
def report(customers):
    return tr.find_rules(customers, target="churn", g=[5, 100])


def test_the_two_parts_add_up_to_the_table(customers, report):
    assert [part["rows"] for part in report.tables["parts"]] == [1050, 450]
    for rule in report.rules:
        selected = customers.filter(tr.rule_expression(rule))["churn"]
        for cell, label in (("tp", "yes"), ("fp", "no")):
            assert rule[cell] + rule["holdout"][cell] == (selected == label).sum()
        assert rule["quality"] == rule["tp"] / (rule["fp"] + rule["g"])


def test_estimates_are_those_of_the_held_out_rows(report):
    for rule in report.rules:
        tp, fp = rule["holdout"]["tp"], rule["holdout"]["fp"]
        precision = report.get("precision", rule["text"])
        assert (precision.value, precision.n) == (tp / (tp + fp), 450)
        if min(tp, fp) > 3:
            wilson = binomtest(tp, tp + fp).proportion_ci(method="wilson")
            assert (precision.low, precision.high) == pytest.approx(tuple(wilson))
        searched = report.get("precision", rule["text"], part="training")
        assert searched.value == rule["precision"] and np.isnan(searched.low)


def test_without_a_holdout_there_are_no_intervals(customers):
    report = tr.find_rules(customers, target="churn", holdout=0)
    assert report.rules[0]["holdout"] is report.rules[0]["holds"] is None
    assert np.isnan(report.get("precision", report.models[0]).low)
    assert "expect less on new ones" in report.verdict


def test_rules_found_in_noise_are_marked():
    reports = []
    for seed in range(20):
        random = np.random.default_rng(seed)
        frame = pl.DataFrame(random.random((400, 5))).with_columns(y=random.random(400) < 0.3)
        reports.append(tr.find_rules(frame, target="y"))
    assert np.mean([rule["precision"] for each in reports for rule in each.rules]) > 0.8
    assert np.mean([rule["holds"] for each in reports for rule in each.rules]) <= 0.07
    assert "may be chance" in reports[0].verdict and re.search(r"(?m) no$", reports[0].summary())


def test_a_saved_report_is_the_same_and_its_rules_still_apply(customers, report, tmp_path):
    report.save(tmp_path / "rules.json")
    loaded = tr.load(tmp_path / "rules.json")
    assert loaded.to_dict() == report.to_dict()
    assert loaded.summary(everything=True) == report.summary(everything=True)
    lazily = customers.lazy().filter(tr.rule_expression(loaded.rules[0])).collect()
    best = report.rules[0]
    assert len(lazily) == sum(part[cell] for part in (best, best["holdout"]) for cell in ("tp", "fp"))


def test_files_and_frames_give_the_same_rules(customers, report, tmp_path):
    customers.write_csv(tmp_path / "customers.csv")
    categories = customers.cast({"plan": pl.Categorical})
    for source in (tmp_path / "customers.csv", pd.DataFrame(customers.to_dict(as_series=False)), categories):
        assert (
            tr.find_rules(source, target="churn", g=np.array([5, 100])).to_dict()["rules"]
            == report.to_dict()["rules"]
        )


def test_identifiers_are_used_only_when_named(customers, report):
    assert report.settings["left_out"] == ["customer_id"]
    assert (
        tr.find_rules(customers, target="churn", features="customer_id").rules[0]["text"].startswith("cust")
    )
    assert tr.find_rules(customers, target="churn", ignore=["age", "plan"]).settings["features"] == ["spend"]


def test_no_spelling_lets_the_target_or_an_ignored_column_into_a_rule(customers):
    report = tr.find_rules(customers, target="churn", categorical=["Churn", "Age"], ignore="age")
    assert report.settings["features"] == ["plan", "spend"]


def test_a_rule_needs_its_columns(customers, report):
    with pytest.raises(pl.exceptions.ColumnNotFoundError):
        customers.drop("age").filter(tr.rule_expression(report.rules[0]))


def test_rows_without_an_outcome_are_skipped_and_the_rest_stay_aligned():
    frame = pl.DataFrame({"x": [9, 9, 1, 2, 3, 4], "y": [None, "NA", "no", "no", "yes", "yes"]})
    report = tr.find_rules(frame, target="y", holdout=0)
    assert report.rows == {"read": 6, "used": 4, "skipped": 2}
    assert [(rule["text"], rule["tp"], rule["fp"]) for rule in report.rules] == [("x > 2", 2, 0)]
    assert "almost exactly" in report.verdict


MOMENT = datetime(2024, 3, 1, 9, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("cells", "options", "text"),
    [
        (["North", " north", "South", "East", None], {}, "x = North"),
        (["NA", None, "a", "b", "b"], {}, "x is missing"),
        (["NA", "NA", "a", "b", "-"], {"missing_values": "-"}, "x = NA"),
        ([-999, None, 1, 2, 3], {"missing_values": -999}, "x is missing"),
        ([5.0, 6.0, 1.0, 2.0, float("nan")], {}, "x > 2"),
        ([2.0, 2.0, 1.0, 3.0, 4.0], {"categorical": "x"}, "x = 2"),
        (["a", "b", "c", "c", None], {}, "x != c"),
        (["2024-03-09", "2024-04-01", "2024-01-05", "2024-02-01", "?"], {}, "x > 2024-02-01"),
        ([date(2024, 1, day) for day in (1, 1, 2, 3, 3)], {"categorical": "x"}, "x = 2024-01-01"),
        ([MOMENT + timedelta(minutes=m) for m in (0, 5, 70, 80, 90)], {}, "x <= 2024-03-01 10:00"),
        (
            [datetime(9999, 12, 31, 23, 59), datetime(2024, 1, 1), None, None, None],
            {},
            "x <= 9999-12-31 23:59",
        ),
        ([timedelta(seconds=s) for s in (100, 200, 5, 85, 7)], {}, "x > 90"),
    ],
)
def test_a_rule_selects_the_same_rows_of_the_raw_column(cells, options, text):
    frame = pl.DataFrame({"x": cells, "y": [1, 1, 0, 0, 0]})
    report = tr.Report.from_dict(tr.find_rules(frame, target="y", holdout=0, **options).to_dict())
    assert report.rules[0]["text"] == text
    assert frame.select(tr.rule_expression(report.rules[0])).to_series().to_list() == [True] * 2 + [False] * 3


@pytest.mark.parametrize("name", ["*", "^a.*", "[bold]x"])
def test_a_column_name_is_never_a_pattern(name):
    frame = pl.DataFrame([pl.Series(name, [1, 2]), pl.Series("ab", [0, 0]), pl.Series("y", [0, 1])])
    report = tr.find_rules(frame, target="y", holdout=0)
    assert frame.filter(tr.rule_expression(report.rules[0]))["y"].to_list() == [1]
    assert f"{name} > 1" in report.summary()


def test_a_table_that_offers_no_rule_says_so(tmp_path):
    report = tr.find_rules({"x": [1] * 8, "z": [None] * 8, "y": [0, 1] * 4}, target="y")
    assert report.rules == [] and "No rule was found" in report.summary()
    report.save(tmp_path / "none.html")
    assert "No rule was found" in (tmp_path / "none.html").read_text()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"target": None}, "--target"),
        ({"target": "chrun"}, "Did you mean 'churn'"),
        ({"target": "plan"}, "Say which is the positive class"),
        ({"positive": "maybe"}, "no row has that label"),
        ({"positive": ["yes", "no"]}, "nothing for a rule to tell apart"),
        ({"features": ["age", "churn"]}, "is the target"),
        ({"categorical": "agee"}, "Did you mean 'age'"),
        ({"ignore": ["age", "plan", "spend"]}, "no column to build rules from"),
        ({"features": []}, "no column to build rules from"),
        ({"g": 0}, "above 0"),
        ({"g": []}, "from 1 to 20"),
        ({"max_conditions": 11}, "from 1 to 10"),
        ({"beam": 10**7, "max_conditions": 5}, "over 1 GB"),
        ({"holdout": 0.0001}, "too few to hold out"),
    ],
)
def test_bad_input_is_explained(customers, options, words):
    with pytest.raises(tr.InputError, match=words):
        tr.find_rules(customers, **{"target": "churn"} | options)


def test_the_command_fits_a_screen_and_prints_the_same_json(customers, report, tmp_path, capsys):
    customers.write_parquet(tmp_path / "customers.parquet")
    command = ["rules", str(tmp_path / "customers.parquet"), "--target", "churn", "--g", "5", "--g", "100"]
    assert main(command) == 0
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) <= 24 and max(map(len, lines)) <= 80
    assert main([*command, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["rules"] == report.to_dict()["rules"]


@pytest.mark.parametrize(
    "change",
    [
        *({"positive": "no"}, {"g": 200}, {"features": "age"}, {"ignore": "age"}, {"categorical": "age"}),
        *({"max_conditions": 1}, {"beam": 1}, {"min_support": 0.3}, {"top": 1}, {"holdout": 0.5}),
        *({"confidence": 0.5}, {"seed": 1}, {"missing_values": "basic"}),
    ],
    ids=str,
)
def test_each_option_changes_the_rules(customers, change):
    usual, changed = (tr.find_rules(customers, target="churn", **given).to_dict() for given in ({}, change))
    assert usual["rules"] != changed["rules"]


def test_one_vs_rest_allows_further_labels(customers):
    frame = customers.with_columns(churn=pl.when(pl.col("age") > 20).then("churn").otherwise(pl.lit("maybe")))
    with pytest.raises(tr.InputError):
        tr.find_rules(frame, target="churn")
    assert tr.find_rules(frame, target="churn", one_vs_rest=True).settings["positive"] == "yes"


@pytest.mark.parametrize(
    "options",
    [
        *({"confidence": 0.9, "holdout": 0}, {"categorical": "age", "features": "plan"}, {"group": "plan"}),
        *({"encoding": "cp1252"}, {"separator": ";"}, {"sheet": 2}),
    ],
    ids=str,
)
def test_an_option_without_effect_is_refused_by_name(customers, options):
    with pytest.raises(tr.InputError, match=next(iter(options))):
        tr.find_rules(customers, target="churn", **options)


def test_a_wide_table_needs_no_more_memory_for_a_wider_beam():
    random = np.random.default_rng(0)
    frame = pl.DataFrame(random.normal(size=(300, 600))).with_columns(y=random.random(300) < 0.4)
    tracemalloc.start()
    tr.find_rules(frame, target="y", top=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    # Of this, the kept sums take up to 70 MB at any width. Whole scores for the beam would add 120 MB.
    assert peak < 110e6


def test_the_order_of_the_columns_does_not_decide_ties():
    table = pl.DataFrame(np.random.default_rng(0).integers(0, 4, (120, 4)), schema=[*"abcd"])
    table = table.with_columns(twice=2 * pl.col("a"), y=pl.col("a") + pl.col("b") > 3)

    def found(columns):
        rules = tr.find_rules(table.select(columns), target="y", holdout=0).rules
        return [sorted(rule["text"].split(" and ")) for rule in rules]

    assert found(table.columns[::-1]) == found(table.columns)
