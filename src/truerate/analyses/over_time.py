"""Measuring every model period by period, and testing whether it changed."""

import math
from functools import partial
from typing import cast

import numpy as np

from truerate.analyses.causes import cause_of
from truerate.analyses.periods import Periods
from truerate.analyses.reference import Reference
from truerate.analyses.samples import Samples
from truerate.engine.batch import Array, Batch
from truerate.engine.passes import Slices
from truerate.measures.drift import stability
from truerate.measures.family import Measured, slice_masses
from truerate.measures.metric import Metric
from truerate.results.data import ReportData
from truerate.results.long_table import write
from truerate.results.rows import FEWEST_ROWS, Record, record, records
from truerate.stats.change_points import Change, Series, find_changes
from truerate.stats.design import Design
from truerate.tasks.evaluator import Evaluator

# Below this p-value, the periods are said to differ by more than sampling explains.
_UNEVEN = 0.005


def _on_side(periods: Periods, split: int, is_after: bool, batch: Batch) -> Array:
    return (batch.columns["time"] >= periods.starts[split]) == is_after


def _series(each: Measured, rows: Array) -> Series | None:
    """The series of the periods with rows enough; None where they are fewer than two.

    A period's own variance goes up and down with its value, so the test starts from what its size alone implies.
    """
    if each.variance is None or each.size is None:
        return None
    (value, variance), size, fewest = each.powered(), each.size, each.size
    if each.other_size is not None:
        size, fewest = 1 / (1 / size + 1 / each.other_size), np.minimum(size, each.other_size)
    # Other metrics than AUC run high or low in tiny samples, so a change of size would pass for one of the model.
    usable = np.isfinite(value + variance) & (
        fewest >= (1.5 if each.metric.counting == "auc" else FEWEST_ROWS)
    )
    position = np.flatnonzero(usable & (rows >= FEWEST_ROWS))
    if len(position) < 2:
        return None
    value, variance, size = value[position], variance[position], size[position]
    plain, of_one = value, (variance * size) @ size / size.sum()
    if not each.metric.counting and each.metric.bounds[0] == 0 and (mean := value @ size / size.sum()) > 0:
        # A mean of losses is skewed as a gamma variable is, and its cube root is not (Wilson and Hilferty).
        value = np.cbrt(value / mean) * (1 + np.minimum(of_one / mean**2 / size, 1.0) / 9)
        variance = np.nan_to_num(variance / plain**2) * value**2 / 9
        of_one = (variance * size) @ size / size.sum()
    if each.metric.counting:
        # Periods that are all right or all wrong show no spread, and neither does a rare error.
        floor, ceiling = each.metric.bounds
        of_one = max(of_one, (ceiling - floor) ** 2 / size.sum())
    of_one = max(of_one, 1e-24 * np.mean(value * value), 1e-300)
    return Series(position, value, of_one / size, variance, plain)


