"""Metrics that are means of something about each row: losses, errors and likelihoods."""

from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import Any, Literal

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
    unbiased,
)
from truerate.measures.table import METRICS
from truerate.summaries.batch import Array, Batch
from truerate.summaries.passes import Slices, UnitTotals
from truerate.summaries.sums import power_sums
from truerate.uncertainty import intervals

# How a metric follows from the mean of its feature. A "share" is a mean of zeros and ones.
Form = Literal["mean", "negated", "root", "share", "total", "rest"]
# From a slice and one of its batches to an object with each feature as an attribute.
View = Callable[[int, Batch], Any]


def _features(view: View, names: list[str], index: int, batch: Batch) -> Iterator[Array]:
    """One at a time, so that each is summed while it is still in the cache."""
    rows = view(index, batch)
    return (getattr(rows, name) for name in names)


def _combined(
    view: View, names: list[str], factors: Array, offsets: Array, index: int, batch: Batch
) -> Array:
    """Influence values, which are linear in the features: outputs by rows."""
    features = list(_features(view, names, index, batch))
    return np.array(
        [
            sum(factor * feature for factor, feature in zip(row, features, strict=True) if factor != 0)
            + np.full(len(batch), offset)
            for row, offset in zip(factors[..., index], offsets[..., index], strict=True)
        ]
    )


