"""The metrics of a confusion matrix with several classes, and how a row moves them."""

from dataclasses import dataclass, fields
from typing import Any, Literal, NamedTuple, cast

import numpy as np

from truerate.engine.batch import Array, Layout
from truerate.measures import formula
from truerate.measures.metric import CASES, CountMetric, Group, Metric
from truerate.results.wording import in_prose
from truerate.tasks.classification.counts import COUNTS, gradients, named_cells


class Margins(NamedTuple):
    """A confusion matrix as its metrics need it. Classes lie along the last axis."""

    right: Array
    actual: Array
    predicted: Array

    def cells(self) -> Array:
        """Each class against the rest, with the four cells along the first axis."""
        fp, fn = self.predicted - self.right, self.actual - self.right
        total = self.actual.sum(axis=-1, keepdims=True)
        tn = total - self.actual - fp
        # Subtracting sums of weights can leave a rounding error in place of 0.
        return np.array([self.right, fp, fn, np.where(tn > 1e-14 * total, tn, 0.0)])


def _agreement_sums(margins: Margins) -> dict[str, Array]:
    right, actual, predicted = margins
    terms = {
        "right": right,
        "n": actual,
        "chance": actual * predicted,
        "actual": actual * actual,
        "predicted": predicted * predicted,
    }
    sums = {name: term.sum(axis=-1) for name, term in terms.items()}
    # With one predicted class this is n squared, whatever the order in which weights were added.
    only_one = np.count_nonzero(predicted, axis=-1) == 1
    sums["predicted"] = np.where(only_one, sums["n"] * sums["n"], sums["predicted"])
    return sums


def averaged_classes(layout: Layout) -> Array | None:
    """A mask of the classes that averages go over; None where that is all."""
    return np.isin(np.arange(len(layout.classes)), layout.averaged) if layout.averaged else None


def class_average(values: Array, sizes: Array | None) -> tuple[Array, Array]:
    """The mean over the classes where a value is defined, and each class's share in it."""
    defined = ~np.isnan(values)
    shares = defined * (1.0 if sizes is None else sizes)
    total = shares.sum(axis=-1, keepdims=True)
    return (np.where(defined, values, 0.0) * shares).sum(axis=-1) / total[..., 0], shares / total


@dataclass(frozen=True, eq=False, kw_only=True)
class MatrixMetric(Metric):
    """`among` marks the classes that an average goes over, where that is not all."""

    # Either arithmetic over the sums of `_agreement_sums`, or an average of each class's count metric.
    agreement: str = ""
    average: Literal["macro", "weighted", "micro"] | None = None
    of: CountMetric = CASES
    undefined: str = "no rows"
    # Whether it is measured against chance agreement, and so rests on fewer rows where one class dominates.
    beyond_chance: bool = False
    all_classes: bool = False

    def by_class(self, margins: Margins, among: Array | None) -> Array:
        values = formula.evaluate(self.of.tree, named_cells(margins.cells(), {}))
        return values if among is None or self.all_classes else np.where(among, values, np.nan)

    def averaged(self, margins: Margins, among: Array | None) -> tuple[Array, Array]:
        return class_average(
            self.by_class(margins, among), margins.actual if self.average == "weighted" else None
        )

    def value(self, margins: Margins, among: Array | None) -> Array:
        if self.average == "micro" and among is not None:
            return formula.evaluate(self.of.tree, named_cells((margins.cells() * among).sum(axis=-1), {}))
        if self.agreement:
            return formula.evaluate(formula.parse(self.agreement), _agreement_sums(margins))
        return self.averaged(margins, among)[0]

    def slopes(self, margins: Margins, among: Array | None) -> Margins:
        """A row's influence is `actual` at its class plus `predicted` at its prediction, plus `right` if they agree."""
        if self.average == "micro" and among is not None:
            summed = named_cells((margins.cells() * among).sum(axis=-1), {})
            tp, fp, fn, _ = gradients([self.of.tree], summed, {})[0][..., None] * among
            return Margins(tp - fp - fn, fn, fp)
        if self.agreement:
            by_sum = gradients([formula.parse(self.agreement)], _agreement_sums(margins), {})[0]
            right, n, chance, actual, predicted = by_sum[..., None]
            return Margins(
                right + np.zeros_like(margins.right),
                n + chance * margins.predicted + 2 * actual * margins.actual,
                chance * margins.actual + 2 * predicted * margins.predicted,
            )
        average, shares = self.averaged(margins, among)
        # Precision, recall, F1 and Jaccard's index ignore true negatives.
        tp, fp, fn, _ = (
            np.nan_to_num(gradients([self.of.tree], named_cells(margins.cells(), {}), {})[0]) * shares
        )
        if self.average == "weighted":
            lead = self.by_class(margins, among) - average[..., None]
            return Margins(tp - fp - fn, fn + np.nan_to_num(lead * shares / margins.actual), fp)
        return Margins(tp - fp - fn, fn, fp)


def _of_matrix(name: str, written: str, **how: Any) -> MatrixMetric:
    """A metric of two classes that keeps its meaning over several."""
    declared = {each.name: getattr(COUNTS[name], each.name) for each in fields(Metric)}
    declared["formula"] = written
    return MatrixMetric(**declared, **how)


def _averages(of: CountMetric, micro: str, group: Group) -> tuple[MatrixMetric, ...]:
    """`micro` is what the micro average over all classes comes to."""
    return tuple(
        MatrixMetric(f"{of.id}_{average}", f"{of.title}, {average}", f"{of.title} with {meaning}.", how.format(of.id),
                     group=group, counting="rate", prose=f"{average} {in_prose(of)}", of=of,
                     average=cast(Any, average), agreement=micro * (average == "micro"))
        for average, meaning, how in (
            ("macro", "every class counting the same", "mean of the classes' {}"),
            ("weighted", "each class counting by its size", "Σ (class's share)·(class's {})"),
            ("micro", "every case counting the same", "{} of the counts summed over classes"),
        )
    )  # fmt: skip


ON_REQUEST_GROUP = Group("classes_on_request", "Classes, on request")
AVERAGES_GROUP = Group("classes", "Averages over the classes")
# fmt: off
MATRIX_METRICS = (
    _of_matrix("accuracy", "right/n", agreement="right/n"),
    _of_matrix("error_rate", "wrong/n", agreement="(n-right)/n"),
    _of_matrix("balanced_accuracy", "mean of the classes' recall", average="macro", of=COUNTS["recall"],
               all_classes=True),
    _of_matrix("mcc", "correlation of the actual and predicted class indicators",
               agreement="(right*n-chance)/sqrt((n*n-actual)*(n*n-predicted))", beyond_chance=True,
               undefined="only one class is actual, or only one is predicted"),
    _of_matrix("kappa", "(accuracy−chance)/(1−chance)", agreement="(right*n-chance)/(n*n-chance)",
               beyond_chance=True, undefined="chance agreement is complete"),
    *(each for name in ("precision", "recall", "f1") for each in _averages(COUNTS[name], "right/n", AVERAGES_GROUP)),
)
# fmt: on
JACCARD_AVERAGES = _averages(COUNTS["jaccard"], "right/(2*n-right)", ON_REQUEST_GROUP)