class OverTime:
    def __init__(self, samples: Samples, design: Design, alpha: float, single_alpha: float) -> None:
        """The two levels are those of each model's test of a lasting change, and of all its single periods."""
        self.periods, self.rows = cast(Periods, samples.periods), cast(Slices, samples.in_periods)
        self.everything = cast(Slices, samples.with_pending)
        self.design, self.alphas = design, (alpha, single_alpha)
        by_period = self.periods.code, len(self.periods.names)
        self.slices = self.rows.split(*by_period)
        self.with_pending = self.slices if self.everything is self.rows else self.everything.split(*by_period)
        self.known = slice_masses(self.slices)[2]
        self.predicted = slice_masses(self.with_pending)[2]
        self.first_period = samples.first_period

    def measure(
        self,
        report: ReportData,
        model: str,
        evaluator: Evaluator,
        metric: Metric,
        reference: Reference | None,
    ) -> None:
        names, results = self.periods.names, evaluator.measure(self.slices, self.design)
        if reference:
            drift = reference.stability(self.with_pending, self.design)
        else:
            drift = stability(self.with_pending, evaluator.score_bins(self.everything), self.design)
        write(report.estimates, model, results.measured, self.known, period=names)
        write(report.estimates, model, [drift], self.predicted, period=names)
        if not (found := results.find(metric)):
            return
        each, blank = found[1], np.full(len(names), np.nan)
        known = results if self.with_pending is self.slices else None
        expected = evaluator.expected(self.with_pending, metric, reference and reference.recalibration, known)
        results.release()
        flags = self._flags()
        if (series := _series(each, self.known)) is not None:
            change, singles, evenness = find_changes(series, *self.alphas)
            for position, statistic in singles.items():
                flags[position] = "better" if statistic * metric.direction > 0 else "worse"
            row = self._change_row(change, evaluator, each.metric)
            report.add_rows(
                "changes", model, [row | {"periods": len(series.value), "uneven": evenness < _UNEVEN}]
            )
        value = np.where(self.known > 0, each.value, np.nan)
        low, high = (np.where(np.isfinite(value), end, np.nan) for end in each.ends or (blank, blank))
        rows = records(
            period=names,
            part=["reference" if at < self.first_period else "all" for at in range(len(names))],
            n=self.known.astype(np.int64),
            pending=(self.predicted - self.known).astype(np.int64),
            metric=[metric.id] * len(names),
            value=value,
            low=np.minimum(low, value),
            high=np.maximum(high, value),
            expected=np.where(self.predicted > 0, expected, np.nan),
            psi=drift.value,
            flag=flags,
        )
        report.add_rows("periods", model, rows)

    def _flags(self) -> list[str | None]:
        is_part = np.zeros(len(self.known), bool)
        is_part[0] = self.periods.part[0]
        is_part[-1] |= self.periods.part[1]
        return [
            "empty" if not predicted else "pending" if not known else "part" if part else None
            for known, predicted, part in zip(self.known, self.predicted, is_part, strict=True)
        ]

    def _change_row(self, change: Change, evaluator: Evaluator, metric: Metric) -> Record:
        names, is_real = self.periods.names, change.reach < abs(change.after - change.before)
        levels = np.clip([change.before, change.after], *np.power(metric.bounds, metric.power))
        before, after = levels ** (1 / metric.power)
        # A root's difference is that of the squares over the sum of the roots.
        scale = 1.0 if metric.power == 1 else 1 / (before + after)
        difference = after - before
        reach = change.reach * (abs(difference / (change.after - change.before)) if difference else scale)
        row = record(
            metric=metric.id,
            direction=("better" if difference * metric.direction > 0 else "worse") if is_real else None,
            kind=change.kind,
            since=names[change.start],
            earliest=names[change.earliest],
            latest=names[change.latest],
            before=before,
            after=after,
            low=difference - reach,
            high=difference + reach,
            p_value=change.p_value,
            detectable=change.detectable * scale,
        )
        return row | self._cause(change.split if is_real else None, evaluator, metric)

    def _cause(self, split: int | None, evaluator: Evaluator, metric: Metric) -> Record:
        """Why it changed, from the rows before the period `split` and those since. The first recalibrate the model."""
        if split is None:
            return record(split=None, expected_change=math.nan, psi=math.nan, cause=None)
        sides = [self.rows.where(partial(_on_side, self.periods, split, side)) for side in (False, True)]
        recalibration, expected_change, cause = evaluator.recalibration(sides[0]), math.nan, None
        if recalibration is not None:
            before, after = (evaluator.measure(side, self.design, metric) for side in sides)
            expected_change = float(
                evaluator.expected(sides[1], metric, recalibration, after)[0]
                - evaluator.expected(sides[0], metric, recalibration, before)[0]
            )
            se = math.sqrt(sum(cast(Array, each[metric].variance)[0] for each in (before, after)))
            change = after[metric].value[0] - before[metric].value[0]
            cause = cause_of(change, se, expected_change, self.design.level)
        drift = stability(sides[1], evaluator.score_bins(sides[0]), None).value[0]
        return record(
            split=self.periods.names[split], expected_change=expected_change, psi=drift, cause=cause
        )
