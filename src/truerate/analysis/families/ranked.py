"""Ranking metrics of one column of scores."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from truerate.analysis.families.base import (
    Design,
    Family,
    Measured,
    Resampler,
    because,
    is_wanted,
    scaled,
    unbiased,
)
from truerate.measures import ranking as kernels
from truerate.summaries.batch import Array, Batch
from truerate.summaries.passes import Ranking, Scored, Slices, UnitTotals
from truerate.summaries.resampled_steps import ResampledSteps
from truerate.summaries.tally import Influence, Steps, Tally
from truerate.summaries.threads import lazy
from truerate.uncertainty import intervals

# Each metric that has influence values of its own, and those that merely rescale it.
BASES = {
    "auc": ("auc", "gini"),
    "average_precision": ("average_precision",),
    "ks": ("ks",),
    "partial_auc_raw": ("partial_auc", "partial_auc_raw"),
}
BASE_OF = {metric: base for base, metrics in BASES.items() for metric in metrics}


def rescaling(metric: str, max_fpr: float) -> tuple[float, float]:
    """The offset and factor that take a metric's base to the metric."""
    return (
        (-1.0, 2.0)
        if metric == "gini"
        else kernels.mcclish(max_fpr)
        if metric == "partial_auc"
        else (0.0, 1.0)
    )


def step_sums(bases: Collection[str], max_fpr: float, steps: Steps, negatives: Array | float) -> list[Array]:
    """Lost pairs, the sum of precisions, the partial area and TP at its limit; 0 for what is not needed."""
    nothing = np.zeros(steps.tp.shape[:-1])
    limit = max_fpr * np.asarray(negatives)[..., None]
    return [
        kernels.lost_pairs(steps) if "auc" in bases else nothing,
        kernels.precision_sum(steps) if "average_precision" in bases else nothing,
        *(kernels.partial_sums(steps, limit) if "partial_auc_raw" in bases else (nothing, nothing)),
    ]


def base_values(sums: Array, positives: Array, negatives: Array) -> dict[str, Array]:
    return {
        "auc": kernels.auc(sums[0], positives, negatives).clip(0, 1),
        "average_precision": np.minimum(sums[1] / positives, 1.0),
        "partial_auc_raw": sums[2] / (positives * negatives),
    }


@dataclass
class Facts:
    """What is known of each slice's whole ranking. It is small, so it can travel to a cluster's workers."""

    bases: tuple[str, ...]
    max_fpr: float
    totals: Array
    values: dict[str, Array] = field(default_factory=dict)
    # Recall at max_fpr.
    recall: Array = field(default_factory=lambda: np.zeros(0))
    gaps: list[kernels.Gap] = field(default_factory=list)
    # For each slice and tally, the precision pulls of that tally and all below it.
    pulls: list[Array] = field(default_factory=list)

    def summarise(self, in_full: bool, index: int, tally: Tally) -> tuple[Array, kernels.Gap]:
        """The step sums; then the pulls, and each class's squared weight and rows."""
        positives, negatives = self.totals[index]
        sums = np.zeros(10)
        sums[:4] = step_sums(self.bases, self.max_fpr, tally.steps, negatives)
        if in_full:
            if "average_precision" in self.bases:
                sums[4:6] = [pull.sum() for pull in kernels.precision_pulls(tally.steps)[1:]]
            sums[6:8] = sums[8:] = tally.class_sums(tally.rows.count)
            if tally.rows.weight is not None:
                sums[6:8] = tally.class_sums(tally.rows.mass(2))
        measures_gap = "ks" in self.bases and positives and negatives
        return sums, kernels.widest_gap(tally.steps, positives, negatives) if measures_gap else kernels.Gap(
            0, 0, 0
        )

    def influence(self, base: str, index: int, tally: Tally) -> Influence:
        positives, negatives = self.totals[index]
        value = self.values[base][index]
        if np.isnan(value):
            return Influence(0.0, 0.0, 0.0)
        if base == "auc":
            return kernels.auc_influence(tally, value, positives, negatives)
        if base == "average_precision":
            return kernels.precision_influence(tally, value, positives, *self.pulls[index][tally.index])
        if base == "ks":
            return kernels.gap_influence(tally, self.gaps[index], positives, negatives)
        return kernels.partial_influence(tally, value, self.recall[index], self.max_fpr, positives, negatives)

    def per_row(self, base: str, index: int, tally: Tally) -> Array:
        return tally.per_row(self.influence(base, index, tally))

    def squares(self, index: int, tally: Tally) -> Array:
        squares = [tally.squares(self.influence(base, index, tally)) for base in self.bases]
        return np.array(squares).reshape(-1, 2)

    def by_class_and_base(self, index: int, tally: Tally) -> Array:
        positive = tally.rows.actual
        return np.array([positive, ~positive, *(self.per_row(base, index, tally) for base in self.bases)])


