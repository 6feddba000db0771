"""Ranking metrics. Each is a sum over steps, so a run contributes its part and parts add up.

Arrays may have leading axes, one entry per bootstrap resample. `positives` and `negatives` are the weights
of the whole ranking.
"""

from typing import Any, NamedTuple

import numpy as np

from truerate.engine.batch import Array
from truerate.engine.sorted_run import Influence, SortedRun, Steps, running_pair
from truerate.engine.sums import dot


def _over_positives(steps: Steps, values: Array) -> Any:
    if values.ndim == 1:
        return np.float64(dot(steps.gained, values))
    return values.sum(axis=-1) if steps.gained is None else np.vecdot(steps.gained, values)


def _mid_fp(steps: Steps) -> Array:
    return steps.fp if steps.fp is steps.fp_before else (steps.fp + steps.fp_before) * 0.5


def lost_pairs(steps: Steps) -> Any:
    """The weight of pairs in which the negative has the higher score; a tie counts half."""
    return _over_positives(steps, _mid_fp(steps))


def auc(lost: Any, positives: Any, negatives: Any) -> Any:
    pairs = positives * negatives
    return (pairs - lost) / pairs


def _tp_less(run: SortedRun, level: float) -> Influence:
    """For each negative, how far the weight of the positives that beat it lies above a level."""
    between = np.empty(len(run.steps.tp) + 1)
    between[0] = run.tp_above - level
    np.subtract(run.steps.tp, level, out=between[1:])
    return Influence(0.0, 0.0 if run.falls is None else (between[:-1] + between[1:]) * 0.5, between)


def negative_placements(run: SortedRun, positives: float) -> Influence:
    """The share of positives that beat each negative."""
    _, tied, between, _ = _tp_less(run, 0.0)
    return Influence(0.0, tied / positives, between / positives)


def auc_influence(run: SortedRun, value: float, positives: float, negatives: float) -> Influence:
    of_positives = (1 - value) * negatives - _mid_fp(run.steps)
    return _tp_less(run, value * positives)._replace(
        positive=of_positives, factor=1 / (positives * negatives)
    )


def _precision(steps: Steps) -> tuple[Array, Array]:
    # A resample can leave the top steps with no weight at all.
    flagged = steps.tp + steps.fp if steps.gained is None else np.maximum(steps.tp + steps.fp, 1e-300)
    return steps.tp / flagged, flagged


def precision_sum(steps: Steps) -> Any:
    return _over_positives(steps, _precision(steps)[0])


def precision_slopes(steps: Steps) -> tuple[Array, Array, Array]:
    """Each step's precision, and how a positive above it raises and a negative above it lowers the sum."""
    precision, flagged = _precision(steps)
    share = np.divide(1.0 if steps.gained is None else steps.gained, flagged, out=flagged)
    lowers = share * precision
    return precision, np.subtract(share, lowers, out=share), lowers


def precision_sums(steps: Steps) -> list[float]:
    """The sum of precisions, and the sums of both `precision_slopes`."""
    precision, raises, lowers = precision_slopes(steps)
    return [dot(steps.gained, precision), dot(None, raises), dot(None, lowers)]


def precision_influence(
    run: SortedRun, value: float, positives: float, raises: float, lowers: float
) -> Influence:
    """`raises` and `lowers` are the slopes summed over this run and all below it."""
    precision, *slopes = precision_slopes(run.steps)
    above = running_pair(*slopes)
    between = np.subtract(above.imag, lowers)
    precision -= above.real[:-1]
    precision += raises - value
    return Influence(precision, between[:-1], between, 1 / positives)


def _within(steps: Steps, limit: Any) -> tuple[Array, Array]:
    """The share of each step that comes before FP reaches the limit, and its mean distance from the limit."""
    room = limit - steps.fp_before
    if steps.fp is steps.fp_before:
        return room > 0, np.maximum(room, 0.0)
    tied = steps.fp - steps.fp_before
    share = np.clip(room / np.maximum(tied, 1e-300), 0.0, 1.0)
    return share, share * (room - share * tied * 0.5)


