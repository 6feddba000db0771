"""Several exact quantiles at once, from one sort."""

from collections.abc import Callable
from functools import partial

import numpy as np

from truerate.engine.batch import Array, Batch
from truerate.engine.passes import Scored, Slices, SortedRows
from truerate.engine.sorted_run import SortedRun

# Sums of weights in another order must not decide which row reaches a target.
SLACK = 1e-11


def _unlabelled(values: Callable[[Batch], Array], _: int, batch: Batch) -> Scored:
    found = values(batch)
    return Scored(found if found.dtype.kind == "f" else found.astype(float), np.zeros(len(batch), bool))


def _reaching(targets: Array, index: int, run: SortedRun) -> Array:
    above, wanted = run.tp_above + run.fp_above, targets[index] * (1 - SLACK)
    found = np.full((3, len(wanted)), np.nan)
    if (inside := (wanted > above) & (wanted <= (above + sum(run.totals)) * (1 + SLACK))).any():
        borders = run.reaching(np.empty(0), np.empty(0), wanted[inside])[2].clip(1, run.ties)
        found[:, inside] = (
            run.tie_scores(borders - 1),
            *(run.levels_at(borders - back).sum(axis=0) for back in (1, 0)),
        )
    return found


def ties_reaching(ranking: SortedRows, targets: Array) -> Array:
    """Counted from the top, the ties at which each slice reaches its row of weights; infinite where none does.

    It is three by slices by targets: the tie's score, the weight above it, and the weight through it.
    """
    found = np.full((3, *targets.shape), np.inf)
    for index, runs in enumerate(ranking.map(partial(_reaching, targets))):
        for of_run in runs:
            np.copyto(found[:, index], of_run, where=~np.isnan(of_run))
    return found


def _from_the_top(rows: Slices, values: Callable[[Batch], Array], shares: Array) -> Array:
    ranking = rows.rank(partial(_unlabelled, values))
    return ties_reaching(ranking, shares[None] * ranking.totals[0, 1])[0, 0]


def equal_parts(rows: Slices, values: Callable[[Batch], Array], parts: int) -> Array:
    """The values, rising, from which each part of the only slice but the lowest starts. A tie can repeat one."""
    return _from_the_top(rows, values, np.arange(parts - 1, 0, -1) / parts)


def quantiles_by_sorting(rows: Slices, values: Callable[[Batch], Array], levels: Array) -> Array:
    """The weighted quantiles of the only slice. Where a level falls between two values, their mean."""
    shares = np.minimum(np.outer([1, 1 + 3 * SLACK], 1 - levels), 1.0)
    upper, lower = _from_the_top(rows, values, shares.ravel()).reshape(2, -1)
    return lower + (upper - lower) / 2
