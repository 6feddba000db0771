"""The quantiles task."""

from collections.abc import Iterator
from typing import cast

from truerate.encoding.column_roles import Column, ColumnRoles
from truerate.encoding.encoder import Encoding
from truerate.encoding.scan import Scan
from truerate.engine.batch import Layout, Model
from truerate.measures.metric import CASES, Metric
from truerate.options import EvaluateOptions, ReportOptions
from truerate.results.data import ReportData
from truerate.results.rows import Finding, Record
from truerate.results.wording import counted
from truerate.tasks.quantiles.encoding import QuantileEncoding, QuantileLayout
from truerate.tasks.quantiles.evaluator import QuantileEvaluator
from truerate.tasks.quantiles.metrics import PINBALL, QUANTILE_METRICS, SHARE_BELOW
from truerate.tasks.quantiles.sections import CHARTS, findings, levels_of, section
from truerate.tasks.task import Task
from truerate.views.view import Section, View


class Quantiles(Task):
    name, title = "quantiles", "Quantiles"
    columns = (
        Column("actual", "outcome", "numbers"),
        Column("quantiles", "model", "numbers", several=True, keyed_by="level, as in '0.1=q10,0.9=q90'"),
    )
    metrics = (*QUANTILE_METRICS, SHARE_BELOW)
    headline = ("coverage", "width", "interval_score")
    charts, evaluator_type = CHARTS, QuantileEvaluator

    def encoding(self, scan: Scan, roles: ColumnRoles, options: EvaluateOptions) -> Encoding:
        super().encoding(scan, roles, options)
        return QuantileEncoding(self.name, roles, options)

    def metrics_of(self, layout: Layout, model: Model) -> list[Metric]:
        return [*(QUANTILE_METRICS if cast(QuantileLayout, layout).levels[1:] else [PINBALL]), CASES]

    def why_not(self, metric: Metric) -> str:
        if metric is SHARE_BELOW:
            return "which each level has its own of. For one value, use coverage."
        return "which needs two or more levels." if metric in self.metrics else super().why_not(metric)

    def settings(self, layout: Layout, options: ReportOptions) -> Record:
        return {"levels": list(cast(QuantileLayout, layout).levels)}

    def facts(self, report: ReportData) -> list[str]:
        return [counted(len(levels_of(report)), "level")]

    def findings(self, report: ReportData, best: str) -> Iterator[Finding]:
        return findings(report, best)

    def sections(self, view: View) -> Iterator[Section]:
        yield section(view)
