"""The metrics of predicted probabilities that are means over the rows."""

import math
import operator
from functools import partial
from typing import Any

import numpy as np

from truerate.engine.batch import Array
from truerate.engine.passes import Slices
from truerate.engine.threads import lazy
from truerate.errors import flag
from truerate.measures.mean_metric import LossSums, MeanMetric, Rows
from truerate.measures.means import Means
from truerate.measures.metric import ANY, FROM_ZERO, LOWER, Group
from truerate.results.wording import counted
from truerate.tasks.classification import losses


class ProbabilityRows(Rows):
    """`summary` is the logarithm of each class's share, as slices by classes."""

    @lazy
    def truth(self) -> Array:
        return losses.true_class_probability(self.actual, self.predicted)

    @lazy
    def surprise(self) -> Array:
        return losses.surprise(self.truth, self.options.clip)


def _surprise(rows: ProbabilityRows) -> Array:
    return rows.surprise


def _lift(rows: ProbabilityRows) -> Array:
    lift = (-rows.summary[rows.index]).take(rows.actual)
    return np.subtract(lift, rows.surprise, out=lift)


def _shortfall(rows: ProbabilityRows) -> Array:
    return losses.squared_shortfall(rows.actual, rows.predicted)


def _passes(rows: ProbabilityRows) -> Array:
    return losses.passes(rows.batch, rows.predicted, rows.truth, rows.options.state_threshold)


def _worst_surprise(sums: LossSums) -> Array:
    # A badly wrong row gives its class about the probability that a typical row leaves for the other classes.
    return 1 - np.log(np.clip(sums.totals[_surprise] / sums.weight, 0.1 / sums.rows, 0.5))


probability_metric = partial(MeanMetric, group=Group("probabilities", "Probabilities"), needs="probabilities")
_log = partial(probability_metric, reads=("clip",), worst_row=_worst_surprise)
_squared = partial(probability_metric, direction=LOWER, loss=_shortfall, worst_row=lambda _: 1.0)
_passing = partial(probability_metric, loss=_passes, reads=("state_threshold",), no_model=None)
_passing_count = partial(_passing, has_interval=False, shown_as="amount")

# fmt: off
PROBABILITY_METRICS = (
    _log("log_loss", "Log loss", "How surprised the model is by the outcomes.",
         "−mean ln p, with p given to the true class", FROM_ZERO, LOWER, loss=_surprise),
    _log("log_score", "Log score", "The negative of log loss.", "mean ln p", (-math.inf, 0.0),
         loss=_surprise, transform="negated"),
    _log("log_lift", "Log lift", "How much better the probabilities are than the classes' shares.",
         "mean ln(p / share of the true class)", ANY, loss=_lift, also_for_interval=(_surprise,), no_model=0.0),
    _squared("brier", "Brier score", "The mean squared error of the probabilities.",
             "mean (probability−outcome)², summed over several classes", (0.0, 2.0), prose="Brier score",
             symmetric=True),
    _squared("probability_rmse", "Probability RMSE", "How far the true class's probability falls short of 1.",
             "√mean (1−p)²", transform="root"),
    _passing_count("pass", "Pass", "Cases whose likeliest class is true and above the state threshold.",
                   "count of passing cases", FROM_ZERO, transform="total", aliases=("passed",)),
    _passing_count("fail", "Fail", "Cases that do not pass.", "n−pass", FROM_ZERO, LOWER, transform="rest",
                   aliases=("failed",)),
    _passing("pass_rate", "Pass rate", "The share of cases that pass.", "pass/n", transform="share"),
)
# fmt: on


def _brier(rows: ProbabilityRows) -> Array:
    """Each row's Brier score, summed over the classes even where there are two."""
    if rows.predicted.ndim == 1:
        return 2 * _shortfall(rows)
    return losses.brier_over_classes(rows.actual, rows.predicted)


def _beyond_expected(rows: ProbabilityRows) -> Array:
    """The Brier score less its expectation, which is 0 on average for true probabilities (Spiegelhalter)."""
    p = rows.predicted.astype(float, copy=False)
    return _brier(rows) - (2 * p * (1 - p) if p.ndim == 1 else 1 - np.einsum("ij,ij->i", p, p))


def _residual(rows: ProbabilityRows) -> Array:
    """The outcome less its probability (the likeliest class's, of several). It shows a bias even near a half."""
    if rows.predicted.ndim == 1:
        return rows.actual - rows.predicted.astype(float, copy=False)
    likeliest = rows.predicted.max(axis=1).astype(float, copy=False)
    return (losses.likeliest(rows.batch, rows.predicted) == rows.actual) - likeliest


CALIBRATION_CHECKS = [
    MeanMetric("", "", "", "", ANY, loss=loss) for loss in (_beyond_expected, _residual, _brier)
]


def explain_infinite(means: Means, slices: Slices) -> None:
    """Give each infinite loss its cause."""
    if infinite := [each for each in means.measured if np.isinf(each.value).any()]:
        view: Any = means.view
        counts = slices.reduce(lambda index, batch: batch[view(index, batch).truth == 0].rows, operator.add)
        for each in infinite:
            assert each.reason is not None
            for index in np.flatnonzero(np.isinf(each.value)):
                rows = counted(counts[index], "row")
                each.reason[index] = f"the true class has probability 0 in {rows}; {flag('clip')} bounds it"
