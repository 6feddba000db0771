"""Measuring a binary model by its scores: at any threshold, and at the one that is given or tuned."""

import math
import operator
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Self, cast

import numpy as np

from truerate.encoding.dataset import Dataset
from truerate.engine.batch import Array, Batch
from truerate.engine.blocks import InBlocks
from truerate.engine.passes import Scored, Slices
from truerate.engine.sorted_run import SortedRun
from truerate.engine.sums import extent, widest
from truerate.errors import InputError, flag, quoted
from truerate.measures.family import Family, Measured, of_kind, undefined_reasons
from truerate.measures.interval_kinds import use_wald
from truerate.measures.metric import ANY, NEITHER, CountMetric, Metric, Parameters
from truerate.measures.model_metrics import ModelMetrics
from truerate.results.notes import Note
from truerate.results.rows import Record, record
from truerate.stats.design import TUNING_INFLATION, Design
from truerate.tasks.binary import permutation
from truerate.tasks.binary.amount_curve import AmountTuning, mean_amounts
from truerate.tasks.binary.amounts import Amounts, by_case
from truerate.tasks.binary.budget import Budget
from truerate.tasks.binary.criteria import Criterion, best, cost_or_profit, parse_threshold
from truerate.tasks.binary.decision_curve import decision_rows
from truerate.tasks.binary.direction import Scores, lower_is_positive, turned, turned_rows
from truerate.tasks.binary.labels import LabelEvaluator
from truerate.tasks.binary.model_thresholds import thresholds_by_model
from truerate.tasks.binary.optimism import corrected
from truerate.tasks.binary.tables import profit_rows, score_edges, score_tables
from truerate.tasks.binary.threshold_search import Cut, Tuning
from truerate.tasks.binary.tuning import MARKS, added_by_tuning, optimism_of, tuned
from truerate.tasks.classification.cells import Cells, CellSpread, Truths, cell_values
from truerate.tasks.classification.counts import COUNTS, NET_BENEFIT, PROFIT
from truerate.tasks.classification.curves import Curve, add_next_scores, trace
from truerate.tasks.classification.encoding import label_column
from truerate.tasks.classification.ranking import AUC, AVERAGE_PRECISION, RankingMetric, RankingMetrics
from truerate.tasks.evaluator import Evaluation, RowLosses, Work

THRESHOLD = Metric(
    "threshold", "Threshold", "The score from which a case is predicted positive.",
    "positive where score ≥ threshold, or ≤ where lower is positive",
    ANY, NEITHER, group=AUC.group, needs="scores", has_interval=False, shown_as="score",
)  # fmt: skip


_WITH_THRESHOLDS = ("thresholds", "curve", "gains", "profit")


def score_extent(slices: Slices, scores: Scores) -> Array:
    return slices.reduce(lambda _, batch: np.array(extent(scores(batch))), widest)[0]


def _ends(_: int, run: SortedRun) -> Array:
    return run.score([0, -1])


def _inner_ends(model: int, _: int, batch: Batch) -> list[tuple[float, float]]:
    """The highest score with a negative label, and the negated lowest with a positive one."""
    scores = batch.predictions[model]
    labels = batch.columns.get(label_column(model), scores >= 0.5)
    return [(scores.max(where=~labels, initial=-np.inf), -scores.min(where=labels, initial=np.inf))]


def scores_of(scores: Scores, _: int, batch: Batch) -> Scored:
    return Scored(scores(batch), batch.actual)


def at_threshold(scores: Scores, threshold: float, batch: Batch) -> tuple[Array, Array]:
    # A plain float takes the scores' own precision, so a float32 score of 0.7 reaches a threshold of 0.7.
    return batch.actual, scores(batch) >= float(threshold)


def _at_fold_thresholds(scores: Scores, thresholds: Array, batch: Batch) -> tuple[Array, Array]:
    values = scores(batch)
    assert batch.fold is not None
    return batch.actual, values >= thresholds.astype(values.dtype, copy=False).take(batch.fold)


