"""Paired comparisons on the same rows: of models with each other, and of the best one with using no model."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from truerate.engine.batch import Array
from truerate.engine.passes import Slices, UnitTotals
from truerate.engine.threads import lazy
from truerate.engine.units import squares, squares_and_cubes
from truerate.errors import InputError
from truerate.measures.family import Family
from truerate.measures.interval_kinds import BOOTSTRAP, bootstrap_spread
from truerate.measures.metric import Metric
from truerate.measures.model_metrics import ModelMetrics
from truerate.measures.registry import METRICS
from truerate.results.data import ReportData
from truerate.results.estimates import Estimate
from truerate.results.rows import Comparison, record
from truerate.stats import intervals, power, significance
from truerate.stats.design import TOO_FEW_UNITS, TUNING_INFLATION, Design, unbiased
from truerate.stats.intervals import Level
from truerate.tasks.evaluator import Evaluator

# Learners that share training rows differ by chance more than their test rows alone suggest. Averaging over
# repeats shrinks the rows' variance, but not that part.
_LEARNER_INFLATION, _REPEATED_INFLATION = 1.35, 1.75
# With this many rows, a gap of this many times the interval's reach is real however the rows pair up.
_PLAIN_ROWS, _PLAIN_GAP = 10_000, 10
# Beyond this many rows, the t test is as good as the exact one.
_MOST_EXACT = 10**8


class _Test(NamedTuple):
    method: str
    se: float
    p_value: float
    # From a confidence level to how far the interval reaches below the difference, and above it.
    reach: Callable[[Level], tuple[float, float]]
    # Where another test gave the p-value, that one.
    deciding: "_Test | None" = None


def _difference(value: float, other: float) -> float:
    """0 where they differ by rounding alone, which a paired test could otherwise find significant."""
    return 0.0 if abs(value - other) < 1e-13 * abs(value) else value - other


def _influence(slices: Slices, family: Family, metric: Metric, scale: Array | None = None) -> UnitTotals:
    """A metric's influence values by unit. Several slices each need their `scale`."""
    totals = slices.unit_totals(1, pooled=True)
    family.add_influence(metric, totals, np.ones(1) if scale is None else scale)
    return totals


def _gap(ours: Family, theirs: Family) -> float:
    return _difference(float(ours.measured[0].value[0]), float(theirs.measured[0].value[0]))


def _decided_by(test: _Test, of_means: _Test | str | None) -> _Test:
    """The test of a root or a ratio, with the p-value of the mean losses behind it.

    On its own scale, one large row moves the value and its influence alike, and so alone would seem significant.
    """
    return test._replace(p_value=of_means.p_value, deciding=of_means) if isinstance(of_means, _Test) else test


def _symmetric(method: str, se: float, p_value: Any, spread: float, freedom: float | None) -> _Test:
    return _Test(method, se, float(p_value), lambda level: (level.critical(freedom) * spread,) * 2)


def _skewed(difference: float, se: float, skew: float, freedom: float) -> _Test:
    def reach(level: Level) -> tuple[float, float]:
        low, high = intervals.skewed_mean(np.zeros(()), np.array(se), np.array(skew), level.critical(freedom))
        return -float(low), float(high)

    p_value = significance.two_sided(significance.unskewed(difference / se, skew), 1.0, freedom)
    return _Test("paired Hall's t test", se, float(p_value), reach)


