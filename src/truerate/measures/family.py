"""What all families of metrics share."""

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from types import MappingProxyType
from typing import Any, NamedTuple, TypeVar

import numpy as np

from truerate.engine import units
from truerate.engine.batch import Array, Batch
from truerate.engine.passes import Slices, Summary, UnitTotals
from truerate.errors import listing
from truerate.measures.metric import Metric
from truerate.stats.design import Design
from truerate.stats.intervals import Ends, Level

M = TypeVar("M", bound=Metric)


@dataclass
class Measured:
    """One metric of one model. Arrays have an entry per slice, or are slices by classes where there are labels."""

    metric: Metric
    value: Array
    reason: Array | None = None
    labels: tuple[str, ...] | None = None
    variance: Array | None = None
    ends: Ends | None = None
    # One name, or an array of them.
    method: Any = None
    # The effective rows behind the value. An AUC has the positives here and the negatives in `other_size`.
    size: Array | None = None
    other_size: Array | None = None
    # Student's degrees of freedom where groups limit them.
    freedom: Array | None = None
    # The weight behind the value, where that is not the slice's whole weight.
    mass: Array | None = None
    # Sets the ends from the value, variance and sizes, for a metric whose folds are averaged and not pooled.
    add_interval: "Callable[[Measured, Level], None] | None" = None

    def powered(self) -> tuple[Array, Array]:
        """The value and its variance on the scale on which slices are averaged: for a root, that of the mean."""
        assert self.variance is not None
        power = self.metric.power
        return self.value**power, self.variance * np.square(power * self.value ** (power - 1))

    def mapped(self, metric: Metric, offset: float, factor: float) -> "Measured":
        """The same estimate on another linear scale."""
        moved = replace(self, metric=metric, value=offset + factor * self.value)
        if self.variance is not None and self.ends is not None:
            low, high = (offset + factor * end for end in self.ends)
            moved.variance = self.variance * factor * factor
            moved.ends = (low, high) if factor > 0 else (high, low)
        return moved


def stacked(by_class: list[Measured], labels: tuple[str, ...]) -> Measured:
    """Join an estimate for each class into one whose arrays are slices by classes."""

    def column(arrays: list[Any]) -> Any:
        return None if arrays[0] is None else np.stack(arrays, axis=-1)

    arrays = ("value", "reason", "variance", "ends", "size", "other_size", "freedom")
    joined = {name: column([getattr(each, name) for each in by_class]) for name in arrays}
    if joined["ends"] is not None:
        joined["ends"] = tuple(joined["ends"])
    return Measured(
        by_class[0].metric,
        labels=labels,
        method=by_class[0].method,
        add_interval=by_class[0].add_interval,
        **joined,
    )


def undefined_reasons(*causes: tuple[Array, str]) -> Array:
    """For each entry, the first reason whose condition holds, or None."""
    reasons = np.full(causes[0][0].shape, None, dtype=object)
    for condition, reason in reversed(causes):
        reasons[condition] = reason
    return reasons


def left_out(undefined: Array, classes: tuple[str, ...]) -> Array:
    """For each slice, a reason that names the classes which an average had to leave out."""
    reasons = np.full(len(undefined), None, dtype=object)
    for index in np.flatnonzero(undefined.any(axis=1)):
        names = listing(classes[code] for code in np.flatnonzero(undefined[index]))
        reasons[index] = f"leaves out {names}, where it is undefined"
    return reasons


class Resampler(NamedTuple):
    """A family's bootstrap, in two stages so that only the first touches rows."""

    # From weights, as resamples by rows, to sums with the resamples along the first axis.
    sums: Callable[[Array], Array]
    finish: Callable[[Array], list[Measured]]


class Family:
    """Metrics that come from one summary of the rows. Without a design it gives values alone."""

    # Whether there are rows enough for a paired test.
    can_be_tested = True
    # For the ids of costs and gains, how far one typical case of the dearer class moves each slice's value.
    steps: Mapping[str, Array] = MappingProxyType({})

    def __init__(self, *measured: Measured) -> None:
        self.measured = list(measured)

    def add_influence(self, metric: Metric, totals: UnitTotals, scale: Array) -> None:
        """Add the influence values of an unlabelled metric, times each slice's scale."""
        raise NotImplementedError

    def as_mean(self, metric: Metric) -> "Family | None":
        """For a root or a ratio of a mean loss, a family in which the metric stands for that mean itself."""
        return None

    def resampler(self, index: int, batch: Batch) -> Resampler | None:
        """The bootstrap of one slice's rows; None where it does not hold."""
        return None

    def parts(self, metric: Metric) -> Callable[[Batch], Array] | None:
        """What each row adds to a sum of amounts, by weight; None where no row can add much more than another."""
        return None

    def release(self) -> None:
        """Let go of whatever takes memory by the row."""


def of_kind(metrics: Iterable[Metric], kind: type[M]) -> list[M]:
    return [metric for metric in metrics if isinstance(metric, kind)]


def over_groups(
    slices: Slices,
    influence: Callable[[int, Batch], Iterable[Array]],
    outputs: int,
    summarise: Summary = units.squares,
) -> Array:
    """`summarise` of the influence values summed by group, with the slices along the last axis."""
    totals = slices.unit_totals(outputs)
    totals.add_rows(influence)
    return np.moveaxis(totals.reduce(summarise), 0, -1)


def group_variances(
    slices: Slices, design: Design, influence: Callable[[int, Batch], Iterable[Array]], outputs: int
) -> tuple[Array, Array]:
    """Each output's variance over groups, as outputs by slices, and the sum of the groups' squared weights."""
    squares = over_groups(slices, partial(_with_ones, influence), outputs + 1)
    return design.of_groups(squares[:-1], slices.units()), squares[-1]


def _with_ones(
    influence: Callable[[int, Batch], Iterable[Array]], index: int, batch: Batch
) -> Iterator[Array]:
    yield from influence(index, batch)
    yield np.ones(len(batch))


def scaled(influence: Callable[[int, Any], Array], scale: Array, index: int, rows: Any) -> Array:
    """One output, times the slice's scale. A slice with no scale adds nothing, even if it is undefined."""
    values = influence(index, rows).reshape(1, -1)
    return values if scale[index] == 1 else values * scale[index] if scale[index] else np.zeros_like(values)


def slice_masses(slices: Slices) -> Array:
    """Three by slices: weight, squared weight and rows."""
    return np.array(slices.reduce(lambda _, batch: batch.masses(), operator.add)).T
