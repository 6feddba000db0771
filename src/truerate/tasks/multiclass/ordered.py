"""Weighted kappa, for classes that have an order."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from truerate.encoding.labels import is_number
from truerate.engine.batch import Array, Batch, Layout
from truerate.errors import InputError, flag, listing
from truerate.measures.mean_metric import Rows
from truerate.measures.means import Means
from truerate.measures.metric import SIGNED
from truerate.measures.ratio_metric import RatioMetric
from truerate.options import MetricOptions, as_list
from truerate.tasks.evaluator import Work
from truerate.tasks.multiclass.confusion import Confusion
from truerate.tasks.multiclass.matrix import ON_REQUEST_GROUP


def class_places(layout: Layout, options: MetricOptions) -> Array:
    """Each class's place in the order: that of `classes`, or else that of their numbers."""
    classes, listed = layout.classes, as_list(getattr(options, "classes", None))
    if layout.averaged:
        raise InputError(
            f"Weighted kappa needs the order of all classes, which are {listing(classes)}. "
            f"Give them all in {flag('classes')}, from lowest to highest."
        )
    # With probabilities, `classes` follows their columns, which a library has often sorted by the alphabet.
    has_columns = any(model.kind == "probabilities" for model in layout.models)
    if listed and not has_columns:
        return np.arange(len(classes), dtype=float)
    if all(map(is_number, classes)):
        return np.argsort(np.argsort([*map(float, classes)])).astype(float)
    remedy = "Write them as numbers"
    if hasattr(options, "classes"):
        remedy += (
            f", or give {'predicted labels, and ' * has_columns}{flag('classes')} from lowest to highest"
        )
    raise InputError(f"Weighted kappa needs an order, and that of {listing(classes)} is not known. {remedy}.")


class _Distances(NamedTuple):
    between: Array
    # Slices by classes: the mean distance from an actual class to the predictions, and the other way round.
    of_actual: Array
    of_predicted: Array
    # For each slice, the mean distance where outcomes and predictions are paired at random.
    by_chance: Array


def _distance(rows: Rows) -> Array:
    return rows.summary.between[rows.actual, rows.predicted]


def _by_chance(rows: Rows) -> Array:
    """A row's part in the distance by chance: that is the mean of these, and their spread is its influence."""
    found, at = rows.summary, rows.index
    return (found.of_actual[at] - found.by_chance[at]).take(rows.actual) + found.of_predicted[at].take(
        rows.predicted
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class WeightedKappa(RatioMetric):
    exponent: int

    def as_mean(self) -> None:
        """Each model has a denominator of its own."""


def weighted_kappa(metric: WeightedKappa, confusion: Confusion, places: Array, work: Work) -> Means:
    between = np.abs(places[:, None] - places) ** metric.exponent
    actual, predicted = (each / each.sum(axis=1, keepdims=True) for each in confusion.margins[1:])
    of_actual, predict = predicted @ between, confusion.predict
    found = _Distances(between, of_actual, actual @ between, (actual * of_actual).sum(axis=1))

    def view(index: int, batch: Batch) -> Rows:
        labels = Batch((predict(batch),), actual=batch.actual)
        return Rows(0, _NO_OPTIONS, found, index, labels)

    return Means(work.slices, view, [metric], work.design)


_NO_OPTIONS = MetricOptions()
_kappa = partial(
    WeightedKappa, bounds=SIGNED, group=ON_REQUEST_GROUP, loss=_distance, denominator=_by_chance,
    undefined="chance agreement is complete",
)  # fmt: skip
# `worst_row` leaves room in the interval for a miss by two places, which a small sample may lack.
# fmt: off
WEIGHTED_KAPPAS = (
    _kappa("kappa_linear", "Kappa, linear", "Kappa for ordered classes, where a miss counts by its distance.",
           "1−mean |i−j|/(the same by chance), of the classes' places", exponent=1, worst_row=lambda _: 2.0,
           prose="linear kappa", aliases=("linear_weighted_kappa",)),
    _kappa("kappa_quadratic", "Kappa, quadratic", "Kappa for ordered classes, where far misses count most.",
           "1−mean (i−j)²/(the same by chance), of the classes' places", exponent=2, worst_row=lambda _: 4.0,
           prose="quadratic kappa", aliases=("quadratic_weighted_kappa", "qwk")),
)
# fmt: on
