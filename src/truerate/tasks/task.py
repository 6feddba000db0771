"""What a task declares. One whose metrics are means needs only a name, a title, its columns and its metrics."""

from collections.abc import Callable, Iterator, Mapping
from types import MappingProxyType
from typing import Any, Literal

from truerate.encoding.column_roles import SHARED_COLUMNS, Column, ColumnRoles
from truerate.encoding.encoder import Encoding
from truerate.encoding.scan import Scan
from truerate.engine.batch import Array, Layout, Model
from truerate.engine.threads import lazy
from truerate.errors import InputError, flag
from truerate.measures.metric import CASES, Metric
from truerate.options import EvaluateOptions, ReportOptions
from truerate.results.data import ReportData
from truerate.results.notes import Note
from truerate.results.rows import Finding, Record
from truerate.results.wording import counted, name_of
from truerate.tasks.evaluator import Evaluator
from truerate.views.chart import Chart
from truerate.views.view import Section, View

# From the outcomes, the predictions and any weights to a value; None where the general route must take over.
Shortcut = Callable[[Array, Array, Array | None], float | None]
# Each gives no chart where it does not apply, and one for each model where models cannot be overlaid.
Charts = Mapping[str, Callable[[ReportData, list[str]], list[Chart]]]
_SHARED = {column.option for column in SHARED_COLUMNS}


class ReportKind:
    """How a report is shown."""

    name: str
    title: str
    # The first one ranks the models, unless `Task.default_metric` says otherwise.
    metrics: tuple[Metric, ...] = ()
    # The ids of the metrics that a summary shows beside the ranking metric, as far as it has room. Default: all.
    headline: tuple[str, ...] = ()
    # The ids of metrics that describe the cases and not the model. They are shown where the model's results change.
    about_cases: tuple[str, ...] = ()
    # The ids of the metrics whose gaps between segments are tested beside the ranking metric: those that compare a
    # model's errors, and those that the cases move even where it errs alike.
    gaps_of_errors: tuple[str, ...] = ()
    gaps_of_cases: tuple[str, ...] = ()
    # What the verdict calls the level that a model must beat.
    no_model: str = "using no model"
    charts: Charts = MappingProxyType({})

    def heading(self, report: ReportData, outcome: str | None) -> str:
        models = report.models
        one = len(models) == 1
        subject = name_of(report, models[0]) if one else counted(len(models), "model")
        if outcome not in (None, "actual", "target"):
            return f"How well {subject} predict{'s' * one} {outcome}"
        return f"How good {subject} is" if one else f"{subject} compared"

    def facts(self, report: ReportData) -> list[str]:
        """What the first line of a report says after the number of rows."""
        positive = report.settings.get("positive", "positive")
        return [] if positive == "positive" else [f"positive class {positive}"]

    def metrics_caption(self, report: ReportData) -> str:
        return ""

    def sections(self, view: View) -> Iterator[Section]:
        """The report's own sections, which stand between the ranking and the folds."""
        yield from ()


class Task(ReportKind):
    """A kind of prediction: its columns, how they are encoded and measured, and what is said about them."""

    columns: tuple[Column, ...]
    # Options that rule out the tasks which do not list them.
    options: tuple[str, ...] = ()
    # What an estimator must predict for this task to be cross-validated.
    goal: Literal["classes", "labels", "numbers", "clusters"] | None = None
    evaluator_type: type[Evaluator] = Evaluator
    # By a note's code, the sentence that it adds to the verdict. Only the first that applies is used.
    cautions: Mapping[str, str] = MappingProxyType({})

    @lazy
    def takes(self) -> tuple[str, ...]:
        return (*(each.option for each in self.columns if each.option not in _SHARED), *self.options)

    def is_meant(self, options: EvaluateOptions) -> bool | None:
        """Where no task is named: whether the options call for this one, or None if they leave it possible."""
        return None

    def with_defaults(self, options: EvaluateOptions) -> EvaluateOptions:
        """Where the user names this task: the options, with any columns that go without saying."""
        return options

    def recognises(self, actual: Any, prediction: Any, options: EvaluateOptions) -> bool:
        """Whether a metric function's arguments are this task's, although an earlier task has that metric too."""
        return False

    def claims(self, scan: Scan, roles: ColumnRoles, options: EvaluateOptions) -> bool:
        """Whether the values are this task's, where the options leave several possible."""
        return False

    def encoding(self, scan: Scan, roles: ColumnRoles, options: EvaluateOptions) -> Encoding:
        options.refuse(["positive"], f"is for classes, but the task is {self.name}")
        return Encoding(self.name, roles, options)

    def metrics_of(self, layout: Layout, model: Model) -> list[Metric]:
        """The metrics that a model gives for all classes together."""
        return [*self.metrics, CASES]

    def per_class(self, layout: Layout) -> list[Metric]:
        """The metrics that are given class by class."""
        return []

    def default_metric(self, layout: Layout, *, leave_one_out: bool) -> Metric:
        return self.metrics[0]

    def asked_metric(self, layout: Layout, options: ReportOptions) -> Metric | None:
        """Where the options pose a decision, such as costs do, the metric that answers it and ranks the models."""
        return None

    def check(self, layout: Layout, options: ReportOptions) -> None:
        """Refuse options that do not suit these predictions, before any work is done."""
        for name in options.changed("threshold", "revenue"):
            raise InputError(
                f"{flag(name)} needs a binary model's scores. Give {flag('score')}, or leave it out."
            )

    def why_not(self, metric: Metric) -> str:
        """Ends a message about a metric that no model gives."""
        return f"which these {self.name} predictions do not give. If they are for another task, set {flag('task')}."

    def settings(self, layout: Layout, options: ReportOptions) -> Record:
        return {}

    def evaluator(self, layout: Layout, options: ReportOptions, model: int) -> Evaluator:
        return self.evaluator_type(self.metrics_of(layout, layout.models[model]), layout, options, model)

    def findings(self, report: ReportData, best: str) -> Iterator[Finding]:
        """The verdict's sentences about the best model, after the ranking and the comparison."""
        yield from ()

    def notes(self, report: ReportData) -> Iterator[Note]:
        yield from ()

    def arguments(self, metric: Metric, actual: Any, prediction: Any, options: EvaluateOptions) -> Record:
        """The options of `evaluate` that stand for the arguments of a metric function."""
        if prediction is None or isinstance(prediction, str) or isinstance(actual, str):
            raise InputError(
                f"{metric.id} takes the outcomes and then the predictions, each as a list, array or series."
            )
        option = next(column.option for column in self.columns if column.role == "model")
        return {"actual": actual, option: {"model": prediction}, "task": self.name}

    def options_of(self, metric: Metric, options: EvaluateOptions) -> set[str]:
        """The options of this task that can change one metric's value."""
        return {*metric.reads, *["task"] * (options.task == self.name)}

    def shortcut(self, metric: Metric) -> Shortcut | None:
        """A quicker route for plain arrays, which need no decisions about labels or options."""
        return None
