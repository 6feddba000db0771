"""A metric that sets the mean of a loss against the mean of something else about the same rows."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from truerate.engine.batch import Array
from truerate.measures.mean_metric import Loss, LossSums, MeanMetric
from truerate.stats import intervals

# On the log scale. An end that has moved a hundredfold says all there is to say, and stays finite.
_MOST_WIDENING = math.log(100)


@dataclass(frozen=True, eq=False, kw_only=True)
class RatioMetric(MeanMetric):
    """The sum of `loss` over the sum of `denominator`. `worst_row` is on the scale of `loss`."""

    # It may depend on the slice's best constant prediction, whose own error moves no sum to first order.
    denominator: Loss
    # Whether the value is one less the ratio: the share of the denominator that the model removes.
    is_skill: bool = True
    no_model: Any = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "also", tuple(dict.fromkeys((self.denominator, *self.also))))

    def value(self, totals: Mapping[Loss, Any], weight: Any) -> Any:
        below = totals[self.denominator]
        ratio = np.where(below > 0, np.divide(totals[self.loss], below), np.nan)
        return 1 - ratio if self.is_skill else ratio

    def as_mean(self) -> MeanMetric | None:
        return self._mean_loss()

    def slopes(self, sums: LossSums) -> dict[Loss, Array]:
        factor = (-1.0 if self.is_skill else 1.0) / sums.totals[self.denominator]
        return {
            self.loss: factor,
            self.denominator: -factor * sums.totals[self.loss] / sums.totals[self.denominator],
        }

    def spread(self, sums: LossSums) -> tuple[Array, Array, Array | float]:
        a, b = self.slopes(sums).values()
        above, below = (sums.powers[loss][1, 2] for loss in (self.loss, self.denominator))
        squares = a * a * above + 2 * a * b * sums.products[self.loss, self.denominator] + b * b * below
        return np.maximum(squares, 0.0), np.zeros(len(a)), 0.0

    def widening(self, sums: LossSums, size: Array) -> tuple[Array, Array]:
        """What the standard error is multiplied by, below the ratio and above it."""
        # A ratio of two skewed means: the variance itself rests on the few largest losses.
        # And a row that carries the denominator draws the ratio to its own, which hides its influence.
        leverage = sums.powers[self.denominator][1, 2] / np.square(sums.totals[self.denominator])
        factor = np.fmax(1 + 3 / size, 1 / np.maximum(1 - leverage, 1e-9))
        return factor, factor

    def interval(
        self, sums: LossSums, value: Array, se: Array, skew: Array, critical: Array, size: Array
    ) -> tuple[intervals.Ends, str]:
        ratio = 1 - value if self.is_skill else value
        reach = critical * se / ratio
        down, up = (
            np.exp(np.minimum(reach * by, reach + _MOST_WIDENING)) for by in self.widening(sums, size)
        )
        low, high = (np.where(ratio == 0, 0.0, end) for end in (ratio / down, ratio * up))
        if self.worst_row is not None:
            # The sample may lack the rare, costly rows altogether, so there is room for about two of them.
            unseen = critical * self.worst_row(sums) * sums.weight / (size * sums.totals[self.denominator])
            high = ratio + np.hypot(high - ratio, unseen)
        ends = (1 - high, 1 - low) if self.is_skill else (low, high)
        return (np.clip(ends[0], *self.bounds), np.clip(ends[1], *self.bounds)), "log t"
