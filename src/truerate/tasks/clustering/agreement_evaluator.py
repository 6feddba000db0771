"""Measuring a model's clusters against known classes."""

from collections.abc import Iterator
from functools import partial
from typing import cast

import numpy as np

from truerate.engine.batch import Array, Batch
from truerate.engine.passes import Slices
from truerate.measures.drift import Bins, reference_bins
from truerate.measures.family import Family, Measured, of_kind
from truerate.measures.metric import CASES, Metric
from truerate.measures.model_metrics import ModelMetrics
from truerate.stats.design import Design
from truerate.tasks.clustering.agreement import Agreement
from truerate.tasks.clustering.agreement_encoding import AgreementLayout
from truerate.tasks.clustering.agreement_metrics import FOWLKES_MALLOWS, PAIR_PRECISION, RAND, AgreementMetric
from truerate.tasks.clustering.contingency import Contingency
from truerate.tasks.evaluator import Evaluation, Evaluator, Work, declared_levels
from truerate.tasks.multiclass.confusion import FilledCells


def _clusters(model: int, batch: Batch) -> Array:
    return batch.predictions[model]


class AgreementEvaluator(Evaluator):
    layout: AgreementLayout

    def families(self, work: Work) -> Iterator[Family]:
        clusters, layout = partial(_clusters, self.model), self.layout
        cells = FilledCells.of(work.slices, clusters, len(layout.truth), len(layout.clusters[self.model]))
        table = Contingency(cells, len(work.slices))
        yield Agreement(work.slices, table, clusters, of_kind(work.metrics, AgreementMetric), work.design)
        yield Family(Measured(CASES, table.weight))

    def measure_all(self, rows: Slices, design: Design, *, keep_row_order: bool) -> Evaluation:
        results = self.measure(rows, design)
        cells, layout = cast(Agreement, results.family(Agreement)).table.cells, self.layout
        table = cells.table(layout.truth, layout.clusters[self.model], weighted=layout.weighted)
        return Evaluation(results, {"confusion": table})

    def no_model(self, results: ModelMetrics, ranking: Metric) -> dict[str, float]:
        """The best that clusters can do which know nothing of the cases: one for all, or each case alone."""
        together = float(cast(Agreement, results.family(Agreement)).sums["pairs"][0][1, 0])
        return declared_levels(self.metrics) | {
            RAND.id: max(together, 1 - together),
            FOWLKES_MALLOWS.id: together**0.5,
            PAIR_PRECISION.id: together,
        }

    def score_bins(self, reference: Slices) -> Bins:
        edges = np.arange(1.0, len(self.layout.clusters[self.model]))
        return reference_bins(reference, partial(_clusters, self.model), edges)
