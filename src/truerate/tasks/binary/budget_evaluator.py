"""Measuring a binary model that flags as many cases as a budget allows."""

import operator
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Self, cast

import numpy as np

from truerate.encoding.dataset import Dataset
from truerate.engine.batch import Array, Batch
from truerate.engine.passes import Slices, SortedRows
from truerate.engine.sums import KeyedSums
from truerate.measures.family import Family
from truerate.measures.metric import CountMetric, Metric
from truerate.measures.model_metrics import ModelMetrics
from truerate.results.notes import Note
from truerate.stats.design import Design
from truerate.tasks.binary.amounts import Amounts
from truerate.tasks.binary.budget import ONE_STRATUM, Budget, Cuts, Flagged, Strata, cuts_of, parse_budget
from truerate.tasks.binary.budget_cells import BudgetCells
from truerate.tasks.binary.scores import scores_of
from truerate.tasks.binary.unlabelled import ExpectingEvaluator
from truerate.tasks.classification.cells import Cells, Truths
from truerate.tasks.classification.counts import COUNTS
from truerate.tasks.evaluator import Evaluation


def _mostly_flagged(cuts: Cuts, batch: Batch) -> tuple[Array, Array]:
    return batch.actual, cuts.flagged(batch) >= 0.5


def _weights_by_stratum(strata: Strata, _: int, batch: Batch) -> KeyedSums:
    return KeyedSums.of(strata.code(batch), batch.mass())


@dataclass
class BudgetEvaluator(ExpectingEvaluator):
    # None until the scores have been sorted.
    _cuts: Cuts | None = None
    # The share of all rows that the budget flags.
    _flagged_share: float = 1.0

    @property
    def budget(self) -> Budget:
        return cast(Budget, parse_budget(self.options.threshold))

    @property
    def cuts(self) -> Cuts:
        return cast(Cuts, self._cuts)

    @property
    def flagged(self) -> Flagged:
        return self.cuts.flagged

    @property
    def truths(self) -> Truths:
        return partial(_mostly_flagged, self.cuts)

    @property
    def has_one_threshold(self) -> bool:
        return self.cuts.strata.unit is None

    @property
    def rule(self) -> str:
        unit = self.cuts.strata.unit
        return self.budget.text + (f" each {unit}" if unit else "")

    def allot(self, rows: Slices, strata: Strata) -> None:
        """`rows` has a slice for each stratum. Without this call, the rows that are measured first share one budget."""
        self._cut(self.budget, rows, strata)

    def _cut(self, budget: Budget, rows: Slices, strata: Strata, ranking: SortedRows | None = None) -> None:
        ranking = ranking or rows.rank(partial(scores_of, self.scores))
        self._cuts = cuts_of(budget, rows, ranking, self.scores, strata, self.layout.repetition)

    def _choice(self, rows: Slices, scores_extent: Array) -> float:
        if self._cuts is None:
            self._cut(self.budget, rows, ONE_STRATUM, self._sorted.ranking if self._sorted else None)
        return float(self.thresholds(rows)[0])

    def thresholds(self, slices: Slices) -> Array:
        """Each slice's threshold, or the mean where its rows are cut at several."""
        cuts = self.cuts
        if len(cuts.share) == 1:
            return cuts.threshold.repeat(len(slices))
        found = np.full(len(slices), np.nan)
        for index, sums in enumerate(slices.reduce(partial(_weights_by_stratum, cuts.strata), operator.add)):
            strata, (weights,) = sums.totals()
            found[index] = cuts.threshold[strata] @ (weights / weights.sum()) if len(strata) else np.nan
        return found

    def _families(
        self,
        slices: Slices,
        flagged: Flagged,
        cuts: Cuts | None,
        metrics: list[Metric],
        design: Design | None,
    ) -> Iterator[Family]:
        plain, by_case = self.of_counts(metrics)
        yield BudgetCells(slices, flagged, cuts, self.parameters, plain, design)
        if by_case:
            yield Amounts(slices, flagged, self.parameters, by_case, design, cuts)

    def counted(self, slices: Slices, metrics: list[Metric], design: Design | None) -> Iterator[Family]:
        return self._families(slices, self.flagged, self.cuts, metrics, design)

    def counts_at_threshold(self, cells: Cells) -> Array | None:
        return super().counts_at_threshold(cells) if self.cuts.part[0] == 1 else None

    def at_half(self, rows: Slices, metric: Metric) -> float:
        """Undefined, since a threshold of 0.5 would not keep to the budget."""
        return np.nan

    def measure_all(self, rows: Slices, design: Design, *, keep_row_order: bool) -> Evaluation:
        found = super().measure_all(rows, design, keep_row_order=keep_row_order)
        cuts, self._flagged_share = self.cuts, found.results[COUNTS["selection_rate"]].value[0]
        if cuts.strata.unit is None and cuts.part[0] < 1 and (tied := self._rows_in_tie(rows)) > 1:
            message = (
                f"The budget of {self.layout.models[self.model].name} ends among {tied:,.0f} equal scores. "
                f"Each of those cases counts as {cuts.part[0]:.2g} of an alarm, as if they were picked by lot."
            )
            found.notes.append(Note("budget_in_tie", message))
        return found

    def _rows_in_tie(self, rows: Slices) -> float:
        scores, threshold = self.scores, self.threshold
        return rows.reduce(lambda _, batch: batch[scores(batch) == threshold].rows, operator.add)[0]

    def on_training(self, training: Dataset) -> Self:
        """The same share of the training rows is flagged."""
        evaluator = replace(self, layout=training.layout)
        evaluator.drop_unfit_metrics(training.rows)
        evaluator._cut(Budget("", self._flagged_share, True), training.rows, ONE_STRATUM)
        evaluator.threshold = float(evaluator.cuts.threshold[0])
        return evaluator

    def no_model_family(self, results: ModelMetrics, metric: Metric) -> Family | None:
        if not isinstance(metric, CountMetric):
            return super().no_model_family(results, metric)
        return [*self._families(results.slices, self.cuts.at_random, None, [metric], None)][-1]

    def no_model_counts(self, results: ModelMetrics, ranking: Metric) -> dict[str, float]:
        """A random pick of as many, in each period where the budget is by period."""
        families = self._families(results.slices, self.cuts.at_random, None, self.metrics, None)
        return {each.metric.id: each.value[0] for family in families for each in family.measured}
