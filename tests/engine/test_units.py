import numpy as np
import pytest

from truerate.engine import adjacent_units, threads, units
from truerate.engine.batch import Batch
from truerate.engine.code_order import by_code
from truerate.engine.local import LocalSlices
from truerate.engine.passes import Scored
from truerate.engine.sorted_run import Influence, stack
from truerate.engine.sorting import runs_with_rows, sort_in_place


@pytest.mark.parametrize("seed", range(60))
def test_sums_by_unit_equal_plain_ones_however_the_rows_are_cut(tiny_chunks, monkeypatch, seed):
    if seed % 2:
        tiny_chunks()
    monkeypatch.setattr(units, "MATRIX_ROWS", 4)
    monkeypatch.setattr(adjacent_units, "MATRIX_ROWS", 4)
    monkeypatch.setattr(adjacent_units, "_BLAS_ENTRIES", 64)
    random = np.random.default_rng(seed)
    rows = int(random.integers(1, 400))
    unit, fold = random.zipf(1.5, rows) % 60, random.integers(0, 3, rows)
    unit = (unit, np.sort(unit), unit % 2)[seed % 3]
    value, weight = random.normal(size=rows), random.uniform(0.5, 2, rows)
    slices = LocalSlices([(0, Batch(actual=value, weight=weight, unit=unit, fold=fold))]).split(
        lambda batch: batch.fold, 4
    )

    def squares(pooled):
        totals = slices.unit_totals(1, pooled=pooled)
        totals.add_rows(lambda _, batch: [batch.actual])
        return totals.reduce(units.squares)[:, 0]

    by_fold = [np.bincount(unit, value * weight * (fold == at)) for at in range(4)]
    assert squares(pooled=False) == pytest.approx([each @ each for each in by_fold])
    assert squares(pooled=True) == pytest.approx([np.square(sum(by_fold)).sum()])
    assert slices.units().tolist() == [len(set(unit[fold == at])) for at in range(4)]


@pytest.mark.parametrize("seed", range(30))
def test_scores_that_differ_in_their_last_bits_are_sorted_exactly(tiny_chunks, seed):
    tiny_chunks()
    random = np.random.default_rng(seed)
    rows = int(random.integers(1, 500))
    centres = random.choice([-1e200, -0.0, 0.3, 0.7, np.inf, *random.normal(size=seed * 10)], rows)
    score, positive = centres * (1 + random.integers(0, 4, rows) * 2.0**-52), random.random(rows) < 0.5
    runs = runs_with_rows(Scored(score, positive), None, None)
    order = np.concatenate([run.origin for run in runs])
    assert sorted(order) == list(range(rows)) and np.array_equal(score[order], np.sort(score)[::-1])
    assert np.array_equal(np.concatenate([run.rows.actual for run in runs]), positive[order])
    assert np.array_equal(
        np.concatenate([run.score(run.borders[:-1]) for run in runs]), np.unique(score)[::-1]
    )


@pytest.mark.parametrize("in_order", [False, True])
def test_small_units_are_laid_out_whole_and_by_size(in_order):
    unit = np.random.default_rng(0).integers(0, 9000, 60_000)
    unit = np.sort(unit) if in_order else unit
    laid = units.by_unit(Batch(actual=np.arange(len(unit)), unit=unit))
    assert np.array_equal(np.sort(laid.actual), np.arange(len(unit)))
    assert np.array_equal(laid.unit, unit[laid.actual])
    codes, sizes = adjacent_units.codes_of(laid.unit), laid.units.sums(np.ones(len(unit)))
    assert np.array_equal(sizes, np.bincount(unit)[codes]) and (np.diff(sizes) >= 0).all()


@pytest.mark.parametrize("count", [1, 3, 256, 300, 5000])
@pytest.mark.parametrize("rows", [0, 1, 700])
def test_rows_by_code_keep_their_order(tiny_chunks, count, rows):
    tiny_chunks()
    codes = np.random.default_rng(count).integers(0, count, rows)
    order, spans = by_code(codes, count)
    assert [order[span].tolist() for span in spans] == [
        np.flatnonzero(codes == at).tolist() for at in range(count)
    ]


@pytest.mark.parametrize("seed", range(20))
def test_a_runs_levels_and_rows_equal_those_counted_one_by_one(seed):
    random = np.random.default_rng(seed)
    score, positive = random.random(80).round(1 if seed % 2 else 12), random.random(80) < 0.4
    weight = random.integers(1, 4, 80).astype(float) if seed % 4 > 1 else None
    (run,) = runs_with_rows(Scored(score, positive), weight, None)
    stack([run], 5.0, 7.0)
    above = (score >= np.append(np.inf, np.unique(score)[::-1])[:, None]) * (
        1.0 if weight is None else weight
    )
    tp, fp = above @ positive + 5, above @ ~positive + 7
    assert np.array_equal(run.levels_at(np.arange(run.ties + 1)), [tp, fp])
    targets = [np.arange(level[0] + 0.5, level[-1] + 0.1, 0.5) for level in (tp, fp, tp + fp)]
    for found, level, target in zip(run.reaching(*targets), (tp, fp, tp + fp), targets, strict=True):
        assert np.array_equal(found, level.searchsorted(target))

    steps = np.unique(score[positive])
    higher, numbers = (steps > score[:, None]).sum(axis=1), np.arange(len(steps) + 1.0)
    expected = higher + np.where(positive, 100, np.where(np.isin(score, steps), 200, 0))
    assert np.array_equal(
        run.per_row(Influence(numbers[:-1] + 100, numbers[:-1] + 200, numbers)), expected[run.origin]
    )


@pytest.mark.parametrize("seed", range(40))
def test_a_sort_in_parts_equals_a_plain_one(tiny_chunks, monkeypatch, seed):
    tiny_chunks()
    monkeypatch.setattr(threads, "cores", lambda: 2 + seed % 7)
    random = np.random.default_rng(seed)
    keys = random.integers(2 ** (1 + seed % 13), size=random.integers(30, 3000)).astype("fQq"[seed % 3])
    keys = (keys, np.sort(keys), np.sort(keys)[::-1].copy(), np.roll(np.sort(keys), 9))[seed % 4]
    expected = np.sort(keys)
    sort_in_place(keys)
    assert np.array_equal(keys, expected)
