"""Tuning a threshold on counts or on amounts by the case, and what that adds on the rows that chose it."""

import numpy as np

from truerate.engine.batch import Array
from truerate.engine.passes import Slices, SortedRows
from truerate.measures.metric import Metric
from truerate.tasks.binary.amount_curve import AmountTuning
from truerate.tasks.binary.amounts import is_by_case
from truerate.tasks.binary.criteria import Criterion
from truerate.tasks.binary.direction import Scores
from truerate.tasks.binary.optimism import corrected, optimism
from truerate.tasks.binary.threshold_search import ThresholdSearch, Tuning
from truerate.tasks.classification.curves import Curve, trace

# About how many points a curve has for each class.
MARKS = 160


def tuned(
    rows: Slices, ranking: SortedRows, scores: Scores, criterion: Criterion, curve: Curve | None = None
) -> Tuning | AmountTuning:
    if not is_by_case(criterion.goal, criterion.parameters):
        return Tuning(ThresholdSearch(ranking), criterion)
    curve = curve or trace(ranking, MARKS, np.empty(0), with_hull=False)
    return AmountTuning(rows, scores, curve.points[0], criterion)


def optimism_of(
    tuning: Tuning | AmountTuning, curve: Curve, row_weights: Array, seed: int
) -> tuple[Array, dict[Metric, float]]:
    """The optimism in the classes' flagged shares, and in the goal itself where amounts differ by case."""
    if isinstance(tuning, Tuning):
        return optimism(curve.points[1:], tuning.criterion, row_weights, seed), {}
    share_optimism, added = tuning.optimism(row_weights, seed)
    return share_optimism, {tuning.criterion.goal: added}


def added_by_tuning(tuning: Tuning | AmountTuning, curve: Curve, row_weights: Array, seed: int) -> float:
    """The optimism in a goal for which higher is better, such as profit."""
    cut, totals = tuning.cut, curve.points[1:, -1]
    share_optimism, own = optimism_of(tuning, curve.through(*cut[1:]), row_weights, seed)
    if own:
        return own[tuning.criterion.goal]
    tp, fp, *_ = corrected(np.array(cut[2:]), totals, share_optimism)
    return cut.merit - float(tuning.criterion.merit(tp, fp, *totals))
