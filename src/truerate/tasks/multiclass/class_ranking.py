"""Ranking metrics of a model with a probability per class."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from truerate.engine import units
from truerate.engine.batch import Array, Batch
from truerate.engine.passes import Scored, Slices, SortedRows, UnitTotals
from truerate.engine.resampled_steps import ResampledSteps
from truerate.engine.sorted_run import SortedRun
from truerate.engine.sums import weighted
from truerate.measures.family import Family, Measured, Resampler, group_variances, left_out, of_kind, stacked
from truerate.measures.metric import Group, Metric, Needs
from truerate.stats.design import Design, unbiased
from truerate.tasks.classification import ranking_kernels as kernels
from truerate.tasks.classification.ranking import (
    AUC,
    AVERAGE_PRECISION,
    RankingMetric,
    RankingMetrics,
    RankingSums,
    add_ranking_interval,
    base_values,
    step_sums,
)
from truerate.tasks.multiclass.matrix import ON_REQUEST_GROUP, class_average


@dataclass(frozen=True, eq=False, kw_only=True)
class ClassAverage(RankingMetric):
    """An average of each class's ranking metric."""

    group: Group = Group("class_ranking", "Ranking the classes")
    needs: Needs = "probabilities"
    by_size: bool = False
    # Whether a class is set against each other class, and not against the rest as one.
    pairwise: bool = False

    @property
    def source(self) -> str:
        """Names the per-class values that it averages."""
        return _PAIRWISE[self.by_size] if self.pairwise else self.base

    @property
    def weighs_classes(self) -> bool:
        """A pairwise average has its weights inside each class's value."""
        return self.by_size and not self.pairwise


# The sources of the two pairwise averages: every pair of classes counts the same, or by its size.
_PAIRWISE = _EACH_OTHER, _EACH_BY_SIZE = "each other", "each other by size"
_area = partial(ClassAverage, base="pairs", counting="auc", no_model=0.5)
# fmt: off
CLASS_AVERAGES = (
    _area("auc_hand_till", "AUC, Hand-Till", "How well each pair of classes is told apart.",
          "mean AUC over ordered pairs of classes", pairwise=True, prose="Hand-Till AUC"),
    _area("auc_ovr_macro", "AUC, macro", "How well each class is told from the rest.", "mean of the classes' AUC",
          prose="macro AUC"),
    _area("auc_ovr_weighted", "AUC, weighted", "Macro AUC with each class counting by its size.",
          "Σ (class's share)·(class's AUC)", by_size=True, prose="weighted AUC"),
    ClassAverage("average_precision_macro", "Average precision, macro", "Average precision over all classes.",
                 "mean of the classes' average precision", base="precisions", prose="macro average precision"),
)
WEIGHTED_PAIRS = _area("auc_ovo_weighted", "AUC, weighted pairs", "Hand-Till AUC with each pair counting by its size.",
                       "mean AUC over ordered pairs of classes, weighted by their cases", pairwise=True, by_size=True,
                       prose="weighted pairwise AUC", group=ON_REQUEST_GROUP)
# fmt: on
OF_ONE_CLASS = {"pairs": AUC, "precisions": AVERAGE_PRECISION}


def _one_against_rest(model: int, code: int, _: int, batch: Batch) -> Scored:
    return Scored(batch.predictions[model][:, code], batch.actual == code, batch.actual)


class _Pairs(NamedTuple):
    """One class's AUC against each other class."""

    # Slices by classes: what the pair counts for over the class's weight, or 0 for an absent class.
    factors: Array
    positives: Array
    # Slices by classes: the AUC against that class. The class's own entry holds their weighted sum.
    areas: Array
    # For each slice, what all the pairs count for.
    total: Array
    # For each slice and run, the rescaled weight of the negatives above it.
    above: list[Array]

    def per_row(self, index: int, run: SortedRun) -> Array:
        """The influence on the sum of the areas."""
        factors = self.factors[index].take(run.tag)
        weight = weighted(factors, run.rows.weight)
        rescaled = replace(
            run, rows=run.rows.with_columns(weight=weight), fp_above=self.above[index][run.index]
        )
        rescaled.__dict__["step_ties"] = run.step_ties
        beaten = self.total[index] - (rescaled.steps.fp + rescaled.steps.fp_before) / 2
        placements = kernels.negative_placements(run, self.positives[index])._replace(positive=beaten)
        return (run.per_row(placements) - self.areas[index].take(run.tag)) * factors


def _pair_weights(source: str, code: int, class_weights: Array) -> Array:
    """Slices by classes: what the pair with that class counts for, which over all pairs is 1 on average."""
    present = class_weights > 0
    counts = present.astype(float)
    if source == _EACH_BY_SIZE:
        mean = class_weights.sum(axis=1, keepdims=True) / present.sum(axis=1, keepdims=True)
        counts = np.where(present, (class_weights + class_weights[:, code, None]) / (2 * mean), 0.0)
    counts[:, code] = 0
    return counts


