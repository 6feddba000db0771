"""Measuring a model's rankings, which come with a row for each query."""

import operator
from functools import partial

import numpy as np

from truerate.engine.batch import Array, Batch
from truerate.engine.passes import Slices
from truerate.measures.drift import Bins, deciles, reference_bins
from truerate.measures.loss_sums import RowsOf
from truerate.measures.mean_metric import Rows
from truerate.measures.metric import Metric
from truerate.measures.model_metrics import ModelMetrics
from truerate.options import MetricOptions
from truerate.results.rows import records
from truerate.stats.design import Design
from truerate.tasks.evaluator import Evaluation, Evaluator, RowLosses
from truerate.tasks.retrieval.encoding import BY_CHANCE
from truerate.tasks.retrieval.ranks import NDCG, TOP_SCORE

_BINS = 10


def _at_random(options: MetricOptions, index: int, batch: Batch) -> Rows:
    rows = Rows(0, options, None, index, batch)
    rows.predicted = batch.columns[BY_CHANCE]
    return rows


def _top_score(model: int, batch: Batch) -> Array:
    return batch.predictions[model][:, TOP_SCORE].copy()


def _histogram(model: int, _: int, batch: Batch) -> Array:
    return np.bincount(
        (batch.predictions[model][:, NDCG] * _BINS).astype(np.intp).clip(max=_BINS - 1), minlength=_BINS
    )


class QueryEvaluator(Evaluator):
    def measure_all(self, rows: Slices, design: Design, *, keep_row_order: bool) -> Evaluation:
        (queries,) = rows.reduce(partial(_histogram, self.model), operator.add)
        edges = np.arange(_BINS + 1) / _BINS
        table = records(low=edges[:-1], high=edges[1:], queries=queries)
        return Evaluation(self.measure(rows, design), {"queries": table})

    def no_model_view(self, results: ModelMetrics, ranking: Metric) -> RowsOf:
        return partial(_at_random, self.options)

    def score_bins(self, reference: Slices) -> Bins:
        """Each query's highest score."""
        values = partial(_top_score, self.model)
        return reference_bins(reference, values, deciles(reference, values))

    def check_weak_spots(self) -> None:
        """Always possible: the loss is 1 − nDCG."""

    def row_losses(self, batch: Batch) -> RowLosses:
        loss = 1 - batch.predictions[self.model][:, NDCG]
        return RowLosses("mean_loss", loss, loss, batch.columns[BY_CHANCE][:, NDCG])
