"""The tasks, by name."""

from functools import cache
from typing import Any

from truerate.errors import InputError
from truerate.measures.metric import PSI, Metric
from truerate.measures.registry import add_metrics
from truerate.options import EvaluateOptions
from truerate.results.rows import Record
from truerate.tasks.binary.task import Binary
from truerate.tasks.clustering.task import Clustering
from truerate.tasks.items.task import Items
from truerate.tasks.multiclass.task import Multiclass
from truerate.tasks.multilabel.task import Multilabel
from truerate.tasks.quantiles.task import Quantiles
from truerate.tasks.regression.task import Regression
from truerate.tasks.retrieval.task import Retrieval
from truerate.tasks.rules.sections import RuleReports
from truerate.tasks.task import ReportKind, Task

TASKS: list[Task] = []
# Every kind of report. One of rules measures no predictions, and so is no task.
REPORT_KINDS: dict[str, ReportKind] = {RuleReports.name: RuleReports()}


def register(task: Task) -> None:
    add_metrics(task.metrics)
    TASKS.append(task)
    REPORT_KINDS[task.name] = task


def task_named(name: str) -> Task:
    return next(task for task in TASKS if task.name == name)


@cache
def task_of(metric: Metric) -> Task:
    """The first task that has this metric."""
    for task in TASKS:
        if metric in task.metrics:
            return task
    raise InputError(f"{metric.id} compares two samples of scores, and does not measure a model on outcomes.")


@cache
def _other_tasks(metric: Metric) -> list[Task]:
    """The others that have a metric of this id and can recognise its arguments, as several labels have accuracy."""
    sharing = (task for task in TASKS if any(each.id == metric.id for each in task.metrics))
    return [
        task
        for task in sharing
        if task is not task_of(metric) and type(task).recognises is not Task.recognises
    ]


def arguments_for(metric: Metric, actual: Any, prediction: Any, options: EvaluateOptions) -> Record:
    """A metric function's arguments as options of `evaluate`, from the task that they are for."""
    for task in _other_tasks(metric):
        if options.task in (None, task.name) and task.recognises(actual, prediction, options):
            return task.arguments(metric, actual, prediction, options)
    return task_of(metric).arguments(metric, actual, prediction, options)


def options_for(metric: Metric, options: EvaluateOptions) -> set[str]:
    """The options that can change a metric function's value, in any task that it may be for."""
    tasks = [task_of(metric), *(task for task in _other_tasks(metric) if options.task in (None, task.name))]
    return {name for task in tasks for name in task.options_of(metric, options)}


register(Binary())
register(Multiclass())
register(Regression())
register(Clustering())
register(Items())
register(Quantiles())
register(Multilabel())
register(Retrieval())
# Every task has it, where there is a reference or a time.
add_metrics([PSI])
