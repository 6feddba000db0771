"""What someone who comes from scikit-learn tries first gets a message that says what to write."""

import json

import pytest

import truerate as tr

Y, P = [0, 1, 1, 0], [0.2, 0.7, 0.4, 0.5]


@pytest.mark.parametrize(
    ("arguments", "keywords", "remedy"),
    [
        ((Y, P), {}, r"evaluate\(actual=y, score=p\)"),
        ((), {"y_true": Y, "score": P}, "Did you mean 'actual'"),
        ((), {"actual": Y, "score": P, "sample_weight": P}, "Did you mean 'weight'"),
        ((), {"actual": [0, 1, 2, 0], "score": P, "positive": "1,2"}, "repeat the option"),
        ((), {"actual": [0, 1, 2, 0], "score": P}, "name the positive labels with --positive"),
        ((), {"actual": [0, 1, 0.5, 0], "score": P}, "--one-vs-rest"),
    ],
)
def test_the_remedy_is_named(arguments, keywords, remedy):
    with pytest.raises(tr.InputError, match=remedy):
        tr.evaluate(*arguments, **keywords)


def test_four_counts_show_specificity():
    assert "Specificity  0.750" in tr.counts(tp=40, fp=10, fn=20, tn=30).summary()


def test_sets_of_labels_point_to_their_task():
    with pytest.raises(tr.InputError, match="to multilabel"):
        tr.evaluate(actual=[["a", "b"], ["c"]], predicted=[["a"], ["c"]])


@pytest.mark.parametrize("options", [{"every": "week"}, {"reference": "2023-03-16"}])
def test_serial_dates_are_named_as_the_cause(options):
    with pytest.raises(tr.InputError, match="Excel's serial dates"):
        tr.evaluate(actual=Y, score=P, time=[45_000, 45_001, 45_010, 45_020], **options)


@pytest.mark.parametrize("confidence", ["n/a", "inf", 95])
def test_a_saved_report_with_no_confidence_level_is_refused(tmp_path, confidence):
    saved = tr.evaluate(actual=Y, score=P).to_dict()
    saved["settings"]["confidence"] = confidence
    (path := tmp_path / "report.json").write_text(json.dumps(saved))
    with pytest.raises(tr.InputError, match=r"report\.json"):
        tr.evaluate(actual=Y, score=P, reference=path)
