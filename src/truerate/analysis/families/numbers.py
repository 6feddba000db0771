"""Measures of regression errors."""

from collections.abc import Callable, Collection
from functools import partial
from typing import NamedTuple

import numpy as np

from truerate.analysis.families.base import (
    Design,
    Family,
    Measured,
    Resampler,
    because,
    group_variances,
    is_wanted,
    scaled,
)
from truerate.analysis.families.means import Form, Means
from truerate.summaries.batch import Array, Batch
from truerate.summaries.passes import Slices, UnitTotals
from truerate.summaries.quantiles import quantiles
from truerate.summaries.sums import dot, extent, widest
from truerate.summaries.threads import lazy
from truerate.uncertainty import intervals

FORMS: dict[str, tuple[str, Form]] = {
    "rmse": ("squared", "root"),
    "mae": ("absolute", "mean"),
    "mse": ("squared", "mean"),
    "bias": ("error", "mean"),
    "mape": ("relative", "mean"),
}


class Survey(NamedTuple):
    """A first look at each slice. The extents are slices by two."""

    actual: Array
    predicted: Array
    mean: Array
    weight: Array
    squared_weight: Array
    rows: Array

    @property
    def error_sizes(self) -> Array:
        """Bounds on the size of an error."""
        largest = np.maximum(
            self.predicted[:, 1] - self.actual[:, 0], self.actual[:, 1] - self.predicted[:, 0]
        )
        return np.stack([np.zeros(len(largest)), largest], axis=1)


def survey(slices: Slices, model: int) -> Survey:
    def summarise(_: int, batch: Batch) -> tuple[Array, Array]:
        extents = np.array([extent(batch.actual), extent(batch.predictions[model])])
        return extents, np.append(dot(batch.mass(), batch.actual), batch.masses())

    merged = slices.reduce(summarise, lambda a, b: (widest(a[0], b[0]), a[1] + b[1]))
    extents, (total, weight, squared, rows) = (
        np.array([a for a, _ in merged]),
        np.array([b for _, b in merged]).T,
    )
    return Survey(extents[:, 0], extents[:, 1], total / weight, weight, squared, rows)


class ErrorRows:
    def __init__(self, model: int, means: Array, index: int, batch: Batch) -> None:
        self.actual, self.predicted, self.mean = batch.actual, batch.predictions[model], means[index]

    @lazy
    def error(self) -> Array:
        return self.predicted - self.actual

    @lazy
    def absolute(self) -> Array:
        return np.abs(self.error)

    @property
    def squared(self) -> Array:
        return self.error * self.error

    @property
    def relative(self) -> Array:
        relative = self.error / self.actual
        return np.abs(relative, out=relative)

    @lazy
    def deviation(self) -> Array:
        return self.actual - self.mean

    @property
    def spread(self) -> Array:
        return self.deviation * self.deviation

    @property
    def cross(self) -> Array:
        """Its square is the product of the squared error and the spread."""
        return self.error * self.deviation


