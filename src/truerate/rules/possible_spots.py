"""The rules that cover the most excess loss on the searched rows, yet to be confirmed."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from truerate.engine.batch import Array
from truerate.options import ReportOptions
from truerate.rules.binned_table import BinnedTable, packed, positions_in
from truerate.rules.conditions import Condition, covered
from truerate.rules.excess import FEWEST_UNITS, Sample, strata_of
from truerate.rules.search import BeamSearch, CandidateScores, standing_out
from truerate.rules.sums import Rule, Sums
from truerate.tasks.evaluator import RowLosses

MOST_SPOTS = 3
# As shares of the searched rows: the smallest spot, and the g that holds small spots back.
_LEAST_SUPPORT, _G = 0.01, 0.1
# A search tries thousands of conditions, so a further one must stand out this far on the searched rows.
_SEARCHED_CONDITION_LEVEL = 1e-3


@dataclass
class SampleLosses:
    """One model's losses on some rows."""

    sample: Sample
    loss: Array
    strata: Array

    @classmethod
    def of(cls, sample: Sample, losses: RowLosses) -> "SampleLosses":
        return cls(
            sample, losses.searched[sample.rows], strata_of(losses.expectation[sample.rows], sample.units)
        )

    def p_value(self, inside: Array, among: Array) -> float:
        """The loss must be higher than among like predictions, and than the mix of classes explains."""
        return max(
            self.sample.p_higher(self.loss, strata, inside, among)
            for strata in (self.strata, np.zeros_like(self.strata))
        )

    def needed(self, masks: dict[Condition, Array], among: Array, level: float) -> list[Condition]:
        """Drop the least useful condition until each one that is left adds something."""
        kept = list(masks)
        while len(kept) > 1:
            p_values = {
                each: self.sample.p_higher(
                    self.loss,
                    self.strata,
                    masks[each],
                    among & meeting_all([masks[c] for c in kept if c != each]),
                )
                for each in kept
            }
            weakest = max(kept, key=p_values.__getitem__)
            if p_values[weakest] <= level:
                break
            kept.remove(weakest)
        return kept


def meeting_all(masks: list[Array]) -> Array:
    return np.logical_and.reduce(masks)


class _Excess:
    """Covering quality with the excess loss for TP and the rows for FP: excess/(rows + g)."""

    def __init__(self, binned: BinnedTable, searched: SampleLosses, among: Array) -> None:
        sample = searched.sample
        self.binned, self.among, self.mass = binned, packed(among), sample.mass
        excess = self.mass * sample.centred(searched.loss, searched.strata, among)
        self.wanted = packed(excess > 0)
        self.excess = Sums(binned, self.among, excess)
        self.size = Sums(binned, self.among, None if (self.mass == 1).all() else self.mass)
        self.total = float(self.mass[among].sum())
        self.g = _G * self.total
        self.least = self.total * max(_LEAST_SUPPORT, 2 * FEWEST_UNITS / sample.units)

    def scores(self, rule: Rule, *, last: bool) -> CandidateScores:
        excess, size = self.excess.of(rule), self.size.of(rule)
        most = min(
            self.mass[positions_in(rule.cover & self.among)].sum() * (1 - 1e-9), self.total - self.least
        )
        allowed = self.binned.is_offered & (size >= self.least) & (size <= most)
        # Where half the rows are weak, the mean that their excess is measured from is half theirs.
        quality = np.where(allowed, excess / (size * (1 - size / self.total) + self.g), -np.inf)
        return CandidateScores(quality, quality, quality if last else standing_out(excess, size, allowed))


def possible_spots(
    search: BeamSearch, searched: SampleLosses, frame: pl.DataFrame, options: ReportOptions
) -> Iterator[list[Condition]]:
    """Rules that may be weak spots, each found among the rows that the earlier ones leave."""
    binned, among = search.binned, np.ones(search.binned.rows, bool)
    for _ in range(MOST_SPOTS):
        if (rule := search.best(_Excess(binned, searched, among))) is None:
            return
        masks = {
            each: covered(frame, [each], options)[searched.sample.rows]
            for each in binned.conditions(rule.candidates)
        }
        conditions = searched.needed(masks, among, _SEARCHED_CONDITION_LEVEL)
        inside = meeting_all([masks[each] for each in conditions])
        yield conditions
        among = among & ~inside
