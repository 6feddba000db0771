"""The metrics of predicted quantiles."""

from dataclasses import replace
from functools import partial

import numpy as np

from truerate.engine.batch import Array
from truerate.engine.threads import lazy
from truerate.measures.mean_metric import Loss, LossSums, MeanMetric, Rows
from truerate.measures.metric import ANY, FROM_ZERO, LOWER, NEITHER, Group


class QuantileRows(Rows):
    """Its `summary` holds the levels of the quantiles."""

    @lazy
    def shortfall(self) -> Array:
        """Levels by rows: the outcome less the quantile."""
        return np.subtract(self.actual, self.predicted.T, order="C")

    @lazy
    def pinball(self) -> Array:
        losses = self.shortfall * self.summary[:, None]
        return np.maximum(losses, losses - self.shortfall, out=losses)


def _pinball_at(at: int, rows: QuantileRows) -> Array:
    return rows.pinball[at]


def _is_below(at: int, rows: QuantileRows) -> Array:
    return (rows.shortfall[at] <= 0).astype(float)


def _is_inside(rows: QuantileRows) -> Array:
    return ((rows.shortfall[0] >= 0) & (rows.shortfall[-1] <= 0)).astype(float)


def _interval_score(rows: QuantileRows) -> Array:
    """Winkler's, for tails of any two sizes."""
    return rows.pinball[0] / rows.summary[0] + rows.pinball[-1] / (1 - rows.summary[-1])


def _bad_miss(loss: Loss, sums: LossSums) -> Array:
    """An outcome well outside the quantiles costs several times the mean, and a small sample may have none."""
    return 4 * sums.totals[loss] / sums.weight


def _pinball(rows: QuantileRows) -> Array:
    return rows.pinball.mean(axis=0)


def is_crossed(quantiles: Array) -> Array:
    return np.less(quantiles.T[1:], quantiles.T[:-1], order="C").any(axis=0).astype(float)


_metric = partial(MeanMetric, group=Group("quantiles", "Quantiles and prediction intervals"))
# fmt: off
PINBALL, COVERAGE, WIDTH, _INTERVAL_SCORE, _CROSSING_RATE = QUANTILE_METRICS = (
    _metric("pinball", "Pinball loss", "How far the quantiles lie from the outcomes, averaged over the levels.",
            "mean max(τ·(actual−quantile), (τ−1)·(actual−quantile)), at the level τ", FROM_ZERO, LOWER,
            loss=_pinball, worst_row=partial(_bad_miss, _pinball)),
    _metric("coverage", "Coverage", "The share of outcomes between the outermost quantiles.",
            "mean [lower ≤ actual ≤ upper]", direction=NEITHER, transform="share", loss=_is_inside, no_model=None),
    _metric("width", "Width", "How far apart the outermost quantiles lie.", "mean (upper−lower)", ANY, LOWER,
            loss=lambda rows: rows.predicted[:, -1] - rows.predicted[:, 0]),
    _metric("interval_score", "Interval score", "The width, plus a penalty for each outcome outside.",
            "mean width + (lower−actual)₊/τ_lower + (actual−upper)₊/(1−τ_upper)", FROM_ZERO, LOWER,
            loss=_interval_score, worst_row=partial(_bad_miss, _interval_score)),
    _metric("crossing_rate", "Crossing rate", "The share of cases with a quantile above that of a higher level.",
            "mean [quantiles out of order]", direction=LOWER, transform="share", no_model=None,
            loss=lambda rows: is_crossed(rows.predicted)),
)
SHARE_BELOW = _metric("share_below", "Share below", "For each level, the share of outcomes at or below its quantile.",
                      "mean [actual ≤ quantile]", direction=NEITHER, transform="share", no_model=None,
                      loss=partial(_is_below, 0))
# fmt: on


def by_level(levels: int) -> list[MeanMetric]:
    """The pinball loss of each level, and then the share below each."""
    losses = [partial(_pinball_at, at) for at in range(levels)]
    return [
        *(replace(PINBALL, loss=loss, worst_row=partial(_bad_miss, loss)) for loss in losses),
        *(replace(SHARE_BELOW, loss=partial(_is_below, at)) for at in range(levels)),
    ]
