"""Measuring a model of several classes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import numpy as np

from truerate.engine.batch import Array, Batch
from truerate.engine.passes import Slices, SortedRows
from truerate.measures.family import Family, of_kind
from truerate.measures.metric import CASES, CountMetric, Metric
from truerate.measures.model_metrics import ModelMetrics
from truerate.measures.on_request import without_unrequested
from truerate.measures.ratio_metric import RatioMetric
from truerate.results.rows import Record
from truerate.stats.design import Design
from truerate.tasks.classification import losses
from truerate.tasks.classification.cells import Cells
from truerate.tasks.classification.counts import COUNT_METRICS
from truerate.tasks.classification.curves import curve_rows, trace
from truerate.tasks.classification.evaluator import ClassEvaluator
from truerate.tasks.classification.expected import Line
from truerate.tasks.classification.probabilities import PROBABILITY_METRICS, probability_metric
from truerate.tasks.evaluator import Evaluation, Work
from truerate.tasks.multiclass.class_ranking import CLASS_AVERAGES, WEIGHTED_PAIRS, ClassAverage, ClassRanking
from truerate.tasks.multiclass.confusion import Confusion
from truerate.tasks.multiclass.matrix import (
    JACCARD_AVERAGES,
    MATRIX_METRICS,
    Margins,
    MatrixMetric,
    averaged_classes,
)
from truerate.tasks.multiclass.ordered import WEIGHTED_KAPPAS, class_places, weighted_kappa
from truerate.tasks.multiclass.skill import SKILL_METRICS

_MOST_CLASS_CURVES, _CLASS_MARKS = 12, 40
# The number of cases and the cost say nothing about one class.
PER_CLASS = [metric for metric in COUNT_METRICS if metric.id not in ("n", "cost")]
_BRIER: dict[str, Any] = {
    "loss": lambda rows: losses.brier_over_classes(rows.actual, rows.predicted),
    "worst_row": lambda _: 2.0,
}
TOP_K = probability_metric(
    "top_k_accuracy", "Top-k accuracy", "The share of cases whose class is among the k likeliest.",
    "mean [true class in the top k]; a tie takes its share", transform="share", reads=("top_k",),
    loss=lambda rows: losses.in_top(rows.predicted, rows.truth, rows.options.top_k),
)  # fmt: skip
OF_PROBABILITIES = (
    *(replace(metric, **_BRIER) if metric.id == "brier" else metric for metric in PROBABILITY_METRICS),
    TOP_K,
)
ON_REQUEST = (*JACCARD_AVERAGES, *WEIGHTED_KAPPAS, WEIGHTED_PAIRS, *SKILL_METRICS)


def _predicted(model: int, batch: Batch) -> Array:
    prediction = batch.predictions[model]
    return prediction if prediction.ndim == 1 else losses.likeliest(batch, prediction)


def _always(code: int, batch: Batch) -> Array:
    return np.full(len(batch), code)


def _in_state(model: int, state: Array, batch: Batch) -> tuple[Array, Array]:
    return state.take(batch.actual), state.take(_predicted(model, batch))


@dataclass
class MulticlassEvaluator(ClassEvaluator):
    # Each class's curve is traced while its scores are sorted, and only for all the rows.
    _curves: list[Record] | None = None

    def families(self, work: Work) -> Iterator[Family]:
        slices, layout, parameters = work.slices, self.layout, self.parameters
        metrics, per_class = of_kind(work.metrics, MatrixMetric), PER_CLASS if work.is_whole else []
        confusion = Confusion(
            slices, partial(_predicted, self.model), layout, parameters, metrics, per_class, work.design
        )
        yield confusion
        if of_state := [metric for metric in of_kind(work.metrics, CountMetric) if metric.id != CASES.id]:
            state = np.isin(np.arange(len(layout.classes)), layout.target)
            yield Cells(slices, partial(_in_state, self.model, state), parameters, of_state, work.design)
        masses = confusion.class_masses()
        if averages := of_kind(work.metrics, ClassAverage):
            yield ClassRanking(
                slices,
                self.model,
                layout.classes,
                masses,
                averages,
                work.design,
                per_class=work.is_whole,
                visit=self._trace,
            )
        others = [metric for metric in work.metrics if metric not in WEIGHTED_KAPPAS]
        yield from self.of_probabilities(work._replace(metrics=others), masses[0])
        for kappa in WEIGHTED_KAPPAS:
            if kappa in work.metrics:
                yield weighted_kappa(kappa, confusion, class_places(layout, self.options), work)

    def _trace(self, code: int, ranking: SortedRows) -> None:
        is_drawn = len(self.layout.classes) <= _MOST_CLASS_CURVES or code in self.layout.target
        if self._curves is not None and is_drawn and ranking.totals[0].all():
            points = trace(ranking, _CLASS_MARKS, np.empty(0), with_hull=False).points
            self._curves += curve_rows(points, self.layout.classes[code])

    def labels(self, batch: Batch) -> Array:
        return _predicted(self.model, batch)

    def expected_of(
        self, slices: Slices, metric: Metric, line: Line | None, known: ModelMetrics | None
    ) -> Array | None:
        if isinstance(metric, RatioMetric):
            return None
        if not isinstance(metric, MatrixMetric):
            return super().expected_of(slices, metric, line, known)
        return metric.value(Margins(*self.expected_margins(slices, line)), averaged_classes(self.layout))

    def class_weights(self, results: ModelMetrics) -> Array:
        return cast(Confusion, results.family(Confusion)).margins.actual

    def measure_all(self, rows: Slices, design: Design, *, keep_row_order: bool) -> Evaluation:
        self._curves = curves = list[Record]()
        results = self.measure(rows, design)
        self._curves, cells, classes = (
            None,
            cast(Confusion, results.family(Confusion)).cells,
            self.layout.classes,
        )
        tables = {"curve": curves, "confusion": cells.table(classes, classes, weighted=self.layout.weighted)}
        return Evaluation(results, tables | self.calibration_tables(results, design))

    def no_model(self, results: ModelMetrics, ranking: Metric) -> dict[str, float]:
        """The commonest class as the label, and the classes' shares as the probabilities."""
        weights, among = self.class_weights(results)[0], averaged_classes(self.layout)
        commonest = np.arange(len(weights)) == weights.argmax()
        margins = Margins(weights * commonest, weights, weights.sum() * commonest)
        values = {
            metric.id: float(metric.value(margins, among)) for metric in of_kind(self.metrics, MatrixMetric)
        }
        on_request = without_unrequested([*ON_REQUEST], ON_REQUEST, self.options)
        metrics: Sequence[Metric] = (*MATRIX_METRICS, *on_request)
        if any(model.kind == "probabilities" for model in self.layout.models):
            metrics = (*metrics, *CLASS_AVERAGES, *OF_PROBABILITIES)
            values["average_precision_macro"] = 1 / np.count_nonzero(weights)
        return values | self.no_model_of_shares(
            metrics, np.arange(len(weights)), weights, weights / weights.sum()
        )

    def no_model_family(self, results: ModelMetrics, metric: Metric) -> Family | None:
        matrix = of_kind(self.metrics, MatrixMetric)
        if own := [each for each in matrix if each.id == metric.id and each.no_model is None]:
            predict = partial(_always, int(self.class_weights(results)[0].argmax()))
            return Confusion(results.slices, predict, self.layout, self.parameters, own, [], None)
        return super().no_model_family(results, metric)
