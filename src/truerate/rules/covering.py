"""The best rule by covering quality, and then others that cover what it left."""

import math
from collections.abc import Callable, Collection, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl

from truerate.results.notes import Note
from truerate.rules.bins import Exact
from truerate.rules.conditions import Condition
from truerate.rules.grid import Grid, count_of, packed, positions_in
from truerate.rules.options import RulesOptions
from truerate.rules.search import Scores, Search, standing_out
from truerate.summaries.batch import Array

# One in so many of a later rule's positives must be new, or it is only an earlier rule with a cut moved.
_NEW_ONE_IN = 10
# Successive searches extend many of the same rules, so the counts of the latest are kept.
_CACHE_BYTES = 1 << 26


class Found(NamedTuple):
    conditions: list[Condition]
    g: float
    tp: int
    fp: int
    # The positives that no earlier rule for this g covers.
    new_tp: int


class _Counts(NamedTuple):
    """For each candidate that could extend one rule."""

    tp: Array
    fp: Array
    # Whether it has the least support, a positive, and fewer rows than the rule it extends.
    allowed: Array


def find(
    frame: pl.DataFrame,
    positive: Array,
    rows: Array,
    options: RulesOptions,
    categorical: Collection[str] = (),
) -> tuple[list[Found], list[Note]]:
    """The rules for each g, from the rows at the given positions."""
    positive = positive[rows]
    least_rows = max(math.ceil(round(options.min_support * len(rows), 9)), 1)
    grid = Grid(frame, rows, options, categorical=categorical, exact=Exact(positive, options.g, least_rows))
    search, positives = Search(grid, options.max_conditions, options.beam), packed(positive)

    @lru_cache(_CACHE_BYTES // (34 * grid.bins + grid.rows // 8))
    def counts(words: bytes) -> _Counts:
        cover = np.frombuffer(words, np.uint64)
        tp, fp = (grid.sums(grid.histogram(cover & part)) for part in (positives, ~positives))
        size = tp + fp
        return _Counts(tp, fp, grid.is_offered & (size >= least_rows) & (size < count_of(cover)) & (tp > 0))

    found = [
        rule for g in options.g for rule in _Covering(grid, positives, g, counts).rules(search, options.top)
    ]
    return found, [note for column in grid.columns for note in column.notes]


class _Covering:
    """Covering quality, where a positive that is already covered c times counts 1/(1+c)."""

    def __init__(self, grid: Grid, positives: Array, g: float, counts: Callable[[bytes], _Counts]) -> None:
        self.grid, self.wanted, self.g, self.counts = grid, positives, g, counts
        self.negatives = grid.rows - count_of(positives)
        self.uncovered = count_of(positives)
        # For each c above 0, the positives that are covered c times.
        self.covered: dict[int, Array] = {}

    def rules(self, search: Search, top: int) -> Iterator[Found]:
        times = np.zeros(self.grid.rows, np.uint8)
        for _ in range(top):
            if not self.uncovered or (rule := search.best(self)) is None:
                return
            hits = positions_in(rule.cover & self.wanted)
            new = len(hits) - int(np.count_nonzero(times[hits]))
            conditions = self.grid.conditions(rule.candidates)
            yield Found(conditions, self.g, len(hits), count_of(rule.cover) - len(hits), new)
            times[hits] += 1
            self.uncovered -= new
            self.covered = {c: packed(times == c) for c in range(1, int(times.max()) + 1)}

    def scores(self, cover: Array, *, last: bool) -> Scores:
        tp, fp, allowed = self.counts(cover.tobytes())
        weighted = new = tp
        for times, rows in self.covered.items():
            if (shared := cover & rows).any():
                again = self.grid.sums(self.grid.histogram(shared))
                weighted, new = weighted - again * (times / (1 + times)), new - again
        if new is not tp:
            allowed = allowed & (new > 0)
        quality = weighted / (fp + self.g)
        reportable = np.where(allowed if new is tp else allowed & (_NEW_ONE_IN * new >= tp), quality, -np.inf)
        if last:
            return Scores(reportable, reportable, reportable)
        extensible = allowed & (fp > 0)
        excess = new - fp * (self.uncovered / max(self.negatives, 1))
        return Scores(
            reportable, np.where(extensible, quality, -np.inf), standing_out(excess, new + fp, extensible)
        )
