import numpy as np
import pytest

from truerate.engine.binning import bin_codes
from truerate.rules import cuts

ROWS = 6_000
COLUMNS = {
    "normal": lambda random: random.normal(size=ROWS),
    "heavy tails": lambda random: random.lognormal(0, 30, ROWS) * random.choice([-1, 1], ROWS),
    "ties": lambda random: random.poisson(30, ROWS).astype(np.int16),
    "mostly zero": lambda random: random.exponential(size=ROWS) * (random.random(ROWS) < 0.1),
    "infinite": lambda random: random.choice([-np.inf, -1.7e308, 0, 1, 1.7e308, np.inf], ROWS),
    "tiny": lambda random: random.integers(0, 500, ROWS) * 5e-324,
    "single precision": lambda random: random.normal(1e4, 0.1, ROWS).astype(np.float32),
    "beyond a float's digits": lambda random: random.integers(0, 900, ROWS).astype(np.uint64) + 2**63,
}


@pytest.mark.parametrize("column", COLUMNS)
@pytest.mark.parametrize("most", [0, 1, 2, 3, 100, 256])
def test_bin_codes_are_those_of_a_plain_search(column, most):
    random = np.random.default_rng(most)
    values = COLUMNS[column](random)
    tops = np.unique(random.choice(values, most))
    assert np.array_equal(bin_codes(values, tops), tops.searchsorted(values))


@pytest.mark.parametrize("column", COLUMNS)
@pytest.mark.parametrize("least_rows", [1, 60, 3_000, ROWS - 1, ROWS])
@pytest.mark.parametrize("prevalence", [0, 0.002, 0.3, 1])
def test_best_cuts_are_the_best_of_all(column, least_rows, prevalence):
    random, g_values = np.random.default_rng(least_rows), [0.1, 1, 5_000]
    ordered = np.sort(COLUMNS[column](random))
    positive = random.random(ROWS) < prevalence
    every_cut, expected = np.flatnonzero(ordered[1:] != ordered[:-1]) + 1, []
    below = positive.cumsum()[every_cut - 1]
    for at, tp, size in [
        (every_cut, below, every_cut),
        (every_cut[::-1], positive.sum() - below[::-1], ROWS - every_cut[::-1]),
    ]:
        if (allowed := size >= least_rows).any():
            expected += [at[np.where(allowed, tp / (size - tp + g), -1).argmax()] for g in g_values]
    assert cuts.best_cuts(ordered, ordered[positive], g_values, least_rows) == expected