class Means(Family):
    def __init__(
        self,
        slices: Slices,
        view: View,
        forms: dict[str, tuple[str, Form]],
        design: Design | None,
        wanted: Collection[str] | None = None,
        also: tuple[str, ...] = (),
    ) -> None:
        """`also` names features that a subclass needs the sums of."""
        self.view = view
        self.forms = {metric: form for metric, form in forms.items() if is_wanted(wanted, metric)}
        self.names = names = list(dict.fromkeys([*(name for name, _ in self.forms.values()), *also]))
        # Only a mean's own interval needs its skew.
        skewed = {name for name, form in self.forms.values() if form in ("mean", "negated", "root")}
        highest = [1 if design is None else 3 if name in skewed else 2 for name in names]

        def summarise(index: int, batch: Batch) -> tuple[Array, float]:
            return power_sums(
                zip(_features(view, names, index, batch), highest, strict=True), batch
            ), batch.rows

        sums, rows = zip(*slices.reduce(summarise, lambda a, b: (a[0] + b[0], a[1] + b[1])), strict=True)
        # For each feature, its power sums with the slices along the last axis.
        self.sums = dict(zip(names, np.stack(sums, axis=-1), strict=True))
        self.weight, self.rows = self.sums[names[0]][0, 0], np.array(rows)
        self.totals = {name: of_feature[0, 1] for name, of_feature in self.sums.items()}
        self.measured = self.values(self.totals, self.weight)
        if design is not None:
            self._add_intervals(slices, design)

    def values(self, totals: dict[str, Array], weight: Array) -> list[Measured]:
        measured = []
        for metric, (name, form) in self.forms.items():
            if form in ("total", "rest"):
                value = totals[name] if form == "total" else weight - totals[name]
            else:
                mean = totals[name] / weight
                value = np.sqrt(mean) if form == "root" else 0.0 - mean if form == "negated" else mean
            measured.append(Measured(metric, value, because((weight == 0, "no rows"))))
        return measured

    def linear_form(self, metric: str) -> dict[str, Array]:
        """What each feature is multiplied by in the metric's influence values."""
        name, form = self.forms[metric]
        slope = -1.0 if form == "negated" else 1.0
        if form == "root":
            return {name: np.nan_to_num(0.5 / np.sqrt(self.totals[name] * self.weight), posinf=0.0)}
        return {name: slope / self.weight}

    def _influence(self, forms: list[dict[str, Array]]) -> Callable[[int, Batch], Array]:
        names = [name for name in self.names if any(name in form for form in forms)]
        factors = np.array([[form.get(name, 0 * self.weight) for name in names] for form in forms])
        offsets = np.array(
            [-sum(form[name] * self.totals[name] for name in form) / self.weight for form in forms]
        )
        return partial(_combined, self.view, names, factors, offsets)

    def add_influence(self, metric: str, totals: UnitTotals, scale: Array) -> None:
        totals.add_rows(partial(scaled, self._influence([self.linear_form(metric)]), scale))

    def row_spread(self, metric: str) -> tuple[Array, Array]:
        """The sum of the rows' squared influence values, and the skew of the estimate."""
        ((name, factor),) = self.linear_form(metric).items()
        sums, mean = self.sums[name], self.totals[name] / self.weight
        second = np.maximum(sums[1, 2] - 2 * mean * sums[1, 1] + mean * mean * sums[1, 0], 0.0)
        # What is left after cancelling this much is rounding, not spread.
        second = np.where(second < 1e-14 * sums[1, 2], 0.0, second)
        third = sums[2, 3] - 3 * mean * sums[2, 2] + 3 * mean * mean * sums[2, 1] - mean**3 * sums[2, 0]
        return second * factor * factor, np.sign(factor) * third / second**1.5

    def _spread_of_one(self, metric: str) -> Array | float:
        """The variance that one row drawn by weight would have."""
        if metric not in self.forms:
            return 0.0
        ((name, factor),) = self.linear_form(metric).items()
        mean, mean_square = self.sums[name][0, 1:3] / self.weight
        return np.maximum(mean_square * (1 - 1e-14) - mean * mean, 0.0) * np.square(factor * self.weight)

    def _add_intervals(self, slices: Slices, design: Design) -> None:
        measured = [each for each in self.measured if METRICS[each.metric].has_interval]
        if not measured:
            return
        rows = units = design.rows(self.weight, self.sums[self.names[0]][1, 0])
        freedom = None
        if design.grouped:
            influence = self._influence([self.linear_form(each.metric) for each in measured])
            by_group, squares = group_variances(slices, design, influence, len(measured))
            groups = self.weight * self.weight / squares
            units, freedom = groups / design.inflation, groups - 1
        critical = design.level.critical(rows - 1 if freedom is None else freedom)
        for at, each in enumerate(measured):
            squares, skew = self.row_spread(each.metric)
            is_share = self.forms.get(each.metric, ("", ""))[1] == "share"
            of_rows = design.of_rows(squares) * (1.0 if is_share else unbiased(self.rows))
            each.variance, each.freedom = by_group[at] if design.grouped else of_rows, freedom
            if is_share:
                each.size = intervals.effective_size(each.value, each.variance, rows, units)
                each.ends = intervals.proportion(each.value, each.size, design.level, freedom)
                each.method = "Wilson"
                continue
            # A few groups, or the few heaviest rows, can agree by chance: neither may narrow the interval.
            variance = np.maximum(each.variance, np.fmax(of_rows, self._spread_of_one(each.metric) / rows))
            each.size = rows * np.nan_to_num(of_rows / variance, nan=1.0)
            # Fewer independent rows than there seem to be make the mean more skewed.
            skew = skew * np.sqrt(variance / squares)
            each.ends, each.method = self.interval(each, np.sqrt(variance), skew, critical)

    def worst_row(self, name: str) -> Array | float | None:
        """How far one bad row would move a feature, where that can be known without seeing one."""
        return None

    def interval(self, each: Measured, se: Array, skew: Array, critical: Array) -> tuple[intervals.Ends, str]:
        name, form = self.forms[each.metric]
        mean, se = (each.value**2, 2 * each.value * se) if form == "root" else (each.value, se)
        ends = intervals.skewed_mean(mean, se, skew, critical)
        assert each.size is not None
        if (worst := self.worst_row(name)) is not None:
            # The sample may lack the rare, costly rows altogether, so there is room for about two of them.
            unseen = critical * (-worst if form == "negated" else worst) / each.size
            ends = (
                mean - np.hypot(mean - ends[0], np.minimum(unseen, 0.0)),
                mean + np.hypot(ends[1] - mean, np.maximum(unseen, 0.0)),
            )
        if form == "root":
            ends = np.sqrt(np.maximum(ends[0], 0.0)), np.sqrt(ends[1])
        low, high = (np.clip(end, *METRICS[each.metric].bounds) for end in ends)
        return (low, high), "Hall's t"

    def resampler(self, index: int, batch: Batch) -> Resampler:
        features = np.stack([np.ones(len(batch)), *_features(self.view, self.names, index, batch)], axis=1)
        return Resampler(
            lambda weights: weights @ features,
            lambda sums: self.values(dict(zip(self.names, sums.T[1:], strict=True)), sums[:, 0]),
        )
