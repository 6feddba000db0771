"""How sums over flagged rows vary when the cut is a quantile of the scores.

One more row above the cut pushes one at the cut out of the budget. So a row's influence on a sum is its own part in
it, less what the rows near the cut would gain from being flagged, for each row of the budget that it takes.
"""

import operator
from collections.abc import Callable
from functools import partial

import numpy as np

from truerate.engine.batch import Array, Batch
from truerate.engine.passes import Slices
from truerate.engine.sums import KeyedSums, weighted
from truerate.tasks.binary.budget import Cuts

# From a batch to what flagging each row adds to each sum: sums by rows.
Gains = Callable[[Batch], Array]


def _by_stratum(cuts: Cuts, gains: Gains, _: int, batch: Batch) -> KeyedSums:
    near, squares = cuts.is_near(batch), weighted(np.square(cuts.surplus(batch)), batch.mass(2))
    return KeyedSums.of(
        cuts.strata.code(batch), None, squares, *(gains(batch) * weighted(near, batch.mass()))
    )


class MovingCut:
    def __init__(self, slices: Slices, cuts: Cuts, gains: Gains) -> None:
        self.cuts = cuts
        # For each slice: its strata, and each sum's gain for a row of their budgets.
        self.slopes: list[tuple[Array, Array]] = []
        outside = []
        for found in slices.reduce(partial(_by_stratum, cuts, gains), operator.add):
            strata, sums = found.totals()
            slopes = np.nan_to_num(sums[2:] / cuts.near[strata])
            self.slopes.append((strata, slopes))
            others = cuts.squares[strata] - sums[1]
            outside.append(slopes * np.where(others > 1e-9 * sums[1], others, 0.0) @ slopes.T)
        # A segment shares its cut with rows of other segments. This is the covariance that they add: sums by
        # sums by slices.
        self.outside = np.stack(outside, axis=-1)

    def pushed_out(self, index: int, batch: Batch) -> Array:
        """What each row's own part in each sum must be lessened by."""
        strata, slopes = self.slopes[index]
        table = np.zeros((len(slopes), len(self.cuts.share)))
        table[:, strata] = slopes
        return self.cuts.of_rows(table, batch) * self.cuts.surplus(batch)
