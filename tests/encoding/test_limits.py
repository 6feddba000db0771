"""A request that is past a limit is refused before the rows are read, wherever the header or the options show it."""

import pytest

import truerate as tr
from truerate.limits import MAX_LABELS, MAX_QUANTILE_LEVELS


def test_too_many_levels_are_refused_before_the_file_is_opened(tmp_path):
    levels = {(at + 1) / 1000: f"q{at}" for at in range(MAX_QUANTILE_LEVELS + 1)}
    with pytest.raises(tr.InputError, match="201 levels, and the limit is 200"):
        tr.evaluate(tmp_path / "absent.csv", actual="y", quantiles=levels)


def test_too_many_columns_of_labels_are_refused_at_the_header(tmp_path):
    path = tmp_path / "header.csv"
    path.write_text(",".join(f"{kind}_{at}" for kind in "yp" for at in range(MAX_LABELS + 1)) + "\n")
    with pytest.raises(tr.InputError, match="2,001 classes or labels, and the limit is 2,000"):
        tr.evaluate(path, actual="y_*", score="p_*")
