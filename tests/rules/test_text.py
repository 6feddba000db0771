import numpy as np
import polars as pl
import pytest

import truerate as tr
from truerate.rules.text import words_as_categories

ROWS = 24_000


@pytest.mark.parametrize(
    ("rare", "is_coded"),
    [("dark grey", True), (None, True), (" red", False), ("", False), ("2024-01-31", False)],
)
def test_only_text_that_reading_would_leave_alone_is_coded(rare, is_coded):
    values = ["red", rare, *["blue", "red"] * (ROWS // 2)]
    frame = pl.DataFrame({"^c.*$": values, "": values, "other": values})
    coded = words_as_categories(frame, {"^c.*$", ""})
    assert [isinstance(dtype, pl.Enum) for dtype in coded.dtypes] == [is_coded, is_coded, False]
    assert coded.to_dict(as_series=False) == frame.to_dict(as_series=False)
    assert frame.dtypes == [pl.String] * 3


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Categorical(pl.Categories("own"))])
def test_every_type_of_text_gives_the_same_rules_and_keeps_names_out(dtype):
    random = np.random.default_rng(0)
    colour = random.choice(["red", "Red", "blue", "NA", "green"], ROWS)
    columns = {
        "colour": colour.tolist(),
        "seen": random.choice(["Ann Smith", "Bob Jones"], ROWS).tolist(),
        "y": random.random(ROWS) < np.where(np.char.lower(colour) == "red", 0.8, 0.1),
    }
    report = tr.find_rules(pl.DataFrame(columns).cast({pl.String: dtype}), target="y")
    assert report.rules == tr.find_rules(columns, target="y").rules
    assert report.rules[0]["text"].lower() == "colour = red"
    assert report.settings["left_out"] == ["seen"]


def test_categories_that_other_columns_share_play_no_part():
    """Polars numbers all categorical text in one list, so a column's codes depend on what came before."""
    random = np.random.default_rng(0)
    colour = random.choice(["red", "green", "blue"], 400)
    plain = pl.DataFrame({"colour": colour, "y": (colour == "red") ^ (random.random(400) < 0.1)})
    plain = plain.with_columns(pl.when(pl.int_range(400) % 50 > 0).then("colour").alias("colour"))
    expected = tr.find_rules(plain, target="y").rules
    for others in (["RED", "Blue ", "n/a"], [f"other {at}" for at in range(300)]):
        dtype = pl.Categorical(pl.Categories.random())
        earlier = pl.Series(others, dtype=dtype)
        found = tr.find_rules(plain.cast({"colour": earlier.dtype}), target="y")
        assert found.rules == expected
        assert not found.notes
