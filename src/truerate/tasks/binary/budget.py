"""Budgets: flagging so many cases, overall or in each period, wherever that puts the threshold."""

import math
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from truerate.engine.batch import Array, Batch
from truerate.engine.passes import Slices, SortedRows
from truerate.engine.ranked_quantiles import SLACK, ties_reaching
from truerate.engine.sums import weighted
from truerate.errors import InputError, flag, quoted
from truerate.measures.family import slice_masses
from truerate.tasks.binary.direction import Scores

# From a batch to how much of each row is flagged.
Flagged = Callable[[Batch], Array]
_FORM = re.compile(r"top:(\d[\d_]*|(?:\d+\.?\d*|\.\d+)%)")


class Budget(NamedTuple):
    text: str
    # Cases, by weight where there are weights; or their share.
    size: float
    is_share: bool


def parse_budget(threshold: object) -> Budget | None:
    """The budget in a threshold such as "top:500"; None for any other kind."""
    if not isinstance(threshold, str) or not (text := "".join(threshold.lower().split())).startswith("top:"):
        return None
    is_share = text.endswith("%")
    size = float(match[1].strip("%").replace("_", "")) if (match := _FORM.fullmatch(text)) else math.nan
    if not 0 < size <= (100 if is_share else 2**53):
        raise InputError(
            f"{flag('threshold')} cannot be {quoted(threshold)}. A budget is a whole number of cases above 0, "
            "as in 'top:500', or a share up to 100%, as in 'top:2%'."
        )
    return Budget(text, size / 100 if is_share else size, is_share)


class Strata(NamedTuple):
    """The sets of rows that are each cut by themselves, such as days."""

    code: Callable[[Batch], Array]
    # For each stratum, the one whose flagged share it copies. A stratum with a budget of its own names itself.
    follows: Array
    # The name of a period, where each has its own budget.
    unit: str | None = None


def _first(batch: Batch) -> Array:
    return np.zeros(len(batch), np.uint8)


ONE_STRATUM = Strata(_first, np.zeros(1, np.intp))


@dataclass
class Cuts:
    """Where a budget runs out in each stratum. The arrays have an entry for each."""

    scores: Scores
    strata: Strata
    threshold: Array
    # The share that is flagged: of the rows at the threshold, and of all rows.
    part: Array
    share: Array
    # Two by strata: the highest and the lowest score of the rows that another sample could put across the cut.
    window: Array
    # The weight of those rows, and the sum of the rows' squared `surplus`.
    near: Array
    squares: Array

    def of_rows(self, values: Array, batch: Batch) -> Array:
        """From values by stratum along the last axis, the value of each row's stratum."""
        return values if len(self.share) == 1 else values.take(self.strata.code(batch), axis=-1)

    def flagged(self, batch: Batch) -> Array:
        """How much of each row is flagged."""
        scores = self.scores(batch)
        threshold, part = self.of_rows(np.array([self.threshold, self.part]), batch)
        return np.where(scores == threshold, part, scores > threshold)

    def at_random(self, batch: Batch) -> Array:
        """How much of each row a random pick of the same size would flag."""
        return np.broadcast_to(self.of_rows(self.share, batch), len(batch))

    def surplus(self, batch: Batch) -> Array:
        """How much more of each row is flagged than a random pick would flag."""
        return self.flagged(batch) - self.at_random(batch)

    def is_near(self, batch: Batch) -> Array:
        scores, (highest, lowest) = self.scores(batch), self.of_rows(self.window, batch)
        return (scores <= highest) & (scores >= lowest)


def _allotted(budget: Budget, totals: Array, follows: Array, repetition: float) -> Array:
    own = totals * budget.size if budget.is_share else np.minimum(budget.size * repetition, totals)
    is_led = (follows != np.arange(len(totals))) & (totals[follows] > 0)
    return np.where(is_led, totals * (own / totals)[follows], own)


def cuts_of(
    budget: Budget, rows: Slices, ranking: SortedRows, scores: Scores, strata: Strata, repetition: float
) -> Cuts:
    """`rows` has a slice for each stratum, and `ranking` is their sort."""
    totals = ranking.totals.sum(axis=1)
    allotted = _allotted(budget, totals, strata.follows, repetition)
    weight, squared, _ = slice_masses(rows)
    row = squared / weight * repetition
    # The usual rate for a local mean: wider would bias it, and narrower would leave it noisy.
    reach = row * np.maximum(np.minimum(allotted, totals - allotted) / row, 3.0) ** (2 / 3)
    ends = np.maximum(allotted - reach, 1e-9 * allotted), np.minimum(allotted + reach, totals)
    found = ties_reaching(ranking, np.array([allotted, *ends]).T)
    threshold, above, through = found[..., 0]
    part = np.where(through > allotted * (1 + SLACK), (allotted - above) / (through - above), 1.0)
    blank, share = np.zeros(len(totals)), np.nan_to_num(allotted / totals)
    cuts = Cuts(scores, strata, threshold, np.nan_to_num(part), share, found[0, :, 1:].T, blank, blank)
    cuts.near, cuts.squares = np.array(rows.reduce(partial(_near_and_squares, cuts), operator.add)).T
    return cuts


def _near_and_squares(cuts: Cuts, _: int, batch: Batch) -> Array:
    near, squares = cuts.is_near(batch), np.square(cuts.surplus(batch))
    return np.array([weighted(near, batch.mass()).sum(), weighted(squares, batch.mass(2)).sum()], float)
