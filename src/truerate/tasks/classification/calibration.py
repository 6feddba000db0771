"""Whether probabilities can be taken at face value."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from truerate.engine.batch import Array, Batch
from truerate.engine.passes import Slices, UnitTotals
from truerate.measures.family import Family, Measured, group_variances, scaled, undefined_reasons
from truerate.measures.metric import ANY, FROM_ZERO, LOWER, NEITHER, Group, Metric
from truerate.results.rows import Record, records
from truerate.stats import intervals
from truerate.stats.design import Design
from truerate.tasks.classification.calibration_fit import EqualBins, Fit, fit_slices
from truerate.tasks.classification.logit_points import (
    CELLS_PER_LOGIT,
    CERTAIN,
    Forecasts,
    histogram,
    histogram_points,
    logits,
    odds_of,
)
from truerate.tasks.classification.smooth_calibration import smooth_curve

_metric = partial(Metric, group=Group("calibration", "Calibration"), needs="probabilities", reads=("clip",))
# fmt: off
CALIBRATION_METRICS = ERROR, SLOPE, INTERCEPT, RATIO = (
    _metric("ece", "Calibration error", "How far probabilities lie from observed rates, less what chance gives.",
            "mean |observed−predicted| over ten equal-count bins, debiased", direction=LOWER, symmetric=True),
    _metric("calibration_slope", "Calibration slope", "1 is right; below 1 the model is too sure of itself.",
            "b in logit P(positive) = a + b·logit(score)", ANY, NEITHER),
    _metric("calibration_intercept", "Calibration intercept", "0 is right; above 0 the probabilities run low.",
            "a in logit P(positive) = a + logit(score)", ANY, NEITHER),
    _metric("oe_ratio", "Observed over expected", "1 is right; above 1 there are more positives than predicted.",
            "Σ outcome / Σ probability", FROM_ZERO, NEITHER, reads=()),
)
# fmt: on
# In the order of their influence values.
_METRICS = (INTERCEPT, SLOPE, ERROR, RATIO)


class _Influences(NamedTuple):
    """All that a row's influence depends on."""

    forecasts: Forecasts
    clip: float | None
    fit: Fit
    bins: EqualBins

    def of_rows(self, index: int, batch: Batch) -> Iterator[Array]:
        """The influence values of each of `_METRICS`, and then of the mean residual."""
        fit, (probability, happened) = self.fit, self.forecasts(batch)
        odds, happened = odds_of(probability, self.clip), happened.astype(float)
        logit = logits(odds)
        certain = np.flatnonzero(np.abs(logit) >= CERTAIN)

        def residual(values: Array, factor: Any) -> Array:
            """The outcome less its fitted probability, times a factor. It overwrites the fitted odds against."""
            values += 1
            np.subtract(happened, np.reciprocal(values, out=values), out=values)
            values[certain] = 0
            return np.multiply(values, factor, out=values)

        (offset, slope), inverse = fit.lines[index], fit.inverse[index, 1]
        # In two halves, since the whole factor may overflow where the product does not.
        half = np.exp(-fit.intercepts[index] / 2)
        yield residual(
            np.multiply(np.divide(half, odds, out=odds), half, out=odds), 1 / fit.information[index]
        )
        yield residual(np.exp(-slope * logit - offset), inverse[0] + inverse[1] * logit)
        gap = self._gaps_at(index, np.rint(logit * CELLS_PER_LOGIT))
        centred = (happened - probability - gap) * (1 / fit.weight[index])
        yield np.sign(gap) * centred
        yield (happened - fit.observed[index] / fit.expected[index] * probability) * (1 / fit.expected[index])
        yield centred

    def _gaps_at(self, index: int, cells: Array) -> Array:
        # Counting the few edges below a cell is several times faster than searching for it.
        bins, cells = np.zeros(len(cells), np.int8), cells.astype(np.float32)
        for edge in self.bins.lowest_cell[index, 1:].tolist():
            bins += (cells >= edge).view(np.int8)
        return np.nan_to_num(self.bins.observed[index] - self.bins.predicted[index]).take(bins)


