"""A paired test of average precision for few positives: each row's two ranks are swapped between the models."""

import numpy as np

from truerate.engine.batch import Array, Batch
from truerate.engine.threads import chunks

MOST_POSITIVES, MOST_ROWS = 60, 20_000
# With the observed order they number 2,001, so that no p-value is exactly a usual level.
_PERMUTATIONS = 2000


def _ranks(score: Array, weight: Array) -> Array:
    """The weight of the rows at or above each score, which puts two models on one scale."""
    distinct, position = np.unique(-score, return_inverse=True)
    return np.round(np.bincount(position, weight, len(distinct)).cumsum() / weight.sum(), 12)[position]


def _average_precision(taken: Array, ranks: Array, weight: Array, positive: Array, sign: int) -> Array:
    """For each permutation, of the model that has the first ranks where `taken` is 0 and the second where it is 1."""
    first, second = ranks[::sign]
    cuts = np.concatenate([first[positive], second[positive]])
    before, after = ((rank[:, None] <= cuts) * weight[:, None] for rank in (first, second))
    moves = np.flatnonzero((before != after).any(axis=1))
    flagged = before.sum(axis=0) + taken[:, moves] @ (after - before)[moves]
    found = before[positive].sum(axis=0) + taken[:, positive] @ (after - before)[positive]
    # Each positive stands at one of its two cuts.
    present = np.hstack([1 - taken[:, positive], taken[:, positive]]) * np.tile(weight[positive], 2)
    return (present * found / np.maximum(flagged, 1e-300)).sum(axis=1) / weight[positive].sum()


def precision_permutation(batch: Batch, model: int, other: int, seed: int) -> float:
    """The two-sided p-value of the difference in average precision between two of the batch's models."""
    if batch.count is not None:
        batch = batch[np.arange(len(batch)).repeat(batch.count.astype(np.intp))]
    weight = np.ones(len(batch)) if batch.weight is None else batch.weight / batch.weight.mean()
    ranks = np.array([_ranks(batch.predictions[at], weight) for at in (model, other)])
    # In an order that the rows' own order does not decide, so that a seed gives one result.
    order = np.lexsort([weight.round(9), *ranks, batch.actual])
    ranks, weight, positive = ranks[:, order], weight[order], batch.actual[order]
    units = np.arange(len(order))
    if batch.unit is not None:
        # Units are numbered in that order too, so that their names do not change the result.
        _, first, unit = np.unique(batch.unit[order], return_index=True, return_inverse=True)
        units = first.argsort().argsort()[unit]
    differences = []
    for block in chunks(_PERMUTATIONS + 1, max(2_000_000 // len(order), 1)):
        swaps = np.random.default_rng([seed, block.start]).integers(
            0, 2, (block.stop - block.start, units.max() + 1), np.uint8
        )
        # The first is the rows as they are.
        swaps[: int(block.start == 0)] = 0
        taken = swaps[:, units].astype(float)
        differences.append(
            np.subtract(*(_average_precision(taken, ranks, weight, positive, sign) for sign in (1, -1)))
        )
    sizes = np.abs(np.concatenate(differences))
    return float(np.mean(sizes >= sizes[0] - 1e-12))