@dataclass
class Comparer:
    report: ReportData
    design: Design
    evaluators: dict[str, Evaluator]
    pooled: dict[str, ModelMetrics]
    by_fold: dict[str, ModelMetrics]
    # The number of independent units.
    units: float

    @property
    def is_wald(self) -> bool:
        return self.report.settings["interval"] == "wald"

    @lazy
    def _unbiased(self) -> float:
        return float(unbiased(np.array(self.units)))

    def release(self) -> None:
        for results in (*self.pooled.values(), *self.by_fold.values()):
            results.release()

    def later(self, metric_id: str) -> list[Comparison]:
        """A comparison after the call has returned, when the caller may have written to the arrays."""
        metric = METRICS[metric_id]
        for name, results in self.pooled.items():
            if results.find(metric):
                with np.errstate(all="ignore"):
                    again = self.evaluators[name].measure(results.slices, None, metric)[metric].value
                if not np.allclose(results[metric].value, again, rtol=1e-9, atol=1e-14, equal_nan=True):
                    raise InputError(
                        f"The arrays have changed since they were evaluated. Evaluate again with compare={[metric_id]}."
                    )
        return self(metric)

    def __call__(self, metric: Metric) -> list[Comparison]:
        if not metric.has_interval:
            raise InputError(
                f"{metric.id} has no standard error, so models cannot be compared on it. Choose a rate."
            )
        named = self.report.settings["baseline"]
        models = [name for name, results in self.pooled.items() if results.find(metric)]
        if len(models) < 2 or named not in (None, *models):
            raise InputError(
                f"The models cannot be compared on {metric.id}: their predictions do not all give it."
            )
        baseline = named or next(
            row["model"] for row in self.report.tables["ranking"] if row["model"] in models
        )
        with np.errstate(all="ignore"):
            shared: dict[bytes, UnitTotals] = {}
            figures = {model: self.report.decisive(metric.id, model) for model in models}
            tests = {
                model: self._pair(metric, model, baseline, figures, shared)
                for model in models
                if model != baseline
            }
        self.release()
        differences = {
            model: _difference(figures[model][1].value, figures[baseline][1].value) for model in tests
        }
        p_values = {model: test.p_value for model, test in tests.items() if isinstance(test, _Test)}
        # A baseline that won the ranking could have been any of the models, so every pair counts as a test.
        count = len(p_values) if named else len(p_values) * (len(p_values) + 1) // 2
        adjusted = significance.holm(np.array([*p_values.values()]), count)
        # How many tests each one would still count among once the clearer ones are settled.
        among = {model: count - at for at, model in enumerate(sorted(p_values, key=p_values.__getitem__))}
        is_ahead = all(gap * metric.direction < 0 for gap in differences.values())
        if not named and is_ahead and len(p_values) == len(tests):
            # A winner that beats each rival in an unadjusted test is ahead of them all (Hung and Fithian).
            adjusted = np.minimum(adjusted, max(p_values.values()))
            among[[*among][-1]] = 1
        by_model = dict(zip(p_values, adjusted.tolist(), strict=True))
        rows = [
            self._row(metric, model, baseline, differences[model], test, by_model.get(model, math.nan))
            for model, test in tests.items()
        ]
        for row, test in zip(rows, tests.values(), strict=True):
            row["detectable"], row["cases_needed"] = math.nan, None
            if isinstance(test, _Test) and row["p_adjusted"] > 1 - self.design.level.confidence:
                self._add_what_would_settle(
                    row, test.deciding or test, self.design.level.among(among[row["model"]])
                )
        return rows

    def _add_what_would_settle(self, row: Comparison, test: _Test, level: Level) -> None:
        reach = float(test.reach(level)[row["difference"] < 0])
        margin = power.margin(abs(row["difference"]), test.se, reach, level.z)
        rows = self.report.measured_cases / self.evaluators[row["model"]].layout.repetition
        row["detectable"] = power.detectable(reach, test.se)
        row["cases_needed"] = power.cases_needed(rows, power.growth_needed(margin.chance))

    def against_no_model(self, metric: Metric, model: str) -> list[Comparison]:
        """Where what no model scores depends on the rows too, the two are compared row for row."""
        results, (part, own) = self.pooled[model], self.report.decisive(metric.id, model)
        difference = _difference(own.value, self.report.no_model(metric.id))
        is_plain = self.units >= _PLAIN_ROWS and abs(difference) > _PLAIN_GAP * (own.high - own.low) / 2
        if is_plain or not math.isfinite(difference + own.low) or not (found := results.find(metric)):
            return []
        if (constant := self.evaluators[model].no_model_family(results, metric)) is None:
            return []
        test = self._against_constant(metric, model, difference, found[0], constant, self._design(part))
        if test is None:
            return []
        ours, theirs = found[0].as_mean(metric), constant.as_mean(metric)
        if ours and theirs and isinstance(test, _Test) and not self.is_wald:
            of_means = self._against_constant(
                metric, model, _gap(ours, theirs), ours, theirs, self._design(part)
            )
            test = _decided_by(test, of_means)
        choices = self.report.settings.get("choices", 1)
        adjusted = min(test.p_value * choices, 1.0) if isinstance(test, _Test) else math.nan
        return [self._row(metric, model, "no model", difference, test, adjusted)]

    def _against_constant(
        self, metric: Metric, model: str, difference: float, own: Family, constant: Family, design: Design
    ) -> _Test | str | None:
        """None where the constant's score does not depend on the rows."""
        slices = self.pooled[model].slices
        theirs = _influence(slices, constant, metric)
        if not theirs.reduce(squares)[0, 0] > 1e-24:
            return None
        second, third = _influence(slices, own, metric).reduce(squares_and_cubes, minus=theirs)[0, 0]
        # A few rare outcomes bring most of a model's gain in a loss, which skews the difference.
        skew = 0.0 if metric.counting or not second > 0 else third / second**1.5
        return self._tested(metric, model, difference, float(second * self._unbiased), design, skew)

    def _row(
        self, metric: Metric, model: str, baseline: str, difference: float, test: _Test | str, adjusted: float
    ) -> Comparison:
        """The interval is at the level at which the adjusted test decides, so that the two never disagree."""
        row = {"model": model, "baseline": baseline, "metric": metric.id, "difference": difference}
        if isinstance(test, str):
            blank = dict.fromkeys(("se", "low", "high", "p_value", "p_adjusted"), math.nan)
            return record(**row, **blank, method=None, reason=test)
        level, span = self.design.level, metric.bounds[1] - metric.bounds[0]
        if not self.is_wald and test.p_value > 0:
            level = level.among(adjusted / test.p_value)
        below, above = test.reach(level)
        if not self.is_wald and difference:
            toward_zero = below if difference > 0 else above
            if (toward_zero < abs(difference)) != (adjusted <= 1 - self.design.level.confidence):
                # Miettinen's test-based end, for a test that is not the interval's own.
                toward_zero = abs(difference) * level.z / max(Level(1 - max(test.p_value, 1e-15)).z, 1e-9)
            below, above = (toward_zero, above) if difference > 0 else (below, toward_zero)
        span = math.inf if self.is_wald else span
        low, high = max(difference - below, -span), min(difference + above, span)
        row |= {"se": test.se, "low": low, "high": high, "p_value": test.p_value, "p_adjusted": adjusted}
        return record(**row, method=test.method, reason=None)

    def _design(self, *parts: str) -> Design:
        inflation = 1.0
        if self.design.inflation > 1:
            inflation = _REPEATED_INFLATION if self.design.repetition > 1 else _LEARNER_INFLATION
        if "cross_fitted" in parts and not self.is_wald:
            inflation *= TUNING_INFLATION
        return replace(self.design, inflation=inflation)

    def _pair(
        self,
        metric: Metric,
        model: str,
        baseline: str,
        figures: dict[str, tuple[str, Estimate]],
        shared: dict[bytes, UnitTotals],
    ) -> _Test | str:
        """The test, or why there is none."""
        (part, own), (other_part, other) = figures[model], figures[baseline]
        if not math.isfinite(difference := _difference(own.value, other.value)):
            return (other if math.isfinite(own.value) else own).reason or "a value is not finite"
        design = self._design(part, other_part)
        ours, theirs = (self.pooled[name].replicates.get(metric.id) for name in (model, baseline))
        if part == other_part == "all" and ours is not None and theirs is not None:
            variance, low, high = map(float, bootstrap_spread(np.array(difference), ours - theirs, design))
            if low < high:
                p_value = float(significance.two_sided(difference, math.sqrt(variance)))
                reach = np.array([difference - low, high - difference]) / design.level.z
                return _Test(BOOTSTRAP, math.sqrt(variance), p_value, lambda level: tuple(reach * level.z))
        test = self._tested(
            metric, baseline, difference, self._variance(metric, model, baseline, shared), design
        )
        if isinstance(test, str) or self.is_wald:
            return test
        if of_means := self._of_means(metric, model, baseline, difference, design):
            return _decided_by(test, of_means)
        if design.inflation != 1 or not part == other_part == "all":
            return test
        position = self.evaluators[baseline].model
        exact = self.evaluators[model].permutation_test(position, self.pooled[model], metric)
        return test if exact is None else test._replace(method="permutation test", p_value=exact)

    def _of_means(
        self, metric: Metric, model: str, baseline: str, difference: float, design: Design
    ) -> _Test | str | None:
        """The test of the mean losses behind a root or a ratio, on the metric's scale; None for any other metric."""
        found: Any = [self.pooled[name].find(metric) for name in (model, baseline)]
        ours, theirs = (family.as_mean(metric) for family, _ in found)
        if not (ours and theirs and difference and (gap := _gap(ours, theirs))):
            return None
        own = _influence(self.pooled[model].slices, ours, metric)
        other = _influence(self.pooled[baseline].slices, theirs, metric)
        variance = float(own.reduce(squares, minus=other)[0, 0] * self._unbiased)
        return self._tested(metric, baseline, difference, variance * (difference / gap) ** 2, design)

    def _variance(self, metric: Metric, model: str, baseline: str, shared: dict[bytes, UnitTotals]) -> float:
        by_model = self.by_fold if self.by_fold and metric.goes_by_fold_mean else self.pooled
        known = self.evaluators[model].difference_squares(
            self.evaluators[baseline].model, by_model[model], metric
        )
        if known is not None:
            return known * self._unbiased
        found: Any = [by_model[name].find(metric) for name in (model, baseline)]
        defined = ~np.isnan(found[0][1].value + found[1][1].value)

        def influence(name: str, family: Any) -> UnitTotals:
            totals = _influence(by_model[name].slices, family, metric, defined / defined.sum())
            family.release()
            return totals

        if defined.tobytes() not in shared:
            shared[defined.tobytes()] = influence(baseline, found[1][0])
        total = influence(model, found[0][0]).reduce(squares, minus=shared[defined.tobytes()])
        return float(total[0, 0] * self._unbiased)

    def _tested(
        self,
        metric: Metric,
        model: str,
        difference: float,
        variance: float,
        design: Design,
        skew: float = 0.0,
    ) -> _Test | str:
        """The test of a difference with this variance, or why there is none. The sample's size is that of `model`."""
        found: Any = self.pooled[model].find(metric)
        (family, each), variance = found, variance * design.inflation
        if math.isnan(variance) or not family.can_be_tested:
            return TOO_FEW_UNITS
        # A mean by item counts as a rate once its results turn out to be all 0 or 1.
        se, metric = math.sqrt(variance), metric if metric.counting else each.metric
        name = (
            "DeLong, {} test" if metric.counting == "auc" and metric.needs == "scores" else "paired {} test"
        )
        if self.is_wald:
            return _symmetric(name.format("z"), se, significance.two_sided(difference, se), se, None)
        # The sizes were shrunk for cross-validation, which the inflated variance now stands for.
        size = float(each.size[0] if each.other_size is None else min(each.size[0], each.other_size[0]))
        size *= self.design.inflation
        freedom, spread = size - 1 if each.freedom is None else float(each.freedom[0]), se
        if math.isnan(freedom):
            return TOO_FEW_UNITS
        if metric.id in family.steps:
            # Models may differ on costly cases of which the sample has none, so half of one is added each way.
            spread = math.sqrt(variance + family.steps[metric.id][0] ** 2)
        if metric.counting and (variance < 1e-24 or metric.counting != "auc"):
            # One disagreement each way is added, so that models which happen to agree are not called identical.
            spread = math.sqrt(variance + 2 * ((metric.bounds[1] - metric.bounds[0]) / size) ** 2)
        is_plain = (
            not (design.grouped or self.evaluators[model].layout.weighted)
            and design.inflation == design.repetition == 1
        )
        if metric.counting == "right" and is_plain and self.units <= _MOST_EXACT:
            lead, rows = round(difference * self.units), self.units
            disagreements = round(variance * rows * (rows - 1) + lead * lead / rows)
            p_value = significance.mcnemar_mid_p((disagreements + lead) / 2, (disagreements - lead) / 2)
            return _symmetric("McNemar, mid-p", se, p_value, spread, None)
        if skew:
            return _skewed(difference, spread, skew, freedom)._replace(se=se)
        return _symmetric(
            name.format("t"), se, significance.two_sided(difference, spread, freedom), spread, freedom
        )