def _pairs(source: str, ranking: SortedRows, code: int, class_weights: Array) -> _Pairs:
    size, positives = class_weights.shape[1], class_weights[:, code]
    counts = _pair_weights(source, code, class_weights)
    factors = np.where(class_weights > 0, (counts + (np.arange(size) == code)) / class_weights, 0.0)

    def by_class(index: int, run: SortedRun) -> Array:
        assert run.tag is not None
        placements = run.per_row(kernels.negative_placements(run, positives[index]))
        sums = np.array(
            [np.bincount(run.tag, each, size) for each in (weighted(placements, run.mass), run.mass)]
        )
        sums[:, code] = 0
        return sums * factors[index]

    areas, above = np.zeros(class_weights.shape), []
    for index, parts in enumerate(ranking.map(by_class)):
        areas[index] = sum(part[0] for part in parts)
        above.append(np.cumsum([0.0, *(part[1].sum() for part in parts)]))
    summed = areas.sum(axis=1)
    np.divide(areas, counts, out=areas, where=counts > 0)
    areas[:, code] = summed
    return _Pairs(factors, positives, areas, counts.sum(axis=1), above)


def _class_influence(
    sums: RankingSums, pairs: dict[str, _Pairs], bases: list[str], shares: Array, index: int, run: SortedRun
) -> list[Array]:
    """One class's part in each average. `shares` is averages by slices."""
    per_row = {
        base: pairs[base].per_row(index, run) if base in pairs else sums.per_row(base, index, run)
        for base in set(bases)
    }
    return [
        per_row[base] * share if share else np.zeros(len(run.rows))
        for base, share in zip(bases, shares[:, index], strict=True)
    ]


def _of_class_size(output: Array, lead: Array, index: int, batch: Batch) -> Array:
    return output * lead[index].take(batch.actual)


