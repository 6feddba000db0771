"""What a threshold is chosen for."""

import math
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from truerate.engine.batch import Array
from truerate.errors import InputError, flag, quoted
from truerate.measures import formula
from truerate.measures.inequality import Inequality, parse_inequality
from truerate.measures.metric import CountMetric, Metric, Parameters
from truerate.measures.registry import NAMES, find_metric
from truerate.options import ReportOptions
from truerate.results.data import ReportData
from truerate.tasks.binary.amounts import is_by_case
from truerate.tasks.binary.budget import Budget, parse_budget
from truerate.tasks.classification.counts import COUNTS, NET_BENEFIT, PROFIT, named_cells

_EXAMPLES = "0.3, 'best:f1', 'precision>=0.9' or 'top:500'"


class Criterion(NamedTuple):
    """Something to make as good as possible. More TP or fewer FP never make it worse."""

    text: str
    goal: CountMetric
    parameters: Parameters
    constraint: Inequality | None = None
    # Factors for the positives and negatives, so that a count such as FP means each row once even with repeats.
    scale: tuple[float, float] = (1.0, 1.0)

    def scaled(self, positives: float, negatives: float) -> "Criterion":
        return self._replace(scale=(self.scale[0] * positives, self.scale[1] * negatives))

    def _value(self, metric: CountMetric, cells: tuple[Any, ...]) -> Array:
        if not metric.has_interval:
            cells = tuple(cell * factor for cell, factor in zip(cells, self.scale * 2, strict=True))
        return formula.evaluate(metric.tree, named_cells(cells, self.parameters))

    def merit(self, tp: Any, fp: Any, positives: Any, negatives: Any, *, as_bound: bool = False) -> Array:
        """The goal, signed so that higher is better; NaN rules a cut out. `as_bound` takes undefined for best."""
        fn, tn = np.maximum(positives - tp, 0.0), np.maximum(negatives - fp, 0.0)
        # Sums of weights in another order leave a speck where the count is really 0.
        cells = tp, fp, fn * (fn > 1e-13 * positives), tn * (tn > 1e-13 * negatives)
        merit = self._value(self.goal, cells) * self.goal.direction
        if as_bound:
            merit = np.where(np.isnan(merit), np.inf, merit)
        if self.constraint is None:
            return merit
        value = self._value(COUNTS[self.constraint.metric.id], cells)
        return np.where(self.constraint.holds(value) | (as_bound & np.isnan(value)), merit, np.nan)


def best(metric: CountMetric, parameters: Parameters) -> Criterion:
    return Criterion(f"best:{metric.id}", metric, parameters)


def cost_or_profit(options: ReportOptions) -> CountMetric | None:
    """Cost or profit, where amounts are given. With both kinds it is cost, unless another option names profit."""
    if options.revenue is None:
        return None if options.cost_fn is None else COUNTS["cost"]
    named = (options.metric or "", "".join(str(options.threshold).split()).lower().removeprefix("best:"))
    is_named = any(NAMES.get(name.strip().lower()) is PROFIT for name in named)
    return PROFIT if options.cost_fn is None or is_named else COUNTS["cost"]


def constrained_metric(report: ReportData) -> Metric | None:
    """The metric that the thresholds were chosen to keep within a bound."""
    rules = (row["rule"] for row in report.rows_of("thresholds"))
    rule = next((rule for rule in rules if {*rule} & {*"<>≤≥"}), None)
    return None if rule is None else parse_inequality(rule, "threshold", _EXAMPLES).metric


def parse_threshold(
    threshold: object, parameters: Parameters, default: CountMetric | None = None
) -> float | Criterion | Budget | None:
    """Without a threshold the `default` metric is made best. None leaves the choice to each model's scores."""
    if threshold is None:
        return best(default, parameters) if default else None
    if budget := parse_budget(threshold):
        return budget
    text = str(threshold).strip()
    if text.lower().startswith("best:"):
        return best(_tunable(find_metric(text[5:]), parameters), parameters)
    try:
        value = float(threshold if isinstance(threshold, Real) and not isinstance(threshold, bool) else text)
    except ValueError:
        constraint = parse_inequality(text, "threshold", _EXAMPLES)
    else:
        if math.isnan(value):
            raise InputError(f"{flag('threshold')} cannot be NaN. Write it like {_EXAMPLES}.")
        return value
    metric = _tunable(constraint.metric, parameters)
    if is_by_case(metric, parameters):
        raise InputError(
            f"{flag('threshold')} cannot put a bound on a {metric.id} with amounts by the case. "
            f"Use 'best:{metric.id}', and test the bound with {flag('require')}."
        )
    if constraint.relative or constraint.direction != metric.direction:
        example = f"{metric.id}{'>=' if metric.direction > 0 else '<='}NUMBER"
        raise InputError(
            f"{flag('threshold')} cannot be {quoted(text)}. Say what is good enough, as in '{example}'."
        )
    return Criterion(text, COUNTS["specificity" if metric.about_misses else "recall"], parameters, constraint)


def _tunable(metric: Metric, parameters: Parameters) -> CountMetric:
    if not isinstance(metric, CountMetric) or not metric.direction:
        raise InputError(
            f"{flag('threshold')} cannot be chosen by {metric.id}, which no threshold improves. "
            "Use a count metric, such as f1, mcc or cost."
        )
    if metric is NET_BENEFIT:
        raise InputError(
            f"{flag('threshold')} cannot be chosen by {metric.id}, in which it says what a false alarm is worth. "
            "Give the probability from which you would act, such as 0.2."
        )
    if metric is PROFIT and "revenue" not in parameters:
        raise InputError(
            f"A threshold by profit needs {flag('revenue')}: what one positive brings in. Add it."
        )
    if not parameters.keys() >= {*metric.reads}:
        raise InputError(f"A threshold by cost needs {flag('cost_fn')} and {flag('cost_fp')}. Give both.")
    return metric
