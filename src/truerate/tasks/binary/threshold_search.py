"""Finding the best threshold among sorted scores."""

from typing import NamedTuple

import numpy as np

from truerate.engine.batch import Array
from truerate.engine.passes import SortedRows
from truerate.engine.sorted_run import SortedRun
from truerate.results.wording import number
from truerate.tasks.binary.criteria import Criterion
from truerate.tasks.classification.counts import COUNTS
from truerate.tasks.classification.ranking_kernels import first_best


class Cut(NamedTuple):
    """The threshold is infinite when it is best to flag nothing, and NaN when nothing meets the criterion."""

    merit: float
    threshold: float
    # The weights at or above the threshold.
    tp: float = 0.0
    fp: float = 0.0


_NO_CUT = Cut(np.nan, np.nan)


class ThresholdSearch:
    """Searches the only slice of a ranking, and skips the runs that cannot hold the answer."""

    def __init__(self, ranking: SortedRows) -> None:
        self.ranking = ranking
        (above,) = ranking.map(lambda _, run: (run.tp_above, run.fp_above, float(run.score(0))))
        # TP and FP above each run, and in a last column their totals.
        self.borders = np.array([*(each[:2] for each in above), ranking.totals[0]]).T
        self.can_flag_nothing = not above or above[0][2] < np.inf

    def best(self, criterion: Criterion) -> Cut:
        promising = _promising(criterion, self.borders)
        totals = self.borders[:, -1]

        def best_in(_: int, run: SortedRun) -> Cut:
            return _best_level(criterion, run, totals) if promising[run.index] else _NO_CUT

        return self._best_of(self.ranking.map(best_in)[0], criterion, totals)

    def _best_of(self, cuts: list[Cut], criterion: Criterion, totals: Array) -> Cut:
        if self.can_flag_nothing:
            # It comes last, so an observed score wins a tie with it.
            cuts = [*cuts, Cut(float(criterion.merit(0.0, 0.0, *totals)), np.inf)]
        cut = cuts[first_best(np.array([cut.merit for cut in cuts]))]
        return _NO_CUT if np.isnan(cut.merit) else cut

    def nearly_as_good(self, criterion: Criterion, floor: float) -> tuple[float, float]:
        """The lowest and the highest threshold whose merit reaches the floor."""
        promising = _promising(criterion, self.borders, floor)
        totals = self.borders[:, -1]

        def ends(_: int, run: SortedRun) -> list[float]:
            if not promising[run.index]:
                return []
            tp, fp = run.levels
            good = np.flatnonzero(criterion.merit(tp[1:], fp[1:], *totals) >= floor)
            return run.tie_scores(good[[0, -1]]).tolist() if len(good) else []

        scores = [score for of_run in self.ranking.map(ends)[0] for score in of_run]
        return min(scores, default=np.inf), max(scores, default=np.inf)


class Tuning:
    """The best cut by a criterion, or the reason that there is none."""

    def __init__(self, search: ThresholdSearch, criterion: Criterion) -> None:
        self.search, self.criterion, self.cut = search, criterion, search.best(criterion)
        self.reason = self._why_none() if np.isnan(self.cut.threshold) else None

    def nearly_as_good(self, floor: float) -> tuple[float, float]:
        return self.search.nearly_as_good(self.criterion, floor)

    def _why_none(self) -> str:
        criterion, constraint = self.criterion, self.criterion.constraint
        metric = criterion.goal if constraint is None else COUNTS[constraint.metric.id]
        reachable = (
            self.search.best(criterion._replace(goal=metric, constraint=None)).merit * metric.direction
        )
        if constraint is None or np.isnan(reachable) or constraint.holds(reachable):
            return f"no threshold can be chosen by {criterion.text}, because only one class occurs"
        return f"no threshold gives {criterion.text}; the best reachable {metric.id} is {number(reachable)}"


def _promising(criterion: Criterion, borders: Array, floor: float | None = None) -> Array:
    """Which runs could reach the floor. By default that is the best merit at any run's end."""
    (tp, fp), totals = borders, borders[:, -1]
    if floor is None:
        floor = np.fmax.reduce(criterion.merit(tp[1:], fp[1:], *totals), initial=-np.inf)
    # No cut inside a run beats having all of its positives and none of its negatives.
    return criterion.merit(tp[1:], fp[:-1], *totals, as_bound=True) >= floor - 1e-9 * abs(floor) - 1e-12


def _best_level(criterion: Criterion, run: SortedRun, totals: Array) -> Cut:
    tp, fp = run.levels
    merits = criterion.merit(tp[1:], fp[1:], *totals)
    tie = first_best(merits)
    return Cut(float(merits[tie]), float(run.tie_scores(tie)), float(tp[tie + 1]), float(fp[tie + 1]))
