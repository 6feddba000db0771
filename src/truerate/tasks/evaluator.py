"""Measuring one model's predictions. A task with metrics other than means, or with tables, extends this."""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from truerate.encoding.dataset import Dataset
from truerate.engine.batch import Array, Batch, Layout
from truerate.engine.passes import Slices
from truerate.errors import InputError, flag
from truerate.measures.drift import Bins, deciles, reference_bins
from truerate.measures.family import Family, Measured, of_kind, slice_masses
from truerate.measures.interval_kinds import apply_interval_kind
from truerate.measures.loss_sums import RowsOf
from truerate.measures.mean_metric import MeanMetric, Rows
from truerate.measures.means import Means
from truerate.measures.metric import CASES, Metric
from truerate.measures.model_metrics import ModelMetrics
from truerate.options import ReportOptions
from truerate.results.data import ReportData
from truerate.results.notes import Note
from truerate.results.rows import Record
from truerate.stats.design import Design


class Work(NamedTuple):
    """One request for metrics."""

    slices: Slices
    # None asks for values without intervals.
    design: Design | None
    metrics: list[Metric]
    # Whether all the metrics are asked for, and with them each class's own.
    is_whole: bool
    # Whether a comparison will follow, so that a sort should remember each row's place.
    keep_row_order: bool


@dataclass
class Evaluation:
    """What one model adds to a report, from all the rows."""

    results: ModelMetrics
    tables: dict[str, list[Record]] = field(default_factory=dict)
    # At a tuned threshold, the count metrics that new cases would give.
    cross_fitted: list[Measured] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)


class RowLosses(NamedTuple):
    """What the search for weak spots goes by."""

    # The metric that is shown, each row's loss in it, and the loss that the search compares.
    metric: str
    shown: Array
    searched: Array
    # What the model expects of each row, such as its prediction. A loss is compared among rows alike in this.
    expectation: Array


