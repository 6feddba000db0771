"""The multilabel task."""

from collections.abc import Iterator
from typing import Any, cast

from truerate.encoding.column_roles import Column, ColumnRoles
from truerate.encoding.encoder import Encoding
from truerate.encoding.scan import Scan
from truerate.engine.batch import Layout, Model
from truerate.errors import flag
from truerate.measures.metric import CASES, Metric
from truerate.options import EvaluateOptions, ReportOptions
from truerate.results.data import ReportData
from truerate.results.notes import Note
from truerate.results.rows import Finding, Record
from truerate.results.wording import counted
from truerate.tasks.multiclass.class_ranking import OF_ONE_CLASS
from truerate.tasks.multilabel.columns import are_labels, is_not_one_hot, is_several, label_columns, specs_of
from truerate.tasks.multilabel.encoding import LabelEncoding, LabelLayout
from truerate.tasks.multilabel.evaluator import LabelEvaluator
from truerate.tasks.multilabel.metrics import LABEL_METRICS, LABEL_RANKINGS, PER_LABEL
from truerate.tasks.multilabel.sections import CHARTS, findings, section
from truerate.tasks.task import Task
from truerate.views.view import Section, View

_NO_THRESHOLD = (
    f"The scores lie outside 0 to 1, so no labels are predicted. Set {flag('threshold')}, or --logits."
)


class Multilabel(Task):
    name, title, goal = "multilabel", "Multilabel classification", "labels"
    columns = (
        Column("actual", "outcome", "sets", parse=label_columns),
        Column("score", "model", "numbers", parse=label_columns),
        Column("predicted", "model", "sets", parse=label_columns),
        Column("probabilities", "model", "numbers", parse=label_columns),
    )
    options = ("classes", "logits")
    metrics = (*LABEL_METRICS, *LABEL_RANKINGS)
    headline = ("f1_macro", "hamming_loss", "accuracy", "average_precision_macro", "auc_ovr_macro")
    charts, evaluator_type = CHARTS, LabelEvaluator

    def is_meant(self, options: EvaluateOptions) -> bool | None:
        """Only if the predictions are several labels too. Otherwise the outcomes may be one-hot classes."""
        actual = options.actual
        for option in options.changed("score", "predicted") if are_labels(actual) else ():
            for _, spec in specs_of(getattr(options, option), actual):
                is_listed = (
                    option == "score" and isinstance(spec, list) and are_labels(spec) and len(spec) > 2
                )
                if is_several(spec) or is_listed:
                    return True
        return False

    def recognises(self, actual: Any, prediction: Any, options: EvaluateOptions) -> bool:
        are_bits = getattr(getattr(prediction, "dtype", None), "kind", "f") in "biu"
        has_labels = are_bits and is_several(actual) and is_not_one_hot(prediction)
        return options.task == self.name or has_labels or is_not_one_hot(actual)

    def encoding(self, scan: Scan, roles: ColumnRoles, options: EvaluateOptions) -> Encoding:
        options.refuse(["positive", "spellings"], f"is for one class a row, but the task is {self.name}")
        return LabelEncoding(self.name, scan, roles, options)

    def metrics_of(self, layout: Layout, model: Model) -> list[Metric]:
        has_labels = model.kind == "labels" or cast(LabelLayout, layout).threshold is not None
        return [*LABEL_METRICS * has_labels, *LABEL_RANKINGS * (model.kind == "scores"), CASES]

    def per_class(self, layout: Layout) -> list[Metric]:
        return [*PER_LABEL, *OF_ONE_CLASS.values()]

    def default_metric(self, layout: Layout, *, leave_one_out: bool) -> Metric:
        return LABEL_RANKINGS[0] if cast(LabelLayout, layout).threshold is None else LABEL_METRICS[0]

    def check(self, layout: Layout, options: ReportOptions) -> None:
        options.refuse(["revenue"], f"is for a binary model's scores, but the task is {self.name}")
        if all(model.kind == "labels" for model in layout.models):
            options.refuse(["threshold"], "is for scores, and these predictions are labels")

    def why_not(self, metric: Metric) -> str:
        if any(each.id == metric.id for each in LABEL_METRICS):
            return f"which needs labels. {_NO_THRESHOLD}"
        if any(each.id == metric.id for each in LABEL_RANKINGS):
            return f"which needs scores. Give them with {flag('score')}."
        if metric in (*PER_LABEL, *OF_ONE_CLASS.values()):
            return "which each label has its own of. For one value, use an average such as f1_macro."
        return super().why_not(metric)

    def settings(self, layout: Layout, options: ReportOptions) -> Record:
        has_scores = any(each.kind == "scores" for each in layout.models)
        if not has_scores or cast(LabelLayout, layout).threshold is None:
            return {}
        return {"threshold": float(cast(float, 0.5 if options.threshold is None else options.threshold))}

    def facts(self, report: ReportData) -> list[str]:
        threshold = report.settings.get("threshold")
        return [
            counted(len(report.settings["classes"]), "label"),
            *[f"threshold {threshold}"] * (threshold is not None),
        ]

    def findings(self, report: ReportData, best: str) -> Iterator[Finding]:
        return findings(report, best)

    def notes(self, report: ReportData) -> Iterator[Note]:
        if "threshold" not in report.settings and LABEL_RANKINGS[0].id in report.estimates.columns["metric"]:
            yield Note("no_threshold", _NO_THRESHOLD)

    def sections(self, view: View) -> Iterator[Section]:
        yield section(view)

    def arguments(self, metric: Metric, actual: Any, prediction: Any, options: EvaluateOptions) -> Record:
        """Floats are scores, and all else is labels."""
        super().arguments(metric, actual, prediction, options)
        first = prediction[0] if isinstance(prediction, list | tuple) and prediction else prediction
        kinds = getattr(first, "dtypes", getattr(first, "dtype", None))
        is_score = "float" in str([*map(type, first)] if isinstance(first, list | tuple) else kinds).lower()
        option = "score" if is_score or metric.needs != "predictions" else "predicted"
        return {"actual": actual, option: {"model": prediction}, "task": self.name}

    def options_of(self, metric: Metric, options: EvaluateOptions) -> set[str]:
        return {"task", "classes", *("threshold", "logits") * (metric.needs == "predictions")}
