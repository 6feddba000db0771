"""Optimism: how much better a threshold looks on the rows that chose it, by Efron's and Harrell's bootstrap.

Only the counts between the curve's points are resampled, so the cost does not grow with the rows.
"""

import numpy as np

from truerate.engine.batch import Array
from truerate.engine.sorted_run import running
from truerate.tasks.binary.criteria import Criterion

RESAMPLES = 200
# The bootstrap finds half the optimism that half the rows would have, and a best cut's falls as rows**(-2/3).
SHORTFALL = 2 ** (1 / 3)


def optimism(points: Array, criterion: Criterion, row_weights: Array, seed: int) -> Array:
    """The optimism in the shares of the positives and of the negatives that are flagged.

    `points` is TP and FP along the curve. `row_weights` is the weight of one independent row of each class.
    """
    levels = np.hstack([np.zeros((2, 1)), points])
    totals = levels[:, -1:]
    if not totals.all():
        return np.zeros(2)
    # Rounding keeps the order in which weights were added from changing the draws.
    rows = np.round(np.maximum(np.diff(levels), 0.0) / row_weights[:, None], 7)
    draws = np.random.default_rng(seed).poisson(rows, (RESAMPLES, *rows.shape))
    tp, fp = np.moveaxis(running(draws) * row_weights[:, None], 1, 0)
    merit = criterion.merit(tp, fp, tp[:, -1:], fp[:, -1:])
    usable = np.flatnonzero(~np.isnan(merit).all(axis=1) & (tp[:, -1] > 0) & (fp[:, -1] > 0))
    if not len(usable):
        return np.zeros(2)
    merit = merit[usable]
    # Of cuts that are equal but for rounding, the first.
    slack = 1e-9 * np.where(np.isfinite(merit), np.abs(merit), 0.0).max(axis=1, keepdims=True)
    best = np.argmax(merit >= np.nanmax(merit, axis=1, keepdims=True) - slack, axis=1)
    chosen = np.array([each[usable, best] / each[usable, -1] for each in (tp, fp)])
    return SHORTFALL * (chosen - (levels / totals)[:, best]).mean(axis=1)


def corrected(flagged: Array, totals: Array, share_optimism: Array) -> Array:
    """TP, FP, FN and TN as new cases would give them. A cut that flags nothing does so there too."""
    flagged = np.clip(flagged - share_optimism * totals, 0.0, totals) if flagged.any() else flagged
    cells = np.append(flagged, totals - flagged)
    return cells * (cells > 1e-13 * totals.sum())