@dataclass
class Evaluator:
    metrics: list[Metric]
    layout: Layout
    options: ReportOptions
    # The model's position in each batch.
    model: int
    # What the losses of the mean metrics are taken of.
    rows: ClassVar[type[Rows]] = Rows

    def families(self, work: Work) -> Iterator[Family]:
        view: RowsOf = partial(self.rows, self.model, self.options, None)
        if means := of_kind(work.metrics, MeanMetric):
            yield Means(work.slices, view, means, work.design)
        if CASES in work.metrics:
            yield Family(Measured(CASES, slice_masses(work.slices)[0]))

    def measure(
        self,
        slices: Slices,
        design: Design | None,
        only: Metric | None = None,
        *,
        keep_row_order: bool = False,
    ) -> ModelMetrics:
        metrics = [metric for metric in self.metrics if only is None or metric.id == only.id]
        work = Work(slices, design, metrics, only is None, keep_row_order)
        results = ModelMetrics(slices, design, list(self.families(work)))
        apply_interval_kind(results, self.options)
        return results

    def drop_unfit_metrics(self, rows: Slices) -> None:
        """Drop the metrics that these rows rule out, such as log loss where a score is above 1."""

    def measure_all(self, rows: Slices, design: Design, *, keep_row_order: bool) -> Evaluation:
        """Measure all rows. This is called first, and may settle a threshold for the folds and segments."""
        return Evaluation(self.measure(rows, design, keep_row_order=keep_row_order))

    def measure_one(self, rows: Slices, design: Design | None, metric: Metric) -> Measured:
        return self.measure(rows, design, metric)[metric]

    def finish_folds(self, by_fold: ModelMetrics) -> list[Note]:
        """The notes that the folds' results call for."""
        return []

    def on_training(self, training: Dataset) -> Self:
        """An evaluator for the model's predictions on the rows that it was fitted on."""
        return replace(self, layout=training.layout)

    def no_model(self, results: ModelMetrics, ranking: Metric) -> dict[str, float]:
        """What the same prediction for every row would score. `ranking` is the metric that ranks the models."""
        return no_model_levels(self.metrics, results.slices, self.no_model_view(results, ranking))

    def no_model_view(self, results: ModelMetrics, ranking: Metric) -> RowsOf | None:
        """The rows with the best constant in place of the model's predictions."""
        means = results.family(Means)
        return (
            partial(at_constant, means.view, self.best_constant(results, ranking))
            if means and self.layout.has_outcome
            else None
        )

    def no_model_family(self, results: ModelMetrics, metric: Metric) -> Family | None:
        """One metric of the constant prediction, for a paired test; None where its level is fixed."""
        own = [each for each in scored_at_constant(self.metrics) if each.id == metric.id]
        view = self.no_model_view(results, metric) if own else None
        return view and Means(results.slices, view, own, None)

    def difference_squares(self, other: int, results: ModelMetrics, metric: Metric) -> float | None:
        """The sum of squared influence values of the difference from model `other`; None if that takes a pass."""
        return None

    def permutation_test(self, other: int, results: ModelMetrics, metric: Metric) -> float | None:
        """The p-value against the model at another position, where the usual test has little power."""
        return None

    def segment_rates(self) -> list[Metric]:
        """The metrics that segments are tested on beside the ranking metric."""
        return []

    def calibration_checks(self, slices: Slices, design: Design) -> list[Measured]:
        """For a model of probabilities: its loss beyond what it expects, its mean residual, and its loss."""
        return []

    def score_bins(self, reference: Slices) -> Bins:
        """The bins of the population stability index. Of several outputs for a row, the middle one is binned."""
        values = partial(_middle_output, self.model)
        return reference_bins(reference, values, deciles(reference, values))

    def saved_score_bins(self, saved: ReportData, model: str) -> Bins | None:
        """`score_bins` from a saved report's tables; None where those do not give them."""
        return None

    def recalibration(self, reference: Slices) -> Any:
        """What `expected` needs to correct the probabilities as these rows call for."""
        return None

    def saved_recalibration(self, saved: ReportData, model: str) -> Any:
        return None

    def expected(
        self, slices: Slices, metric: Metric, recalibration: Any, known: ModelMetrics | None = None
    ) -> Array:
        """Each slice's value if the model's probabilities were right; NaN where it gives none. No outcome is read.

        `known` may hold the same slices' results, whose sort is then used again.
        """
        return np.full(len(slices), np.nan)

    def best_constant(self, results: ModelMetrics, ranking: Metric) -> Any:
        """The prediction that no model would make for every row. By default, the mean outcome."""

        def sums(_: int, batch: Batch) -> Array:
            mass = np.ones(len(batch)) if (given := batch.mass()) is None else given
            return np.append(mass @ batch.actual, mass.sum())

        totals = results.slices.reduce(sums, operator.add)[0]
        return totals[:-1].squeeze() / totals[-1]

    def _losses(self) -> list[MeanMetric]:
        return [
            each
            for each in of_kind(self.metrics, MeanMetric)
            if each.direction < 0 and each.transform == "mean"
        ]

    def check_weak_spots(self) -> None:
        if not self._losses() and not self.layout.classes:
            raise InputError(
                f"In {self.layout.task} there are no errors to explain. Leave out {flag('weak_spots')}."
            )

    def row_losses(self, batch: Batch) -> RowLosses:
        """Each row's loss, by the first of the metrics that are a plain mean of losses."""
        metric = self._losses()[0]
        loss = metric.loss(self.rows(self.model, self.options, None, 0, batch))
        return RowLosses(metric.id, loss, loss, batch.predictions[self.model])


def _middle_output(model: int, batch: Batch) -> Array:
    outputs = batch.predictions[model]
    return outputs if outputs.ndim == 1 else outputs[:, outputs.shape[1] // 2]


def at_constant(view: RowsOf, prediction: Any, index: int, batch: Batch) -> Rows:
    rows = view(index, batch)
    rows.predicted = np.broadcast_to(prediction, rows.predicted.shape)
    return rows


def scored_at_constant(metrics: Sequence[Metric]) -> list[MeanMetric]:
    """The metrics whose no-model level is what the constant prediction scores."""
    return [metric for metric in of_kind(metrics, MeanMetric) if metric.no_model == "constant"]


def declared_levels(metrics: list[Metric], of_constant: Sequence[Measured] = ()) -> dict[str, float]:
    """The no-model levels that the metrics declare, with what the constant scored in the only slice."""
    levels = {metric.id: metric.no_model for metric in metrics if metric.no_model is not None}
    levels |= {each.metric.id: each.value[0] for each in of_constant}
    return {name: level for name, level in levels.items() if not isinstance(level, str)}


def no_model_levels(metrics: list[Metric], slices: Slices, view: RowsOf | None) -> dict[str, float]:
    """`view` gives the rows of the only slice with the constant prediction."""
    constant = scored_at_constant(metrics)
    return declared_levels(metrics, Means(slices, view, constant, None).measured if constant and view else ())
