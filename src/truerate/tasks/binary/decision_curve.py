"""Vickers and Elkin's decision curve: the net benefit of acting at each threshold probability."""

import operator
from collections.abc import Iterator
from functools import partial
from typing import cast

import numpy as np

from truerate.engine import units
from truerate.engine.batch import Array, Batch
from truerate.engine.passes import Slices
from truerate.engine.sorted_run import SortedRun, running
from truerate.measures.family import over_groups
from truerate.results.rows import Record, records
from truerate.stats.design import Design, unbiased
from truerate.tasks.binary.direction import Scores
from truerate.tasks.classification.cells import with_unseen_rows
from truerate.tasks.classification.curves import ties_at_or_above
from truerate.tasks.classification.ranking import RankingMetrics

THRESHOLDS = np.arange(1, 100) / 100
ODDS = THRESHOLDS / (1 - THRESHOLDS)
# Neighbouring thresholds flag nearly the same rows, so the whole curve has about as many chances to err as this.
_TESTS = 5
# Groups are summed at the thresholds that find these shares of the positives.
_FOUND = np.array([0.95, 0.7, 0.4, 0.1])


def _above(thresholds: Array, _: int, run: SortedRun) -> Array:
    """Weight and squared weight, by class, at or above each threshold and then in all."""
    ties = np.append(ties_at_or_above(run, thresholds), run.ties)
    weights = run.levels_at(ties) - [[run.tp_above], [run.fp_above]]
    if run.rows.weight is None:
        return np.array([weights, weights])
    ends, places = np.unique(
        np.append(0, ties if run.falls is None else run.borders[ties]), return_inverse=True
    )
    squared = cast(Array, run.rows.mass(2))
    of_positives = squared * run.rows.actual
    between = np.array([np.add.reduceat(each, ends[:-1]) for each in (of_positives, squared - of_positives)])
    return np.array([weights, running(between)[:, places[1:]]])


def _precision(scores: Scores, _: int, batch: Batch) -> set[np.dtype]:
    return {scores(batch[:0]).dtype}


def _row_benefits(scores: Scores, at: Array, _: int, batch: Batch) -> Iterator[Array]:
    """The outcome, 1, and at some thresholds the benefit, still to be multiplied by 1 plus the odds."""
    values, positive = scores(batch), batch.actual.astype(float)
    yield from (positive, np.ones(len(batch)))
    for threshold in THRESHOLDS[at].tolist():
        benefit = positive - threshold
        yield np.multiply(benefit, values >= threshold, out=benefit)


def _design_effects(
    rows: Slices, scores: Scores, found: Array, values: Array, of_rows: Array
) -> tuple[Array, float]:
    """How many times groups raise each variance, and the sum of their squared weights.

    Summing the groups at every threshold would take longer than the rest of a report, so a few stand for the others.
    """
    at = np.unique((-found).searchsorted(-_FOUND * found[0]).clip(max=len(found) - 1))
    products = over_groups(rows, partial(_row_benefits, scores, at), len(at) + 2, units.products)[..., 0]
    factors = np.zeros((2, len(at), len(at) + 2))
    factors[..., 2:] = np.diag(1 + ODDS[at])
    factors[..., 1] = -values[:, at]
    factors[1, :, 0] -= 1 + ODDS[at]
    factors[1, :, 1] += ODDS[at]
    ratios = np.einsum("vki,ij,vkj->vk", factors, products, factors) / of_rows[:, at]
    effects = np.ones_like(values)
    for effect, ratio, squares in zip(effects, ratios, of_rows[:, at], strict=True):
        if (known := squares > 0).any():
            effect[:] = np.interp(np.arange(len(found)), at[known], np.maximum(ratio[known], 1.0))
    return effects, products[1, 1]


def decision_rows(
    rows: Slices, ranked: RankingMetrics, scores: Scores, models: int, *, is_wald: bool
) -> list[Record]:
    """A threshold `helps` where the model clearly beats both treating all and treating none."""
    ranking, design = ranked.ranking, cast(Design, ranked.design)
    # As everywhere, a float32 score of 0.7 reaches a threshold of 0.7.
    precision = np.result_type(*rows.reduce(partial(_precision, scores), operator.or_)[0])
    above = partial(_above, THRESHOLDS.astype(precision).astype(float))
    sums = np.sum(ranking.map(above, is_lookup=True)[0], axis=0)
    flagged, totals = sums[..., :-1], sums[..., -1:]
    # Weight and squared weight, by cell, by threshold.
    cells, total = np.concatenate([flagged, np.maximum(totals - flagged, 0.0)], axis=1), totals[0].sum()
    # What a row of each cell gains over treating none, and over treating all.
    slopes = np.zeros((2, *cells.shape[1:]))
    slopes[0, 0], slopes[0, 1], slopes[1, 2], slopes[1, 3] = 1.0, -ODDS, -1.0, ODDS
    values = (slopes * cells[0]).sum(axis=1) / total
    slopes -= values[:, None]
    squares = (slopes * slopes * cells[1]).sum(axis=1)
    factor, freedom = design.of_rows(unbiased(ranked.rows.sum(keepdims=True))), None
    if design.grouped:
        effects, squared = _design_effects(rows, scores, flagged[0, 0], values, squares)
        factor, freedom = design.of_groups(effects, rows.units()), total * total / squared - 1
    row = totals[1] / totals[0]
    steps = slopes * np.where(np.isnan(row), row[::-1], row)[[0, 1, 0, 1]] * (not is_wald)
    down, up = (np.max(each, axis=1) * factor / total for each in (-steps, steps))
    ends = partial(with_unseen_rows, values, squares * factor / total**2, down, up)
    low, high = ends(design.level.critical(None if is_wald else freedom))
    surely, _ = ends(design.level.among(_TESTS * models).critical(freedom))
    return records(
        threshold=THRESHOLDS,
        net_benefit=values[0],
        low=low[0],
        high=np.minimum(high[0], 1.0),
        treat_all=(totals[0, 0] - totals[0, 1] * ODDS) / total,
        helps=(surely > 0).all(axis=0),
    )