def partial_sums(steps: Steps, limit: Any) -> tuple[Any, Any]:
    """The area under TP against FP up to the limit, and TP at the limit."""
    reach = int(np.count_nonzero(steps.fp_before < limit, axis=-1).max(initial=0))
    fp = steps.fp[..., :reach]
    fp_before = fp if steps.fp is steps.fp_before else steps.fp_before[..., :reach]
    top = Steps(
        steps.tp[..., :reach], fp, fp_before, None if steps.gained is None else steps.gained[..., :reach]
    )
    share, distance = _within(top, limit)
    return _over_positives(top, distance), _over_positives(top, share)


def partial_influence(
    run: SortedRun, raw: float, recall: float, max_fpr: float, positives: float, negatives: float
) -> Influence:
    """The influence values of the raw partial area. `recall` is the recall at `max_fpr`."""
    mean = raw + (1 - max_fpr) * recall
    if run.fp_above >= max_fpr * negatives:
        return Influence(-raw / positives, (recall - mean) / negatives, (recall - mean) / negatives)
    share, distance = _within(run.steps, max_fpr * negatives)
    most = (recall - mean) * positives
    between = np.minimum(_tp_less(run, mean * positives).between, most)
    tied = 0.0 if run.falls is None else share * (between[:-1] + between[1:]) * 0.5 + (1.0 - share) * most
    return Influence(distance - raw * negatives, tied, between, 1 / (positives * negatives))


def mcclish(max_fpr: float) -> tuple[float, float]:
    """The offset and factor that take a raw partial area to the scale where guessing gives 0.5."""
    guessing = max_fpr * max_fpr / 2
    factor = 0.5 / (max_fpr - guessing)
    return 0.5 - factor * guessing, factor


class Gap(NamedTuple):
    """A cut, with the distance between TPR and FPR there."""

    size: float
    tp: float
    fp: float


def widest_gap(steps: Steps, positives: float, negatives: float) -> Gap:
    if not len(steps.tp):
        return Gap(0.0, 0.0, 0.0)

    def widest(sign: int, tp: Array, fp: Array) -> Gap:
        at = first_best(tp * (sign / positives) - fp * (sign / negatives))
        return Gap(float(abs(tp[at] / positives - fp[at] / negatives)), float(tp[at]), float(fp[at]))

    # TPR leads most at the end of a step, and FPR just before one.
    ahead = widest(1, steps.tp, steps.fp)
    if (
        steps.fp[-1] / negatives
        < (steps.tp[0] - (1.0 if steps.gained is None else steps.gained[0])) / positives
    ):
        return ahead
    gaps = ahead, widest(-1, steps.tp_before, steps.fp_before)
    return gaps[first_best(np.array([gap.size for gap in gaps]))]


def gap_influence(run: SortedRun, gap: Gap, positives: float, negatives: float) -> Influence:
    recall, fpr = gap.tp / positives, gap.fp / negatives
    sign = 1.0 if recall >= fpr else -1.0
    tp_cut, fp_cut = gap.tp + 1e-13 * positives, gap.fp + 1e-13 * negatives
    above: Any = run.tp_above < tp_cut and run.fp_above < fp_cut
    gap_above = above
    if above:
        steps = run.steps
        above = steps.tp < tp_cut
        gap_above = np.append(steps.fp_before, run.fp_through) < fp_cut
        if gap_above[-1] and above.all():
            above = gap_above = True
    return Influence(
        (above - recall) * (sign / positives),
        (fpr - above) * (sign / negatives),
        (fpr - gap_above) * (sign / negatives),
    )


def first_best(values: Array) -> int:
    """The first position whose value is the greatest, but for rounding. NaN never wins."""
    best = np.fmax.reduce(values)
    return int(np.argmax(values >= best - 1e-13 * abs(best) - 1e-15 if np.isfinite(best) else values == best))
