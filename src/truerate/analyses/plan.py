"""The options, checked against the kind of predictions before any work is done."""

from dataclasses import dataclass

from truerate.analyses.gate import parse_requirements
from truerate.engine.batch import Layout
from truerate.errors import InputError, flag, listing, quoted, suggestion
from truerate.limits import MAX_BREAKDOWNS
from truerate.measures.inequality import Inequality
from truerate.measures.metric import PSI, CountMetric, Metric
from truerate.measures.registry import METRICS, find_metric, parameter_names
from truerate.options import ReportOptions, as_list
from truerate.tasks.registry import task_named


@dataclass(frozen=True)
class Plan:
    metric: Metric
    requirements: list[Inequality]
    comparisons: list[Metric]


def plan(layout: Layout, options: ReportOptions, *, leave_one_out: bool = False, periods: int = 0) -> Plan:
    task, names = task_named(layout.task), [model.name for model in layout.models]
    if options.baseline is not None and options.baseline not in names:
        remedy = suggestion(options.baseline, names) or f" The models are {listing(names)}."
        raise InputError(f"{flag('baseline')} is {quoted(options.baseline)}, which is not a model.{remedy}")
    task.check(layout, options)
    if not layout.segments:
        options.refuse(["ranges"], f"is for a column of {flag('by')}")
    if options.revenue is None:
        for name in options.changed("population", "fixed_cost", "unit_cost"):
            raise InputError(
                f"{flag(name)} is for profit, which needs --revenue: what one positive brings in. Add it."
            )
    given = [metric for model in layout.models for metric in task.metrics_of(layout, model)]
    read = {name for metric in (*given, *task.per_class(layout)) for name in metric.reads}
    for name in options.changed(*(name for name in parameter_names() if name not in read)):
        reader = next(metric for metric in METRICS.values() if name in metric.reads)
        options.refuse([name], f"is for {reader.id}, which these {task.name} predictions do not give")
    if options.weak_spots:
        task.evaluator(layout, options, 0).check_weak_spots()
    classes = len(layout.classes) if task.per_class(layout) else 1
    _check_size(layout, classes, periods + (0 if leave_one_out else len(layout.folds)))

    def usable(metric: Metric, option: str) -> Metric:
        check_given(layout, options, metric, f"{flag(option)} names {metric.id}")
        return metric

    default = task.asked_metric(layout, options) or task.default_metric(layout, leave_one_out=leave_one_out)
    metric = usable(find_metric(options.metric or default.id), "metric")
    check_can_rank(metric)
    requirements = parse_requirements(layout, options)
    compared = [usable(find_metric(name), "compare") for name in as_list(options.compare)]
    if compared and len(names) < 2:
        raise InputError(f"{flag('compare')} needs two or more models. Add one, or leave it out.")
    compared += [
        each.metric
        for each in requirements
        if each.metric is not PSI and usable(each.metric, "require") and each.relative == "baseline"
    ]
    return Plan(metric, requirements, compared)


def check_can_rank(metric: Metric) -> None:
    if not metric.direction:
        raise InputError(f"{metric.id} cannot rank models, because neither more nor less of it is better.")


def check_given(layout: Layout, options: ReportOptions, metric: Metric, request: str) -> None:
    if isinstance(metric, CountMetric) and (
        lacking := [name for name in metric.reads if getattr(options, name) is None]
    ):
        raise InputError(f"{request}, which needs {' and '.join(map(flag, lacking))}.")
    task = task_named(layout.task)
    if not any(each.id == metric.id for model in layout.models for each in task.metrics_of(layout, model)):
        raise InputError(f"{request}, {task.why_not(metric)}")


def check_weights(total: float) -> None:
    """Products of four sums of weights must neither overflow nor vanish."""
    if not 1e-60 < total < 1e60:
        raise InputError(f"The weights add up to {total:g}. Rescale {flag('weight')} nearer to 1.")


def _check_size(layout: Layout, classes: int, further: int) -> None:
    slices = 1 + sum(len(names) for _, names in layout.segments) + further
    if len(layout.models) * classes * slices > MAX_BREAKDOWNS:
        raise InputError(
            f"{len(layout.models):,} models by {classes:,} classes by {slices:,} segments, folds and periods is over "
            f"the limit of {MAX_BREAKDOWNS:,} breakdowns. Evaluate fewer at a time."
        )
