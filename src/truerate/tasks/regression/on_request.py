"""The metrics of predicted numbers that take passes or logarithms of their own."""

import math
import operator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from truerate.engine.batch import Array, Batch
from truerate.engine.passes import Slices
from truerate.engine.quantiles import quantiles
from truerate.engine.sums import dot
from truerate.measures.family import Family, Measured
from truerate.measures.mean_metric import MeanMetric
from truerate.measures.metric import FROM_ZERO, LOWER, Group, Metric
from truerate.measures.ratio_metric import RatioMetric
from truerate.tasks.regression.heavy_tails import VarianceRatio, unseen_square
from truerate.tasks.regression.median import error_sizes
from truerate.tasks.regression.metrics import ErrorRows, absolute_error
from truerate.tasks.regression.summary import RegressionSummary


class Centres(NamedTuple):
    """Each slice's mean and median outcome and mean error: the `Rows.summary` for the metrics in `CENTRED`."""

    mean: Array
    median: Array | None
    mean_error: Array | None


def median_outcomes(slices: Slices, summary: RegressionSummary) -> Array:
    return quantiles(slices, lambda batch: batch.actual, np.full((len(slices), 1), 0.5), summary.rows)[:, 0]


def centres(slices: Slices, model: int, summary: RegressionSummary, metrics: list[MeanMetric]) -> Centres:
    def errors(_: int, batch: Batch) -> float:
        return dot(batch.mass(), batch.predictions[model] - batch.actual)

    return Centres(
        # Rounding must not give a constant outcome a spread.
        summary.mean.clip(*summary.actual.T),
        median_outcomes(slices, summary) if _D2_ABSOLUTE in metrics else None,
        np.array(slices.reduce(errors, operator.add)) / summary.weight if _EXPLAINED in metrics else None,
    )


def largest_errors(slices: Slices, model: int) -> Family:
    found = slices.reduce(lambda _, batch: error_sizes(model, batch).max(initial=-np.inf), max)
    return Family(Measured(MAX_ERROR, np.where(np.isfinite(found), found, np.nan)))


def _outcome_size(rows: ErrorRows) -> Array:
    return np.abs(rows.actual)


def _from_median(rows: ErrorRows) -> Array:
    return np.abs(rows.actual - rows.summary.median[rows.index])


def _outcome_spread(rows: ErrorRows) -> Array:
    return np.square(rows.actual - rows.summary.mean[rows.index])


def _error_spread(rows: ErrorRows) -> Array:
    return np.square(rows.error - rows.summary.mean_error[rows.index])


def _poisson(rows: ErrorRows) -> Array:
    actual, predicted = rows.actual, rows.predicted
    half = np.where(actual > 0, actual * np.log(actual / predicted), 0.0) + rows.error
    return np.where((actual >= 0) & (predicted > 0), 2 * np.maximum(half, 0.0), np.nan)


def _gamma(rows: ErrorRows) -> Array:
    ratio = rows.actual / rows.predicted
    return np.where(rows.predicted > 0, 2 * np.maximum(ratio - 1 - np.log(ratio), 0.0), np.nan)


_GROUP = Group("numbers_on_request", "Errors, on request")
_error = partial(MeanMetric, bounds=FROM_ZERO, direction=LOWER, group=_GROUP)
_SKILL: dict[str, Any] = {"bounds": (-math.inf, 1.0), "group": _GROUP, "undefined": "the outcome is constant"}

# fmt: off
MAX_ERROR = Metric("max_error", "Largest error", "The worst miss. More rows bring a worse one, so it has no interval.",
                   "max |predicted−actual|", FROM_ZERO, LOWER, group=_GROUP, has_interval=False)
_EXPLAINED = VarianceRatio("explained_variance", "Explained variance", "R² with a constant bias forgiven.",
                           "1−var(predicted−actual)/var(actual)", loss=_error_spread, denominator=_outcome_spread,
                           **_SKILL)
_D2_ABSOLUTE = RatioMetric("d2_absolute_error", "D², absolute error", "The share of the median's MAE that is removed.",
                           "1−Σ|predicted−actual|/Σ|median−actual|", loss=absolute_error, denominator=_from_median,
                           prose="D² of the absolute error", **_SKILL)
CENTRED: tuple[MeanMetric, ...] = (_EXPLAINED, _D2_ABSOLUTE)
ON_REQUEST = (
    RatioMetric("wape", "WAPE", "All errors as a share of all outcomes. Outcomes of 0 do no harm.",
                "Σ|predicted−actual|/Σ|actual|", FROM_ZERO, LOWER, group=_GROUP, loss=absolute_error,
                denominator=_outcome_size, is_skill=False, undefined="every outcome is 0", no_model="constant"),
    *CENTRED,
    _error("poisson_deviance", "Poisson deviance", "The error of predicted counts.",
           "mean 2(actual·ln(actual/predicted)−actual+predicted)", loss=_poisson, prose="Poisson deviance",
           worst_row=partial(unseen_square, _poisson),
           undefined="an outcome is negative, or a prediction is 0 or less"),
    _error("gamma_deviance", "Gamma deviance", "The error of positive amounts, by their ratio.",
           "mean 2(ln(predicted/actual)+actual/predicted−1)", loss=_gamma, worst_row=partial(unseen_square, _gamma),
           undefined="an outcome or a prediction is 0 or less"),
    MAX_ERROR,
)
# fmt: on
