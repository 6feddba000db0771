"""The clustering task.

A model's kind is "likelihood", with each case's likelihood, or "clusters" where it was fitted here. That has four
columns: the likelihood, the log density, the silhouette and the cluster, with NaN where a row has no such value.
A model of "cluster labels" has each case's cluster, which is measured against the known classes in `actual`.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

import numpy as np

from truerate.encoding.column_roles import Column, ColumnRoles, Matrix, NamedColumns, Slot
from truerate.encoding.columns import as_column
from truerate.encoding.encoder import Encoding
from truerate.encoding.scan import Scan
from truerate.encoding.scanned_rows import ScannedRows
from truerate.engine.batch import Array, Layout, Model
from truerate.errors import flag
from truerate.measures.mean_metric import Loss, MeanMetric, Rows
from truerate.measures.metric import ANY, CASES, SIGNED, Group, Metric
from truerate.options import EvaluateOptions, ReportOptions
from truerate.results.data import ReportData
from truerate.results.rows import Finding, Record
from truerate.results.wording import counted
from truerate.tasks.clustering import overlap
from truerate.tasks.clustering.agreement_encoding import (
    LABELS,
    AgreementEncoding,
    AgreementLayout,
    cluster_columns,
    mixed_kinds,
)
from truerate.tasks.clustering.agreement_evaluator import AgreementEvaluator
from truerate.tasks.clustering.agreement_metrics import ADJUSTED_INFORMATION, ADJUSTED_RAND, AGREEMENT_METRICS
from truerate.tasks.clustering.evaluator import ClusterEvaluator
from truerate.tasks.clustering.sections import clusters_section
from truerate.tasks.evaluator import Evaluator
from truerate.tasks.task import Task
from truerate.views.view import Section, View


def _column(position: int, rows: Rows) -> Array:
    return rows.predicted if rows.predicted.ndim == 1 else np.ascontiguousarray(rows.predicted[:, position])


def _silhouette(rows: Rows) -> Array:
    return np.nan_to_num(rows.predicted[:, 2])


def _is_sampled(rows: Rows) -> Array:
    return 1.0 - np.isnan(rows.predicted[:, 2])


@dataclass(frozen=True, eq=False, kw_only=True)
class ClusterMetric(MeanMetric):
    group: Group = Group("clusters", "Clusters")
    undefined: str = "the model has no density"
    column: int

    def value(self, totals: Mapping[Loss, Any], weight: Any) -> Any:
        """Only a sample of the rows have a silhouette, so its total is divided by their weight."""
        return totals[self.loss] / (totals[self.also[0]] if self.also else weight)


# fmt: off
OF_FIT = (
    ClusterMetric("case_likelihood", "Case likelihood",
                  "How well the clusters explain a case; 0.5 is no better than none.",
                  "mean z/(1+z), with z the density over that of independent columns",
                  column=0, loss=partial(_column, 0), no_model=0.5, needs="training rows"),
    ClusterMetric("log_likelihood", "Log likelihood", "How probable the model finds the cases.",
                  "mean ln density", ANY, column=1, loss=partial(_column, 1)),
    ClusterMetric("silhouette", "Silhouette", "How much nearer a case is to its own cluster than to the next.",
                  "mean (b−a)/max(a, b), on a sample", SIGNED, column=2, loss=_silhouette, also=(_is_sampled,),
                  has_interval=False, undefined="fewer than two clusters"),
)
# fmt: on


class ClusterEncoding(Encoding):
    def gaps(self, rows: ScannedRows, slot: Slot) -> Array | None:
        return rows.gaps(slot) if rows.values[slot].ndim == 1 else None

    def array(self, rows: ScannedRows, named: NamedColumns) -> Array:
        values = rows.values[named.slots[0]]
        if values.ndim == 1:
            rows.within(named.slots[0], 0.0, 1.0, "but a case likelihood lies from 0 to 1")
        return values.astype(float, copy=False)

    def kind(self, model: NamedColumns, array: Array) -> str:
        return "likelihood" if array.ndim == 1 else "clusters"


class Clustering(Task):
    name, title, goal = "clustering", "Clustering", "clusters"
    # Likelihoods have no outcome, so the known classes become one only with `predicted`.
    columns = (
        Column("likelihood", "model", "numbers"),
        Column("actual", "case", "labels"),
        Column("predicted", "model", "labels", parse=cluster_columns),
    )
    metrics = (*OF_FIT, *AGREEMENT_METRICS)
    headline = (
        *(each.id for each in OF_FIT),
        "adjusted_rand",
        "adjusted_mutual_info",
        "homogeneity",
        "completeness",
    )
    charts = overlap.CHARTS

    def is_meant(self, options: EvaluateOptions) -> bool | None:
        """Predicted labels are taken for classes, unless the task is named."""
        return False if options.likelihood is None else None

    def encoding(self, scan: Scan, roles: ColumnRoles, options: EvaluateOptions) -> Encoding:
        super().encoding(scan, roles, options)
        if "actual" in roles.extras:
            raise mixed_kinds()
        if roles.outcome:
            return AgreementEncoding(self.name, scan, roles, options)
        return ClusterEncoding(self.name, roles, options)

    def metrics_of(self, layout: Layout, model: Model) -> list[Metric]:
        if model.kind == LABELS:
            return [
                *(each for each in AGREEMENT_METRICS if not (each.is_adjusted and layout.weighted)),
                CASES,
            ]
        return [*OF_FIT[: 3 if model.kind == "clusters" else 1], CASES]

    def default_metric(self, layout: Layout, *, leave_one_out: bool) -> Metric:
        return ADJUSTED_RAND if isinstance(layout, AgreementLayout) else OF_FIT[0]

    def why_not(self, metric: Metric) -> str:
        if metric not in AGREEMENT_METRICS:
            return super().why_not(metric)
        if metric is ADJUSTED_INFORMATION:
            return (
                f"which needs {flag('actual')} and {flag('predicted')}, and whole rows without {flag('weight')}. "
                f"With weights, use {ADJUSTED_RAND.id}."
            )
        return f"which needs the known classes in {flag('actual')} and the clusters in {flag('predicted')}."

    def evaluator(self, layout: Layout, options: ReportOptions, model: int) -> Evaluator:
        kind = AgreementEvaluator if isinstance(layout, AgreementLayout) else ClusterEvaluator
        return kind(self.metrics_of(layout, layout.models[model]), layout, options, model)

    def heading(self, report: ReportData, outcome: str | None) -> str:
        if "confusion" not in report.tables:
            return super().heading(report, outcome)
        models = report.models
        whose = "the clusters" if models == ["model"] else f"the clusters of {models[0]}"
        subject = whose if len(models) == 1 else counted(len(models), "clustering")
        return f"How well {subject} agree with {'the classes' if outcome == 'actual' else outcome}"

    def findings(self, report: ReportData, best: str) -> Iterator[Finding]:
        if "confusion" in report.tables:
            yield from overlap.findings(report, best)

    def sections(self, view: View) -> Iterator[Section]:
        yield clusters_section(view, OF_FIT)
        yield overlap.overlap_section(view)

    def options_of(self, metric: Metric, options: EvaluateOptions) -> set[str]:
        return super().options_of(metric, options) | ({"spellings"} if metric in AGREEMENT_METRICS else set())

    def arguments(self, metric: Metric, actual: Any, prediction: Any, options: EvaluateOptions) -> Record:
        if metric in AGREEMENT_METRICS:
            super().arguments(metric, actual, prediction, options)
            return {"actual": actual, "predicted": {"model": prediction}, "task": self.name}
        values = as_column(actual if prediction is None else prediction, metric.id)
        if column := cast(ClusterMetric, metric).column:
            values, given = Matrix(np.full((len(values), 3), np.nan)), values
            values.values[:, column] = given
        return {"likelihood": {"model": values}}
