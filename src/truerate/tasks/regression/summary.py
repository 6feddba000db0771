"""A first look at the outcomes, which later passes are centred and scaled by."""

from typing import NamedTuple

import numpy as np

from truerate.engine.batch import Array, Batch
from truerate.engine.passes import Slices
from truerate.engine.sums import dot, extent, widest


class RegressionSummary(NamedTuple):
    """For each slice: the least and greatest outcome (slices by two), the mean outcome and the sizes."""

    actual: Array
    mean: Array
    weight: Array
    squared_weight: Array
    rows: Array


def regression_summary(slices: Slices) -> RegressionSummary:
    def summarise(_: int, batch: Batch) -> tuple[Array, Array]:
        return np.array(extent(batch.actual)), np.append(dot(batch.mass(), batch.actual), batch.masses())

    merged = slices.reduce(summarise, lambda a, b: (widest(a[0], b[0]), a[1] + b[1]))
    extents, sums = map(np.array, zip(*merged, strict=True))
    total, weight, squared, rows = sums.T
    return RegressionSummary(extents, total / weight, weight, squared, rows)
