"""The median absolute error, exact at any size."""

from collections.abc import Callable
from functools import partial

import numpy as np

from truerate.engine.batch import Array, Batch
from truerate.engine.passes import Slices, UnitTotals
from truerate.engine.quantiles import quantiles
from truerate.measures.family import Family, Measured, Resampler, group_variances, scaled
from truerate.measures.metric import FROM_ZERO, LOWER, Group, Metric
from truerate.stats.design import Design
from truerate.tasks.regression.summary import RegressionSummary

MEDIAN_ERROR = Metric(
    "median_ae", "Median absolute error", "The error that half the cases stay within.", "median |predicted−actual|",
    FROM_ZERO, LOWER, group=Group("numbers", "Errors"),
)  # fmt: skip


def error_sizes(model: int, batch: Batch) -> Array:
    errors = batch.predictions[model] - batch.actual
    return np.abs(errors, out=errors)


def _above_median(
    sizes: Callable[[Batch], Array], median: Array, weight: Array, index: int, batch: Batch
) -> Array:
    return np.sign(sizes(batch) - median[index])[None] * (0.5 / weight[index])


class MedianError(Family):
    """The interval is Woodruff's: the quantiles at one half, give or take the error of a share."""

    def __init__(self, slices: Slices, model: int, summary: RegressionSummary, design: Design | None) -> None:
        self.sizes = partial(error_sizes, model)
        find = partial(quantiles, slices, self.sizes, rows=summary.rows)
        half = np.full((len(slices), 1), 0.5)
        if design is None or design.grouped:
            median = find(half)[:, 0]
        if design is None:
            self.measured = [Measured(MEDIAN_ERROR, median)]
            return
        rows, freedom = design.rows(summary.weight, summary.squared_weight), None
        if design.grouped:
            (variance,), squares = group_variances(
                slices, design, partial(_above_median, self.sizes, median, summary.weight), 1
            )
            rows, freedom = np.minimum(rows, 0.25 / variance), summary.weight**2 / squares - 1
        critical = design.level.critical(freedom)
        reach = np.nan_to_num(critical * 0.5 / np.sqrt(rows) + 0.25 / rows, nan=1.0)
        low, median, high = find((half + reach[:, None] * [-1, 0, 1]).clip(0, 1)).T
        low, high = (np.where(reach < 0.5, end, np.nan) for end in (low, high))
        se = (high - low) / (2 * critical)
        # The median moves by this much for each unit that the share below it moves.
        self.sparsity = se * 2 * np.sqrt(rows)
        self.influence = partial(_above_median, self.sizes, median, summary.weight)
        found = Measured(MEDIAN_ERROR, median, variance=se * se, ends=(low, high), size=rows, freedom=freedom)
        found.method, self.measured = "order statistics", [found]

    def add_influence(self, metric: Metric, totals: UnitTotals, scale: Array) -> None:
        totals.add_rows(partial(scaled, self.influence, scale * self.sparsity))

    def resampler(self, index: int, batch: Batch) -> Resampler:
        sizes = self.sizes(batch)
        order = sizes.argsort()

        def medians(weights: Array) -> Array:
            through = weights.take(order, axis=1).cumsum(axis=1)
            return sizes[order[np.argmax(2 * through >= through[:, -1:], axis=1)]]

        return Resampler(medians, lambda values: [Measured(MEDIAN_ERROR, values)])
