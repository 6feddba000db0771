"""Ranking metrics of one column of scores."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from truerate.engine import units
from truerate.engine.batch import Array, Batch
from truerate.engine.passes import Scored, Slices, SortedRows, UnitTotals
from truerate.engine.resampled_steps import ResampledSteps
from truerate.engine.sorted_run import Influence, SortedRun, Steps
from truerate.engine.threads import lazy
from truerate.measures.family import Family, Measured, Resampler, over_groups, scaled, undefined_reasons
from truerate.measures.metric import SIGNED, Counting, Group, Metric, Needs
from truerate.stats import intervals
from truerate.stats.design import Design, unbiased
from truerate.tasks.classification import ranking_kernels as kernels


@dataclass(frozen=True, eq=False, kw_only=True)
class RankingMetric(Metric):
    group: Group = Group("ranking", "Ranking, at any threshold")
    needs: Needs = "scores"
    goes_by_fold_mean: bool = True
    counting: Counting = "rate"
    # The sum over the sorted rows that it comes from.
    base: Literal["pairs", "precisions", "gap", "partial area"]
    # From max_fpr, the offset and factor that take the base to this metric.
    scale: Callable[[float], tuple[float, float]] = field(default=lambda _: (0.0, 1.0))


# fmt: off
RANKING_METRICS = AUC, _GINI, AVERAGE_PRECISION, *_OTHERS = (
    RankingMetric("auc", "AUC", "The chance that a positive is scored above a negative.",
                  "area under the ROC curve; a tie counts half", base="pairs", counting="auc", no_model=0.5,
                  symmetric=True, aliases=("roc_auc",)),
    RankingMetric("gini", "Gini", "AUC rescaled so that guessing gives 0.", "2·AUC−1", SIGNED, base="pairs",
                  scale=lambda _: (-1.0, 2.0), counting="auc", no_model=0.0, symmetric=True, prose="Gini"),
    RankingMetric("average_precision", "Average precision", "The mean precision at the scores of the positives.",
                  "Σ (rise in recall)·precision, over distinct scores", base="precisions",
                  aliases=("ap", "auprc", "pr_auc")),
    RankingMetric("ks", "KS", "The widest gap between the two classes' score distributions.", "max |TPR−FPR|",
                  base="gap", no_model=0.0, symmetric=True),
    RankingMetric("partial_auc", "Partial AUC", "AUC where false alarms are few, scaled so that guessing gives 0.5.",
                  "(1+(raw−f²/2)/(f−f²/2))/2, with f = max_fpr", base="partial area", scale=kernels.mcclish,
                  no_model=0.5, reads=("max_fpr",)),
    RankingMetric("partial_auc_raw", "Partial AUC, raw", "The area under the ROC curve where false alarms are few.",
                  "area under the ROC curve up to FPR = max_fpr", base="partial area", reads=("max_fpr",),
                  prose="raw partial AUC"),
)
# fmt: on
# For each base, the metric that is not rescaled.
_PLAIN: dict[str, RankingMetric] = {
    metric.base: metric for metric in RANKING_METRICS if metric.scale(0.5) == (0, 1)
}


def step_sums(bases: Collection[str], max_fpr: float, steps: Steps, negatives: Array | float) -> list[Array]:
    """Lost pairs, the sum of precisions, the partial area and TP at its limit; 0 for what is not needed."""
    nothing = np.zeros(steps.tp.shape[:-1])
    limit = max_fpr * np.asarray(negatives)[..., None]
    return [
        kernels.lost_pairs(steps) if "pairs" in bases else nothing,
        kernels.precision_sum(steps) if "precisions" in bases else nothing,
        *(kernels.partial_sums(steps, limit) if "partial area" in bases else (nothing, nothing)),
    ]


def base_values(sums: Array, positives: Array, negatives: Array) -> dict[str, Array]:
    return {
        "pairs": kernels.auc(sums[0], positives, negatives).clip(0, 1),
        "precisions": np.minimum(sums[1] / positives, 1.0),
        "partial area": sums[2] / (positives * negatives),
    }


class _RunSums(NamedTuple):
    steps: Array
    # How much one more positive, and one more negative, above the run would move its sum of precisions.
    slopes: Array
    # Of the positives and of the negatives.
    squared_weight: Array
    rows: Array
    gap: kernels.Gap


_NO_RUN = _RunSums(np.zeros(4), np.zeros(2), np.zeros(2), np.zeros(2), kernels.Gap(0, 0, 0))


@dataclass
class RankingSums:
    """What is known of each slice's whole ranking. It is small, so it can travel to a cluster's workers."""

    bases: tuple[str, ...]
    max_fpr: float
    totals: Array
    values: dict[str, Array] = field(default_factory=dict)
    # Recall at max_fpr.
    recall: Array = field(default_factory=lambda: np.zeros(0))
    gaps: list[kernels.Gap] = field(default_factory=list)
    # For each slice and run, the `precision_slopes` summed over that run and all below it.
    slopes: list[Array] = field(default_factory=list)

    def summarise(self, in_full: bool, index: int, run: SortedRun) -> _RunSums:
        positives, negatives = self.totals[index]
        slopes, rows = np.zeros(2), np.array(run.class_sums(run.rows.count) if in_full else (0.0, 0.0))
        with_slopes = in_full and "precisions" in self.bases
        others = [base for base in self.bases if not (with_slopes and base == "precisions")]
        sums = np.array(step_sums(others, self.max_fpr, run.steps, negatives))
        if with_slopes:
            sums[1], *slopes[:] = kernels.precision_sums(run.steps)
        squared = (
            np.array(run.class_sums(run.rows.mass(2))) if in_full and run.rows.weight is not None else rows
        )
        has_gap = "gap" in self.bases and positives and negatives
        gap = kernels.widest_gap(run.steps, positives, negatives) if has_gap else kernels.Gap(0, 0, 0)
        return _RunSums(sums, slopes, squared, rows, gap)

    def influence(self, base: str, index: int, run: SortedRun) -> Influence:
        positives, negatives = self.totals[index]
        value = self.values[base][index]
        if np.isnan(value):
            return Influence(0.0, 0.0, 0.0)
        if base == "pairs":
            return kernels.auc_influence(run, value, positives, negatives)
        if base == "precisions":
            return kernels.precision_influence(run, value, positives, *self.slopes[index][run.index])
        if base == "gap":
            return kernels.gap_influence(run, self.gaps[index], positives, negatives)
        return kernels.partial_influence(run, value, self.recall[index], self.max_fpr, positives, negatives)

    def per_row(self, base: str, index: int, run: SortedRun) -> Array:
        return run.per_row(self.influence(base, index, run))

    def squares(self, index: int, run: SortedRun) -> Array:
        return np.array([run.squares(self.influence(base, index, run)) for base in self.bases])

    def by_base(self, index: int, run: SortedRun) -> Iterator[Array]:
        return (self.per_row(base, index, run) for base in self.bases)


class RankingMetrics(Family):
    def __init__(
        self,
        slices: Slices,
        scored: Callable[[int, Batch], Scored],
        max_fpr: float,
        metrics: list[RankingMetric],
        design: Design | None,
        *,
        keep_row_order: bool = False,
    ) -> None:
        """`keep_row_order` says that influence values will be asked for, which spares a second sort."""
        self.slices, self.scored, self.design, self.metrics = slices, scored, design, metrics
        self.keep_row_order = keep_row_order or (design is not None and design.grouped)
        bases = tuple(dict.fromkeys(metric.base for metric in metrics))
        self.sums = sums = RankingSums(bases, max_fpr, self.ranking.totals)
        by_slice = [
            runs or [_NO_RUN] for runs in self.ranking.map(partial(sums.summarise, design is not None))
        ]
        for runs in by_slice:
            sums.slopes.append(np.cumsum([run.slopes for run in runs[::-1]], axis=0)[::-1])
            sums.gaps.append(
                runs[kernels.first_best(np.array([run.gap.size for run in runs])) if runs[1:] else 0].gap
            )
        steps, self.squared, self.rows = (
            np.array([sum(getattr(run, name) for run in runs) for runs in by_slice]).T
            for name in ("steps", "squared_weight", "rows")
        )
        positives, negatives = sums.totals.T
        sums.recall, sums.values = steps[3] / positives, base_values(steps, positives, negatives)
        sums.values["gap"] = np.where(positives * negatives > 0, [gap.size for gap in sums.gaps], np.nan)
        self.can_be_tested = design is None or self.rows.min() >= 2

        causes = (positives == 0, "no actual positives"), (negatives == 0, "no actual negatives")
        of_bases: dict[str, Measured] = {
            base: Measured(
                _PLAIN[base],
                sums.values[base],
                undefined_reasons(*causes[: 1 if base == "precisions" else 2]),
            )
            for base in bases
        }
        if design is not None:
            self._add_intervals(of_bases, design)
        self.measured = self._rescaled(of_bases)

    @lazy
    def ranking(self) -> SortedRows:
        return self.slices.rank(self.scored, keep_row_order=self.keep_row_order)

    @property
    def independent_rows(self) -> Array:
        """The effective numbers of positives and of negatives in the first slice. It needs the intervals."""
        first = self.measured[0]
        assert first.size is not None and first.other_size is not None and self.design is not None
        return np.array([first.size[0], first.other_size[0]]) * self.design.inflation

    def release(self) -> None:
        self.__dict__.pop("ranking", None)

    def _rescaled(self, of_bases: dict[str, Measured]) -> list[Measured]:
        present = [metric for metric in self.metrics if metric.base in of_bases]
        return [of_bases[metric.base].mapped(metric, *metric.scale(self.sums.max_fpr)) for metric in present]

    def _add_intervals(self, measured: dict[str, Measured], design: Design) -> None:
        weights = self.sums.totals.T
        rows, freedom = design.rows(weights, self.squared), None
        if design.grouped:
            totals = self.slices.unit_totals(len(measured))
            by_run = totals.add_ranked(self.ranking, self.sums.by_base, SortedRun.row_squares)
            by_group = totals.reduce(units.squares).T
            groups = weights * weights / over_groups(self.slices, partial(_in_classes, self.scored), 2)
            freedom = np.fmin(*groups) - 1
        else:
            by_run = self.ranking.map(self.sums.squares)
        nothing = np.zeros((len(measured), 2))
        # Bases by classes by slices.
        squares = np.stack(
            [sum((part.reshape(-1, 2) for part in parts), nothing) for parts in by_run], axis=-1
        )
        for at, (base, each) in enumerate(measured.items()):
            # For AUC, a factor per class makes this exactly DeLong's variance.
            factors = unbiased(self.rows if base == "pairs" else self.rows.sum(axis=0))
            each.variance, sizes = design.of_rows((squares[at] * factors).sum(axis=0)), rows
            if design.grouped:
                of_rows, each.variance = each.variance, design.of_groups(by_group[at], self.slices.units())
                effect = np.where(of_rows > 1e-24, np.fmax(each.variance / of_rows, 1.0), np.inf)
                sizes = np.minimum(np.maximum(rows / effect, groups / design.inflation), rows)
            each.size, each.other_size, each.freedom = sizes[0], sizes[1], freedom
            each.mass = weights[0] if base == "precisions" else 1 / (1 / weights).sum(axis=0)
            each.add_interval = partial(add_ranking_interval, self.sums.max_fpr)
            each.add_interval(each, design.level)

    def add_influence(self, metric: Metric, totals: UnitTotals, scale: Array) -> None:
        if not self.keep_row_order:
            self.keep_row_order = True
            self.release()
            # A sort that keeps the row order may be cut into other runs, and the slopes are held by run.
            fresh = RankingMetrics(
                self.slices, self.scored, self.sums.max_fpr, self.metrics, self.design, keep_row_order=True
            )
            self.sums, self.__dict__["ranking"] = fresh.sums, fresh.ranking
        assert isinstance(metric, RankingMetric)
        base, sums = metric.base, self.sums
        influence = partial(sums.per_row, base)
        if base == "pairs" and self.design is not None and not self.design.grouped:
            # The caller applies n/(n − 1), where DeLong has a factor per class.
            by_class = np.nan_to_num(np.sqrt(unbiased(self.rows) / unbiased(self.rows.sum(axis=0))), nan=1)
            influence = partial(_by_class, influence, by_class.T[:, ::-1])
        totals.add_ranked(self.ranking, partial(scaled, influence, scale * metric.scale(sums.max_fpr)[1]))

    def resampler(self, index: int, batch: Batch) -> Resampler:
        # The widest gap of a resample runs high, so KS keeps its own interval.
        bases, max_fpr = [base for base in self.sums.bases if base != "gap"], self.sums.max_fpr
        resampled = ResampledSteps(self.scored(index, batch))

        def sums(weights: Array) -> Array:
            steps, positives, negatives = resampled.steps(weights)
            return np.stack([*step_sums(bases, max_fpr, steps, negatives), positives, negatives], axis=1)

        def finish(sums: Array) -> list[Measured]:
            values = base_values(sums.T, sums[:, 4], sums[:, 5])
            return self._rescaled({base: Measured(_PLAIN[base], values[base]) for base in bases})

        return Resampler(sums, finish)


def _in_classes(scored: Callable[[int, Batch], Scored], index: int, batch: Batch) -> tuple[Array, Array]:
    positive = scored(index, batch).positive
    return positive, ~positive


def _by_class(
    influence: Callable[[int, SortedRun], Array], factors: Array, index: int, run: SortedRun
) -> Array:
    return influence(index, run) * factors[index].take(run.rows.actual)


def add_ranking_interval(max_fpr: float, each: Measured, level: intervals.Level) -> None:
    """Set a ranking metric's interval from its value, variance and sizes. The mean over folds uses this too."""
    assert each.variance is not None and each.size is not None and each.other_size is not None
    assert isinstance(each.metric, RankingMetric)
    base, (offset, factor) = each.metric.base, each.metric.scale(max_fpr)
    value, variance = (each.value - offset) / factor, each.variance / (factor * factor)
    positives, negatives = each.size, each.other_size
    if base == "pairs":
        ends = intervals.auc(value, variance, positives, negatives, level.critical(each.freedom))
        each.method = "Newcombe-DeLong"
    elif base == "precisions":
        ends = intervals.average_precision(value, variance, positives, level, each.freedom)
        each.method = "logit t"
    elif base == "gap":
        ends = intervals.widest_gap(value, variance, positives, negatives, level, each.freedom)
        each.method = "Wilson for a maximum"
    else:
        ends = intervals.partial_auc(value, variance, positives, negatives, max_fpr, level, each.freedom)
        each.method = "Wilson"
    each.ends = offset + factor * ends[0], offset + factor * ends[1]