class Errors(Means):
    def __init__(
        self,
        slices: Slices,
        model: int,
        first: Survey | None,
        design: Design | None,
        wanted: Collection[str] | None,
    ) -> None:
        """Only R² needs the survey."""
        self.explains = first is not None and is_wanted(wanted, "r2")
        also = (
            ("squared", "spread", "deviation", *(() if design is None else ("cross",)))
            if self.explains
            else ()
        )
        view = partial(ErrorRows, model, np.zeros(len(slices)) if first is None else first.mean)
        super().__init__(slices, view, FORMS, design, wanted, also)

    def values(self, totals: dict[str, Array], weight: Array) -> list[Measured]:
        measured = super().values(totals, weight)
        for each in measured:
            if each.metric == "mape":
                each.value = np.where(np.isfinite(each.value), each.value, np.nan)
                each.reason = because((weight == 0, "no rows"), (np.isnan(each.value), "an outcome is 0"))
        if self.explains:
            spread = totals["spread"] - totals["deviation"] ** 2 / weight
            # A constant outcome leaves only the rounding of its mean, which the second term takes away.
            value = np.where(spread > 1e-9 * totals["spread"], 1 - totals["squared"] / spread, np.nan)
            measured.insert(3, Measured("r2", value, because((np.isnan(value), "the outcome is constant"))))
        return measured

    def linear_form(self, metric: str) -> dict[str, Array]:
        if metric != "r2":
            return super().linear_form(metric)
        spread = self.totals["spread"]
        return {"squared": -1 / spread, "spread": self.totals["squared"] / spread / spread}

    def row_spread(self, metric: str) -> tuple[Array, Array]:
        if metric != "r2":
            return super().row_spread(metric)
        a, b = self.linear_form(metric).values()
        squared, cross, spread = (self.sums[name][1, 2] for name in ("squared", "cross", "spread"))
        return np.maximum(a * a * squared + 2 * a * b * cross + b * b * spread, 0.0), np.zeros(len(a))

    def interval(self, each: Measured, se: Array, skew: Array, critical: Array) -> tuple[intervals.Ends, str]:
        if each.metric != "r2":
            return super().interval(each, se, skew, critical)
        # A ratio of two skewed means: the variance itself rests on the few largest errors.
        assert each.size is not None
        low, high = intervals.on_log_scale(1 - each.value, critical * se * (1 + 3 / each.size))
        perfect = each.value == 1
        return (np.where(perfect, 1.0, 1 - high), np.where(perfect, 1.0, 1 - low)), "log t"


def error_sizes(model: int, batch: Batch) -> Array:
    errors = batch.predictions[model] - batch.actual
    return np.abs(errors, out=errors)


def _above_median(
    sizes: Callable[[Batch], Array], median: Array, weight: Array, index: int, batch: Batch
) -> Array:
    return np.sign(sizes(batch) - median[index])[None] * (0.5 / weight[index])


class MedianError(Family):
    """The interval is Woodruff's: the quantiles at one half, give or take the error of a share."""

    def __init__(self, slices: Slices, model: int, first: Survey, design: Design | None) -> None:
        self.sizes = partial(error_sizes, model)
        find = partial(quantiles, slices, self.sizes, extents=first.error_sizes, rows=first.rows)
        half = np.full((len(slices), 1), 0.5)
        if design is None or design.grouped:
            median = find(half)[:, 0]
        if design is None:
            self.measured = [Measured("median_ae", median)]
            return
        rows, freedom = design.rows(first.weight, first.squared_weight), None
        if design.grouped:
            (variance,), squares = group_variances(
                slices, design, partial(_above_median, self.sizes, median, first.weight), 1
            )
            rows, freedom = np.minimum(rows, 0.25 / variance), first.weight**2 / squares - 1
        critical = design.level.critical(freedom)
        reach = np.nan_to_num(critical * 0.5 / np.sqrt(rows) + 0.25 / rows, nan=1.0)
        low, median, high = find((half + reach[:, None] * [-1, 0, 1]).clip(0, 1)).T
        low, high = (np.where(reach < 0.5, end, np.nan) for end in (low, high))
        se = (high - low) / (2 * critical)
        # The median moves by this much for each unit that the share below it moves.
        self.sparsity = se * 2 * np.sqrt(rows)
        self.influence = partial(_above_median, self.sizes, median, first.weight)
        self.measured = [
            Measured(
                "median_ae", median, None, None, se * se, (low, high), "order statistics", rows, None, freedom
            )
        ]

    def add_influence(self, metric: str, totals: UnitTotals, scale: Array) -> None:
        totals.add_rows(partial(scaled, self.influence, scale * self.sparsity))

    def resampler(self, index: int, batch: Batch) -> Resampler:
        sizes = self.sizes(batch)
        order = sizes.argsort()

        def medians(weights: Array) -> Array:
            through = weights.take(order, axis=1).cumsum(axis=1)
            return sizes[order[np.argmax(2 * through >= through[:, -1:], axis=1)]]

        return Resampler(medians, lambda values: [Measured("median_ae", values)])