class Calibration(Family):
    def __init__(
        self, slices: Slices, forecasts: Forecasts, clip: float | None, design: Design | None
    ) -> None:
        found = slices.reduce(partial(histogram, forecasts, clip), lambda a, b: (a[0] + b[0], a[1] + b[1]))
        histograms, expected = zip(*found, strict=True)
        self._first_histogram = histograms[0]
        self.fit, self.bins = fit, bins = fit_slices(histograms, np.array(expected))
        self._influences = _Influences(forecasts, clip, fit, bins)

        noise, by_group = bins.squared / bins.weight**2, None
        self.freedom: Array | None = None
        if design is not None:
            noise = design.of_rows(noise)
            if design.grouped:
                by_group, squares = group_variances(slices, design, self._influences.of_rows, 5)
                self.freedom = fit.weight**2 / squares - 1
                of_rows = np.nansum(noise * bins.observed * (1 - bins.observed) * bins.weight**2, axis=1)
                noise = noise * np.fmax(by_group[4] * fit.weight**2 / of_rows, 1.0)[:, None]
        self.bin_size = 1 / noise

        partly = (fit.has_certain, "leaves out probabilities of exactly 0 or 1")
        no_line = (np.isnan(fit.lines[:, 0]), "the classes' scores do not overlap, so no line fits")
        no_shift = (np.isnan(fit.intercepts), "only one class has probabilities between 0 and 1")
        self.measured = [
            self._error(noise, design),
            Measured(INTERCEPT, fit.intercepts, undefined_reasons(no_shift, partly)),
            Measured(SLOPE, fit.lines[:, 1], undefined_reasons(no_line, partly)),
            Measured(RATIO, fit.ratios, undefined_reasons((np.isnan(fit.ratios), "every probability is 0"))),
        ]
        if design is not None:
            self._add_intervals(design, by_group)

    def _add_intervals(self, design: Design, by_group: Array | None) -> None:
        fit, freedom = self.fit, self.freedom
        rows, variances = design.rows(fit.weight, fit.squared), design.of_rows(fit.squares.T)
        self.design_effect = (
            1.0 if by_group is None else float(np.fmax(by_group[0, 0] / variances[0, 0], 1.0))
        )
        variances = variances if by_group is None else np.maximum(variances, by_group[[0, 1, 3]])
        critical = design.level.critical(rows - 2 if freedom is None else freedom)
        for each, variance in zip(self.measured[1:], variances, strict=True):
            reach = critical * np.sqrt(variance)
            each.variance, each.ends, each.method = (
                variance,
                (each.value - reach, each.value + reach),
                "sandwich t",
            )
        # The ratio is the observed share over a known one, so few positives get a proportion's interval.
        share, mean = (fit.observed / fit.weight).clip(0, 1), fit.expected / fit.weight
        size = intervals.effective_size(share, variances[2] * mean * mean, 4 * rows, rows)
        low, high = intervals.proportion(share, size, design.level, freedom)
        self.measured[3].ends, self.measured[3].method = (low / mean, high / mean), "Wilson"
        for each in self.measured:
            each.size, each.freedom = rows, freedom

    def _error(self, noise: Array, design: Design | None) -> Measured:
        bins, weight = self.bins, self.fit.weight
        share, gap = bins.weight / weight[:, None], np.abs(bins.observed - bins.predicted)
        chance = np.maximum(noise * bins.predicted * (1 - bins.predicted), 1e-300)
        # This term has the mean that |gap| has under perfect calibration, and vanishes where a gap is real.
        excess = 2 * np.sqrt(chance / np.pi) * np.exp(-gap * gap / (2 * chance))
        value = np.where(weight > 0, np.maximum(np.nansum(share * (gap - excess), axis=1), 0.0), np.nan)
        error = Measured(ERROR, value, undefined_reasons((weight == 0, "no rows")))
        if design is not None:
            spread = np.maximum(chance, noise * bins.observed * (1 - bins.observed))
            error.variance = np.nansum(share * share * spread, axis=1)
            reach = design.level.critical(self.freedom) * np.sqrt(error.variance)
            # The corrected value runs low and the plain one high, so each gives the end on its own side.
            error.ends = (
                np.maximum(value - reach, 0.0),
                np.minimum(np.nansum(share * gap, axis=1) + reach, 1.0),
            )
            error.method = "debiased normal"
        return error

    def reliability(self, level: intervals.Level) -> list[dict[str, Any]]:
        """The first slice's observed and predicted rates, bin by bin."""
        bins, freedom = self.bins, None if self.freedom is None else self.freedom[0]
        ends = intervals.proportion(bins.observed[0].clip(0, 1), self.bin_size[0], level, freedom)
        columns = np.array([bins.predicted[0], bins.observed[0], *ends, bins.weight[0]])[
            :, bins.weight[0] > 0
        ]
        return records(**dict(zip(("score", "observed", "low", "high", "cases"), columns, strict=True)))

    def curve(self, design: Design) -> list[Record]:
        """The first slice's smooth curve, with its band."""
        points = histogram_points([self._first_histogram]).uncertain()
        freedom = None if self.freedom is None else self.freedom[0]
        squared = design.of_rows(points.squared) * self.design_effect
        return smooth_curve(
            points.logit, points.happened, points.weight, squared, design.level.critical(freedom)
        )

    def add_influence(self, metric: Metric, totals: UnitTotals, scale: Array) -> None:
        influences, output = self._influences.of_rows, _METRICS.index(metric)
        totals.add_rows(
            partial(scaled, lambda index, batch: next(islice(influences(index, batch), output, None)), scale)
        )