class Ranked(Family):
    def __init__(
        self,
        slices: Slices,
        scored: Callable[[int, Batch], Scored],
        max_fpr: float,
        design: Design | None,
        wanted: Collection[str] | None = None,
        *,
        traced: bool = False,
    ) -> None:
        """`traced` says that influence values will be asked for, which spares a second sort."""
        self.slices, self.scored, self.design, self.wanted = slices, scored, design, wanted
        self.traced = traced or (design is not None and design.grouped)
        bases = tuple(base for base, metrics in BASES.items() if is_wanted(wanted, *metrics))
        self.facts = facts = Facts(bases, max_fpr, self.ranking.totals)
        sums = np.zeros((len(slices), 10))
        for index, parts in enumerate(self.ranking.map(partial(facts.summarise, design is not None))):
            through = np.array([of_tally for of_tally, _ in reversed(parts)] or [sums[index]]).cumsum(axis=0)[
                ::-1
            ]
            sums[index] = through[0]
            facts.pulls.append(through[:, 4:6])
            gaps = [gap for _, gap in parts] or [kernels.Gap(0, 0, 0)]
            facts.gaps.append(
                gaps[kernels.first_best(np.array([gap.size for gap in gaps])) if len(gaps) > 1 else 0]
            )
        positives, negatives = facts.totals.T
        facts.recall = sums[:, 3] / positives
        facts.values = base_values(sums.T, positives, negatives)
        facts.values["ks"] = np.where(positives * negatives > 0, [gap.size for gap in facts.gaps], np.nan)
        self.squared, self.rows = sums[:, 6:8].T, sums[:, 8:].T
        causes = (positives == 0, "no actual positives"), (negatives == 0, "no actual negatives")
        measured = [
            Measured(base, facts.values[base], because(*causes[: 1 if base == "average_precision" else 2]))
            for base in bases
        ]
        if design is not None:
            self._add_intervals(measured, design)
        self.measured = self._rescaled(measured)

    @lazy
    def ranking(self) -> Ranking:
        return self.slices.rank(self.scored, traced=self.traced)

    def release(self) -> None:
        self.__dict__.pop("ranking", None)

    def _rescaled(self, measured: list[Measured]) -> list[Measured]:
        return [
            each.mapped(metric, *rescaling(metric, self.facts.max_fpr))
            for each in measured
            for metric in BASES[each.metric]
            if is_wanted(self.wanted, metric)
        ]

    def _add_intervals(self, measured: list[Measured], design: Design) -> None:
        nothing = np.zeros((len(measured), 2))
        # Bases by classes by slices.
        squares = np.stack([sum(parts, nothing) for parts in self.ranking.map(self.facts.squares)], axis=-1)
        weights = self.facts.totals.T
        rows, freedom = design.rows(weights, self.squared), None
        if design.grouped:
            totals = self.slices.unit_totals(2 + len(measured))
            totals.add_ranked(self.ranking, self.facts.by_class_and_base)
            by_group = totals.products().diagonal(axis1=1, axis2=2).T
            groups = weights * weights / by_group[:2]
            freedom = np.fmin(*groups) - 1
        for at, each in enumerate(measured):
            # For AUC, a factor per class makes this exactly DeLong's variance.
            factors = unbiased(self.rows if each.metric == "auc" else self.rows.sum(axis=0))
            each.variance, sizes = design.of_rows((squares[at] * factors).sum(axis=0)), rows
            if design.grouped:
                of_rows, each.variance = (
                    each.variance,
                    design.of_groups(by_group[2 + at], self.slices.units()),
                )
                effect = np.where(of_rows > 1e-24, np.fmax(each.variance / of_rows, 1.0), np.inf)
                sizes = np.minimum(np.maximum(rows / effect, groups / design.inflation), rows)
            each.size, each.other_size, each.freedom = sizes[0], sizes[1], freedom
            each.mass = weights[0] if each.metric == "average_precision" else 1 / (1 / weights).sum(axis=0)
            add_ranking_interval(each, self.facts.max_fpr, design.level)

    def add_influence(self, metric: str, totals: UnitTotals, scale: Array) -> None:
        if not self.traced:
            self.traced = True
            self.release()
            # A traced ranking may be cut into other tallies, and the pulls go by tally.
            fresh = Ranked(
                self.slices, self.scored, self.facts.max_fpr, self.design, self.wanted, traced=True
            )
            self.facts, self.__dict__["ranking"] = fresh.facts, fresh.ranking
        base, facts = BASE_OF[metric], self.facts
        influence = partial(facts.per_row, base)
        if base == "auc" and self.design is not None and not self.design.grouped:
            # The caller applies n/(n − 1), where DeLong has a factor per class.
            by_class = np.nan_to_num(np.sqrt(unbiased(self.rows) / unbiased(self.rows.sum(axis=0))), nan=1).T[
                :, ::-1
            ]
            influence = partial(_by_class, influence, by_class)
        totals.add_ranked(
            self.ranking, partial(scaled, influence, scale * rescaling(metric, facts.max_fpr)[1])
        )

    def resampler(self, index: int, batch: Batch) -> Resampler:
        # The widest gap of a resample runs high, so KS keeps its own interval.
        bases, max_fpr = [base for base in self.facts.bases if base != "ks"], self.facts.max_fpr
        resampled = ResampledSteps(self.scored(index, batch))

        def sums(weights: Array) -> Array:
            steps, positives, negatives = resampled.steps(weights)
            return np.stack([*step_sums(bases, max_fpr, steps, negatives), positives, negatives], axis=1)

        def finish(sums: Array) -> list[Measured]:
            values = base_values(sums.T, sums[:, 4], sums[:, 5])
            return self._rescaled([Measured(base, values[base]) for base in bases])

        return Resampler(sums, finish)


