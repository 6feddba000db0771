import numpy as np
import polars as pl
import pytest

from truerate.inputs.identifiers import is_identifier

random = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("x", range(300)),
        ("x", random.permutation(300) + 1001.0),
        ("x", random.choice(900, 300, replace=False)),
        ("CustomerID", random.integers(0, 10**9, 300)),
        ("patient_id", np.repeat(np.arange(60), 5)),
        ("Account number", random.integers(0, 10**9, 300)),
        ("who", [f"person {row}" for row in range(299)] + [None]),
        ("who", [f"person {row % 280}" for row in range(300)]),
    ],
)
def test_identifiers(name, values):
    assert is_identifier(pl.Series(name, values))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("price", np.sort(random.choice(10**7, 300, replace=False))),
        ("paid", random.choice(10**7, 300, replace=False)),
        ("height", random.normal(size=300)),
        ("age", random.integers(18, 90, 300)),
        ("year", range(1950, 2020)),
        ("store_id", random.integers(0, 8, 300)),
        ("town", [f"town {row % 40}" for row in range(300)]),
        ("day", np.arange(300).astype("datetime64[D]")),
        ("x", [1, 2, 3]),
        ("x", [None] * 30),
    ],
)
def test_measurements_and_categories(name, values):
    assert not is_identifier(pl.Series(name, values))
