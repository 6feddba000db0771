"""What measuring two classes and several have in common."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from truerate.engine.batch import Array, Batch
from truerate.engine.local import LocalSlices
from truerate.engine.passes import Slices
from truerate.engine.sums import weighted
from truerate.measures.drift import Bins, deciles, reference_bins
from truerate.measures.family import Family, Measured, of_kind
from truerate.measures.mean_metric import MeanMetric
from truerate.measures.means import Means
from truerate.measures.metric import Metric, Parameters
from truerate.measures.model_metrics import ModelMetrics
from truerate.options import MetricOptions
from truerate.results.data import ReportData
from truerate.results.notes import Note
from truerate.results.rows import Record
from truerate.results.wording import joined
from truerate.stats.design import Design
from truerate.tasks.classification import losses
from truerate.tasks.classification.calibration import CALIBRATION_METRICS, Calibration
from truerate.tasks.classification.counts import parameters_of
from truerate.tasks.classification.expected import (
    Line,
    class_chances,
    expected_margins,
    expected_mean,
    line_through,
)
from truerate.tasks.classification.probabilities import CALIBRATION_CHECKS, ProbabilityRows, explain_infinite
from truerate.tasks.evaluator import Evaluator, RowLosses, Work, no_model_levels


def _forecasts(model: int, batch: Batch) -> tuple[Array, Array]:
    """A binary model forecasts the positive class; any other, that its likeliest class is right."""
    prediction = batch.predictions[model]
    if prediction.ndim == 1:
        return prediction, batch.actual
    choice = losses.likeliest(batch, prediction)
    return prediction[np.arange(len(choice)), choice], choice == batch.actual


def _outputs(model: int, batch: Batch) -> Array:
    prediction = batch.predictions[model]
    return prediction if prediction.ndim == 1 else prediction.max(axis=1)


# An expected loss takes a pass for each class.
_MOST_EXPECTED_CLASSES = 20
# So that no one row outweighs the rest, a probability counts as at least this times its class's share.
_FLOOR = 1e-3


class ClassEvaluator(Evaluator):
    rows = ProbabilityRows

    @property
    def parameters(self) -> Parameters:
        return parameters_of(self.options)

    @property
    def has_probabilities(self) -> bool:
        return any(metric.needs == "probabilities" for metric in self.metrics)

    def class_weights(self, results: ModelMetrics) -> Array:
        """The weight of each actual class, as slices by classes."""
        raise NotImplementedError

    def labels(self, batch: Batch) -> Array:
        """The predicted class of each row."""
        return batch.predictions[self.model]

    def of_probabilities(self, work: Work, class_weights: Array) -> Iterator[Family]:
        if metrics := of_kind(work.metrics, MeanMetric):
            log_shares = np.log(class_weights / class_weights.sum(axis=1, keepdims=True))
            means = Means(
                work.slices, partial(self.rows, self.model, self.options, log_shares), metrics, work.design
            )
            explain_infinite(means, work.slices)
            yield means
        if any(metric in CALIBRATION_METRICS for metric in work.metrics):
            yield Calibration(work.slices, partial(_forecasts, self.model), self.options.clip, work.design)

    def calibration_tables(self, results: ModelMetrics, design: Design) -> dict[str, list[Record]]:
        found = results.family(Calibration)
        return (
            {"reliability": found.reliability(design.level), "calibration": found.curve(design)}
            if found
            else {}
        )

    def best_constant(self, results: ModelMetrics, ranking: Metric) -> Any:
        weights = self.class_weights(results)[0]
        return (weights / weights.sum())[1 if self.layout.models[self.model].kind == "score" else ...]

    def calibration_checks(self, slices: Slices, design: Design) -> list[Measured]:
        view = partial(self.rows, self.model, self.options, None)
        return Means(slices, view, CALIBRATION_CHECKS, design).measured if self.has_probabilities else []

    def score_bins(self, reference: Slices) -> Bins:
        """Predicted labels are binned by class, and rows of several probabilities by the greatest."""
        values = partial(_outputs, self.model)
        has_scores = self.layout.models[self.model].kind in ("score", "probabilities")
        edges = deciles(reference, values) if has_scores else np.arange(1.0, len(self.layout.classes))
        return reference_bins(reference, values, edges)

    def recalibration(self, reference: Slices) -> Line | None:
        if not self.has_probabilities:
            return None
        line = Calibration(reference, partial(_forecasts, self.model), self.options.clip, None).fit.lines[0]
        return Line(*line.tolist()) if np.isfinite(line).all() else None

    def saved_recalibration(self, saved: ReportData, model: str) -> Line | None:
        return line_through(saved.rows_of("reliability", model))

    def expected(
        self, slices: Slices, metric: Metric, recalibration: Line | None, known: ModelMetrics | None = None
    ) -> Array:
        own = next((each for each in self.metrics if each.id == metric.id), None)
        found = None
        if own is not None and self.has_probabilities:
            found = self.expected_of(slices, own, recalibration, known)
        return np.full(len(slices), np.nan) if found is None else found

    def expected_of(
        self, slices: Slices, metric: Metric, line: Line | None, known: ModelMetrics | None
    ) -> Array | None:
        """`expected` for a metric that this model has; None where its probabilities do not give one."""
        if (
            not isinstance(metric, MeanMetric)
            or metric.also
            or len(self.layout.classes) > _MOST_EXPECTED_CLASSES
        ):
            return None
        chances = partial(class_chances, self.model, line)
        weights = self.expected_margins(slices, line)[1]
        log_shares = np.log(weights / weights.sum(axis=1, keepdims=True))
        return expected_mean(
            slices, chances, partial(ProbabilityRows, self.model, self.options, log_shares), metric
        )

    def expected_margins(self, slices: Slices, line: Line | None) -> Array:
        return expected_margins(slices, partial(class_chances, self.model, line), self.labels)

    def no_model_of_shares(
        self, metrics: Sequence[Metric], actual: Array, weights: Array, shares: Array
    ) -> dict[str, float]:
        """The levels that the metrics declare, where every row gets the same `shares`. One row stands for a class."""
        batch = Batch((np.broadcast_to(shares, (len(actual), *shares.shape)),), actual=actual, weight=weights)
        options = MetricOptions(top_k=self.options.top_k)
        return no_model_levels(
            list(metrics), LocalSlices([(0, batch[weights > 0])]), partial(self.rows, 0, options, None)
        )

    def finish_folds(self, by_fold: ModelMetrics) -> list[Note]:
        by_class = self.class_weights(by_fold)
        absent = (by_class == 0) & by_class.any(axis=0)
        if not absent.any():
            return []
        folds = [self.layout.folds[fold] for fold in np.flatnonzero(absent.any(axis=1))]
        classes = [self.layout.classes[code] for code in np.flatnonzero(absent.any(axis=0))]
        message = (
            f"Fold {joined(folds, 5)} {'has' if len(folds) == 1 else 'each have'} no row of class "
            f"{' or '.join(classes[:5])}. The means leave out what is undefined there; use fewer folds."
        )
        return [Note("fold_lacks_class", message)]

    def row_losses(self, batch: Batch) -> RowLosses:
        """Each class's mean is taken off the loss that is searched, so that the mix of classes does not move it."""
        actual, prediction = batch.actual, batch.predictions[self.model]
        classes, mass = actual.astype(np.intp), batch.mass()
        sizes = np.bincount(classes, mass, len(self.layout.classes))

        def class_means(loss: Array) -> Array:
            sums = np.bincount(classes, weighted(loss, mass), len(sizes))
            return sums / np.where(sizes > 0, sizes, 1.0)

        if not self.has_probabilities:
            error = (self.labels(batch) != actual).astype(float)
            return RowLosses(
                "error_rate", error, error - class_means(error)[classes], prediction.astype(float)
            )
        floors = _FLOOR * np.where(sizes > 0, sizes / sizes.sum(), 1.0)
        true_probability = losses.true_class_probability(actual, prediction)
        bounded = losses.surprise(np.maximum(true_probability, floors[classes]), None)
        means, expectation = class_means(bounded), prediction
        if prediction.ndim == 2:
            # The loss that the model itself expects.
            expectation = (prediction * (losses.surprise(np.maximum(prediction, floors), None) - means)).sum(
                axis=1
            )
        metric, shown = "log_loss", losses.surprise(true_probability, self.options.clip)
        if not np.isfinite(shown).all():
            squared = losses.squared_shortfall if prediction.ndim == 1 else losses.brier_over_classes
            metric, shown = "brier", squared(actual, prediction)
        return RowLosses(metric, shown, bounded - means[classes], expectation)
