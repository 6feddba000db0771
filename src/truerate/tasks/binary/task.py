"""The binary task."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from truerate.encoding.column_roles import Column
from truerate.encoding.columns import as_column, has_fractions
from truerate.engine.batch import Layout, Model
from truerate.errors import InputError, flag, quoted
from truerate.measures.metric import CountMetric, Metric
from truerate.measures.on_request import without_unrequested
from truerate.measures.registry import find_metric
from truerate.options import EvaluateOptions, ReportOptions
from truerate.results.data import ReportData
from truerate.results.notes import Note
from truerate.results.rows import Finding, Record
from truerate.results.wording import finding
from truerate.tasks.binary.budget import Budget, parse_budget
from truerate.tasks.binary.budget_evaluator import BudgetEvaluator
from truerate.tasks.binary.charts import BINARY_CHARTS
from truerate.tasks.binary.criteria import Criterion, cost_or_profit, parse_threshold
from truerate.tasks.binary.findings import helpful_range, operating_point, peak_profit
from truerate.tasks.binary.labels import LabelEvaluator
from truerate.tasks.binary.model_thresholds import as_mapping, thresholds_by_model
from truerate.tasks.binary.scores import THRESHOLD
from truerate.tasks.binary.sections import binary_sections
from truerate.tasks.binary.shortcuts import shortcut_for
from truerate.tasks.binary.unlabelled import ExpectingEvaluator
from truerate.tasks.classification.calibration import CALIBRATION_METRICS
from truerate.tasks.classification.counts import (
    COUNT_METRICS,
    COUNTS,
    NET_BENEFIT,
    PROFIT,
    parameters_of,
    with_known_parameters,
)
from truerate.tasks.classification.notes import class_notes
from truerate.tasks.classification.probabilities import PROBABILITY_METRICS
from truerate.tasks.classification.ranking import AUC, RANKING_METRICS
from truerate.tasks.classification.task import CLASS_COLUMNS, Classification
from truerate.tasks.evaluator import Evaluator
from truerate.tasks.multiclass.skill import SKILL_METRICS
from truerate.tasks.task import Shortcut
from truerate.views.view import Section, View


class Binary(Classification):
    name, title = "binary", "Binary classification"
    columns = (CLASS_COLUMNS[0], Column("score", "model", "numbers", by_class=True), *CLASS_COLUMNS[1:])
    options = ("one_vs_rest", "classes", "logits", "lower_is_positive")
    metrics = (
        *COUNT_METRICS,
        PROFIT,
        NET_BENEFIT,
        *RANKING_METRICS,
        THRESHOLD,
        *PROBABILITY_METRICS,
        *CALIBRATION_METRICS,
        *SKILL_METRICS,
    )
    headline = (
        "recall",
        "precision",
        "cost",
        "profit",
        "f1",
        "accuracy",
        "auc",
        "average_precision",
        "log_loss",
        "specificity",
        "mcc",
    )
    charts = BINARY_CHARTS

    def metrics_of(self, layout: Layout, model: Model) -> list[Metric]:
        return [metric for metric in self.metrics if model.kind == "score" or metric.needs == "predictions"]

    def default_metric(self, layout: Layout, *, leave_one_out: bool) -> Metric:
        return (
            AUC
            if all(model.kind == "score" for model in layout.models) and not leave_one_out
            else COUNTS["accuracy"]
        )

    def asked_metric(self, layout: Layout, options: ReportOptions) -> Metric | None:
        return cost_or_profit(options) or (COUNTS["recall"] if parse_budget(options.threshold) else None)

    def _threshold(self, layout: Layout, options: ReportOptions) -> float | Criterion | Budget | None:
        by_model = thresholds_by_model(options.threshold, layout)
        return parse_threshold(
            None if by_model else options.threshold, parameters_of(options), cost_or_profit(options)
        )

    def check(self, layout: Layout, options: ReportOptions) -> None:
        labelled = [model.name for model in layout.models if model.kind != "score"]
        if len(labelled) == len(layout.models):
            super().check(layout, replace(options, revenue=None))
        threshold = self._threshold(layout, options)
        if labelled and isinstance(threshold, Budget):
            raise InputError(
                f"A budget takes the top of each model's scores, and {quoted(labelled[0])} gives labels. "
                f"Give its column as {flag('score')}, or leave it out."
            )
        is_shared = isinstance(threshold, float | None) and not as_mapping(options.threshold)
        if options.metric and find_metric(options.metric) is NET_BENEFIT and not is_shared:
            raise InputError(
                f"{NET_BENEFIT.id} ranks models at one threshold, the probability from which you would act. "
                f"Give it as {flag('threshold')}, such as 0.2."
            )

    def settings(self, layout: Layout, options: ReportOptions) -> Record:
        threshold = self._threshold(layout, options)
        return {"threshold": getattr(threshold, "text", threshold), "positive": layout.classes[1]}

    def evaluator(self, layout: Layout, options: ReportOptions, model: int) -> Evaluator:
        metrics = without_unrequested(self.metrics_of(layout, layout.models[model]), SKILL_METRICS, options)
        of_scores = BudgetEvaluator if parse_budget(options.threshold) else ExpectingEvaluator
        kind = of_scores if layout.models[model].kind == "score" else LabelEvaluator
        return self.with_exact_losses(
            kind(with_known_parameters(metrics, options), layout, options, model), options
        )

    def findings(self, report: ReportData, best: str) -> Iterator[Finding]:
        for code, sentence in (
            ("operating_point", operating_point),
            ("peak_profit", peak_profit),
            ("helps", helpful_range),
        ):
            if text := sentence(report, best):
                yield finding(code, text, model=best)

    def notes(self, report: ReportData) -> Iterator[Note]:
        return class_notes(report, AUC.id)

    def sections(self, view: View) -> Iterator[Section]:
        return binary_sections(view)

    def is_score(self, metric: Metric, column: Any, options: EvaluateOptions) -> bool:
        if metric.needs != "predictions" or options.changed("threshold", "logits", "lower_is_positive"):
            return True
        values = as_column(column, "prediction")
        if isinstance(values, np.ndarray):
            return has_fractions(values)
        return bool(values.dtype.is_float() and has_fractions(values.to_numpy()))

    def options_of(self, metric: Metric, options: EvaluateOptions) -> set[str]:
        used = super().options_of(metric, options) | {"lower_is_positive"}
        if metric is THRESHOLD or isinstance(metric, CountMetric):
            used.add("threshold")
            if isinstance(options.threshold, str) and isinstance(
                criterion := parse_threshold(options.threshold, parameters_of(options)), Criterion
            ):
                used.update((criterion.constraint.metric if criterion.constraint else criterion.goal).reads)
        return used | {"population"} if "revenue" in used else used

    def shortcut(self, metric: Metric) -> Shortcut | None:
        return shortcut_for(metric)
