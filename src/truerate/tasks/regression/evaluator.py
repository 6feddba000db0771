"""Measuring a model's predicted numbers."""

import operator
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import numpy as np

from truerate.engine.batch import Array, Batch
from truerate.engine.passes import Slices
from truerate.engine.sums import dot
from truerate.measures.drift import Bins, saved_bins
from truerate.measures.family import Family, Measured, of_kind
from truerate.measures.mean_metric import Loss, MeanMetric
from truerate.measures.means import Means, mean_values
from truerate.measures.metric import CASES, Metric
from truerate.measures.model_metrics import ModelMetrics
from truerate.measures.registry import find_metric
from truerate.results.data import ReportData
from truerate.stats.design import Design
from truerate.tasks.evaluator import Evaluation, Evaluator, Work, declared_levels, scored_at_constant
from truerate.tasks.regression.histograms import histogram_tables
from truerate.tasks.regression.median import MEDIAN_ERROR, MedianError
from truerate.tasks.regression.metrics import AtMean, ErrorRows, absolute_error, squared_log_error
from truerate.tasks.regression.on_request import CENTRED, MAX_ERROR, centres, largest_errors, median_outcomes
from truerate.tasks.regression.summary import RegressionSummary, regression_summary


def _predictions(model: int, batch: Batch) -> Array:
    return batch.predictions[model]


def _loss_of(metric: Metric) -> Loss | None:
    return metric.loss if isinstance(metric, MeanMetric) else None


class _Cases(Family):
    """The number of cases. It also carries the slices' summary, for the tables and the no-model level."""

    def __init__(self, summary: RegressionSummary) -> None:
        super().__init__(Measured(CASES, summary.weight))
        self.summary = summary


def _summary_of(results: ModelMetrics) -> RegressionSummary:
    return cast(_Cases, results.family(_Cases)).summary


def _is_mean_best(ranking: Metric) -> bool:
    """Whether the mean outcome is the constant that suits a ranking metric."""
    return _loss_of(ranking) not in (absolute_error, squared_log_error)


@dataclass
class RegressionEvaluator(Evaluator):
    # Whether the no-model levels will be asked for, so that the model's own pass should sum them too.
    with_no_model: bool = False
    rows = ErrorRows

    def families(self, work: Work) -> Iterator[Family]:
        means, summary = of_kind(work.metrics, MeanMetric), None
        # Plain means of errors do not need the pass that makes the summary.
        if len(means) < len(work.metrics) or any(metric.also for metric in means):
            summary = regression_summary(work.slices)
        if plain := [metric for metric in means if metric not in CENTRED]:
            view = partial(self.rows, self.model, self.options, summary and summary.mean)
            constant = scored_at_constant(plain) if self.with_no_model else []
            # The logarithms first, before the deviations take up more of the cache.
            at_mean = [AtMean(loss) for metric in constant[::-1] for loss in (metric.loss, *metric.also)]
            yield Means(work.slices, view, plain, work.design, at_mean)
        if summary and (centred := [metric for metric in means if metric in CENTRED]):
            found = centres(work.slices, self.model, summary, centred)
            yield Means(
                work.slices, partial(self.rows, self.model, self.options, found), centred, work.design
            )
        if MAX_ERROR in work.metrics:
            yield largest_errors(work.slices, self.model)
        if summary and MEDIAN_ERROR in work.metrics:
            yield MedianError(work.slices, self.model, summary, work.design)
        if summary:
            yield _Cases(summary)

    def saved_score_bins(self, saved: ReportData, model: str) -> Bins | None:
        """Bins from the table `density`, unless that leaves out many rows as too far off."""
        rows = saved.rows_of("density", model)
        edges, places = np.unique([row["predicted_low"] for row in rows], return_inverse=True)
        above = np.bincount(places, [row["count"] for row in rows])[::-1].cumsum()[::-1]
        if not rows or above[0] < 0.98 * saved.get(CASES.id, model).value:
            return None
        return saved_bins(partial(_predictions, self.model), edges, above / above[0], saved.measured_rows)

    def best_constant(self, results: ModelMetrics, ranking: Metric) -> Any:
        summary = _summary_of(results)
        if _loss_of(ranking) is absolute_error:
            return median_outcomes(results.slices, summary)[0]
        if _loss_of(ranking) is squared_log_error:
            (total,) = results.slices.reduce(
                lambda _, batch: dot(batch.mass(), np.log1p(batch.actual)), operator.add
            )
            return np.expm1(total / summary.weight[0])
        return summary.mean[0]

    def no_model(self, results: ModelMetrics, ranking: Metric) -> dict[str, float]:
        if not _is_mean_best(ranking):
            # R² and the bias are 0 only where the constant is the mean outcome.
            levels = super().no_model(results, ranking)
            return {name: level for name, level in levels.items() if name not in ("r2", "bias")}
        sums, constant = cast(Means, results.family(Means)).sums, scored_at_constant(self.metrics)
        totals = {loss.loss: total for loss, total in sums.totals.items() if isinstance(loss, AtMean)}
        return declared_levels(self.metrics, mean_values(constant, totals, sums.weight))

    def measure_all(self, rows: Slices, design: Design, *, keep_row_order: bool) -> Evaluation:
        ranking = find_metric(self.options.metric) if self.options.metric else self.metrics[0]
        results = replace(self, with_no_model=not self.model and _is_mean_best(ranking)).measure(rows, design)
        if self.model:
            return Evaluation(results)
        # The models share their bins, so the first one brings the tables of all.
        names = [model.name for model in self.layout.models]
        return Evaluation(results, histogram_tables(rows, names, _summary_of(results)))
