import numpy as np
import pytest

from truerate.engine.batch import Batch
from truerate.engine.local import LocalSlices
from truerate.engine.ranked_quantiles import quantiles_by_sorting


@pytest.mark.parametrize("seed", range(30))
def test_quantiles_equal_those_of_numpy_on_repeated_rows(tiny_chunks, seed):
    tiny_chunks()
    random, rows = np.random.default_rng(seed), (1, 20, 97)[seed % 3]
    values = random.normal(size=rows).round(seed % 5)
    count = random.integers(1, 4, rows) if seed % 2 else np.ones(rows, int)
    slices = LocalSlices([(0, Batch(actual=values, weight=count * 0.1 if seed % 2 else None))])
    levels = np.array([1e-14, 0.125, 0.25, 0.5, 0.75, 0.999])
    expected = np.quantile(values.repeat(count), levels, method="averaged_inverted_cdf")
    assert quantiles_by_sorting(slices, lambda batch: batch.actual, levels) == pytest.approx(expected)
