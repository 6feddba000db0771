"""What the binary and the multiclass task have in common."""

from types import MappingProxyType
from typing import Any

import numpy as np

from truerate.encoding.column_roles import Column, ColumnRoles
from truerate.encoding.columns import as_column
from truerate.encoding.encoder import Encoding
from truerate.encoding.given_columns import holds_vectors
from truerate.encoding.scan import Scan
from truerate.engine.batch import Layout
from truerate.measures.metric import Metric
from truerate.options import EvaluateOptions, ReportOptions
from truerate.results.rows import Record
from truerate.tasks.classification.counts import COUNTS
from truerate.tasks.classification.encoding import ClassEncoding
from truerate.tasks.classification.logits import LogitRows
from truerate.tasks.evaluator import Evaluator
from truerate.tasks.task import Task

CLASS_COLUMNS = (
    Column("actual", "outcome", "labels", by_class=True),
    Column("predicted", "model", "labels"),
    Column("probabilities", "model", "numbers", several=True, by_class=True),
    Column("certainty", "beside", "numbers"),
)


class Classification(Task):
    """The labels that occur decide between the two tasks, so both encode alike."""

    goal = "classes"
    about_cases = ("prevalence",)
    gaps_of_errors, gaps_of_cases = ("recall", "fpr", "oe_ratio"), ("precision", "selection_rate")
    cautions = MappingProxyType(
        {
            "confidence_as_score": "Some scores look like the probability of the predicted class, so check them first",
            "reversed_scores": "Some scores run the wrong way, so check the positive class before using any of this",
            "possible_leakage": "A result this good often means that an input gives the outcome away, "
            "so check for a leak",
        }
    )

    def claims(self, scan: Scan, roles: ColumnRoles, options: EvaluateOptions) -> bool:
        return True

    def asked_metric(self, layout: Layout, options: ReportOptions) -> Metric | None:
        return None if options.cost_fn is None else COUNTS["cost"]

    def encoding(self, scan: Scan, roles: ColumnRoles, options: EvaluateOptions) -> Encoding:
        return ClassEncoding(scan, roles, options)

    def arguments(self, metric: Metric, actual: Any, prediction: Any, options: EvaluateOptions) -> Record:
        """The prediction's shape and values say whether it is probabilities, scores or labels."""
        super().arguments(metric, actual, prediction, options)
        first = prediction[0] if isinstance(prediction, list | tuple) and prediction else None
        shape = (
            np.shape(first)
            if isinstance(first, list | tuple | np.ndarray)
            else getattr(prediction, "shape", ())[1:]
        )
        if (len(shape) and shape[0] > 1) or holds_vectors(prediction):
            return {"actual": actual, "probabilities": {"model": prediction}}
        if not hasattr(prediction, "iloc"):
            # Converted once, here. A pandas series must keep its index for the check on alignment.
            prediction = as_column(prediction, "prediction")
        if self.is_score(metric, prediction, options):
            return {"actual": actual, "score": {"model": prediction}}
        # No classes are named, but naming none still says that the outcomes are classes.
        return {"actual": actual, "predicted": {"model": prediction}, "classes": ()}

    def is_score(self, metric: Metric, column: Any, options: EvaluateOptions) -> bool:
        """Whether the one column of predictions that a metric function got holds scores, and not labels."""
        raise NotImplementedError

    def options_of(self, metric: Metric, options: EvaluateOptions) -> set[str]:
        return {*metric.reads, "task", "positive", "one_vs_rest", "classes", "spellings", "logits"}

    def with_exact_losses(self, evaluator: Evaluator, options: ReportOptions) -> Evaluator:
        if getattr(options, "logits", False):
            evaluator.rows = LogitRows  # type: ignore[misc]
        return evaluator
