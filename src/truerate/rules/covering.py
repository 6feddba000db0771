"""The best rule by covering quality, and then others that cover what it left."""

import math
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from truerate.engine.batch import Array
from truerate.results.notes import Note
from truerate.rules.binned_table import BinnedTable, count_of, packed, positions_in
from truerate.rules.bins import Exact
from truerate.rules.conditions import Condition
from truerate.rules.options import RulesOptions
from truerate.rules.search import MARGIN, BeamSearch, CandidateScores, standing_out
from truerate.rules.sums import ClassCounts, CountsAndWeights, Rule

# One in so many of a later rule's positives must be new, or it is only an earlier rule with a cut moved.
_NEW_ONE_IN = 10
# The best rule gets the whole beam, and each later one this part of it, or at least `_NARROWEST`.
_LATER_BEAM, _NARROWEST = 4, 4


class Found(NamedTuple):
    conditions: list[Condition]
    g: float
    tp: int
    fp: int
    # The positives that no earlier rule for this g covers.
    new_tp: int
    rule: Rule

    def quality(self, g: float) -> float:
        return self.tp / (self.fp + g)

    def beats(self, other: "Found", g: float) -> bool:
        if len(self.conditions) < len(other.conditions):
            return self.quality(g) >= other.quality(g)
        return self.quality(g) > other.quality(g) * MARGIN**2


def find(
    frame: pl.DataFrame,
    positive: Array,
    rows: Array,
    options: RulesOptions,
    categorical: Collection[str] = (),
    groups: Array | None = None,
) -> tuple[list[Found], list[Note]]:
    """The rules for each g, from the rows at the given positions, each of which `groups` has a code for."""
    # With the positives first, each class is one stretch of a cover.
    order = np.argsort(~positive[rows], kind="stable")
    rows, groups = rows[order], None if groups is None else groups[order]
    positive = positive[rows]
    least_rows = max(math.ceil(round(options.min_support * len(rows), 9)), 1)
    exact = Exact(positive, options.g, least_rows)
    binned = BinnedTable(frame, rows, options, categorical=categorical, exact=exact, groups=groups)
    search = BeamSearch(binned, options.max_conditions, options.beam)
    counts, positives = ClassCounts(binned, int(np.count_nonzero(positive))), packed(positive)

    def rules(g: float, start: Rule | None = None) -> list[Found]:
        return list(_Covering(counts, positives, g, least_rows).rules(search, options.top, start))

    by_g = {g: rules(g) for g in options.g}
    # A search for a later rule, or for another g, may come upon a better first rule.
    while better := _better_first_rule(by_g):
        g, rival = better
        by_g[g] = rules(g, rival.rule._replace(quality=rival.quality(g)))
    found = [rule for of_g in by_g.values() for rule in of_g]
    return found, [note for column in binned.columns for note in column.notes]


def _better_first_rule(by_g: dict[float, list[Found]]) -> tuple[float, Found] | None:
    """A g, and a rule that beats its first."""
    rivals = ((g, rival) for g in by_g for of_other in by_g.values() for rival in of_other)
    return next(((g, rival) for g, rival in rivals if rival.beats(by_g[g][0], g)), None)


class _Covering:
    """Covering quality, where a positive that is already covered c times counts 1/(1+c)."""

    def __init__(self, counts: ClassCounts, positives: Array, g: float, least_rows: int) -> None:
        self.binned, self.counts, self.g, self.least_rows = counts.binned, counts, g, least_rows
        self.wanted, self.uncovered = positives, counts.positives
        self.negatives = self.binned.rows - self.uncovered
        # The positives that earlier rules cover, and the weight that they have lost by it.
        self.covered: CountsAndWeights | None = None

    def rules(self, search: BeamSearch, top: int, start: Rule | None) -> Iterator[Found]:
        # The positives are the first rows.
        times = np.zeros(self.uncovered)
        later = replace(search, beam=max(search.beam // _LATER_BEAM, min(search.beam, _NARROWEST)))
        for _ in range(top):
            if self.covered:
                rule = later.best(self) if self.uncovered else None
            else:
                rule = search.refined(start, self) if start else search.best(self)
            if rule is None:
                return
            hits = positions_in(rule.cover & self.wanted)
            new = len(hits) - int(np.count_nonzero(times[hits]))
            conditions = self.binned.conditions(rule.candidates)
            yield Found(conditions, self.g, len(hits), count_of(rule.cover) - len(hits), new, rule)
            times[hits] += 1
            self.uncovered -= new
            self.covered = CountsAndWeights(self.binned, packed(times > 0), times / (1 + times))

    def scores(self, rule: Rule, *, last: bool) -> CandidateScores:
        tp, fp = self.counts.tp_and_fp(rule)
        size, weighted, new = tp + fp, tp, tp
        if self.covered:
            covered = self.covered.of(rule)
            new, weighted = tp - covered.real, tp - covered.imag
        allowed = (
            self.binned.is_offered & (size >= self.least_rows) & (size < count_of(rule.cover)) & (new > 0)
        )
        quality = weighted / (fp + self.g)
        reportable = np.where(
            allowed & (_NEW_ONE_IN * new >= tp) if self.covered else allowed, quality, -np.inf
        )
        if last:
            return CandidateScores(reportable, reportable, reportable)
        extensible = allowed & (fp > 0)
        excess = new - fp * (self.uncovered / max(self.negatives, 1))
        return CandidateScores(
            reportable, np.where(extensible, quality, -np.inf), standing_out(excess, new + fp, extensible)
        )
