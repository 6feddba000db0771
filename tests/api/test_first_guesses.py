"""What someone who comes from scikit-learn tries first gets a message that says what to write."""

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
