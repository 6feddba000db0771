"""Comparing each model with the reference: an earlier span, a named sample or a saved report."""

import math
from typing import Any

import numpy as np

from truerate.analyses.causes import cause_of
from truerate.engine.passes import Slices
from truerate.errors import InputError, flag, quoted
from truerate.measures.drift import Bins, stability
from truerate.measures.family import Measured, slice_masses, undefined_reasons
from truerate.measures.metric import PSI, Metric
from truerate.results.data import ReportData
from truerate.results.estimates import Estimate, Key
from truerate.results.long_table import write
from truerate.results.rows import Record, record
from truerate.stats.design import Design
from truerate.stats.intervals import Level
from truerate.stats.significance import two_sided
from truerate.tasks.evaluator import Evaluator


def independent_difference(
    own: Estimate, other: Estimate, stretch: float = 1.0
) -> tuple[float, float, float]:
    """The difference of two independent estimates and its ends, from their own (Zou and Donner's MOVER)."""
    difference = own.value - other.value
    below = math.hypot(own.value - own.low, other.high - other.value)
    above = math.hypot(own.high - own.value, other.value - other.low)
    return difference, difference - stretch * below, difference + stretch * above


class Reference:
    """One model's results on the reference. Making one writes them to the report, as the part "reference"."""

    def __init__(
        self,
        report: ReportData,
        model: str,
        evaluator: Evaluator,
        source: Slices | ReportData,
        design: Design,
    ) -> None:
        self.report, self.model, self.evaluator, self.source = report, model, evaluator, source
        self.bins: Bins | None
        if isinstance(source, ReportData):
            # A model that the saved report lacks is compared with the one that ranked first there.
            self.name = model if model in source.models else source.tables["ranking"][0]["model"]
            self._copy(source)
            self.bins = evaluator.saved_score_bins(source, self.name)
            self.recalibration = evaluator.saved_recalibration(source, self.name)
        else:
            self.name, results = model, evaluator.measure(source, design)
            write(report.estimates, model, results.measured, slice_masses(source)[2], "reference")
            self.bins, self.recalibration = evaluator.score_bins(source), evaluator.recalibration(source)

    def _copy(self, saved: ReportData) -> None:
        ours: Any = self.report.settings
        theirs: Any = saved.settings
        for name in ("positive", "lower_is_positive"):
            if _plain(ours.get(name)) != _plain(theirs.get(name)):
                raise InputError(
                    f"{flag(name)} is {quoted(theirs.get(name, False))} in the reference, but "
                    f"{quoted(ours.get(name, False))} here. Give a report on the same outcome."
                )
        stretch = Level(ours["confidence"]).z / Level(theirs["confidence"]).z
        for metric in self.evaluator.metrics:
            part = saved.decisive(metric.id, self.name)[0]
            if (found := saved.estimates.find(Key(self.name, metric.id, part))) is None:
                continue
            if differing := [name for name in metric.reads if ours.get(name) != theirs.get(name)]:
                found = Estimate(math.nan, reason=f"the reference has another {differing[0]}")
            elif ours.get("levels") != theirs.get("levels"):
                found = Estimate(math.nan, reason="the reference has quantiles at other levels")
            low, high = np.clip(
                [found.value + (end - found.value) * stretch for end in found[2:4]], *metric.bounds
            )
            cells = vars(found) if stretch == 1 else vars(found) | {"low": float(low), "high": float(high)}
            self.report.estimates.extend(1, model=self.model, metric=metric.id, part="reference", **cells)

    def stability(self, slices: Slices, design: Design | None) -> Measured:
        if self.bins is None:
            blank = np.full(len(slices), np.nan)
            return Measured(
                PSI, blank, undefined_reasons((np.isnan(blank), "the saved report holds no scores"))
            )
        return stability(slices, self.bins, design)

    def compare(self, rows: Slices, metrics: list[Metric], design: Design, tested: Level) -> list[Record]:
        """The first metric is the one that the verdict tests, and its interval is at that test's level."""
        report, model, level = self.report, self.model, design.level
        write(report.estimates, model, [self.stability(rows, design)], slice_masses(rows)[2])
        found = []
        for metric in metrics:
            other = report.estimates.find(Key(model, metric.id, "reference"))
            if other is None or not metric.has_interval:
                continue
            own, is_tested = report.decisive(metric.id, model)[1], metric is metrics[0]
            difference, low, high = independent_difference(own, other)
            se = np.float64(difference - low if difference > 0 else high - difference) / level.z
            _, low, high = independent_difference(own, other, tested.z / level.z if is_tested else 1.0)
            expected, cause = math.nan, None
            if is_tested:
                expected = float(self.evaluator.expected(rows, metric, self.recalibration)[0])
                if (low > 0 or high < 0) and self.recalibration is not None:
                    cause = cause_of(difference, se, expected - self._expected_there(metric, other), level)
            found.append(
                record(
                    reference_model=self.name, metric=metric.id, value=own.value, reference=other.value,
                    difference=difference, low=low, high=high, p_value=float(two_sided(difference, se)),
                    expected=expected, cause=cause, reason=(own.reason or other.reason) if math.isnan(low) else None,
                )
            )  # fmt: skip
        return found

    def _expected_there(self, metric: Metric, measured: Estimate) -> float:
        if isinstance(self.source, ReportData):
            return measured.value
        return float(self.evaluator.expected(self.source, metric, self.recalibration)[0])


def _plain(setting: object) -> str:
    """True, yes and 1 are one class, however a file spelt it."""
    text = str(setting).casefold()
    return "1" if text in ("true", "yes", "1.0") else text
