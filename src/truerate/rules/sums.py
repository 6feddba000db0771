"""Sums over the rows of every extension of a rule, at the least cost in rows visited."""

from typing import NamedTuple

import numpy as np

from truerate.engine.batch import Array
from truerate.engine.threads import lazy
from truerate.rules.binned_table import BinnedTable, count_of, positions_in

_KEPT_BYTES = 1 << 25
# Below this many cells of the table, counting them is quicker than finding a similar rule to start from.
_FEW_CELLS = 1 << 14


class Rule(NamedTuple):
    candidates: tuple[int, ...]
    cover: Array
    quality: float = 0.0
    # The rule without its last condition, where that was searched too.
    parent: "Rule | None" = None


class _Summed(NamedTuple):
    rows: Array
    sums: Array


class Sums:
    """Counts some rows, or adds their weights. Successive searches extend many of the same rules."""

    def __init__(self, binned: BinnedTable, rows: Array, weights: Array | None = None) -> None:
        self.binned, self.rows, self.weights = binned, rows, weights
        # No word after the last of the rows needs a look.
        self._words = rows[: np.flatnonzero(rows).max(initial=0) + 1]
        self._kept: dict[frozenset[int], Array] = {}
        # The latest rule that was counted with each set of columns and directions.
        self._latest: dict[frozenset[int], _Summed] = {}

    def of(self, rule: Rule) -> Array:
        """One sum for each candidate."""
        key = frozenset(rule.candidates)
        if (sums := self._kept.get(key)) is None:
            sums = self._computed(rule)
            if len(self._kept) * sums.nbytes + len(self._latest) * self._words.nbytes > _KEPT_BYTES:
                self._kept.clear()
                self._latest.clear()
            self._kept[key] = sums
        return sums

    def histogram(self, positions: Array) -> Array:
        return self.binned.histogram.of(positions, self.weights)

    def _over(self, cover: Array) -> Array:
        return self.binned.by_candidate(self.histogram(positions_in(cover)))

    @lazy
    def _of_no_rows(self) -> Array:
        return self._over(self._words[:0])

    def _inside(self, rule: Rule) -> Array:
        return rule.cover[: len(self._words)] & self._words

    def _computed(self, rule: Rule) -> Array:
        inside, near = self._inside(rule), []
        if not (count := count_of(inside)):
            return self._of_no_rows
        if rule.parent and (of_parent := self._kept.get(frozenset(rule.parent.candidates))) is not None:
            near.append(_Summed(self._inside(rule.parent), of_parent))
        # Sums of weights would gather rounding errors from rule to rule.
        if self.weights is not None or count * len(self.binned.columns) < _FEW_CELLS:
            return self._from_nearest(inside, count, near)
        runs = frozenset(self.binned.runs.searchsorted(rule.candidates, "right").tolist())
        near += filter(None, map(self._latest.get, [runs, *(runs - {run} for run in runs)]))
        sums = self._from_nearest(inside, count, near)
        self._latest[runs] = _Summed(inside, sums)
        return sums

    def _from_nearest(self, inside: Array, count: int, near: list[_Summed]) -> Array:
        """A rule much like a known one is cheaper to count by the rows in which they differ."""
        distances = [count_of(inside ^ known.rows) for known in near]
        if min(distances, default=count) >= count:
            return self._over(inside)
        rows, sums = near[distances.index(min(distances))]
        for combine, differing in ((np.subtract, rows & ~inside), (np.add, inside & ~rows)):
            if np.count_nonzero(differing):
                sums = combine(sums, self._over(differing))
        return sums


class ClassCounts(Sums):
    """Counts all rows by class, where the positives are the first rows. Both counts share a word, and so the work."""

    def __init__(self, binned: BinnedTable, positives: int) -> None:
        super().__init__(binned, binned.everything)
        self.positives = positives

    def histogram(self, positions: Array) -> Array:
        split, of = positions.searchsorted(self.positives), self.binned.histogram.of
        return of(positions[:split]) + (of(positions[split:]) << 32)

    def tp_and_fp(self, rule: Rule) -> tuple[Array, Array]:
        both = self.of(rule)
        return (both & 0xFFFFFFFF).astype(float), (both >> 32).astype(float)


class CountsAndWeights(Sums):
    """Complex sums: the real part counts the rows, and the imaginary part adds their weights."""

    def histogram(self, positions: Array) -> Array:
        sums = self.binned.histogram.of(positions).astype(complex)
        sums.imag = super().histogram(positions)
        return sums
