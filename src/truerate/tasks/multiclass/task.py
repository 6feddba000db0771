"""The multiclass task."""

from collections.abc import Iterator
from typing import Any

from truerate.engine.batch import Layout, Model
from truerate.errors import InputError, flag
from truerate.measures.metric import CASES, Metric
from truerate.measures.on_request import requested, without_unrequested
from truerate.options import EvaluateOptions, ReportOptions
from truerate.results.data import ReportData
from truerate.results.notes import Note
from truerate.results.rows import Finding, Record
from truerate.results.wording import counted, finding, percent, subject_of
from truerate.tasks.classification.calibration import CALIBRATION_METRICS
from truerate.tasks.classification.counts import COUNT_METRICS, with_known_parameters
from truerate.tasks.classification.encoding import CERTAIN_LABEL
from truerate.tasks.classification.notes import class_notes
from truerate.tasks.classification.task import CLASS_COLUMNS, Classification
from truerate.tasks.evaluator import Evaluator
from truerate.tasks.multiclass.certainty import CertaintyEvaluator
from truerate.tasks.multiclass.class_ranking import CLASS_AVERAGES
from truerate.tasks.multiclass.evaluator import OF_PROBABILITIES, ON_REQUEST, PER_CLASS, MulticlassEvaluator
from truerate.tasks.multiclass.matrix import MATRIX_METRICS
from truerate.tasks.multiclass.ordered import WEIGHTED_KAPPAS, class_places
from truerate.tasks.multiclass.sections import MULTICLASS_CHARTS, multiclass_sections
from truerate.views.view import Section, View

_IN_MATRIX = {metric.id for metric in MATRIX_METRICS}
# With a target state, these are for it against the rest.
_OF_TARGET = [metric for metric in COUNT_METRICS if metric.id not in _IN_MATRIX and metric is not CASES]


class Multiclass(Classification):
    name, title = "multiclass", "Multiclass classification"
    columns = CLASS_COLUMNS
    options = ("classes", "logits")
    metrics = (*MATRIX_METRICS, *CLASS_AVERAGES, *OF_PROBABILITIES, *CALIBRATION_METRICS, *ON_REQUEST)
    headline = (
        "f1_macro", "auc_hand_till", "kappa", "balanced_accuracy", "recall", "precision", "cost", "accuracy", "log_loss"
    )  # fmt: skip
    charts = MULTICLASS_CHARTS

    def metrics_of(self, layout: Layout, model: Model) -> list[Metric]:
        own = [
            metric
            for metric in self.metrics
            if model.kind == "probabilities"
            or metric.needs == "predictions"
            or (model.kind == CERTAIN_LABEL and metric in CALIBRATION_METRICS)
        ]
        return [CASES, *own, *(_OF_TARGET if layout.target else ())]

    def per_class(self, layout: Layout) -> list[Metric]:
        return list(PER_CLASS)

    def check(self, layout: Layout, options: ReportOptions) -> None:
        super().check(layout, options)
        if requested(options) & {metric.id for metric in WEIGHTED_KAPPAS}:
            class_places(layout, options)
        if options.cost_fn is not None and not layout.target:
            raise InputError(
                f"{flag('cost_fn')} needs a class to miss. Name it with {flag('positive')}, or leave the costs out."
            )

    def why_not(self, metric: Metric) -> str:
        averages = [
            each.id
            for each in self.metrics
            if getattr(each, "of", None) is metric and each.group != metric.group
        ]
        averages += [
            each.id
            for each in CLASS_AVERAGES
            if getattr(metric, "base", None) == each.base and not each.pairwise
        ]
        remedies = [f"use {name}" for name in averages[:1]]
        if metric in _OF_TARGET:
            remedies.append(f"name a class with {flag('positive')}")
        if not remedies:
            return super().why_not(metric)
        return f"which each class has its own of. For one value, {', or '.join(remedies)}."

    def settings(self, layout: Layout, options: ReportOptions) -> Record:
        return {"positive": " or ".join(layout.classes[code] for code in layout.target) or None}

    def evaluator(self, layout: Layout, options: ReportOptions, model: int) -> Evaluator:
        metrics = with_known_parameters(self.metrics_of(layout, layout.models[model]), options)
        metrics = without_unrequested(metrics, ON_REQUEST, options)
        kind = CertaintyEvaluator if layout.models[model].kind == CERTAIN_LABEL else MulticlassEvaluator
        return self.with_exact_losses(kind(metrics, layout, options, model), options)

    def findings(self, report: ReportData, best: str) -> Iterator[Finding]:
        recalls = [(report.get("recall", best, label=label), label) for label in report.settings["classes"]]
        # The upper end, so that a class of two rows does not win by bad luck.
        if known := [
            (each.high, each.value, label) for each, label in recalls if each.value < 1 and each.high >= 0
        ]:
            _, recall, label = min(known)
            text = (
                f"The hardest class is {label}, of which {subject_of(report, best)} finds {percent(recall)}"
            )
            yield finding("hardest_class", text, model=best)

    def notes(self, report: ReportData) -> Iterator[Note]:
        return class_notes(report, "auc_ovr_macro")

    def facts(self, report: ReportData) -> list[str]:
        return [counted(len(report.settings["classes"]), "class", "classes"), *super().facts(report)]

    def metrics_caption(self, report: ReportData) -> str:
        positive = report.settings.get("positive")
        return f" The four counts and their rates are for {positive} against the rest." if positive else ""

    def sections(self, view: View) -> Iterator[Section]:
        return multiclass_sections(view)

    def arguments(self, metric: Metric, actual: Any, prediction: Any, options: EvaluateOptions) -> Record:
        return super().arguments(metric, actual, prediction, options) | {"task": self.name}

    def is_score(self, metric: Metric, column: Any, options: EvaluateOptions) -> bool:
        if metric.needs != "predictions":
            raise InputError(
                f"{metric.id} needs a column of probabilities for each class. Give a 2-D array and classes=."
            )
        return False
