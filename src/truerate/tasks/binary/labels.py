"""Measuring a binary model by the labels that it predicts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np

from truerate.engine.batch import Array, Batch
from truerate.engine.passes import Slices
from truerate.measures import formula
from truerate.measures.family import Family, Measured, of_kind, slice_masses
from truerate.measures.metric import CountMetric, Metric
from truerate.measures.model_metrics import ModelMetrics
from truerate.measures.ratio_metric import RatioMetric
from truerate.results.rows import Record, records
from truerate.stats.design import Design
from truerate.tasks.binary.amounts import Amounts, is_by_case
from truerate.tasks.binary.budget import Flagged
from truerate.tasks.classification.cells import Cells, Truths
from truerate.tasks.classification.counts import COUNT_METRICS, COUNTS, NET_BENEFIT, PROFIT, named_cells
from truerate.tasks.classification.evaluator import ClassEvaluator
from truerate.tasks.classification.probabilities import PROBABILITY_METRICS
from truerate.tasks.classification.ranking import RANKING_METRICS
from truerate.tasks.evaluator import Evaluation, Work


def _given_labels(model: int, batch: Batch) -> tuple[Array, Array]:
    return batch.actual, batch.predictions[model]


def _always(label: bool, batch: Batch) -> tuple[Array, Array]:
    return batch.actual, np.full(len(batch), label)


def _predicted(truths: Truths, batch: Batch) -> Array:
    return truths(batch)[1]


class LabelEvaluator(ClassEvaluator):
    @property
    def truths(self) -> Truths:
        return partial(_given_labels, self.model)

    def labels(self, batch: Batch) -> Array:
        return self.truths(batch)[1]

    @property
    def flagged(self) -> Flagged:
        return partial(_predicted, self.truths)

    def of_counts(self, metrics: list[Metric]) -> tuple[list[CountMetric], list[CountMetric]]:
        """The count metrics that the four cells give, and those that take each case's amounts."""
        every, parameters = of_kind(metrics, CountMetric), self.parameters
        by_case = [each for each in every if each.reads and is_by_case(each, parameters)]
        return [each for each in every if each not in by_case], by_case

    def _counted(
        self, slices: Slices, truths: Truths, metrics: list[Metric], design: Design | None
    ) -> Iterator[Family]:
        plain, by_case = self.of_counts(metrics)
        yield Cells(slices, truths, self.parameters, plain, design)
        if by_case:
            yield Amounts(slices, partial(_predicted, truths), self.parameters, by_case, design)

    def counted(self, slices: Slices, metrics: list[Metric], design: Design | None) -> Iterator[Family]:
        """The families of the count metrics, the cells first."""
        return self._counted(slices, self.truths, metrics, design)

    def families(self, work: Work) -> Iterator[Family]:
        return self.counted(work.slices, work.metrics, work.design)

    def measure_one(self, rows: Slices, design: Design | None, metric: Metric) -> Measured:
        self._settle_population(rows)
        return super().measure_one(rows, design, metric)

    def _settle_population(self, rows: Slices) -> None:
        """Take the rows for the population of a profit. Only a lone metric needs this; a report has set it."""
        if self.options.revenue is not None and self.options.population is None:
            self.options = replace(self.options, population=float(slice_masses(rows)[0, 0]))

    def class_weights(self, results: ModelMetrics) -> Array:
        return cast(Cells, results.family(Cells)).class_weights()

    def measure_all(self, rows: Slices, design: Design, *, keep_row_order: bool) -> Evaluation:
        results = self.measure(rows, design)
        return Evaluation(results, {"confusion": self.confusion(results)})

    def confusion(self, results: ModelMetrics) -> list[Record]:
        negative, positive = self.layout.classes
        return records(
            actual=[positive, positive, negative, negative],
            predicted=[positive, negative, positive, negative],
            count=cast(Cells, results.family(Cells)).masses[0, [0, 2, 1, 3], 0],
        )

    def _extremes(self, results: ModelMetrics, metric: CountMetric) -> Array:
        """The values of flagging nothing, and of flagging everything."""
        if (amounts := results.family(Amounts)) and metric in amounts.metrics:
            at = amounts.metrics.index(metric)
            return amounts.of_none[at, 0] + np.array([0.0, np.sum(amounts.class_gains, axis=0)[at, 0]])
        negatives, positives = self.class_weights(results)[0]
        cells = np.array([[0, positives], [0, negatives], [positives, 0], [negatives, 0]])
        return formula.evaluate(metric.tree, named_cells(cells, self.parameters))

    def _flags_all(self, results: ModelMetrics, ranking: Metric) -> bool:
        """Whether the better constant label is the positive one: by the ranking metric, or else by cost."""
        for metric in of_kind([ranking, COUNTS["cost"]], CountMetric):
            if metric in self.metrics:
                nothing, everything = self._extremes(results, metric) * metric.direction
                if metric is not ranking or (everything != nothing and not np.isnan(everything)):
                    return not everything <= nothing
        negatives, positives = self.class_weights(results)[0]
        return bool(positives > negatives)

    def no_model_family(self, results: ModelMetrics, metric: Metric) -> Family | None:
        if isinstance(metric, CountMetric) and metric.no_model is None:
            truths = partial(_always, self._flags_all(results, metric))
            return [*self._counted(results.slices, truths, [metric], None)][-1]
        return super().no_model_family(results, metric)

    def segment_rates(self) -> list[Metric]:
        return [COUNTS["recall"]]

    def no_model_counts(self, results: ModelMetrics, ranking: Metric) -> dict[str, float]:
        """One label for all the counts. Profit and net benefit are set against whichever is better for them."""
        (negatives, positives), flags_all = self.class_weights(results)[0], self._flags_all(results, ranking)
        cells = np.array([positives, negatives, 0, 0] if flags_all else [0, 0, positives, negatives])
        names, (plain, by_case) = named_cells(cells, self.parameters), self.of_counts(self.metrics)
        values = {metric.id: formula.evaluate(metric.tree, names) for metric in plain}
        values |= {metric.id: self._extremes(results, metric)[int(flags_all)] for metric in by_case}
        benefits = [metric for metric in (PROFIT, NET_BENEFIT) if metric.id in values]
        return values | {metric.id: self._extremes(results, metric).max() for metric in benefits}

    def no_model(self, results: ModelMetrics, ranking: Metric) -> dict[str, float]:
        """The levels of one label for every row, and of the positives' share as every row's score."""
        weights = self.class_weights(results)[0]
        values, share = self.no_model_counts(results, ranking), weights[1] / weights.sum()
        metrics: Sequence[Metric] = COUNT_METRICS
        if any(model.kind == "score" for model in self.layout.models):
            metrics = (*metrics, *RANKING_METRICS, *PROBABILITY_METRICS, *of_kind(self.metrics, RatioMetric))
            values |= {"average_precision": share, "partial_auc_raw": self.options.max_fpr**2 / 2}
        return values | self.no_model_of_shares(metrics, np.array([False, True]), weights, share)
