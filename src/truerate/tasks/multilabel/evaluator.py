"""Measuring a model that predicts several labels."""

from collections.abc import Iterator
from functools import partial
from typing import Any, cast

import numpy as np

from truerate.engine.batch import Array, Batch
from truerate.engine.passes import Slices
from truerate.measures.drift import Bins, deciles, reference_bins
from truerate.measures.family import Family, Measured, of_kind, slice_masses
from truerate.measures.metric import CASES, Metric
from truerate.measures.model_metrics import ModelMetrics
from truerate.tasks.classification.ranking import RankingMetric
from truerate.tasks.evaluator import Evaluator, RowLosses, Work
from truerate.tasks.multilabel.encoding import LabelLayout
from truerate.tasks.multilabel.label_counts import LabelCounts, Predict
from truerate.tasks.multilabel.label_ranking import LabelRanking
from truerate.tasks.multilabel.metrics import (
    HAMMING_LOSS,
    LABEL_METRICS,
    LABEL_RANKINGS,
    PER_LABEL,
    LabelMetric,
)
from truerate.tasks.multilabel.no_model import ConstantSets


def _predicted(model: int, threshold: float, batch: Batch, labels: Any = slice(None)) -> Array:
    given = batch.predictions[model][:, labels]
    return np.ascontiguousarray(given) if given.dtype == bool else given >= threshold


def _constant(chosen: Array, batch: Batch) -> Array:
    return np.broadcast_to(chosen, batch.actual.shape)


def _mean_output(model: int, batch: Batch) -> Array:
    return batch.predictions[model].mean(axis=1, dtype=float)


class LabelEvaluator(Evaluator):
    _constants: ConstantSets | None = None

    @property
    def predict(self) -> Predict:
        return partial(_predicted, self.model, cast(LabelLayout, self.layout).threshold or 0.0)

    def families(self, work: Work) -> Iterator[Family]:
        labels = self.layout.classes
        if counted := of_kind(work.metrics, LabelMetric):
            yield LabelCounts(
                work.slices, self.predict, labels, counted, PER_LABEL * work.is_whole, work.design
            )
        if ranked := of_kind(work.metrics, RankingMetric):
            yield LabelRanking(work.slices, self.model, labels, ranked, work.design, per_label=work.is_whole)
        if CASES in work.metrics:
            yield Family(Measured(CASES, slice_masses(work.slices)[0]))

    def constants(self, results: ModelMetrics) -> ConstantSets:
        self._constants = self._constants or ConstantSets(results.slices, len(self.layout.classes))
        return self._constants

    def no_model(self, results: ModelMetrics, ranking: Metric) -> dict[str, float]:
        constants = self.constants(results)
        levels = {metric.id: float(constants.best(metric)[0]) for metric in LABEL_METRICS}
        occurring = constants.positives[constants.positives > 0]
        prevalence = occurring.sum() / np.float64(len(occurring)) / constants.weight
        levels |= {each.id: 0.5 if each.base == "pairs" else prevalence for each in LABEL_RANKINGS}
        return {name: level for name, level in levels.items() if level == level}

    def no_model_family(self, results: ModelMetrics, metric: Metric) -> Family | None:
        own = [each for each in of_kind(self.metrics, LabelMetric) if each.id == metric.id]
        if not own or (chosen := self.constants(results).best(own[0])[1]) is None:
            return None
        return LabelCounts(results.slices, partial(_constant, chosen), self.layout.classes, own, [], None)

    def score_bins(self, reference: Slices) -> Bins:
        """A case's mean score, or the share of the labels that it is given."""
        values = partial(_mean_output, self.model)
        return reference_bins(reference, values, deciles(reference, values))

    def row_losses(self, batch: Batch) -> RowLosses:
        loss = (batch.actual != self.predict(batch)).mean(axis=1)
        return RowLosses(HAMMING_LOSS.id, loss, loss, _mean_output(self.model, batch))
