"""Measuring a model's predicted quantiles."""

import operator
from collections.abc import Iterator
from functools import partial
from typing import Any, cast

import numpy as np

from truerate.engine.batch import Array, Batch
from truerate.engine.passes import Slices
from truerate.engine.ranked_quantiles import quantiles_by_sorting
from truerate.engine.sums import dot
from truerate.measures.family import Family, Measured, Resampler, of_kind, slice_masses, stacked
from truerate.measures.loss_sums import RowsOf
from truerate.measures.mean_metric import MeanMetric
from truerate.measures.means import Means
from truerate.measures.metric import CASES, Metric
from truerate.measures.model_metrics import ModelMetrics
from truerate.results.notes import Note
from truerate.results.wording import counted
from truerate.stats.design import Design
from truerate.tasks.evaluator import Evaluation, Evaluator, RowLosses, Work
from truerate.tasks.quantiles.encoding import QuantileLayout
from truerate.tasks.quantiles.metrics import PINBALL, QuantileRows, by_level, is_crossed


class ByLevel(Family):
    """The metrics that are given level by level."""

    def __init__(self, work: Work, view: RowsOf, labels: tuple[str, ...]) -> None:
        self.labels, self.means = labels, Means(work.slices, view, by_level(len(labels)), work.design)
        self.measured = self._labelled(self.means.measured)

    def _labelled(self, measured: list[Measured]) -> list[Measured]:
        step = len(self.labels)
        return [stacked(measured[at : at + step], self.labels) for at in range(0, len(measured), step)]

    def resampler(self, index: int, batch: Batch) -> Resampler:
        sums, finish = self.means.resampler(index, batch)
        return Resampler(sums, lambda found: self._labelled(finish(found)))


class QuantileEvaluator(Evaluator):
    _constant: Array | None = None

    @property
    def levels(self) -> tuple[float, ...]:
        return cast(QuantileLayout, self.layout).levels

    @property
    def view(self) -> RowsOf:
        return partial(QuantileRows, self.model, self.options, np.array(self.levels))

    def families(self, work: Work) -> Iterator[Family]:
        if means := of_kind(work.metrics, MeanMetric):
            yield Means(work.slices, self.view, means, work.design)
        if work.is_whole:
            yield ByLevel(work, self.view, tuple(map(str, self.levels)))
        if CASES in work.metrics:
            yield Family(Measured(CASES, slice_masses(work.slices)[0]))

    def measure_all(self, rows: Slices, design: Design, *, keep_row_order: bool) -> Evaluation:
        found, model = super().measure_all(rows, design, keep_row_order=keep_row_order), self.model
        (crossed,) = rows.reduce(
            lambda _, batch: dot(batch.count, is_crossed(batch.predictions[model])), operator.add
        )
        if crossed:
            whose = f" of {self.layout.models[model].name}" * (len(self.layout.models) > 1)
            message = (
                f"The quantiles{whose} cross in {counted(crossed, 'row')}, and are measured as given. "
                "Sorting each row's would never raise the pinball loss."
            )
            found.notes.append(Note("crossed_quantiles", message))
        return found

    def best_constant(self, results: ModelMetrics, ranking: Metric) -> Any:
        """The outcomes' own quantiles."""
        if self._constant is None:
            outcomes = operator.attrgetter("actual")
            self._constant = quantiles_by_sorting(results.slices, outcomes, np.array(self.levels))
        return self._constant

    def row_losses(self, batch: Batch) -> RowLosses:
        loss, predicted = PINBALL.loss(self.view(0, batch)), batch.predictions[self.model]
        return RowLosses(PINBALL.id, loss, loss, predicted[:, len(self.levels) // 2])