def _by_class(influence: Callable[[int, Tally], Array], factors: Array, index: int, tally: Tally) -> Array:
    return influence(index, tally) * factors[index].take(tally.rows.actual)


def add_ranking_interval(each: Measured, max_fpr: float, level: intervals.Level) -> None:
    """From a ranking metric's value, variance and sizes. The mean over folds goes through here too."""
    assert each.variance is not None and each.size is not None and each.other_size is not None
    offset, factor = rescaling(each.metric, max_fpr)
    value, variance = (each.value - offset) / factor, each.variance / (factor * factor)
    positives, negatives = each.size, each.other_size
    base = BASE_OF.get(each.metric, "average_precision" if each.metric.startswith("average") else "auc")
    if base == "auc":
        ends = intervals.auc(value, variance, positives, negatives, level.critical(each.freedom))
        each.method = "Newcombe-DeLong"
    elif base == "average_precision":
        ends = intervals.average_precision(value, variance, positives, level, each.freedom)
        each.method = "logit t"
    elif base == "ks":
        ends = intervals.widest_gap(value, variance, positives, negatives, level, each.freedom)
        each.method = "Wilson for a maximum"
    else:
        ends = intervals.partial_auc(value, variance, positives, negatives, max_fpr, level, each.freedom)
        each.method = "Wilson"
    each.ends = offset + factor * ends[0], offset + factor * ends[1]
