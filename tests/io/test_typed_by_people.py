"""Small files as people type and export them, with the value that each must give."""

import numpy as np
import pytest
from sklearn import metrics

import truerate as tr

_DRAW = np.random.default_rng(3)
IDS = [f"C{1000 + 7 * row}" for row in range(30)]
Y, P = _DRAW.gamma(4, 500, 30).round(2), _DRAW.gamma(4, 500, 30).round(2)


def write(path, header, rows):
    path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n", encoding="utf-8")
    return path


def joined(tmp_path, predictions, outcomes, **options):
    outcomes = write(tmp_path / "outcomes.csv", "id,y", outcomes)
    predictions = write(tmp_path / "predictions.csv", "id,p", predictions)
    return tr.evaluate(predictions, outcomes=outcomes, actual="y", predicted="p", **options)


@pytest.mark.parametrize("ids", [IDS, [name + other for name in "abcdef" for other in "uvwxy"]])
@pytest.mark.parametrize("cell", ["about 3.5", "#DIV/0!", "failed"])
def test_a_faulty_first_prediction_is_not_taken_for_units(tmp_path, ids, cell):
    with pytest.raises(tr.InputError, match=r"line 2, column 'p'.* is not a number"):
        joined(tmp_path, zip(ids, [cell, *P[1:]], strict=True), zip(ids, Y, strict=True), row="id")


@pytest.mark.parametrize("first", [("C993", "failed"), ("", "#VALUE!")])
def test_a_faulty_first_result_is_not_taken_for_units(tmp_path, first):
    with pytest.raises(tr.InputError, match=r"line 2, column 'p'.* is not a number"):
        tr.evaluate(write(tmp_path / "t.csv", "id,p", [first, *zip(IDS, P, strict=True)]), value="p")


@pytest.mark.parametrize("row", ["id", None])
@pytest.mark.parametrize("units", ["EUR", "-"])
def test_units_and_a_total_in_one_table_do_not_stop_a_join(tmp_path, row, units):
    plain = [[*zip(IDS, values, strict=True)] for values in (P, Y)]
    for side, values in enumerate((P, Y)):
        tables = [*plain]
        tables[side] = [("", units), *plain[side], ("Total", values.sum().round(2))]
        report = joined(tmp_path, *tables, row=row)
        assert report.get("mae").value == pytest.approx(metrics.mean_absolute_error(Y, P))
        assert (report.rows["used"], report.rows["unmatched"]) == (30, 0)


def test_a_long_table_may_have_units_and_a_total(tmp_path):
    rows = [
        (i, model, y, p * k) for model, k in (("a", 1), ("b", 2)) for i, y, p in zip(IDS, Y, P, strict=True)
    ]
    table = [("", "", "-", "-"), *rows, ("Total", "", 2 * Y.sum(), 3 * P.sum())]
    path = write(tmp_path / "long.csv", "id,model,y,p", table)
    report = tr.evaluate(path, actual="y", predicted="p", model_column="model", row="id")
    assert report.get("mae", model="b").value == pytest.approx(metrics.mean_absolute_error(Y, 2 * P))

    write(path, "id,model,y,p", [(IDS[0], "A", Y[0], P[0]), *rows[1:]])
    with pytest.raises(tr.InputError, match="If these are one model"):
        tr.evaluate(path, actual="y", predicted="p", model_column="model", row="id")


def test_a_first_case_of_the_class_minus_is_not_taken_for_units(tmp_path):
    path = write(tmp_path / "t.csv", "y,p", [("-", "-"), *zip("+-" * 15, P, strict=True)])
    with pytest.raises(tr.InputError, match=r"line 2.*the prediction is missing"):
        tr.evaluate(path, actual="y", score="p", positive="+")


def labelled(actual, predicted, **options):
    return tr.evaluate({"y": actual, "p": predicted}, actual="y", predicted="p", task="multilabel", **options)


@pytest.mark.parametrize("typed", ["NEWS", "\uff4e\uff45\uff57\uff53"])
def test_a_label_of_a_set_in_another_case_or_width_is_the_same_label(typed):
    report = labelled(["news;sport", typed, "sport", "news"], ["news", "news", "sport", "news;sport"])
    assert report.get("f1_micro").value == pytest.approx(4 / 5)
    assert any(note.code == "labels_merged" and typed in note.message for note in report.notes)


def test_labels_of_sets_stay_apart_where_case_carries_meaning():
    assert labelled(["CAT", "Cat", "CAT"], ["CAT", "Cat", "Cat"]).get("f1_micro").value == pytest.approx(
        2 / 3
    )
    assert labelled(["Mb", "MB"], ["MB", "MB"]).get("f1_micro").value == 0.5
    assert labelled(["CAT", "Cat"], ["CAT", "CAT"], classes=["CAT", "Cat"]).get("f1_micro").value == 0.5


def test_full_width_letters_spell_the_same_class():
    report = tr.evaluate(
        actual=["cat", "\uff43\uff41\uff54", "dog", "owl"], predicted=["cat", "cat", "dog", "dog"]
    )
    assert report.get("accuracy").value == 0.75


@pytest.mark.parametrize("actual, score", [("y_*", "p_*"), ("y_a,y_b", "p_a,p_b")])
def test_patterns_and_lists_of_names_find_the_header_below_a_title_as_wide_as_it(tmp_path, actual, score):
    y = np.column_stack([Y > 1500, P > 1500]).astype(int)
    rows = [("y_a", "y_b", "p_a", "p_b"), *zip(*y.T, P, Y + P, strict=True)]
    report = tr.evaluate(write(tmp_path / "t.csv", "Made,by,the,team", rows), actual=actual, score=score)
    expected = metrics.roc_auc_score(y, np.column_stack([P, Y + P]))
    assert report.get("auc_ovr_macro").value == pytest.approx(expected)


def test_a_faulty_cell_among_columns_of_labels_is_named_by_its_line_and_column(tmp_path):
    rows = [(row % 2, "yes" if row % 3 else "maybe" if row == 6 else "no", 0.25, 0.5) for row in range(9)]
    with pytest.raises(tr.InputError, match="line 8: 'b' is 'maybe'"):
        tr.evaluate(write(tmp_path / "t.csv", "a,b,p,q", rows), actual="a,b", score="p,q")
