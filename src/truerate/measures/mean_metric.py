"""A metric that is a mean of something about each row: a loss, an error or a likelihood."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from truerate.engine.batch import Array, Batch
from truerate.measures.metric import FROM_ZERO, LOWER, Metric
from truerate.options import MetricOptions
from truerate.stats import intervals


class Rows:
    """One model's rows in one batch, as a metric's `loss` sees them. A task may add shared steps."""

    # For some losses, another that is their square and that the rows keep, so that it is summed only once.
    squares: ClassVar[Mapping["Loss", "Loss"]] = MappingProxyType({})

    def __init__(self, model: int, options: MetricOptions, summary: Any, index: int, batch: Batch) -> None:
        """`summary` is what the task knows of all slices, of which these rows are in number `index`."""
        self.batch, self.predicted = batch, batch.predictions[model]
        self.options, self.summary, self.index = options, summary, index

    @property
    def actual(self) -> Array:
        return self.batch.actual


Loss = Callable[[Any], Array]


class LossSums(NamedTuple):
    """Over the rows of each slice, which lie along the last axis."""

    # Entry [j, k] is the sum of weight**(j+1) * loss**k.
    powers: dict[Loss, Array]
    totals: dict[Loss, Array]
    weight: Array
    rows: Array
    # For a loss and the one that it is set against, the sum of weight**2 times their product.
    products: Mapping[tuple[Loss, Loss], Array] = {}
    # The sum over groups of the square of a group's sum of the loss less its mean, and that of its squared weight.
    by_group: Mapping[Loss, tuple[Array, Array]] = {}


@dataclass(frozen=True, eq=False, kw_only=True)
class MeanMetric(Metric):
    """Metrics with the same `loss` share its sums."""

    loss: Loss
    # How the value follows from the losses. A "share" is a mean of zeros and ones, and "rest" counts the zeros.
    transform: Literal["mean", "negated", "root", "share", "total", "rest"] = "mean"
    # Why the value is undefined where a loss is not finite. Without a reason, an infinite loss stands.
    undefined: str = ""
    no_model: Literal["constant"] | float | None = "constant"
    # How far one bad row would move the loss, where that can be known without seeing one.
    worst_row: Callable[[LossSums], Array | float] | None = None
    # Further losses whose totals are needed. The first is the one that `loss` is set against.
    also: tuple[Loss, ...] = ()
    # Those that only the interval needs.
    also_for_interval: tuple[Loss, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "power", 2 if self.transform == "root" else 1)
        object.__setattr__(self, "counting", "rate" if self.transform == "share" else None)

    def value(self, totals: Mapping[Loss, Any], weight: Any) -> Any:
        total = totals[self.loss]
        if self.transform in ("total", "rest"):
            return total if self.transform == "total" else weight - total
        mean = total / weight
        return (
            np.sqrt(mean) if self.transform == "root" else 0.0 - mean if self.transform == "negated" else mean
        )

    def as_mean(self) -> "MeanMetric | None":
        """Where this is no plain mean, one by which two models on the same rows differ just when they do by this."""
        return self._mean_loss() if self.transform == "root" else None

    def _mean_loss(self) -> "MeanMetric":
        return MeanMetric(self.id, self.title, self.meaning, self.formula, FROM_ZERO, LOWER, loss=self.loss)

    def slopes(self, sums: LossSums) -> dict[Loss, Array]:
        """What each loss is multiplied by in the influence values."""
        if self.transform == "root":
            return {self.loss: np.nan_to_num(0.5 / np.sqrt(sums.totals[self.loss] * sums.weight), posinf=0.0)}
        return {self.loss: (-1.0 if self.transform == "negated" else 1.0) / sums.weight}

    def spread(self, sums: LossSums) -> tuple[Array, Array, Array | float]:
        """The sum of squared influence values, the estimate's skew, and the variance of one row drawn by weight."""
        factor, powers = self.slopes(sums)[self.loss], sums.powers[self.loss]
        mean, mean_square = powers[0, 1:3] / sums.weight
        second = np.maximum(powers[1, 2] - 2 * mean * powers[1, 1] + mean * mean * powers[1, 0], 0.0)
        # What is left after cancelling this much is rounding, not spread.
        second = np.where(second < 1e-14 * powers[1, 2], 0.0, second)
        third = (
            powers[2, 3] - 3 * mean * powers[2, 2] + 3 * mean * mean * powers[2, 1] - mean**3 * powers[2, 0]
        )
        of_one = np.maximum(mean_square * (1 - 1e-14) - mean * mean, 0.0) * np.square(factor * sums.weight)
        return second * factor * factor, np.sign(factor) * third / second**1.5, of_one

    def interval(
        self, sums: LossSums, value: Array, se: Array, skew: Array, critical: Array, size: Array
    ) -> tuple[intervals.Ends, str]:
        mean, se = (value**2, 2 * value * se) if self.transform == "root" else (value, se)
        ends = intervals.skewed_mean(mean, se, skew, critical)
        if self.worst_row is not None:
            # The sample may lack the rare, costly rows altogether, so there is room for about two of them.
            unseen = critical * self.worst_row(sums) * -self.direction / size
            ends = (
                mean - np.hypot(mean - ends[0], np.minimum(unseen, 0.0)),
                mean + np.hypot(ends[1] - mean, np.maximum(unseen, 0.0)),
            )
        if self.transform == "root":
            ends = np.sqrt(np.maximum(ends[0], 0.0)), np.sqrt(ends[1])
        low, high = (np.clip(end, *self.bounds) for end in ends)
        return (low, high), "Hall's t"
