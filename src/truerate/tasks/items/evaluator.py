"""Measuring a model's results by item."""

from functools import partial
from typing import cast

import numpy as np

from truerate.engine.batch import Batch
from truerate.engine.local import LocalSlices
from truerate.engine.passes import Slices
from truerate.measures.family import Family, Measured, of_kind
from truerate.measures.graded_mean import GradedMean
from truerate.measures.mean_metric import MeanMetric
from truerate.measures.metric import CASES, Metric
from truerate.measures.model_metrics import ModelMetrics
from truerate.stats.design import Design
from truerate.tasks.evaluator import Evaluation, Evaluator, RowLosses
from truerate.tasks.items.all_models import AllModels, OneModel
from truerate.tasks.items.encoding import ItemLayout

# With more items than this, one model's pass outweighs its overhead, and runs on every core.
_MOST_AT_ONCE = 200_000


class ItemEvaluator(Evaluator):
    def measure_all(self, rows: Slices, design: Design, *, keep_row_order: bool) -> Evaluation:
        layout = cast(ItemLayout, self.layout)
        is_plain = self.options.interval == "auto" and not layout.in_time_blocks
        if not (is_plain and type(rows) is LocalSlices and rows.rows <= _MOST_AT_ONCE):
            return super().measure_all(rows, design, keep_row_order=keep_row_order)
        if not self.model or not layout.shared or layout.shared[0].slices is not rows:
            layout.shared[:] = [AllModels(rows, of_kind(self.metrics, MeanMetric), design)]
        means = OneModel(layout.shared[0], self.model, partial(self.rows, self.model, self.options, None))
        return Evaluation(ModelMetrics(rows, design, [means, Family(Measured(CASES, means.sums.weight))]))

    def difference_squares(self, other: int, results: ModelMetrics, metric: Metric) -> float | None:
        means = results.family(OneModel)
        return None if means is None else means.every.difference_squares(self.model, other)

    def check_weak_spots(self) -> None:
        """Always possible: the loss is how far a result falls short of the best."""

    def row_losses(self, batch: Batch) -> RowLosses:
        results, best = batch.predictions[self.model] * 1.0, cast(GradedMean, self.metrics[0]).scale[1]
        loss = results if getattr(self.options, "lower_is_better", False) else best - results
        return RowLosses("mean_loss", loss, loss, np.zeros(len(batch)))
