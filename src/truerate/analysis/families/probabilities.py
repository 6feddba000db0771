"""Measures of predicted probabilities."""

import operator
from collections.abc import Collection
from functools import partial

import numpy as np

from truerate.analysis.families.base import Design, is_wanted
from truerate.analysis.families.means import Form, Means
from truerate.errors import flag
from truerate.measures import losses
from truerate.options import MetricOptions
from truerate.summaries.batch import Array, Batch
from truerate.summaries.passes import Slices
from truerate.summaries.threads import lazy

_FORMS: dict[str, tuple[str, Form]] = {
    "log_loss": ("surprise", "mean"),
    "log_score": ("surprise", "negated"),
    "log_lift": ("lift", "mean"),
    "brier": ("shortfall", "mean"),
    "probability_rmse": ("shortfall", "root"),
    "pass": ("passes", "total"),
    "fail": ("passes", "rest"),
    "pass_rate": ("passes", "share"),
}
_OF_SEVERAL_CLASSES: dict[str, tuple[str, Form]] = {
    "brier": ("brier", "mean"),
    "top_k_accuracy": ("in_top", "share"),
}


class _Rows:
    def __init__(
        self, model: int, options: MetricOptions, log_shares: Array, index: int, batch: Batch
    ) -> None:
        self.actual, self.prediction = batch.actual, batch.predictions[model]
        self.options, self.log_shares, self.index = options, log_shares, index

    @lazy
    def truth(self) -> Array:
        return losses.true_class_probability(self.actual, self.prediction)

    @lazy
    def surprise(self) -> Array:
        return losses.surprise(self.truth, self.options.clip)

    @property
    def lift(self) -> Array:
        lift = (-self.log_shares[self.index]).take(self.actual)
        return np.subtract(lift, self.surprise, out=lift)

    @property
    def shortfall(self) -> Array:
        return losses.squared_shortfall(self.actual, self.prediction)

    @property
    def brier(self) -> Array:
        return losses.brier_over_classes(self.actual, self.prediction)

    @property
    def passes(self) -> Array:
        return losses.passes(self.actual, self.prediction, self.truth, self.options.state_threshold)

    @property
    def in_top(self) -> Array:
        return losses.in_top(self.prediction, self.truth, self.options.top_k)

    @property
    def impossible(self) -> Array:
        return self.truth == 0


class Probabilities(Means):
    def __init__(
        self,
        slices: Slices,
        model: int,
        class_weights: Array,
        options: MetricOptions,
        design: Design | None,
        wanted: Collection[str] | None = None,
        *,
        binary: bool,
    ) -> None:
        """`class_weights` is slices by classes."""
        log_shares = np.log(class_weights / class_weights.sum(axis=1, keepdims=True))
        parameters = MetricOptions(
            clip=options.clip, state_threshold=options.state_threshold, top_k=options.top_k
        )
        view = partial(_Rows, model, parameters, log_shares)
        also = ("surprise",) if design is not None and is_wanted(wanted, "log_lift") else ()
        super().__init__(
            slices, view, _FORMS if binary else _FORMS | _OF_SEVERAL_CLASSES, design, wanted, also
        )
        infinite = [each for each in self.measured if np.isinf(each.value).any()]
        if infinite:
            counts = slices.reduce(
                lambda index, batch: batch[view(index, batch).impossible].rows, operator.add
            )
            for each in infinite:
                assert each.reason is not None
                for index in np.flatnonzero(np.isinf(each.value)):
                    rows = f"{counts[index]:,.0f} row" + ("" if counts[index] == 1 else "s")
                    each.reason[index] = (
                        f"the true class has probability 0 in {rows}; {flag('clip')} bounds it"
                    )

    def worst_row(self, name: str) -> Array | float:
        if name not in ("surprise", "lift"):
            return 2.0 if name == "brier" else 1.0
        # A row that is scored like one of another class gets less for its own than the model typically withholds.
        surprise = 1 - np.log(np.clip(self.totals["surprise"] / self.weight, 0.1 / self.rows, 0.5))
        return surprise if name == "surprise" else -surprise
