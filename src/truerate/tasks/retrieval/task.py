"""The retrieval task."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, cast

import numpy as np

from truerate.encoding.column_roles import CASE, Column, ColumnRoles
from truerate.encoding.encoder import Encoding
from truerate.encoding.given_columns import as_float_matrix
from truerate.encoding.scan import Scan
from truerate.engine.batch import Layout
from truerate.errors import InputError, flag
from truerate.measures.metric import Metric
from truerate.options import EvaluateOptions, ReportOptions
from truerate.results.data import ReportData
from truerate.results.rows import Finding, Record
from truerate.tasks.retrieval.encoding import QueryEncoding, QueryLayout
from truerate.tasks.retrieval.evaluator import QueryEvaluator
from truerate.tasks.retrieval.metrics import RETRIEVAL_METRICS
from truerate.tasks.retrieval.sections import CHARTS, RANDOM_ORDER, findings, section
from truerate.tasks.task import Task
from truerate.views.view import Section, View


class Retrieval(Task):
    name, title = "retrieval", "Retrieval"
    columns = (
        Column("actual", "outcome", "numbers", absent=-np.inf),
        Column("score", "model", "numbers", absent=-np.inf),
        Column("query", "key", "ids"),
    )
    metrics = RETRIEVAL_METRICS
    charts, evaluator_type = CHARTS, QueryEvaluator
    no_model = "a random order"

    def is_meant(self, options: EvaluateOptions) -> bool | None:
        return options.query is not None

    def with_defaults(self, options: EvaluateOptions) -> EvaluateOptions:
        """The columns of TREC's files."""
        if options.outcomes is None or options.query is not None:
            return options
        names: Any = {"query": "query", "row": "document", "actual": "relevance", "score": "score"}
        return replace(
            options, **{name: own for name, own in names.items() if getattr(options, name) is None}
        )

    def encoding(self, scan: Scan, roles: ColumnRoles, options: EvaluateOptions) -> Encoding:
        super().encoding(scan, roles, options)
        if CASE not in roles.extras:
            raise InputError(
                f"Retrieval needs {flag('query')}: the column that says which documents are ranked together."
            )
        return QueryEncoding(self.name, roles, options)

    def settings(self, layout: Layout, options: ReportOptions) -> Record:
        return {"top_k": cast(QueryLayout, layout).top_k}

    def heading(self, report: ReportData, outcome: str | None) -> str:
        return super().heading(report, None)

    def facts(self, report: ReportData) -> list[str]:
        return ["one for each query", f"k = {report.settings['top_k']:,}"]

    def metrics_caption(self, report: ReportData) -> str:
        return f" {RANDOM_ORDER}"

    def findings(self, report: ReportData, best: str) -> Iterator[Finding]:
        return findings(report, best)

    def sections(self, view: View) -> Iterator[Section]:
        yield section(view)

    def arguments(self, metric: Metric, actual: Any, prediction: Any, options: EvaluateOptions) -> Record:
        """Without `query`, each row of the two matrices is one query, and two vectors are a single query."""
        given = super().arguments(metric, actual, prediction, options)
        if options.query is not None:
            return given
        relevance, scores = (
            np.atleast_2d(as_float_matrix(each, "arguments")) for each in (actual, prediction)
        )
        if relevance.shape != scores.shape or scores.ndim > 2:
            raise InputError(
                f"{metric.id} takes two arrays of one shape, with a row for each query, or query=."
            )
        for name in options.changed("weight", "group"):
            if len(values := np.asarray(getattr(options, name))) == len(scores):
                setattr(options, name, values.repeat(scores.shape[1]))
        query = np.arange(len(scores)).repeat(scores.shape[1])
        return given | {"actual": relevance.ravel(), "score": {"model": scores.ravel()}, "query": query}

    def options_of(self, metric: Metric, options: EvaluateOptions) -> set[str]:
        return {*super().options_of(metric, options), "query"}
