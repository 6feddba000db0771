import numpy as np
import pytest

from truerate.engine.batch import Batch
from truerate.engine.local import LocalSlices
from truerate.engine.quantiles import quantiles

SHAPES = {
    "smooth": lambda random, rows: random.normal(size=rows),
    "wide": lambda random, rows: random.normal(size=rows) * 10.0 ** random.uniform(-300, 300, rows),
    "whole": lambda random, rows: random.integers(-3, 4, rows).astype(float),
    "two values": lambda random, rows: random.permutation(rows) % 2 * 7.0,
    "both zeros": lambda random, rows: random.normal(size=rows).round() * (random.random(rows) < 0.5),
    "constant": lambda _, rows: np.full(rows, -2.5),
    "sorted": lambda random, rows: np.sort(random.lognormal(size=rows)),
    "far outlier": lambda random, rows: np.append(random.normal(100, 1, rows - 1), -1e30),
    # Samples at these steps see only the high rows.
    "periodic": lambda random, rows: (
        random.random(rows) + 9 * (np.arange(rows)[:, None] % [11, 13, 37, 41] == 0).any(axis=1)
    ),
}


class Counted(LocalSlices):
    passes = 0

    def reduce(self, summarise, merge):
        self.passes += 1
        return super().reduce(summarise, merge)


def found_by(slices, shares, rows):
    return quantiles(slices, lambda batch: batch.actual, np.array(shares), np.array(rows))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("shares", [[0.5], [0.49, 0.5, 0.51], [0, 0.25, 1]])
@pytest.mark.parametrize("rows", [1, 2, 7, 100, 300, 40_000])
def test_quantiles_equal_numpys(shape, shares, rows, tiny_chunks):
    if rows <= 300:
        tiny_chunks()
    random = np.random.default_rng(rows)
    values, copies = SHAPES[shape](random, rows), random.geometric(0.4, rows)
    # One row that outweighs many is mostly not in the sample.
    heavy = copies + (np.arange(rows) == rows // 2) * rows
    for columns, repeats in (
        ({}, 1),
        ({"weight": np.full(rows, 0.1)}, 1),
        ({"count": copies.astype(float)}, copies),
        ({"weight": heavy / 8}, heavy),
    ):
        batch = Batch(actual=values, **columns)
        expected = np.quantile(values.repeat(repeats), shares, method="averaged_inverted_cdf")
        assert found_by(LocalSlices([(0, batch)]), [shares], [batch.rows])[0] == pytest.approx(
            expected, rel=1e-12, abs=0
        )


def test_slices_of_any_size_are_answered_together():
    random = np.random.default_rng(0)
    parts = [random.normal(size=rows) for rows in (30_000, 0, 5)]
    slices = LocalSlices([(index, Batch(actual=part)) for index, part in enumerate(parts)], 3)
    found = found_by(slices, [[0.5]] * 3, [*map(len, parts)])[:, 0]
    assert found == pytest.approx([np.median(parts[0]), np.nan, np.median(parts[2])], nan_ok=True)


@pytest.mark.parametrize("shape", ["smooth", "whole", "sorted", "constant"])
def test_a_median_takes_a_sample_and_one_pass(shape):
    values = SHAPES[shape](np.random.default_rng(1), 700_000)
    slices = Counted([(0, Batch(actual=values))])
    assert found_by(slices, [[0.5]], [len(values)]) == pytest.approx(np.median(values))
    assert slices.passes == 2
