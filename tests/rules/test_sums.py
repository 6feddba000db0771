import numpy as np
import polars as pl
import pytest

from truerate import find_rules
from truerate.options import ReadOptions
from truerate.rules.binned_table import BinnedTable, packed
from truerate.rules.histogram import Histogram
from truerate.rules.sums import ClassCounts, CountsAndWeights, Rule, Sums


def test_counts_taken_from_similar_rules_are_those_of_the_rows():
    random, rows = np.random.default_rng(0), 20_000
    frame = pl.DataFrame(random.integers(0, 9, (rows, 4)), schema=[*"abcd"])
    frame = frame.with_columns(pl.col("a").replace(8, None))
    binned = BinnedTable(frame, np.arange(rows), ReadOptions())
    counted = packed((random.random(rows) < 0.9) & (np.arange(rows) < 19_000))
    sums, offered = Sums(binned, counted), np.flatnonzero(binned.is_offered).tolist()
    for _ in range(300):
        candidates = tuple(random.choice(offered, random.integers(1, 3), replace=False).tolist())
        cover = binned.cover(candidates)
        assert np.array_equal(sums.of(Rule(candidates, cover)), binned.sums(cover & counted))


@pytest.mark.parametrize("seed", range(20))
def test_columns_that_are_counted_together_keep_their_own_counts(seed):
    random = np.random.default_rng(seed)
    widths = random.choice([1, 2, 3, 9, 22, 130, 600], 1 + seed).tolist()
    codes = [random.integers(width, size=500).astype(np.uint16) for width in widths]
    rows, weights = np.flatnonzero(random.random(500) < seed / 19), random.random(500) if seed % 2 else None
    expected = [
        np.bincount(each[rows], None if weights is None else weights[rows], width)
        for each, width in zip(codes, widths, strict=True)
    ]
    assert Histogram(codes, widths).of(rows, weights) == pytest.approx(np.concatenate(expected))


def test_many_empty_columns_change_no_rule():
    random = np.random.default_rng(0)
    frame = pl.DataFrame({"x": (x := random.random(500)), "target": x + random.random(500) > 1.2})
    wide = frame.with_columns(pl.lit(None, pl.Float64).alias(f"empty {at}") for at in range(70))
    assert find_rules(wide, target="target").rules == find_rules(frame, target="target").rules


def test_two_sums_in_one_array_equal_each_alone():
    random = np.random.default_rng(1)
    rows, positives = 20_000, 3_000
    frame = pl.DataFrame({"x": random.normal(size=rows), "c": random.choice(["a", "b", None], rows).tolist()})
    binned = BinnedTable(frame, np.arange(rows), ReadOptions())
    is_positive, weights = packed(np.arange(rows) < positives), random.random(rows)
    counts, both = ClassCounts(binned, positives), CountsAndWeights(binned, is_positive, weights)
    offered = np.flatnonzero(binned.is_offered).tolist()
    for _ in range(30):
        candidates = tuple(random.choice(offered, random.integers(3)).tolist())
        rule = Rule(candidates, binned.cover(candidates))
        tp, fp = counts.tp_and_fp(rule)
        assert np.array_equal(tp, binned.sums(rule.cover & is_positive))
        assert np.array_equal(fp, binned.sums(rule.cover & ~is_positive))
        assert np.array_equal(both.of(rule).real, tp)
        assert both.of(rule).imag == pytest.approx(binned.sums(rule.cover & is_positive, weights), abs=1e-9)
