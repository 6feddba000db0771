"""Ranking metrics of a model with a probability per class."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from truerate.analysis.families.base import (
    Design,
    Family,
    Measured,
    Resampler,
    group_variances,
    is_wanted,
    left_out,
    stacked,
    unbiased,
)
from truerate.analysis.families.ranked import Facts, Ranked, add_ranking_interval, base_values, step_sums
from truerate.measures import ranking as kernels
from truerate.measures.counts import class_average
from truerate.summaries.batch import Array, Batch
from truerate.summaries.passes import Ranking, Scored, Slices, UnitTotals
from truerate.summaries.resampled_steps import ResampledSteps
from truerate.summaries.tally import Tally

# Each average's metric per class, and whether a class counts by its size.
_AVERAGES = {
    "auc_ovr_macro": ("auc", False),
    "auc_ovr_weighted": ("auc", True),
    "average_precision_macro": ("average_precision", False),
    "auc_hand_till": ("pairs", False),
}


def _one_against_rest(model: int, code: int, _: int, batch: Batch) -> Scored:
    return Scored(batch.predictions[model][:, code], batch.actual == code, batch.actual)


class _Pairs(NamedTuple):
    """One class's AUC against each other class, where every other class counts the same."""

    # Slices by classes: one over the weight, or 0 for an absent class.
    factors: Array
    positives: Array
    # Slices by classes: the AUC against that class. The class's own entry holds their sum.
    areas: Array
    # For each slice and tally, the rescaled weight of the negatives above it.
    above: list[Array]

    def per_row(self, index: int, tally: Tally) -> Array:
        """The influence on the sum of the areas."""
        factors = self.factors[index].take(tally.tag)
        weight = factors if tally.rows.weight is None else factors * tally.rows.weight
        rescaled = replace(
            tally, rows=replace(tally.rows, weight=weight), fp_above=self.above[index][tally.index]
        )
        rescaled.__dict__["step_ties"] = tally.step_ties
        beaten = (
            np.count_nonzero(self.factors[index]) - 1 - (rescaled.steps.fp + rescaled.steps.fp_before) / 2
        )
        placements = kernels.negative_placements(tally, self.positives[index])._replace(positive=beaten)
        return (tally.per_row(placements) - self.areas[index].take(tally.tag)) * factors


def _pairs(ranking: Ranking, code: int, class_weights: Array) -> _Pairs:
    size, positives = class_weights.shape[1], class_weights[:, code]
    factors = np.where(class_weights > 0, 1 / class_weights, 0.0)

    def by_class(index: int, tally: Tally) -> Array:
        assert tally.tag is not None
        placements = tally.per_row(kernels.negative_placements(tally, positives[index]))
        weighted = placements if tally.mass is None else placements * tally.mass
        sums = np.array([np.bincount(tally.tag, each, size) for each in (weighted, tally.mass)])
        sums[:, code] = 0
        return sums * factors[index]

    areas, above = np.zeros(class_weights.shape), []
    for index, parts in enumerate(ranking.map(by_class)):
        areas[index] = sum(part[0] for part in parts)
        above.append(np.cumsum([0.0, *(part[1].sum() for part in parts)]))
    areas[:, code] = areas.sum(axis=1)
    return _Pairs(factors, positives, areas, above)


def _class_influence(
    facts: Facts, pairs: _Pairs | None, bases: list[str], shares: Array, index: int, tally: Tally
) -> Array:
    """One class's part in each average. `shares` is averages by slices."""
    per_row = {
        base: pairs.per_row(index, tally) if pairs and base == "pairs" else facts.per_row(base, index, tally)
        for base in set(bases)
    }
    influence = np.zeros((len(bases), len(tally.rows)))
    for output, base, share in zip(influence, bases, shares[:, index], strict=True):
        if share:
            np.multiply(per_row[base], share, out=output)
    return influence


