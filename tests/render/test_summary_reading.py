"""Whether a newcomer can read the summary: whose figures they are, and what each word stands for."""

from pathlib import Path

import numpy as np
import pytest
from helpers import binary_rows
from task_tables import KINDS, table

import truerate as tr

DEMO = Path(__file__).parents[2] / "examples" / "diabetes.csv"
LONG = "a-language-model-with-a-long-name-2024-09-12"


@pytest.fixture(scope="module")
def demo():
    models = ["logistic", "boosting", "tree"]
    return tr.evaluate(DEMO, actual="progressed", score=models, metric="auc", cost_fn=5, cost_fp=1, by="bmi")


def benchmark(means):
    """Two models, with these mean results in the topics."""
    topic = np.arange(300 * len(means)) % len(means)
    right = np.random.default_rng(0).random((2, len(topic))) < np.array(means)[topic] * [[1], [0.8]]
    names = np.array([f"instruction_following_{at}" for at in range(len(means))])
    return tr.evaluate(value={LONG: right[0], "b": right[1]}, by=names[topic])


def test_the_demo_has_something_to_say(demo):
    assert {"beats_no_model", "clear_lead", "segment_gap"} <= {each["code"] for each in demo.findings}
    assert dict(demo.notes)["miscalibrated"].startswith("The probabilities of boosting are too extreme")


def test_gaps_go_by_their_titles_and_each_table_names_its_model(demo):
    lines = demo.summary().splitlines()
    assert "fpr" not in demo.summary() and "selection_rate" not in demo.summary()
    assert any(line.startswith("False positive rate") for line in lines)
    assert any(line.split() == ["logistic", "predicted", "yes", "predicted", "no"] for line in lines)


def test_counts_that_differ_from_the_rates_say_why(demo):
    assert demo.get("recall", "logistic") > demo.get("recall", "logistic", part="cross_fitted")
    assert "the rates above are for new cases" in demo.summary()
    assert "new cases" not in tr.evaluate(DEMO, actual="progressed", score="logistic").summary()


def test_long_names_are_not_broken():
    lines = benchmark([0.9, 0.3]).summary().splitlines()
    assert max(map(len, lines)) <= 80
    assert lines.count(f"{LONG}:") == 2
    assert sum("instruction_following_0" in line and "instruction_following_1" in line for line in lines) >= 1


def test_a_rest_that_leaves_segments_out_is_not_called_all_the_others():
    assert "a typical" not in benchmark([0.9, 0.3]).verdict
    report = benchmark([0.2, 0.6, 0.6, 0.6, 0.6, 0.95])
    weakest = report.rows_of("segments", LONG)[0]
    assert weakest["rest"] == pytest.approx(0.6, abs=0.03)
    assert f"against a typical {weakest['rest']:.3f} elsewhere" in report.verdict


def test_a_long_verdict_is_a_list_of_its_sentences():
    report = tr.evaluate(DEMO, actual="progressed", score=["logistic", "tree"], by="bmi", require="auc>=0.8")
    assert sum(line.startswith("-  ") for line in report.summary().splitlines()) == len(report.findings)


@pytest.mark.parametrize(("column", "subject"), [("y_pred", "the model"), ("forest", "forest")])
def test_a_column_without_a_name_of_its_own_is_the_model(column, subject):
    actual, score = binary_rows(0, 200)
    verdict = tr.evaluate(actual=actual, score={column: score}, require="auc>=0.99").verdict
    assert verdict.lower().startswith(f"the gate fails: {subject} does not meet auc>=0.99. {subject} has auc")


@pytest.mark.parametrize("positive", [None, "cat"])
def test_two_named_classes_ask_for_the_positive_one(positive):
    report = tr.evaluate(actual=["cat", "dog"] * 9, predicted=["cat", "dog", "dog"] * 6, positive=positive)
    assert ("--positive" in report.summary()) == (positive is None)


def test_everything_has_no_stray_heading_or_empty_column():
    assert "Against no model" not in tr.counts(tp=40, fp=10, fn=20, tn=30).summary(everything=True)
    text = tr.evaluate(table(), **KINDS["items"], lower_is_better=True).summary(everything=True)
    assert "No model" not in text and "Lower is better" not in text


def test_the_ranking_explains_its_metric_as_the_task_does(tmp_path):
    tr.evaluate(table(), **KINDS["multilabel"]).save(tmp_path / "page.html")
    assert "F1 with every decision counting the same. Higher" in (tmp_path / "page.html").read_text()
