"""The single condition with the most excess loss, tested on the same rows by shuffling their losses.

These are maximally selected statistics (Hothorn and Zeileis 2008), with like predictions as the blocks.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from truerate.engine.batch import Array
from truerate.options import ReportOptions
from truerate.rules.binned_table import BinnedTable, packed
from truerate.rules.conditions import Condition
from truerate.rules.excess import FEWEST_UNITS, Sample, strata_of
from truerate.tasks.evaluator import RowLosses

# Shuffles are slow on a larger table.
_MOST_UNITS, _MOST_CELLS = 5_000, 200_000
# The shuffles stop after the first few where the p-value is far from significant.
_FIRST_SHUFFLES, _SHUFFLES, _HOPELESS = 100, 1_000, 0.2
# Every condition that is tried costs power, so none covers most rows and no cut lies far out in a tail.
_MOST_SHARE, _LEAST_SHARE_OF_CUT = 2 / 3, 0.1


class Scanned(NamedTuple):
    condition: Condition
    # Allows for every condition that was tried.
    p_value: float


class Scan:
    def __init__(self, frame: pl.DataFrame, sample: Sample, options: ReportOptions) -> None:
        self.seed = options.seed
        self.rows = rows = _independent_rows(sample, np.random.default_rng([self.seed, 1]))
        groups = None if sample.unit is None else np.arange(len(rows))
        self.binned = binned = BinnedTable(frame, rows, options, groups=groups)
        # Each candidate's column.
        self.column = np.arange(2 * frame.width).repeat(np.diff(binned.runs)) % frame.width
        size = binned.sums(binned.everything)
        is_cut = np.array([column.is_ordered for column in binned.columns])[self.column]
        least = np.maximum(is_cut * _LEAST_SHARE_OF_CUT * len(rows), 2 * FEWEST_UNITS)
        self.allowed = binned.is_offered & (size >= least) & (size <= _MOST_SHARE * len(rows))

    @staticmethod
    def is_quick(frame: pl.DataFrame, units: int) -> bool:
        return units <= min(_MOST_UNITS, _MOST_CELLS // frame.width)

    def worst(self, losses: RowLosses) -> Scanned | None:
        binned, count = self.binned, len(self.rows)
        strata = strata_of(losses.expectation[self.rows], count)
        excess = losses.searched[self.rows].astype(float)
        # The variance of each candidate's sum of excess, over all shuffles.
        variance = np.zeros(2 * binned.bins)
        blocks = [np.flatnonzero(strata == code) for code in np.unique(strata)]
        for block in blocks:
            excess[block] -= excess[block].mean()
            inside = binned.sums(packed(strata == strata[block[0]]))
            variance += inside * (len(block) - inside) * excess[block].var() / max(len(block) - 1, 1)
        allowed = self.allowed & (variance > 0)
        if not allowed.any():
            return None
        spread = np.sqrt(np.where(allowed, variance, np.inf))
        random = np.random.default_rng([self.seed, 2])

        def scores(values: Array) -> Array:
            return binned.sums(binned.everything, values) / spread

        def peaks(values: Array) -> Array:
            """Each column's highest score."""
            return np.maximum.reduceat(scores(values), binned.runs[:-1]).reshape(2, -1).max(axis=0)

        def shuffled_peaks() -> list[Array]:
            values = np.empty((_FIRST_SHUFFLES, count))
            for block in blocks:
                values[:, block] = random.permuted(np.tile(excess[block], (len(values), 1)), axis=1)
            return [*map(peaks, values)]

        drawn, column, p_value = [peaks(excess)], 0, 0.0
        while len(drawn) < _SHUFFLES and p_value <= _HOPELESS:
            drawn += shuffled_peaks()
            column, p_value = _highest(np.array(drawn))
        candidate = int(np.where(allowed & (self.column == column), scores(excess), -np.inf).argmax())
        return Scanned(binned.conditions([candidate])[0], p_value) if allowed[candidate] else None


def _highest(peaks: Array) -> tuple[int, float]:
    """The column that stands out most in the first row, and the share of rows where one stands out as far."""
    # A column with many cuts peaks higher by chance, so each is measured against its own shuffles.
    spread = peaks.std(axis=0)
    standard = (peaks - peaks.mean(axis=0)) / np.where(spread > 1e-9, spread, np.inf)
    highest = standard.max(axis=1)
    return int(standard[0].argmax()), float(np.mean(highest >= highest[0] - 1e-9))


def _independent_rows(sample: Sample, random: np.random.Generator) -> Array:
    """The rows that may be shuffled: every copy of a counted row, but only one row of each group."""
    if sample.unit is None:
        return sample.rows.repeat(sample.copies.astype(np.intp))
    order = np.argsort(random.exponential(size=len(sample.rows)) / sample.mass)
    return sample.rows[order[np.unique(sample.unit[order], return_index=True)[1]]]