class ClassRanking(Family):
    """Classes are sorted one after another, so memory does not grow with their number."""

    def __init__(
        self,
        slices: Slices,
        model: int,
        classes: tuple[str, ...],
        class_masses: Array,
        metrics: list[ClassAverage],
        design: Design | None,
        *,
        per_class: bool,
        visit: Callable[[int, SortedRows], None] | None = None,
    ) -> None:
        """`class_masses` is weight, squared weight and rows, by slice, by class. `visit` sees each class's sort."""
        self.slices, self.model, self.classes, self.design = slices, model, classes, design
        self.metrics, self.per_class = metrics, per_class
        self.weights, self.squared, self.rows = class_masses
        totals = None if design is None else slices.unit_totals(len(self.metrics))
        by_class = self._rank_classes(self.metrics, totals, np.ones(len(slices)), visit)
        self.measured = self._averaged(by_class, self.weights)
        if design is not None and totals is not None:
            self._add_intervals(totals, design)

    def _shares(self, metric: ClassAverage) -> Array:
        """Slices by classes: what each class's value is multiplied by."""
        present = self.weights > 0
        others = present.sum(axis=1, keepdims=True) - 1
        defined = np.where(present & ((others > 0) | (metric.base == "precisions")), 0.0, np.nan)
        shares = class_average(defined, self.weights if metric.weighs_classes else None)[1]
        return np.nan_to_num(shares / others if metric.pairwise else shares)

    def _rank_classes(
        self,
        metrics: list[ClassAverage],
        totals: UnitTotals | None,
        scale: Array,
        visit: Callable[[int, SortedRows], None] | None,
    ) -> dict[str, list[Measured]]:
        """Each base's value for each class. On the way, the averages' influence goes into `totals`."""
        bases = [metric.source for metric in metrics]
        shares = np.array([self._shares(metric) * scale[:, None] for metric in metrics])
        by_class: dict[str, list[Measured]] = {base: [] for base in bases}
        of_classes = [of_class for base, of_class in OF_ONE_CLASS.items() if base in bases]
        pairwise = [base for base in _PAIRWISE if base in bases]
        keep_row_order = totals is not None or bool(pairwise)
        # Slices by classes: the sum of the AUCs of the pairs that a class is in, both ways round.
        in_pairs, others = np.zeros(self.weights.shape), np.count_nonzero(self.weights, axis=1) - 1
        for code in range(len(self.classes)):
            ranked = RankingMetrics(
                self.slices,
                partial(_one_against_rest, self.model, code),
                1.0,
                of_classes,
                self.design if of_classes else None,
                keep_row_order=keep_row_order,
            )
            for of_class, each in zip(ranked.metrics, ranked.measured, strict=True):
                by_class[of_class.base].append(each)
            pairs = {base: _pairs(base, ranked.ranking, code, self.weights) for base in pairwise}
            for base, found in pairs.items():
                mean = np.where(self.weights[:, code] > 0, found.areas[:, code] / others, np.nan)
                by_class[base].append(Measured(AUC, mean))
            if _EACH_BY_SIZE in pairs:
                areas = np.nan_to_num(pairs[_EACH_BY_SIZE].areas) * (np.arange(len(self.classes)) != code)
                in_pairs += areas
                in_pairs[:, code] += areas.sum(axis=1)
            if totals is not None:
                totals.add_ranked(
                    ranked.ranking, partial(_class_influence, ranked.sums, pairs, bases, shares[:, :, code])
                )
            if visit is not None:
                visit(code, ranked.ranking)
        for metric in metrics:
            if totals is not None and metric.by_size:
                # A row also moves a weighted average by adding to its class's size.
                areas = (
                    in_pairs / (2 * others[:, None])
                    if metric.pairwise
                    else np.stack([each.value for each in by_class["pairs"]], axis=1)
                )
                lead = areas - class_average(areas, self.weights)[0][:, None]
                lead = np.nan_to_num(lead / self.weights.sum(axis=1, keepdims=True) * scale[:, None])
                output = np.array([each is metric for each in metrics])[:, None]
                totals.add_rows(partial(_of_class_size, output, lead))
        return by_class

    def _averaged(self, by_class: dict[str, list[Measured]], weights: Array) -> list[Measured]:
        labelled = {base: stacked(each, self.classes) for base, each in by_class.items()}
        measured = []
        for metric in self.metrics:
            values = labelled[metric.source].value
            value = class_average(values, weights if metric.weighs_classes else None)[0].clip(0, 1)
            reason = left_out(np.isnan(values), self.classes)
            reason[np.isnan(value)] = "fewer than two classes occur"
            measured.append(Measured(metric, value, reason))
        return measured + [
            each for base, each in labelled.items() if base not in _PAIRWISE and self.per_class
        ]

    def _add_intervals(self, totals: UnitTotals, design: Design) -> None:
        squares = totals.reduce(units.squares).T
        present = np.count_nonzero(self.weights, axis=1)
        effect, freedom = 1.0, None
        if design.grouped:
            variances = design.of_groups(squares, self.slices.units())
            _, group_squares = group_variances(
                self.slices, design, lambda _, batch: np.empty((0, len(batch))), 0
            )
            freedom = self.weights.sum(axis=1) ** 2 / group_squares - 1
            effect = np.maximum(group_squares / self.squared.sum(axis=1) / design.repetition, 1.0)
        else:
            variances = design.of_rows(squares) * unbiased(self.rows.sum(axis=1))
        for metric, each, variance in zip(self.metrics, self.measured, variances, strict=False):
            shares = self._shares(metric)
            shares = shares / shares.sum(axis=1, keepdims=True)
            rows = 1 / np.nansum(shares * shares / design.rows(self.weights, self.squared), axis=1)
            # Groups are taken for single rows only where the data show no spread to go by.
            rows = np.where(variance > 1e-24, rows, rows / effect)
            if metric.counting == "auc":
                # The size of each side of one AUC that would be as uncertain as this average.
                rows = rows * (2 - 3 / present)
            each.variance, each.size, each.other_size, each.freedom = variance, rows, rows, freedom
            each.add_interval = partial(add_ranking_interval, 1.0)
            each.add_interval(each, design.level)

    def add_influence(self, metric: Metric, totals: UnitTotals, scale: Array) -> None:
        self._rank_classes(of_kind([metric], ClassAverage), totals, scale, None)

    def resampler(self, index: int, batch: Batch) -> Resampler:
        codes = range(len(self.classes))
        columns = [ResampledSteps(_one_against_rest(self.model, code, index, batch)) for code in codes]
        bases = tuple(OF_ONE_CLASS)
        pairwise = [metric.source for metric in self.metrics if metric.pairwise]

        def of_class(column: ResampledSteps, weights: Array) -> dict[str, Array]:
            steps, positives, negatives = column.steps(weights)
            return base_values(np.array(step_sums(bases, 1.0, steps, negatives)), positives, negatives)

        def against_each(base: str, code: int, weights: Array, sizes: Array) -> Array:
            counts = _pair_weights(base, code, sizes)
            factors = (counts + np.equal(codes, code)) / np.maximum(sizes, 1e-300)
            area = of_class(columns[code], weights * factors[:, batch.actual])["pairs"]
            return area * counts.sum(axis=1) / np.count_nonzero(counts, axis=1)

        def values(weights: Array) -> Array:
            sizes = np.array([np.bincount(batch.actual, each, len(codes)) for each in weights])
            plain = [of_class(column, weights) for column in columns]
            pairs = [[against_each(base, code, weights, sizes) for code in codes] for base in pairwise]
            by_base = [[each[base] for each in plain] for base in bases]
            return np.array([*by_base, *pairs, sizes.T]).transpose(2, 0, 1)

        def finish(values: Array) -> list[Measured]:
            by_class = {
                base: [Measured(OF_ONE_CLASS.get(base, AUC), values[:, at, code]) for code in codes]
                for at, base in enumerate((*bases, *pairwise))
            }
            return self._averaged(by_class, values[:, -1])

        return Resampler(values, finish)