@dataclass
class ScoreEvaluator(LabelEvaluator):
    """Measures a model's scores. Its thresholds are on the scale of `scores`, where higher means positive."""

    # NaN where no threshold meets the criterion, for the reason given.
    threshold: float = 0.5
    reason: str | None = None
    # Where each fold has a threshold of its own. `threshold` is then their mean, and is only shown.
    by_fold: tuple[float, ...] = ()
    # The ranking that chose the threshold, held during `measure_all` so that the rows are sorted once.
    _sorted: RankingMetrics | None = None

    @property
    def scores(self) -> Scores:
        return Scores(self.model, lower_is_positive(self.options))

    def _turned(self, threshold: float) -> float:
        return turned(threshold, self.scores.negated)

    def _is_probability(self, extent: Array) -> bool:
        return bool(extent[0] >= 0 and extent[1] <= 1 and not self.scores.negated)

    @property
    def has_one_threshold(self) -> bool:
        return not self.by_fold

    @property
    def rule(self) -> str:
        """The `rule` in the table of thresholds, where the threshold is not tuned."""
        return "fixed"

    @property
    def parameters(self) -> Parameters:
        has_odds = self.has_one_threshold and 0 <= self.threshold < 1
        return {**super().parameters, "threshold": float(self.threshold) if has_odds else math.nan}

    def thresholds(self, slices: Slices) -> Array:
        return np.full(len(slices), self.threshold)

    def counts_at_threshold(self, cells: Cells) -> Array | None:
        """TP and FP, where they are a point of the curve."""
        return cells.masses[0, :2, 0] if self.has_one_threshold and not self.reason else None

    def at_half(self, rows: Slices, metric: Metric) -> float:
        evaluator = replace(self, threshold=0.5, reason=None, by_fold=())
        return float(evaluator.measure(rows, None, metric)[metric].value[0])

    @property
    def truths(self) -> Truths:
        if self.by_fold:
            return partial(_at_fold_thresholds, self.scores, np.array(self.by_fold))
        return partial(at_threshold, self.scores, self.threshold)

    def _ranked(self, work: Work) -> RankingMetrics:
        scored, metrics = partial(scores_of, self.scores), of_kind(work.metrics, RankingMetric)
        max_fpr, keep = self.options.max_fpr, work.keep_row_order
        return RankingMetrics(work.slices, scored, max_fpr, metrics, work.design, keep_row_order=keep)

    def families(self, work: Work) -> Iterator[Family]:
        if of_kind(work.metrics, RankingMetric):
            yield self._sorted or self._ranked(work)
        threshold = turned(self.thresholds(work.slices), self.scores.negated)
        reason = undefined_reasons((np.isnan(threshold), self.reason or ""))
        yield Family(Measured(THRESHOLD, threshold, reason))
        if all(metric.needs == "scores" for metric in work.metrics):
            return
        counted = list(self.counted(work.slices, work.metrics, work.design))
        for family in counted:
            family.measured = [self._with_reason(each) for each in family.measured]
            yield family
        yield from self.of_probabilities(work, cast(Cells, counted[0]).class_weights())

    def _with_reason(self, each: Measured) -> Measured:
        """A count metric, made undefined if the threshold that it needs is lacking."""
        reason = self.reason if cast(CountMetric, each.metric).needs_threshold else None
        if each.metric is NET_BENEFIT and math.isnan(self.parameters["threshold"]):
            reason = reason or "it needs one threshold for all rows, from 0 to below 1"
        if reason is None:
            return each
        return Measured(
            each.metric, np.full(len(each.value), np.nan), np.full(len(each.value), reason, object)
        )

    def drop_unfit_metrics(self, rows: Slices) -> None:
        self._drop_unless_probabilities(score_extent(rows, self.scores))

    def _drop_unless_probabilities(self, found: Array) -> None:
        """Scores outside 0 to 1 are no probabilities."""
        self.metrics = [
            each for each in self.metrics if each.needs != "probabilities" or self._is_probability(found)
        ]

    def _cut_of_labels(self, rows: Slices) -> float:
        """The threshold that gives the labels which came with a certainty. It need not be a half."""
        (ends,) = rows.reduce(partial(_inner_ends, self.model), operator.add)
        highest_negative, lowest_positive = np.max(ends, axis=0) * [1, -1]
        if highest_negative < 0.5 <= lowest_positive:
            return 0.5
        if not highest_negative <= lowest_positive:
            raise InputError(
                f"No threshold gives the labels of {quoted(self.layout.models[self.model].name)} from their "
                f"certainty. If it is the positive class's probability, give it as --score; or set {flag('threshold')}."
            )
        return float(lowest_positive)

    def _choice(self, rows: Slices, scores_extent: Array) -> float | Criterion:
        by_model = thresholds_by_model(self.options.threshold, self.layout)
        if own := by_model.get(self.layout.models[self.model].name):
            self.by_fold = tuple(map(self._turned, own)) if len(own) > 1 else ()
            return self._turned(sum(own) / len(own))
        choice = parse_threshold(
            None if by_model else self.options.threshold, self.parameters, cost_or_profit(self.options)
        )
        assert not isinstance(choice, Budget)
        if isinstance(choice, float):
            return self._turned(choice)
        if choice is None and getattr(self.options, "certainty", None) is not None:
            return self._cut_of_labels(rows)
        if choice is None:
            choice = (
                0.5 if self._is_probability(scores_extent) else best(COUNTS["informedness"], self.parameters)
            )
        once = 1 / self.layout.repetition
        return choice.scaled(once, once) if isinstance(choice, Criterion) else choice

    def _curve_tables(
        self, rows: Slices, ranked: RankingMetrics, curve: Curve, edges: Array, peak: tuple[Cut, float] | None
    ) -> dict[str, list[Record]]:
        parameters = self.parameters
        if peak and peak[0].threshold not in curve.points[0]:
            curve = curve.through(*peak[0][1:])
        amounts = {}
        if by_case(parameters):
            # What missing every positive costs cannot be told from the other points.
            curve = curve.through(np.inf, 0.0, 0.0) if curve.points[0, 0] < np.inf else curve
            amounts = mean_amounts(rows, self.scores, curve.points[0], parameters)
        tables = score_tables(ranked, curve, edges, amounts)
        tables["profit"] = (
            profit_rows(tables["curve"], parameters, peak[0].threshold, peak[1]) if peak else []
        )
        if self.has_probabilities:
            tables["decision"] = decision_rows(
                rows, ranked, self.scores, len(self.layout.models), is_wald=self.options.interval == "wald"
            )
        return tables

    def measure_all(self, rows: Slices, design: Design, *, keep_row_order: bool) -> Evaluation:
        self._sorted = ranked = self._ranked(Work(rows, design, self.metrics, True, keep_row_order))
        scores_extent = np.array(extent(np.ravel(ranked.ranking.map(_ends, is_lookup=True)[0])))
        self._drop_unless_probabilities(scores_extent)
        choice, tuning = self._choice(rows, scores_extent), None
        edges = score_edges(
            rows, self.scores, np.array([0.0, 1.0]) if self.has_probabilities else scores_extent
        )
        curve = traced = trace(ranked.ranking, MARKS, edges[1:-1], with_hull=True)
        if isinstance(choice, Criterion):
            tuning = tuned(rows, ranked.ranking, self.scores, choice, traced)
            self.threshold, self.reason = tuning.cut.threshold, tuning.reason
        else:
            self.threshold = choice
        found = Evaluation(self.measure(rows, design))
        self._sorted, results = None, found.results
        cells = cast(Cells, results.family(Cells))
        if (flagged := self.counts_at_threshold(cells)) is not None:
            curve = curve.through(self.threshold, *flagged)
        row_weights = ranked.ranking.totals[0] / ranked.independent_rows
        # Textbook intervals ignore repeats, but the optimism must not.
        row_weights *= self.layout.repetition / design.repetition
        peak = None
        if tuning and not self.reason:
            share_optimism, own = optimism_of(tuning, curve, row_weights, self.options.seed)
            found.cross_fitted = self._on_new_cases(cells, share_optimism, design)
            if amounts := results.family(Amounts):
                found.cross_fitted += amounts.on_new_cases(
                    share_optimism, own, self.options.interval == "wald"
                )
            if tuning.criterion.goal is PROFIT:
                expected = next(each for each in found.cross_fitted if each.metric is PROFIT)
                peak = tuning.cut, float(results[PROFIT].value[0] - expected.value[0])
        if self.options.revenue is not None and peak is None:
            for_profit = tuned(rows, ranked.ranking, self.scores, best(PROFIT, self.parameters), traced)
            peak = for_profit.cut, added_by_tuning(for_profit, traced, row_weights, self.options.seed)
        found.tables = {
            "thresholds": [self._threshold_row(tuning, found)],
            **self._curve_tables(rows, ranked, curve, edges, peak),
            "confusion": [] if self.reason else self.confusion(results),
            **self.calibration_tables(results, design),
        }
        add_next_scores(ranked.ranking, [row for name in _WITH_THRESHOLDS for row in found.tables[name]])
        found.tables = {
            name: turned_rows(name, table, self.scores.negated) for name, table in found.tables.items()
        }
        if given := list(map(self._turned, self.by_fold)):
            message = (
                f"{self.layout.models[self.model].name} is cut at each fold's own threshold, from "
                f"{min(given):.3g} to {max(given):.3g}. The threshold shown is their mean."
            )
            found.notes.append(Note("threshold_by_fold", message))
        return found

    def measure_one(self, rows: Slices, design: Design | None, metric: Metric) -> Measured:
        """Only a threshold that was asked for is tuned: on the same rows, tuning flatters even noise."""
        is_cut = metric is THRESHOLD or (isinstance(metric, CountMetric) and metric.needs_threshold)
        if metric.needs == "probabilities" or (is_cut and self.options.threshold is None):
            low, high = found = score_extent(rows, self.scores)
            if not self._is_probability(found):
                need = (
                    "threshold=, such as 0 for logits and margins, because"
                    if is_cut
                    else "probabilities, but"
                )
                why = (
                    f"{flag('lower_is_positive')} is set"
                    if self.scores.negated
                    else f"the scores run from {low:g} to {high:g}"
                )
                raise InputError(f"{metric.id} needs {need} {why}.")
        self._settle_population(rows)
        choice = 0.5 if self.options.threshold is None else self._choice(rows, np.empty(0))
        if not isinstance(choice, Criterion):
            self.threshold = choice
        elif design is not None:
            return self.measure_all(rows, design, keep_row_order=False).results[metric]
        else:
            tuning = tuned(rows, rows.rank(partial(scores_of, self.scores)), self.scores, choice)
            self.threshold, self.reason = tuning.cut.threshold, tuning.reason
        return super().measure_one(rows, design, metric)

    def finish_folds(self, by_fold: ModelMetrics) -> list[Note]:
        if self.by_fold:
            by_fold[THRESHOLD].value = turned(np.array(self.by_fold), self.scores.negated)
        return super().finish_folds(by_fold)

    def on_training(self, training: Dataset) -> Self:
        """A model that carries its own threshold has another one when it is fitted on all rows."""
        own = training.settings.get("threshold", {}).get(self.layout.models[self.model].name, self.threshold)
        evaluator = replace(self, layout=training.layout, threshold=own, by_fold=())
        evaluator.drop_unfit_metrics(training.rows)
        return evaluator

    def row_losses(self, batch: Batch) -> RowLosses:
        losses = super().row_losses(batch)
        return losses._replace(expectation=turned(losses.expectation, self.scores.negated))

    def permutation_test(self, other: int, results: ModelMetrics, metric: Metric) -> float | None:
        # It swaps single rows, which in blocks of time are not independent.
        if metric is not AVERAGE_PRECISION or isinstance(results.slices, InBlocks):
            return None
        positives, negatives = cast(RankingMetrics, results.family(RankingMetrics)).rows[:, 0]
        if not (
            2 <= positives <= permutation.MOST_POSITIVES and positives + negatives <= permutation.MOST_ROWS
        ):
            return None
        # So few rows can be brought together even from a cluster.
        batch = results.slices.reduce(lambda _, rows: rows, lambda *pair: Batch.joined(list(pair)))[0]
        pair = self.scores(batch), self.scores._replace(model=other)(batch)
        return permutation.precision_permutation(Batch(pair, (), **batch.columns), 0, 1, self.options.seed)

    def _on_new_cases(self, cells: Cells, share_optimism: Array, design: Design) -> list[Measured]:
        """The count metrics at the tuned threshold, less what tuning it on these rows adds."""
        is_wald, masses = self.options.interval == "wald", cells.masses
        design = replace(design, inflation=design.inflation * (1.0 if is_wald else TUNING_INFLATION))
        expected = corrected(masses[0, :2, 0], masses[0, :2, 0] + masses[0, 2:, 0], share_optimism)[:, None]
        # The rows in a cell weigh about what they do on these rows, or else what their class does.
        typical = np.where(masses[0] > 0, masses, masses + masses[:, [2, 3, 0, 1]])
        measured = cell_values(expected, self.parameters, cells.metrics)
        CellSpread(
            np.nan_to_num(typical / typical[0]) * expected, design, self.parameters, cells.groups
        ).add_intervals(measured)
        measured = [self._with_reason(each) for each in measured]
        if is_wald:
            use_wald(measured, design)
            return measured
        # Values on the rows that chose the threshold run high, so their intervals must reach the corrected ones'.
        for metric, each, adjusted in zip(cells.metrics, cells.measured, measured, strict=True):
            if each.ends is not None and adjusted.ends is not None and metric.needs_threshold:
                each.ends = np.fmin(each.ends[0], adjusted.ends[0]), np.fmax(each.ends[1], adjusted.ends[1])
                each.method = "joined with the interval for new cases"
        return measured

    def _threshold_row(self, tuning: Tuning | AmountTuning | None, found: Evaluation) -> Record:
        row = {
            "rule": tuning.criterion.text if tuning else self.rule,
            "threshold": self.threshold,
            "metric": None,
        }
        row |= dict.fromkeys(("value", "cross_fitted", "near_low", "near_high", "at_half"), math.nan)
        if goal := tuning.criterion.goal if tuning else cost_or_profit(self.options):
            each = found.results[goal]
            row |= {"metric": goal.id, "value": each.value[0]}
            row["cross_fitted"] = next((m.value[0] for m in found.cross_fitted if m.metric is goal), math.nan)
            if tuning and each.variance is not None and each.variance[0] >= 0:
                floor = tuning.cut.merit - np.sqrt(each.variance[0]) - 1e-12 * abs(tuning.cut.merit)
                row["near_low"], row["near_high"] = tuning.nearly_as_good(floor)
            if self.has_probabilities:
                row["at_half"] = self.at_half(found.results.slices, goal)
        return record(**row, reason=self.reason)