class ClassRanked(Family):
    """Classes are sorted one after another, so memory does not grow with their number."""

    def __init__(
        self,
        slices: Slices,
        model: int,
        classes: tuple[str, ...],
        class_masses: Array,
        design: Design | None,
        wanted: Collection[str] | None = None,
        visit: Callable[[int, Ranking], None] | None = None,
    ) -> None:
        """`class_masses` is weight, squared weight and rows, by slice, by class. `visit` sees each ranking."""
        self.slices, self.model, self.classes, self.design, self.wanted = (
            slices,
            model,
            classes,
            design,
            wanted,
        )
        self.weights, self.squared, self.rows = class_masses
        self.metrics = [metric for metric in _AVERAGES if is_wanted(wanted, metric)]
        totals = None if design is None else slices.unit_totals(len(self.metrics))
        by_class = self._rank_classes(self.metrics, totals, np.ones(len(slices)), visit)
        self.measured = self._averaged(by_class, self.weights)
        if design is not None and totals is not None:
            self._add_intervals(totals, design)

    def _shares(self, metric: str) -> Array:
        """Slices by classes: what each class's value is multiplied by."""
        base, by_size = _AVERAGES[metric]
        present = self.weights > 0
        others = present.sum(axis=1, keepdims=True) - 1
        defined = np.where(present & ((others > 0) | (base == "average_precision")), 0.0, np.nan)
        shares = class_average(defined, self.weights if by_size else None)[1]
        return np.nan_to_num(shares / others if base == "pairs" else shares)

    def _rank_classes(
        self,
        metrics: list[str],
        totals: UnitTotals | None,
        scale: Array,
        visit: Callable[[int, Ranking], None] | None,
    ) -> dict[str, list[Measured]]:
        """Each base's value for each class. On the way, the averages' influence goes into `totals`."""
        bases = [_AVERAGES[metric][0] for metric in metrics]
        shares = np.array([self._shares(metric) * scale[:, None] for metric in metrics])
        by_class: dict[str, list[Measured]] = {base: [] for base in bases}
        traced = totals is not None or "pairs" in bases
        for code in range(len(self.classes)):
            ranked = Ranked(
                self.slices,
                partial(_one_against_rest, self.model, code),
                1.0,
                self.design,
                bases,
                traced=traced,
            )
            for each in ranked.measured:
                by_class[each.metric].append(each)
            pairs = _pairs(ranked.ranking, code, self.weights) if "pairs" in bases else None
            if pairs is not None:
                others = np.count_nonzero(self.weights, axis=1) - 1
                mean = np.where(self.weights[:, code] > 0, pairs.areas[:, code] / others, np.nan)
                by_class["pairs"].append(Measured("pairs", mean))
            if totals is not None:
                totals.add_ranked(
                    ranked.ranking, partial(_class_influence, ranked.facts, pairs, bases, shares[:, :, code])
                )
            if visit is not None:
                visit(code, ranked.ranking)
        if totals is not None and "auc_ovr_weighted" in metrics:
            # A row also moves the weighted average by adding to its class's size.
            areas = np.stack([each.value for each in by_class["auc"]], axis=1)
            lead = (areas - class_average(areas, self.weights)[0][:, None]) / self.weights.sum(
                axis=1, keepdims=True
            )
            lead = np.nan_to_num(lead * scale[:, None])
            output = np.array([metric == "auc_ovr_weighted" for metric in metrics])[:, None]
            totals.add_rows(lambda index, batch: output * lead[index].take(batch.actual))
        return by_class

    def _averaged(self, by_class: dict[str, list[Measured]], weights: Array) -> list[Measured]:
        labelled = {base: stacked(each, self.classes) for base, each in by_class.items()}
        measured = []
        for metric in self.metrics:
            base, by_size = _AVERAGES[metric]
            values = labelled[base].value
            value = class_average(values, weights if by_size else None)[0].clip(0, 1)
            reason = left_out(np.isnan(values), self.classes)
            reason[np.isnan(value)] = "fewer than two classes occur"
            measured.append(Measured(metric, value, reason))
        return measured + [each for base, each in labelled.items() if base != "pairs" and self.wanted is None]

    def _add_intervals(self, totals: UnitTotals, design: Design) -> None:
        squares = totals.products().diagonal(axis1=1, axis2=2).T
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
        for each, variance in zip(self.measured, variances, strict=False):
            shares = self._shares(each.metric)
            shares = shares / shares.sum(axis=1, keepdims=True)
            rows = 1 / np.nansum(shares * shares / design.rows(self.weights, self.squared), axis=1)
            # Groups are taken for single rows only where the data show no spread to go by.
            rows = np.where(variance > 1e-24, rows, rows / effect)
            if each.metric.startswith("auc"):
                # The size of each side of one AUC that would be as uncertain as this average.
                rows = rows * (2 - 3 / present)
            each.variance, each.size, each.other_size, each.freedom = variance, rows, rows, freedom
            add_ranking_interval(each, 1.0, design.level)

    def add_influence(self, metric: str, totals: UnitTotals, scale: Array) -> None:
        self._rank_classes([metric], totals, scale, None)

    def resampler(self, index: int, batch: Batch) -> Resampler:
        codes = range(len(self.classes))
        columns = [ResampledSteps(_one_against_rest(self.model, code, index, batch)) for code in codes]
        bases = ("auc", "average_precision")

        def of_class(column: ResampledSteps, weights: Array) -> dict[str, Array]:
            steps, positives, negatives = column.steps(weights)
            return base_values(np.array(step_sums(bases, 1.0, steps, negatives)), positives, negatives)

        def values(weights: Array) -> Array:
            sizes = np.array([np.bincount(batch.actual, each, len(codes)) for each in weights])
            evened = weights / np.maximum(sizes, 1e-300)[:, batch.actual]
            plain = [of_class(column, weights) for column in columns]
            pairs = [of_class(column, evened)["auc"] for column in columns]
            return np.array([*([each[base] for each in plain] for base in bases), pairs, sizes.T]).transpose(
                2, 0, 1
            )

        def finish(values: Array) -> list[Measured]:
            by_class = {
                base: [Measured(base, values[:, at, code]) for code in codes]
                for at, base in enumerate((*bases, "pairs"))
            }
            return self._averaged(by_class, values[:, 3])

        return Resampler(values, finish)
